/* A smoother's handle: making one of any kind, and its getters. */
#include "smoothers/smoother.h"

#include "base/names.h"
#include "smoothers/noise.h"

moose_status moose__check_square(const moose_matrix *matrix, size_t rows, const char *name)
{
    TRY(moose__check_matrix(matrix, name));
    if (matrix->rows != rows || matrix->cols != rows) {
        return FAIL(MOOSE_ERROR_SHAPE, "%s is %zu by %zu but y has %zu rows", name, matrix->rows,
                    matrix->cols, rows);
    }
    return MOOSE_OK;
}

static moose_status copy_rows(moose_smoother *smoother, const struct sample *sample)
{
    const size_t n = smoother->rows;
    const size_t cols = smoother->kind->id == SMOOTHER_GLS ? 0 : smoother->predictors;
    double *x = TAKE_UNSET(&smoother->arena, double, cols ? n *(cols + 1) : n);
    moose__take_row_arrays(&smoother->arena, n, 2, (double **[]){&smoother->y, &smoother->weights});
    moose__take_row_results(&smoother->arena, n, &smoother->results);
    TRY(moose__arena_status(&smoother->arena));
    smoother->x = (moose_matrix){x, n, cols, (ptrdiff_t)cols + 1, 1};
    double total_weight = 0;
    for (size_t i = 0; i < n; i++, x += cols + 1) {
        for (size_t j = 0; j < cols; j++) {
            x[j] = matrix_at(sample->x, i, j);
        }
        const double weight = smoother->weights[i] = weight_at(sample->weights, i);
        x[cols] = vector_at(sample->y, i);
        smoother->y[i] = weight > 0 ? x[cols] : 0;
        smoother->observations += weight > 0;
        total_weight += weight;
    }
    smoother->summary.total_weight = total_weight;
    return MOOSE_OK;
}

static moose_status start_summary(moose_smoother *smoother, const struct sample *sample)
{
    const double total_weight = smoother->summary.total_weight;
    TRY(moose__summarise_outcome(sample, &smoother->summary, &smoother->rounding));
    smoother->summary.total_weight = total_weight;
    return MOOSE_OK;
}

static moose_status predict_uncounted(moose_smoother *smoother, const struct sample *sample,
                                      struct job job)
{
    SCRATCH(scratch);
    size_t *index = TAKE_UNSET(scratch, size_t, smoother->rows - smoother->observations);
    TRY(moose__arena_status(scratch));
    struct sample rows = {.x = sample->x, .weights = sample->weights, .index = index};
    for (size_t i = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] == 0) {
            index[rows.count++] = i;
        }
    }
    const struct query query = {.rows = &rows, .predictions = smoother->results.fitted};
    TRY(smoother->kind->answer(smoother, &query, job));
    for (size_t position = 0; position < rows.count; position++) {
        const size_t i = index[position];
        smoother->results.fitted[i] =
            isfinite(smoother->results.fitted[i]) ? smoother->results.fitted[i] : NAN;
        smoother->results.residuals[i] = vector_at(sample->y, i) - smoother->results.fitted[i];
        smoother->results.loo_residuals[i] = smoother->results.residuals[i];
        smoother->results.leverage[i] = 0;
    }
    return MOOSE_OK;
}

moose_status moose__start_smoother(const struct smoother_kind *kind, const struct sample *sample,
                                   const moose_options *options, struct arena *owner,
                                   moose_smoother **smoother)
{
    moose_smoother *made = *smoother = NEW(owner, moose_smoother);
    TRY(moose__arena_status(owner));
    made->kind = kind;
    made->rows = sample->count;
    made->predictors = sample->x->cols;
    made->penalty = NAN;
    TRY(moose__take_names(options, made->predictors, &made->arena, &made->names));
    return copy_rows(made, sample);
}

moose_status moose__fit_smoother(struct job job, moose_smoother *smoother,
                                 const struct sample *sample, const void *settings)
{
    TRY(moose__check_values(sample, 0, sample->count));
    if (smoother->observations == 0) {
        return FAIL_NO_WEIGHT();
    }
    if (!isnormal(smoother->summary.total_weight)) {
        return FAIL_SCALE("the sum of the weights");
    }
    TRY(smoother->kind->id == SMOOTHER_GLS ? MOOSE_OK : start_summary(smoother, sample));
    const double split = (double)smoother->observations / (double)smoother->rows;
    TRY(smoother->kind->fit(smoother, sample, settings, moose__job_part(job, 0, split)));
    if (smoother->observations < smoother->rows) {
        TRY(predict_uncounted(smoother, sample, moose__job_part(job, split, 1)));
    }
    TRY(moose__finish_smoother(moose__job_part(job, 1, 1), smoother));
    if (smoother->gls.model != NULL && job.options->adaptive) {
        TRY(moose__adapt_gls(moose__job_part(job, 1, 1), smoother, sample->x));
    }
    return isinf(moose_smoother_gcv(smoother)) ? FAIL_SCALE("GCV") : MOOSE_OK;
}

