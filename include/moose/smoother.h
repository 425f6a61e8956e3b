/** @file
 * Linear smoothers, whose fitted values are H y: splines, nearest neighbours, generalised least
 * squares and a caller's own H.
 *
 * Here n is the number of training rows, m the number of new rows and k the number of coefficients.
 * Weights are precisions, and NULL means all ones; a row of weight 0 is not counted and may hold
 * NaN. Sums of squares are weighted; residuals are in y's own units. No constructor keeps an input,
 * the caller frees `*smoother`, and MOOSE_ERROR_RANGE means that the data's units put a result
 * beyond a double. Arrays that getters return are borrowed from the smoother and have
 * moose_smoother_rows() elements unless they say otherwise; getters cost O(1). A smoother never
 * changes, so threads may share it. */
#ifndef MOOSE_SMOOTHER_H
#define MOOSE_SMOOTHER_H

#include <moose/df.h>
#include <moose/fit.h>
#include <moose/penalty.h>
#include <moose/projection.h>

/** A linear smoother, fitted to training data. */
typedef struct moose_smoother moose_smoother;

/** Fits the cubic spline f that minimises RSS + penalty * (the integral of f''^2), in x's own
 * units. `x` has one column, in any order and with any ties. Beyond the data f is a straight line.
 * `rule` and `value` choose the penalty.
 *
 * `knots` of the distinct x are knots, evenly spaced in rank, and so are the ends of any gap 1e8
 * times as wide as a usual piece. SIZE_MAX means all of them, and 0 as many as the fit needs.
 *
 * Both scores count copied rows once. GCV counts for at least 0.8 of the leave-one-out error.
 *
 * Errors: MOOSE_ERROR_SHAPE without two distinct x; MOOSE_ERROR_ARGUMENT for one knot, or for a
 * target tr H that no penalty reaches; MOOSE_ERROR_RANGE if the range of x is over 1e30 times that
 * of its middle half. Cost: O(n) time and memory. */
MOOSE_API moose_status moose_smoother_new_spline(const moose_matrix *x, const moose_vector *y,
                                                 const moose_vector *weights, size_t knots,
                                                 moose_penalty_rule rule, double value,
                                                 const moose_options *options,
                                                 moose_smoother **smoother);

/** Fits the weighted mean of the K = `neighbours` nearest rows, a row itself included, by Euclidean
 * distance in the columns' own units. Rows tied at the last place share it.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless K is from 1 to the number of rows of positive weight.
 * Cost: O(n (K + log n) log K) time in few dimensions, rising to O(n^2 p) for many columns p;
 * O(n p) memory. */
MOOSE_API moose_status moose_smoother_new_neighbours(const moose_matrix *x, const moose_vector *y,
                                                     const moose_vector *weights, size_t neighbours,
                                                     const moose_options *options,
                                                     moose_smoother **smoother);

/** Fits `hat` times `y`, for the caller's n-by-n matrix. Leave-one-out residuals are
 * e_i / (1 - h_i), which equals refitting for kernel means, local polynomials of fixed bandwidth
 * and penalised least squares. To predict or project, pass as `x` the m-by-n matrix of each new
 * row's weights on the training y.
 *
 * Errors: MOOSE_ERROR_VALUE if `hat` uses a row of weight 0; MOOSE_ERROR_LIMIT above 20,000 rows.
 * Cost: O(n^2) time and memory. */
MOOSE_API moose_status moose_smoother_new_matrix(const moose_matrix *hat, const moose_vector *y,
                                                 const moose_vector *weights,
                                                 const moose_options *options,
                                                 moose_smoother **smoother);

/** Fits generalised least squares, for errors whose covariance is proportional to
 * `covariance[i][j] / sqrt(w_i w_j)`. Row i then counts with the weight w_i / covariance[i][i], and
 * C below is the errors' correlation matrix. The options' intercept applies, and dependent columns
 * are treated as by moose_fit_new().
 *
 * Errors: MOOSE_ERROR_VALUE unless `covariance` is positive definite and symmetric to 1e-5 of a
 * correlation; MOOSE_ERROR_ARGUMENT if the options hold a ridge penalty; MOOSE_ERROR_LIMIT above
 * 20,000 rows. Cost: O(n^3 + n^2 k) time and O(n^2) memory. */
