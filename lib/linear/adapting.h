/* What a regression gives the adaptive estimator to learn from. */
#ifndef MOOSE_LINEAR_ADAPTING_H
#define MOOSE_LINEAR_ADAPTING_H

#include "assessment/adaptive/learner.h"
#include "linear/model.h"

/* It borrows from the model. */
struct learned_model moose__learned_model(const moose_model *model);

/* Fills `rows`, whose sample is of the fit's training rows, and adds their tally to `gathered`. */
moose_status moose__measure_honest_rows(struct job job, const moose_fit *fit,
                                        const struct honest_rows *rows, struct gathered *gathered);

/* Gives a fit in memory the adaptive estimator. `narrowed` is the sample in the model's
 * coordinates, which is usually the sample itself. */
moose_status moose__adapt_fit(struct job job, moose_fit *fit, const struct sample *narrowed,
                              const struct sample *sample);

#endif
