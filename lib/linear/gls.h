/* Generalised least squares, for any correlation C = L L' of the counted rows' errors. */
#ifndef MOOSE_LINEAR_GLS_H
#define MOOSE_LINEAR_GLS_H

#include "kernels/panel.h"
#include "smoothers/smoother.h"

/* Dense, or else a series in which each error is `carry` times the last plus a fresh part. */
struct correlation {
    struct panel inverse_root;     /* the triangle L^-T; no data for a series */
    double step;                   /* a series's correlation at lag 1 */
    double *carry, *inverse_fresh; /* only for a piece of a series */
    double *precision;             /* the diagonal of C^-1 */
};

/* Factors the errors of the smoother's counted rows, which `index` lists. It may divide their
 * weights by their variances. */
typedef moose_status (*correlation_maker)(moose_smoother *smoother, const size_t *index,
                                          const void *errors, struct job job, struct arena *arena,
                                          struct correlation *correlation);

moose_status moose__gls_new(const struct sample *sample, correlation_maker make, const void *errors,
                            const moose_options *options, moose_smoother **smoother);

/* The series of the rows that `index` lists, without those before and after. It lies over three
 * columns of `room`. */
struct correlation moose__piece_of_series(double step, const size_t *index,
                                          const struct panel *room);

/* out = L^-1 a; and out = L^-T a. */
void moose__decorrelate(const struct correlation *correlation, const struct panel *a,
                        const struct panel *out);
void moose__decorrelate_transposed(const struct correlation *correlation, const struct panel *a,
                                   const struct panel *out);

#endif
