/* Kernels that bring the caller's rows into a panel. */
#ifndef MOOSE_KERNELS_LOADING_H
#define MOOSE_KERNELS_LOADING_H

#include "kernels/tiles.h"

INLINE const double *source_row(const struct source *source, size_t i)
{
    const size_t row = source->index ? source->index[source->first + i] : source->first + i;
    return source->matrix.data + (ptrdiff_t)row * source->matrix.row_stride;
}

INLINE lanes framed(const struct source *source, size_t j, lanes values)
{
    if (source->centre == NULL) {
        return values;
    }
    return (values - source->centre[j]) * source->scale[j];
}

/* Where the values go: to the columns of `out`, or, times their coefficients, onto its only one. */
struct loading {
    struct source source;
    struct panel out;
    const double *coefficients;
};

INLINE void load_columns(const struct loading *l, size_t rows, bool combining)
{
    const struct source *source = &l->source;
    for (size_t j = 0; j < source->matrix.cols; j++) {
        const double *from = source_row(source, 0) + (ptrdiff_t)j * source->matrix.col_stride;
        double *to = column(&l->out, combining ? 0 : j);
        const double centre = source->centre ? source->centre[j] : 0;
        const double scale = source->centre ? source->scale[j] : 1;
        const lanes coefficient = broadcast(combining ? l->coefficients[j] : 0);
        for (size_t i = 0; i < rows; i += LANES) {
            lanes values = (load_unaligned(from + i) - centre) * scale;
            if (combining) {
                values = multiply_add(values, coefficient, *lanes_at(to + i));
            }
            *lanes_at(to + i) = values;
        }
    }
}

/* `sum` is NULL unless combining. */
INLINE void put_lanes(const struct loading *l, size_t i, size_t j, lanes raw, lanes *sum)
{
    const lanes values = framed(&l->source, j, raw);
    if (sum != NULL) {
        *sum = multiply_add(values, broadcast(l->coefficients[j]), *sum);
    } else {
        *lanes_at(column(&l->out, j) + i) = values;
    }
}

INLINE void load_square(const struct loading *l, const double *const row[LANES], size_t i, size_t j,
                        size_t width, lanes *sum)
{
    lanes square[LANES];
    UNROLLED (size_t r = 0; r < LANES; r++) {
        square[r] = width == LANES ? load_unaligned(row[r] + j) : load_first(row[r] + j, width);
    }
    transpose(square);
    UNROLLED (size_t c = 0; c < LANES; c++) {
        if (c < width) {
            put_lanes(l, i, j + c, square[c], sum);
        }
    }
}

INLINE void load_lanes(const struct loading *l, const double *const row[LANES], size_t i,
                       lanes *sum)
{
    const ptrdiff_t step = l->source.matrix.col_stride;
    const size_t cols = l->source.matrix.cols;
    size_t j = 0;
    for (; step == 1 && j + LANES <= cols; j += LANES) {
        load_square(l, row, i, j, LANES, sum);
    }
    if (step == 1 && j + 2 < cols) {
        load_square(l, row, i, j, cols - j, sum);
        return;
    }
    for (; j < cols; j++) {
        lanes gathered = {0};
        UNROLLED (size_t r = 0; r < LANES; r++) {
            gathered[r] = row[r][(ptrdiff_t)j * step];
        }
        put_lanes(l, i, j, gathered, sum);
    }
}

/* A vector's worth of rows at a time. The last row stands in for any that are missing. */
INLINE void load_rows(const struct loading *l, size_t first, size_t end, bool combining)
{
    for (size_t i = first; i < end; i += LANES) {
        const double *row[LANES];
        if (i + LANES <= end && l->source.index == NULL) {
            const double *start = source_row(&l->source, i);
            UNROLLED (size_t r = 0; r < LANES; r++) {
                row[r] = start + (ptrdiff_t)r * l->source.matrix.row_stride;
            }
        } else {
            UNROLLED (size_t r = 0; r < LANES; r++) {
                row[r] = source_row(&l->source, min_size(i + r, end - 1));
            }
        }
        lanes sum = combining ? *lanes_at(l->out.data + i) : (lanes){0};
        load_lanes(l, row, i, combining ? &sum : NULL);
        if (combining) {
            *lanes_at(l->out.data + i) = sum;
        }
    }
}

