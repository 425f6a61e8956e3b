/* A QR factorisation that stays accurate when rows or columns differ widely in scale. It calls
 * LAPACK a block at a time, so it can be cancelled, and belongs on the caller's thread. */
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
moose_status moose__apply_q(struct job job, const struct pivoted_qr *qr, bool transposed,
                            const struct panel *b);

/* Room for reflections that the caller will leave in `a`. The caller checks the arena. */
struct pivoted_qr moose__take_reflections(const struct panel *a, size_t most_columns,
                                          struct arena *arena);
/* Turns an identity matrix into the product of such reflections. */
moose_status moose__form_q(struct job job, const struct pivoted_qr *qr,
                           const struct panel *identity);

/* How many reflections to find between two reports, when each reads a matrix of this size. */
static inline size_t reflection_block(size_t rows, size_t cols)
{
    const size_t read_in_a_tenth_of_a_second = (size_t)1 << 28;
    return max_size(read_in_a_tenth_of_a_second / max_size(saturating_product(rows, cols), 1), 2);
}

#endif
