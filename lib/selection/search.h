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
    size_t max_size, limit;
    double variance;
};

/* Refuses, before any work, a search that does not suit an x with this many columns. */
moose_status moose__check_search(const moose_search *search, size_t columns);

/* Sets the mark of each column in the list, and returns how many were not set before. */
size_t moose__mark_columns(const struct column_list *list, bool *marks);

/* Sets the count, each candidate's columns, and the chains. */
moose_status moose__find_candidates(struct job job, const moose_search *search,
                                    moose_candidates *candidates);

#endif
