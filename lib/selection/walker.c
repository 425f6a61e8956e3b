#include "selection/walker.h"

#include <math.h>

enum {
    NODE_OVERHEAD = 16 /* what else a node does for each column, in entries */
};

/* A node at depth d has at least d fixed columns, and so d fewer free ones than the root. */
static size_t node_doubles(const struct tree *tree, size_t depth)
{
    return (tree->rank - depth + 1) * staircase_stride(tree->cols - depth);
}

size_t moose__walker_bytes(const struct tree *tree)
{
    size_t doubles = tree->traits->any_tangled ? tree->factor->rows * tree->trial_columns : 0;
    for (size_t depth = 0; depth < tree->depth && doubles < SIZE_MAX / 32; depth++) {
        doubles += node_doubles(tree, depth);
    }
    return doubles * sizeof(double);
}

static struct node take_node(const struct tree *tree, size_t depth, struct arena *arena)
{
    const size_t cols = tree->cols - depth;
    return (struct node){.stairs = {.traits = tree->traits->of,
                                    .stride = staircase_stride(cols),
                                    .entries = TAKE_UNSET(arena, double, node_doubles(tree, depth)),
                                    .columns = TAKE_UNSET(arena, size_t, cols),
                                    .tops = TAKE_UNSET(arena, size_t, cols + 1)},
                         .fixed = TAKE_UNSET(arena, size_t, tree->most + 1),
                         .open = TAKE_UNSET(arena, bool, cols),
                         .floors = TAKE_UNSET(arena, double, cols)};
}

/* Most searches never reach the deeper nodes, whose memory is then not touched. */
static struct node *node_at(struct walker *walker, size_t depth)
{
    for (; walker->cleared <= depth; walker->cleared++) {
        memset(walker->stack[walker->cleared].stairs.entries, 0,
               node_doubles(walker->tree, walker->cleared) * sizeof(double));
    }
    return &walker->stack[depth];
}

moose_status moose__walker_new(const struct tree *tree, struct arena *arena, struct walker **walker)
{
    const size_t all = tree->factor->cols;
    const size_t cols = tree->cols;
    struct walker *made = *walker = TAKE(arena, struct walker, 1);
    TRY(moose__arena_status(arena));
    *made = (struct walker){
        .tree = tree,
        .records = moose__take_records(tree->goal, tree->most, screened_bars(cols), arena),
        .stack = TAKE(arena, struct node, tree->depth),
        .inverse = moose__take_inverse(min_size(tree->rank, MAX_SORTED), arena),
        .keys = TAKE_UNSET(arena, double, all),
        .losses = TAKE_UNSET(arena, double, all),
        .slopes = TAKE_UNSET(arena, double, all),
        .tails = TAKE_UNSET(arena, double, cols + 1),
        .coefficients = TAKE_UNSET(arena, double, cols),
        .squares = TAKE_UNSET(arena, double, cols),
        .products = TAKE_UNSET(arena, double, cols),
        .spare = TAKE_UNSET(arena, double, moose__screening_doubles(cols, tree->levels)),
        .sizes = TAKE_UNSET(arena, size_t, cols),
        .chosen = TAKE_UNSET(arena, size_t, cols + 1),
        .marks = TAKE(arena, bool, all)};
    if (tree->traits->any_tangled) {
        made->trial = moose__elimination(tree->factor, tree->trial_columns, arena);
    }
    for (size_t depth = 0; depth < tree->depth && !arena->failed; depth++) {
        made->stack[depth] = take_node(tree, depth, arena);
    }
    TRY(moose__arena_status(arena));
    (void)node_at(made, 0);
    return MOOSE_OK;
}

/* Child j has half as many subsets as child j - 1. */
static double child_share(const struct node *node, size_t j)
{
    return node->share * 0.5 / (double)(UINT64_C(1) << min_size(node->stairs.tops[j], 63));
}

/* Whether a child with this bound could hold a record, other than those that its parent offered. */
static bool is_within_reach(const struct walker *walker, size_t fixed, double floor)
{
    return floor < walker->records.highest[fixed + 1 + is_scanned(walker->tree)];
}

