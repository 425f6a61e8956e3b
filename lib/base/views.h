/* Reading and checking the caller's arrays. */
#ifndef MOOSE_BASE_VIEWS_H
#define MOOSE_BASE_VIEWS_H

#include "base/error.h"

#include <moose/views.h>

/* A k-by-k matrix of this size takes 3 GB, and its elements still fit LAPACK's 32-bit integers.
 * Where size_t has 32 bits, the bytes of twenty such matrices must fit in it. */
enum {
    MAX_COLUMNS = SIZE_MAX > UINT32_MAX ? 20000 : 5000,
    /* What works among the rows takes more columns, if it has few enough rows of positive weight.
     */
    MAX_WIDE_COLUMNS = 1000000,
    MAX_WIDE_ROWS = MAX_COLUMNS / 2
};

/* Rows of data. A subset of them, such as a fold, is given by `index`. */
struct sample {
    const moose_matrix *x;
    const moose_vector *y;       /* NULL for test rows */
    const moose_vector *weights; /* NULL for ones */
    const size_t *index;         /* NULL for all the rows of x, in order */
    size_t count;                /* of rows, or of entries in the index */
};

static inline double vector_at(const moose_vector *vector, size_t i)
{
    return vector->data[(ptrdiff_t)i * vector->stride];
}

static inline double matrix_at(const moose_matrix *matrix, size_t i, size_t j)
{
    return matrix->data[(ptrdiff_t)i * matrix->row_stride + (ptrdiff_t)j * matrix->col_stride];
}

static inline double weight_at(const moose_vector *weights, size_t i)
{
    return weights ? vector_at(weights, i) : 1;
}

/* Which row of x stands at a position of a sample. */
static inline size_t sample_row(const struct sample *sample, size_t position)
{
    return sample->index ? sample->index[position] : position;
}

/* The same rows, without their predictors. The result borrows `none`. */
static inline struct sample without_predictors(struct sample sample, moose_matrix *none)
{
    *none = (moose_matrix){.rows = sample.x->rows};
    sample.x = none;
    return sample;
}

static inline moose_matrix as_column(const moose_vector *vector)
{
    return (moose_matrix){vector->data, vector->size, 1, vector->stride, 0};
}

/* These check pointers, sizes and strides, in O(1). Empty views pass. */
moose_status moose__check_vector(const moose_vector *vector, const char *name);
moose_status moose__check_matrix(const moose_matrix *matrix, const char *name);

/* Checks that the views are sound and agree, in O(1), and describes all their rows. y and weights
 * may be NULL, and there may be no rows. */
moose_status moose__sample(const moose_matrix *x, const moose_vector *y,
                           const moose_vector *weights, struct sample *sample);
/* The same, but there must be a y, and rows. */
moose_status moose__training_sample(const moose_matrix *x, const moose_vector *y,
                                    const moose_vector *weights, struct sample *sample);
/* The same for a call that may work among the rows, and then takes more columns. */
moose_status moose__wide_sample(const moose_matrix *x, const moose_vector *y,
                                const moose_vector *weights, struct sample *sample);
/* The same, for rows to predict: there must be some, with as many columns as a model has. */
moose_status moose__test_sample(const moose_matrix *x, const moose_vector *weights,
                                size_t predictors, struct sample *sample);

bool moose__all_finite(const double *values, size_t count);

/* Names the first bad weight, or the first value that is not finite in a row of positive weight,
 * among `count` rows of the sample from `first`. It is slow, so fast paths call it only once a sum
 * has come out not finite. */
moose_status moose__check_values(const struct sample *sample, size_t first, size_t count);
moose_status moose__check_finite_matrix(const moose_matrix *matrix, const char *name);
moose_status moose__check_finite_vector(const moose_vector *vector, const char *name);

/* Sets element (i, j) of a square matrix's symmetric part. Fails unless (i, j) and (j, i) are
 * finite and agree to rounding, on the `scale` of the root of the product of their diagonals. */
moose_status moose__symmetric_element(const moose_matrix *matrix, size_t i, size_t j, double scale,
                                      const char *name, double *element);

/* Checks an array that the caller wants filled, whose stated length is `count`. */
moose_status moose__check_output(const void *array, size_t count, size_t needed, const char *name);

/* Checks the coverage of an interval, such as 0.95. */
moose_status moose__check_level(double level);

#define FAIL_NO_WEIGHT() FAIL(MOOSE_ERROR_SHAPE, "no row has a positive weight")

#endif
