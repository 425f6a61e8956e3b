/* Products with a caller's matrix that is too large for the cache, and is used only once.
 *
 * It is copied a strip at a time, in the order of its memory, into room that stays in the
 * first-level cache. Meanwhile a later strip is fetched, a few lines for each tile of arithmetic.
 * With whole panels, the arithmetic would wait for the copy a third of the time. */
#ifndef MOOSE_KERNELS_STRIPS_H
#define MOOSE_KERNELS_STRIPS_H

#include "kernels/loading.h"
#include "kernels/products.h"
#include "kernels/vectors.h"

enum {
    LINE = ALIGNMENT / sizeof(double),
    STRIP_COLUMNS = 2 * LINE,
    TALL_STRIP = 128,                   /* repays the sums across lanes that end each tile of a'b */
    SHORT_STRIP = LANES == 4 ? 24 : 32, /* whole tiles and whole lines */
    LINES_AHEAD = 384                   /* covers the wait for memory */
};

#define STRIP_LINES(height) ((height)*STRIP_COLUMNS / LINE)

struct place {
    size_t row, col;
};

struct strips {
    const struct source *source;
    const double *factors;
    size_t rows, cols, height;
    bool by_rows; /* whether neighbours in memory are in one row */
    struct place at, ahead;
    const double *fetching; /* the strip ahead, and its next line */
    size_t line;
    const size_t *offsets; /* of its lines, in bytes */
};

INLINE struct place next_place(const struct strips *s, struct place at)
{
    if (s->by_rows) {
        return at.col + STRIP_COLUMNS < s->cols ? (struct place){at.row, at.col + STRIP_COLUMNS}
                                                : (struct place){at.row + s->height, 0};
    }
    return at.row + s->height < s->rows ? (struct place){at.row + s->height, at.col}
                                        : (struct place){0, at.col + STRIP_COLUMNS};
}

INLINE bool is_inside(const struct strips *s, struct place at)
{
    return at.row < s->rows && at.col < s->cols;
}

/* The last element of each line is fetched, since the strip before shares the line of the first. */
INLINE struct strips open_strips(const struct source *source, const double *factors, size_t rows,
                                 size_t height, size_t *offsets)
{
    const moose_matrix *matrix = &source->matrix;
    struct strips s = {source,
                       factors,
                       rows,
                       matrix->cols,
                       height,
                       .by_rows = matrix->row_stride != 1,
                       .offsets = offsets};
    const size_t run = (s.by_rows ? STRIP_COLUMNS : height) / LINE;
    const size_t stride = (size_t)(s.by_rows ? matrix->row_stride : matrix->col_stride);
    for (size_t line = 0; line < STRIP_LINES(height); line++) {
        offsets[line] = (line / run * stride + line % run * LINE + LINE - 1) * sizeof(double);
    }
    for (size_t lines = 0; lines < LINES_AHEAD; lines += STRIP_LINES(height)) {
        s.ahead = next_place(&s, s.ahead);
    }
    return s;
}

INLINE const double *element_at(const struct strips *s, struct place at)
{
    return source_row(s->source, at.row) + (ptrdiff_t)at.col * s->source->matrix.col_stride;
}

/* Copies the strip in hand, and returns it. */
INLINE struct panel load_strip(struct strips *s, double *room)
{
    struct source part = *s->source;
    part.matrix.data += (ptrdiff_t)s->at.col * part.matrix.col_stride;
    part.first += s->at.row;
    part.centre += s->at.col;
    part.scale += s->at.col;
    const struct panel strip = panel_of(room, min_size(s->height, s->rows - s->at.row),
                                        min_size(STRIP_COLUMNS, s->cols - s->at.col), s->height);
    load(&part, &strip);
    if (s->factors != NULL) {
        scale_rows(&strip, s->factors + s->at.row);
    }
    s->fetching = element_at(s, is_inside(s, s->ahead) ? s->ahead : s->at);
    s->line = 0;
    return strip;
}

INLINE void fetch_line(const struct strips *s, size_t line)
{
    fetch_address((uintptr_t)s->fetching + s->offsets[line]);
}

INLINE void fetch_until(struct strips *s, size_t end)
{
    for (; s->line < min_size(end, STRIP_LINES(s->height)); s->line++) {
        fetch_line(s, s->line);
    }
}

INLINE void leave_strip(struct strips *s)
{
    fetch_until(s, SIZE_MAX);
    s->at = next_place(s, s->at);
    s->ahead = next_place(s, s->ahead);
}

