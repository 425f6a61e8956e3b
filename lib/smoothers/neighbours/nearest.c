/* Searches for nearest neighbours: down the tree, or, where it would prune little, through every
 * point by matrix products. Both keep candidates in a list that is cut back whenever it has
 * doubled. A distance is always summed in the order of the columns, so both find the same ties. */
#include "smoothers/neighbours/kd_tree.h"

#include "kernels/vectorised.h"

#include <float.h>
#include <math.h>

enum {
    MAX_DEPTH = 33,
    QUERIES_PER_BLOCK = 512,
    SCAN_QUERIES = 128, /* that share one pass over the points */
    SCAN_POINTS = 64,   /* in one product */
    SCAN_LEAST_DIMS = 6,
    PROBES = 16,
    TREE_COST = 12 /* of a point that the tree visits, in points scanned */
};

struct candidates {
    struct ranked *items;
    size_t count, limit;
    double bound; /* on the squared distance */
};

static void tighten(struct candidates *found, size_t rank)
{
    const struct cut cut = moose__cut(found->items, found->count, rank);
    found->count = cut.through;
    found->limit = 2 * cut.through;
    found->bound = cut.key;
}

static double box_distance(const struct kd_tree *tree, size_t node, const double *query)
{
    const double *low = tree->boxes + 2 * tree->dims * node;
    const double *high = low + tree->dims;
    double distance = 0;
    for (size_t d = 0; d < tree->dims; d++) {
        const double gap = query[d] - at_most(at_least(query[d], low[d]), high[d]);
        distance += gap * gap;
    }
    return distance;
}

struct walk {
    const struct kd_tree *tree;
    const double *query;
    size_t rank;
    struct candidates found;
    size_t visited; /* points */
};

static inline __attribute__((always_inline)) void search_leaf(struct walk *walk, size_t leaf)
{
    const struct kd_tree *tree = walk->tree;
    const double *values = tree->columns + leaf * tree->dims * tree->leaf_stride;
    double distances[LEAF_SIZE] = {0};
    for (size_t p = 0; p < tree->leaf_stride; p += LEAF_LANES) {
        double sums[LEAF_LANES] = {0};
        for (size_t d = 0; d < tree->dims; d++) {
#pragma omp simd
            for (size_t l = 0; l < LEAF_LANES; l++) {
                const double gap = walk->query[d] - values[d * tree->leaf_stride + p + l];
                sums[l] += gap * gap;
            }
        }
        for (size_t l = 0; l < LEAF_LANES; l++) {
            distances[p + l] = sums[l];
        }
    }
    const size_t first = leaf_start(tree, leaf);
    const size_t size = min_size(leaf_start(tree, leaf + 1) - first, tree->leaf_stride);
    struct candidates found = walk->found;
    for (size_t p = 0; p < size; p++) {
        found.items[found.count] =
            (struct ranked){distances[p], (uint32_t)(first + p), tree->rows[first + p]};
        found.count += distances[p] <= found.bound;
    }
    walk->found = found;
    walk->visited += size;
    if (found.count > found.limit) {
        tighten(&walk->found, walk->rank);
    }
}

/* The list must have room for one more than every point. */
VECTORISED(search_tree, struct walk *, walk)
{
    const struct kd_tree *tree = walk->tree;
    struct {
        size_t node;
        double distance;
    } waiting[MAX_DEPTH];
    waiting[0].node = 1;
    waiting[0].distance = 0;
    for (size_t depth = 1; depth-- > 0;) {
        size_t node = waiting[depth].node;
        double distance = waiting[depth].distance;
        while (node < tree->leaves && distance <= walk->found.bound) {
            const double left = box_distance(tree, 2 * node, walk->query);
            const double right = box_distance(tree, 2 * node + 1, walk->query);
            node = 2 * node + (right < left);
            distance = at_most(left, right);
            waiting[depth].node = node ^ 1;
            waiting[depth++].distance = at_least(left, right);
        }
        if (distance <= walk->found.bound) {
            search_leaf(walk, node - tree->leaves);
        }
    }
}

struct searching {
    const struct kd_tree *tree;
    const struct nearest *nearest;
    /* For a scan: the points about `centre`, and then their squared norms times `shrink`. */
    double *tiles, *centre;
    double shrink;
    size_t capacity; /* of each query's list */
};

static void deliver(const struct nearest *nearest, size_t query, const struct candidates *found)
{
    const struct cut cut = moose__cut(found->items, found->count, nearest->rank);
    nearest->visit(nearest->context, query, found->items, &cut);
}

