/* Orthogonal factorisations that stay accurate when rows or columns differ widely in scale. They
 * call LAPACK, so they belong on the caller's thread. */
#ifndef MOOSE_LINALG_QR_H
#define MOOSE_LINALG_QR_H

#include "base/job.h"
#include "kernels/panel.h"

/* A = Q R P', by Householder reflections of A's rows sorted by size, with pivoted columns. Each row
 * then has a small error relative to itself (Cox and Higham 1998). */
struct pivoted_qr {
    struct panel factors; /* R, and the reflections under it */
    size_t *row;          /* which row of A stands in each row */
    int *column;          /* likewise */
    double *row_size;     /* the largest magnitude in each of those rows of A */
    double *scales, *work;
    size_t reflections, work_size;
};

/* Overwrites `a`. Q may later be applied to as many as `most_columns` at once. */
moose_status moose__pivoted_qr(const struct panel *a, size_t most_columns, struct job job,
                               struct arena *arena, struct pivoted_qr *qr);

/* b = Q'b, or Q b. */
void moose__apply_q(const struct pivoted_qr *qr, bool transposed, const struct panel *b);

/* For a finite `a` with no more columns than rows, fills the square `left` with its left singular
 * vectors, and `values` with its singular values in decreasing order, each to high relative
 * accuracy. Overwrites `a`. */
moose_status moose__singular_vectors(const struct panel *a, struct arena *arena,
                                     const struct panel *left, double *values);

#endif
