/** @file
 * Least-squares models on subsets of the columns, compared by the error that they will make.
 *
 * Here n is the number of training rows, m of test rows, k of coefficients in the fullest model and
 * C of candidates. A chain is a run of candidates each of which contains the last: nested and
 * stepwise searches make one, best subsets and lists up to C. Costs are for each chain.
 *
 * Where `x`, `y` and `weights` are the training data again, other data is refused with
 * MOOSE_ERROR_MISMATCH. The intercept is that of moose_candidates_new(). Functions that take
 * options refuse a ridge penalty with MOOSE_ERROR_ARGUMENT, and return MOOSE_ERROR_RANGE if a
 * result is beyond a double.
 *
 * Held-out and projected errors are over the rows that all the candidates can predict, so that a
 * category seen once puts none out of the running; moose_candidates_compared_rows() says which. A
 * candidate that cannot predict half of the rows has no say in that, and its error is NaN.
 *
 * Arrays that getters return are borrowed from the candidates; getters cost O(1), and return 0 or
 * NULL for an index that is out of range. Candidates never change, so threads may share them. */
#ifndef MOOSE_CANDIDATES_H
#define MOOSE_CANDIDATES_H

#include <moose/fit.h>
#include <moose/projection.h>
#include <moose/search.h>

/** The models that a search found. */
typedef struct moose_candidates moose_candidates;

/** Finds and fits the candidates of `search`. NULL `weights` mean all ones; a row of weight 0 is
 * not counted and may hold NaN. No input is kept; the caller frees `*candidates`.
 *
 * Errors: MOOSE_ERROR_ARGUMENT if the search names a column that x lacks, leaves no candidate, or
 * seeks the best model by a criterion that x has too few rows for; MOOSE_ERROR_LIMIT if it is
 * beyond moose_search_set_limit(). Cost: O(n k^2) once, and O(k^3) time and O(k^2) memory; best
 * subsets and the best model take up to O(2^k) time and O(k^3) memory. Forward steps on wide data
 * take O(n^2 k) time and O(n k) memory. */
MOOSE_API moose_status moose_candidates_new(const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights, const moose_search *search,
                                            const moose_options *options,
                                            moose_candidates **candidates);

/** Frees candidates. NULL is fine. Cost: O(1). */
MOOSE_API void moose_candidates_free(moose_candidates *candidates);

/** Returns C, the number of candidates. */
MOOSE_API size_t moose_candidates_count(const moose_candidates *candidates);

/** Returns how many columns one candidate has. */
MOOSE_API size_t moose_candidates_size(const moose_candidates *candidates, size_t index);

/** Returns one candidate's columns, in increasing order. */
MOOSE_API const size_t *moose_candidates_columns(const moose_candidates *candidates, size_t index);

/** Returns how many of one candidate's coefficients are not dependent, the intercept included. */
MOOSE_API size_t moose_candidates_rank(const moose_candidates *candidates, size_t index);

/** Returns the #moose_flag bits that explain any NaN among one candidate's criteria. */
MOOSE_API uint32_t moose_candidates_flags(const moose_candidates *candidates, size_t index);

/** Returns the noise variance that Cp uses. It is NaN, and so is Cp, if none was set and the fit to
 * all the columns is exact or has no rows to spare. */
MOOSE_API double moose_candidates_variance(const moose_candidates *candidates);

/** Returns the C values of a criterion, or NULL for an unknown one. */
MOOSE_API const double *moose_candidates_values(const moose_candidates *candidates,
                                                moose_criterion criterion);

/** Fills the caller's `coefficients`, of `count` = k doubles, with one candidate's: the intercept
 * first, then one for every column of x, which is 0 if the candidate lacks it.
 *
 * Errors: MOOSE_ERROR_ARGUMENT if `index` is out of range. Cost: O(k^3). */
MOOSE_API moose_status moose_candidates_coefficients(const moose_candidates *candidates,
                                                     size_t index, double *coefficients,
                                                     size_t count);

/** Fits one candidate in full, so that it tests, predicts, projects and saves as any fit does. `x`,
 * `y` and `weights` are the training data again. The fit's model takes rows with every column of x;
 * one that the candidate lacks has the coefficient 0 and the standard error NaN. The caller frees
 * `*fit`.
 *
 * Errors: MOOSE_ERROR_ARGUMENT if `index` is out of range. Cost: that of moose_fit_new(). */
MOOSE_API moose_status moose_candidates_fit(const moose_candidates *candidates, size_t index,
                                            const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights,
                                            const moose_options *options, moose_fit **fit);

/** Fills the caller's `press`, of `count` = C doubles, with each candidate's PRESS: a sum, not a
 * mean. `x`, `y` and `weights` are the training data again. Cost: O(n k^2 + k^3). */
MOOSE_API moose_status moose_candidates_press(const moose_candidates *candidates,
                                              const moose_matrix *x, const moose_vector *y,
                                              const moose_vector *weights,
                                              const moose_options *options, double *press,
                                              size_t count);

