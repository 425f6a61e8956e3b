/* Exact nearest neighbours among points that each stand for one or more rows. */
#ifndef MOOSE_SMOOTHERS_NEIGHBOURS_KD_TREE_H
#define MOOSE_SMOOTHERS_NEIGHBOURS_KD_TREE_H

#include "base/blocks.h"

enum {
    LEAF_SIZE = 32, /* at most */
    LEAF_LANES = 8  /* points whose distances are summed together */
};

struct ranked {
    double key; /* a coordinate, or a squared distance */
    uint32_t point, rows;
};

/* Items in order around a key: those below it, those equal to it, and the rest. */
struct cut {
    double key;
    size_t below, through;   /* counts of items */
    size_t rows_below, tied; /* counts of rows */
};

/* Cuts at the key of the `rank`th row, counting from 1, or at infinity if there are fewer. */
struct cut moose__cut(struct ranked *items, size_t count, size_t rank);

/* Node 1 is the root, and node v's children are 2v and 2v + 1. All leaves have the same depth. */
struct kd_tree {
    size_t count, dims, depth, leaves;
    double *points;     /* row-major, leaf after leaf */
    uint32_t *original; /* where each point was before */
    uint32_t *rows;
    double *boxes;      /* for each node, its points' least coordinates and then their greatest */
    double *columns;    /* for each leaf, its points a coordinate at a time */
    size_t leaf_stride; /* of those columns */
};

static inline size_t leaf_start(const struct kd_tree *tree, size_t leaf)
{
    return (size_t)((uint64_t)leaf * tree->count >> tree->depth);
}

/* Takes `count`, `dims`, `points` and `rows` as they are set, and reorders the last two. */
moose_status moose__kd_tree(struct kd_tree *tree, struct arena *arena, struct job job);

/* Finds, for each of `count` queries, the points as near as its `rank`th nearest row. */
struct nearest {
    size_t count, rank;
    void *context;
    /* Both may run on any thread. `load` sets a query's coordinates, or returns false to skip it.
     */
    bool (*load)(void *context, size_t query, double *coordinates);
    void (*visit)(void *context, size_t query, const struct ranked *found, const struct cut *cut);
};

moose_status moose__find_nearest(const struct kd_tree *tree, const struct nearest *nearest,
                                 struct job job);

#endif
