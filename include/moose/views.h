/** @file
 * Views of the caller's arrays: with those of moose/table.h, the only public structs.
 *
 * Strides count doubles and may be zero or negative, so NumPy, R, Julia and GSL arrays, and columns
 * of one table, all pass without a copy. The library reads a view only during the call that is
 * given it. */
#ifndef MOOSE_VIEWS_H
#define MOOSE_VIEWS_H

#include <moose/api.h>

/** A matrix whose element (i, j) is `data[i * row_stride + j * col_stride]`. A C array
 * `double x[n][p]` is `{x[0], n, p, p, 1}`; a column-major one is `{x, n, p, 1, n}`. */
typedef struct {
    const double *data;   /**< Element (0, 0). May be NULL if there are no elements. */
    size_t rows;          /**< Observations: at most 2^40. */
    size_t cols;          /**< Predictors, with no column for the intercept. */
    ptrdiff_t row_stride; /**< Doubles from one row to the next. */
    ptrdiff_t col_stride; /**< Doubles from one column to the next. */
} moose_matrix;

/** A vector whose element i is `data[i * stride]`. A C array `double y[n]` is `{y, n, 1}`. */
typedef struct {
    const double *data; /**< Element 0. May be NULL if there are no elements. */
    size_t size;        /**< Elements: at most 2^40. */
    ptrdiff_t stride;   /**< Doubles from one element to the next. */
} moose_vector;

#endif