moose_status moose__smoother_new(const struct smoother_kind *kind, const struct sample *sample,
                                 const void *settings, const moose_options *options,
                                 moose_smoother **smoother)
{
    const struct job job = moose__job(options);
    SCRATCH(scratch);
    moose_smoother *made = NULL;
    TRY(moose__start_smoother(kind, sample, job.options, scratch, &made));
    TRY(moose__fit_smoother(job, made, sample, settings));
    *smoother = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_smoother_free(moose_smoother *smoother)
{
    free_handle(smoother);
}

moose_status moose_smoother_df(const moose_smoother *smoother, moose_df kind,
                               const moose_options *options, double *df)
{
    REQUIRE(smoother);
    REQUIRE(df);
    if (kind < MOOSE_DF_TRACE || kind > MOOSE_DF_RESIDUAL_APPROXIMATE) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of degrees of freedom", (int)kind);
    }
    const struct job job = moose__job(options);
    const double split = kind == MOOSE_DF_SATTERTHWAITE ? 0.1 : 1;
    SCRATCH(scratch);
    struct smoother_noise noise = {.summary = smoother->summary};
    if (kind != MOOSE_DF_TRACE && kind != MOOSE_DF_RESIDUAL_APPROXIMATE) {
        TRY(moose__summarise_smoother(moose__job_part(job, 0, split), smoother, false, scratch,
                                      &noise));
    }
    struct summary summary = noise.summary;
    if (kind == MOOSE_DF_SATTERTHWAITE && summary.variance_df > 0) {
        double fourth = 0;
        TRY(smoother->kind->fourth_trace(smoother, moose__job_part(job, split, 1), &fourth));
        summary.satterthwaite_df = summary.variance_df / fourth * summary.variance_df;
        if (!isnormal(fourth) || isinf(summary.satterthwaite_df)) {
            return FAIL_SCALE("tr(S S)");
        }
    }
    *df = moose__df(&summary, kind);
    return MOOSE_OK;
}

moose_status moose_smoother_variance(const moose_smoother *smoother, const moose_options *options,
                                     double *variance)
{
    REQUIRE(smoother);
    REQUIRE(variance);
    SCRATCH(scratch);
    struct smoother_noise noise;
    TRY(moose__summarise_smoother(moose__job(options), smoother, false, scratch, &noise));
    *variance = noise.summary.variance;
    return MOOSE_OK;
}

/* Under correlated errors, e' C^-1 e stands for the RSS. */
static double criterion(const moose_smoother *smoother, moose_criterion kind, double variance)
{
    if (smoother == NULL) {
        return NAN;
    }
    struct summary summary = smoother->summary;
    summary.rss = smoother->gls.model ? smoother->gls.rss : summary.rss;
    return moose__criterion(&summary, kind, variance);
}

double moose_smoother_gcv(const moose_smoother *smoother)
{
    return criterion(smoother, MOOSE_CRITERION_GCV, 0);
}

double moose_smoother_cp(const moose_smoother *smoother, double variance)
{
    return criterion(smoother, MOOSE_CRITERION_CP, variance);
}

uint32_t moose_smoother_flags(const moose_smoother *smoother)
{
    return smoother ? smoother->summary.flags : 0;
}

size_t moose_smoother_rows(const moose_smoother *smoother)
{
    return smoother ? smoother->rows : 0;
}

size_t moose_smoother_observations(const moose_smoother *smoother)
{
    return smoother ? smoother->observations : 0;
}

size_t moose_smoother_knots(const moose_smoother *smoother)
{
    return smoother ? smoother->knots : 0;
}

const double *moose_smoother_fitted(const moose_smoother *smoother)
{
    return smoother ? smoother->results.fitted : NULL;
}

const double *moose_smoother_residuals(const moose_smoother *smoother)
{
    return smoother ? smoother->results.residuals : NULL;
}

const double *moose_smoother_leverage(const moose_smoother *smoother)
{
    return smoother ? smoother->results.leverage : NULL;
}

const double *moose_smoother_loo_residuals(const moose_smoother *smoother)
{
    return smoother ? smoother->results.loo_residuals : NULL;
}

double moose_smoother_total_weight(const moose_smoother *smoother)
{
    return smoother ? smoother->summary.total_weight : NAN;
}

double moose_smoother_rss(const moose_smoother *smoother)
{
    return smoother ? smoother->summary.rss : NAN;
}

double moose_smoother_press(const moose_smoother *smoother)
{
    return smoother ? smoother->summary.press : NAN;
}

double moose_smoother_partial_loo_mse(const moose_smoother *smoother, size_t *rows)
{
    return moose__partial_loo_mse(smoother ? &smoother->summary : NULL, rows);
}

double moose_smoother_r2(const moose_smoother *smoother)
{
    return moose__criterion(smoother ? &smoother->summary : NULL, MOOSE_CRITERION_R2, 0);
}

double moose_smoother_penalty(const moose_smoother *smoother)
{
    return smoother ? smoother->penalty : NAN;
}

const char *const *moose_smoother_names(const moose_smoother *smoother)
{
    return smoother ? smoother->names : NULL;
}

const moose_model *moose_smoother_model(const moose_smoother *smoother)
{
    return smoother ? smoother->gls.model : NULL;
}

size_t moose_smoother_size(const moose_smoother *smoother)
{
    return moose_model_size(moose_smoother_model(smoother));
}

const double *moose_smoother_coefficients(const moose_smoother *smoother)
{
    return moose_model_coefficients(moose_smoother_model(smoother));
}

const double *moose_smoother_standard_errors(const moose_smoother *smoother)
{
    return moose_model_standard_errors(moose_smoother_model(smoother));
}
