/* Kernels on a panel and a vector, or on one row. */
#ifndef MOOSE_KERNELS_VECTORS_H
#define MOOSE_KERNELS_VECTORS_H

#include "kernels/tiles.h"

INLINE void scale_tile(size_t height, const struct panel *a, const double *factors, size_t i)
{
    lanes factor[TILE_VECTORS];
    UNROLLED (size_t v = 0; v < height; v++) {
        factor[v] = lanes_at(factors + i)[v];
    }
    for (size_t j = 0; j < a->cols; j++) {
        UNROLLED (size_t v = 0; v < height; v++) {
            lanes *values = lanes_at(column(a, j) + i) + v;
            *values = (lanes)((lane_bits)(factor[v] != 0) & (lane_bits)(*values * factor[v]));
        }
    }
}

static void scale_rows(const struct panel *given, const double *factors)
{
    const struct panel a = *given;
    FOR_ROW_TILES(a.rows, i, scale_tile, &a, factors, i);
}

INLINE void row_product_tile(size_t height, const struct panel *a, const struct panel *b,
                             const double *mask, size_t i, double *out)
{
    lanes sums[TILE_VECTORS] = {{0}};
    for (size_t j = 0; j < a->cols; j++) {
        UNROLLED (size_t v = 0; v < height; v++) {
            lanes left = lanes_at(column(a, j) + i)[v];
            if (mask != NULL) {
                left *= mask[j];
            }
            sums[v] = multiply_add(left, lanes_at(column(b, j) + i)[v], sums[v]);
        }
    }
    UNROLLED (size_t v = 0; v < height; v++) {
        lanes_at(out + i)[v] = sums[v];
    }
}

static void row_products(const struct panel *given_a, const struct panel *given_b,
                         const double *mask, double *out)
{
    const struct panel a = *given_a;
    const struct panel b = *given_b;
    FOR_ROW_TILES(a.rows, i, row_product_tile, &a, &b, mask, i, out);
}

INLINE void dot_tile(size_t width, const struct panel *a, size_t j, const double *vector,
                     double *out)
{
    lanes sums[TILE_COLUMNS] = {{0}};
    for (size_t i = 0; i < padded(a->rows); i += LANES) {
        UNROLLED (size_t c = 0; c < width; c++) {
            sums[c] = multiply_add(*lanes_at(column(a, j + c) + i), *lanes_at(vector + i), sums[c]);
        }
    }
    double last[TILE_COLUMNS] = {0};
    add_lane_sums(sums[0], sums[1], sums[2], sums[3], width == TILE_COLUMNS ? out + j : last);
    UNROLLED (size_t c = 0; c < width % TILE_COLUMNS; c++) {
        out[j + c] += last[c];
    }
}

static void add_dots(const struct panel *given, const double *vector, double *out)
{
    const struct panel a = *given;
    for (size_t j = 0; j < a.cols; j += TILE_COLUMNS) {
        FOR_WIDTH(a.cols - j, dot_tile, &a, j, vector, out);
    }
}

static void add_combination(const struct panel *given, const double *coefficients, double *out)
{
    const struct panel a = *given;
    for (size_t j = 0; j < a.cols; j++) {
        const double coefficient = coefficients[j];
        for (size_t i = 0; coefficient != 0 && i < padded(a.rows); i += LANES) {
            *lanes_at(out + i) = multiply_add(*lanes_at(column(&a, j) + i), broadcast(coefficient),
                                              *lanes_at(out + i));
        }
    }
}

/* Knuth's two-sum: a + b is exactly the result plus what is added to *error. */
INLINE lanes add_exactly(lanes a, lanes b, lanes *error)
{
    const lanes sum = a + b;
    const lanes from_b = sum - a;
    *error += (a - (sum - from_b)) + (b - from_b);
    return sum;
}

struct twofold_combination {
    struct panel a, a_low;
    const double *coefficients, *coefficients_low;
    double *out, *out_low;
};

/* The sums start from an offset so far above every term that what each step adds is an exact
 * difference, and its rounding error is one fused operation. That is as accurate as Dot2 of Ogita,
 * Rump and Oishi (2005) to three bits in 106, for half the additions. */
