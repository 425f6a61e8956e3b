/* The main job: fit, leverage, PRESS and Rohlfs's projection of as many test rows as training rows.
 *
 * usage: bench_main [headline|gsl|variants|cliffs]
 *
 * It prints Markdown tables, and stops if a baseline's results differ from the library's. */
#include "baselines.h"
#include "machine.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct design HEADLINE[] = {
    {1000000, 8, false, 0}, {300000, 32, false, 0}, {300000, 32, false, 1e4},
    {50000, 128, false, 0}, {5000, 950, false, 0},  {1000, 10, false, 0},
    {30, 3, false, 0},
};

static struct main_job job_new(struct design design)
{
    return (struct main_job){data_new(design, 1), data_new(design, 2), .weights = NULL};
}

static void job_free(struct main_job *job)
{
    data_free(&job->train);
    data_free(&job->test);
}

static void print_design(struct design design)
{
    printf("| %zu x %zu", design.rows, design.cols);
    if (design.condition > 0) {
        printf(", condition %g", design.condition);
    }
    printf(" | %s ", design.column_major ? "columns" : "rows");
}

/* The job holds the library's results. */
static double time_baseline(void (*run)(void *job), struct main_job job, double tolerance)
{
    const struct main_job expected = job;
    const double seconds = best_seconds(run, &job);
    if (!(fabs(job.press / expected.press - 1) + fabs(job.mse / expected.mse - 1) < tolerance)) {
        (void)fprintf(stderr, "a baseline gave PRESS %g and MSE %g, not %g and %g\n", job.press,
                      job.mse, expected.press, expected.mse);
        exit(EXIT_FAILURE);
    }
    return seconds;
}

/* Each pass takes the longer of its reading and its arithmetic. The first has one triangular
 * product a row, the second and the projection two, and those two also fill four fresh arrays. */
static double least_seconds(struct design design, struct limits limits)
{
    const double rows = (double)design.rows;
    const double k = (double)design.cols + 1;
    const double reading = rows * k * sizeof(double) / limits.bytes;
    const double product = rows * k * (k + 1) / limits.flops;
    const double writing = rows * 4 * sizeof(double) / limits.fresh_bytes;
    return fmax(reading, product) + 2 * fmax(reading + writing, 2 * product) + reading;
}

static void headline(void)
{
    const struct limits limits = measure_limits();
    printf("Two threads read %.0f GB/s, fill fresh memory at %.0f GB/s and reach %.0f GFLOP/s.\n\n",
           limits.bytes / 1e9, limits.fresh_bytes / 1e9, limits.flops / 1e9);
    printf(
        "| Design | Stored by | Time, ms | Over LAPACK QR | Over Cholesky | Share of the limit |\n"
        "| --- | --- | --- | --- | --- | --- |\n");
    for (size_t i = 0; i < 2 * COUNT(HEADLINE); i++) {
        struct design design = HEADLINE[i / 2];
        design.column_major = i % 2;
        struct main_job job = job_new(design);
        const double own = best_seconds(run_moose, &job);
        print_design(design);
        printf("| %.3g | %.2f ", 1e3 * own, time_baseline(run_lapack_qr, job, 1e-9) / own);
        printf("| %.2f ", time_baseline(run_cholesky, job, 1e-6) / own);
        printf(design.rows > 1000 ? "| %.0f%% |\n" : "| |\n",
               100 * least_seconds(design, limits) / own);
        job_free(&job);
    }
}

static void beside_gsl(void)
{
    printf("| Design | Stored by | Over gsl_multifit_linear |\n| --- | --- | --- |\n");
    for (size_t i = 0; i < COUNT(HEADLINE); i++) {
        struct main_job job = job_new(HEADLINE[i]);
        const double own = best_seconds(run_moose, &job);
        print_design(HEADLINE[i]);
        printf("| %.3g |\n", best_seconds(run_gsl, &job) / own);
        job_free(&job);
    }
}

/* The last column repeats the first, or the last four are a full set of dummies. */
static void make_dependent(const struct data *data, bool dummies)
{
    const moose_matrix *x = &data->x;
    for (size_t i = 0; i < x->rows; i++) {
        double *row = data->xs + (ptrdiff_t)i * x->row_stride;
        for (size_t d = 0; d < (dummies ? 4 : 1); d++) {
            row[(ptrdiff_t)(x->cols - 1 - d) * x->col_stride] =
                dummies ? i * 7 / 3 % 4 == d : row[0];
        }
    }
}

