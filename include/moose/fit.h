/** @file
 * Least squares and ridge regression, with leverage and leave-one-out error.
 *
 * Here n is the number of rows and k the number of coefficients. Weights are precisions: row i has
 * variance proportional to 1 / w_i. Sums of squares are weighted; residuals are in y's own units.
 * Arrays that getters return are borrowed from the fit and have moose_fit_rows() elements; getters
 * cost O(1). A fit never changes, so threads may share it. */
#ifndef MOOSE_FIT_H
#define MOOSE_FIT_H

#include <moose/df.h>
#include <moose/model.h>

/** A regression on training data. */
typedef struct moose_fit moose_fit;

/** Regresses `y` on the columns of `x`, of which there may be none. NULL `weights` mean all ones; a
 * row of weight 0 is not counted and may hold NaN. Of columns that depend on each other, the
 * leftmost are kept. No input is borrowed; the caller frees `*fit`.
 *
 * Errors: MOOSE_ERROR_LIMIT above 20,000 columns, or 1,000,000 with at most 10,000 rows and no
 * penalty matrix; MOOSE_ERROR_RANGE if the data's units put a result beyond a double.
 * Cost: O(n k^2 + k^3) time, and O(k^2) memory beside four arrays of n; for wide data, which have
 * over twice as many columns as rows, O(n^2 k) time and O(n k) memory. */
MOOSE_API moose_status moose_fit_new(const moose_matrix *x, const moose_vector *y,
                                     const moose_vector *weights, const moose_options *options,
                                     moose_fit **fit);

/** Frees a fit and its model. NULL is fine. Cost: O(1). */
MOOSE_API void moose_fit_free(moose_fit *fit);

/** Returns the model, borrowed from the fit. */
MOOSE_API const moose_model *moose_fit_model(const moose_fit *fit);

/** Returns the #moose_flag bits that explain any NaN in the fit and what is derived from it. */
MOOSE_API uint32_t moose_fit_flags(const moose_fit *fit);

/** Returns the length of the per-row arrays. A stream's fit has none: this is 0, and they are
 * NULL. */
MOOSE_API size_t moose_fit_rows(const moose_fit *fit);

/** Returns the fitted values. A row of weight 0 gets its prediction, or NaN if it has none. */
MOOSE_API const double *moose_fit_fitted(const moose_fit *fit);

/** Returns the residuals e_i: y less the fitted values. */
MOOSE_API const double *moose_fit_residuals(const moose_fit *fit);

/** Returns the leverage h_i: the diagonal of the hat matrix. It is 0 for a row of weight 0. */
MOOSE_API const double *moose_fit_leverage(const moose_fit *fit);

/** Returns e_i / (1 - h_i): each row's error under a fit to the other rows. It is NaN for a row of
 * leverage 1. */
MOOSE_API const double *moose_fit_loo_residuals(const moose_fit *fit);

/** Returns the sum of the weights: n without weights. Whole-sample errors are sums over this. */
MOOSE_API double moose_fit_total_weight(const moose_fit *fit);

/** Returns the residual sum of squares. */
MOOSE_API double moose_fit_rss(const moose_fit *fit);

/** Returns the total sum of squares: about the mean with an intercept, and zero without one. */
MOOSE_API double moose_fit_tss(const moose_fit *fit);

/** Returns 1 - RSS / TSS. */
MOOSE_API double moose_fit_r2(const moose_fit *fit);

/** Returns R2 with each sum of squares divided by its degrees of freedom. */
MOOSE_API double moose_fit_adjusted_r2(const moose_fit *fit);

/** Returns 1 - PRESS / TSS. */
MOOSE_API double moose_fit_predicted_r2(const moose_fit *fit);

/** Returns PRESS: the sum, not the mean, of the squared leave-one-out residuals. It is NaN if one
 * of them is. */
MOOSE_API double moose_fit_press(const moose_fit *fit);

/** Returns the mean squared leave-one-out residual of the rows that the others can predict, and
 * sets `*rows`, unless it is NULL, to their number. Where PRESS is defined, this is PRESS over the
 * total weight. */
MOOSE_API double moose_fit_partial_loo_mse(const moose_fit *fit, size_t *rows);

/** Returns the mean squared error to expect on new outcomes at the training rows. */
MOOSE_API double moose_fit_fixed_design_mse(const moose_fit *fit);

/** Returns effective degrees of freedom, or NaN for an unknown `kind`. */
MOOSE_API double moose_fit_df(const moose_fit *fit, moose_df kind);

/** Returns generalised cross-validation's error: the training MSE over (1 - tr H / n)^2. */
MOOSE_API double moose_fit_gcv(const moose_fit *fit);

/** Returns Mallows's Cp = RSS / variance - n + 2 tr H, or NaN unless `variance` is positive. Take
 * the variance from the fullest model, through moose_model_variance(). */
MOOSE_API double moose_fit_cp(const moose_fit *fit, double variance);

/** As moose_model_save(), with the per-row arrays too, from which each row's y follows. Cost: O(n +
 * k^2). */
MOOSE_API moose_status moose_fit_save(const moose_fit *fit, void *buffer, size_t capacity,
                                      size_t *size);

/** As moose_model_load(). The caller frees `*fit`. */
MOOSE_API moose_status moose_fit_load(const void *buffer, size_t size, moose_fit **fit);

#endif