MOOSE_API moose_status moose_smoother_new_gls(const moose_matrix *x, const moose_vector *y,
                                              const moose_vector *weights,
                                              const moose_matrix *covariance,
                                              const moose_options *options,
                                              moose_smoother **smoother);

/** Fits generalised least squares for AR(1) errors: those of rows i and j have the correlation
 * `correlation`^|i - j|. A row of weight 0 is a gap in the series, and keeps its place in time.
 * For the rows that follow, use moose_smoother_forecast(): predicting and projecting use x alone.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless `correlation` is above -1 and below 1, or if the options hold
 * a ridge penalty; MOOSE_ERROR_VALUE if it is so near 1 or -1 that rounding hides a column.
 * Cost: O(n k^2) time and O(n + k^2) memory. */
MOOSE_API moose_status moose_smoother_new_ar1(const moose_matrix *x, const moose_vector *y,
                                              const moose_vector *weights, double correlation,
                                              const moose_options *options,
                                              moose_smoother **smoother);

/** As moose_smoother_new_ar1(), with the correlation that has the greatest restricted likelihood.
 * It is at most 1 - 1/n in size, and is 0 if there is no noise or under two residual degrees of
 * freedom. The coefficients' standard errors take it as known.
 *
 * Cost: one more pass, and O(k^2) more memory for each distinct length of gap. */
MOOSE_API moose_status moose_smoother_new_ar1_estimated(const moose_matrix *x,
                                                        const moose_vector *y,
                                                        const moose_vector *weights,
                                                        const moose_options *options,
                                                        moose_smoother **smoother);

/** Frees a smoother. NULL is fine. Cost: O(1). */
MOOSE_API void moose_smoother_free(moose_smoother *smoother);

/** Returns the #moose_flag bits that explain any NaN in the smoother and what is derived from it.
 */
MOOSE_API uint32_t moose_smoother_flags(const moose_smoother *smoother);

/** Returns the length of the per-row arrays. */
MOOSE_API size_t moose_smoother_rows(const moose_smoother *smoother);

/** Returns the number of training rows with a positive weight. */
MOOSE_API size_t moose_smoother_observations(const moose_smoother *smoother);

/** Returns the fitted values. A row of weight 0 gets its prediction, or NaN if it has none. */
MOOSE_API const double *moose_smoother_fitted(const moose_smoother *smoother);

/** Returns the residuals e_i: y less the fitted values. */
MOOSE_API const double *moose_smoother_residuals(const moose_smoother *smoother);

/** Returns the leverage h_i: the diagonal of H. It is 0 for a row of weight 0. */
MOOSE_API const double *moose_smoother_leverage(const moose_smoother *smoother);

/** Returns each row's error given the other rows, or NaN where they cannot predict it. A spline
 * keeps its knots and penalty; neighbours are the K nearest other rows; generalised least squares
 * also uses what the other rows' errors say about this one's. */
MOOSE_API const double *moose_smoother_loo_residuals(const moose_smoother *smoother);

/** Returns the sum of the weights: n without weights. Whole-sample errors are sums over this. */
MOOSE_API double moose_smoother_total_weight(const moose_smoother *smoother);

/** Returns the residual sum of squares. It takes no account of correlation. */
MOOSE_API double moose_smoother_rss(const moose_smoother *smoother);

/** Returns PRESS: the sum, not the mean, of the squared leave-one-out residuals. */
MOOSE_API double moose_smoother_press(const moose_smoother *smoother);

/** As moose_fit_partial_loo_mse(): the leave-one-out MSE of the rows that the others can predict.
 */
MOOSE_API double moose_smoother_partial_loo_mse(const moose_smoother *smoother, size_t *rows);

/** Returns R2: 1 - RSS / TSS, about the mean of y unless generalised least squares has no
 * intercept. It is negative for a smoother that is worse than that constant. */
