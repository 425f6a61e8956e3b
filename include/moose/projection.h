/** @file
 * The error that a model will make on a test sample, projected from its predictors alone.
 *
 * Here m is the number of test rows and k the number of coefficients. A row's projected squared
 * error is its noise plus its estimation error, in y's own units; whole-sample errors are weighted
 * means. Arrays that getters return are borrowed from the projection and have
 * moose_projection_rows() elements; getters cost O(1). A projection never changes, so threads may
 * share it. */
#ifndef MOOSE_PROJECTION_H
#define MOOSE_PROJECTION_H

#include <moose/model.h>

/** Ways to estimate the error at a test row. */
typedef enum {
    /** Rohlfs (2023): a regression of the squared residuals on x. Unbiased, but noisy, and negative
     * for some rows. */
    MOOSE_ESTIMATOR_ROHLFS = 1,
    /** The same noise everywhere. */
    MOOSE_ESTIMATOR_CLASSICAL = 2,
    /** Noise that varies only as far as the data support. Always positive; not peer reviewed. */
    MOOSE_ESTIMATOR_SHRUNK = 3,
    /** Also learns each row's bias, and is the most accurate on real data; not peer reviewed. A
     * model has it only if it was fitted with moose_options_set_adaptive(). */
    MOOSE_ESTIMATOR_ADAPTIVE = 4
} moose_estimator;

/** Parts of the projected MSE. They add up to it. */
typedef enum {
    MOOSE_PART_TRAINING = 1,             /**< The training MSE. */
    MOOSE_PART_FORBIDDEN_KNOWLEDGE = 2,  /**< The fit has seen its own residuals. */
    MOOSE_PART_SPECIALIZED_TRAINING = 3, /**< The test rows vary in other directions. */
    MOOSE_PART_NOISE_SHIFT = 4,          /**< The test rows are noisier, or quieter. */
    MOOSE_PART_BIAS = 5 /**< Their mean squared bias; 0 but for the adaptive estimator. */
} moose_part;

/** What a per-row interval should contain. */
typedef enum {
    MOOSE_INTERVAL_CONFIDENCE = 1, /**< The row's expected outcome. */
    MOOSE_INTERVAL_PREDICTION = 2  /**< The row's outcome. */
} moose_interval;

/** The projected error of one model on one test sample. */
typedef struct moose_projection moose_projection;

/** Returns the best estimator that a model has: the adaptive one if it was learned, or else the
 * shrunk. Cost: O(1). */
MOOSE_API moose_estimator moose_model_estimator(const moose_model *model);

/** Projects the error of `model` on the rows of `x`. `weights` are their precisions, on the scale
 * of the training weights; NULL gives each row the mean of those. A row of weight 0 is not counted
 * and may hold NaN. No input is kept; the caller frees `*projection`.
 *
 * Errors: MOOSE_ERROR_RANGE if a row is so remote that its error is beyond a double;
 * MOOSE_ERROR_STATE if the model lacks the estimator. Cost: O(m k^2) time, and O(k) memory beside
 * five arrays of m. */
MOOSE_API moose_status moose_projection_new(const moose_model *model, const moose_matrix *x,
                                            const moose_vector *weights, moose_estimator estimator,
                                            const moose_options *options,
                                            moose_projection **projection);

/** Frees a projection. NULL is fine. Cost: O(1). */
MOOSE_API void moose_projection_free(moose_projection *projection);

/** Returns the #moose_flag bits that explain any NaN. */
MOOSE_API uint32_t moose_projection_flags(const moose_projection *projection);

/** Returns the estimator that made the projection. */
MOOSE_API moose_estimator moose_projection_estimator(const moose_projection *projection);

/** Returns the projected mean squared error. It is never negative: NaN stands for that. */
MOOSE_API double moose_projection_mse(const moose_projection *projection);

/** Returns the projected mean absolute error. Only the adaptive estimator knows the shape of the
 * errors, so it is NaN for the others. */
MOOSE_API double moose_projection_mae(const moose_projection *projection);

/** Returns the projected R2 about the training mean: the gain over predicting that mean for every
 * row, which a shift in the outcome makes large. It is never above 1. */
MOOSE_API double moose_projection_r2(const moose_projection *projection);

/** Returns the projected R2 about the test rows' own mean, which is the usual out-of-sample R2. It
 * is never above the other. It is NaN for one row, and for a projection saved by release 1.0. */
MOOSE_API double moose_projection_test_r2(const moose_projection *projection);

