/* Predictions and blocks of the hat matrix, for samples that have been checked. */
#ifndef MOOSE_LINEAR_PREDICT_H
#define MOOSE_LINEAR_PREDICT_H

#include "linear/model.h"

/* The predictions are indexed like x. */
moose_status moose__predict(struct job job, const moose_model *model, const struct sample *sample,
                            double *predictions);
/* The same, with the rows' groups and unknowns, either of which may be NULL. */
moose_status moose__predict_rows(struct job job, const moose_model *model,
                                 const struct sample *sample, const size_t *groups,
                                 const struct unknowns *unknowns, double *predictions);

/* Fills `count` rows of `hat`, each as long as `train`, for the rows of x from `first`. Rows of x
 * that are not finite get NaN. */
moose_status moose__hat(struct job job, const moose_model *model, const moose_matrix *x,
                        size_t first, size_t count, const struct sample *train, double *hat);

#endif
