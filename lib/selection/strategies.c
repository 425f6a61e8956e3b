/* From a search to the candidates' columns, and from those to chains. */
#include "selection/strategies.h"

#include "selection/search.h"

#include <string.h>

struct finding {
    const moose_search *search;
    moose_candidates *candidates;
    struct arena *scratch;
    size_t predictors, first; /* column j of x is column first + j of the factor */
    bool *forced, *marks;
    struct traits traits;
    size_t most; /* columns beside the forced ones */
};

static void mark_forced(const struct finding *finding)
{
    memcpy(finding->marks, finding->forced, finding->predictors * sizeof(bool));
}

static moose_status add_marked(const struct finding *finding)
{
    moose_candidates *candidates = finding->candidates;
    struct candidate *candidate = &candidates->list[candidates->count++];
    candidate->size = moose__mark_blocks(finding->search, finding->predictors, finding->marks);
    candidate->columns = TAKE(&candidates->arena, size_t, candidate->size);
    TRY(moose__arena_status(&candidates->arena));
    for (size_t j = 0, at = 0; j < finding->predictors; j++) {
        if (finding->marks[j]) {
            candidate->columns[at++] = j;
        }
    }
    return MOOSE_OK;
}

/* The forced columns, and the blocks of `count` of the factor's. */
static moose_status add_chosen(const struct finding *finding, const size_t *chosen, size_t count)
{
    mark_forced(finding);
    for (size_t i = 0; i < count; i++) {
        finding->marks[chosen[i] - finding->first] = true;
    }
    return add_marked(finding);
}

/* One for each block in the order, where its columns stand together, until one does not fit. */
static moose_status add_prefixes(const struct finding *finding, const size_t *order, size_t count)
{
    const struct trait *traits = finding->traits.of;
    TRY(add_chosen(finding, order, 0));
    for (size_t i = 0, size = 0; i < count; i++) {
        if (i == 0 || traits[order[i]].block != traits[order[i - 1]].block) {
            size += traits[order[i]].width;
            TRY(size <= finding->most ? add_chosen(finding, order, i + 1) : MOOSE_OK);
        }
    }
    return MOOSE_OK;
}

static moose_status add_listed(const struct finding *finding)
{
    for (const struct column_list *list = finding->search->first; list; list = list->next) {
        mark_forced(finding);
        moose__mark_columns(list, finding->marks);
        TRY(add_marked(finding));
    }
    return MOOSE_OK;
}

/* Cp is the RSS plus 2 s^2 for each coefficient. AIC and BIC are n log RSS plus 2 or log n. */
static moose_status aim_at_criterion(const struct finding *finding, size_t forced_rank,
                                     struct goal *goal)
{
    const moose_candidates *candidates = finding->candidates;
    const moose_criterion criterion = finding->search->criterion;
    const size_t rows = (size_t)candidates->fitter->tally.counted;
    const size_t rank = candidates->factor.rows;
    goal->aim = AIM_CRITERION;
    if (criterion == MOOSE_CRITERION_AIC || criterion == MOOSE_CRITERION_BIC) {
        const double penalty = criterion == MOOSE_CRITERION_AIC ? 2 : log((double)rows);
        goal->ratio = exp(-penalty / (double)rows);
        return forced_rank + min_size(goal->most, rank - forced_rank) < rows
                   ? MOOSE_OK
                   : FAIL(MOOSE_ERROR_ARGUMENT,
                          "%zu coefficients fit any %zu rows exactly, so AIC and BIC have no best "
                          "model: cap the size well below that",
                          rows, rows);
    }
    const double unit = candidates->fitter->fit->model.outcome.unit;
    goal->step = isnan(candidates->variance) ? 0 : 2 * (candidates->variance / unit / unit);
    return rank < rows || !isnan(candidates->variance)
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_ARGUMENT, "the fit to all the columns has no rows to spare, so "
                                            "Cp needs a variance to be set");
}

static moose_status add_best(struct finding *finding, struct elimination *elimination,
                             struct job job)
{
    const double rounding = finding->candidates->fitter->fit->model.outcome.rounding;
    struct goal goal = {.aim = finding->traits.any_blocks ? AIM_FRONTIER : AIM_EACH_RANK,
                        .most = finding->most,
                        .ratio = 1,
                        .perfect = rounding * rounding};
    if (finding->search->strategy == MOOSE_STRATEGY_BEST_MODEL) {
        TRY(aim_at_criterion(finding, elimination->rank, &goal));
    }
    /* Where every rank has its answer anyway, it may as well be the least. */
    goal.perfect = goal.aim == AIM_EACH_RANK ? 0 : goal.perfect;
    struct records records;
    TRY(moose__best_subsets(job, elimination, &finding->traits, &goal, finding->scratch, &records));
    for (size_t rank = 0; rank <= records.most; rank++) {
        if (moose__is_answer(&records, rank)) {
            TRY(add_chosen(finding, record_columns(&records, rank), rank));
        }
    }
    return MOOSE_OK;
}

