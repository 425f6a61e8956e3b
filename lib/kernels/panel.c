#include "kernels/panel.h"

#include "base/watch.h"
#include "kernels/kernels.h"
#include "kernels/lapack.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    TRANSPOSED_COLUMNS = 32, /* at a time, so that whole cache lines are written */
    SLICE_REPORTS = 10,      /* a slice of a large product takes about a tenth of a second */
    LEAST_SLICE = 256,       /* rows or columns; BLAS is slower on fewer */
    UNWATCHED_SHARE = 4096   /* a product this much smaller than the work between reports */
};

static atomic_size_t wide_from = WIDE_COLUMNS;

bool moose__is_wide(size_t cols)
{
    return cols >= atomic_load_explicit(&wide_from, memory_order_relaxed);
}

void moose__force_wide_from(size_t cols)
{
    wide_from = cols;
}

/* Thin products are bound by memory, where BLAS has nothing to add. */
static bool wide(const struct panel *a, size_t other_cols)
{
    return (a->on_blas || moose__is_wide(a->cols)) && other_cols > COLUMN_GROUP && a->rows > 0;
}

void moose__copy_panel(const struct panel *from, const struct panel *to)
{
    if (from->cols > 0) {
        memcpy(to->data, from->data, from->stride * from->cols * sizeof(double));
    }
}

void moose__clear_panel(const struct panel *panel)
{
    if (panel->cols > 0) {
        (void)moose__clear(panel->data, panel->stride * panel->cols * sizeof(double));
    }
}

void moose__copy_triangle(const struct panel *from, const struct panel *to)
{
    for (size_t j = 0; j < to->cols; j++) {
        memcpy(column(to, j), column(from, j), (j + 1) * sizeof(double));
    }
}

void moose__transpose(const struct panel *from, const struct panel *to)
{
    for (size_t first = 0;
         first < from->cols && CARRY_ON(TRANSPOSED_COLUMNS * from->rows) == MOOSE_OK;
         first += TRANSPOSED_COLUMNS) {
        const size_t end = min_size(first + TRANSPOSED_COLUMNS, from->cols);
        for (size_t i = 0; i < from->rows; i++) {
            for (size_t j = first; j < end; j++) {
                column(to, i)[j] = column(from, j)[i];
            }
        }
    }
}

void moose__mirror(const struct panel *square)
{
    for (size_t first = 0; first < square->cols; first += TRANSPOSED_COLUMNS) {
        const size_t end = min_size(first + TRANSPOSED_COLUMNS, square->cols);
        for (size_t i = 0; i < end; i++) {
            for (size_t j = max_size(first, i + 1); j < end; j++) {
                column(square, i)[j] = column(square, j)[i];
            }
        }
    }
}

double moose__symmetric_squares(const struct panel *upper, double scale)
{
    double sum = 0;
    for (size_t j = 0; j < upper->cols; j++) {
        for (size_t i = 0; i <= j; i++) {
            const double element = column(upper, j)[i] * scale;
            sum += (i == j ? 1 : 2) * element * element;
        }
    }
    return sum;
}

void moose__add_array(const double *part, size_t count, double *total)
{
    moose__kernels()->add_combination(PANEL(part, count, 1, count), &(double){1}, total);
}

/* Takes `count` rows or columns, each of so many flops, in slices that can be cancelled. */
struct slices {
    size_t count;
    double flops;
    size_t first, size; /* of the one in hand */
};

static inline bool next_slice(struct slices *s)
{
    s->first += s->size;
    s->size = s->count - s->first;
    if (s->size == 0) {
        return false;
    }
    const double work = (double)s->size * s->flops;
    if (work * UNWATCHED_SHARE < report_flops()) {
        return true;
    }
    const double least = fmin(LEAST_SLICE, report_flops());
    const double slices =
        ceil(fmin(work / (SLICE_REPORTS * report_flops()), (double)s->size / least));
    s->size = min_size(s->size, padded((size_t)ceil((double)s->size / slices)));
    return moose__carry_on((double)s->size * s->flops);
}

static inline struct slices by_rows(const struct panel *a, size_t flops_per_element)
{
    return (struct slices){a->rows, (double)a->cols * (double)flops_per_element, 0, 0};
}

