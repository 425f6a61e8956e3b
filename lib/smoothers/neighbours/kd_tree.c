/* Builds a k-d tree a level at a time, halving each node along its widest coordinate. */
#include "smoothers/neighbours/kd_tree.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum {
    POINTS_PER_BLOCK = 8192
};

/* Moves the items below `key`, or not above it, to the front, and returns how many there are. It
 * does not branch on the keys, which no predictor could learn. */
static inline size_t partition(struct ranked *items, size_t count, double key, bool inclusive,
                               size_t *rows)
{
    size_t front = 0;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ranked item = items[i];
        const size_t moves = inclusive ? item.key <= key : item.key < key;
        items[i] = items[front];
        items[front] = item;
        front += moves;
        total += moves * item.rows;
    }
    *rows = total;
    return front;
}

/* The median of three keys from scattered places, so that no ordinary order is a bad case. */
static double pivot_of(const struct ranked *items, size_t count, uint64_t *seed)
{
    double keys[3];
    for (size_t k = 0; k < 3; k++) {
        *seed = *seed * UINT64_C(6364136223846793005) + 1;
        keys[k] = items[(*seed >> 32) * count >> 32].key;
    }
    const double low = keys[0] < keys[1] ? keys[0] : keys[1];
    const double high = keys[0] > keys[1] ? keys[0] : keys[1];
    const double capped = keys[2] < high ? keys[2] : high;
    return capped > low ? capped : low;
}

struct cut moose__cut(struct ranked *items, size_t count, size_t rank)
{
    struct cut cut = {0};
    uint64_t seed = count;
    for (size_t end = count; cut.below < end;) {
        cut.key = pivot_of(items + cut.below, end - cut.below, &seed);
        size_t rows = 0;
        const size_t less = partition(items + cut.below, end - cut.below, cut.key, false, &rows);
        if (cut.rows_below + rows >= rank) {
            end = cut.below + less;
            continue;
        }
        cut.below += less;
        cut.rows_below += rows;
        cut.through =
            cut.below + partition(items + cut.below, end - cut.below, cut.key, true, &cut.tied);
        if (cut.rows_below + cut.tied >= rank) {
            return cut;
        }
        cut.below = cut.through;
        cut.rows_below += cut.tied;
    }
    return (struct cut){INFINITY, count, count, cut.rows_below, 0};
}

struct level {
    struct kd_tree *tree;
    size_t nodes;
    struct ranked *items; /* one a point */
    double *next_points;
    uint32_t *next_original;
};

/* Returns the widest coordinate. */
static size_t set_box(const struct kd_tree *tree, size_t node, size_t first, size_t count)
{
    const size_t dims = tree->dims;
    double *restrict low = tree->boxes + 2 * dims * node;
    double *restrict high = low + dims;
    const double *point = tree->points + first * dims;
    memcpy(low, point, dims * sizeof *low);
    memcpy(high, point, dims * sizeof *high);
    for (size_t p = 0; p < count; p++, point += dims) {
        for (size_t d = 0; d < dims; d++) {
            low[d] = low[d] < point[d] ? low[d] : point[d];
            high[d] = high[d] > point[d] ? high[d] : point[d];
        }
    }
    size_t widest = 0;
    for (size_t d = 1; d < dims; d++) {
        widest = high[d] - low[d] > high[widest] - low[widest] ? d : widest;
    }
    return widest;
}

static void split_node(const struct level *level, size_t along, size_t first, size_t middle,
                       size_t end)
{
    const struct kd_tree *tree = level->tree;
    const size_t dims = tree->dims;
    for (size_t p = first; p < end; p++) {
        level->items[p] = (struct ranked){tree->points[p * dims + along], (uint32_t)p, 1};
    }
    moose__cut(level->items + first, end - first, middle - first);
    for (size_t p = first; p < end; p++) {
        const size_t source = level->items[p].point;
        level->next_original[p] = tree->original[source];
        for (size_t d = 0; d < dims; d++) {
            level->next_points[p * dims + d] = tree->points[source * dims + d];
        }
    }
}

static moose_status build_nodes(void *context, const struct block *block)
{
    const struct level *level = context;
    const struct kd_tree *tree = level->tree;
    const size_t span = tree->leaves / level->nodes;
    for (size_t v = block->first; v < block->first + block->count; v++) {
        const size_t first = leaf_start(tree, v * span);
        const size_t end = leaf_start(tree, (v + 1) * span);
        const size_t widest = set_box(tree, level->nodes + v, first, end - first);
        if (span > 1) {
            split_node(level, widest, first, leaf_start(tree, v * span + span / 2), end);
            continue;
        }
        double *column = tree->columns + v * tree->dims * tree->leaf_stride;
        for (size_t d = 0; d < tree->dims; d++, column += tree->leaf_stride) {
            for (size_t p = 0; p < tree->leaf_stride; p++) {
                column[p] = first + p < end ? tree->points[(first + p) * tree->dims + d] : 0;
            }
        }
    }
    return MOOSE_OK;
}

static moose_status build_levels(struct kd_tree *tree, struct job job, struct arena *scratch)
{
    double *const points = tree->points;
    uint32_t *const original = tree->original;
    struct level level = {tree, 1, TAKE_UNSET(scratch, struct ranked, tree->count),
                          TAKE_UNSET(scratch, double, (tree->count * tree->dims)),
                          TAKE_UNSET(scratch, uint32_t, tree->count)};
    TRY(moose__arena_status(scratch));
    const double levels = (double)tree->depth + 1;
    for (size_t depth = 0; level.nodes <= tree->leaves; level.nodes *= 2, depth++) {
        const size_t size = tree->count / level.nodes;
        const struct task task = {.count = level.nodes,
                                  .block_size = POINTS_PER_BLOCK / (size + 1) + 1,
                                  .nanoseconds = (double)(size * (6 + tree->dims)),
                                  .context = &level,
                                  .work = build_nodes};
        TRY(moose__run(moose__job_part(job, (double)depth / levels, (double)(depth + 1) / levels),
                       &task));
        if (level.nodes < tree->leaves) {
            const struct kd_tree before = *tree;
            tree->points = level.next_points;
            tree->original = level.next_original;
            level.next_points = before.points;
            level.next_original = before.original;
        }
    }
    tree->points = memmove(points, tree->points, tree->count * tree->dims * sizeof *points);
    tree->original = memmove(original, tree->original, tree->count * sizeof *original);
    for (size_t p = 0; p < tree->count; p++) {
        level.items[p].rows = tree->rows[original[p]];
    }
    for (size_t p = 0; p < tree->count; p++) {
        tree->rows[p] = level.items[p].rows;
    }
    return MOOSE_OK;
}

moose_status moose__kd_tree(struct kd_tree *tree, struct arena *arena, struct job job)
{
    for (tree->leaves = 1; tree->leaves * LEAF_SIZE < tree->count; tree->depth++) {
        tree->leaves *= 2;
    }
    tree->leaf_stride = round_up((tree->count + tree->leaves - 1) / tree->leaves, LEAF_LANES);
    tree->original = TAKE_UNSET(arena, uint32_t, tree->count);
    tree->boxes = TAKE_UNSET(arena, double, 4 * tree->leaves * tree->dims);
    tree->columns = TAKE_UNSET(arena, double, (tree->leaves * tree->leaf_stride * tree->dims));
    TRY(moose__arena_status(arena));
    for (size_t p = 0; p < tree->count; p++) {
        tree->original[p] = (uint32_t)p;
    }
    SCRATCH(scratch);
    return build_levels(tree, job, scratch);
}
