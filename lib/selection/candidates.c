#include "selection/candidates.h"

#include "base/names.h"
#include "base/watch.h"
#include "linear/coefficients.h"
#include "linear/same_rows.h"
#include "linear/wide/fit.h"
#include "selection/screening.h"

#include <string.h>

moose_status moose__visit_chains(struct job job, const moose_candidates *candidates, visitor work,
                                 void *context)
{
    for (size_t c = 0, first = 0; c < candidates->chains;
         first += candidates->outlines[c++].models) {
        SCRATCH(scratch);
        struct visit visit = {.candidates = candidates,
                              .job = job_share(job, c, c + 1, candidates->chains),
                              .first = first,
                              .scratch = scratch};
        TRY(WATCHED(visit.job,
                    moose__chain_init(&visit.chain, &candidates->outlines[c], candidates->fitter,
                                      &candidates->factor, scratch)));
        TRY(WATCHED(visit.job, work(&visit, context)));
        TRY(moose__report(visit.job, 1));
    }
    return MOOSE_OK;
}

moose_status moose__check_unpenalised(const moose_options *options)
{
    if (options->ridge > 0) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "candidates are least-squares fits, but the options set a ridge penalty of %g",
                    options->ridge);
    }
    return MOOSE_OK;
}

moose_matrix moose__pick_columns(const moose_matrix *x, const size_t *columns, size_t size,
                                 struct arena *arena)
{
    moose_matrix picked = {x->data, x->rows, size, x->row_stride, x->col_stride};
    if (size > 0 && columns[size - 1] - columns[0] < size) {
        picked.data += (ptrdiff_t)columns[0] * x->col_stride;
    } else if (size > 0) {
        double *copy = TAKE_UNSET(arena, double, x->rows *size);
        for (size_t i = 0; copy != NULL && i < x->rows; i++) {
            for (size_t j = 0; j < size; j++) {
                copy[i * size + j] = matrix_at(x, i, columns[j]);
            }
        }
        picked = (moose_matrix){copy, x->rows, size, (ptrdiff_t)size, 1};
    }
    return picked;
}

static moose_status keep_screened(const struct screened *screened, struct arena *arena,
                                  struct sample *sample)
{
    if (screened->columns == NULL) {
        return MOOSE_OK;
    }
    TRY(moose__check_values(sample, 0, sample->count));
    moose_matrix *x = TAKE_UNSET(arena, moose_matrix, 1);
    TRY(moose__arena_status(arena));
    *x = moose__pick_columns(sample->x, screened->columns, screened->count, arena);
    sample->x = x;
    return moose__arena_status(arena);
}

moose_status moose__candidate_sample(const moose_candidates *candidates, const moose_matrix *x,
                                     const moose_vector *y, const moose_vector *weights,
                                     struct arena *arena, struct sample *sample)
{
    TRY(moose__test_sample(x, weights, candidates->screened.predictors, sample));
    TRY(y ? moose__wide_sample(x, y, weights, sample) : MOOSE_OK);
    return keep_screened(&candidates->screened, arena, sample);
}

moose_status moose__training_again(const moose_candidates *candidates, const moose_matrix *x,
                                   const moose_vector *y, const moose_vector *weights,
                                   struct job *job, struct arena *arena, struct sample *sample)
{
    TRY(moose__check_unpenalised(job->options));
    TRY(moose__wide_sample(x, y, weights, sample));
    if (x->cols != candidates->screened.predictors) {
        return FAIL(MOOSE_ERROR_MISMATCH, "x is %zu by %zu, but the training x was %zu by %zu",
                    x->rows, x->cols, (size_t)candidates->fitter->tally.rows,
                    candidates->screened.predictors);
    }
    TRY(keep_screened(&candidates->screened, arena, sample));
    TRY(moose__check_same_sample(moose__job_part(*job, 0, 0.1), candidates->fitter, sample));
    *job = moose__job_part(*job, 0.1, 1);
    return MOOSE_OK;
}

