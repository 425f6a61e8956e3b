/* One node: its order, its own subsets, and which of its children are worth a visit. */
#include "selection/tree.h"

#include <math.h>
#include <string.h>

/* With costs tighter than this, the columns are so nearly orthogonal that the root's order stays
 * good. Below the other, costs prune too little to repay their sums; but a circuit has no other
 * bound. */
static const double SETTLED_TIGHTNESS = 0.5;
static const double USEFUL_TIGHTNESS = 0.3;

/* A dependent subset may seem to fit well, through its rounding error. Wider blocks go first, so
 * that one which they span is left out. Returns the rank, and leaves the subset in `chosen`. */
static size_t refit_chosen(struct walker *walker, size_t count, double *rss)
{
    const struct tree *tree = walker->tree;
    const struct trait *traits = tree->traits->of;
    struct elimination *trial = &walker->trial;
    for (size_t i = 0; i < count; i++) {
        walker->marks[traits[walker->chosen[i]].block] = true;
    }
    size_t size = tree->forced_rank;
    memcpy(trial->columns, tree->forced, size * sizeof(size_t));
    for (size_t i = 0; i < tree->factor->cols; i++) {
        if (walker->marks[traits[tree->by_width[i]].block]) {
            trial->columns[size++] = tree->by_width[i];
        }
    }
    memset(walker->marks, 0, tree->factor->cols * sizeof(bool));
    moose__start_elimination(trial, size);
    for (size_t position = 0; position < size; position++) {
        (void)moose__eliminate(trial, position);
    }
    walker->work += size * size * tree->factor->rows;
    const size_t rank = trial->rank - min_size(trial->rank, tree->forced_rank);
    memcpy(walker->chosen, trial->columns + tree->forced_rank, rank * sizeof(size_t));
    *rss = rank == count ? *rss : moose__prefix_rss(trial, trial->rank);
    return rank;
}

void moose__offer(struct walker *walker, size_t count, double rss)
{
    if (walker->tree->traits->any_tangled) {
        count = refit_chosen(walker, count, &rss);
    }
    moose__record(&walker->records, walker->chosen, count, rss);
}

/* Offers the fixed columns, the first j free ones, and the one at `last`. */
static void offer_prefix(struct walker *walker, const struct node *node, size_t j, size_t last,
                         double rss)
{
    const size_t count = list_fixed(node, j, walker->chosen);
    walker->chosen[count] = node->stairs.columns[last];
    moose__offer(walker, count + 1, rss);
}

/* A unit's key is its loss for each coefficient, as if the dependent columns were absent. */
static void find_losses(struct walker *walker, const struct node *node)
{
    const struct staircase *stairs = &node->stairs;
    const struct inverse *inverse = &walker->inverse;
    const bool independent = rank_of(stairs) == stairs->cols;
    moose__invert_staircase(stairs, inverse);
    for (size_t start = 0, end = 0; start < stairs->cols; start = end) {
        end = unit_end(stairs, start);
        const enum tie tie = trait_at(stairs, start)->tie;
        const size_t top = stairs->tops[start];
        const size_t rank = stairs->tops[end] - top;
        const bool begun = start == 0 && tie == TIE_LEVEL && rank == end;
        double loss = 0;
        for (size_t j = start; j < end; j++) {
            const size_t i = stairs->tops[j];
            const double slope = has_row(stairs, j) ? inverse->coefficients[i] : 0;
            loss = has_row(stairs, j) ? slope * slope / inverse->squares[i] : loss;
            walker->slopes[stairs->columns[j]] = slope;
            walker->losses[stairs->columns[j]] = begun ? loss : 0;
        }
        if (rank > 1 && !begun) {
            const struct panel rows = moose__inverse_rows(stairs, inverse, top, top + rank, top);
            (void)moose__orthonormalise(&rows, 0);
            loss = moose__squares_along(&rows, inverse->y + top);
        }
        if (tie == TIE_NONE || (tie == TIE_TANGLED && independent)) {
            walker->losses[stairs->columns[start]] = loss;
        }
        const double key = begun ? INFINITY : rank > 1 ? loss / (double)rank : loss;
        for (size_t j = start; j < end; j++) {
            walker->keys[stairs->columns[j]] = key;
        }
    }
}

/* Sorting pays only where bars of several ranks are within the node's reach. */
bool moose__sort_node(struct walker *walker, struct node *node)
{
    struct staircase *stairs = &node->stairs;
    const size_t reach = node->rank + LEAST_SORTED_RANKS;
    if (!is_sortable(walker->tree, node->rank, stairs->cols, rank_of(stairs)) ||
        stairs->rss >= walker->records.highest[reach]) {
        return false;
    }
    find_losses(walker, node);
    moose__sort_columns(stairs, walker->keys);
    walker->work += 2 * stairs->cols * stairs->cols;
    return true;
}

