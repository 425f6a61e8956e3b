/** @file
 * Many outcomes on one design, at the speed of matrix products.
 *
 * Here n is the number of rows, k the number of coefficients and q the number of outcomes. Each
 * outcome's results and flags are those of moose_fit_new() on its column of y, to rounding. Arrays
 * that getters return are borrowed from the result, and have q elements unless they say otherwise;
 * getters cost O(1). A result never changes, so threads may share it. */
#ifndef MOOSE_MANY_H
#define MOOSE_MANY_H

#include <moose/fit.h>
#include <moose/projection.h>

/** The regressions of many outcomes on the same predictors. It keeps nothing about single rows. */
typedef struct moose_many moose_many;

/** Regresses each column of `y`, of which there may be up to 2^40, on `x`. The weights and the
 * options apply to all, but none learns the adaptive estimator. No input is kept; the caller frees
 * `*many`.
 *
 * Errors: those of moose_fit_new(), for any outcome. Cost: O(n k (k + q)) time, and O(k (n + q))
 * memory, of which O(k (k + q)) is kept. An outcome whose R2 is above 0.999999 takes a fit of its
 * own. */
MOOSE_API moose_status moose_many_new(const moose_matrix *x, const moose_matrix *y,
                                      const moose_vector *weights, const moose_options *options,
                                      moose_many **many);

/** Frees a result. NULL is fine. Cost: O(1). */
MOOSE_API void moose_many_free(moose_many *many);

/** Returns q. */
MOOSE_API size_t moose_many_outcomes(const moose_many *many);

/** Returns k. */
MOOSE_API size_t moose_many_size(const moose_many *many);

/** Returns each outcome's #moose_flag bits. */
MOOSE_API const uint32_t *moose_many_flags(const moose_many *many);

/** Returns q rows of k coefficients, each with its intercept first. */
MOOSE_API const double *moose_many_coefficients(const moose_many *many);

/** Returns q rows of k classical standard errors. */
MOOSE_API const double *moose_many_standard_errors(const moose_many *many);

/** Returns each outcome's residual sum of squares. */
MOOSE_API const double *moose_many_rss(const moose_many *many);

/** Returns each outcome's R2. */
MOOSE_API const double *moose_many_r2(const moose_many *many);

/** Returns each outcome's PRESS. */
MOOSE_API const double *moose_many_press(const moose_many *many);

/** As moose_fit_partial_loo_mse(), for each outcome. The rows are the same for all. */
MOOSE_API const double *moose_many_partial_loo_mse(const moose_many *many, size_t *rows);

/** Makes the whole fit of one `outcome`, counted from 0, with its model and per-row arrays. `x`,
 * `y` and `weights` are the training data again. The intercept, the penalty and the names are those
 * of `many`; `options` say whether it learns the adaptive estimator. The caller frees `*fit`.
 *
 * Errors: MOOSE_ERROR_MISMATCH if the data do not give that outcome's RSS. Cost: that of a fit. */
MOOSE_API moose_status moose_many_fit(const moose_many *many, size_t outcome, const moose_matrix *x,
                                      const moose_matrix *y, const moose_vector *weights,
                                      const moose_options *options, moose_fit **fit);

/** Fills the caller's `predictions`, of `count` = m * q doubles, with q for each of the m rows of
 * `x` in turn. A row outside the span of dependent columns gets NaN.
 *
 * Errors: MOOSE_ERROR_RANGE if a prediction is beyond a double. Cost: O(m k (k + q)). */
MOOSE_API moose_status moose_many_predict(const moose_many *many, const moose_matrix *x,
                                          const moose_options *options, double *predictions,
                                          size_t count);

/** Projects each outcome's MSE on the m rows of `test`, as moose_projection_new() does. `x`, `y`
 * and `weights` are the training data again, whose values the classical estimator does not read.
 *
 * It fills the caller's arrays, each of `count` = q elements: `mse`; `partial_mse`, the same over
 * the test rows that are estimable; and the #moose_flag bits that explain any NaN in either. It
 * sets `*rows` to the number of those rows. Any of these but `mse` may be NULL.
 *
 * Errors: MOOSE_ERROR_MISMATCH if the data do not give each outcome's RSS. Cost: O((n + m) k (k +
 * q)) time, and O((n + m + q) k) memory. An outcome that took a fit of its own takes another; so
 * does one in which the shrunk estimator finds a quiet region, and every one under the adaptive
 * estimator. */
MOOSE_API moose_status moose_many_project(const moose_many *many, const moose_matrix *x,
                                          const moose_matrix *y, const moose_vector *weights,
                                          const moose_matrix *test,
                                          const moose_vector *test_weights,
                                          moose_estimator estimator, const moose_options *options,
                                          double *mse, double *partial_mse, uint32_t *flags,
                                          size_t count, size_t *rows);

#endif
