/* The middle of a robust covariance, which the jackknife shares. */
#ifndef MOOSE_LINEAR_SANDWICH_H
#define MOOSE_LINEAR_SANDWICH_H

#include "linear/same_rows.h"

#include <moose/inference.h>

/* Takes a panel of k rows and k + 1 columns. With each row's weighted z times its residual as
 * `kind` inflates it, fills the first k with the upper triangle of their products, and the last
 * with their sum. HC1's factor is left to the caller. */
moose_status moose__sum_scores(struct job job, const moose_fit *fit, const struct sample *sample,
                               moose_robust kind, struct arena *arena, struct panel *sums);

#endif
