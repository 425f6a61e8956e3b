/** @file
 * Cross-validation of least squares and ridge regression, for about the cost of one fit.
 *
 * Here n is the number of rows and k the number of coefficients. Errors are weighted means. Arrays
 * that getters return are borrowed from the result; getters cost O(1). A result never changes, so
 * threads may share it. */
#ifndef MOOSE_CV_H
#define MOOSE_CV_H

#include <moose/options.h>

/** The errors of a regression on rows that it was not fitted to. */
typedef struct moose_cv moose_cv;

/** Predicts each fold from a fit to the other folds. Rows with equal `labels`, of which there are
 * `count` = n, form a fold; any numbers will do, so group numbers give leave-one-group-out and row
 * numbers leave-one-out. The intercept and the penalty come from `options`, and standardising is
 * redone in each fold. A row of weight 0 is not counted and may hold NaN. No input is kept; the
 * caller frees `*cv`.
 *
 * Errors: MOOSE_ERROR_SHAPE unless two folds have a positive weight; MOOSE_ERROR_RANGE as for
 * moose_fit_new(), or if R2 or a fold's share of the weight is beyond a double.
 * Cost: O(n k^2 + k^3) time, and O(k^2) memory beside a few arrays of n. Each fold
 * takes O(k^3) more under a standardised penalty, and up to a fit more if it holds a leverage near
 * 1 or nearly all the RSS. A category's only rows cost nothing more. Wide data take O(n^2 k) time
 * and O(n k) memory, and under a penalty up to a fit more for each fold. */
MOOSE_API moose_status moose_cv_new(const moose_matrix *x, const moose_vector *y,
                                    const moose_vector *weights, const size_t *labels, size_t count,
                                    const moose_options *options, moose_cv **cv);

/** Validates forward in time: predicts each period from a fit to the periods that lie at least
 * `horizon` before it, so 1 gives one step ahead. Rows with equal `periods`, of which there are
 * `count` = n, form a period, and the periods follow in the order of those labels. NULL makes each
 * row a period, and `count` is then not read. A period keeps its place even if it has no weight.
 *
 * A fit takes the latest `window` of those periods, or all of them if that is 0. The first fit ends
 * after `initial` periods; 0 means one window, or else half of the periods. The predicted periods
 * are the result's folds, and earlier rows have NaN in its per-row arrays. Its TSS is about the
 * mean of the predicted rows, and its standard error comes from runs of folds, since errors that
 * are close in time are alike. The rest is as for moose_cv_new().
 *
 * Errors: MOOSE_ERROR_ARGUMENT for a horizon of 0; MOOSE_ERROR_SHAPE unless two periods of positive
 * weight are predicted. Cost: O(n k^2 + k^3) time, and a fit to the window whenever its rank
 * changes. Each period takes O(k^3) more under a standardised penalty. */
MOOSE_API moose_status moose_cv_new_forward(const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights, const size_t *periods,
                                            size_t count, size_t initial, size_t window,
                                            size_t horizon, const moose_options *options,
                                            moose_cv **cv);

/** Frees a result. NULL is fine. Cost: O(1). */
MOOSE_API void moose_cv_free(moose_cv *cv);

/** Returns the #moose_flag bits that explain any NaN. */
MOOSE_API uint32_t moose_cv_flags(const moose_cv *cv);

/** Returns the mean squared error, pooled over rows. */
MOOSE_API double moose_cv_mse(const moose_cv *cv);

/** Returns the same over the rows that the other folds can predict, and sets `*rows`, unless it is
 * NULL, to their number. */
MOOSE_API double moose_cv_partial_mse(const moose_cv *cv, size_t *rows);

/** Returns the standard error of the MSE, from the spread of the F folds' errors: the square root
 * of their weighted variance about it, over F - 1. */
MOOSE_API double moose_cv_standard_error(const moose_cv *cv);

/** Returns 1 - SSE / TSS, pooled over rows, with TSS as in moose_fit_tss(). */
MOOSE_API double moose_cv_r2(const moose_cv *cv);

/** Returns how many rows lie outside the span of the other folds, as a category's only rows do.
 * Their values are NaN, and so are their fold's error and the pooled one. */
MOOSE_API size_t moose_cv_inestimable_rows(const moose_cv *cv);

/** Returns n, the length of the per-row arrays. */
MOOSE_API size_t moose_cv_rows(const moose_cv *cv);

/** Returns each row's held-out prediction. It is NaN for a row of weight 0. */
MOOSE_API const double *moose_cv_predictions(const moose_cv *cv);

/** Returns y less the held-out predictions. */
MOOSE_API const double *moose_cv_residuals(const moose_cv *cv);

/** Returns the length of the per-fold arrays: the number of folds with a positive weight. */
MOOSE_API size_t moose_cv_folds(const moose_cv *cv);

/** Returns the folds' labels, in increasing order. */
MOOSE_API const size_t *moose_cv_fold_labels(const moose_cv *cv);

/** Returns each fold's mean squared error. */
MOOSE_API const double *moose_cv_fold_mse(const moose_cv *cv);

/** Returns the sum of each fold's weights: its size, without weights. */
MOOSE_API const double *moose_cv_fold_weights(const moose_cv *cv);

#endif
