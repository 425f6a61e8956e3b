#include "base/views.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* Eight terabytes a column, or half of 32-bit memory. Below this, counts are exact as doubles and
 * products cannot wrap. */
static const int ROW_BITS = SIZE_MAX > UINT32_MAX ? 40 : 28;

/* Quantile functions lose their accuracy in thinner tails than this leaves. */
static const double MAX_LEVEL = 1 - 1e-9;

/* A computed inverse is asymmetric by about 1e-16 times its condition number, and a product in
 * single precision by 1e-7. A mistake, such as passing a triangle, is far above either. */
static const double SYMMETRY_TOLERANCE = 1e-5;

static moose_status check_extent(size_t count, ptrdiff_t stride, const char *name)
{
    const size_t step = stride < 0 ? -(size_t)stride : (size_t)stride;
    if (count > (size_t)1 << ROW_BITS) {
        return FAIL(MOOSE_ERROR_LIMIT, "%s has %zu rows, but the limit is 2^%d", name, count,
                    ROW_BITS);
    }
    if (count > 1 && saturating_product(count - 1, step) > PTRDIFF_MAX / 2 / sizeof(double)) {
        return FAIL(MOOSE_ERROR_LIMIT, "%s has a stride of %td, which overflows an address", name,
                    stride);
    }
    return MOOSE_OK;
}

static moose_status check_data(const double *data, bool empty, const char *name)
{
    if (data == NULL && !empty) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%s->data is NULL", name);
    }
    return MOOSE_OK;
}

moose_status moose__check_vector(const moose_vector *vector, const char *name)
{
    if (vector == NULL) {
        return FAIL_NULL(name);
    }
    TRY(check_extent(vector->size, vector->stride, name));
    return check_data(vector->data, vector->size == 0, name);
}

static moose_status check_matrix(const moose_matrix *matrix, size_t limit, const char *name)
{
    if (matrix == NULL) {
        return FAIL_NULL(name);
    }
    if (matrix->cols > limit) {
        return FAIL(MOOSE_ERROR_LIMIT, "%s has %zu columns, but the limit is %zu", name,
                    matrix->cols, limit);
    }
    TRY(check_extent(matrix->rows, matrix->row_stride, name));
    TRY(check_extent(matrix->cols, matrix->col_stride, name));
    return check_data(matrix->data, matrix->rows == 0 || matrix->cols == 0, name);
}

moose_status moose__check_matrix(const moose_matrix *matrix, const char *name)
{
    return check_matrix(matrix, MAX_COLUMNS, name);
}

static moose_status check_companion(const moose_vector *vector, size_t rows, const char *name)
{
    if (vector == NULL) {
        return MOOSE_OK;
    }
    TRY(moose__check_vector(vector, name));
    if (vector->size != rows) {
        return FAIL(MOOSE_ERROR_SHAPE, "%s has %zu rows but x has %zu", name, vector->size, rows);
    }
    return MOOSE_OK;
}

static moose_status sample_within(size_t limit, const moose_matrix *x, const moose_vector *y,
                                  const moose_vector *weights, struct sample *sample)
{
    TRY(check_matrix(x, limit, "x"));
    TRY(check_companion(y, x->rows, "y"));
    TRY(check_companion(weights, x->rows, "weights"));
    *sample = (struct sample){.x = x, .y = y, .weights = weights, .count = x->rows};
    return MOOSE_OK;
}

moose_status moose__sample(const moose_matrix *x, const moose_vector *y,
                           const moose_vector *weights, struct sample *sample)
{
    return sample_within(MAX_COLUMNS, x, y, weights, sample);
}

static moose_status check_has_rows(const struct sample *sample)
{
    return sample->count > 0 ? MOOSE_OK : FAIL(MOOSE_ERROR_SHAPE, "x has no rows");
}

moose_status moose__training_sample(const moose_matrix *x, const moose_vector *y,
                                    const moose_vector *weights, struct sample *sample)
{
    TRY(moose__sample(x, y, weights, sample));
    REQUIRE(y);
    return check_has_rows(sample);
}

moose_status moose__wide_sample(const moose_matrix *x, const moose_vector *y,
                                const moose_vector *weights, struct sample *sample)
{
    TRY(sample_within(MAX_WIDE_COLUMNS, x, y, weights, sample));
    REQUIRE(y);
    return check_has_rows(sample);
}

