/* What can be asked of a finished fit, timed in fits of the same data. The Python package's
 * benchmark times them beside statsmodels. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TEST_ROWS = 100
};

struct asking {
    struct data data;
    moose_fit *fit;
    size_t size;
    double *out;
};

static void run_fit(void *context)
{
    const struct asking *a = context;
    moose_fit *fit = NULL;
    must(moose_fit_new(&a->data.x, &a->data.y, NULL, NULL, &fit));
    moose_fit_free(fit);
}

static void run_predict(void *context)
{
    const struct asking *a = context;
    must(moose_model_predict(moose_fit_model(a->fit), &a->data.x, NULL, a->out, a->data.x.rows));
}

static void run_shrunk(void *context)
{
    const struct asking *a = context;
    moose_projection *projection = NULL;
    must(moose_projection_new(moose_fit_model(a->fit), &a->data.x, NULL, MOOSE_ESTIMATOR_SHRUNK,
                              NULL, &projection));
    moose_projection_free(projection);
}

static void run_jackknife(void *context)
{
    const struct asking *a = context;
    moose_jackknife *jackknife = NULL;
    must(moose_jackknife_new(a->fit, &a->data.x, NULL, NULL, &jackknife));
    moose_jackknife_free(jackknife);
}

static void run_robust(void *context)
{
    const struct asking *a = context;
    must(moose_fit_robust_covariance(a->fit, &a->data.x, NULL, MOOSE_ROBUST_HC3, NULL, a->out,
                                     a->size * a->size));
}

static void run_influence(void *context)
{
    const struct asking *a = context;
    must(moose_fit_influence(a->fit, NULL, MOOSE_INFLUENCE_DFFITS, a->out, a->data.x.rows));
}

static void run_dfbetas(void *context)
{
    const struct asking *a = context;
    must(moose_fit_dfbetas(a->fit, &a->data.x, NULL, NULL, a->out, a->data.x.rows * a->size));
}

static void run_jackknife_plus(void *context)
{
    const struct asking *a = context;
    moose_matrix test = a->data.x;
    test.rows = TEST_ROWS;
    must(moose_fit_jackknife_plus(a->fit, &a->data.x, NULL, &test, NULL, 0.9, NULL, a->out,
                                  a->out + TEST_ROWS, TEST_ROWS));
}

static void run_save_and_load(void *context)
{
    const struct asking *a = context;
    moose_model *model = NULL;
    size_t bytes = 0;
    must(moose_model_save(moose_fit_model(a->fit), a->out,
                          a->data.x.rows * a->size * sizeof(double), &bytes));
    must(moose_model_load(a->out, bytes, &model));
    moose_model_free(model);
}

int main(void)
{
    static const struct design designs[] = {
        {811, 7, false, 0}, {400009, 11, true, 0}, {30011, 93, false, 0}};
    static void (*const jobs[])(void *) = {run_predict,        run_shrunk,       run_jackknife,
                                           run_robust,         run_influence,    run_dfbetas,
                                           run_jackknife_plus, run_save_and_load};
    printf(
        "| Design | Fit, ms | Predict | Shrunk projection | Jackknife | HC3 | DFFITS | DFBETAS | "
        "Jackknife+, 100 rows | Save and load |\n| --- | --- | --- | --- | --- | --- | --- | --- | "
        "--- | --- |\n");
    for (size_t d = 0; d < sizeof designs / sizeof *designs; d++) {
        struct asking a = {data_new(designs[d], 1), .size = designs[d].cols + 1};
        a.out = allocate(designs[d].rows * a.size);
        must(moose_fit_new(&a.data.x, &a.data.y, NULL, NULL, &a.fit));
        const double fit = best_seconds(run_fit, &a);
        printf("| %zu x %zu | %.2g ", designs[d].rows, designs[d].cols, 1e3 * fit);
        for (size_t j = 0; j < sizeof jobs / sizeof *jobs; j++) {
            printf("| %.2f ", best_seconds(jobs[j], &a) / fit);
        }
        printf("|\n");
        moose_fit_free(a.fit);
        free(a.out);
        data_free(&a.data);
    }
    return 0;
}