/** Returns one part of the projected MSE, or NaN for an unknown `part`. */
MOOSE_API double moose_projection_part(const moose_projection *projection, moose_part part);

/** Returns the number of test rows with a positive weight. */
MOOSE_API size_t moose_projection_observations(const moose_projection *projection);

/** Returns how many rows have a negative projected error. Only Rohlfs's estimator gives any. */
MOOSE_API size_t moose_projection_negative_rows(const moose_projection *projection);

/** Returns how many rows lie outside the span of dependent columns. Their values are NaN, and so
 * is the MSE; moose_projection_partial() has the figures for the other rows. */
MOOSE_API size_t moose_projection_inestimable_rows(const moose_projection *projection);

/** Returns how many rows moose_projection_extrapolated() marks. */
MOOSE_API size_t moose_projection_extrapolated_rows(const moose_projection *projection);

/** Returns the length of the per-row arrays. A merged or loaded projection has none: this is 0, and
 * they are NULL. */
MOOSE_API size_t moose_projection_rows(const moose_projection *projection);

/** Returns the predictions. */
MOOSE_API const double *moose_projection_predictions(const moose_projection *projection);

/** Returns the leverage: the sum of the squared weights of the training rows in each prediction,
 * in coordinates scaled by the weights. It is 0 for a row of weight 0. */
MOOSE_API const double *moose_projection_leverage(const moose_projection *projection);

/** Returns the projected variance of each outcome. It is NaN for a row of weight 0. */
MOOSE_API const double *moose_projection_noise(const moose_projection *projection);

/** Returns each row's expected outcome less its prediction, or NULL but for the adaptive estimator.
 */
MOOSE_API const double *moose_projection_bias(const moose_projection *projection);

/** Returns the projected variance of each prediction, and under the adaptive estimator its squared
 * bias too. */
MOOSE_API const double *moose_projection_estimation(const moose_projection *projection);

/** Returns marks, true where a row lies beyond the training rows: by its leverage, or far out in
 * one predictor. Training rows that stand apart, as those of a rare category do, hide no others. A
 * row of weight 0, or one that is not estimable, is not marked. */
MOOSE_API const bool *moose_projection_extrapolated(const moose_projection *projection);

/** Sets `*lower` and `*upper` to an approximate interval for the MSE that the test rows will show.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless `level`, such as 0.95, is above 0 and at most 1 - 1e-9.
 * Cost: O(k). */
MOOSE_API moose_status moose_projection_mse_interval(const moose_projection *projection,
                                                     double level, double *lower, double *upper);

/** Fills the caller's arrays, each of `count` = m doubles, with a t interval about each prediction.
 * The adaptive estimator's are about the prediction plus its bias, and take the shape of the
 * training residuals. A row whose projected variance is negative gets NaN.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless `level` is above 0 and at most 1 - 1e-9; MOOSE_ERROR_STATE
 * for a projection without rows. Cost: O(m). */
MOOSE_API moose_status moose_projection_intervals(const moose_projection *projection,
                                                  moose_interval kind, double level, double *lower,
                                                  double *upper, size_t count);

/** Makes the projection of the rows that are estimable, without per-row arrays: its observations
 * are their number. If there are none, its figures are NaN. The input is not kept; the caller frees
 * `*partial`. Cost: O(k). */
MOOSE_API moose_status moose_projection_partial(const moose_projection *projection,
                                                moose_projection **partial);

/** Makes the projection of two test samples taken together, without per-row arrays. Neither input
 * is kept; the caller frees `*merged`.
 *
 * Errors: MOOSE_ERROR_MISMATCH unless both come from one model and estimator; MOOSE_ERROR_RANGE if
 * a sum is beyond a double. Cost: O(k). */
MOOSE_API moose_status moose_projection_merge(const moose_projection *first,
                                              const moose_projection *second,
                                              moose_projection **merged);

/** Writes the projection, without its per-row arrays, into the caller's `buffer`, and sets `*size`
 * to the bytes needed. A NULL buffer asks for the size.
 *
 * Errors: MOOSE_ERROR_SHAPE if `capacity` is too small. Cost: O(k). */
MOOSE_API moose_status moose_projection_save(const moose_projection *projection, void *buffer,
                                             size_t capacity, size_t *size);

/** Reads a saved projection. The buffer is not kept; the caller frees `*projection`.
 *
 * Errors: MOOSE_ERROR_FORMAT if it is damaged, cut short or from a newer release. Cost: O(k). */
MOOSE_API moose_status moose_projection_load(const void *buffer, size_t size,
                                             moose_projection **projection);

#endif
