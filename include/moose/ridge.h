/** @file
 * Ridge regression at many penalties, from one decomposition.
 *
 * Here n is the number of rows, p the number of predictors, r the smaller of the two and L the
 * number of penalties. Each value is the one that moose_fit_new() gives at that penalty, but at
 * penalty 0 dependent columns get the limit of their ridge coefficients. Arrays that getters return
 * are borrowed from the path and have moose_ridge_path_count() elements unless they say otherwise;
 * getters cost O(1). A path never changes, so threads may share it. */
#ifndef MOOSE_RIDGE_H
#define MOOSE_RIDGE_H

#include <moose/df.h>
#include <moose/fit.h>
#include <moose/penalty.h>

/** Ridge regressions of one outcome at several penalties. */
typedef struct moose_ridge_path moose_ridge_path;

/** Fits `y` on `x` at each of `penalties`, in their order. NULL `penalties` mean 100, increasing
 * and evenly spaced in their logarithm, from almost no shrinkage to almost complete shrinkage.
 * `weights` are as for moose_fit_new(). The options' intercept, standardising and penalty matrix
 * apply; their own penalty does not. No input is kept; the caller frees `*path`.
 *
 * Errors: MOOSE_ERROR_VALUE for a negative penalty; MOOSE_ERROR_LIMIT above 10,000 penalties; and
 * those of moose_fit_new(). Cost: O(n p r + (n + p) r L) time and O(p (r + L)) memory. A penalty
 * matrix adds O(p^3). */
MOOSE_API moose_status moose_ridge_path_new(const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights,
                                            const moose_vector *penalties,
                                            const moose_options *options, moose_ridge_path **path);

/** Frees a path. NULL is fine. Cost: O(1). */
MOOSE_API void moose_ridge_path_free(moose_ridge_path *path);

/** Returns the #moose_flag bits that explain any NaN, at any of the penalties. */
MOOSE_API uint32_t moose_ridge_path_flags(const moose_ridge_path *path);

/** Returns L, the number of penalties. */
MOOSE_API size_t moose_ridge_path_count(const moose_ridge_path *path);

/** Returns k, the number of coefficients at each penalty: the predictors, and the intercept. */
MOOSE_API size_t moose_ridge_path_size(const moose_ridge_path *path);

/** Returns the penalties. */
MOOSE_API const double *moose_ridge_path_penalties(const moose_ridge_path *path);

/** Returns L * k coefficients: a row for each penalty, with the intercept first. */
MOOSE_API const double *moose_ridge_path_coefficients(const moose_ridge_path *path);

/** Returns the residual sums of squares. */
MOOSE_API const double *moose_ridge_path_rss(const moose_ridge_path *path);

/** Returns PRESS: the sums of the squared leave-one-out residuals. */
MOOSE_API const double *moose_ridge_path_press(const moose_ridge_path *path);

/** Returns generalised cross-validation's errors: the training MSE over (1 - tr H / n)^2. */
MOOSE_API const double *moose_ridge_path_gcv(const moose_ridge_path *path);

/** Returns effective degrees of freedom, or NULL for an unknown `kind`. */
MOOSE_API const double *moose_ridge_path_df(const moose_ridge_path *path, moose_df kind);

/** Sets `*penalty` by a rule, ready for moose_ridge_path_fit(). GCV and PRESS choose among the
 * path's penalties, and take the largest of those that tie. A target tr H is solved for, and need
 * not lie on the path.
 *
 * Errors: MOOSE_ERROR_ARGUMENT for a target that no penalty reaches; MOOSE_ERROR_STATE if the score
 * is NaN at every penalty. Cost: O(L + r). */
MOOSE_API moose_status moose_ridge_path_choose(const moose_ridge_path *path,
                                               moose_penalty_rule rule, double value,
                                               double *penalty);

/** Fits `x`, `y` and `weights` in full at one `penalty`, which need not lie on the path. The
 * intercept, the standardising and the penalty matrix are the path's, whatever the options say. The
 * caller frees
 * `*fit`.
 *
 * Errors and cost: those of moose_fit_new(). */
MOOSE_API moose_status moose_ridge_path_fit(const moose_ridge_path *path, double penalty,
                                            const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights,
                                            const moose_options *options, moose_fit **fit);

#endif
