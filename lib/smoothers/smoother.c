/* The one vocabulary: scores and degrees of freedom, from any kind's per-row results. */
#include "smoothers/smoother.h"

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
    double **arrays[] = {&smoother->y,         &smoother->weights,  &smoother->fitted,
                         &smoother->residuals, &smoother->leverage, &smoother->loo_residuals};
    for (size_t a = 0; a < sizeof arrays / sizeof *arrays; a++) {
        *arrays[a] = TAKE_UNSET(&smoother->arena, double, n);
    }
    TRY(moose__arena_status(&smoother->arena));
    for (size_t i = 0; i < n; i++) {
        const double weight = weight_at(sample->weights, i);
        smoother->weights[i] = weight;
        smoother->y[i] = weight > 0 ? vector_at(sample->y, i) : 0;
        smoother->observations += weight > 0;
        smoother->total_weight += weight;
    }
    if (smoother->observations == 0) {
        return FAIL_NO_WEIGHT();
    }
    return isnormal(smoother->total_weight) ? MOOSE_OK : FAIL_SCALE("the sum of the weights");
}

static moose_status predict_uncounted(moose_smoother *smoother, const struct sample *sample,
                                      size_t *index, struct job job)
{
    struct sample rows = {.x = sample->x, .index = index};
    for (size_t i = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] == 0) {
            index[rows.count++] = i;
        }
    }
    const struct query query = {.rows = &rows, .predictions = smoother->fitted};
    TRY(smoother->kind->answer(smoother, &query, job));
    for (size_t position = 0; position < rows.count; position++) {
        const size_t i = index[position];
        smoother->fitted[i] = isfinite(smoother->fitted[i]) ? smoother->fitted[i] : NAN;
        smoother->residuals[i] = vector_at(sample->y, i) - smoother->fitted[i];
        smoother->loo_residuals[i] = smoother->residuals[i];
        smoother->leverage[i] = 0;
    }
    smoother->flags |= MOOSE_FLAG_ZERO_WEIGHTS;
    return MOOSE_OK;
}

static moose_status add_up(moose_smoother *smoother)
{
    double unfitted = 0; /* a lower bound on the residual degrees of freedom */
    bool exact = true, exact_without = true;
    double partial_weight = 0;
    for (size_t i = 0; i < smoother->rows; i++) {
        const double weight = smoother->weights[i];
        if (weight > 0) {
            const double leverage = smoother->leverage[i];
            smoother->rss += weight * smoother->residuals[i] * smoother->residuals[i];
            const double loo = smoother->loo_residuals[i];
            smoother->press += isnan(loo) ? 0 : weight * loo * loo;
            smoother->partial_rows += !isnan(loo);
            partial_weight += isnan(loo) ? 0 : weight;
            smoother->trace += leverage;
            unfitted += (1 - leverage) * (1 - leverage);
            unfitted += smoother->borrowed ? smoother->borrowed[i] : 0;
            exact = exact && smoother->residuals[i] == 0;
            exact_without = exact_without && !(fabs(loo) > 0);
        }
    }
    if (!isfinite(smoother->rss + unfitted)) {
        return FAIL_SCALE("the residual sum of squares");
    }
    TRY(check_squares(smoother->rss, smoother->total_weight, !exact));
    TRY(check_squares(smoother->press, partial_weight, !exact_without));
    smoother->partial_loo_mse = smoother->press / partial_weight;
    if (smoother->partial_rows < (double)smoother->observations) {
        smoother->press = NAN;
        smoother->flags |= MOOSE_FLAG_LEVERAGE_ONE;
    }
    if (unfitted <= LEAST_SHARE * smoother->trace ||
        !has_spare_rows(smoother->trace, (double)smoother->observations)) {
        smoother->flags |= MOOSE_FLAG_NO_RESIDUAL_DF;
    }
    return isinf(moose_smoother_gcv(smoother)) ? FAIL_SCALE("GCV") : MOOSE_OK;
}

static moose_status build(moose_smoother *smoother, const struct sample *sample,
                          const void *settings, struct job job, struct arena *scratch)
{
    TRY(copy_rows(smoother, sample));
    const size_t uncounted = smoother->rows - smoother->observations;
    const double split = (double)smoother->observations / (double)smoother->rows;
    TRY(smoother->kind->fit(smoother, sample, settings, moose__job_part(job, 0, split)));
    if (uncounted > 0) {
        size_t *index = TAKE_UNSET(scratch, size_t, uncounted);
        TRY(moose__arena_status(scratch));
        TRY(predict_uncounted(smoother, sample, index, moose__job_part(job, split, 1)));
    }
    TRY(add_up(smoother));
    if (!smoother->kind->lacks_predictors) {
        smoother->bounds = TAKE(&smoother->arena, struct range, smoother->predictors);
        TRY(moose__arena_status(&smoother->arena));
        TRY(moose__find_bounds(moose__job_part(job, 1, 1), sample, smoother->bounds));
    }
    return moose__report(job, 1);
}

moose_status moose__smoother_new(const struct smoother_kind *kind, const struct sample *sample,
                                 const void *settings, const moose_options *options,
                                 moose_smoother **smoother)
{
    TRY(moose__check_values(sample, 0, sample->count));
    moose_smoother *made = moose__new_handle(sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY();
    }
    made->kind = kind;
    made->rows = sample->count;
    made->predictors = sample->x->cols;
    made->penalty = NAN;

    struct arena scratch = {0};
    const moose_status status = build(made, sample, settings, moose__job(options), &scratch);
    moose__arena_free(&scratch);
    if (status != MOOSE_OK) {
        moose_smoother_free(made);
        return status;
    }
    *smoother = made;
    return MOOSE_OK;
}

