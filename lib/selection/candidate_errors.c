/* The candidates' errors on held-out rows: one at a time, in folds, or in a validation set. */
#include "selection/candidates.h"
#include "selection/folds.h"
#include "selection/prefixes.h"

struct request {
    struct sample sample;
    struct groups folds;
    bool *refit;
    bool remote;                                             /* whether a PRESS has lost digits */
    double *errors, *standard_errors, *leverage, *residuals; /* each may be NULL */
};

static double *from(double *array, size_t first)
{
    return array ? array + first : NULL;
}

static moose_status measure_rows(struct visit *visit, void *context)
{
    struct request *request = context;
    const size_t models = visit->chain.outline.models;
    const size_t first_row = visit->first * request->sample.count;
    struct prefix_pass pass = {.chain = &visit->chain,
                               .sums = TAKE(&visit->arena, struct prefix_sums, models),
                               .leverage = from(request->leverage, first_row),
                               .residuals = from(request->residuals, first_row)};
    TRY(moose__arena_status(&visit->arena));
    TRY(moose__sum_prefixes(visit->job, &request->sample, &pass));
    for (size_t model = 0; request->errors != NULL && model < models; model++) {
        const size_t c = visit->first + model;
        const bool undefined =
            pass.sums[model].saturated > 0 ||
            visit->candidates->list[c].rank >= visit->candidates->fitter.tally.counted;
        request->remote |= !undefined && pass.sums[model].remote > 0;
        TRY(moose__unscale(undefined ? NAN : pass.sums[model].press,
                           1 / outcome_unit(visit->chain.model), &request->errors[c]));
    }
    return MOOSE_OK;
}

moose_status moose_candidates_training_rows(const moose_candidates *candidates,
                                            const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights,
                                            const moose_options *options, double *leverage,
                                            double *residuals, size_t count)
{
    REQUIRE(candidates);
    struct job job = moose__job(options);
    struct request request = {.leverage = leverage, .residuals = residuals};
    TRY(moose__training_again(candidates, x, y, weights, &job, &request.sample));
    TRY(moose__check_output(leverage ? leverage : residuals, count,
                            saturating_product(candidates->count, x->rows), "the output"));
    return moose__visit_chains(job, candidates, measure_rows, &request);
}

/* By cross-validation if the request has folds, and otherwise on its rows, which are then new. */
static moose_status hold_out(struct visit *visit, void *context)
{
    const struct request *request = context;
    const struct chain *chain = &visit->chain;
    struct spread *spreads = TAKE(&visit->arena, struct spread, chain->outline.models);
    TRY(moose__arena_status(&visit->arena));
    const struct validation validation = {.fitter = &visit->candidates->fitter,
                                          .chain = chain,
                                          .sample = &request->sample,
                                          .folds = &request->folds,
                                          .refit = request->refit,
                                          .spreads = spreads};
    const struct units units = units_of(chain->full);
    TRY(request->folds.count > 0 ? moose__cross_validate(visit->job, &validation)
                                 : moose__hold_out(visit->job, chain, &request->sample, units,
                                                   validation.rows, spreads));
    for (size_t model = 0; model < chain->outline.models; model++) {
        const size_t c = visit->first + model;
        TRY(moose__summarise(&spreads[model], units, from(request->errors, c),
                             from(request->standard_errors, c)));
    }
    return MOOSE_OK;
}

static moose_status cross_validate(const moose_candidates *candidates, struct job job,
                                   struct request *request, const size_t *labels, size_t count,
                                   struct arena *arena)
{
    TRY(moose__find_folds(&request->sample, labels, count, arena, &request->folds));
    request->refit = TAKE_UNSET(arena, bool, request->folds.count);
    TRY(moose__arena_status(arena));
    return moose__visit_chains(job, candidates, hold_out, request);
}

/* Cross-validation refits where a row's leverage is nearly 1, so its PRESS keeps its digits. */
static moose_status refine_press(const moose_candidates *candidates, struct job job,
                                 const struct sample *sample, double *press, struct arena *arena)
{
    size_t *labels = TAKE_UNSET(arena, size_t, sample->count);
    struct request request = {.sample = *sample, .errors = TAKE(arena, double, candidates->count)};
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < sample->count; i++) {
        labels[i] = i;
    }
    TRY(cross_validate(candidates, job, &request, labels, sample->count, arena));
    for (size_t c = 0; c < candidates->count; c++) {
        const double sum = request.errors[c] * moose__total_weight(&candidates->fitter.moments);
        press[c] = isfinite(press[c] + sum) ? sum : press[c];
    }
    return MOOSE_OK;
}

moose_status moose_candidates_press(const moose_candidates *candidates, const moose_matrix *x,
                                    const moose_vector *y, const moose_vector *weights,
                                    const moose_options *options, double *press, size_t count)
{
    REQUIRE(candidates);
    TRY(moose__check_output(press, count, candidates->count, "press"));
    struct job job = moose__job(options);
    struct request request = {.errors = press};
    TRY(moose__training_again(candidates, x, y, weights, &job, &request.sample));
    TRY(moose__visit_chains(moose__job_part(job, 0, 0.9), candidates, measure_rows, &request));
    if (!request.remote) {
        return moose__report(job, 1);
    }
    struct arena arena = {0};
    const moose_status status =
        refine_press(candidates, moose__job_part(job, 0.9, 1), &request.sample, press, &arena);
    moose__arena_free(&arena);
    return status;
}

moose_status moose_candidates_cv(const moose_candidates *candidates, const moose_matrix *x,
                                 const moose_vector *y, const moose_vector *weights,
                                 const size_t *labels, size_t label_count,
                                 const moose_options *options, double *mse, double *standard_errors,
                                 size_t count)
{
    REQUIRE(candidates);
    TRY(moose__check_output(mse ? mse : standard_errors, count, candidates->count, "the output"));
    struct job job = moose__job(options);
    struct request request = {.errors = mse, .standard_errors = standard_errors};
    TRY(moose__training_again(candidates, x, y, weights, &job, &request.sample));
    struct arena arena = {0};
    const moose_status status =
        cross_validate(candidates, job, &request, labels, label_count, &arena);
    moose__arena_free(&arena);
    return status;
}

moose_status moose_candidates_validate(const moose_candidates *candidates, const moose_matrix *x,
                                       const moose_vector *y, const moose_vector *weights,
                                       const moose_options *options, double *mse,
                                       double *standard_errors, size_t count)
{
    REQUIRE(candidates);
    TRY(moose__check_output(mse ? mse : standard_errors, count, candidates->count, "the output"));
    const struct job job = moose__job(options);
    struct request request = {.errors = mse, .standard_errors = standard_errors};
    TRY(moose__check_unpenalised(job.options));
    TRY(moose__test_sample(x, weights, candidates->fitter.moments.layout.predictors,
                           &request.sample));
    TRY(moose__training_sample(x, y, weights, &request.sample));
    return moose__visit_chains(job, candidates, hold_out, &request);
}
