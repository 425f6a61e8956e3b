#include "selection/costs.h"

#include "kernels/vectorised.h"

#include <math.h>
#include <string.h>

enum {
    SQUARINGS =
        5 /* a norm of the 32nd power is within a few percent of the greatest eigenvalue's */
};

/* Leaves room for the rounding error in an ill-conditioned inverse. */
static const double SAFETY = 0.999;

/* The root. With V for the inverse of its factor, each unit has some rows of D^(1/2) V. Then 1 / s
 * is the greatest eigenvalue of their products. */

struct rooting {
    const struct staircase *root;
    const struct inverse *inverse;
    struct arena *arena;
    struct cost *of;
    struct panel vectors; /* those rows, one for each position */
};

static double entry_at(const struct staircase *stairs, size_t i, size_t j)
{
    return i < stairs->tops[j + 1] ? row_of(stairs, i)[j] : 0;
}

static void weigh_levels(const struct rooting *rooting, size_t start, const struct panel *vectors)
{
    const struct staircase *root = rooting->root;
    double *mean = column(&rooting->vectors, root->cols);
    double total = 0;
    memset(mean, 0, vectors->rows * sizeof(double));
    for (size_t l = 0; l < vectors->cols; l++) {
        const double relation = trait_at(root, start + l)->relation;
        double *weight = &rooting->of[root->columns[start + l]].weight;
        for (size_t i = 0; i < vectors->rows; i++) {
            *weight +=
                relation * entry_at(root, i, start + l) * relation * entry_at(root, i, start + l);
            column(vectors, l)[i] /= relation;
        }
        total += *weight;
        moose__kernels()->add_combination(PANEL(column(vectors, l), vectors->rows, 1, 0), weight,
                                          mean);
    }
    for (size_t l = 0; l < vectors->cols; l++) {
        const double scale = sqrt(rooting->of[root->columns[start + l]].weight);
        for (size_t i = 0; i < vectors->rows; i++) {
            column(vectors, l)[i] = scale * (column(vectors, l)[i] - mean[i] / total);
        }
    }
}

/* A block's part of D is the inverse of its coefficients' covariance. */
static moose_status weigh_block(const struct rooting *rooting, size_t start,
                                const struct panel *vectors)
{
    const struct staircase *root = rooting->root;
    const size_t width = vectors->cols;
    double *rows = TAKE(rooting->arena, double, width *width);
    TRY(moose__arena_status(rooting->arena));
    (void)moose__orthonormalise(vectors, 0);
    for (size_t l = 0; l < width; l++) {
        struct cost *cost = &rooting->of[root->columns[start + l]];
        cost->root = rows + l * width;
        cost->weight = 1;
        for (size_t c = 0; c <= l; c++) {
            for (size_t i = root->tops[start]; i < root->tops[start + width]; i++) {
                rows[l * width + c] += column(vectors, l)[i] * entry_at(root, i, start + c);
            }
        }
    }
    return MOOSE_OK;
}

static moose_status weigh_unit(const struct rooting *rooting, size_t start, size_t end)
{
    const struct staircase *root = rooting->root;
    const enum tie tie = trait_at(root, start)->tie;
    const struct panel vectors = columns(&rooting->vectors, start, end - start);
    const struct panel rows =
        moose__inverse_rows(root, rooting->inverse, root->tops[start], root->tops[end], 0);
    for (size_t j = start; j < end; j++) {
        rooting->of[root->columns[j]].place = start;
    }
    if (tie == TIE_TANGLED) {
        return MOOSE_OK; /* it may cost nothing */
    }
    for (size_t l = 0; l < rows.cols; l++) {
        memcpy(column(&vectors, l), column(&rows, l), rows.rows * sizeof(double));
    }
    if (tie == TIE_LEVEL) {
        weigh_levels(rooting, start, &vectors);
        return MOOSE_OK;
    }
    return weigh_block(rooting, start, &vectors);
}

/* Gives less weight to units that overlap others, so that they do not lower s for all. */
static void balance(const struct rooting *rooting, const struct panel *products, double *scales)
{
    const struct staircase *root = rooting->root;
    for (size_t start = 0, end = 0; start < root->cols; start = end) {
        end = unit_end(root, start);
        double own = 0;
        double all = 0;
        for (size_t j = start; j < end; j++) {
            own += column(products, j)[j];
            all += dot(column(products, j), column(products, j), root->cols);
        }
        for (size_t j = start; j < end && all > 0; j++) {
            rooting->of[root->columns[j]].weight *= own / all;
            scales[j] = sqrt(own / all);
        }
    }
    for (size_t j = 0; j < root->cols; j++) {
        for (size_t i = 0; i < root->cols; i++) {
            column(products, j)[i] *= scales[i] * scales[j];
        }
    }
}

