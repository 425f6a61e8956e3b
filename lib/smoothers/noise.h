#ifndef MOOSE_SMOOTHERS_NOISE_H
#define MOOSE_SMOOTHERS_NOISE_H

#include "smoothers/smoother.h"

/* Leaves the noise's deviations as the values whose fit is the trend. */
moose_status moose__smoother_shrunk(struct job job, const moose_smoother *smoother,
                                    const struct smoother_noise *noise, struct shrunk *shrunk);

#endif
