/* What a projection keeps of its rows' groups. */
#ifndef MOOSE_LINEAR_GROUPS_TEST_GROUPS_H
#define MOOSE_LINEAR_GROUPS_TEST_GROUPS_H

#include "assessment/projection.h"
#include "linear/model.h"

/* Once the projection's rows are filled, sums their errors by group. NULL labels make each row a
 * new group. */
moose_status moose__sum_test_groups(struct job job, const moose_model *model,
                                    const struct sample *sample, const size_t *labels,
                                    moose_projection *projection);

#endif
