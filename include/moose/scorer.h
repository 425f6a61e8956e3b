/** @file
 * Predictions and projected errors one row at a time, for services.
 *
 * A scorer is a model arranged for one estimator and single rows. Any number of threads may share
 * one. Scoring takes no lock, and at most 40 KB of stack. It allocates nothing, unless the model
 * has over 2,000 predictors and they are dependent or ill-conditioned, or it is of wide data. */
#ifndef MOOSE_SCORER_H
#define MOOSE_SCORER_H

#include <moose/projection.h>

/** A model, ready to score single rows. */
typedef struct moose_scorer moose_scorer;

/** What moose_scorer_values() gives for a row, as a projection would. Each is an index into its
 * array. Later releases may append values. */
typedef enum {
    MOOSE_ROW_PREDICTION = 0,   /**< The prediction. */
    MOOSE_ROW_ERROR = 1,        /**< The projected squared error: noise plus estimation error. */
    MOOSE_ROW_NOISE = 2,        /**< As moose_projection_noise(). */
    MOOSE_ROW_ESTIMATION = 3,   /**< As moose_projection_estimation(). */
    MOOSE_ROW_LEVERAGE = 4,     /**< As moose_projection_leverage(). */
    MOOSE_ROW_EXTRAPOLATED = 5, /**< 1 if moose_projection_extrapolated() would mark it, or 0. */
    MOOSE_ROW_BIAS = 6          /**< As moose_projection_bias(), or 0. */
} moose_row_value;

/** Makes a scorer. The model is not kept; the caller frees `*scorer`. Cost: O(k^3). */
MOOSE_API moose_status moose_scorer_new(const moose_model *model, moose_estimator estimator,
                                        moose_scorer **scorer);

/** Frees a scorer. NULL is fine. Cost: O(1). */
MOOSE_API void moose_scorer_free(moose_scorer *scorer);

/** Scores one row of positive `weight`, which is 1 for an unweighted model. Sets `*prediction`, and
 * sets `*error` to its projected squared error: the noise plus the estimation error that a
 * projection would give, to rounding. Both are NaN if the row is not estimable.
 *
 * Errors: MOOSE_ERROR_RANGE if the row is so remote that its error is beyond a double.
 * Cost: O(k^2). */
MOOSE_API moose_status moose_scorer_score(const moose_scorer *scorer, const moose_vector *row,
                                          double weight, double *prediction, double *error);

/** Scores one row in full: fills the caller's `values` with the first `count` of #moose_row_value.
 * `weight` points to the row's, or is NULL for the mean training weight.
 *
 * Errors: MOOSE_ERROR_SHAPE if `count` is more than there are values; MOOSE_ERROR_RANGE as for
 * moose_scorer_score(). Cost: O(k^2). */
MOOSE_API moose_status moose_scorer_values(const moose_scorer *scorer, const moose_vector *row,
                                           const double *weight, double *values, size_t count);

#endif