/* The child that fixes nothing is the last to be visited, so it may overwrite its parent. */
static void make_child(struct walker *walker, const struct node *node, size_t j, struct node *child)
{
    const struct staircase *stairs = &node->stairs;
    const struct costs *costs = &walker->tree->costs;
    const size_t width = block_end(stairs, j) - j;
    const size_t end = unit_end(stairs, j);
    const size_t levels = end - j - width; /* that its circuit has left */
    const bool whole = levels > 0 && !has_row(stairs, end - 1);
    const double earlier =
        trait_at(stairs, 0)->unit == trait_at(stairs, j)->unit ? node->merged : 0;
    size_t size = node->size;
    for (size_t c = 0; c < j; c = block_end(stairs, c)) {
        size +=
            stairs->tops[block_end(stairs, c)] > stairs->tops[c] ? trait_at(stairs, c)->width : 0;
    }
    child->merged = levels > 0 && costs->of ? earlier + costs->of[stairs->columns[j]].weight : 0;
    child->share = child_share(node, j);
    child->size = size;
    child->rank = list_fixed(node, j, child->fixed);
    for (size_t dropped = 0; dropped < width; dropped++) {
        moose__drop_column(dropped ? &child->stairs : stairs, dropped ? 0 : j, walker->spare,
                           &child->stairs);
        walker->work += (rank_of(&child->stairs) + NODE_OVERHEAD) * child->stairs.cols;
    }
    child->limit = whole ? levels : child->stairs.cols;
    child->next = 0;
    if (is_within_reach(walker, child->rank, child->stairs.rss)) {
        moose__enter(walker, child);
    }
}

static bool is_promising(const struct walker *walker, const struct node *node, size_t j)
{
    return node->open[j] &&
           is_within_reach(walker, node->rank + node->stairs.tops[j], node->floors[j]);
}

void moose__walk(struct walker *walker, size_t work)
{
    for (walker->work = 0; walker->depth > walker->base && walker->work < work;) {
        struct node *node = &walker->stack[walker->depth - 1];
        if (node->next == 0) {
            walker->depth--;
            continue;
        }
        const size_t j = --node->next;
        if (is_promising(walker, node, j)) {
            make_child(walker, node, j,
                       node->stairs.tops[j] > 0 ? node_at(walker, walker->depth++) : node);
        }
    }
}

static void copy_node(const struct node *from, struct node *to)
{
    const struct staircase *stairs = &from->stairs;
    const struct node room = *to;
    *to = *from;
    to->stairs.entries = memcpy(room.stairs.entries, stairs->entries,
                                rank_of(stairs) * stairs->stride * sizeof(double));
    to->stairs.columns =
        memcpy(room.stairs.columns, stairs->columns, stairs->cols * sizeof(size_t));
    to->stairs.tops = memcpy(room.stairs.tops, stairs->tops, (stairs->cols + 1) * sizeof(size_t));
    to->fixed = memcpy(room.fixed, from->fixed, from->rank * sizeof(size_t));
    to->floors = memcpy(room.floors, from->floors, from->next * sizeof(double));
    to->open = memset(room.open, 0, from->next * sizeof(bool));
}

/* It takes every other child of the node nearest to the root, since those are the largest. */
bool moose__share_work(struct walker *busy, struct walker *idle)
{
    for (size_t depth = busy->base; depth < busy->depth; depth++) {
        struct node *node = &busy->stack[depth];
        size_t count = 0;
        for (size_t j = 0; j < node->next; j++) {
            count += is_promising(busy, node, j);
        }
        if (count < (depth + 1 < busy->depth ? 1 : 2)) {
            continue;
        }
        copy_node(node, node_at(idle, depth));
        for (size_t j = 0, seen = 0; j < node->next; j++) {
            if (is_promising(busy, node, j) && seen++ % 2 == 0) {
                idle->stack[depth].open[j] = true;
                node->open[j] = false;
            }
        }
        moose__copy_bars(&busy->records, &idle->records);
        idle->base = depth;
        idle->depth = depth + 1;
        return true;
    }
    return false;
}

double moose__share_left(const struct walker *walker)
{
    double share = 0;
    for (size_t depth = walker->base; depth < walker->depth; depth++) {
        const struct node *node = &walker->stack[depth];
        for (size_t j = 0; j < node->next; j++) {
            share += is_promising(walker, node, j) ? child_share(node, j) : 0;
        }
    }
    return share;
}
