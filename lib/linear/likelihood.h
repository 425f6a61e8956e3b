/* The correlation of AR(1) errors, by restricted maximum likelihood. */
#ifndef MOOSE_LINEAR_LIKELIHOOD_H
#define MOOSE_LINEAR_LIKELIHOOD_H

#include "linear/model.h"

/* From the ordinary fit to a sample of the counted rows, whose numbers are in `index`. Sets the
 * correlation at lag 1, and the variance of that estimate. */
moose_status moose__estimate_step(struct job job, const moose_model *ordinary,
                                  const struct sample *sample, const size_t *index, double *step,
                                  double *variance);

#endif
