/* The kernels of kernels.h. A file defines LANES, KERNELS and KERNELS_ISA, then includes this.
 *
 * Vectors run along the rows of a panel, so no kernel cares how many columns there are. The two
 * that carry the arithmetic, add_products and multiply, keep a tile of sums in registers. */
#include "base/views.h"
#include "numeric/kernels.h"
#include "numeric/lanes.h"
#include "numeric/lookahead.h"

enum {
    TILE_COLUMNS = COLUMN_GROUP,
    /* Tiles are as large as the registers allow: 32 with AVX-512, otherwise 16. */
    PRODUCT_COLUMNS = LANES == 8 ? 4 : 2,
    TILE_VECTORS = LANES == 8 ? 4 : 2,
    MAP_VECTORS = MAP_GROUP / LANES,
    TILE_ROWS = TILE_VECTORS * LANES,
    /* Doubles of a wide panel that are reused while they are in the second-level cache. */
    CACHED_CHUNK = 1 << 15,
    /* Memory delivers a cache line in the time of about this many vector multiplications. */
    PRODUCTS_PER_LINE = 10
};

/* Calls a tile with its width, from 1 to 4, as a constant. */
#define FOR_WIDTH(width, tile, ...)                                                                \
    do {                                                                                           \
        if ((width) >= 4) {                                                                        \
            tile(4, __VA_ARGS__);                                                                  \
        } else if ((width) == 3) {                                                                 \
            tile(3, __VA_ARGS__);                                                                  \
        } else if ((width) == 2) {                                                                 \
            tile(2, __VA_ARGS__);                                                                  \
        } else {                                                                                   \
            tile(1, __VA_ARGS__);                                                                  \
        }                                                                                          \
    } while (0)

/* Loading */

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

static void scale_rows(const struct panel *given, const double *factors)
{
    const struct panel a = *given;
    for (size_t j = 0; j < a.cols; j++) {
        for (size_t i = 0; i < padded(a.rows); i += LANES) {
            const lanes factor = *lanes_at(factors + i);
            lanes *values = lanes_at(column(&a, j) + i);
            *values = choose((lane_bits)(factor != 0), *values * factor, (lanes){0});
        }
    }
}

/* panel' times panel */

/* Four columns of a against `width` of b. On the diagonal, column c of b meets only the columns of
 * a up to `diagonal` + c. */
INLINE void product_tile(size_t width, size_t diagonal, const double *a, size_t a_stride,
                         const double *b, size_t b_stride, size_t rows, double *out,
                         size_t out_stride)
{
    lanes sums[PRODUCT_COLUMNS][TILE_COLUMNS] = {{{0}}};
    for (size_t i = 0; i < rows; i += LANES) {
        lanes left[TILE_COLUMNS];
        UNROLLED (size_t r = 0; r < TILE_COLUMNS; r++) {
            left[r] = *lanes_at(a + r * a_stride + i);
        }
        UNROLLED (size_t c = 0; c < PRODUCT_COLUMNS; c++) {
            UNROLLED (size_t r = 0; r < TILE_COLUMNS; r++) {
                if (c < width && r <= diagonal + c) {
                    sums[c][r] = multiply_add(left[r], *lanes_at(b + c * b_stride + i), sums[c][r]);
                }
            }
        }
    }
    UNROLLED (size_t c = 0; c < PRODUCT_COLUMNS; c++) {
        if (c < width) {
            add_lane_sums(sums[c][0], sums[c][1], sums[c][2], sums[c][3], out + c * out_stride);
        }
    }
}

/* Columns `first` to `last` of a against `width` of b from j. */
INLINE void product_columns(size_t width, const struct panel *a, size_t first, size_t last,
                            const struct panel *b, size_t j, bool upper, const struct panel *out)
{
    const size_t rows = padded(a->rows);
    const size_t lines = rows / LANES * TILE_COLUMNS * width / PRODUCTS_PER_LINE;
    const size_t diagonal = upper ? j / TILE_COLUMNS * TILE_COLUMNS : SIZE_MAX;
    for (size_t i = first; i < last && i <= diagonal; i += TILE_COLUMNS) {
        double *tile = column(out, j) + i;
        fetch_lines(a->ahead, lines);
        if (i < diagonal) {
            product_tile(width, TILE_COLUMNS, column(a, i), a->stride, column(b, j), b->stride,
                         rows, tile, out->stride);
        } else if (j == diagonal) {
            product_tile(width, 0, column(a, i), a->stride, column(b, j), b->stride, rows, tile,
                         out->stride);
        } else {
            product_tile(width, PRODUCT_COLUMNS, column(a, i), a->stride, column(b, j), b->stride,
                         rows, tile, out->stride);
        }
    }
}

static void add_products(const struct panel *a, const struct panel *b, bool upper,
                         const struct panel *out)
{
    const size_t chunk = round_up(CACHED_CHUNK / (a->rows + 1) + 1, TILE_COLUMNS);
    for (size_t first = 0; first < a->cols; first += chunk) {
        const size_t last = min_size(first + chunk, a->cols);
        for (size_t j = upper ? first : 0; j < b->cols; j += PRODUCT_COLUMNS) {
            FOR_WIDTH(min_size(b->cols - j, PRODUCT_COLUMNS), product_columns, a, first, last, b, j,
                      upper, out);
        }
    }
}

/* panel times matrix */

struct multiplication {
    struct panel a, b, out;
    bool triangle;
};

/* Columns j to j + width of a b, for `height` vectors of rows from i. They are stored, or, for a
 * quadratic form, multiplied by the same part of a and added up along each row. */
