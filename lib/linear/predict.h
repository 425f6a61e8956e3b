/* Predictions and blocks of the hat matrix, for samples that have been checked. */
#ifndef MOOSE_LINEAR_PREDICT_H
#define MOOSE_LINEAR_PREDICT_H

#include "linear/model.h"

moose_status moose__predict(struct job job, const moose_model *model, const struct sample *sample,
                            double *predictions);

/* Fills a column of `z` for each row of the sample: its whitened row, with 0 for the columns that
 * are not kept, or NaN if it is not estimable. */
moose_status moose__whiten_to_columns(struct job job, const moose_model *model,
                                      const struct sample *sample, const struct panel *z);

/* Fills `count` rows of `hat`, each as long as `train`, for the rows of x from `first`. Rows of x
 * that are not finite get NaN. */
moose_status moose__hat(struct job job, const moose_model *model, const moose_matrix *x,
                        size_t first, size_t count, const struct sample *train, double *hat);

#endif