/* s for the positions from `first` on. `room` holds two panels like the products. */
static double find_share(const struct panel *products, size_t first, double *room)
{
    const size_t size = products->cols - first;
    struct panel power = panel_over(room, size, size);
    struct panel next = panel_over(room + panel_doubles(size, size), size, size);
    memset(room, 0, 2 * panel_doubles(size, size) * sizeof(double));
    for (size_t j = 0; j < size; j++) {
        memcpy(column(&power, j), column(products, first + j) + first, size * sizeof(double));
    }
    for (size_t squaring = 0; squaring < SQUARINGS; squaring++) {
        const struct panel last = power;
        moose__kernels()->multiply(&last, &last, &next);
        power = next;
        next = last;
    }
    double norm = 0;
    for (size_t j = 0; j < size; j++) {
        double sum = 0;
        for (size_t i = 0; i < size; i++) {
            sum += fabs(column(&power, j)[i]);
        }
        norm = at_least(sum, norm);
    }
    return norm > 0 ? SAFETY * pow(norm, -1.0 / (1 << SQUARINGS)) : 0;
}

moose_status moose__find_costs(const struct staircase *root, size_t cols,
                               const struct inverse *inverse, struct arena *arena,
                               struct costs *costs)
{
    const size_t size = root->cols;
    SMALL_SCRATCH(scratch);
    *costs = (struct costs){TAKE(arena, struct cost, cols), TAKE(arena, double, size),
                            TAKE(arena, double, size)};
    struct rooting rooting = {root, inverse, arena, costs->of,
                              take_panel(scratch, rank_of(root), size + 1)};
    const struct panel products = take_panel(scratch, size, size);
    double *scales = TAKE(scratch, double, size);
    double *room = TAKE_UNSET(scratch, double, 2 * panel_doubles(size, size));
    TRY(moose__arena_status(arena));
    TRY(moose__arena_status(scratch));
    moose__invert_staircase(root, inverse);
    for (size_t start = 0; start < size; start = unit_end(root, start)) {
        TRY(weigh_unit(&rooting, start, unit_end(root, start)));
    }
    rooting.vectors.cols = size;
    moose__kernels()->add_products(&rooting.vectors, &rooting.vectors, true, &products);
    moose__mirror(&products);
    balance(&rooting, &products, scales);
    /* A share holds for later places too, so it is found afresh only as the rest shrink by 1/8. */
    for (size_t j = 0, next = 0; j < size; j++) {
        const bool afresh = j >= next && unit_start(root, j) == j;
        costs->shares[j] = afresh ? find_share(&products, j, room) : costs->shares[j - 1];
        costs->tightness[j] =
            costs->shares[j] * dot(scales + j, scales + j, size - j) / (double)(size - j);
        next = afresh ? j + 1 + (size - j) / 8 : next;
    }
    return MOOSE_OK;
}

double moose__cost_tightness(const struct costs *costs, const struct staircase *stairs)
{
    if (costs->of == NULL || stairs->cols == 0) {
        return 0;
    }
    size_t place = SIZE_MAX;
    for (size_t j = 0; j < stairs->cols; j++) {
        place = min_size(place, costs->of[stairs->columns[j]].place);
    }
    return costs->tightness[place];
}

/* A node. Its units are taken from the last. */

/* Element k of `least` is the least cost at which the units so far keep rank k. Infinities lie
 * before it and after. */
struct knapsack {
    const struct screening *screening;
    double *least, *next;
    size_t count;
    double share;
};

static size_t curve_doubles(size_t cols)
{
    return 2 * padded(cols + 1);
}

size_t moose__screening_doubles(size_t cols, size_t levels)
{
    return 2 * curve_doubles(cols) + ((size_t)3 << levels);
}

/* What a unit's own cost must stay under, if it and the columns before it keep this rank. */
static inline __attribute__((always_inline)) double allowance(const struct knapsack *knapsack,
                                                              size_t rank)
{
    const double *bars = knapsack->screening->bars + rank;
    const double *least = knapsack->least;
    const double share = knapsack->share;
    double most = -INFINITY;
#pragma omp simd reduction(max : most)
    for (size_t k = 0; k < padded(knapsack->count); k++) {
        const double room = bars[k] - share * least[k];
        most = room > most ? room : most;
    }
    return most - knapsack->screening->stairs->rss;
}