static inline struct panel rows_of(const struct panel *a, const struct slices *s)
{
    return (struct panel){a->data + s->first, s->size, a->cols, a->stride, a->ahead, a->on_blas};
}

void moose__add_gram(const struct panel *a, const struct panel *out)
{
    for (struct slices s = by_rows(a, a->cols); next_slice(&s);) {
        const struct panel part = rows_of(a, &s);
        if (wide(a, a->cols)) {
            moose__blas_add_gram(&part, out);
        } else {
            moose__kernels()->add_products(&part, &part, true, out);
        }
    }
}

void moose__add_products(const struct panel *a, const struct panel *b, const struct panel *out)
{
    for (struct slices s = by_rows(a, 2 * b->cols); next_slice(&s);) {
        const struct panel left = rows_of(a, &s);
        const struct panel right = rows_of(b, &s);
        if (wide(a, b->cols)) {
            moose__blas_add_products(&left, &right, out);
        } else {
            moose__kernels()->add_products(&left, &right, false, out);
        }
    }
}

void moose__apply_triangle(const struct panel *a, const struct panel *triangle)
{
    for (struct slices s = by_rows(a, a->cols); next_slice(&s);) {
        const struct panel part = rows_of(a, &s);
        if (wide(a, a->cols)) {
            moose__blas_apply_triangle(&part, triangle);
        } else {
            moose__kernels()->apply_triangle(&part, triangle, NULL);
        }
    }
}

void moose__apply_bordered(const struct panel *a, const struct panel *triangle,
                           const double *border)
{
    for (struct slices s = by_rows(a, a->cols); next_slice(&s);) {
        const struct panel part = rows_of(a, &s);
        if (wide(a, a->cols)) {
            const struct panel leading = columns(&part, 0, a->cols - 1);
            moose__kernels()->add_combination(&leading, border, column(&part, leading.cols));
            moose__blas_apply_triangle(&leading, triangle);
        } else {
            moose__kernels()->apply_triangle(&part, triangle, border);
        }
    }
}

void moose__congruence(const struct panel *matrix, const struct panel *triangle,
                       const struct panel *out)
{
    moose__mirror(matrix);
    moose__apply_triangle(matrix, triangle);
    moose__transpose(matrix, out);
    moose__apply_triangle(out, triangle);
}

void moose__multiply(const struct panel *a, const struct panel *b, const struct panel *out)
{
    for (struct slices s = {b->cols, 2 * (double)a->rows * (double)a->cols, 0, 0};
         next_slice(&s);) {
        const struct panel right = columns(b, s.first, s.size);
        const struct panel part = columns(out, s.first, s.size);
        if (wide(a, b->cols)) {
            moose__blas_multiply(a, &right, &part);
        } else {
            moose__kernels()->multiply(a, &right, &part);
        }
    }
}

void moose__make_quadratic_form(const struct panel *matrix, const double *mask)
{
    for (size_t j = 0; j < matrix->cols; j++) {
        double *values = column(matrix, j);
        for (size_t i = 0; i < matrix->stride; i++) {
            values[i] = i <= j && mask[i] != 0 && mask[j] != 0 ? values[i] : 0;
        }
        values[j] /= 2;
    }
}

void moose__expand_quadratic_form(const struct panel *form, const struct panel *out)
{
    moose__copy_panel(form, out);
    moose__mirror(out);
    for (size_t j = 0; j < out->cols; j++) {
        column(out, j)[j] *= 2;
    }
}

void moose__quadratic(const struct panel *a, const struct panel *form, double *spare, double *out)
{
    const struct kernels *kernels = moose__kernels();
    if (!wide(a, a->cols)) {
        for (struct slices s = by_rows(a, a->cols); next_slice(&s);) {
            const struct panel part = rows_of(a, &s);
            kernels->quadratic(&part, form, out + s.first);
        }
        return;
    }
    struct panel product = panel_of(spare, a->rows, a->cols, a->stride);
    moose__copy_panel(a, &product);
    product.on_blas = true;
    moose__apply_triangle(&product, form);
    kernels->row_products(a, &product, NULL, out);
    for (size_t i = 0; i < a->rows; i++) {
        out[i] *= 2;
    }
}