/* Lists the factor's columns that are fixed, or those that are free, a block at a time. Returns how
 * many. */
static size_t list_columns(const struct finding *finding, bool fixed, size_t *columns)
{
    const struct trait *traits = finding->traits.of;
    size_t count = 0;
    for (size_t block = 0; block < finding->candidates->factor.cols; block++) {
        const bool is_fixed = block < finding->first || finding->forced[block - finding->first];
        for (size_t j = block; traits[block].block == block && is_fixed == fixed && j != SIZE_MAX;
             j = traits[j].next) {
            columns[count++] = j;
        }
    }
    return count;
}

static moose_status add_searched(struct finding *finding, struct job job)
{
    const struct factor *factor = &finding->candidates->factor;
    const moose_strategy strategy = finding->search->strategy;
    struct elimination elimination = moose__elimination(factor, factor->cols, finding->scratch);
    size_t *order = TAKE(finding->scratch, size_t, factor->cols);
    TRY(moose__traits_init(&finding->traits, factor, finding->first, finding->search->blocks,
                           finding->scratch));
    size_t count = list_columns(finding, false, order);
    if (strategy == MOOSE_STRATEGY_NESTED) {
        return add_prefixes(finding, order, count);
    }

    const size_t fixed = list_columns(finding, true, elimination.columns);
    memcpy(elimination.columns + fixed, order, count * sizeof *order);
    moose__start_elimination(&elimination, factor->cols);
    TRY(moose__eliminate_up_to(moose__job_part(job, 0, 0), &elimination, fixed));
    moose__discard_columns(&elimination, fixed);
    const size_t start = elimination.rank;
    if (strategy == MOOSE_STRATEGY_FORWARD) {
        TRY(moose__step_forward(job, &elimination, &finding->traits, finding->most));
        return add_prefixes(finding, elimination.columns + start, elimination.rank - start);
    }
    if (strategy == MOOSE_STRATEGY_BACKWARD) {
        TRY(moose__step_backward(job, &elimination, &finding->traits, order, &count));
        return add_prefixes(finding, order, count);
    }
    return add_best(finding, &elimination, job);
}

static bool contains(const struct candidate *larger, const struct candidate *smaller)
{
    size_t found = 0;
    for (size_t i = 0; i < larger->size && found < smaller->size; i++) {
        found += larger->columns[i] == smaller->columns[found];
    }
    return found == smaller->size;
}

/* Each model's new columns follow the last one's. */
static moose_status add_chain(const struct finding *finding, const struct candidate *models,
                              size_t count)
{
    moose_candidates *candidates = finding->candidates;
    const size_t size = models[count - 1].size;
    size_t *order = TAKE(&candidates->arena, size_t, size);
    size_t *lengths = TAKE(&candidates->arena, size_t, count);
    TRY(moose__arena_status(&candidates->arena));
    memset(finding->marks, 0, finding->predictors * sizeof(bool));
    bool as_they_stand = size == finding->predictors;
    for (size_t model = 0, at = 0; model < count; model++) {
        lengths[model] = finding->first + models[model].size;
        for (size_t i = 0; i < models[model].size; i++) {
            const size_t j = models[model].columns[i];
            if (!finding->marks[j]) {
                finding->marks[j] = true;
                as_they_stand &= j == at;
                order[at++] = j;
            }
        }
    }
    candidates->outlines[candidates->chains++] =
        (struct outline){size, as_they_stand ? NULL : order, count, lengths};
    return MOOSE_OK;
}

static moose_status find(struct finding *finding, struct job job)
{
    moose_candidates *candidates = finding->candidates;
    const moose_search *search = finding->search;
    const size_t room = max_size(search->listed, finding->predictors + 1);
    candidates->list = TAKE(&candidates->arena, struct candidate, room);
    candidates->outlines = TAKE(&candidates->arena, struct outline, room);
    finding->forced = TAKE(finding->scratch, bool, finding->predictors);
    finding->marks = TAKE(finding->scratch, bool, finding->predictors);
    TRY(moose__arena_status(&candidates->arena));
    TRY(moose__arena_status(finding->scratch));
    moose__mark_columns(&search->forced, finding->forced);
    finding->most =
        search->max_size - moose__mark_blocks(search, finding->predictors, finding->forced);
    TRY(search->strategy == MOOSE_STRATEGY_LIST ? add_listed(finding) : add_searched(finding, job));

    const struct candidate *list = candidates->list;
    for (size_t first = 0, end = 1; end <= candidates->count; end++) {
        if (end == candidates->count || !contains(&list[end], &list[end - 1])) {
            TRY(add_chain(finding, list + first, end - first));
            first = end;
        }
    }
    return MOOSE_OK;
}

moose_status moose__find_candidates(struct job job, const moose_search *search,
                                    const struct layout *layout, moose_candidates *candidates)
{
    SCRATCH(scratch);
    return find(&(struct finding){.search = search,
                                  .candidates = candidates,
                                  .scratch = scratch,
                                  .predictors = layout->predictors,
                                  .first = layout->first},
                job);
}