moose_status moose__test_sample(const moose_matrix *x, const moose_vector *weights,
                                size_t predictors, struct sample *sample)
{
    TRY(sample_within(MAX_WIDE_COLUMNS, x, NULL, weights, sample));
    if (x->cols != predictors) {
        return FAIL(MOOSE_ERROR_SHAPE, "x has %zu columns but the model has %zu predictors",
                    x->cols, predictors);
    }
    return check_has_rows(sample);
}

static const char *describe(double value)
{
    if (isnan(value)) {
        return "NaN";
    }
    return isinf(value) ? "infinite" : "negative";
}

static moose_status refuse_element(const moose_vector *vector, size_t i, const char *name)
{
    return FAIL(MOOSE_ERROR_VALUE, "%s[%zu] is %s", name, i, describe(vector_at(vector, i)));
}

/* On the bits, where an exponent of all ones carries into the sign. A sum would wait for itself. */
bool moose__all_finite(const double *values, size_t count)
{
    uint64_t carries = 0;
#pragma omp simd reduction(| : carries)
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        carries |= (bits & UINT64_C(0x7FF) << 52) + (UINT64_C(1) << 52);
    }
    return carries >> 63 == 0;
}

static moose_status check_finite_row(const moose_matrix *matrix, size_t i, const char *name)
{
    for (size_t j = 0; j < matrix->cols; j++) {
        const double value = matrix_at(matrix, i, j);
        if (!isfinite(value)) {
            return FAIL(MOOSE_ERROR_VALUE, "%s[%zu][%zu] is %s", name, i, j, describe(value));
        }
    }
    return MOOSE_OK;
}

moose_status moose__check_values(const struct sample *sample, size_t first, size_t count)
{
    for (size_t position = first; position < first + count; position++) {
        const size_t i = sample_row(sample, position);
        const double weight = weight_at(sample->weights, i);
        if (!isfinite(weight) || weight < 0) {
            return refuse_element(sample->weights, i, "weights");
        }
        if (weight == 0) {
            continue;
        }
        TRY(check_finite_row(sample->x, i, "x"));
        if (sample->y != NULL && !isfinite(vector_at(sample->y, i))) {
            return refuse_element(sample->y, i, "y");
        }
    }
    return MOOSE_OK;
}

moose_status moose__check_finite_matrix(const moose_matrix *matrix, const char *name)
{
    for (size_t i = 0; i < matrix->rows; i++) {
        TRY(check_finite_row(matrix, i, name));
    }
    return MOOSE_OK;
}

moose_status moose__check_finite_vector(const moose_vector *vector, const char *name)
{
    for (size_t i = 0; i < vector->size; i++) {
        if (!isfinite(vector_at(vector, i))) {
            return refuse_element(vector, i, name);
        }
    }
    return MOOSE_OK;
}

moose_status moose__symmetric_element(const moose_matrix *matrix, size_t i, size_t j, double scale,
                                      const char *name, double *element)
{
    const double own = matrix_at(matrix, i, j);
    const double mirrored = matrix_at(matrix, j, i);
    if (!isfinite(own) || !isfinite(mirrored)) {
        return FAIL(MOOSE_ERROR_VALUE, "%s[%zu][%zu] is not finite", name, isfinite(own) ? j : i,
                    isfinite(own) ? i : j);
    }
    if (fabs(mirrored - own) > SYMMETRY_TOLERANCE * scale) {
        return FAIL(MOOSE_ERROR_VALUE, "%s[%zu][%zu] differs from %s[%zu][%zu]", name, i, j, name,
                    j, i);
    }
    *element = own + (mirrored - own) / 2;
    return MOOSE_OK;
}

moose_status moose__check_output(const void *array, size_t count, size_t needed, const char *name)
{
    if (array == NULL && needed > 0) {
        return FAIL_NULL(name);
    }
    if (needed > PTRDIFF_MAX / sizeof(double)) {
        return FAIL(MOOSE_ERROR_LIMIT, "%s would have more elements than memory can address", name);
    }
    if (count != needed) {
        return FAIL(MOOSE_ERROR_SHAPE, "%s has room for %zu values but there are %zu", name, count,
                    needed);
    }
    return MOOSE_OK;
}

moose_status moose__check_level(double level)
{
    if (!(level > 0 && level <= MAX_LEVEL)) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "level is %g, but must be above 0 and at most 1 - 1e-9, such as 0.95", level);
    }
    return MOOSE_OK;
}