MOOSE_API double moose_smoother_r2(const moose_smoother *smoother);

/** Returns generalised cross-validation's error: the training MSE over (1 - tr H / n)^2. For
 * generalised least squares, e' C^-1 e stands for RSS. */
MOOSE_API double moose_smoother_gcv(const moose_smoother *smoother);

/** Returns Mallows's Cp = RSS / variance - n + 2 tr H, or NaN unless `variance` is positive. Take
 * the variance from a smoother with little bias. For generalised least squares, e' C^-1 e stands
 * for RSS. */
MOOSE_API double moose_smoother_cp(const moose_smoother *smoother, double variance);

/** Returns a spline's penalty, given or chosen, and NaN for other smoothers. */
MOOSE_API double moose_smoother_penalty(const moose_smoother *smoother);

/** Returns the correlation of successive AR(1) errors, given or estimated, and NaN for other
 * smoothers. */
MOOSE_API double moose_smoother_correlation(const moose_smoother *smoother);

/** Returns the number of a spline's knots, and 0 for other smoothers. */
MOOSE_API size_t moose_smoother_knots(const moose_smoother *smoother);

/** As moose_model_names(). */
MOOSE_API const char *const *moose_smoother_names(const moose_smoother *smoother);

/** Returns the model of generalised least squares, which tests, predicts, projects and saves as any
 * other does, and NULL for other smoothers. It is borrowed. */
MOOSE_API const moose_model *moose_smoother_model(const moose_smoother *smoother);

/** Returns k for generalised least squares, and 0 for other smoothers. */
MOOSE_API size_t moose_smoother_size(const moose_smoother *smoother);

/** Returns the k coefficients of generalised least squares, the intercept first, and NULL for other
 * smoothers. That of a dependent column is 0. */
MOOSE_API const double *moose_smoother_coefficients(const moose_smoother *smoother);

/** Returns the k standard errors of generalised least squares, and NULL for other smoothers. That
 * of a dependent column is NaN. */
MOOSE_API const double *moose_smoother_standard_errors(const moose_smoother *smoother);

/** Sets `*df` to effective degrees of freedom. For generalised least squares, MOOSE_DF_RESIDUAL is
 * tr((I-H) C (I-H)'), which is what RSS has.
 *
 * Cost: O(1) for MOOSE_DF_TRACE and MOOSE_DF_RESIDUAL_APPROXIMATE, and otherwise O(n). But
 * MOOSE_DF_SATTERTHWAITE takes O(n K^2) time and O(n K) memory for K neighbours, and O(n^3) time
 * for a caller's matrix. */
MOOSE_API moose_status moose_smoother_df(const moose_smoother *smoother, moose_df kind,
                                         const moose_options *options, double *df);

/** Sets `*variance` to the estimated noise variance of a row of weight 1: RSS over the residual
 * degrees of freedom, or e' C^-1 e / (n - rank) for generalised least squares. Cost: O(n). */
MOOSE_API moose_status moose_smoother_variance(const moose_smoother *smoother,
                                               const moose_options *options, double *variance);

/** Tests whether `smoother` finds more than `simpler`, which was fitted to the same y and weights.
 * NULL stands for the linear regression on the smoother's own x. Sets `*df` to the residual degrees
 * of freedom that the smoother gives up, `*statistic` to the F ratio on those, and `*p_value` to
 * the chance of a greater one under independent, normal noise if the simpler fit has no bias. That
 * is exact up to 500 rows of positive weight, and from estimated traces beyond. The statistic and
 * the p-value are NaN if either fit is perfect or has no residual degrees of freedom.
 *
 * A spline whose penalty GCV or PRESS chose would reject too often. Splines of fixed degrees of
 * freedom, from smooth to rough, are tested in its place; the results are those of the most
 * significant, with a p-value that allows for the choice.
 *
 * Errors: MOOSE_ERROR_ARGUMENT for generalised least squares, or unless `simpler` has more residual
 * degrees of freedom; MOOSE_ERROR_MISMATCH if their rows differ. Cost: that of smoothing 2 n
 * vectors up to 500 rows, and beyond that from 50 to a few hundred; O(n) memory, or O(n K) for K
 * neighbours. */
