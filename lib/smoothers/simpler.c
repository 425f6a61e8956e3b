/* The fits that a smoother may be tested against. */
#include "linear/same_rows.h"
#include "smoothers/comparison.h"

#include <string.h>

/* A fit's y is its fitted value plus its residual, to this share of the two and of y's spread. */
static const double SAME_OUTCOME = 1e-9;

static moose_status refuse_row(size_t i)
{
    return FAIL(MOOSE_ERROR_MISMATCH, "the two fits differ in the y or the weight of row %zu", i);
}

static moose_status check_rows(const moose_smoother *smoother, size_t rows)
{
    return rows == smoother->rows
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_MISMATCH, "the smoother has %zu rows but the simpler fit has %zu",
                      smoother->rows, rows);
}

static moose_status check_independent(const moose_smoother *smoother)
{
    return smoother->kind->open_hat
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_ARGUMENT, "the test needs independent errors, so it cannot take "
                                            "generalised least squares");
}

struct keeping {
    const struct basis *basis;
    const struct panel *z;
};

static void store_z(const void *context, const struct reader *reader, const struct panel *spare,
                    double *sums)
{
    (void)spare, (void)sums;
    const struct keeping *keeping = context;
    for (size_t j = 0, kept = 0; j < keeping->basis->layout.size; j++) {
        if (keeping->basis->in_design[j] != 0) {
            memcpy(column(keeping->z, kept++) + reader->first, column(&reader->values, j),
                   reader->values.rows * sizeof(double));
        }
    }
}

static moose_status test_regression(struct job job, const moose_smoother *smoother,
                                    const moose_fit *fit, const moose_matrix *x, double *statistic,
                                    double *df, double *p_value)
{
    const moose_vector weights = {smoother->weights, smoother->rows, 1};
    struct sample sample;
    SCRATCH(scratch);
    TRY(moose__revisit_sample(fit, x, &weights, &sample));
    TRY(moose__narrow(&job, fit->model.narrowing, scratch, &sample, NULL));
    const struct simpler simpler = {.z = take_panel(scratch, fit->rows, fit->model.basis.rank),
                                    .residuals = fit->results.residuals,
                                    .summary = fit->model.summary};
    TRY(moose__arena_status(scratch));
    TRY(moose__revisit(
        moose__job_part(job, 0, 0.02), &sample,
        &(struct revisit){.fit = fit,
                          .visit = store_z,
                          .context = &(struct keeping){&fit->model.basis, &simpler.z}}));
    return moose__test_smoother(moose__job_part(job, 0.02, 1), smoother, &simpler, statistic, df,
                                p_value);
}

static moose_status test_line(struct job job, const moose_smoother *smoother, double *statistic,
                              double *df, double *p_value)
{
    if (smoother->kind->id == SMOOTHER_MATRIX) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "a caller's matrix has no x, so it needs a simpler fit");
    }
    const size_t n = smoother->rows;
    const struct sample sample = {&smoother->x, &(moose_vector){smoother->y, n, 1},
                                  &(moose_vector){smoother->weights, n, 1}, NULL, n};
    const moose_options plain = {.intercept = true,
                                 .threads = job.options->threads,
                                 .progress = job.options->progress,
                                 .progress_context = job.options->progress_context,
                                 .progress_interval = job.options->progress_interval};
    job.options = &plain;
    SCRATCH(scratch);
    moose_fit *line = NULL;
    TRY(moose__fit_sample(moose__job_part(job, 0, 0.02), &sample, scratch, &line));
    return test_regression(moose__job_part(job, 0.02, 1), smoother, line, &smoother->x, statistic,
                           df, p_value);
}

static moose_status check_test(const moose_smoother *smoother, const double *statistic,
                               const double *df, const double *p_value)
{
    REQUIRE(smoother);
    REQUIRE(statistic);
    REQUIRE(df);
    REQUIRE(p_value);
    return check_independent(smoother);
}

moose_status moose_smoother_test(const moose_smoother *smoother, const moose_smoother *simpler,
                                 const moose_options *options, double *statistic, double *df,
                                 double *p_value)
{
    TRY(check_test(smoother, statistic, df, p_value));
    const struct job job = moose__job(options);
    if (simpler == NULL) {
        return test_line(job, smoother, statistic, df, p_value);
    }
    TRY(check_independent(simpler));
    TRY(check_rows(smoother, simpler->rows));
    for (size_t i = 0; i < smoother->rows; i++) {
        if (smoother->y[i] != simpler->y[i] || smoother->weights[i] != simpler->weights[i]) {
            return refuse_row(i);
        }
    }
    SCRATCH(scratch);
    struct simpler opened = {0};
    TRY(moose__open_smoother(moose__job_part(job, 0, 0.05), simpler, scratch, &opened.hat,
                             &opened.summary));
    return moose__test_smoother(moose__job_part(job, 0.05, 1), smoother, &opened, statistic, df,
                                p_value);
}

moose_status moose_smoother_test_fit(const moose_smoother *smoother, const moose_fit *fit,
                                     const moose_matrix *x, const moose_options *options,
                                     double *statistic, double *df, double *p_value)
{
    TRY(check_test(smoother, statistic, df, p_value));
    REQUIRE(fit);
    if (fit->model.summary.flags & MOOSE_FLAG_PENALISED) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "the test needs an unbiased fit, but this one is penalised");
    }
    TRY(fit->rows > 0 ? check_rows(smoother, fit->rows) : MOOSE_OK);
    TRY(moose__check_same_weights(fit, &(moose_vector){smoother->weights, smoother->rows, 1}));
    for (size_t i = 0; i < smoother->rows; i++) {
        const double fitted = fit->results.fitted[i];
        const double residual = fit->results.residuals[i];
        const double size =
            fabs(fitted) + fabs(residual) + sqrt(fit->model.summary.tss / smoother->weights[i]);
        if (fabs(fitted + residual - smoother->y[i]) > SAME_OUTCOME * size) {
            return refuse_row(i);
        }
    }
    return test_regression(moose__job(options), smoother, fit, x, statistic, df, p_value);
}
