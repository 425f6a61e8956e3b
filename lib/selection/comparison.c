/* A row that a prefix of a chain cannot predict is beyond every longer one too. So one number a
 * row, its reach, tells which of a chain's models can. */
#include "selection/comparison.h"

#include "selection/folds.h"
#include "selection/prefixes.h"

struct finding {
    const struct comparison *comparison;
    double *reach, *scored;
    size_t counted, passed_over;
};

static moose_status find_reach(struct visit *visit, const struct comparison *comparison,
                               double *reach)
{
    const struct chain *chain = &visit->chain;
    const size_t models = chain->outline.models;
    const size_t folds = comparison->kind == HELD_OUT_FOLD ? comparison->folds->count : 0;
    struct prefix_pass pass = {
        .chain = chain, .sums = TAKE(visit->scratch, struct prefix_sums, models), .reach = reach};
    const struct validation validation = {.fitter = visit->candidates->fitter,
                                          .chain = chain,
                                          .sample = comparison->sample,
                                          .folds = comparison->folds,
                                          .refit = TAKE_UNSET(visit->scratch, bool, folds),
                                          .means = TAKE(visit->scratch, struct mean_error, models),
                                          .rows = {.reach = reach}};
    TRY(moose__arena_status(visit->scratch));
    if (comparison->kind == HELD_OUT_ROW) {
        return moose__sum_prefixes(visit->job, comparison->sample, &pass);
    }
    if (comparison->kind == HELD_OUT_FOLD) {
        return moose__cross_validate(visit->job, &validation);
    }
    struct sample rows = *comparison->sample; /* any outcome will do */
    rows.y = &(moose_vector){&chain->model->summary.mean, rows.count, 0};
    return moose__hold_out(visit->job, chain, &rows, units_of(chain), validation.rows,
                           validation.means);
}

static moose_status pass_over_rows(struct visit *visit, void *context)
{
    struct finding *finding = context;
    const struct sample *sample = finding->comparison->sample;
    const struct outline *outline = &visit->chain.outline;
    const size_t width = visit->chain.basis.layout.size;
    size_t *predicted = TAKE(visit->scratch, size_t, width + 2); /* rows, by length */
    TRY(moose__arena_status(visit->scratch));
    for (size_t i = 0; i < sample->count; i++) {
        finding->reach[i] = (double)width;
    }
    TRY(find_reach(visit, finding->comparison, finding->reach));
    for (size_t i = 0; i < sample->count; i++) {
        predicted[(size_t)finding->reach[i]] += weight_at(sample->weights, i) > 0;
    }
    for (size_t length = width; length-- > 0;) {
        predicted[length] += predicted[length + 1];
    }
    size_t longest = 0; /* of the models that have a say */
    for (size_t model = 0; model < outline->models; model++) {
        const size_t length = outline->lengths[model];
        longest = 2 * predicted[length] >= finding->counted ? length : longest;
    }
    for (size_t i = 0; i < sample->count; i++) {
        if (finding->reach[i] < (double)longest && finding->scored[i] > 0) {
            finding->scored[i] = 0;
            finding->passed_over++;
        }
    }
    return MOOSE_OK;
}

moose_status moose__find_scored(struct job job, const moose_candidates *candidates,
                                const struct comparison *comparison, struct arena *arena,
                                const moose_vector **scored)
{
    const struct sample *sample = comparison->sample;
    struct finding finding = {.comparison = comparison,
                              .reach = TAKE_UNSET(arena, double, sample->count),
                              .scored = TAKE(arena, double, padded(sample->count))};
    moose_vector *weights = TAKE(arena, moose_vector, 1);
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < sample->count; i++) {
        finding.scored[i] = weight_at(sample->weights, i);
        finding.counted += finding.scored[i] > 0;
    }
    TRY(moose__visit_chains(job, candidates, pass_over_rows, &finding));
    *weights = (moose_vector){finding.scored, sample->count, 1};
    *scored = finding.passed_over > 0 && finding.passed_over < finding.counted ? weights : NULL;
    return MOOSE_OK;
}

moose_status moose_candidates_compared_rows(const moose_candidates *candidates,
                                            const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights, const size_t *labels,
                                            const moose_options *options, bool *compared,
                                            size_t count)
{
    REQUIRE(candidates);
    struct job job = moose__job(options);
    struct sample sample;
    SCRATCH(scratch);
    TRY(y ? moose__training_again(candidates, x, y, weights, &job, scratch, &sample)
          : moose__candidate_sample(candidates, x, NULL, weights, scratch, &sample));
    TRY(moose__check_output(compared, count, sample.count, "compared"));
    struct groups folds = {0};
    const enum held_out kind = y == NULL ? HELD_OUT_SAMPLE : labels ? HELD_OUT_FOLD : HELD_OUT_ROW;
    const moose_vector *scored = NULL;
    TRY(kind == HELD_OUT_FOLD ? moose__find_folds(&sample, labels, count, scratch, &folds)
                              : MOOSE_OK);
    TRY(moose__find_scored(job, candidates, &(struct comparison){kind, &sample, &folds}, scratch,
                           &scored));
    for (size_t i = 0; i < count; i++) {
        compared[i] = weight_at(scored ? scored : weights, i) > 0;
    }
    return MOOSE_OK;
}
