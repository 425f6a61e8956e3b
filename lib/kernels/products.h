/* The kernels that carry the arithmetic: products of panels. */
#ifndef MOOSE_KERNELS_PRODUCTS_H
#define MOOSE_KERNELS_PRODUCTS_H

#include "kernels/lookahead.h"
#include "kernels/tiles.h"

/* panel' times panel */

/* Four columns of a against `width` of b. On the diagonal, column c of b meets only the columns of
 * a up to `diagonal` + c. */
INLINE void product_tile(size_t width, size_t diagonal, const double *a, size_t a_stride,
                         const double *b, size_t b_stride, size_t rows, double *out,
                         size_t out_stride, struct fetch fetch)
{
    lanes sums[TILE_COLUMNS][TILE_COLUMNS] = {{{0}}};
    UNROLLED (size_t c = 0; c < width; c++) {
        __builtin_prefetch(out + c * out_stride, 1); /* a large result is not in the cache */
    }
    for (size_t i = 0; i < rows; i += LANES) {
        lanes right[TILE_COLUMNS];
        fetch_turn(&fetch);
        UNROLLED (size_t c = 0; c < width; c++) {
            right[c] = in_register(*lanes_at(b + c * b_stride + i));
        }
        UNROLLED (size_t r = 0; r < min_size(TILE_COLUMNS, diagonal + width); r++) {
            const lanes left = in_register(*lanes_at(a + r * a_stride + i));
            UNROLLED (size_t c = 0; c < width; c++) {
                if (r <= diagonal + c) {
                    sums[c][r] = multiply_add(left, right[c], sums[c][r]);
                }
            }
        }
    }
    UNROLLED (size_t c = 0; c < width; c++) {
        add_lane_sums(sums[c][0], sums[c][1], sums[c][2], sums[c][3], out + c * out_stride);
    }
}

/* Columns `first` to `last` of a against `width` of b from j. */
INLINE void product_columns(size_t width, const struct panel *a, size_t first, size_t last,
                            const struct panel *b, size_t j, bool upper, const struct panel *out)
{
    const size_t rows = padded(a->rows);
    const size_t diagonal = upper ? j / TILE_COLUMNS * TILE_COLUMNS : SIZE_MAX;
    for (size_t i = first; i < last && i <= diagonal; i += TILE_COLUMNS) {
        double *tile = column(out, j) + i;
        const struct fetch fetch = take_lines(a->ahead, rows / LANES, FETCHED_BYTES);
        if (i < diagonal) {
            product_tile(width, TILE_COLUMNS, column(a, i), a->stride, column(b, j), b->stride,
                         rows, tile, out->stride, fetch);
        } else if (j == diagonal) {
            product_tile(width, 0, column(a, i), a->stride, column(b, j), b->stride, rows, tile,
                         out->stride, fetch);
        } else {
            product_tile(width, PRODUCT_COLUMNS, column(a, i), a->stride, column(b, j), b->stride,
                         rows, tile, out->stride, fetch);
        }
    }
}

static void add_products(const struct panel *a, const struct panel *b, bool upper,
                         const struct panel *out)
{
    const size_t reused = a->rows <= PANEL_ROWS ? NEAR_CHUNK : CACHED_CHUNK;
    const size_t chunk = round_up(reused / (a->rows + 1) + 1, TILE_COLUMNS);
    for (size_t first = 0; first < a->cols; first += chunk) {
        const size_t last = min_size(first + chunk, a->cols);
        size_t j = upper ? first : 0;
        for (; upper && j < min_size(last, b->cols); j += PRODUCT_COLUMNS) {
            FOR_WIDTH(min_size(b->cols - j, PRODUCT_COLUMNS), product_columns, a, first, last, b, j,
                      true, out);
        }
        for (; j < b->cols; j += FULL_COLUMNS) {
            FOR_WIDTH(min_size(b->cols - j, FULL_COLUMNS), product_columns, a, first, last, b, j,
                      false, out);
        }
    }
}

/* panel times matrix */

struct multiplication {
    struct panel a, b, out;
    bool triangle;
    const double *border; /* if not NULL, stands for b's last column, whose last element is 1 */
};

