#ifndef MOOSE_SELECTION_SEARCH_H
#define MOOSE_SELECTION_SEARCH_H

#include "selection/candidates.h"

#include <moose/search.h>

/* Columns as the caller gave them: in any order, and perhaps repeated. */
struct column_list {
    size_t count;
    size_t *columns;
    struct column_list *next;
};

struct moose_search {
    struct arena arena;
    moose_strategy strategy;
    struct arena *forced_room;
    struct column_list forced;
    struct column_list *first, *last; /* a list's candidates */
    size_t listed;
    struct arena *block_room;
    const size_t *blocks; /* the first column of each one's block, or NULL */
    size_t labelled;
    size_t max_size, limit;
    moose_criterion criterion;
    double variance;
};

/* Refuses, before any work, a search that does not suit an x with this many columns. */
moose_status moose__check_search(const moose_search *search, size_t columns);

void moose__mark_columns(const struct column_list *list, bool *marks);

/* Marks the rest of each marked column's block, and returns how many are then marked. */
size_t moose__mark_blocks(const moose_search *search, size_t columns, bool *marks);

/* Whether its time can grow exponentially with the columns. */
static inline bool is_exhaustive(const moose_search *search)
{
    return search->strategy == MOOSE_STRATEGY_BEST_SUBSETS ||
           search->strategy == MOOSE_STRATEGY_BEST_MODEL;
}

/* Sets the count, each candidate's columns, and the chains. Forward selection needs no fitter. */
moose_status moose__find_candidates(struct job job, const moose_search *search,
                                    const struct layout *layout, moose_candidates *candidates);

#endif
