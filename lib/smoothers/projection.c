/* A smoother's predictions and projected errors (docs/smoothers.md). */
#include "assessment/projection.h"
#include "smoothers/noise.h"

#include <string.h>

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
    const bool may_be_inestimable = smoother->summary.flags & MOOSE_FLAG_DEPENDENT_COLUMNS;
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

static moose_status project(struct job job, const moose_smoother *smoother, struct sample test,
                            moose_estimator estimator, struct arena *arena,
                            moose_projection **projection)
{
    struct smoother_noise noise;
    struct shrunk shrunk = {0};
    const bool bounded = smoother->kind->id != SMOOTHER_MATRIX;
    struct range *bounds = bounded ? TAKE(arena, struct range, smoother->predictors) : NULL;
    TRY(moose__summarise_smoother(moose__job_part(job, 0, 0.2), smoother, true, arena, &noise));
    const moose_vector weights = {smoother->weights, smoother->rows, 1};
    const struct sample training = {&smoother->x, NULL, &weights, NULL, smoother->rows};
    TRY(bounded ? moose__find_bounds(moose__job_part(job, 0.2, 0.2), &training, bounds) : MOOSE_OK);
    if (estimator == MOOSE_ESTIMATOR_SHRUNK) {
        TRY(moose__smoother_shrunk(moose__job_part(job, 0.2, 0.5), smoother, &noise, &shrunk));
    }
    struct adaptive *adaptive = NULL;
    if (estimator == MOOSE_ESTIMATOR_ADAPTIVE) {
        TRY(moose__smoother_adaptive(moose__job_part(job, 0.2, 0.5), smoother, &noise, arena,
                                     &adaptive));
    }
    struct default_weights room;
    weigh_by_default(&noise.summary, &test, &room);
    moose_projection *made = NULL;
    TRY(moose__projection_new(&noise.summary, estimator, 0, test.count, arena, &made));

    const struct estimating estimating =
        estimating_for(&noise.summary, &shrunk, adaptive, estimator);
    const bool rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS;
    const bool sloped = shrunk.slope[0] != 0 || shrunk.slope[1] != 0;
    const struct query query = {
        .rows = &test,
        .predictions = made->arrays.predictions,
        .leverage = made->arrays.leverage,
        .values = rohlfs   ? noise.noises
                  : sloped ? noise.deviations
                           : NULL,
        .typical = rohlfs ? estimating.shrunk.level : shrunk.trend_mean,
        .smoothed = memset(made->arrays.noise, 0, test.count * sizeof(double)),
        .noises = needs_sandwich(&estimating) ? noise.noises : NULL,
        .sandwich = memset(made->arrays.estimation, 0, test.count * sizeof(double))};
    TRY(answer(smoother, &query, moose__job_part(job, 0.5, 0.95)));

    TRY(moose__project_arrays(moose__job_part(job, 0.95, 1), &test, &estimating, bounds, made));
    *projection = made;
    return MOOSE_OK;
}

moose_status moose_smoother_project(const moose_smoother *smoother, const moose_matrix *x,
                                    const moose_vector *weights, moose_estimator estimator,
                                    const moose_options *options, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    if (moose_smoother_model(smoother) != NULL) {
        return moose_projection_new(smoother->gls.model, x, weights, estimator, options,
                                    projection);
    }
    TRY(moose__check_estimator(estimator));
    struct sample rows;
    TRY(check_new_rows(smoother, x, weights, &rows));
    SCRATCH(scratch);
    TRY(project(moose__job(options), smoother, rows, estimator, scratch, projection));
    moose__release(scratch, *projection);
    return MOOSE_OK;
}
