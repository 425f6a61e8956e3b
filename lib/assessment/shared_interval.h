/* The intervals of a projection that has shared errors (docs/groups.md). */
#ifndef MOOSE_ASSESSMENT_SHARED_INTERVAL_H
#define MOOSE_ASSESSMENT_SHARED_INTERVAL_H

#include "assessment/projection.h"

/* The log of the rows' leverage over what groups like theirs have, or 0 if it is no more. */
double moose__shared_departure(const moose_projection *projection);

/* The logarithm of each end of the MSE's interval, over the MSE. `dispersion` is that of the
 * squared errors, and `drift` the variance of the log of the model's error. */
struct range moose__shared_interval(const moose_projection *projection, double level,
                                    double dispersion, double drift);

/* The degrees of freedom of the rows' estimation errors. */
double moose__shared_df(const moose_projection *projection);

#endif
