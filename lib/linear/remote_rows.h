/* The few rows for which the usual shortcuts cancel: those whose leverage is nearly 1, and those
 * that hold nearly all of the RSS.
 *
 * What is left once such a row is taken out is also a sum of squares over the other rows, in which
 * nothing cancels. That takes another look at the rows, which only a fit in memory can have. */
#ifndef MOOSE_LINEAR_REMOTE_ROWS_H
#define MOOSE_LINEAR_REMOTE_ROWS_H

#include "linear/residual_pass.h"

/* Given a residual pass, fills fit->remote. The sample has no index. */
moose_status moose__find_remote_rows(struct job job, moose_fit *fit, const struct sample *sample,
                                     const struct residual_totals *totals);

#endif