MOOSE_API moose_status moose_smoother_test(const moose_smoother *smoother,
                                           const moose_smoother *simpler,
                                           const moose_options *options, double *statistic,
                                           double *df, double *p_value);

/** As moose_smoother_test(), against a least-squares `fit`, whose predictors `x` are given again.
 * The smoother is applied to the fit's residuals, so the fit may have predictors that it lacks.
 *
 * Errors: also MOOSE_ERROR_ARGUMENT for a penalised fit, and MOOSE_ERROR_STATE for a stream's.
 * Cost: also that of smoothing k vectors, and O(n k) memory. */
MOOSE_API moose_status moose_smoother_test_fit(const moose_smoother *smoother, const moose_fit *fit,
                                               const moose_matrix *x, const moose_options *options,
                                               double *statistic, double *df, double *p_value);

/** Fills the caller's `predictions`, of `count` = m doubles, for the m rows of `x`. A row outside
 * the span of dependent columns is not estimable, and gets NaN.
 *
 * Errors: MOOSE_ERROR_RANGE if a row is too remote for a double. Cost, a row: O(log n) for a
 * spline, one search for neighbours, O(n) for a caller's matrix, and O(k^2) for generalised least
 * squares. */
MOOSE_API moose_status moose_smoother_predict(const moose_smoother *smoother, const moose_matrix *x,
                                              const moose_options *options, double *predictions,
                                              size_t count);

/** Projects the error of `smoother` on the rows of `x`, as moose_projection_new() does for a model.
 * The projection counts noise and the variance of the predictions, and smoothing bias only as far
 * as the training residuals show it. New rows' errors are taken to be independent of the training
 * rows'. No input is kept; the caller frees `*projection`.
 *
 * Errors: those of moose_smoother_predict(). Cost: O(n) and that of predicting; the shrunk
 * estimator also predicts the training rows. */
MOOSE_API moose_status moose_smoother_project(const moose_smoother *smoother, const moose_matrix *x,
                                              const moose_vector *weights,
                                              moose_estimator estimator,
                                              const moose_options *options,
                                              moose_projection **projection);

/** Forecasts the m rows that follow the training rows of a fit with AR(1) errors, in order. Each
 * prediction carries on a share of the last known residual. Each projected error grows with the
 * horizon, and counts the errors in the coefficients and in an estimated correlation. Its
 * estimator is the classical one.
 *
 * `y` may be NULL. Otherwise it has these rows' outcomes, with NaN for those not known, and each
 * row is forecast from the last known one before it: so a full `y` gives forecasts one step ahead.
 * Nothing is refitted. A row of weight 0 is a gap. No input is kept; the caller frees
 * `*projection`.
 *
 * Errors: MOOSE_ERROR_STATE for other smoothers; MOOSE_ERROR_RANGE if a row is too remote for a
 * double. Cost: O(m k^2 + n log m). */
MOOSE_API moose_status moose_smoother_forecast(const moose_smoother *smoother,
                                               const moose_matrix *x, const moose_vector *y,
                                               const moose_vector *weights,
                                               const moose_options *options,
                                               moose_projection **projection);

/** As moose_model_save(), but the format holds the training rows: all of each one, or under
 * generalised least squares its y, weight and results. Cost: O(n p). */
MOOSE_API moose_status moose_smoother_save(const moose_smoother *smoother, void *buffer,
                                           size_t capacity, size_t *size);

/** As moose_model_load(). Cost: that of a fit whose penalty and knots are given. */
MOOSE_API moose_status moose_smoother_load(const void *buffer, size_t size,
                                           moose_smoother **smoother);

/** As moose_model_save_file(). */
MOOSE_API moose_status moose_smoother_save_file(const moose_smoother *smoother, const char *path);

/** As moose_model_load_file(). */
MOOSE_API moose_status moose_smoother_load_file(const char *path, moose_smoother **smoother);

#endif
