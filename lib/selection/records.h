/* The best subsets that a search has found, and the RSS that one of each rank needs to join them.
 * Ranks leave out the forced columns, and a subset is known by its independent columns. */
#ifndef MOOSE_SELECTION_RECORDS_H
#define MOOSE_SELECTION_RECORDS_H

#include "base/arena.h"

enum aim {
    AIM_EACH_RANK,
    AIM_FRONTIER, /* each rank whose best beats all of lower rank */
    AIM_CRITERION
};

struct goal {
    enum aim aim;
    size_t most; /* columns */
    /* By the criterion, a subset with one more column ties if its RSS is `ratio` times this one's,
     * less `step`. */
    double ratio, step;
    double perfect; /* an RSS this small is rounding error, and cannot be beaten */
};

struct records {
    const struct goal *goal;
    size_t most;     /* the greatest rank */
    double *rss;     /* by rank; infinite where there is no subset */
    double *bars;    /* by rank: a subset must fall below its bar */
    double *highest; /* the highest bar from each rank on, and then zeros */
    size_t *columns;
    size_t latest; /* the rank of the last subset to join */
};

static inline size_t *record_columns(const struct records *records, size_t rank)
{
    return records->columns + rank * (rank - 1) / 2;
}

/* `highest` gets `spare` zeros. The caller checks the arena. */
struct records moose__take_records(const struct goal *goal, size_t most, size_t spare,
                                   struct arena *arena);

/* Keeps a subset if it falls below its bar. */
void moose__record(struct records *records, const size_t *columns, size_t rank, double rss);

/* A thread starts from the figures of `all`, and hands back what it has found since. */
void moose__copy_bars(const struct records *all, struct records *own);
void moose__merge_records(const struct records *own, struct records *all);

/* Whether the subset of this rank is one of the answers. */
bool moose__is_answer(const struct records *records, size_t rank);

#endif
