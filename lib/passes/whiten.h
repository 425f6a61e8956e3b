/* Applying a basis to rows: z = a T. */
#ifndef MOOSE_PASSES_WHITEN_H
#define MOOSE_PASSES_WHITEN_H

#include "kernels/twofold.h"
#include "passes/basis.h"

/* The start of a sweep that will whiten its rows. */
static inline struct sweep whitening_sweep(const struct basis *basis, const struct sample *sample)
{
    return (struct sweep){.sample = sample,
                          .layout = &basis->layout,
                          .keep_raw = basis->any_twofold,
                          .quadratic = is_penalised(basis),
                          .products = is_penalised(basis) ? 2 : 1};
}

/* Replaces the reader's values, read in the basis's frame, by z. They are not yet weighted. */
void moose__whiten(const struct basis *basis, const struct reader *reader);

/* The design's columns of the reader's values. */
static inline struct panel design_of(const struct basis *basis, const struct reader *reader)
{
    return columns(&reader->values, 0, basis->layout.outcome);
}

/* |z|^2 over the design, for each row of z: the leverage of a training row of weight 1. */
void moose__whitened_squares(const struct basis *basis, const struct panel *z, double *out);

/* z Z'Z z' for each row: the variance of its prediction, if the noise's is 1. Without a penalty
 * that is |z|^2 again. `spare` is as for moose__quadratic. */
void moose__whitened_variances(const struct basis *basis, const struct panel *z, double *spare,
                               double *out);

/* z for one row of predictors, with y absent. A NULL row is the origin. `work` has two padded
 * columns of zeros; the second is returned, filled. */
const double *moose__whiten_row(const struct basis *basis, const moose_vector *row, double *work);
/* Column j of that, in twofold arithmetic. */
struct twofold moose__whiten_element(const struct basis *basis, const moose_vector *row, size_t j);

/* Adds the weighted Z'Z of a sample to the upper triangle of `gram`: the refining pass. */
moose_status moose__add_whitened_gram(struct job job, const struct basis *basis,
                                      const struct sample *sample, bool fingerprint,
                                      const struct panel *gram, struct tally *tally);

#endif
