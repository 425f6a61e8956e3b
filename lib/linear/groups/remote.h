/* The rows of a fit with groups whose x takes their leverage nearly to 1. As in remote_rows.h, what
 * is left without such a row is found again as a sum over the other rows. */
#ifndef MOOSE_LINEAR_GROUPS_REMOTE_H
#define MOOSE_LINEAR_GROUPS_REMOTE_H

#include "linear/model.h"

/* Given the fit's per-row arrays, fills `remote` in the arena, but for each RSS without a row.
 * There are usually none, and then no pass is made. */
moose_status moose__find_grouped_remote_rows(struct job job, const moose_fit *fit,
                                             const struct sample *sample, struct arena *arena,
                                             struct remote_rows *remote);

#endif
