/* A smoother's predictions and projected errors (docs/smoothers.md). */
#include "smoothers/smoother.h"

#include "assessment/projection.h"
#include "linear/new_rows.h"

static moose_status check_new_rows(const moose_smoother *smoother, const moose_matrix *x,
                                   const moose_vector *weights, struct sample *rows)
{
    REQUIRE(smoother);
    TRY(moose__test_sample(x, weights, smoother->predictors, rows));
    return moose__check_values(rows, 0, rows->count);
}

static moose_status answer(const moose_smoother *smoother, const struct query *query,
                           struct job job)
{
    TRY(smoother->kind->answer(smoother, query, job));
    const bool may_be_inestimable = smoother->flags & MOOSE_FLAG_DEPENDENT_COLUMNS;
    for (size_t j = 0; j < query->rows->count; j++) {
        const double prediction = query->predictions[j];
        if (isfinite(prediction) || (isnan(prediction) && may_be_inestimable)) {
            continue;
        }
        if (weight_at(query->rows->weights, j) > 0) {
            return FAIL(MOOSE_ERROR_RANGE,
                        "row %zu of x is too far from the training rows for a double", j);
        }
        query->predictions[j] = NAN;
    }
    return MOOSE_OK;
}

moose_status moose_smoother_predict(const moose_smoother *smoother, const moose_matrix *x,
                                    const moose_options *options, double *predictions, size_t count)
{
    struct sample rows;
    TRY(check_new_rows(smoother, x, NULL, &rows));
    TRY(moose__check_output(predictions, count, x->rows, "predictions"));
    return answer(smoother, &(struct query){.rows = &rows, .predictions = predictions},
                  moose__job(options));
}

static moose_status add_outcome(const moose_smoother *smoother, struct summary *summary)
{
    size_t first = 0;
    while (smoother->weights[first] == 0) {
        first++;
    }
    double shift = 0; /* from one of the y, so that a constant y has an exact mean */
    for (size_t i = first; i < smoother->rows; i++) {
        shift +=
            smoother->weights[i] / smoother->total_weight * (smoother->y[i] - smoother->y[first]);
    }
    summary->mean = smoother->y[first] + shift;
    bool varies = false;
    for (size_t i = first; i < smoother->rows; i++) {
        const double gap = smoother->y[i] - summary->mean;
        summary->tss += smoother->weights[i] * gap * gap;
        varies = varies || (smoother->weights[i] > 0 && gap != 0);
    }
    return check_squares(summary->tss, summary->total_weight, varies);
}

/* Turns each row's share into its noise estimate s, and sums what the projection's parts and
 * interval need. A row with no share left takes the common variance. */
static void add_noise(const moose_smoother *smoother, double *shares, struct summary *summary)
{
    const double typical = summary->variance > 0 ? summary->variance : 1;
    double relative_squares = 0;
    const double apart = moose__apart_leverage(summary->variance_df, summary->count);
    for (size_t i = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] == 0) {
            continue;
        }
        const double h = smoother->leverage[i];
        const double q = shares[i] - 1 + 2 * h;
        const double square =
            smoother->weights[i] * smoother->residuals[i] * smoother->residuals[i];
        const bool has_share = shares[i] > LEAST_SHARE && !isnan(summary->variance);
        const double s = shares[i] = has_share ? square / shares[i] : summary->variance;
        summary->noise += s;
        summary->seen_noise += h * s;
        summary->estimation += q * s;
        const double position = q / smoother->weights[i] * mean_weight(summary);
        summary->max_leverage = fmax(summary->max_leverage, position <= apart ? position : 0);
        relative_squares += (s / typical) * (s / typical);
    }
    const double relative = summary->noise / typical;
    summary->dispersion =
        relative > 0 ? summary->count * relative_squares / relative / relative - 1 : 0;
}

/* Under generalised least squares, the fitted values' covariance with y is their own covariance,
 * whose trace is what RSS has lost of its n degrees of freedom. */
static void allow_for_correlation(const struct correlated *correlated, struct summary *summary)
{
    const double level = isnan(summary->variance) ? NAN : summary->rss / correlated->residual_df;
    summary->noise = level * summary->count;
    summary->seen_noise = level * (summary->count - correlated->residual_df);
    summary->estimation = summary->seen_noise;
    summary->max_leverage = correlated->max_leverage;
    summary->variance_df = summary->count - correlated->residual_df;
    summary->residual_df = summary->count - (double)correlated->rank;
}

static moose_status project(const moose_smoother *smoother, struct sample test,
                            moose_estimator estimator, struct job job, struct arena *arena,
                            moose_projection **projection)
{
    struct summary summary;
    double *variances = NULL;
    TRY(moose__smoother_training(smoother, moose__job_part(job, 0, 0.2), arena, &variances,
                                 &summary));
    TRY(add_outcome(smoother, &summary));
    struct default_weights room;
    weigh_by_default(&summary, &test, &room);
    const struct sample *rows = &test;
    add_noise(smoother, variances, &summary);
    if (smoother->correlated != NULL) {
        allow_for_correlation(smoother->correlated, &summary);
    }
    TRY(check_squares(summary.noise, summary.total_weight, false));
    *projection = moose__projection_new(&summary, smoother->flags, estimator, 0, rows->count);
    if (*projection == NULL) {
        return FAIL_MEMORY();
    }

    const struct projected_rows out = (*projection)->arrays;
    const bool rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS && !isnan(summary.variance);
    const struct query query = {.rows = rows,
                                .predictions = out.predictions,
                                .leverage = out.leverage,
                                .variances = rohlfs ? variances : NULL,
                                .typical_variance = summary.variance,
                                .noise = out.noise,
                                .estimation = out.estimation};
    TRY(answer(smoother, &query, moose__job_part(job, 0.2, 0.95)));
    for (size_t j = 0; j < rows->count; j++) {
        const double weight = weight_at(rows->weights, j);
        if (isnan(out.predictions[j])) {
            out.leverage[j] = out.noise[j] = out.estimation[j] = NAN;
        } else if (!rohlfs) {
            out.noise[j] = summary.variance;
            out.estimation[j] = summary.variance * out.leverage[j];
        }
        out.noise[j] = weight > 0 ? out.noise[j] / weight : NAN;
        out.leverage[j] = weight > 0 ? out.leverage[j] * weight : 0;
    }
    return moose__sum_projection(moose__job_part(job, 0.95, 1), *projection, rows,
                                 smoother->bounds);
}

moose_status moose_smoother_project(const moose_smoother *smoother, const moose_matrix *x,
                                    const moose_vector *weights, moose_estimator estimator,
                                    const moose_options *options, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    TRY(moose__check_estimator(estimator));
    if (estimator == MOOSE_ESTIMATOR_SHRUNK) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "the shrunk estimator is defined only for a regression; "
                                          "a smoother takes the classical one or Rohlfs's");
    }
    struct sample rows;
    TRY(check_new_rows(smoother, x, weights, &rows));
    if (estimator == MOOSE_ESTIMATOR_ROHLFS && smoother->correlated != NULL) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "Rohlfs's estimator needs independent errors; "
                                          "generalised least squares takes the classical one");
    }
    struct arena arena = {0};
    const moose_status status =
        project(smoother, rows, estimator, moose__job(options), &arena, projection);
    moose__arena_free(&arena);
    if (status != MOOSE_OK) {
        moose_projection_free(*projection);
        *projection = NULL;
    }
    return status;
}
