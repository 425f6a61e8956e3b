#include "kernels/panel.h"

#include "kernels/kernels.h"
#include "kernels/lapack.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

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
        memset(panel->data, 0, panel->stride * panel->cols * sizeof(double));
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
    for (size_t j = 0; j < from->cols; j++) {
        for (size_t i = 0; i < from->rows; i++) {
            column(to, i)[j] = column(from, j)[i];
        }
    }
}

void moose__mirror(const struct panel *square)
{
    for (size_t j = 0; j < square->cols; j++) {
        for (size_t i = 0; i < j; i++) {
            column(square, i)[j] = column(square, j)[i];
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

bool moose__all_finite(const double *values, size_t count)
{
    double zero = 0; /* NaN once it has met NaN or infinity */
#pragma omp simd reduction(+ : zero)
    for (size_t i = 0; i < count; i++) {
        zero += 0 * values[i];
    }
    return !isnan(zero);
}

void moose__add_array(const double *part, size_t count, double *total)
{
    moose__kernels()->add_combination(PANEL(part, count, 1, count), &(double){1}, total);
}

void moose__add_gram(const struct panel *a, const struct panel *out)
{
    if (wide(a, a->cols)) {
        moose__blas_add_gram(a, out);
    } else {
        moose__kernels()->add_products(a, a, true, out);
    }
}

void moose__add_products(const struct panel *a, const struct panel *b, const struct panel *out)
{
    if (wide(a, b->cols)) {
        moose__blas_add_products(a, b, out);
    } else {
        moose__kernels()->add_products(a, b, false, out);
    }
}

void moose__apply_triangle(const struct panel *a, const struct panel *triangle)
{
    if (wide(a, a->cols)) {
        moose__blas_apply_triangle(a, triangle);
    } else {
        moose__kernels()->apply_triangle(a, triangle, NULL);
    }
}

void moose__apply_bordered(const struct panel *a, const struct panel *triangle,
                           const double *border)
{
    if (wide(a, a->cols)) {
        const struct panel leading = columns(a, 0, a->cols - 1);
        moose__kernels()->add_combination(&leading, border, column(a, leading.cols));
        moose__blas_apply_triangle(&leading, triangle);
    } else {
        moose__kernels()->apply_triangle(a, triangle, border);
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
    if (wide(a, b->cols)) {
        moose__blas_multiply(a, b, out);
    } else {
        moose__kernels()->multiply(a, b, out);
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
        kernels->quadratic(a, form, out);
        return;
    }
    const struct panel product = panel_of(spare, a->rows, a->cols, a->stride);
    moose__copy_panel(a, &product);
    moose__blas_apply_triangle(&product, form);
    kernels->row_products(a, &product, NULL, out);
    for (size_t i = 0; i < a->rows; i++) {
        out[i] *= 2;
    }
}
