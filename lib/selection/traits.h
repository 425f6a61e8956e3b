/* What a search knows of each of a factor's columns: its block, and how it depends on others. */
#ifndef MOOSE_SELECTION_TRAITS_H
#define MOOSE_SELECTION_TRAITS_H

#include "base/job.h"
#include "linalg/elimination.h"

enum {
    MAX_LEVELS = 12 /* of a circuit, since a bound weighs every subset of them */
};

/* A circuit is a few columns, each a block by itself, with one relation among them and none to any
 * other: a category's full set of dummies. Its columns are its levels. */
enum tie {
    TIE_NONE,
    TIE_LEVEL,
    TIE_TANGLED, /* its block takes part in some other relation */
    TIE_SPARE    /* it adds nothing to its own block, or repeats another column */
};

struct trait {
    size_t block, next; /* its block's first column, and the next one or SIZE_MAX */
    size_t width;       /* of its block */
    size_t unit;        /* the same for all of a circuit, and otherwise its block */
    enum tie tie;
    double noise;    /* a remainder this small is rounding error */
    double relation; /* a circuit's levels, times these, add up to nothing */
};

struct traits {
    struct trait *of;
    bool any_blocks, any_tangled;
};

/* Starts with the blocks alone. `blocks` has the first of each one's block for the columns of x,
 * which start at `first`, or is NULL. */
moose_status moose__traits_init(struct traits *traits, const struct factor *factor, size_t first,
                                const size_t *blocks, struct arena *arena);

/* Finds the ties, from an elimination whose triangle starts with `forced` columns and explains all
 * that are beyond it. */
moose_status moose__find_ties(struct job job, const struct elimination *elimination, size_t forced,
                              struct traits *traits);

#endif
