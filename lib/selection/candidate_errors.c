/* The candidates' errors on held-out rows: one at a time, in folds, or in a validation set. */
#include "base/watch.h"
#include "selection/comparison.h"
#include "selection/folds.h"
#include "selection/prefixes.h"

struct request {
    struct sample sample;
    struct groups folds;
    bool *refit;
    const moose_vector *scored;       /* see comparison.h; NULL for every row */
    bool doubtful;                    /* whether a PRESS has lost digits */
    double *errors, *standard_errors; /* either may be NULL */
};

static double *from(double *array, size_t first)
{
    return array ? array + first : NULL;
}

static moose_status sum_press(struct visit *visit, void *context)
{
    struct request *request = context;
    const size_t models = visit->chain.outline.models;
    struct prefix_pass pass = {.chain = &visit->chain,
                               .sums = TAKE(visit->scratch, struct prefix_sums, models),
                               .scored = request->scored ? request->scored->data : NULL};
    TRY(moose__arena_status(visit->scratch));
    TRY(moose__sum_prefixes(visit->job, &request->sample, &pass));
    for (size_t model = 0; model < models; model++) {
        const size_t c = visit->first + model;
        const bool undefined =
            pass.sums[model].saturated > 0 ||
            visit->candidates->list[c].rank >= visit->candidates->fitter->tally.counted;
        request->doubtful |= !undefined && pass.sums[model].doubtful > 0;
        TRY(moose__unscale(undefined ? NAN : pass.sums[model].press,
                           1 / visit->chain.model->outcome.unit, &request->errors[c]));
    }
    return MOOSE_OK;
}

/* By cross-validation if the request has folds, and otherwise on its rows, which are then new. */
static moose_status hold_out(struct visit *visit, void *context)
{
    const struct request *request = context;
    const struct chain *chain = &visit->chain;
    struct mean_error *means = TAKE(visit->scratch, struct mean_error, chain->outline.models);
    TRY(moose__arena_status(visit->scratch));
    const struct validation validation = {.fitter = visit->candidates->fitter,
                                          .chain = chain,
                                          .sample = &request->sample,
                                          .folds = &request->folds,
                                          .scored = request->scored,
                                          .refit = request->refit,
                                          .means = means};
    const struct units units = units_of(chain);
    struct sample rows = request->sample;
    rows.weights = request->scored ? request->scored : rows.weights;
    TRY(request->folds.count > 0
            ? moose__cross_validate(visit->job, &validation)
            : moose__hold_out(visit->job, chain, &rows, units, validation.rows, means));
    if (means[0].count == 0) {
        return FAIL_NO_WEIGHT();
    }
    for (size_t model = 0; model < chain->outline.models; model++) {
        const size_t c = visit->first + model;
        TRY(moose__summarise(&means[model], units, from(request->errors, c),
                             from(request->standard_errors, c)));
    }
    return MOOSE_OK;
}

static moose_status take_folds(struct request *request, const size_t *labels, size_t count,
                               struct arena *arena)
{
    TRY(moose__find_folds(&request->sample, labels, count, arena, &request->folds));
    request->refit = TAKE_UNSET(arena, bool, request->folds.count);
    return moose__arena_status(arena);
}

/* Does the work, and again on the rows that all can predict if some candidate could not. */
static moose_status compare(const moose_candidates *candidates, struct job job,
                            struct request *request, enum held_out kind, struct arena *arena)
{
    const visitor work = kind == HELD_OUT_ROW ? sum_press : hold_out;
    const double *results = request->errors ? request->errors : request->standard_errors;
    TRY(moose__visit_chains(moose__job_part(job, 0, 0.7), candidates, work, request));
    if (moose__all_finite(results, candidates->count)) {
        return moose__report(job, 1);
    }
    const struct comparison comparison = {kind, &request->sample, &request->folds};
    TRY(moose__find_scored(moose__job_part(job, 0.7, 0.85), candidates, &comparison, arena,
                           &request->scored));
    return request->scored
               ? moose__visit_chains(moose__job_part(job, 0.85, 1), candidates, work, request)
               : moose__report(job, 1);
}

/* Cross-validation refits where a row's leverage is nearly 1, so its PRESS keeps its digits. */
static moose_status refine_press(const moose_candidates *candidates, struct job job,
                                 const struct request *given, struct arena *arena)
{
    const size_t rows = given->sample.count;
    size_t *labels = TAKE_UNSET(arena, size_t, rows);
    struct request request = {.sample = given->sample,
                              .scored = given->scored,
                              .errors = TAKE(arena, double, candidates->count)};
    TRY(moose__arena_status(arena));
    double weight = 0;
    for (size_t i = 0; i < rows; i++) {
        labels[i] = i;
        weight += weight_at(given->scored ? given->scored : given->sample.weights, i);
    }
    TRY(WATCHED(job, take_folds(&request, labels, rows, arena)));
    TRY(moose__visit_chains(job, candidates, hold_out, &request));
    for (size_t c = 0; c < candidates->count; c++) {
        const double sum = request.errors[c] * weight;
        given->errors[c] = isfinite(given->errors[c] + sum) ? sum : given->errors[c];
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
    SCRATCH(scratch);
    TRY(moose__training_again(candidates, x, y, weights, &job, scratch, &request.sample));
    TRY(compare(candidates, moose__job_part(job, 0, 0.9), &request, HELD_OUT_ROW, scratch));
    return request.doubtful
               ? refine_press(candidates, moose__job_part(job, 0.9, 1), &request, scratch)
               : moose__report(job, 1);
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
    SCRATCH(scratch);
    TRY(moose__training_again(candidates, x, y, weights, &job, scratch, &request.sample));
    TRY(WATCHED(job, take_folds(&request, labels, label_count, scratch)));
    return compare(candidates, job, &request, HELD_OUT_FOLD, scratch);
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
    SCRATCH(arena);
    TRY(moose__candidate_sample(candidates, x, y, weights, arena, &request.sample));
    REQUIRE(y);
    return compare(candidates, job, &request, HELD_OUT_SAMPLE, arena);
}
