/* The residual pass of a fit with groups, which also sums each group's noise. */
#ifndef MOOSE_LINEAR_GROUPS_RESIDUALS_H
#define MOOSE_LINEAR_GROUPS_RESIDUALS_H

#include "linear/model.h"

/* Fills the per-row arrays, and finishes all of the model but the shrunk estimator. A pooled fit
 * gives its `variance`, in the frame. */
moose_status moose__fit_group_residuals(struct job job, moose_fit *fit, const struct sample *sample,
                                        double variance);

#endif
