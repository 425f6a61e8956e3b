/* Singular values that stay accurate when rows or columns differ widely in scale. It calls LAPACK,
 * so it belongs on the caller's thread. */
#ifndef MOOSE_LINALG_SVD_H
#define MOOSE_LINALG_SVD_H

#include "base/job.h"
#include "kernels/panel.h"

/* For a finite `a` with no more columns than rows, fills the zeroed square `left` with its left
 * singular vectors, and `values` with its singular values in decreasing order, each to high
 * relative accuracy. Overwrites `a`. */
moose_status moose__singular_vectors(struct job job, const struct panel *a,
                                     const struct panel *left, double *values);

#endif