INLINE void load_panel(const struct loading *l, bool combining)
{
    const struct panel *out = &l->out;
    const size_t whole = out->rows / LANES * LANES;
    const bool by_columns = l->source.index == NULL && l->source.matrix.row_stride == 1;
    if (l->source.matrix.cols == 0) {
        return;
    }
    if (by_columns) {
        load_columns(l, whole, combining);
    }
    load_rows(l, by_columns ? whole : 0, out->rows, combining);
    for (size_t i = whole; i < padded(out->rows); i += LANES) {
        const lane_bits kept = (lane_bits)(LANE_NUMBERS + (double)i < (double)out->rows);
        for (size_t j = 0; j < out->cols; j++) {
            lanes *values = lanes_at(column(out, j) + i);
            *values = i < out->rows ? (lanes)(kept & (lane_bits)*values) : (lanes){0};
        }
    }
}

/* The structs are copied, so that no store can alias them. */
static void load(const struct source *source, const struct panel *out)
{
    struct loading loading = {*source, *out, NULL};
    loading.source.matrix.cols = out->cols;
    load_panel(&loading, false);
}

static void add_source_combination(const struct source *source, const double *coefficients,
                                   const struct panel *out)
{
    load_panel(&(struct loading){*source, *out, coefficients}, true);
}

/* Every step of a row's hash is one to one, so a change to any single value always changes it. */
INLINE lane_bits frame_tile(size_t height, const struct panel *raw, const double *centre,
                            const double *scale, const double *weights, size_t in_order,
                            const struct panel *out, size_t i)
{
    lane_bits hashes[TILE_VECTORS];
    UNROLLED (size_t v = 0; v < height; v++) {
        hashes[v] = (lane_bits)lanes_at(weights + i)[v];
    }
    for (size_t turn = 0; turn < raw->cols; turn++) {
        const size_t j = turn < in_order ? turn : 2 * in_order + 1 - turn;
        const lanes from = broadcast(centre[j]);
        const lanes times = broadcast(scale[j]);
        UNROLLED (size_t v = 0; v < height; v++) {
            const lanes values = lanes_at(column(raw, j) + i)[v];
            hashes[v] =
                (hashes[v] ^ (hashes[v] >> 29)) * UINT64_C(0xBF58476D1CE4E5B9) + (lane_bits)values;
            lanes_at(column(out, j) + i)[v] = (values - from) * times;
        }
    }
    lane_bits total = {0};
    UNROLLED (size_t v = 0; v < height; v++) {
        const lane_bits hash = (hashes[v] ^ (hashes[v] >> 32)) * UINT64_C(0x94D049BB133111EB);
        total += (hash ^ (hash >> 31)) & (lane_bits)(lanes_at(weights + i)[v] != 0);
    }
    return total;
}

static uint64_t frame_rows(const struct panel *given_raw, const double *centre, const double *scale,
                           const double *weights, bool swapped, const struct panel *given_out)
{
    const struct panel raw = *given_raw;
    const struct panel out = *given_out;
    const size_t in_order = swapped ? raw.cols - 2 : raw.cols;
    lane_bits total = {0};
    FOR_ROW_TILES(raw.rows, i, total += frame_tile, &raw, centre, scale, weights, in_order, &out,
                  i);
    for (size_t i = raw.rows; i < padded(raw.rows); i++) {
        for (size_t j = 0; j < raw.cols; j++) {
            column(&out, j)[i] = 0;
        }
    }
    uint64_t sum = 0;
    UNROLLED (size_t l = 0; l < LANES; l++) {
        sum += total[l];
    }
    return sum;
}

#endif
