/* Applying a basis to rows: z = a T. */
#ifndef MOOSE_PASSES_WHITEN_H
#define MOOSE_PASSES_WHITEN_H

#include "kernels/twofold.h"
#include "passes/outcome.h"

/* Here a NULL outcome leaves y's column out. */

/* The start of a sweep that will whiten its rows. */
static inline struct sweep whitening_sweep(const struct basis *basis, const struct outcome *outcome,
                                           const struct sample *sample)
{
    return (struct sweep){.sample = sample,
                          .layout = &basis->layout,
                          .keep_raw = basis->any_twofold || (outcome && outcome->twofold),
                          .quadratic = is_penalised(basis),
                          .products = is_penalised(basis) ? 2 : 1};
}

/* Replaces the reader's values, read in their frame, by z. They are not yet weighted. */
void moose__whiten(const struct basis *basis, const struct outcome *outcome,
                   const struct reader *reader);

/* Reads the next panel, as moose__read does, and whitens it. */
static inline bool read_whitened(const struct basis *basis, const struct outcome *outcome,
                                 struct reader *reader)
{
    const bool more = moose__read(reader, outcome ? &outcome->frame : &basis->frame);
    if (more) {
        moose__whiten(basis, outcome, reader);
    }
    return more;
}

/* The design's columns of the reader's values. */
static inline struct panel design_of(const struct basis *basis, const struct reader *reader)
{
    return columns(&reader->values, 0, basis->layout.size);
}

/* |z|^2 over the design, for each row of z: the leverage of a training row of weight 1. */
void moose__whitened_squares(const struct basis *basis, const struct panel *z, double *out);

/* z Z'Z z' for each row: the variance of its prediction, if the noise's is 1. Without a penalty
 * that is |z|^2 again. `spare` is as for moose__quadratic. */
void moose__whitened_variances(const struct basis *basis, const struct panel *z, double *spare,
                               double *out);

/* z for one row of predictors, with y absent. A NULL row is the origin. `work` has two padded
 * columns of zeros; the second is returned, filled. */
double *moose__whiten_row(const struct basis *basis, const struct outcome *outcome,
                          const moose_vector *row, double *work);
/* Such a row times a direction, whose low part may be NULL, in twofold arithmetic. */
struct twofold moose__whiten_element(const struct basis *basis, const moose_vector *row,
                                     const double *high, const double *low);

/* The refining pass: adds the weighted [Z, e]'[Z, e] to the upper triangle of a panel. */
moose_status moose__add_whitened_gram(struct job job, const struct basis *basis,
                                      const struct outcome *outcome, const struct sample *sample,
                                      struct gathered *gathered);

/* As moose__combine, in twofold arithmetic, for a sweep that keeps the raw values. */
void moose__combine_exactly(const struct reader *reader, const struct frame *frame,
                            const double *high, const double *low, double *out);

#endif
