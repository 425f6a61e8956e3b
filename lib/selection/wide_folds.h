/* Cross-validation of ridge on wide data, where every row is too remote for downdating. */
#ifndef MOOSE_SELECTION_WIDE_FOLDS_H
#define MOOSE_SELECTION_WIDE_FOLDS_H

#include "selection/folds.h"

/* As moose__cross_validate, for the one model of `whole`, the fit to all the rows. The validation's
 * sample may be in that model's coordinates, unless the columns are standardised. */
moose_status moose__validate_wide(struct job job, const moose_fit *whole,
                                  const struct validation *validation);

#endif
