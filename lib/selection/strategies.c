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
    for (size_t j = 0; j < finding->predictors; j++) {
        candidate->size += finding->marks[j];
    }
    candidate->columns = TAKE(&candidates->arena, size_t, candidate->size);
    TRY(moose__arena_status(&candidates->arena));
    for (size_t j = 0, at = 0; j < finding->predictors; j++) {
        if (finding->marks[j]) {
            candidate->columns[at++] = j;
        }
    }
    return MOOSE_OK;
}

/* The forced columns, and `count` of the factor's. */
static moose_status add_chosen(const struct finding *finding, const size_t *chosen, size_t count)
{
    mark_forced(finding);
    for (size_t i = 0; i < count; i++) {
        finding->marks[chosen[i] - finding->first] = true;
    }
    return add_marked(finding);
}

static moose_status add_prefixes(const struct finding *finding, const size_t *order, size_t count)
{
    for (size_t size = 0; size <= min_size(count, finding->most); size++) {
        TRY(add_chosen(finding, order, size));
    }
    return MOOSE_OK;
}

static moose_status add_listed(const struct finding *finding)
{
    for (const struct column_list *list = finding->search->first; list; list = list->next) {
        mark_forced(finding);
        (void)moose__mark_columns(list, finding->marks);
        TRY(add_marked(finding));
    }
    return MOOSE_OK;
}

static moose_status add_best_subsets(struct finding *finding, struct elimination *elimination,
                                     struct job job)
{
    struct subsets subsets;
    TRY(moose__best_subsets(elimination, finding->most, job, finding->scratch, &subsets));
    for (size_t size = 0; size <= subsets.most; size++) {
        TRY(add_chosen(finding, subsets.columns + size * (size - 1) / 2, size));
    }
    return MOOSE_OK;
}

/* Lists the factor's columns that are fixed, or those that are free, and returns how many. */
static size_t list_columns(const struct finding *finding, bool fixed, size_t *columns)
{
    size_t count = 0;
    for (size_t j = 0; j < finding->candidates->factor.cols; j++) {
        if ((j < finding->first || finding->forced[j - finding->first]) == fixed) {
            columns[count++] = j;
        }
    }
    return count;
}

static moose_status add_searched(struct finding *finding, struct job job)
{
    const struct factor *factor = &finding->candidates->factor;
    struct elimination elimination = moose__elimination(factor, factor->cols, finding->scratch);
    TRY(moose__arena_status(finding->scratch));
    const size_t fixed = list_columns(finding, true, elimination.columns);
    const size_t free = list_columns(finding, false, elimination.columns + fixed);
    if (finding->search->strategy == MOOSE_STRATEGY_NESTED) {
        return add_prefixes(finding, elimination.columns + fixed, free);
    }

    moose__start_elimination(&elimination, factor->cols);
    for (size_t position = 0; position < fixed; position++) {
        (void)moose__eliminate(&elimination, position);
    }
    if (finding->search->strategy == MOOSE_STRATEGY_BEST_SUBSETS) {
        return add_best_subsets(finding, &elimination, job);
    }
    const size_t start = elimination.rank;
    TRY(finding->search->strategy == MOOSE_STRATEGY_FORWARD
            ? moose__step_forward(&elimination, finding->most, job)
            : moose__step_backward(&elimination, job, finding->scratch));
    return add_prefixes(finding, elimination.columns + start, elimination.rank - start);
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
    finding->most = search->max_size - moose__mark_columns(&search->forced, finding->forced);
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
                                    moose_candidates *candidates)
{
    const struct layout *layout = &candidates->fitter->moments.layout;
    SCRATCH(scratch);
    return find(&(struct finding){.search = search,
                                  .candidates = candidates,
                                  .scratch = scratch,
                                  .predictors = layout->predictors,
                                  .first = layout->first},
                job);
}