static moose_status measure_chain(struct visit *visit, void *list)
{
    const struct chain *chain = &visit->chain;
    double rss = chain->outcome.rss;
    size_t rank = chain->basis.rank;
    size_t length = chain->basis.layout.size;
    for (size_t model = chain->outline.models; model-- > 0;) {
        for (; length > chain->outline.lengths[model]; length--) {
            rss += chain->effects[length - 1] * chain->effects[length - 1];
            rank -= chain->basis.in_design[length - 1] != 0;
        }
        struct candidate *candidate = (struct candidate *)list + visit->first + model;
        candidate->rss = rss;
        candidate->rank = rank;
    }
    return MOOSE_OK;
}

/* `summary` starts as the fullest model's. */
static moose_status summarise(const moose_model *fullest, const struct candidate *candidate,
                              struct summary *summary)
{
    moose__set_rank(summary, candidate->rank, fullest->basis.layout.first + candidate->size);
    return moose__set_rss(summary, candidate->rss, fullest->outcome.rounding);
}

/* Also sets the flags that say why there is none. */
static moose_status set_variance(moose_candidates *candidates, double variance, uint32_t *why_none)
{
    const moose_model *model = &candidates->fitter->fit->model;
    struct summary fullest = model->summary;
    TRY(moose__set_rss(&fullest, model->outcome.rss, model->outcome.rounding));
    *why_none =
        variance > 0 ? 0 : fullest.flags & (MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_PERFECT_FIT);
    candidates->variance = variance > 0 ? variance : *why_none ? NAN : fullest.variance;
    return MOOSE_OK;
}

static moose_status set_criteria(moose_candidates *candidates, const moose_vector *weights,
                                 uint32_t why_no_variance)
{
    const moose_model *model = &candidates->fitter->fit->model;
    for (size_t criterion = MOOSE_CRITERION_RSS; criterion < CRITERIA; criterion++) {
        candidates->values[criterion] = TAKE(&candidates->arena, double, candidates->count);
    }
    TRY(moose__arena_status(&candidates->arena));
    struct summary start = model->summary;
    for (size_t i = 0; weights != NULL && i < weights->size; i++) {
        start.log_weights += vector_at(weights, i) > 0 ? log(vector_at(weights, i)) : 0;
    }
    for (size_t c = 0; c < candidates->count; c++) {
        struct summary summary = start;
        TRY(summarise(model, &candidates->list[c], &summary));
        candidates->list[c].flags = summary.flags | why_no_variance;
        for (moose_criterion criterion = MOOSE_CRITERION_RSS; criterion <= MOOSE_CRITERION_GCV;
             criterion++) {
            candidates->values[criterion][c] =
                moose__criterion(&summary, criterion, candidates->variance);
            if (isinf(candidates->values[criterion][c])) {
                return FAIL(MOOSE_ERROR_RANGE,
                            "a criterion is beyond a double; rescale y or the variance");
            }
        }
    }
    return MOOSE_OK;
}

static size_t given_column(const moose_candidates *candidates, size_t j)
{
    return candidates->screened.columns ? candidates->screened.columns[j] : j;
}

static moose_status set_given_columns(moose_candidates *candidates)
{
    for (size_t c = 0; c < candidates->count; c++) {
        struct candidate *candidate = &candidates->list[c];
        candidate->given = candidate->columns;
        if (candidates->screened.columns != NULL) {
            candidate->given = TAKE(&candidates->arena, size_t, candidate->size);
            TRY(moose__arena_status(&candidates->arena));
            for (size_t j = 0; j < candidate->size; j++) {
                candidate->given[j] = given_column(candidates, candidate->columns[j]);
            }
        }
    }
    return MOOSE_OK;
}

