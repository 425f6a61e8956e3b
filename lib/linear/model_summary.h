/* Turns the sums of the passes into a model's training summary, flags, forms and coefficients. */
#ifndef MOOSE_LINEAR_MODEL_SUMMARY_H
#define MOOSE_LINEAR_MODEL_SUMMARY_H

#include "linear/model.h"

/* Once the basis is settled: what the residual pass needs to know. */
moose_status moose__start_summary(moose_model *model, const struct moments *moments,
                                  const struct tally *tally);

/* Given the sums of the residual pass: all the rest, but for the shrunk estimator. */
moose_status moose__finish_summary(moose_model *model, double *data);

#endif