static void offer_prefixes(struct walker *walker, const struct node *node)
{
    const struct staircase *stairs = &node->stairs;
    const struct records *records = &walker->records;
    double *tails = walker->tails;
    tails[rank_of(stairs)] = stairs->rss;
    for (size_t i = rank_of(stairs); i-- > 0;) {
        const double y = row_of(stairs, i)[stairs->cols];
        tails[i] = tails[i + 1] + y * y;
    }
    size_t size = node->size;
    for (size_t j = 0, end = 0; j < node->limit && size < walker->tree->goal->most; j = end) {
        end = block_end(stairs, j);
        const size_t rank = node->rank + stairs->tops[end];
        if (stairs->tops[end] == stairs->tops[j]) {
            continue;
        }
        walker->sizes[j] = size;
        node->open[j] = end < stairs->cols;
        size += trait_at(stairs, j)->width;
        if (size <= walker->tree->goal->most && rank <= records->most &&
            tails[stairs->tops[end]] < records->bars[rank]) {
            moose__offer(walker, list_fixed(node, end, walker->chosen), tails[stairs->tops[end]]);
        }
    }
}

/* Adds column j's row to each later column's sum of squares, and of products with y. */
static void add_row(struct walker *walker, const struct staircase *stairs, size_t j)
{
    const double *row = row_of(stairs, stairs->tops[j]);
    const double y = row[stairs->cols];
    double *squares = walker->squares;
    double *products = walker->products;
#pragma omp simd
    for (size_t c = j; c < stairs->cols; c++) {
        squares[c] += row[c] * row[c];
        products[c] += row[c] * y;
    }
}

/* Offers child j's smallest subsets, which have one free column, without making its factor. */
static void scan(struct walker *walker, const struct node *node, size_t j)
{
    const struct staircase *stairs = &node->stairs;
    const size_t top = stairs->tops[j];
    const double *bar = &walker->records.bars[node->rank + top + 1];
    const double *squares = walker->squares;
    const double *products = walker->products;
    walker->work += stairs->cols - j;
    for (size_t c = block_end(stairs, j); c < stairs->cols; c++) {
        if (products[c] * products[c] < (walker->tails[top] - *bar) * squares[c]) {
            continue;
        }
        const struct trait *trait = trait_at(stairs, c);
        if (squares[c] <= trait->noise * trait->noise ||
            trait_at(stairs, c - 1)->block == trait->block || block_end(stairs, c) > c + 1 ||
            walker->sizes[j] + trait->width > walker->tree->goal->most) {
            continue;
        }
        /* Summed afresh, since the difference above cancels in a close fit. */
        const double slope = products[c] / squares[c];
        double rss = walker->tails[stairs->tops[c + 1]];
        for (size_t i = top; i < stairs->tops[c + 1]; i++) {
            const double residual = row_of(stairs, i)[stairs->cols] - slope * row_of(stairs, i)[c];
            rss += residual * residual;
        }
        if (rss < *bar) {
            offer_prefix(walker, node, j, c, rss);
        }
    }
}

/* Leaves open only the children whose larger subsets could hold a record too. */
static void scan_children(struct walker *walker, struct node *node)
{
    const struct staircase *stairs = &node->stairs;
    const struct records *records = &walker->records;
    size_t summed = stairs->cols;
    memset(walker->squares, 0, stairs->cols * sizeof(double));
    memset(walker->products, 0, stairs->cols * sizeof(double));
    for (size_t j = node->limit; j-- > 0;) {
        if (!node->open[j]) {
            continue;
        }
        const size_t smallest = node->rank + stairs->tops[j] + 1;
        if (node->floors[j] < records->bars[smallest]) {
            while (summed > j) {
                if (has_row(stairs, --summed)) {
                    add_row(walker, stairs, summed);
                }
            }
            scan(walker, node, j);
        }
        node->open[j] = block_end(stairs, j) + 1 < stairs->cols &&
                        stairs->tops[j] + 1 < rank_of(stairs) &&
                        walker->sizes[j] + 1 < walker->tree->goal->most;
    }
}

void moose__enter(struct walker *walker, struct node *node)
{
    const struct tree *tree = walker->tree;
    const struct staircase *stairs = &node->stairs;
    const double *highest = walker->records.highest + node->rank;
    const double tightness =
        stairs->rss < highest[LEAST_SORTED_RANKS] ? moose__cost_tightness(&tree->costs, stairs) : 0;
    const bool sorted = tightness < SETTLED_TIGHTNESS && moose__sort_node(walker, node);
    memset(node->open, 0, stairs->cols * sizeof(bool));
    offer_prefixes(walker, node);
    size_t open = 0;
    for (size_t j = 0; j < node->limit; j++) {
        node->floors[j] = stairs->rss + (sorted ? walker->losses[stairs->columns[j]] : 0);
        node->open[j] &= node->floors[j] < highest[stairs->tops[j] + 1];
        open += node->open[j] && node->floors[j] < highest[stairs->tops[j] + 2];
    }
    if (open > 0 && tightness > (tree->circuits > 0 ? 0 : USEFUL_TIGHTNESS)) {
        for (size_t j = 0; j < stairs->cols && sorted; j++) {
            walker->coefficients[j] = walker->slopes[stairs->columns[j]];
        }
        if (!sorted) {
            moose__solve_staircase(stairs, walker->coefficients);
        }
        moose__screen_children(&(struct screening){&tree->costs, stairs, walker->coefficients,
                                                   node->merged, highest, walker->spare,
                                                   node->open});
        walker->work += 2 * stairs->cols * stairs->cols;
    }
    if (is_scanned(tree)) {
        scan_children(walker, node);
    }
    node->next = node->limit;
}