/* At a condition number of 1e8, QR itself has only about five digits of the MSE. */
static double ratio_to_qr(struct main_job *job)
{
    const double own = best_seconds(run_moose, job);
    return time_baseline(run_lapack_qr, *job, 1e-4) / own;
}

static void variants(void)
{
    static const struct design designs[] = {
        {237, 5, true, 0},      {4099, 17, false, 0}, {777, 83, true, 0},     {2000003, 1, true, 0},
        {611953, 13, false, 0}, {91121, 57, true, 0}, {20011, 301, false, 0}, {3001, 617, true, 0},
    };
    moose_options *alone = NULL;
    must(moose_options_new(&alone));
    must(moose_options_set_threads(alone, 1));
    printf(
        "| Design | Stored by | Over QR | Weighted | Condition 1e3 | Condition 1e8 | Time on one "
        "thread | With a repeat | With dummies |\n| --- | --- | --- | --- | --- | --- | --- | --- "
        "| --- |\n");
    for (size_t i = 0; i < COUNT(designs); i++) {
        struct design design = designs[i];
        struct main_job job = job_new(design);
        const double clean = best_seconds(run_moose, &job);
        print_design(design);
        printf("| %.1f ", time_baseline(run_lapack_qr, job, 1e-9) / clean);

        double *weights = allocate(design.rows);
        /* Their mean is 1, which is the weight that the baselines give a test row. */
        for (size_t row = 0; row < design.rows; row++) {
            weights[row] = row < design.rows / 7 * 7 ? (1 + (double)(row % 7)) / 4 : 1;
        }
        struct main_job changed = job;
        changed.weights = &(moose_vector){weights, design.rows, 1};
        printf("| %.1f ", ratio_to_qr(&changed));
        free(weights);
        for (int hard = 0; hard < 2; hard++) {
            design.condition = design.cols == 1 ? 0 : hard ? 1e8 : 1e3;
            changed = job_new(design);
            printf(design.cols > 1 ? "| %.1f " : "| ", ratio_to_qr(&changed));
            job_free(&changed);
        }
        changed = job;
        changed.options = alone;
        printf("| %.2f ", best_seconds(run_moose, &changed) / clean);
        for (int dummies = 0; dummies < 2 && design.cols > 4; dummies++) {
            if (dummies) {
                job_free(&job);
                job = job_new(designs[i]);
            }
            make_dependent(&job.train, dummies);
            make_dependent(&job.test, dummies);
            printf("| %.2f ", best_seconds(run_moose, &job) / clean);
        }
        printf(design.cols > 4 ? "|\n" : "| | |\n");
        job_free(&job);
    }
    moose_options_free(alone);
}

/* Steps across every size at which the library changes its ways, and a few at which it does not. */
static void cliffs(void)
{
    static const size_t steps[][4] = {
        {100000, 6, 100000, 7},   {100000, 7, 100000, 8}, {100000, 8, 100000, 9},
        {100000, 38, 100000, 39}, {50000, 62, 50000, 63}, {20000, 255, 20000, 256},
        {4000, 2045, 4000, 2046}, {127, 10, 129, 10},     {2900, 10, 3000, 10},
        {12000, 10, 13000, 10},   {32000, 10, 33000, 10}, {1048570, 4, 1048576, 4},
    };
    printf("| From | To | Change in the time for a row |\n| --- | --- | --- |\n");
    for (size_t i = 0; i < COUNT(steps); i++) {
        double per_row[2];
        for (size_t side = 0; side < 2; side++) {
            const struct design design = {steps[i][2 * side], steps[i][2 * side + 1], i % 2, 0};
            struct main_job job = job_new(design);
            per_row[side] = best_seconds(run_moose, &job) / (double)design.rows;
            printf("| %zu x %zu ", design.rows, design.cols);
            job_free(&job);
        }
        printf("| %.2f |\n", per_row[1] / per_row[0]);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } tables[] = {
        {"headline", headline}, {"gsl", beside_gsl}, {"variants", variants}, {"cliffs", cliffs}};
    int status = EXIT_FAILURE;
    for (size_t i = 0; i < COUNT(tables); i++) {
        if (argc < 2 || strcmp(argv[1], tables[i].name) == 0) {
            tables[i].run();
            printf("\n");
            status = EXIT_SUCCESS;
        }
    }
    if (status != EXIT_SUCCESS) {
        (void)fprintf(stderr, "usage: bench_main [headline|gsl|variants|cliffs]\n");
    }
    return status;
}
