/** @file
 * Tests, confidence intervals, information criteria and robust covariances.
 *
 * Tests and likelihoods assume an unbiased fit, so under a ridge penalty they are NaN, and the fit
 * has MOOSE_FLAG_PENALISED. They are NaN too where there is no noise to measure against:
 * MOOSE_FLAG_NO_RESIDUAL_DF and MOOSE_FLAG_PERFECT_FIT. Getters cost O(1). */
#ifndef MOOSE_INFERENCE_H
#define MOOSE_INFERENCE_H

#include <moose/fit.h>

/** Robust covariances. HC allows unequal noise, and is described by the variance that it gives a
 * row. CR also allows any correlation within each of G clusters, and is described by what it puts
 * in place of a cluster's residuals. Under a penalty, k is tr H. */
typedef enum {
    MOOSE_ROBUST_HC0 = 1,       /**< e^2. */
    MOOSE_ROBUST_HC1 = 2,       /**< e^2 n / (n - k). */
    MOOSE_ROBUST_HC2 = 3,       /**< e^2 / (1 - h). */
    MOOSE_ROBUST_HC3 = 4,       /**< e^2 / (1 - h)^2. */
    MOOSE_ROBUST_CR0 = 5,       /**< e. */
    MOOSE_ROBUST_CR1 = 6,       /**< e, with the covariance times G (n - 1) / ((G - 1) (n - k)). */
    MOOSE_ROBUST_CR2 = 7,       /**< (I - H)^(-1/2) e, for the cluster's block of H. */
    MOOSE_ROBUST_CR3 = 8,       /**< (I - H)^-1 e: the errors of a fit to the other clusters. */
    MOOSE_ROBUST_NEWEY_WEST = 9 /**< Allows correlation between rows that are near in order. */
} moose_robust;

/** Fills the caller's arrays, each of `count` = k doubles, with every coefficient's t statistic and
 * its two-sided p-value. Either may be NULL. Cost: O(k). */
MOOSE_API moose_status moose_model_t_tests(const moose_model *model, double *statistics,
                                           double *p_values, size_t count);

/** Fills the caller's arrays, each of `count` = k doubles, with a confidence interval for every
 * coefficient.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless `level`, such as 0.95, is above 0 and at most 1 - 1e-9.
 * Cost: O(k). */
MOOSE_API moose_status moose_model_intervals(const moose_model *model, double level, double *lower,
                                             double *upper, size_t count);

/** Tests and intervals from any covariance. `standard_errors` are the roots of its diagonal and
 * `df` their degrees of freedom; NULL for either means the classical ones. Fills any of the
 * caller's other arrays that is not NULL. Each array has `count` = k doubles.
 *
 * Errors: as for moose_model_intervals(). Cost: O(k). */
MOOSE_API moose_status moose_model_tests(const moose_model *model, const double *standard_errors,
                                         const double *df, double level, double *statistics,
                                         double *p_values, double *lower, double *upper,
                                         size_t count);

/** Returns the F statistic for the hypothesis that every slope is 0. Groups keep their effects. */
MOOSE_API double moose_fit_f_statistic(const moose_fit *fit);

/** Returns the p-value of that F statistic. */
MOOSE_API double moose_fit_f_p_value(const moose_fit *fit);

/** Returns the normal log-likelihood at its maximum. Pooled effects are integrated out, and
 * their variance is one more parameter in the criteria. */
MOOSE_API double moose_fit_log_likelihood(const moose_fit *fit);

/** Returns -2 log L + 2 (rank + 1): the variance counts as a parameter, as in R. */
MOOSE_API double moose_fit_aic(const moose_fit *fit);

/** Returns -2 log L + (rank + 1) log n. */
MOOSE_API double moose_fit_bic(const moose_fit *fit);

/** Fills the caller's `covariance`, of `count` = k * k doubles, with a sandwich covariance of the
 * coefficients. `x` and `weights` are the training data again. HC2 and HC3 are NaN if a row has
 * leverage 1. CR0 to CR3 cluster a fit with groups by those; moose_fit_sandwich() takes any.
 *
 * Errors: MOOSE_ERROR_MISMATCH if the data do not give the fit's leverage; MOOSE_ERROR_STATE for a
 * stream's fit; MOOSE_ERROR_RANGE if a variance is beyond a double. Cost: O(n k^2 + k^3). */
MOOSE_API moose_status moose_fit_robust_covariance(const moose_fit *fit, const moose_matrix *x,
                                                   const moose_vector *weights, moose_robust kind,
                                                   const moose_options *options, double *covariance,
                                                   size_t count);

/** As moose_fit_robust_covariance(), for every kind. `groups` and `second_groups` are each NULL,
 * or the labels of the `rows` = n rows. Unless `df` is NULL, its k doubles get the degrees of
 * freedom for moose_model_tests(): Satterthwaite's for CR2, and G - 1 for the other CR kinds.
 *
 * CR clusters by `groups`, or by the fit's own. CR0 and CR1 can also cluster by `second_groups`,
 * and a coefficient whose variance is then negative gets NaN. All is NaN with one cluster, and
 * under CR3 if the other clusters cannot predict one.
 *
 * Newey and West's covariance takes the rows in order, with Bartlett's weights up to `lags`, which
 * is 0 for the other kinds. With `groups`, each is a series of its own.
 *
 * Errors: MOOSE_ERROR_ARGUMENT for groups or lags that the kind does not take, for n lags or more,
 * and for CR2 if the clusters split a group of the fit; MOOSE_ERROR_LIMIT for CR2's `df` above 256
 * coefficients. Cost: O(n k^2 + k^3) time, and O(G k^3) more for CR2's `df`; O(n + G k) memory. */
MOOSE_API moose_status moose_fit_sandwich(const moose_fit *fit, const moose_matrix *x,
                                          const moose_vector *weights, const size_t *groups,
                                          const size_t *second_groups, size_t rows,
                                          moose_robust kind, size_t lags,
                                          const moose_options *options, double *df,
                                          double *covariance, size_t count);

#endif
