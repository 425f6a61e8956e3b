/* Best subsets by branch and bound, on the tree that drops one column at a time (Gatu and
 * Kontoghiorghes 2006).
 *
 * A node stands for the subsets that have all of its fixed columns and some of its free ones. It
 * keeps the triangular factor of the free columns, given the fixed, so the RSS of each prefix can
 * be read off. Child j fixes the first j free columns and drops the next. No subset below it can
 * beat the child's own RSS, so it is skipped unless that beats the record for one of its sizes.
 * Putting the columns whose loss hurts most first gives the largest children the highest bounds. */
#include "selection/strategies.h"

#include "base/sizes.h"
#include "kernels/vectorised.h"

#include <math.h>
#include <string.h>

enum {
    /* Sorting takes O(m^3) for m free columns, and wider nodes arise only under a small cap on the
     * size, where it prunes too little to pay. */
    MAX_SORTED = 96,
    LEAST_SORTED_SIZES = 4,
    STRIP = 8,
    WORK_PER_REPORT = 1 << 18 /* in entries of factors: about a millisecond */
};

struct node {
    size_t fixed, free;
    size_t rows;         /* of the factor: fewer than the free columns if they are dependent */
    size_t stride;       /* of its rows, in which y follows the free columns */
    double *entries;     /* on and above the diagonal */
    size_t *columns;     /* the fixed, then the free */
    double *tails;       /* the RSS with the first j free columns; tails[rows] is that with all */
    double *losses;      /* what dropping each free column adds to that, or 0 if not known */
    size_t next;         /* the children before this one are still to be visited */
    double start, share; /* its span of the progress bar */
    /* Over the rows from `next` down: each column's sum of squares, and of products with y. */
    double *squares, *products;
    double *inverse; /* room that all nodes share */
};

struct tree {
    const struct factor *factor;
    struct elimination trial; /* starts with the forced columns */
    size_t forced;
    struct subsets *subsets;
    double *records; /* the least RSS so far, by size */
    double *scratch;
    double done;
};

static inline double *row_of(const struct node *node, size_t i)
{
    return node->entries + i * node->stride;
}

static bool is_independent(struct tree *tree, const size_t *columns, size_t count, size_t last)
{
    struct elimination *trial = &tree->trial;
    if (tree->factor->rows == tree->factor->cols) {
        return true;
    }
    memcpy(trial->columns + tree->forced, columns, count * sizeof *columns);
    trial->columns[tree->forced + count] = last;
    moose__start_elimination(trial, tree->forced + count + 1);
    while (trial->rank < trial->count && moose__eliminate(trial, trial->rank)) {
    }
    return trial->rank == trial->count;
}

/* Offers the first `count` columns and one more. A dependent subset may seem to fit well, through
 * its rounding error, but is never better than the best independent one. */
static void offer(struct tree *tree, const size_t *columns, size_t count, size_t last, double rss)
{
    const size_t size = count + 1;
    if (rss < tree->records[size] && is_independent(tree, columns, count, last)) {
        size_t *best = tree->subsets->columns + size * count / 2;
        memcpy(best, columns, count * sizeof *columns);
        best[count] = last;
        tree->records[size] = rss;
    }
}

static bool is_noise(const struct tree *tree, const struct node *node, size_t j, double squares)
{
    const double noise = tree->factor->noise[node->columns[node->fixed + j]];
    return squares <= noise * noise;
}

/* Sorting pays only where records of several sizes are within the node's reach. */
static bool should_sort(const struct tree *tree, const struct node *node, double rss)
{
    const size_t reach = node->fixed + LEAST_SORTED_SIZES;
    bool sort = node->rows == node->free && node->free <= MAX_SORTED &&
                reach <= tree->subsets->most && rss < tree->records[reach];
    for (size_t j = 0; j < node->free && sort; j++) {
        sort = !is_noise(tree, node, j, row_of(node, j)[j] * row_of(node, j)[j]);
    }
    return sort;
}

/* With V for the inverse of the factor, dropping column i loses b_i^2 / |v_i|^2. Rows of V are
 * found from the last, a strip at a time, so that their sums stay in registers. */
VECTORISED(find_losses, const struct node *, node)
{
    const size_t free = node->free;
    const size_t stride = round_up(free, STRIP);
    double y[MAX_SORTED] = {0};
    for (size_t i = free; i-- > 0;) {
        const double *row = row_of(node, i);
        const double reciprocal = 1 / row[i];
        double *inverse = node->inverse + i * stride;
        double squares = 0;
        double coefficient = 0;
        y[i] = row[free];
        for (size_t start = i / STRIP * STRIP; start < free; start += STRIP) {
            double sums[STRIP] = {0};
            for (size_t l = i + 1; l < min_size(start + STRIP, free); l++) {
                const double *lower = node->inverse + l * stride + start;
#pragma omp simd simdlen(8)
                for (size_t j = 0; j < STRIP; j++) {
                    sums[j] -= row[l] * lower[j];
                }
            }
#pragma omp simd reduction(+ : squares, coefficient)
            for (size_t j = 0; j < STRIP; j++) {
                const double value = (start + j == i ? 1 : sums[j]) * reciprocal;
                inverse[start + j] = value;
                squares += value * value;
                coefficient += value * y[start + j];
            }
        }
        node->losses[i] = coefficient * coefficient / squares;
    }
}

