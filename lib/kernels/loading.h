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

INLINE void load_columns(const struct source *source, size_t rows, const struct panel *out)
{
    for (size_t j = 0; j < out->cols; j++) {
        const double *from = source_row(source, 0) + (ptrdiff_t)j * source->matrix.col_stride;
        double *to = column(out, j);
        const double centre = source->centre ? source->centre[j] : 0;
        const double scale = source->centre ? source->scale[j] : 1;
        for (size_t i = 0; i < rows; i += LANES) {
            *lanes_at(to + i) = (load_unaligned(from + i) - centre) * scale;
        }
    }
}

INLINE void load_square(const struct source *source, const double *const row[LANES], size_t j,
                        size_t width, double *to, size_t stride)
{
    lanes square[LANES];
    UNROLLED (size_t l = 0; l < LANES; l++) {
        square[l] = width == LANES ? load_unaligned(row[l] + j) : load_first(row[l] + j, width);
    }
    transpose(square);
    UNROLLED (size_t l = 0; l < LANES; l++) {
        if (l < width) {
            *lanes_at(to + (j + l) * stride) = framed(source, j + l, square[l]);
        }
    }
}

INLINE void load_rows(const struct source *source, size_t rows, const struct panel *out)
{
    const ptrdiff_t step = source->matrix.col_stride;
    for (size_t i = 0; i < rows; i += LANES) {
        const double *row[LANES];
        UNROLLED (size_t l = 0; l < LANES; l++) {
            row[l] = source_row(source, i + l);
        }
        size_t j = 0;
        for (; step == 1 && j + LANES <= out->cols; j += LANES) {
            load_square(source, row, j, LANES, out->data + i, out->stride);
        }
        if (step == 1 && j + 2 < out->cols) {
            load_square(source, row, j, out->cols - j, out->data + i, out->stride);
            continue;
        }
        for (; j < out->cols; j++) {
            lanes gathered = {0};
            UNROLLED (size_t l = 0; l < LANES; l++) {
                gathered[l] = row[l][(ptrdiff_t)j * step];
            }
            *lanes_at(column(out, j) + i) = framed(source, j, gathered);
        }
    }
}

static void load(const struct source *given, const struct panel *given_out)
{
    /* Copies, which the stores below cannot alias. */
    const struct source source = *given;
    const struct panel out = *given_out;
    const size_t whole = out.rows / LANES * LANES;
    if (out.cols == 0) {
        return;
    }
    if (source.index == NULL && source.matrix.row_stride == 1) {
        load_columns(&source, whole, &out);
    } else {
        load_rows(&source, whole, &out);
    }
    for (size_t j = 0; j < out.cols && whole < padded(out.rows); j++) {
        for (size_t i = whole; i < padded(out.rows); i += LANES) {
            *lanes_at(column(&out, j) + i) = (lanes){0};
        }
        for (size_t i = whole; i < out.rows; i++) {
            const double value = source_row(&source, i)[(ptrdiff_t)j * source.matrix.col_stride];
            column(&out, j)[i] = framed(&source, j, broadcast(value))[0];
        }
    }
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
