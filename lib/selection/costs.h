/* A bound on the RSS that adds up over the columns that a subset lacks.
 *
 * Moving the coefficients from their least-squares values by d raises the RSS by d'X'X d. If X'X is
 * at least s D, for a D that is block diagonal over units, then that is at least s times a sum of
 * one cost for each unit. D and s are found once, at the root; s is nearer to 1 the fewer of its
 * columns are still free, and the less they are correlated. The least sum for each rank is then a
 * knapsack problem over a node's units.
 *
 * A circuit's cost is the least over the shifts of its coefficients that change nothing: the spread
 * of the levels that are dropped, which are thereby merged. */
#ifndef MOOSE_SELECTION_COSTS_H
#define MOOSE_SELECTION_COSTS_H

#include "selection/staircase.h"

struct cost {
    size_t place;       /* of its unit at the root */
    double weight;      /* of a single column or a level, in D */
    const double *root; /* or its row of the root of a block's part of D */
};

struct costs {
    struct cost *of;   /* for each of the factor's columns; NULL if there is no such bound */
    double *shares;    /* s, if no free column was before this place */
    double *tightness; /* likewise: the share of a typical unit's loss that its cost then counts */
};

/* On the caller's thread only. */
moose_status moose__find_costs(const struct staircase *root, size_t cols,
                               const struct inverse *inverse, struct arena *arena,
                               struct costs *costs);

/* 0 if there is no such bound. */
double moose__cost_tightness(const struct costs *costs, const struct staircase *stairs);

struct screening {
    const struct costs *costs;
    const struct staircase *stairs;
    const double *coefficients; /* by position */
    double merged;              /* the weight of the levels that its first circuit has lost */
    const double *bars;         /* from the rank of its fixed columns on; never increasing */
    double *spare;
    bool *open; /* by position: cleared where a child can hold nothing below the bars */
};

/* The doubles in `spare`, and those that the bars must reach to, for so many columns. */
size_t moose__screening_doubles(size_t cols, size_t levels);
static inline size_t screened_bars(size_t cols)
{
    return cols + 2 * (size_t)ROW_GROUP;
}

void moose__screen_children(const struct screening *screening);

#endif
