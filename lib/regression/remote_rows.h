/* Rows whose leverage is nearly 1.
 *
 * Subtracting such a leverage from 1 leaves few digits, and such a row can be most of PRESS. But
 * H = H H', so h (1 - h) is also the sum of the squares of the rest of its row of H, in which
 * nothing cancels. That takes another look at the rows, which only a fit in memory can have. */
#ifndef MOOSE_REGRESSION_REMOTE_ROWS_H
#define MOOSE_REGRESSION_REMOTE_ROWS_H

#include "regression/model.h"

/* Corrects the fit's leave-one-out residuals, and the `sums` of its residual pass. The sample
 * has no index. */
moose_status moose__correct_remote_rows(struct job job, const moose_fit *fit,
                                        const struct sample *sample, double *sums);

#endif