/* Rotates two rows so that the second starts with 0. Either result may overwrite either row. */
static inline void rotate(const double *upper, const double *lower, size_t count, double *out,
                          double *rest)
{
    const double length = sqrt(upper[0] * upper[0] + lower[0] * lower[0]);
    const double cosine = length > 0 ? upper[0] / length : 1;
    const double sine = length > 0 ? lower[0] / length : 0;
#pragma omp simd
    for (size_t j = 0; j < count; j++) {
        const double a = upper[j];
        const double b = lower[j];
        out[j] = cosine * a + sine * b;
        rest[j] = cosine * b - sine * a;
    }
}

#define SWAP(type, a, b)                                                                           \
    do {                                                                                           \
        const type swapped = (a);                                                                  \
        (a) = (b);                                                                                 \
        (b) = swapped;                                                                             \
    } while (0)

/* By insertion, since the parent's order is nearly right. */
static void sort_by_loss(struct node *node)
{
    size_t *columns = node->columns + node->fixed;
    for (size_t next = 1; next < node->free; next++) {
        for (size_t j = next; j > 0 && node->losses[j] > node->losses[j - 1]; j--) {
            SWAP(double, node->losses[j], node->losses[j - 1]);
            SWAP(size_t, columns[j], columns[j - 1]);
            double *upper = row_of(node, j - 1) + j - 1;
            double *lower = row_of(node, j) + j - 1;
            lower[0] = 0;
            for (size_t i = 0; i <= j; i++) {
                SWAP(double, row_of(node, i)[j], row_of(node, i)[j - 1]);
            }
            rotate(upper, lower, node->free - j + 2, upper, lower);
        }
    }
}

/* Readies a node whose factor is set, and whose RSS with all its columns is `rss`. */
static void enter(struct tree *tree, struct node *node, double rss)
{
    memset(node->losses, 0, node->free * sizeof(double));
    if (should_sort(tree, node, rss)) {
        find_losses(node);
        sort_by_loss(node);
    }
    node->tails[node->rows] = rss;
    for (size_t j = node->rows; j-- > 0;) {
        const double y = row_of(node, j)[node->free];
        node->tails[j] = node->tails[j + 1] + y * y;
    }
    for (size_t j = 0; j < node->rows && node->fixed + j < tree->subsets->most; j++) {
        const size_t count = node->fixed + j;
        offer(tree, node->columns, count, node->columns[count], node->tails[j + 1]);
    }
    node->next = node->rows;
    memset(node->squares, 0, node->free * sizeof(double));
    memset(node->products, 0, node->free * sizeof(double));
}

static void add_row(struct node *node, size_t j)
{
    const double *row = row_of(node, j);
    const double y = row[node->free];
#pragma omp simd
    for (size_t c = j; c < node->free; c++) {
        node->squares[c] += row[c] * row[c];
        node->products[c] += row[c] * y;
    }
}

/* Offers child j's smallest subsets, which have one free column, without making its factor. */
static void scan(struct tree *tree, const struct node *node, size_t j)
{
    const size_t count = node->fixed + j;
    for (size_t c = j + 1; c < node->free; c++) {
        const double needed = node->tails[j] - tree->records[count + 1];
        if (node->products[c] * node->products[c] < needed * node->squares[c] ||
            is_noise(tree, node, c, node->squares[c])) {
            continue;
        }
        /* Summed afresh, since the difference above cancels in a close fit. */
        const double slope = node->products[c] / node->squares[c];
        const size_t end = min_size(c + 1, node->rows);
        double rss = node->tails[end];
        for (size_t i = j; i < end; i++) {
            const double residual = row_of(node, i)[node->free] - slope * row_of(node, i)[c];
            rss += residual * residual;
        }
        offer(tree, node->columns, count, node->columns[node->fixed + c], rss);
    }
}

/* Scans child j, and returns whether its larger subsets could hold a record too. */
static bool is_promising(struct tree *tree, const struct node *node, size_t j)
{
    const double bound = node->tails[node->rows] + node->losses[j];
    const size_t smallest = node->fixed + j + 1;
    const size_t largest =
        min_size(node->fixed + min_size(node->free - 1, node->rows), tree->subsets->most);
    if (smallest <= largest && bound < tree->records[smallest]) {
        scan(tree, node, j);
    }
    for (size_t size = smallest + 1; size <= largest; size++) {
        if (bound < tree->records[size]) {
            return true;
        }
    }
    return false;
}

