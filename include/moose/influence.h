/** @file
 * How much each training row moves the fit, without refitting.
 *
 * `x` and `weights` are the training data again, and are refused with MOOSE_ERROR_MISMATCH if they
 * do not give the fit's leverage or RSS. A stream's fit keeps no rows, and is refused with
 * MOOSE_ERROR_STATE. Every measure is NaN for a row of leverage 1. Those scaled by a variance are
 * NaN too for a row of weight 0, for a perfect fit and under a ridge penalty. The fit's flags say
 * which. */
#ifndef MOOSE_INFLUENCE_H
#define MOOSE_INFLUENCE_H

#include <moose/fit.h>

/** Measures with one value a row. Here r = e sqrt(w / (1 - h)), s^2 is the variance estimate, and
 * s_(i)^2 is that estimate without row i, which needs two residual degrees of freedom. */
typedef enum {
    MOOSE_INFLUENCE_STANDARDISED = 1,   /**< r / s. */
    MOOSE_INFLUENCE_STUDENTISED = 2,    /**< r / s_(i). */
    MOOSE_INFLUENCE_COOKS_DISTANCE = 3, /**< (r / s)^2 h / ((1 - h) rank). */
    MOOSE_INFLUENCE_DFFITS = 4          /**< (r / s_(i)) sqrt(h / (1 - h)). */
} moose_influence;

/** Fills the caller's `values`, of `count` = n doubles, with one measure. Cost: O(n). */
MOOSE_API moose_status moose_fit_influence(const moose_fit *fit, const moose_vector *weights,
                                           moose_influence measure, double *values, size_t count);

/** Fills the caller's `dfbetas`, of `count` = n * k doubles and row-major, with b - b_(i) in units
 * of each coefficient's standard error under s_(i). Cost: O(n k^2). */
MOOSE_API moose_status moose_fit_dfbetas(const moose_fit *fit, const moose_matrix *x,
                                         const moose_vector *weights, const moose_options *options,
                                         double *dfbetas, size_t count);

/** Fills the caller's `coefficients`, of `count` = n * k doubles and row-major, with b_(i): the
 * coefficients of a fit without row i. Cost: O(n k^2). */
MOOSE_API moose_status moose_fit_loo_coefficients(const moose_fit *fit, const moose_matrix *x,
                                                  const moose_vector *weights,
                                                  const moose_options *options,
                                                  double *coefficients, size_t count);

#endif
