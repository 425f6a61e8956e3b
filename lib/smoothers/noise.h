#ifndef MOOSE_SMOOTHERS_NOISE_H
#define MOOSE_SMOOTHERS_NOISE_H

#include "smoothers/smoother.h"

/* Leaves the noise's deviations as the values whose fit is the trend. */
moose_status moose__smoother_shrunk(struct job job, const moose_smoother *smoother,
                                    const struct smoother_noise *noise, struct shrunk *shrunk);

/* The result belongs to `owner`. */
moose_status moose__smoother_adaptive(struct job job, const moose_smoother *smoother,
                                      const struct smoother_noise *noise, struct arena *owner,
                                      struct adaptive **adaptive);

/* Gives the model of generalised least squares the adaptive estimator. */
moose_status moose__adapt_gls(struct job job, moose_smoother *smoother, const moose_matrix *x);

#endif
