#include "selection/candidates.h"

#include "selection/holdout.h"

#include <string.h>

moose_status moose__visit_chains(struct job job, const moose_candidates *candidates, visitor work,
                                 void *context)
{
    for (size_t c = 0, first = 0; c < candidates->chains; c++) {
        const struct outline *outline = &candidates->outlines[c];
        struct visit visit = {.candidates = candidates,
                              .job = job_share(job, c, c + 1, candidates->chains),
                              .first = first};
        moose_status status = moose__chain_init(&visit.chain, outline, &candidates->fitter,
                                                &candidates->factor, &visit.arena);
        if (status == MOOSE_OK) {
            status = work(&visit, context);
        }
        moose__arena_free(&visit.arena);
        TRY(status);
        TRY(moose__report(visit.job, 1));
        first += outline->models;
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

static moose_status read_block(void *frame, struct reader *reader, void *sums)
{
    (void)sums;
    while (moose__read(reader, frame)) {
    }
    return MOOSE_OK;
}

moose_status moose__training_again(const moose_candidates *candidates, const moose_matrix *x,
                                   const moose_vector *y, const moose_vector *weights,
                                   struct job *job, struct sample *sample)
{
    const struct fitter *fitter = &candidates->fitter;
    struct frame frame = fitter->moments.frame;
    TRY(moose__check_unpenalised(job->options));
    TRY(moose__training_sample(x, y, weights, sample));
    if (x->rows != fitter->tally.rows || x->cols != fitter->moments.layout.predictors) {
        return FAIL(MOOSE_ERROR_MISMATCH, "x is %zu by %zu, but the candidates' was %zu by %zu",
                    x->rows, x->cols, (size_t)fitter->tally.rows,
                    fitter->moments.layout.predictors);
    }
    struct sweep sweep = {.sample = sample,
                          .layout = &fitter->moments.layout,
                          .fingerprint = true,
                          .context = &frame,
                          .work = read_block};
    TRY(moose__sweep(moose__job_part(*job, 0, 0.1), &sweep));
    *job = moose__job_part(*job, 0.1, 1);
    if (sweep.tally.fingerprint != fitter->tally.fingerprint) {
        TRY(moose__check_values(sample, 0, sample->count));
        return FAIL(MOOSE_ERROR_MISMATCH,
                    "x, y and the weights are not those that the candidates were fitted to");
    }
    return MOOSE_OK;
}

static moose_status measure_chain(struct visit *visit, void *list)
{
    const struct chain *chain = &visit->chain;
    double rss = chain->basis.rss;
    size_t rank = chain->basis.rank;
    size_t length = chain->basis.layout.outcome;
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

/* Sets a candidate's flags, and its part of a summary that is otherwise the fullest model's. */
static moose_status summarise(const moose_model *fullest, struct candidate *candidate,
                              struct summary *summary)
{
    const struct layout *layout = &fullest->basis.layout;
    const bool no_predictors = candidate->rank <= layout->first;
    const bool perfect = sqrt(candidate->rss) <= fullest->basis.slack[layout->outcome];
    const moose_status status =
        moose__unscale(candidate->rss, 1 / outcome_unit(fullest), &summary->rss);
    TRY(perfect ? MOOSE_OK : status);
    /* Rounding must not make R2 negative, or other than 0 when nothing is explained. */
    summary->rss = no_predictors ? summary->tss : fmin(summary->rss, summary->tss);
    summary->trace = (double)candidate->rank;
    summary->residual_df = summary->count - summary->trace;
    summary->variance = summary->residual_df > 0 ? summary->rss / summary->residual_df : NAN;
    candidate->flags =
        (fullest->flags & (MOOSE_FLAG_CONSTANT_OUTCOME | MOOSE_FLAG_ZERO_WEIGHTS)) |
        (candidate->rank < layout->first + candidate->size ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0U) |
        (summary->residual_df > 0 ? 0U : MOOSE_FLAG_NO_RESIDUAL_DF) |
        (perfect ? MOOSE_FLAG_PERFECT_FIT : 0U);
    return MOOSE_OK;
}

static moose_status set_values(moose_candidates *candidates, size_t index,
                               const struct summary *summary, bool noisy)
{
    const double variance = candidates->variance;
    const double total_df = summary->count - candidates->fitter.moments.layout.intercept;
    const double deviance = noisy ? -2 * summary_log_likelihood(summary) : NAN;
    const double optimism = 2 * summary->trace * variance;
    const double values[CRITERIA] = {
        [MOOSE_CRITERION_RSS] = summary->rss,
        [MOOSE_CRITERION_CP] = summary_cp(summary, variance),
        [MOOSE_CRITERION_R2] = summary_r2(summary, summary->rss),
        [MOOSE_CRITERION_ADJUSTED_R2] = summary_r2(summary, summary->variance * total_df),
        [MOOSE_CRITERION_CP_MEAN_ERROR] = summary->rss - summary->count * variance + optimism,
        [MOOSE_CRITERION_CP_PREDICTION_ERROR] = summary->rss + optimism,
        [MOOSE_CRITERION_AIC] = deviance + 2 * (summary->trace + 1),
        [MOOSE_CRITERION_BIC] = deviance + log(summary->count) * (summary->trace + 1),
        [MOOSE_CRITERION_GCV] = summary_gcv(summary)};
    for (size_t criterion = MOOSE_CRITERION_RSS; criterion < CRITERIA; criterion++) {
        if (isinf(values[criterion])) {
            return FAIL(MOOSE_ERROR_RANGE,
                        "a criterion is beyond a double; rescale y or the variance");
        }
        candidates->values[criterion][index] = values[criterion];
    }
    return MOOSE_OK;
}

static moose_status set_criteria(moose_candidates *candidates, const moose_vector *weights,
                                 double variance)
{
    const uint32_t noiseless = MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_PERFECT_FIT;
    const moose_model *model = &candidates->fitter.fit->model;
    for (size_t criterion = MOOSE_CRITERION_RSS; criterion < CRITERIA; criterion++) {
        candidates->values[criterion] = TAKE(&candidates->arena, double, candidates->count);
    }
    TRY(moose__arena_status(&candidates->arena));
    struct summary summary = model->summary;
    for (size_t i = 0; weights != NULL && i < weights->size; i++) {
        summary.log_weights += vector_at(weights, i) > 0 ? log(vector_at(weights, i)) : 0;
    }

    struct candidate fullest = {.rank = model->basis.rank, .rss = model->basis.rss};
    TRY(summarise(model, &fullest, &summary));
    const uint32_t why_no_variance = variance > 0 ? 0 : fullest.flags & noiseless;
    candidates->variance = variance > 0 ? variance : why_no_variance ? NAN : summary.variance;
    for (size_t c = 0; c < candidates->count; c++) {
        struct candidate *candidate = &candidates->list[c];
        TRY(summarise(model, candidate, &summary));
        TRY(set_values(candidates, c, &summary, !(candidate->flags & noiseless)));
        candidate->flags |= why_no_variance;
    }
    return MOOSE_OK;
}

static moose_status build(moose_candidates *candidates, struct job job, const struct sample *sample,
                          const moose_search *search)
{
    const double fitted = search->strategy == MOOSE_STRATEGY_BEST_SUBSETS ? 0.1 : 0.7;
    struct fitter *fitter = &candidates->fitter;
    TRY(moose__fitter_init(fitter, sample->x->cols, job.options));
    fitter->fingerprint = true;
    TRY(moose__run_fitter(moose__job_part(job, 0, fitted), fitter, sample, STAGE_RESIDUALS));
    TRY(moose__factor_init(&candidates->factor, fitter, &candidates->arena));
    TRY(moose__find_candidates(moose__job_part(job, fitted, 0.9), search, candidates));
    TRY(moose__visit_chains(moose__job_part(job, 0.9, 1), candidates, measure_chain,
                            candidates->list));
    return set_criteria(candidates, sample->weights, search->variance);
}

moose_status moose_candidates_new(const moose_matrix *x, const moose_vector *y,
                                  const moose_vector *weights, const moose_search *search,
                                  const moose_options *options, moose_candidates **candidates)
{
    CLEAR_OUTPUT(candidates);
    const struct job job = moose__job(options);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    TRY(moose__check_search(search, x->cols));
    TRY(moose__check_unpenalised(job.options));
    moose_candidates *result = moose__new_handle(sizeof *result);
    if (result == NULL) {
        return FAIL_MEMORY();
    }
    const moose_status status = build(result, job, &sample, search);
    if (status == MOOSE_OK) {
        *candidates = result;
    } else {
        moose_candidates_free(result);
    }
    return status;
}

void moose_candidates_free(moose_candidates *candidates)
{
    if (candidates != NULL) {
        moose__fitter_free(&candidates->fitter);
        moose__arena_free(&candidates->arena);
    }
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
    return candidate_at(candidates, index).columns;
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

/* The map's column for y is y less the fit. */
static moose_status read_coefficients(const struct chain *chain, const size_t *columns,
                                      double *coefficients, size_t count)
{
    const struct basis *basis = &chain->basis;
    const struct layout *layout = &basis->layout;
    const double unit = outcome_unit(chain->model);
    memset(coefficients, 0, count * sizeof *coefficients);
    for (size_t j = layout->first; j < layout->outcome; j++) {
        const double framed = column(&basis->map, layout->outcome)[j];
        const double value = 0 - framed * basis->frame.scale[j] * unit;
        coefficients[layout->first + columns[j - layout->first]] = value;
        if (framed != 0 && !isnormal(value)) {
            return FAIL(MOOSE_ERROR_RANGE, "the coefficient of column %zu is beyond a double",
                        columns[j - layout->first]);
        }
    }
    if (layout->intercept) {
        const struct twofold origin = moose__whiten_element(basis, NULL, layout->outcome);
        coefficients[0] =
            basis->frame.centre[layout->outcome] - origin.high * unit - origin.low * unit;
    }
    return MOOSE_OK;
}

moose_status moose_candidates_coefficients(const moose_candidates *candidates, size_t index,
                                           double *coefficients, size_t count)
{
    REQUIRE(candidates);
    if (index >= candidates->count) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "index is %zu, but there are %zu candidates", index,
                    candidates->count);
    }
    const struct layout *layout = &candidates->fitter.moments.layout;
    const struct candidate *candidate = &candidates->list[index];
    TRY(moose__check_output(coefficients, count, layout->outcome, "coefficients"));
    const struct outline outline = {
        candidate->size, candidate->size < layout->predictors ? candidate->columns : NULL, 0, NULL};
    struct arena arena = {0};
    struct chain chain;
    moose_status status =
        moose__chain_init(&chain, &outline, &candidates->fitter, &candidates->factor, &arena);
    if (status == MOOSE_OK) {
        status = read_coefficients(&chain, candidate->columns, coefficients, count);
    }
    moose__arena_free(&arena);
    return status;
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