static void walk_to(const struct searching *searching, size_t query, const double *coordinates,
                    struct ranked *items)
{
    struct walk walk = {
        searching->tree, coordinates, searching->nearest->rank, {items, 0, 0, INFINITY}, 0};
    search_tree(&walk);
    deliver(searching->nearest, query, &walk.found);
}

static moose_status walk_block(void *context, const struct block *block)
{
    const struct searching *searching = context;
    double *coordinates = block->scratch;
    for (size_t query = block->first; query < block->first + block->count; query++) {
        if (searching->nearest->load(searching->nearest->context, query, coordinates)) {
            walk_to(searching, query, coordinates,
                    (struct ranked *)(coordinates + searching->tree->dims));
        }
    }
    return MOOSE_OK;
}

/* A query in a scan. Its product with a point, plus `offset`, is at most their squared distance. */
struct scanner {
    const double *coordinates; /* NULL if it is skipped */
    double offset;
    struct candidates found;
    bool overflowed; /* with ties, which leaves the query to the tree */
};

static void screen(const struct searching *searching, struct scanner *scanner, size_t first,
                   const double *products)
{
    const struct kd_tree *tree = searching->tree;
    struct candidates *found = &scanner->found;
    for (size_t p = first; p < min_size(first + SCAN_POINTS, tree->count); p++) {
        if (products[p - first] + scanner->offset <= found->bound) {
            double distance = 0;
            for (size_t d = 0; d < tree->dims; d++) {
                const double gap = scanner->coordinates[d] - tree->points[p * tree->dims + d];
                distance += gap * gap;
            }
            found->items[found->count] = (struct ranked){distance, (uint32_t)p, tree->rows[p]};
            found->count += distance <= found->bound;
        }
    }
    if (found->count > found->limit) {
        tighten(found, searching->nearest->rank);
    }
    if (found->count + SCAN_POINTS > searching->capacity) {
        scanner->overflowed = true;
        found->bound = -INFINITY;
    }
}

struct screening {
    const struct searching *searching;
    struct scanner *scanners;
    const struct panel *products;
    size_t first;
};

VECTORISED(screen_tile, const struct screening *, screening)
{
    for (size_t q = 0; q < screening->products->cols; q++) {
        struct scanner *scanner = &screening->scanners[q];
        const double *products = column(screening->products, q);
        const double offset = scanner->offset;
        const double bound = scanner->found.bound;
        int64_t near = 0;
        for (size_t p = 0; p < SCAN_POINTS; p++) {
            near += products[p] + offset <= bound;
        }
        if (near > 0) {
            screen(screening->searching, scanner, screening->first, products);
        }
    }
}

static struct panel tile_at(const struct searching *searching, size_t tile)
{
    const size_t cols = searching->tree->dims + 1;
    return panel_of(searching->tiles + tile * SCAN_POINTS * cols, SCAN_POINTS, cols, SCAN_POINTS);
}

/* Writes a point about the centre, times `factor`, and returns its shrunk squared norm. */
static double put_centred(const struct searching *searching, const double *point, double factor,
                          double *out, size_t stride)
{
    double square = 0;
    for (size_t d = 0; d < searching->tree->dims; d++) {
        const double centred = point[d] - searching->centre[d];
        out[d * stride] = factor * centred;
        square += centred * centred;
    }
    return searching->shrink * square;
}

static size_t scan_doubles(size_t dims)
{
    return panel_doubles(SCAN_POINTS, SCAN_QUERIES) + panel_doubles(dims + 1, SCAN_QUERIES) +
           SCAN_QUERIES * dims;
}