moose_status moose_candidates_new(const moose_matrix *x, const moose_vector *y,
                                  const moose_vector *weights, const moose_search *search,
                                  const moose_options *options, moose_candidates **candidates)
{
    CLEAR_OUTPUT(candidates);
    moose_options own = *moose__options_or_defaults(options);
    struct job job = moose__job(&own);
    struct sample sample;
    TRY(moose__wide_sample(x, y, weights, &sample));
    TRY(moose__check_search(search, x->cols));
    TRY(moose__check_unpenalised(job.options));
    SCRATCH(scratch);
    moose_candidates *made = NEW(scratch, moose_candidates);
    TRY(moose__arena_status(scratch));
    made->screened.predictors = x->cols;
    moose_search narrow;
    if (search->strategy == MOOSE_STRATEGY_FORWARD && moose__is_wide_sample(&sample, &own)) {
        TRY(moose__take_names(&own, x->cols, scratch, &own.names));
        own = without_names(&own);
        const struct job screening = moose__job_part(job, 0, 0.8);
        TRY(WATCHED(screening,
                    moose__screen_columns(screening, &sample, search, scratch, made, &narrow)));
        TRY(keep_screened(&made->screened, scratch, &sample));
        search = &narrow;
        job = moose__job_part(job, 0.8, 1);
    }
    TRY(WATCHED(job, moose__fitter_new(sample.x->cols, job.options, &made->arena, &made->fitter)));
    made->fitter->pass.gathered.fingerprint = true;
    const double fitted = is_exhaustive(search) ? 0.1 : 0.7;
    TRY(moose__run_fitter(moose__job_part(job, 0, fitted), made->fitter, &sample, STAGE_RESIDUALS));
    const struct job finding = moose__job_part(job, fitted, 0.9);
    TRY(WATCHED(finding, moose__factor_init(&made->factor, made->fitter, &made->arena)));
    uint32_t why_no_variance = 0;
    TRY(set_variance(made, search->variance, &why_no_variance));
    TRY(moose__find_candidates(finding, search, &made->fitter->moments.layout, made));
    TRY(set_given_columns(made));
    TRY(moose__visit_chains(moose__job_part(job, 0.9, 1), made, measure_chain, made->list));
    TRY(set_criteria(made, weights, why_no_variance));
    *candidates = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_candidates_free(moose_candidates *candidates)
{
    free_handle(candidates);
}

size_t moose_candidates_count(const moose_candidates *candidates)
{
    return candidates ? candidates->count : 0;
}

static struct candidate candidate_at(const moose_candidates *candidates, size_t index)
{
    return candidates && index < candidates->count ? candidates->list[index]
                                                   : (struct candidate){0};
}

size_t moose_candidates_size(const moose_candidates *candidates, size_t index)
{
    return candidate_at(candidates, index).size;
}

const size_t *moose_candidates_columns(const moose_candidates *candidates, size_t index)
{
    return candidate_at(candidates, index).given;
}

size_t moose_candidates_rank(const moose_candidates *candidates, size_t index)
{
    return candidate_at(candidates, index).rank;
}

uint32_t moose_candidates_flags(const moose_candidates *candidates, size_t index)
{
    return candidate_at(candidates, index).flags;
}

double moose_candidates_variance(const moose_candidates *candidates)
{
    return candidates ? candidates->variance : NAN;
}

const double *moose_candidates_values(const moose_candidates *candidates, moose_criterion criterion)
{
    const bool known = criterion >= MOOSE_CRITERION_RSS && criterion <= MOOSE_CRITERION_GCV;
    return candidates && known ? candidates->values[criterion] : NULL;
}

static moose_status check_index(const moose_candidates *candidates, size_t index)
{
    REQUIRE(candidates);
    if (index >= candidates->count) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "index is %zu, but there are %zu candidates", index,
                    candidates->count);
    }
    return MOOSE_OK;
}

moose_status moose_candidates_coefficients(const moose_candidates *candidates, size_t index,
                                           double *coefficients, size_t count)
{
    TRY(check_index(candidates, index));
    const struct layout *layout = &candidates->fitter->moments.layout;
    const struct candidate *candidate = &candidates->list[index];
    TRY(moose__check_output(coefficients, count, layout->first + candidates->screened.predictors,
                            "coefficients"));
    const struct outline outline = {
        candidate->size, candidate->size < layout->predictors ? candidate->columns : NULL, 0, NULL};
    SCRATCH(scratch);
    struct chain chain;
    double *own = TAKE(scratch, double, count);
    TRY(moose__chain_init(&chain, &outline, candidates->fitter, &candidates->factor, scratch));
    TRY(moose__read_coefficients(&chain.basis, &chain.outcome, NULL, own));
    memset(coefficients, 0, count * sizeof *coefficients);
    for (size_t j = 0; j < chain.basis.layout.size; j++) {
        const size_t source = chain.sources ? chain.sources[j] : j;
        coefficients[j < layout->first
                         ? 0
                         : layout->first + given_column(candidates, source - layout->first)] =
            own[j];
    }
    return MOOSE_OK;
}

