#ifndef MOOSE_LINEAR_PROJECTION_PASS_H
#define MOOSE_LINEAR_PROJECTION_PASS_H

#include "assessment/projection.h"
#include "linear/model.h"

/* As moose_projection_new, for a sample that has been checked. The projection belongs to `owner`.
 */
moose_status moose__project_model(struct job job, const moose_model *model, struct sample sample,
                                  moose_estimator estimator, struct arena *owner,
                                  moose_projection **projection);

/* The same, with the rows' groups and unknowns, either of which may be NULL. */
moose_status moose__project_rows_of(struct job job, const moose_model *model, struct sample sample,
                                    const size_t *labels, const struct unknowns *unknowns,
                                    moose_estimator estimator, struct arena *owner,
                                    moose_projection **projection);

#endif
