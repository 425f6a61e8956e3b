/* A fit among the rows, in O(n^2 p) time and O(n p) memory (narrowing.h). */
#ifndef MOOSE_LINEAR_WIDE_FIT_H
#define MOOSE_LINEAR_WIDE_FIT_H

#include "linear/fitter.h"

/* Whether a sample has so few rows of positive weight that work is cheaper among them. A penalty
 * matrix ties the columns together, and rules that out. */
bool moose__is_wide_sample(const struct sample *sample, const moose_options *options);

/* As moose__fit_sample, for a sample without an index, whose rows of positive weight number no more
 * than its coefficients. Unless it is NULL, `*narrowed` gets the sample in the model's coordinates,
 * which lie in `owner`. */
moose_status moose__fit_wide(struct job job, const struct sample *sample, struct arena *owner,
                             moose_fit **fit, struct sample *narrowed);

/* Chooses between the two. */
moose_status moose__fit_any_shape(struct job job, const struct sample *sample, struct arena *owner,
                                  moose_fit **fit);

#endif