static void add_source_products(const struct panel *a, const struct source *source,
                                const double *factors, const struct panel *out)
{
    _Alignas(ALIGNMENT) double room[TALL_STRIP * STRIP_COLUMNS];
    size_t offsets[STRIP_LINES(TALL_STRIP)];
    const size_t tiles = (a->cols / TILE_COLUMNS + 1) * (STRIP_COLUMNS / PRODUCT_COLUMNS);
    const size_t lines = STRIP_LINES(TALL_STRIP) / tiles + 1;
    for (struct strips s = open_strips(source, factors, a->rows, TALL_STRIP, offsets);
         is_inside(&s, s.at); leave_strip(&s)) {
        const struct panel b = load_strip(&s, room);
        size_t i = 0;
        for (; i + 1 < a->cols; i += TILE_COLUMNS) {
            for (size_t j = 0; j < b.cols; j += PRODUCT_COLUMNS) {
                fetch_until(&s, s.line + lines);
                FOR_WIDTH(min_size(b.cols - j, PRODUCT_COLUMNS), product_tile, TILE_COLUMNS,
                          column(a, i) + s.at.row, a->stride, column(&b, j), b.stride,
                          padded(b.rows), column(out, s.at.col + j) + i, out->stride,
                          take_lines(NULL, 0, 0));
            }
        }
        if (i < a->cols) { /* a lone last column would waste most of a tile */
            double dots[STRIP_COLUMNS] = {0};
            add_dots(&b, column(a, i) + s.at.row, dots);
            for (size_t j = 0; j < b.cols; j++) {
                column(out, s.at.col + j)[i] += dots[j];
            }
        }
    }
}

/* A sum that started from 0 would keep that in a register, and AVX2 has none to spare. */
INLINE void add_term(size_t index, lanes a, lanes b, lanes *sum)
{
    if (index == 0) {
        *sum = a * b;
    } else {
        *sum = multiply_add(a, b, *sum);
    }
}

/* Rows from i and columns from j of the strip `y`. */
INLINE void residual_tile(size_t width, size_t height, const struct residuals *r, struct strips *s,
                          const struct panel *y, size_t i, size_t j)
{
    const size_t row = s->at.row + i;
    const double *right = column(&r->b, s->at.col + j);
    lanes sums[TILE_COLUMNS][TILE_VECTORS] = {{{0}}};
    const size_t first = s->line;
    const size_t lines = TILE_COLUMNS * height * LANES / LINE;
    for (size_t l = 0; l < r->a.cols; l++) {
        if (l < 2 * lines) {
            fetch_line(s, first + l / 2);
        }
        double factors[TILE_COLUMNS];
        UNROLLED (size_t c = 0; c < width; c++) {
            factors[c] = right[c * r->b.stride + l];
        }
        add_tile_terms(0, width, height, column(&r->a, l) + row, factors, sums);
    }
    s->line += min_size(lines, (r->a.cols + 1) / 2);
    fetch_until(s, first + lines);
    UNROLLED (size_t c = 0; c < width; c++) {
        lanes counted = {0}, inflated = {0}, squares = {0}, total = {0};
        UNROLLED (size_t v = 0; v < height; v++) {
            const lanes value = lanes_at(column(y, j + c) + i)[v];
            const lanes square = (value - sums[c][v]) * (value - sums[c][v]);
            add_term(v, square, lanes_at(r->counted + row)[v], &counted);
            add_term(v, square, lanes_at(r->inflation + row)[v], &inflated);
            add_term(v, value, value, &squares);
            add_term(v, value, lanes_at(r->root + row)[v], &total);
        }
        add_lane_sums(counted, inflated, squares, total, column(&r->sums, s->at.col + j + c));
    }
}

INLINE void residual_rows(size_t height, const struct residuals *r, struct strips *s,
                          const struct panel *y, size_t i)
{
    for (size_t j = 0; j < y->cols; j += TILE_COLUMNS) {
        FOR_WIDTH(y->cols - j, residual_tile, height, r, s, y, i, j);
    }
}

static void add_residual_squares(const struct residuals *given, const struct source *source,
                                 const double *factors)
{
    _Alignas(ALIGNMENT) double room[SHORT_STRIP * STRIP_COLUMNS];
    size_t offsets[STRIP_LINES(SHORT_STRIP)];
    const struct residuals r = *given;
    for (struct strips s = open_strips(source, factors, r.a.rows, SHORT_STRIP, offsets);
         is_inside(&s, s.at); leave_strip(&s)) {
        const struct panel y = load_strip(&s, room);
        FOR_ROW_TILES(y.rows, i, residual_rows, &r, &s, &y, i);
    }
}

#endif
