/* From a narrowed model's coordinates back to the caller's coefficients (linear/coefficients.h). */
#ifndef MOOSE_LINEAR_WIDE_LOADINGS_H
#define MOOSE_LINEAR_WIDE_LOADINGS_H

#include "linear/model.h"

/* Gives a model its narrowing, which it already owns, and arrays for the caller's coefficients in
 * place of those for its coordinates. Only the dependent marks are set. */
moose_status moose__attach_narrowing(moose_model *model, struct narrowing *narrowing);

/* The same for a model that has just been fitted, with its coefficients. */
moose_status moose__widen_model(struct job job, moose_model *model, struct narrowing *narrowing);

/* Under a penalty the standard errors cost more than the fit, so the first thread to need them
 * finds them, in room that is taken already. */
void moose__find_standard_errors(const moose_model *model);

/* Fills the zeroed loadings of the caller's coefficients, given those of the coordinates'. Checks
 * the arena. */
moose_status moose__widen_loadings(const moose_model *model, const struct panel *narrow,
                                   struct arena *arena, const struct panel *wide);

/* The unit of a predictor's coefficient, where y's is 1. */
double moose__wide_unit(const moose_model *model, size_t predictor);

#endif
