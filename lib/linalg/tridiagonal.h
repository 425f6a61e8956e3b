/* LAPACK's dsytd2 does this too, but wakes OpenBLAS's threads twice for each column. On a busy
 * machine that takes many times as long as the whole of a small fit. */
#ifndef MOOSE_LINALG_TRIDIAGONAL_H
#define MOOSE_LINALG_TRIDIAGONAL_H

#include "kernels/panel.h"

/* Reflects a small symmetric matrix, given by its upper triangle, into tridiagonal form, up to the
 * signs `beside` the diagonal. The last axis stays where it is. The matrix is spoilt, and `work` is
 * two more columns. */
void moose__tridiagonalise(const struct panel *matrix, double *diagonal, double *beside,
                           const struct panel *work);

#endif