static moose_status scan_block(void *context, const struct block *block)
{
    const struct searching *searching = context;
    const struct nearest *nearest = searching->nearest;
    const size_t dims = searching->tree->dims;
    const struct panel products = panel_over(block->scratch, SCAN_POINTS, block->count);
    const struct panel queries =
        panel_over(column(&products, SCAN_QUERIES), dims + 1, block->count);
    struct ranked *items = (struct ranked *)(products.data + scan_doubles(dims));
    struct scanner scanners[SCAN_QUERIES] = {{0}};
    for (size_t q = 0; q < block->count; q++, items += searching->capacity) {
        double *coordinates = column(&queries, SCAN_QUERIES) + q * dims;
        scanners[q] = (struct scanner){.offset = NAN};
        if (nearest->load(nearest->context, block->first + q, coordinates)) {
            const double offset = put_centred(searching, coordinates, -2, column(&queries, q), 1);
            column(&queries, q)[dims] = 1;
            scanners[q] = (struct scanner){coordinates, offset, {items, 0, 0, INFINITY}, false};
        }
    }
    /* Starting level with the queries finds a close bound early when they are the points. */
    const size_t tiles = (searching->tree->count + SCAN_POINTS - 1) / SCAN_POINTS;
    for (size_t t = 0; t < tiles; t++) {
        const size_t tile = (block->first / SCAN_POINTS + t) % tiles;
        const struct panel points = tile_at(searching, tile);
        moose__kernels()->multiply(&points, &queries, &products);
        screen_tile(&(struct screening){searching, scanners, &products, tile * SCAN_POINTS});
    }
    for (size_t q = 0; q < block->count; q++) {
        if (scanners[q].overflowed) {
            walk_to(searching, block->first + q, scanners[q].coordinates, items);
        } else if (scanners[q].coordinates != NULL) {
            deliver(nearest, block->first + q, &scanners[q].found);
        }
    }
    return MOOSE_OK;
}

/* Tries the tree on a few of its own points. */
static moose_status prefers_scan(const struct searching *searching, struct arena *arena, bool *scan)
{
    const struct kd_tree *tree = searching->tree;
    const size_t rank = searching->nearest->rank;
    *scan = tree->dims >= SCAN_LEAST_DIMS && searching->nearest->count >= SCAN_QUERIES &&
            rank * TREE_COST < tree->count;
    if (*scan) {
        struct ranked *items = TAKE_UNSET(arena, struct ranked, tree->count + 1);
        TRY(moose__arena_status(arena));
        size_t visited = 0;
        for (size_t probe = 0; probe < PROBES; probe++) {
            const double *point = tree->points + tree->count * probe / PROBES * tree->dims;
            struct walk walk = {tree, point, rank, {items, 0, 0, INFINITY}, 0};
            search_tree(&walk);
            visited += walk.visited;
        }
        *scan = visited * TREE_COST > PROBES * tree->count;
    }
    return MOOSE_OK;
}

static moose_status prepare_scan(struct searching *searching, struct arena *arena)
{
    const struct kd_tree *tree = searching->tree;
    const size_t dims = tree->dims;
    searching->tiles = TAKE(arena, double, round_up(tree->count, SCAN_POINTS) * (dims + 1));
    TRY(moose__arena_status(arena));
    /* |p|^2 + |q|^2 - 2 p.q is off by at most this share of the two squares, centring included. */
    searching->shrink = 1 - 4 * (double)(dims + 4) * DBL_EPSILON;
    searching->centre = tree->points + tree->count / 2 * dims;
    searching->capacity = 4 * searching->nearest->rank + (size_t)4 * SCAN_POINTS;
    for (size_t p = 0; p < tree->count; p++) {
        double *row = tile_at(searching, p / SCAN_POINTS).data + p % SCAN_POINTS;
        row[dims * SCAN_POINTS] =
            put_centred(searching, tree->points + p * dims, 1, row, SCAN_POINTS);
    }
    return MOOSE_OK;
}

static moose_status search(struct searching *searching, struct job job, struct arena *arena)
{
    const struct kd_tree *tree = searching->tree;
    const size_t rank = min_size(searching->nearest->rank, tree->count);
    struct task task = {.count = searching->nearest->count,
                        .block_size = QUERIES_PER_BLOCK,
                        .nanoseconds = (double)(200 * tree->dims + 40 * rank),
                        .scratch_bytes =
                            tree->dims * sizeof(double) + (tree->count + 1) * sizeof(struct ranked),
                        .context = searching,
                        .work = walk_block};
    bool scan = false;
    TRY(prefers_scan(searching, arena, &scan));
    if (scan) {
        TRY(prepare_scan(searching, arena));
        task.block_size = SCAN_QUERIES;
        task.scratch_bytes += scan_doubles(tree->dims) * sizeof(double) +
                              SCAN_QUERIES * searching->capacity * sizeof(struct ranked);
        task.work = scan_block;
    }
    return moose__run(job, &task);
}

moose_status moose__find_nearest(const struct kd_tree *tree, const struct nearest *nearest,
                                 struct job job)
{
    SCRATCH(arena);
    return search(&(struct searching){.tree = tree, .nearest = nearest}, job, arena);
}