INLINE void twofold_tile(size_t height, const struct twofold_combination *c, size_t i)
{
    lanes offsets[TILE_VECTORS] = {{0}};
    for (size_t j = 0; j < c->a.cols; j++) {
        if (c->coefficients[j] == 0) {
            continue;
        }
        const lanes factor = broadcast(4 * fabs(c->coefficients[j]));
        UNROLLED (size_t v = 0; v < height; v++) {
            const lanes value = lanes_at(column(&c->a, j) + i)[v];
            offsets[v] = multiply_add((lanes)((lane_bits)value & INT64_MAX), factor, offsets[v]);
        }
    }
    lanes sums[TILE_VECTORS];
    lanes errors[TILE_VECTORS] = {{0}};
    UNROLLED (size_t v = 0; v < height; v++) {
        sums[v] = offsets[v];
    }
    for (size_t j = 0; j < c->a.cols; j++) {
        if (c->coefficients[j] == 0) {
            continue;
        }
        const lanes factor = broadcast(c->coefficients[j]);
        const lanes factor_low = broadcast(c->coefficients_low ? c->coefficients_low[j] : 0);
        UNROLLED (size_t v = 0; v < height; v++) {
            const lanes value = in_register(lanes_at(column(&c->a, j) + i)[v]);
            const lanes sum = multiply_add(value, factor, sums[v]);
            lanes small = multiply_add(value, factor_low, fused(value, factor, sums[v] - sum));
            if (c->a_low.data != NULL) {
                small = multiply_add(lanes_at(column(&c->a_low, j) + i)[v], factor, small);
            }
            sums[v] = sum;
            errors[v] += small;
        }
    }
    UNROLLED (size_t v = 0; v < height; v++) {
        lanes low = {0};
        lanes_at(c->out + i)[v] = add_exactly(sums[v] - offsets[v], errors[v], &low);
        if (c->out_low != NULL) {
            lanes_at(c->out_low + i)[v] = low;
        }
    }
}

static void combine_twofold(const struct panel *a, const struct panel *a_low,
                            const double *coefficients, const double *coefficients_low, double *out,
                            double *out_low)
{
    const struct twofold_combination c = {
        *a, a_low ? *a_low : (struct panel){0}, coefficients, coefficients_low, out, out_low};
    FOR_ROW_TILES(c.a.rows, i, twofold_tile, &c, i);
}

static void widen(const double *values, const double *mask, size_t count, struct range *range)
{
    lanes least = broadcast(range->least);
    lanes negated = broadcast(-range->greatest);
    for (size_t i = 0; i < padded(count); i += LANES) {
        const lanes value = *lanes_at(values + i);
        const lanes counted = choose((lane_bits)(*lanes_at(mask + i) != 0), value, broadcast(NAN));
        least = lesser(counted, least);
        negated = lesser(-counted, negated);
    }
    UNROLLED (size_t run = 1; run < LANES; run *= 2) {
        swap_runs(&least, &negated, run);
        least = negated = lesser(least, negated);
    }
    *range = (struct range){least[0], -least[1]};
}

INLINE void add_row_term(const struct row_map *map, const double *values, ptrdiff_t stride,
                         const double *group, size_t j, lanes sums[MAP_VECTORS])
{
    const lanes value = broadcast(values[(ptrdiff_t)j * stride] - map->centre[j]);
    UNROLLED (size_t v = 0; v < MAP_VECTORS; v++) {
        sums[v] = multiply_add(value, lanes_at(group + (j + 1) * MAP_GROUP)[v], sums[v]);
    }
}

/* Odd and even terms are summed apart, since each sum must wait for the one before. */
static void apply_row(const struct row_map *map, const double *values, ptrdiff_t stride,
                      struct mapped_row *out)
{
    lanes squares = {0};
    for (size_t g = map->groups; g-- > 0;) {
        const double *group = map->terms + g * (map->inputs + 1) * MAP_GROUP;
        lanes even[MAP_VECTORS];
        lanes odd[MAP_VECTORS];
        UNROLLED (size_t v = 0; v < MAP_VECTORS; v++) {
            even[v] = lanes_at(group)[v];
            odd[v] = (lanes){0};
        }
        size_t j = 0;
        for (; j + 1 < map->inputs; j += 2) {
            add_row_term(map, values, stride, group, j, even);
            add_row_term(map, values, stride, group, j + 1, odd);
        }
        if (j < map->inputs) {
            add_row_term(map, values, stride, group, j, even);
        }
        UNROLLED (size_t v = 0; v < MAP_VECTORS; v++) {
            lanes sum = even[v] + odd[v];
            if (v == 0 && g == 0) {
                out->first = sum[0];
                out->second = sum[1];
                sum = (lanes)((lane_bits)sum & ~(lane_bits){UINT64_MAX, UINT64_MAX});
            }
            squares = multiply_add(sum, sum, squares);
        }
    }
    out->squares = lane_sum(squares);
}

#endif
