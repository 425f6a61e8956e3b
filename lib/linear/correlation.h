/* The correlation C = L L' of the errors of a fit's counted rows: dense, or AR(1). */
#ifndef MOOSE_LINEAR_CORRELATION_H
#define MOOSE_LINEAR_CORRELATION_H

#include "base/job.h"
#include "base/views.h"
#include "kernels/panel.h"

/* Dense, or else a series in which each error is `carry` times the last plus a fresh part. */
struct correlation {
    const size_t *index;           /* of the counted rows */
    struct panel inverse_root;     /* the triangle L^-T; no data for a series */
    double step;                   /* a series' correlation at lag 1 */
    double *carry, *inverse_fresh; /* only for a piece of a series */
    double *precision;             /* the diagonal of C^-1 */
};

/* Factors the part of a covariance matrix that the correlation's `count` rows have. */
moose_status moose__factor_covariance(struct job job, const moose_matrix *covariance, size_t count,
                                      struct arena *arena, struct correlation *dense);

/* The rows of a series from position `first`, without those before and after. It lies over three
 * columns of `room`. */
struct correlation moose__piece_of_series(const struct correlation *whole, size_t first,
                                          const struct panel *room);

/* out = L^-1 a; and out = L^-T a. */
void moose__decorrelate(const struct correlation *correlation, const struct panel *a,
                        const struct panel *out);
void moose__decorrelate_transposed(const struct correlation *correlation, const struct panel *a,
                                   const struct panel *out);

#endif
