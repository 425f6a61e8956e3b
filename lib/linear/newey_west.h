/* The middle of Newey and West's (1987) covariance, for errors that are correlated in time. */
#ifndef MOOSE_LINEAR_NEWEY_WEST_H
#define MOOSE_LINEAR_NEWEY_WEST_H

#include "linear/groups/clusters.h"

/* Adds to the upper triangle of `middle`. Each of the clusters is a series of its own; NULL makes
 * all the rows one. */
moose_status moose__add_lagged_scores(struct job job, const moose_fit *fit,
                                      const struct sample *sample, const struct clusters *series,
                                      size_t lags, const struct panel *middle);

#endif
