/** @file
 * Inline adapters from GSL's arrays to views. moose.h does not include this header, since it needs
 * GSL's. A view borrows the array's elements, and costs O(1). */
#ifndef MOOSE_GSL_H
#define MOOSE_GSL_H

#include <gsl/gsl_matrix_double.h>
#include <gsl/gsl_vector_double.h>
#include <moose/views.h>

/** Returns a view of a GSL matrix or submatrix. */
static inline moose_matrix moose_matrix_from_gsl(const gsl_matrix *matrix)
{
    moose_matrix view = {matrix->data, matrix->size1, matrix->size2, (ptrdiff_t)matrix->tda, 1};
    return view;
}

/** Returns a view of a GSL vector, or of a row or column of a matrix. */
static inline moose_vector moose_vector_from_gsl(const gsl_vector *vector)
{
    moose_vector view = {vector->data, vector->size, (ptrdiff_t)vector->stride};
    return view;
}

#endif