moose_status moose_candidates_fit(const moose_candidates *candidates, size_t index,
                                  const moose_matrix *x, const moose_vector *y,
                                  const moose_vector *weights, const moose_options *options,
                                  moose_fit **fit)
{
    CLEAR_OUTPUT(fit);
    TRY(check_index(candidates, index));
    struct job job = moose__job(options);
    struct sample sample;
    SCRATCH(scratch);
    TRY(moose__training_again(candidates, x, y, weights, &job, scratch, &sample));
    sample.x = x;
    bool *omitted = TAKE_UNSET(scratch, bool, x->cols);
    TRY(moose__arena_status(scratch));
    memset(omitted, true, x->cols);
    for (size_t j = 0; j < candidates->list[index].size; j++) {
        omitted[candidates->list[index].given[j]] = false;
    }
    moose_options own = *job.options;
    own.intercept = candidates->fitter->moments.layout.intercept;
    own.omitted = omitted;
    job.options = &own;
    TRY(moose__fit_any_shape(job, &sample, scratch, fit));
    moose__release(scratch, *fit);
    return MOOSE_OK;
}

/* The simplest that fits exactly with rows to spare, and has no error for that reason; or `count`.
 */
static size_t simplest_exact(const moose_candidates *candidates, const double *errors)
{
    const struct candidate *list = candidates->list;
    size_t best = candidates->count;
    for (size_t c = 0; c < candidates->count; c++) {
        const bool exact = isnan(candidates->values[MOOSE_CRITERION_BIC][c]) &&
                           (double)list[c].rank < candidates->fitter->fit->model.summary.count;
        if (exact && isnan(errors[c]) &&
            (best == candidates->count || list[c].rank < list[best].rank)) {
            best = c;
        }
    }
    return best;
}

/* The simplest candidate whose error is at most `limit`, of which `best` is one. */
static size_t simplest_within(const moose_candidates *candidates, const double *errors,
                              double limit, size_t best)
{
    const struct candidate *list = candidates->list;
    for (size_t c = 0; c < candidates->count; c++) {
        if (errors[c] <= limit && (list[c].rank < list[best].rank ||
                                   (list[c].rank == list[best].rank && errors[c] < errors[best]))) {
            best = c;
        }
    }
    return best;
}

moose_status moose_candidates_select(const moose_candidates *candidates, const double *errors,
                                     const double *standard_errors, size_t count, size_t *index)
{
    REQUIRE(candidates);
    REQUIRE(errors);
    REQUIRE(index);
    if (count != candidates->count) {
        return FAIL(MOOSE_ERROR_SHAPE, "there are %zu errors for %zu candidates", count,
                    candidates->count);
    }
    const size_t exact = simplest_exact(candidates, errors);
    if (exact < count) {
        *index = exact;
        return MOOSE_OK;
    }
    size_t best = 0;
    for (size_t c = 1; c < count; c++) {
        best = errors[c] < errors[best] || isnan(errors[best]) ? c : best;
    }
    if (isnan(errors[best])) {
        return FAIL(MOOSE_ERROR_VALUE, "every candidate's error is NaN");
    }
    best = simplest_within(candidates, errors, errors[best], best);
    const double margin = standard_errors ? standard_errors[best] : 0;
    if (!(margin >= 0)) {
        return FAIL(MOOSE_ERROR_VALUE, "standard_errors[%zu] is %g", best, margin);
    }
    *index = simplest_within(candidates, errors, errors[best] + margin, best);
    return MOOSE_OK;
}
