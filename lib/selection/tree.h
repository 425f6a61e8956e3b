/* Branch and bound, on the tree that drops one block at a time (Gatu and Kontoghiorghes 2006).
 *
 * A node stands for the subsets that have all of its fixed columns and some of its free ones. It
 * keeps the factor of the free columns, given the fixed, so the RSS of each prefix can be read off.
 * Child j fixes the first j free columns and drops the next block. No subset below it can beat the
 * child's own RSS, so it is skipped unless that is below the bar of one of its ranks. Putting the
 * columns whose loss hurts most first gives the largest children the highest bounds.
 *
 * A circuit without any one of its levels spans the same. So the child that drops its first level
 * has only the children that drop a second. */
#ifndef MOOSE_SELECTION_TREE_H
#define MOOSE_SELECTION_TREE_H

#include "selection/costs.h"
#include "selection/records.h"

#include <string.h>

enum {
    LEAST_SORTED_RANKS = 4,
    ALWAYS_SORTED = 96,
    MAX_SORTED = 400
};

struct node {
    struct staircase stairs;
    size_t *fixed;     /* the independent ones among its fixed columns */
    size_t rank, size; /* of the fixed columns; the size counts dependent ones too */
    size_t limit;      /* its children are among the columns before this */
    double merged;     /* the weight of the levels that its first circuit has lost */
    bool *open;        /* whether each child is still to be visited */
    double *floors;    /* a bound on each child's RSS */
    size_t next;       /* no child from this one on is open */
    double share;      /* of all the subsets */
};

/* What every walker shares. */
struct tree {
    const struct factor *factor;
    const struct traits *traits;
    const struct goal *goal;
    const size_t *forced; /* the independent ones */
    size_t forced_rank;
    const size_t *by_width; /* the factor's columns, those of the widest blocks first */
    struct costs costs;
    size_t cols, rank, most, depth; /* of the root, of any record, and of any stack */
    size_t circuits, levels;        /* how many there are, and the most levels of one */
    size_t trial_columns;
};

/* It visits the open children of the nodes from `base` up to `depth`, and all below them. */
struct walker {
    const struct tree *tree;
    struct records records;
    struct node *stack;
    size_t base, depth;
    size_t cleared; /* the nodes that have been used */
    size_t work;    /* so far, in entries of factors */
    /* Room for one node at a time. */
    struct inverse inverse;
    struct elimination trial;
    double *keys, *losses, *slopes; /* for each of the factor's columns */
    double *tails, *coefficients, *squares, *products, *spare;
    size_t *sizes, *chosen;
    bool *marks;
};

/* Sorting takes O(m^3) for m free columns. Among many, it repays that only if subsets may be large.
 * Where most of them are dependent, their losses say nothing. */
static inline bool is_sortable(const struct tree *tree, size_t fixed, size_t cols, size_t rank)
{
    return fixed + LEAST_SORTED_RANKS <= tree->most && 3 * cols <= 4 * rank + 4 * tree->circuits &&
           cols <= min_size(max_size(ALWAYS_SORTED, 4 * (tree->most - fixed)), MAX_SORTED);
}

/* Whether a node offers its children's subsets of the lowest rank. One column gives those, unless
 * a wider block can add so little. */
static inline bool is_scanned(const struct tree *tree)
{
    return !(tree->traits->any_blocks && tree->traits->any_tangled);
}

/* Lists the independent ones among a node's fixed columns and its first j free ones. */
static inline size_t list_fixed(const struct node *node, size_t j, size_t *list)
{
    memmove(list, node->fixed, node->rank * sizeof *list);
    for (size_t c = 0; c < j; c++) {
        list[node->rank + node->stairs.tops[c]] = node->stairs.columns[c];
    }
    return node->rank + node->stairs.tops[j];
}

/* Offers the records a subset, whose columns are walker->chosen and may be dependent. */
void moose__offer(struct walker *walker, size_t count, double rss);

/* Sorts a node's units, if it could repay that, and says whether it did. */
bool moose__sort_node(struct walker *walker, struct node *node);
/* Offers a node's smallest subsets, and opens its children. */
void moose__enter(struct walker *walker, struct node *node);

#endif