INLINE void multiply_tile(size_t width, size_t height, const struct multiplication *m, size_t i,
                          size_t j, bool quadratic)
{
    const size_t depth = m->triangle ? j + width : m->a.cols;
    const double *right = column(&m->b, j);
    fetch_lines(m->a.ahead, depth * TILE_COLUMNS * height / PRODUCTS_PER_LINE);
    lanes sums[TILE_COLUMNS][TILE_VECTORS] = {{{0}}};
    for (size_t l = 0; l < depth; l++) {
        const lanes *left = lanes_at(column(&m->a, l) + i);
        UNROLLED (size_t c = 0; c < width; c++) {
            const lanes factor = broadcast(right[c * m->b.stride + l]);
            UNROLLED (size_t v = 0; v < height; v++) {
                sums[c][v] = multiply_add(left[v], factor, sums[c][v]);
            }
        }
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
    const size_t rows = padded(m->a.rows);
    size_t i = 0;
    for (; i + TILE_ROWS <= rows; i += TILE_ROWS) {
        multiply_rows(TILE_VECTORS, m, i, quadratic);
    }
    for (; i < rows; i += LANES) {
        multiply_rows(1, m, i, quadratic);
    }
}

static void multiply(const struct panel *a, const struct panel *b, bool triangle,
                     const struct panel *out)
{
    multiply_panel(&(struct multiplication){*a, *b, *out, triangle}, false);
}

static void quadratic(const struct panel *a, const struct panel *form, double *out)
{
    memset(out, 0, padded(a->rows) * sizeof *out);
    multiply_panel(&(struct multiplication){*a, columns(form, 0, a->cols), {.data = out}, true},
                   true);
}

/* panel and vector */

static void row_products(const struct panel *given_a, const struct panel *given_b,
                         const double *mask, double *out)
{
    const struct panel a = *given_a;
    const struct panel b = *given_b;
    for (size_t i = 0; i < padded(a.rows); i += LANES) {
        lanes sum = {0};
        for (size_t j = 0; j < a.cols; j++) {
            lanes left = *lanes_at(column(&a, j) + i);
            if (mask != NULL) {
                left *= mask[j];
            }
            sum = multiply_add(left, *lanes_at(column(&b, j) + i), sum);
        }
        *lanes_at(out + i) = sum;
    }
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

/* Dot2 of Ogita, Rump and Oishi (2005). */
INLINE void twofold_tile(size_t height, const struct twofold_combination *c, size_t i)
{
    lanes sums[TILE_VECTORS] = {{0}};
    lanes errors[TILE_VECTORS] = {{0}};
    for (size_t j = 0; j < c->a.cols; j++) {
        if (c->coefficients[j] == 0) {
            continue;
        }
        const lanes factor = broadcast(c->coefficients[j]);
        const lanes factor_low = broadcast(c->coefficients_low ? c->coefficients_low[j] : 0);
        UNROLLED (size_t v = 0; v < height; v++) {
            const lanes value = lanes_at(column(&c->a, j) + i)[v];
            const lanes product = value * factor;
            lanes small = multiply_add(value, factor_low, fused(value, factor, -product));
            if (c->a_low.data != NULL) {
                small = multiply_add(lanes_at(column(&c->a_low, j) + i)[v], factor, small);
            }
            sums[v] = add_exactly(sums[v], product, &small);
            errors[v] += small;
        }
    }
    UNROLLED (size_t v = 0; v < height; v++) {
        lanes low = {0};
        lanes_at(c->out + i)[v] = add_exactly(sums[v], errors[v], &low);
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
    size_t i = 0;
    for (; i + TILE_ROWS <= padded(c.a.rows); i += TILE_ROWS) {
        twofold_tile(TILE_VECTORS, &c, i);
    }
    for (; i < padded(c.a.rows); i += LANES) {
        twofold_tile(1, &c, i);
    }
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

/* Every step of a row's hash is one to one, so a change to any single value always changes it. */
INLINE lane_bits frame_tile(size_t height, const struct panel *raw, const double *centre,
                            const double *scale, const double *weights, const struct panel *out,
                            size_t i)
{
    lane_bits hashes[TILE_VECTORS];
    UNROLLED (size_t v = 0; v < height; v++) {
        hashes[v] = (lane_bits)lanes_at(weights + i)[v];
    }
    for (size_t j = 0; j < raw->cols; j++) {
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
                           const double *weights, const struct panel *given_out)
{
    const struct panel raw = *given_raw;
    const struct panel out = *given_out;
    lane_bits total = {0};
    size_t i = 0;
    for (; i + TILE_ROWS <= padded(raw.rows); i += TILE_ROWS) {
        total += frame_tile(TILE_VECTORS, &raw, centre, scale, weights, &out, i);
    }
    for (; i < padded(raw.rows); i += LANES) {
        total += frame_tile(1, &raw, centre, scale, weights, &out, i);
    }
    for (i = raw.rows; i < padded(raw.rows); i++) {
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

/* one row */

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

const struct kernels KERNELS = {
    .isa = KERNELS_ISA,
    .load = load,
    .scale_rows = scale_rows,
    .add_products = add_products,
    .multiply = multiply,
    .quadratic = quadratic,
    .row_products = row_products,
    .add_dots = add_dots,
    .add_combination = add_combination,
    .combine_twofold = combine_twofold,
    .widen = widen,
    .frame_rows = frame_rows,
    .apply_row = apply_row,
};
