/* The passes that settle the basis, the outcome and the means of a fit with groups. */
#ifndef MOOSE_LINEAR_GROUPS_SOLVING_H
#define MOOSE_LINEAR_GROUPS_SOLVING_H

#include "linear/fitter.h"
#include "linear/groups/variances.h"

/* For a fresh fitter whose fit has its grouping and its codes. `pooling` starts as zeros, and stays
 * so under fixed effects. */
moose_status moose__solve_groups(struct job job, struct fitter *fitter, const struct sample *sample,
                                 struct pooling *pooling);

#endif
