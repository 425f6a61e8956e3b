/* Ridge on wide data all but interpolates, so that e and 1 - h, found by subtraction, may have no
 * digits at all. With M = I - H, and the slopes C y under the penalty and C0 y without it,
 *
 *     M = least squares' M + penalty C' C0
 *
 * whose first term is exactly 0 in a row that least squares fits exactly, and in whose second
 * nothing cancels. This takes the place of the pass of remote_rows.h. */
#ifndef MOOSE_LINEAR_WIDE_CLOSE_ROWS_H
#define MOOSE_LINEAR_WIDE_CLOSE_ROWS_H

#include "linear/fitter.h"

/* For a fitter that has just reached STAGE_RESIDUALS, on a design of full rank. `rows` has an index
 * of the rows of positive weight. Fills fit->remote, and sets n - tr H. */
moose_status moose__describe_close_rows(struct job job, const struct fitter *fitter,
                                        const struct sample *rows, double *spare_df);

#endif