/* Makes child j. Child 0 is the last to be visited, so it may overwrite its parent. */
static void make_child(struct tree *tree, const struct node *node, size_t j, struct node *child)
{
    const size_t fixed = node->fixed + j;
    const size_t free = node->free - j - 1;
    const size_t rows = node->rows - j;
    double rss = node->tails[node->rows];
    double *carry = tree->scratch;
    memcpy(carry, row_of(node, j) + j + 1, (free + 1) * sizeof(double));
    for (size_t i = 0; i + 1 < rows; i++) {
        rotate(carry + i, row_of(node, j + i + 1) + j + i + 1, free + 1 - i, row_of(child, i) + i,
               carry + i);
    }
    if (rows > free) {
        rss += carry[free] * carry[free];
    } else {
        memcpy(row_of(child, rows - 1) + rows - 1, carry + rows - 1,
               (free + 2 - rows) * sizeof(double));
    }
    memmove(child->columns, node->columns, fixed * sizeof(size_t));
    memmove(child->columns + fixed, node->columns + fixed + 1, free * sizeof(size_t));
    child->fixed = fixed;
    child->free = free;
    child->rows = min_size(rows, free);
    enter(tree, child, rss);
}

/* Child j has half as many subsets as child j - 1. */
static moose_status walk(struct tree *tree, struct node *stack, struct job job)
{
    size_t work = 0;
    for (size_t depth = 1; depth > 0;) {
        struct node *node = &stack[depth - 1];
        if (node->next == 0) {
            depth--;
            continue;
        }
        const size_t j = --node->next;
        add_row(node, j);
        work += node->free;
        if (is_promising(tree, node, j)) {
            struct node *child = j > 0 ? &stack[depth++] : node;
            const double share = ldexp(node->share, -(int)j - 1);
            tree->done = node->start + share;
            make_child(tree, node, j, child);
            child->start = tree->done;
            child->share = share;
            work += child->rows * child->free;
        }
        if (work >= WORK_PER_REPORT) {
            TRY(moose__report(job, tree->done));
            work = 0;
        }
    }
    return MOOSE_OK;
}

/* A node at depth d has at least d fixed columns, and so d fewer free ones than the root. */
static struct node *take_stack(size_t depth, size_t rows, size_t free, struct arena *arena)
{
    const size_t sorted = min_size(free, MAX_SORTED);
    double *inverse = TAKE(arena, double, round_up(sorted, STRIP) * sorted);
    struct node *stack = TAKE(arena, struct node, depth);
    for (size_t d = 0; d < depth && !arena->failed; d++) {
        const size_t stride = free - d + 1;
        stack[d] = (struct node){.stride = stride,
                                 .inverse = inverse,
                                 .entries = TAKE_UNSET(arena, double, (rows - d) * stride),
                                 .columns = TAKE(arena, size_t, free),
                                 .tails = TAKE(arena, double, stride),
                                 .losses = TAKE(arena, double, stride),
                                 .squares = TAKE(arena, double, stride),
                                 .products = TAKE(arena, double, stride)};
    }
    return stack;
}

moose_status moose__best_subsets(struct elimination *elimination, size_t most, struct job job,
                                 struct arena *arena, struct subsets *subsets)
{
    const size_t forced = elimination->rank;
    const size_t free = elimination->count - forced;
    /* Forward selection gives the root its order, and every size a record to beat. */
    TRY(moose__step_forward(elimination, free, moose__job_part(job, 0, 0.01)));
    const size_t rows = elimination->rank - forced;
    most = min_size(most, rows);
    *subsets = (struct subsets){most, TAKE(arena, size_t, most * (most + 1) / 2)};
    struct tree tree = {.factor = elimination->factor,
                        .trial = moose__elimination(elimination->factor, forced + most, arena),
                        .forced = forced,
                        .subsets = subsets,
                        .records = TAKE(arena, double, most + 1),
                        .scratch = TAKE(arena, double, free + 1)};
    struct node *root = take_stack(most, rows, free, arena);
    TRY(moose__arena_status(arena));
    if (most == 0) {
        return MOOSE_OK;
    }

    memcpy(tree.trial.columns, elimination->columns, forced * sizeof(size_t));
    memcpy(root->columns, elimination->columns + forced, free * sizeof(size_t));
    for (size_t size = 1; size <= most; size++) {
        memcpy(subsets->columns + size * (size - 1) / 2, root->columns, size * sizeof(size_t));
        tree.records[size] = moose__prefix_rss(elimination, forced + size);
    }
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = i; j <= free; j++) {
            row_of(root, i)[j] = elimination_column(elimination, forced + j)[forced + i];
        }
    }
    root->free = free;
    root->rows = rows;
    root->share = 1;
    enter(&tree, root, moose__prefix_rss(elimination, elimination->rank));
    return walk(&tree, root, moose__job_part(job, 0.01, 1));
}