void moose_smoother_free(moose_smoother *smoother)
{
    if (smoother != NULL) {
        moose_fit_free(smoother->correlated ? smoother->correlated->ordinary : NULL);
        moose__arena_free(&smoother->arena);
    }
}

/* What is known without further work. Until the shares are summed, residual_df only tells whether
 * there are any. */
static struct summary cheap_summary(const moose_smoother *smoother)
{
    return (struct summary){.count = (double)smoother->observations,
                            .total_weight = smoother->total_weight,
                            .rss = smoother->correlated ? smoother->correlated->rss : smoother->rss,
                            .press = smoother->press,
                            .partial_rows = smoother->partial_rows,
                            .partial_loo_mse = smoother->partial_loo_mse,
                            .trace = smoother->trace,
                            .residual_df = !(smoother->flags & MOOSE_FLAG_NO_RESIDUAL_DF)};
}

moose_status moose__smoother_training(const moose_smoother *smoother, struct job job,
                                      struct arena *arena, double **shares, struct summary *summary)
{
    double *share = *shares = TAKE(arena, double, smoother->rows);
    TRY(moose__arena_status(arena));
    const double *borrowed = smoother->borrowed;
    if (borrowed == NULL) {
        TRY(smoother->kind->borrowing(smoother, job, share));
        borrowed = share;
    }
    *summary = cheap_summary(smoother);
    const bool defined = summary->residual_df > 0;
    summary->residual_df = 0;
    for (size_t i = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] > 0) {
            const double leverage = smoother->leverage[i];
            summary->variance_df += leverage * leverage + borrowed[i];
            share[i] = (1 - leverage) * (1 - leverage) + borrowed[i];
            summary->residual_df += share[i];
        }
    }
    double divisor = summary->residual_df;
    if (smoother->correlated != NULL) {
        summary->residual_df = smoother->correlated->residual_df;
        divisor = (double)(smoother->observations - smoother->correlated->rank);
    }
    summary->variance = defined ? summary->rss / divisor : NAN;
    summary->rss = smoother->rss;
    return MOOSE_OK;
}

static moose_status summarise(const moose_smoother *smoother, struct job job,
                              struct summary *summary)
{
    struct arena arena = {0};
    double *shares = NULL;
    const moose_status status = moose__smoother_training(smoother, job, &arena, &shares, summary);
    moose__arena_free(&arena);
    return status;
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
    struct summary summary = cheap_summary(smoother);
    if (kind != MOOSE_DF_TRACE && kind != MOOSE_DF_RESIDUAL_APPROXIMATE) {
        TRY(summarise(smoother, moose__job_part(job, 0, split), &summary));
    }
    if (kind == MOOSE_DF_SATTERTHWAITE && summary.variance_df > 0) {
        double fourth = 0;
        TRY(smoother->kind->fourth_trace(smoother, moose__job_part(job, split, 1), &fourth));
        if (!isnormal(fourth)) {
            return FAIL_SCALE("tr(S S)");
        }
        summary.satterthwaite_df = summary.variance_df / fourth * summary.variance_df;
    }
    *df = summary_df(&summary, kind);
    return MOOSE_OK;
}

moose_status moose_smoother_variance(const moose_smoother *smoother, const moose_options *options,
                                     double *variance)
{
    REQUIRE(smoother);
    REQUIRE(variance);
    struct summary summary;
    TRY(summarise(smoother, moose__job(options), &summary));
    *variance = summary.variance;
    return MOOSE_OK;
}

double moose_smoother_gcv(const moose_smoother *smoother)
{
    if (smoother == NULL) {
        return NAN;
    }
    const struct summary summary = cheap_summary(smoother);
    return summary_gcv(&summary);
}

double moose_smoother_cp(const moose_smoother *smoother, double variance)
{
    if (smoother == NULL) {
        return NAN;
    }
    const struct summary summary = cheap_summary(smoother);
    return summary_cp(&summary, variance);
}

uint32_t moose_smoother_flags(const moose_smoother *smoother)
{
    return smoother ? smoother->flags : 0;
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
    return smoother ? smoother->fitted : NULL;
}

const double *moose_smoother_residuals(const moose_smoother *smoother)
{
    return smoother ? smoother->residuals : NULL;
}

const double *moose_smoother_leverage(const moose_smoother *smoother)
{
    return smoother ? smoother->leverage : NULL;
}

const double *moose_smoother_loo_residuals(const moose_smoother *smoother)
{
    return smoother ? smoother->loo_residuals : NULL;
}

double moose_smoother_total_weight(const moose_smoother *smoother)
{
    return smoother ? smoother->total_weight : NAN;
}

double moose_smoother_rss(const moose_smoother *smoother)
{
    return smoother ? smoother->rss : NAN;
}

double moose_smoother_press(const moose_smoother *smoother)
{
    return smoother ? smoother->press : NAN;
}

double moose_smoother_partial_loo_mse(const moose_smoother *smoother, size_t *rows)
{
    if (smoother == NULL) {
        return summary_partial_loo_mse(NULL, rows);
    }
    const struct summary summary = cheap_summary(smoother);
    return summary_partial_loo_mse(&summary, rows);
}

double moose_smoother_penalty(const moose_smoother *smoother)
{
    return smoother ? smoother->penalty : NAN;
}

size_t moose_smoother_size(const moose_smoother *smoother)
{
    return smoother && smoother->correlated ? smoother->correlated->size : 0;
}

const double *moose_smoother_coefficients(const moose_smoother *smoother)
{
    return smoother && smoother->correlated ? smoother->correlated->coefficients : NULL;
}

const double *moose_smoother_standard_errors(const moose_smoother *smoother)
{
    return smoother && smoother->correlated ? smoother->correlated->standard_errors : NULL;
}