/* Adds a unit that keeps rank q `step` at the cost costs[q], for q up to `last`. */
static inline __attribute__((always_inline)) void
add_unit(struct knapsack *knapsack, const double *costs, size_t last, size_t step)
{
    double *least = knapsack->least;
    double *next = knapsack->next;
    knapsack->count += last * step;
    for (size_t group = 0; group < knapsack->count; group += ROW_GROUP) {
        double best[ROW_GROUP];
#pragma omp simd simdlen(8)
        for (size_t k = 0; k < ROW_GROUP; k++) {
            best[k] = least[group + k] + costs[0];
        }
        for (size_t q = 1; q <= last; q++) {
            const double *from = least + group - q * step;
#pragma omp simd simdlen(8)
            for (size_t k = 0; k < ROW_GROUP; k++) {
                best[k] = at_most(best[k], from[k] + costs[q]);
            }
        }
        memcpy(next + group, best, sizeof best);
    }
    knapsack->least = next;
    knapsack->next = least;
}

static inline __attribute__((always_inline)) void add_block(struct knapsack *knapsack, size_t start,
                                                            size_t end)
{
    const struct screening *screening = knapsack->screening;
    const struct staircase *stairs = screening->stairs;
    double cost = 0;
    for (size_t j = start; j < end; j++) {
        const struct cost *own = &screening->costs->of[stairs->columns[j]];
        double term = 0;
        for (size_t c = start; c <= j; c++) {
            term += own->root[c - start] * screening->coefficients[c];
        }
        cost += own->weight * term * term;
    }
    if (screening->open[start]) {
        screening->open[start] = knapsack->share * cost < allowance(knapsack, stairs->tops[start]);
    }
    add_unit(knapsack, (double[]){cost, 0}, 1, end - start);
}

/* Each subset of the levels after j has a weight, a mean and a spread. Level j doubles their
 * number, and the new ones are what its child may drop. */
static inline __attribute__((always_inline)) void add_circuit(struct knapsack *knapsack,
                                                              size_t start, size_t end)
{
    const struct screening *screening = knapsack->screening;
    const struct staircase *stairs = screening->stairs;
    const size_t rank = stairs->tops[end] - stairs->tops[start];
    double *weights = screening->spare + 2 * curve_doubles(stairs->cols);
    double *means = weights + ((size_t)1 << (end - start));
    double *spreads = means + ((size_t)1 << (end - start));
    double allowed[MAX_LEVELS];
    double costs[MAX_LEVELS + 1];
    for (size_t kept = 0; kept < rank; kept++) {
        allowed[kept] = allowance(knapsack, stairs->tops[start] + kept);
        costs[kept] = INFINITY;
    }
    costs[rank] = 0;
    weights[0] = start == 0 ? screening->merged : 0;
    means[0] = spreads[0] = 0;
    for (size_t j = end, count = 1; j-- > start; count *= 2) {
        const double weight = screening->costs->of[stairs->columns[j]].weight;
        const double level = screening->coefficients[j] / trait_at(stairs, j)->relation;
        bool open = false;
        for (size_t subset = 0; subset < count; subset++) {
            const double gap = level - means[subset];
            const double part = weight / (weights[subset] + weight);
            const double spread = spreads[subset] + weights[subset] * part * gap * gap;
            const size_t kept = end - start - 1 - (size_t)__builtin_popcount((unsigned)subset);
            weights[count + subset] = weights[subset] + weight;
            means[count + subset] = means[subset] + part * gap;
            spreads[count + subset] = spread;
            if (kept < rank) {
                costs[kept] = at_most(costs[kept], spread);
                open |= knapsack->share * spread < allowed[kept];
            }
        }
        screening->open[j] &= open;
    }
    add_unit(knapsack, costs, rank, 1);
}

VECTORISED(screen, const struct screening *, screening)
{
    const struct staircase *stairs = screening->stairs;
    const size_t size = curve_doubles(stairs->cols);
    for (size_t k = 0; k < 2 * size; k++) {
        screening->spare[k] = INFINITY;
    }
    struct knapsack knapsack = {screening, screening->spare + size / 2,
                                screening->spare + size + size / 2, 1, 0};
    knapsack.least[0] = 0;
    size_t first = 0;
    while (first < stairs->cols && !screening->open[first]) {
        first++;
    }
    for (size_t end = stairs->cols, place = SIZE_MAX; end > first;) {
        const size_t start = unit_start(stairs, end - 1);
        const enum tie tie = trait_at(stairs, start)->tie;
        place = min_size(place, screening->costs->of[stairs->columns[start]].place);
        knapsack.share = screening->costs->shares[place];
        if (tie == TIE_LEVEL) {
            add_circuit(&knapsack, start, end);
        } else if (tie == TIE_NONE) {
            add_block(&knapsack, start, end);
        }
        end = start;
    }
}

void moose__screen_children(const struct screening *screening)
{
    screen(screening);
}