/* Adds column l of a, times a factor for each column of the tile from `first` on. */
INLINE void add_tile_terms(size_t first, size_t width, size_t height, const double *left,
                           const double factors[TILE_COLUMNS],
                           lanes sums[TILE_COLUMNS][TILE_VECTORS])
{
    lanes values[TILE_VECTORS];
    UNROLLED (size_t v = 0; v < height; v++) {
        values[v] = in_register(lanes_at(left)[v]);
    }
    UNROLLED (size_t c = first; c < width; c++) {
        const lanes factor = broadcast(factors[c]);
        UNROLLED (size_t v = 0; v < height; v++) {
            sums[c][v] = multiply_add(values[v], factor, sums[c][v]);
        }
    }
}

/* Columns j to j + width of a b, for `height` vectors of rows from i. They are stored, or, for a
 * quadratic form, multiplied by the same part of a and added up along each row. */
INLINE void multiply_tile(size_t width, size_t height, const struct multiplication *m, size_t i,
                          size_t j, bool quadratic)
{
    const bool bordered = m->border != NULL && j + width == m->b.cols;
    const size_t depth = m->triangle ? j : m->a.cols;
    const size_t diagonal = m->triangle ? width : 0;
    const double *right = column(&m->b, j);
    const double *last = bordered ? m->border : right + (width - 1) * m->b.stride;
    struct fetch fetch = take_lines(m->a.ahead, depth + diagonal, FETCHED_BYTES);
    lanes sums[TILE_COLUMNS][TILE_VECTORS] = {{{0}}};
    double factors[TILE_COLUMNS];
    for (size_t l = 0; l < depth; l++) {
        UNROLLED (size_t c = 0; c < width; c++) {
            factors[c] = c + 1 < width ? right[c * m->b.stride + l] : last[l];
        }
        fetch_turn(&fetch);
        add_tile_terms(0, width, height, column(&m->a, l) + i, factors, sums);
    }
    /* The block on a triangle's diagonal, without its zeros. */
    UNROLLED (size_t d = 0; d < diagonal; d++) {
        UNROLLED (size_t c = d; c + 1 < width; c++) {
            factors[c] = right[c * m->b.stride + j + d];
        }
        factors[width - 1] = bordered && d + 1 == width ? 1 : last[j + d];
        fetch_turn(&fetch);
        add_tile_terms(d, width, height, column(&m->a, j + d) + i, factors, sums);
    }
    UNROLLED (size_t v = 0; v < height; v++) {
        lanes total = {0};
        UNROLLED (size_t c = 0; c < width; c++) {
            if (quadratic) {
                total = multiply_add(sums[c][v], lanes_at(column(&m->a, j + c) + i)[v], total);
            } else {
                lanes_at(column(&m->out, j + c) + i)[v] = sums[c][v];
            }
        }
        if (quadratic) {
            lanes_at(m->out.data + i)[v] += total + total;
        }
    }
}

/* From the last columns to the first, so that a triangle can be applied in place. */
INLINE void multiply_rows(size_t height, const struct multiplication *m, size_t i, bool quadratic)
{
    size_t j = m->b.cols;
    for (; j >= TILE_COLUMNS; j -= TILE_COLUMNS) {
        multiply_tile(TILE_COLUMNS, height, m, i, j - TILE_COLUMNS, quadratic);
    }
    if (j > 0) {
        FOR_WIDTH(j, multiply_tile, height, m, i, 0, quadratic);
    }
}

INLINE void multiply_panel(const struct multiplication *m, bool quadratic)
{
    FOR_ROW_TILES(m->a.rows, i, multiply_rows, m, i, quadratic);
}

static void multiply(const struct panel *a, const struct panel *b, const struct panel *out)
{
    multiply_panel(&(struct multiplication){*a, *b, *out, false, NULL}, false);
}

static void apply_triangle(const struct panel *a, const struct panel *triangle,
                           const double *border)
{
    multiply_panel(&(struct multiplication){*a, columns(triangle, 0, a->cols), *a, true, border},
                   false);
}

static void quadratic(const struct panel *a, const struct panel *form, double *out)
{
    memset(out, 0, padded(a->rows) * sizeof *out);
    multiply_panel(
        &(struct multiplication){*a, columns(form, 0, a->cols), {.data = out}, true, NULL}, true);
}

#endif
