/* The singular values of an upper bidiagonal matrix, each to high relative accuracy. LAPACK's own
 * routines for this cannot be cancelled, and take seconds from 2,000 columns on. */
#ifndef MOOSE_LINALG_BIDIAGONAL_H
#define MOOSE_LINALG_BIDIAGONAL_H

#include "base/job.h"
#include "kernels/panel.h"

struct bidiagonal {
    size_t size;
    double *diagonal, *above;
};

/* To within a factor of the root of the size. */
double moose__bidiagonal_condition(const struct bidiagonal *b);

/* Leaves the singular values on the diagonal, with any signs and in any order, and multiplies the
 * first columns of `vectors` by the left singular vectors. */
moose_status moose__bidiagonal_svd(struct job job, const struct bidiagonal *b,
                                   const struct panel *vectors);

#endif