/** Fills the caller's arrays, each of `count` = C doubles, with each candidate's cross-validated
 * MSE and its standard error, as moose_cv_new() gives them for `label_count` = n `labels`. Either
 * may be NULL. The search is not repeated in each fold. `x`, `y` and `weights` are the training
 * data again. Cost: O(n k^2), and O(k^3) for each fold of more than one row. */
MOOSE_API moose_status moose_candidates_cv(const moose_candidates *candidates,
                                           const moose_matrix *x, const moose_vector *y,
                                           const moose_vector *weights, const size_t *labels,
                                           size_t label_count, const moose_options *options,
                                           double *mse, double *standard_errors, size_t count);

/** Fills the caller's arrays, each of `count` = C doubles, with each candidate's MSE on a
 * validation set and its standard error over the rows, which needs two of them. Either may be NULL.
 * Here `x`, `y` and `weights` are the m validation rows. Cost: O(m k^2 + k^3). */
MOOSE_API moose_status moose_candidates_validate(const moose_candidates *candidates,
                                                 const moose_matrix *x, const moose_vector *y,
                                                 const moose_vector *weights,
                                                 const moose_options *options, double *mse,
                                                 double *standard_errors, size_t count);

/** Fills the caller's `mse`, of `count` = C doubles, with each candidate's projected MSE on the
 * rows of `test`. `x`, `y` and `weights` are the training data again. It is the noise of the fit to
 * all the columns, the candidate's estimation error, and the bias from what it omits, judged
 * against that fit. Rohlfs's estimator keeps the paper's definition instead, which is
 * moose_projection_mse() of the candidate's own fit, and sees no shift in a column that the
 * candidate lacks. If the fit to all the columns leaves under a fifth of the rows spare, a smaller
 * one is the judge: see docs/methods.md.
 *
 * Cost: O((n + m) k^2 + k^3). */
MOOSE_API moose_status moose_candidates_project(
    const moose_candidates *candidates, const moose_matrix *x, const moose_vector *y,
    const moose_vector *weights, const moose_matrix *test, const moose_vector *test_weights,
    moose_estimator estimator, const moose_options *options, double *mse, size_t count);

/** Fills the caller's arrays, each of `count` = C * n doubles, with the leverage and the residual
 * of every training row under every candidate: element c * n + i is for candidate c and row i.
 * Either may be NULL. A row of weight 0 gets leverage 0, and its residual if it can be predicted.
 * `x`, `y` and `weights` are the training data again.
 *
 * Cost: O(n k^2 + k^3). */
MOOSE_API moose_status moose_candidates_training_rows(const moose_candidates *candidates,
                                                      const moose_matrix *x, const moose_vector *y,
                                                      const moose_vector *weights,
                                                      const moose_options *options,
                                                      double *leverage, double *residuals,
                                                      size_t count);

/** Fills the caller's arrays, each of `count` = C * m doubles, with the prediction, the leverage
 * and the projected squared error (as in moose_candidates_project()) of every row of `test` under
 * every candidate: element c * m + j is for candidate c and row j. Any may be NULL. `x`, `y` and
 * `weights` are the training data again.
 *
 * Cost: O((n + m) k^2 + k^3). Rohlfs's estimator takes that for each candidate, and copies its
 * columns unless they are neighbours. */
MOOSE_API moose_status moose_candidates_test_rows(
    const moose_candidates *candidates, const moose_matrix *x, const moose_vector *y,
    const moose_vector *weights, const moose_matrix *test, const moose_vector *test_weights,
    moose_estimator estimator, const moose_options *options, double *predictions, double *leverage,
    double *errors, size_t count);

/** Fills the caller's `compared`, of `count` marks, with true for each row of `x` over which errors
 * are taken. If `y` is NULL, these are new rows, as for moose_candidates_validate() and
 * moose_candidates_project(). Otherwise they are the training data again: with `count` `labels` as
 * for moose_candidates_cv(), or with NULL as for moose_candidates_press(). Cost: as for those. */
MOOSE_API moose_status moose_candidates_compared_rows(const moose_candidates *candidates,
                                                      const moose_matrix *x, const moose_vector *y,
                                                      const moose_vector *weights,
                                                      const size_t *labels,
                                                      const moose_options *options, bool *compared,
                                                      size_t count);

/** Sets `*index` to the candidate with the least of the `count` = C `errors`, passing over NaN.
 * Given `standard_errors`, which may be NULL, it takes the simplest candidate within one standard
 * error of that least. The simplest has the lowest rank, then the lowest error, then the lowest
 * index; it also wins a tie. A candidate that fits exactly, with rows to spare, has no AIC, BIC or
 * Cp, so its NaN beats any number. The winner's own error is optimistic.
 *
 * Errors: MOOSE_ERROR_VALUE if every error is NaN, or the standard error that is needed is NaN or
 * negative. Cost: O(C). */
MOOSE_API moose_status moose_candidates_select(const moose_candidates *candidates,
                                               const double *errors, const double *standard_errors,
                                               size_t count, size_t *index);

#endif
