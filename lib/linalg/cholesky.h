/* Cholesky's factorisation from left to right, with its inverse, passing over unwanted columns. */
#ifndef MOOSE_LINALG_CHOLESKY_H
#define MOOSE_LINALG_CHOLESKY_H

#include "base/job.h"
#include "kernels/panel.h"

/* What is left of a column once the pivots before it have explained what they can. */
struct remainder {
    size_t column;
    double square;     /* its squared norm; rounding can make this negative */
    double cancelled;  /* the sum of the squared norms of the terms that made it */
    double *direction; /* its coefficients on the columns up to this one, whose own is 1 */
};

/* Returns whether the column becomes a pivot, which needs a positive square. It may change the
 * direction of one that does not. */
typedef bool (*pivot_judge)(void *context, const struct remainder *remainder);

/* Given the upper triangle of A'A, fills the triangle `map` so that the columns of A map are
 * orthonormal for pivots, and are the remainders of the others. */
moose_status moose__cholesky(struct job job, const struct panel *gram, pivot_judge judge,
                             void *context, const struct panel *map);

/* For a matrix that should have a known rank. */
struct pivot_rule {
    const double *wanted; /* not 0 for each column that must be a pivot; NULL for all */
    double least_square;  /* that a pivot may have */
    double least_share;   /* likewise, of what cancelled in it */
};

/* The same by that rule. `*failed` is the first column that breaks it, or SIZE_MAX. */
moose_status moose__sound_cholesky(struct job job, const struct panel *gram,
                                   const struct pivot_rule *rule, const struct panel *map,
                                   size_t *failed);

/* Given the upper triangle of a positive semidefinite matrix, which is spoilt, fills the zeroed
 * square `root` so that root' root is that matrix. On the caller's thread only. */
moose_status moose__semidefinite_root(const struct panel *matrix, const struct panel *root);

#endif
