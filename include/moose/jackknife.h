/** @file
 * The jackknife for the coefficients, and jackknife+ prediction intervals, without refitting.
 *
 * `x` and `weights` are the training data again, and are refused with MOOSE_ERROR_MISMATCH if they
 * do not give the fit's leverage. A stream's fit keeps no rows, and is refused with
 * MOOSE_ERROR_STATE. If a row has leverage 1, the jackknife's results are NaN, and jackknife+ uses
 * the other rows. Arrays that getters return are borrowed from the jackknife; getters cost O(1). */
#ifndef MOOSE_JACKKNIFE_H
#define MOOSE_JACKKNIFE_H

#include <moose/fit.h>

/** Summaries of the n leave-one-out coefficient vectors; moose_fit_loo_coefficients() gives the
 * vectors themselves. */
typedef struct moose_jackknife moose_jackknife;

/** Jackknifes a fit. No input is kept; the caller frees `*jackknife`.
 *
 * Errors: MOOSE_ERROR_ARGUMENT for pooled effects, whose rows are not independent.
 * Cost: O(n k^2 + k^3) time and O(k^2) memory. */
MOOSE_API moose_status moose_jackknife_new(const moose_fit *fit, const moose_matrix *x,
                                           const moose_vector *weights,
                                           const moose_options *options,
                                           moose_jackknife **jackknife);

/** The same, leaving out one of G groups at a time, so that G takes the place of n. `groups` holds
 * the labels of the `count` = n rows, or is NULL for the fit's own. A penalty, or the ratio of a
 * pooled fit's variances, stays as it is. If the others cannot predict a group, its coefficients
 * and the summaries are NaN, under MOOSE_FLAG_LEVERAGE_ONE.
 *
 * Errors: MOOSE_ERROR_ARGUMENT if the groups split one whose effect is pooled.
 * Cost: O(n k^2 + k^3) time and O(n + G k + k^2) memory. */
MOOSE_API moose_status moose_jackknife_new_grouped(const moose_fit *fit, const moose_matrix *x,
                                                   const moose_vector *weights,
                                                   const size_t *groups, size_t count,
                                                   const moose_options *options,
                                                   moose_jackknife **jackknife);

/** Frees a jackknife. NULL is fine. Cost: O(1). */
MOOSE_API void moose_jackknife_free(moose_jackknife *jackknife);

/** Returns k, the number of coefficients. */
MOOSE_API size_t moose_jackknife_size(const moose_jackknife *jackknife);

/** Returns the #moose_flag bits that explain any NaN. */
MOOSE_API uint32_t moose_jackknife_flags(const moose_jackknife *jackknife);

/** Returns the k estimates of bias: (n - 1) (mean b_(i) - b). That of a dependent column is NaN. */
MOOSE_API const double *moose_jackknife_bias(const moose_jackknife *jackknife);

/** Returns the k standard errors. That of a dependent column is NaN. */
MOOSE_API const double *moose_jackknife_standard_errors(const moose_jackknife *jackknife);

/** Returns G. For a jackknife over rows it is 0, and the next three are NULL. */
MOOSE_API size_t moose_jackknife_groups(const moose_jackknife *jackknife);

/** Returns the G labels, in increasing order. */
MOOSE_API const uint64_t *moose_jackknife_group_labels(const moose_jackknife *jackknife);

/** Returns each group's leverage: the sum of its rows'. */
MOOSE_API const double *moose_jackknife_leverage(const moose_jackknife *jackknife);

/** Returns the k coefficients of a fit without each group, row-major. */
MOOSE_API const double *moose_jackknife_coefficients(const moose_jackknife *jackknife);

/** Fills the caller's `covariance`, of `count` = k * k doubles.
 *
 * Errors: MOOSE_ERROR_RANGE if a variance is beyond a double. Cost: O(k^2). */
MOOSE_API moose_status moose_jackknife_covariance(const moose_jackknife *jackknife,
                                                  double *covariance, size_t count);

/** Fills the caller's arrays, each of `count` = m doubles, with jackknife+ prediction intervals for
 * the m rows of `test` (Barber, Candès, Ramdas and Tibshirani 2021). On exchangeable rows they
 * cover at least 2 `level` - 1 of the outcomes, and in practice about `level`. They are infinite if
 * n < level / (1 - level), and NaN for a row that is not estimable or has weight 0. NULL
 * `test_weights` give each row the mean training weight.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless `level` is above 0 and at most 1 - 1e-9;
 * MOOSE_ERROR_STATE for a fit with groups;
 * MOOSE_ERROR_RANGE if an end is beyond a double.
 * Cost: O(n m k + (n + m) k^2) time, and O(n) memory a thread. */
MOOSE_API moose_status moose_fit_jackknife_plus(const moose_fit *fit, const moose_matrix *x,
                                                const moose_vector *weights,
                                                const moose_matrix *test,
                                                const moose_vector *test_weights, double level,
                                                const moose_options *options, double *lower,
                                                double *upper, size_t count);

#endif
