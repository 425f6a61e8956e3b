/* Brief ways to write small inputs, and calls that must succeed. */
#ifndef MOOSE_TESTS_SHORTHAND_H
#define MOOSE_TESTS_SHORTHAND_H

#include "support/check.h"

#define VALUES(...) ((const double[]){__VA_ARGS__})
#define VECTOR(...) (&(const moose_vector){VALUES(__VA_ARGS__), COUNT(VALUES(__VA_ARGS__)), 1})
/* Row by row. */
#define MATRIX(cols, ...)                                                                          \
    (&(const moose_matrix){VALUES(__VA_ARGS__), COUNT(VALUES(__VA_ARGS__)) / (cols), cols, cols, 1})

#define assert_values(actual, tolerance, ...)                                                      \
    assert_all_close(actual, VALUES(__VA_ARGS__), COUNT(VALUES(__VA_ARGS__)), tolerance)

/* A line with intercept 1.4, slope 0.8 and RSS 3.6. */
#define LINE_X MATRIX(1, 0, 1, 2, 3, 4)
#define LINE_Y VECTOR(1, 3, 2, 5, 4)

static inline moose_fit *fit_of(const moose_matrix *x, const moose_vector *y,
                                const moose_vector *weights, const moose_options *options)
{
    moose_fit *fit = NULL;
    assert_ok(moose_fit_new(x, y, weights, options, &fit));
    return fit;
}

static inline moose_projection *projection_of(const moose_fit *fit, const moose_matrix *x,
                                              const moose_vector *weights,
                                              moose_estimator estimator)
{
    moose_projection *projection = NULL;
    assert_ok(moose_projection_new(moose_fit_model(fit), x, weights, estimator, NULL, &projection));
    return projection;
}

static inline const double *coefficients_of(const moose_fit *fit)
{
    return moose_model_coefficients(moose_fit_model(fit));
}

static inline size_t rank_of(const moose_fit *fit)
{
    return moose_model_rank(moose_fit_model(fit));
}

/* Some consecutive rows of a view. */
static inline moose_matrix matrix_rows(const moose_matrix *x, size_t first, size_t count)
{
    return (moose_matrix){x->data + (ptrdiff_t)first * x->row_stride, count, x->cols, x->row_stride,
                          x->col_stride};
}

static inline moose_vector vector_rows(const moose_vector *vector, size_t first, size_t count)
{
    return (moose_vector){vector->data + (ptrdiff_t)first * vector->stride, count, vector->stride};
}

#define FOR_EACH_ESTIMATOR                                                                         \
    for (moose_estimator estimator = MOOSE_ESTIMATOR_ROHLFS; estimator <= MOOSE_ESTIMATOR_SHRUNK;  \
         estimator++)

/* For models that have learned the adaptive one. */
#define FOR_ALL_FOUR_ESTIMATORS                                                                    \
    for (moose_estimator estimator = MOOSE_ESTIMATOR_ROHLFS;                                       \
         estimator <= MOOSE_ESTIMATOR_ADAPTIVE; estimator++)

#endif
