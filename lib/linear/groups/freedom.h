/* The degrees of freedom of a fit with groups, and its tests. */
#ifndef MOOSE_LINEAR_GROUPS_FREEDOM_H
#define MOOSE_LINEAR_GROUPS_FREEDOM_H

#include "linear/model.h"

/* Once the summary is started: sets its degrees of freedom and the grouping's, and all else that
 * follows from the means alone. */
moose_status moose__set_group_df(struct job job, bool has_between_df, moose_model *model);

/* Once it is finished: Wald's statistic for the slopes. */
moose_status moose__set_slopes_test(moose_model *model);

#endif
