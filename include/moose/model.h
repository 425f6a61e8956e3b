/** @file
 * A fitted regression without its data: all that deployment needs, in O(k^2) space.
 * One of wide data takes O(n k), which replaces k^2 in the costs of predicting and saving; under a
 * penalty it holds its n training rows of x.
 *
 * Here k is the number of coefficients. The intercept, if there is one, comes first. Arrays that
 * getters return are borrowed from the model; getters cost O(1). A model never changes, so threads
 * may share it. */
#ifndef MOOSE_MODEL_H
#define MOOSE_MODEL_H

#include <moose/options.h>

/** A model: borrowed from a fit, or loaded and owned by the caller. */
typedef struct moose_model moose_model;

/** Frees a loaded model. NULL is fine. Never pass one borrowed from a fit. Cost: O(1). */
MOOSE_API void moose_model_free(moose_model *model);

/** Returns the number of columns of x. */
MOOSE_API size_t moose_model_predictors(const moose_model *model);

/** Returns whether the model has an intercept. */
MOOSE_API bool moose_model_has_intercept(const moose_model *model);

/** Returns k, the length of the per-coefficient arrays: the predictors, and the intercept. */
MOOSE_API size_t moose_model_size(const moose_model *model);

/** Returns how many coefficients are not dependent, the intercept included. */
MOOSE_API size_t moose_model_rank(const moose_model *model);

/** Returns the number of training rows with a positive weight. */
MOOSE_API size_t moose_model_observations(const moose_model *model);

/** Returns the #moose_flag bits of the fit that made the model. */
MOOSE_API uint32_t moose_model_flags(const moose_model *model);

/** Returns the k coefficients. That of a dependent column is 0. */
MOOSE_API const double *moose_model_coefficients(const moose_model *model);

/** Returns the k classical standard errors. That of a dependent column is NaN. For ridge on wide
 * data, the first call costs O(n^2 k). */
MOOSE_API const double *moose_model_standard_errors(const moose_model *model);

/** Returns k marks, true where a column depends on those to its left and was left out. */
MOOSE_API const bool *moose_model_dependent(const moose_model *model);

/** Returns the name that moose_options_set_names() gave each predictor, and then NULL; or NULL if
 * it gave none. */
MOOSE_API const char *const *moose_model_names(const moose_model *model);

/** Returns the estimated noise variance of a row of weight 1: RSS over the residual degrees of
 * freedom. */
MOOSE_API double moose_model_variance(const moose_model *model);

/** Fills the caller's `covariance`, of `count` = k * k doubles, with the classical covariance of
 * the coefficients. The row and column of a dependent column are NaN.
 *
 * Errors: MOOSE_ERROR_RANGE if a variance is beyond a double; MOOSE_ERROR_LIMIT above 20,000
 * predictors. Cost: O(k^3). */
MOOSE_API moose_status moose_model_covariance(const moose_model *model, double *covariance,
                                              size_t count);

/** Fills the caller's `predictions`, of `count` = m doubles, for the m rows of `x`. A row outside
 * the span of dependent columns is not estimable, and gets NaN.
 *
 * Errors: MOOSE_ERROR_RANGE if a prediction is beyond a double. Cost: O(m k), and O(m k^2) with
 * dependent or ill-conditioned columns. */
MOOSE_API moose_status moose_model_predict(const moose_model *model, const moose_matrix *x,
                                           const moose_options *options, double *predictions,
                                           size_t count);

/** Fills the caller's `hat`, of `count` = m * t doubles, with a row-major block of the hat matrix:
 * element (j, i) is the weight of row i of `train`, any t of the training rows, in the prediction
 * for row j of `x`. Pass training rows as `x` too for an in-sample block. `train_weights` are those
 * of the rows of `train`, or NULL for ones. A row of `x` that is not estimable gets NaN.
 *
 * Errors: MOOSE_ERROR_STATE for a model with groups. Cost: O((m + t) k^2 + m t k). */
MOOSE_API moose_status moose_model_hat(const moose_model *model, const moose_matrix *x,
                                       const moose_matrix *train, const moose_vector *train_weights,
                                       const moose_options *options, double *hat, size_t count);

/** Writes the model into the caller's `buffer` and sets `*size` to the bytes needed. A NULL buffer
 * asks for the size. The format holds no training rows unless they are wide, and opens on every
 * platform and in every later release.
 *
 * Errors: MOOSE_ERROR_SHAPE if `capacity` is too small. Cost: O(k^2). */
MOOSE_API moose_status moose_model_save(const moose_model *model, void *buffer, size_t capacity,
                                        size_t *size);

/** Reads a saved model. The buffer is not kept; the caller frees `*model`.
 *
 * Errors: MOOSE_ERROR_FORMAT if it is damaged, cut short or from a newer release. Cost: O(k^2). */
MOOSE_API moose_status moose_model_load(const void *buffer, size_t size, moose_model **model);

/** Saves the model to a file, which is replaced atomically: a reader, or a crash, finds the old
 * file or the new one, whole. Symbolic links are followed. The file keeps its permissions, and its
 * owner and group where the system allows.
 *
 * Errors: MOOSE_ERROR_FILE. Cost: O(k^2). */
MOOSE_API moose_status moose_model_save_file(const moose_model *model, const char *path);

/** Loads a model from a file. The caller frees `*model`.
 *
 * Errors: MOOSE_ERROR_FILE, MOOSE_ERROR_FORMAT. Cost: O(k^2). */
MOOSE_API moose_status moose_model_load_file(const char *path, moose_model **model);

#endif
