/** @file
 * Predictions and projected errors one row at a time, for services.
 *
 * A scorer is a model arranged for one estimator and single rows. Scoring allocates nothing and
 * takes no lock, so any number of threads may share one scorer. */
#ifndef MOOSE_SCORER_H
#define MOOSE_SCORER_H

#include <moose/projection.h>

/** A model, ready to score single rows. */
typedef struct moose_scorer moose_scorer;

/** Makes a scorer. The model is not kept; the caller frees `*scorer`. Cost: O(k^3). */
MOOSE_API moose_status moose_scorer_new(const moose_model *model, moose_estimator estimator,
                                        moose_scorer **scorer);

/** Frees a scorer. NULL is fine. Cost: O(1). */
MOOSE_API void moose_scorer_free(moose_scorer *scorer);

/** Scores one row of positive `weight`, which is 1 for an unweighted model. Sets `*prediction`, and
 * sets `*error` to its projected squared error: the noise plus the estimation error that a
 * projection would give, to rounding. Both are NaN if the row is not estimable. With dependent or
 * ill-conditioned columns, the call takes 16 bytes of stack a predictor.
 *
 * Errors: MOOSE_ERROR_RANGE if the row is so remote that its error is beyond a double.
 * Cost: O(k^2). */
MOOSE_API moose_status moose_scorer_score(const moose_scorer *scorer, const moose_vector *row,
                                          double weight, double *prediction, double *error);

#endif
