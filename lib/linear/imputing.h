#ifndef MOOSE_LINEAR_IMPUTING_H
#define MOOSE_LINEAR_IMPUTING_H

#include "assessment/table_rows.h"
#include "linear/model.h"

/* For the numbers that are missing and have no indicator, in the rows whose `filled` is positive:
 * adds to that what they cost, and replaces the mean by what the row's other values suggest. */
moose_status moose__impute(struct job job, const moose_model *model, const size_t *groups,
                           const struct table_rows *rows);

#endif
