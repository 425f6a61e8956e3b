/** @file
 * Tests, confidence intervals, information criteria and robust covariances.
 *
 * Tests and likelihoods assume an unbiased fit, so under a ridge penalty they are NaN, and the fit
 * has MOOSE_FLAG_PENALISED. They are NaN too where there is no noise to measure against:
 * MOOSE_FLAG_NO_RESIDUAL_DF and MOOSE_FLAG_PERFECT_FIT. Getters cost O(1). */
#ifndef MOOSE_INFERENCE_H
#define MOOSE_INFERENCE_H

#include <moose/fit.h>

/** Heteroskedasticity-consistent covariances, by the variance that each gives row i. Under a
 * penalty, k is tr H. */
typedef enum {
    MOOSE_ROBUST_HC0 = 1, /**< e^2. */
    MOOSE_ROBUST_HC1 = 2, /**< e^2 n / (n - k). */
    MOOSE_ROBUST_HC2 = 3, /**< e^2 / (1 - h). */
    MOOSE_ROBUST_HC3 = 4  /**< e^2 / (1 - h)^2. */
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

/** Returns the F statistic for the hypothesis that every slope is 0. */
MOOSE_API double moose_fit_f_statistic(const moose_fit *fit);

/** Returns the p-value of that F statistic. */
MOOSE_API double moose_fit_f_p_value(const moose_fit *fit);

/** Returns the normal log-likelihood at its maximum. */
MOOSE_API double moose_fit_log_likelihood(const moose_fit *fit);

/** Returns -2 log L + 2 (rank + 1): the variance counts as a parameter, as in R. */
MOOSE_API double moose_fit_aic(const moose_fit *fit);

/** Returns -2 log L + (rank + 1) log n. */
MOOSE_API double moose_fit_bic(const moose_fit *fit);

/** Fills the caller's `covariance`, of `count` = k * k doubles, with a sandwich covariance of the
 * coefficients. `x` and `weights` are the training data again. HC2 and HC3 are NaN if a row has
 * leverage 1.
 *
 * Errors: MOOSE_ERROR_MISMATCH if the data do not give the fit's leverage; MOOSE_ERROR_STATE for a
 * stream's fit; MOOSE_ERROR_RANGE if a variance is beyond a double. Cost: O(n k^2 + k^3). */
MOOSE_API moose_status moose_fit_robust_covariance(const moose_fit *fit, const moose_matrix *x,
                                                   const moose_vector *weights, moose_robust kind,
                                                   const moose_options *options, double *covariance,
                                                   size_t count);

#endif
