/** @file
 * Settings for any call that takes `const moose_options *`. NULL there means the defaults.
 *
 * A call reads the settings that concern it and keeps no pointer to them. Threads may share one
 * options handle while none of them changes it. A setter that fails changes nothing. */
#ifndef MOOSE_OPTIONS_H
#define MOOSE_OPTIONS_H

#include <moose/status.h>
#include <moose/views.h>

/** A set of options. */
typedef struct moose_options moose_options;

/** Is told what `fraction` of a call is done, from 0 to 1 and never decreasing. Returns true to go
 * on, or false to end the call with MOOSE_ERROR_CANCELLED. It runs on the caller's thread only, as
 * often as every few microseconds, and must return rather than jump or throw. */
typedef bool (*moose_progress)(void *context, double fraction);

/** Makes options with the defaults. The caller frees `*options`. Cost: O(1). */
MOOSE_API moose_status moose_options_new(moose_options **options);

/** Frees options. NULL is fine. Cost: O(1). */
MOOSE_API void moose_options_free(moose_options *options);

/** Sets whether a regression has an intercept. Default: true. Cost: O(1). */
MOOSE_API moose_status moose_options_set_intercept(moose_options *options, bool intercept);

/** Sets the most threads that a call may use. The default, 0, means the CPUs of the affinity mask,
 * capped by a cgroup's CPU quota (rounded up) and by `OMP_NUM_THREADS`. Results have the same bits
 * for any count. Work that goes through BLAS uses the threads that the BLAS is set to.
 * Cost: O(1). */
MOOSE_API moose_status moose_options_set_threads(moose_options *options, size_t threads);

/** Sets the ridge penalty: a fit minimises RSS + penalty * |b|^2 in the columns' own units, with
 * the intercept unpenalised. Default: 0.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless the penalty is finite and not negative. Cost: O(1). */
MOOSE_API moose_status moose_options_set_ridge(moose_options *options, double penalty);

/** Sets whether the ridge penalty applies to the coefficients of standardised columns: each divided
 * by its weighted root mean square, about its mean with an intercept and about zero without one.
 * A column with no such spread gets the coefficient 0, whatever a test row holds. Coefficients are
 * still reported in the columns' own units. Default: false. Cost: O(1). */
MOOSE_API moose_status moose_options_set_standardise(moose_options *options, bool standardise);

/** Sets a symmetric, positive semidefinite matrix P, with a row and a column for each predictor, so
 * that the ridge term is penalty * b'Pb. The matrix is copied. NULL restores the identity.
 *
 * Errors: MOOSE_ERROR_VALUE if it is not symmetric. A fit refuses one that is not positive
 * semidefinite. Cost: O(k^2). */
MOOSE_API moose_status moose_options_set_penalty_matrix(moose_options *options,
                                                        const moose_matrix *matrix);

/** Makes a fit, a stream or generalised least squares also learn MOOSE_ESTIMATOR_ADAPTIVE, which is
 * then part of its model. That costs about four more fits of narrow data, and four more passes of
 * a stream. Default: false. Cost: O(1). */
MOOSE_API moose_status moose_options_set_adaptive(moose_options *options, bool adaptive);

/** Names the `count` predictors, for models and smoothers to keep and save. The names are copied,
 * and NULL removes them. Bindings take them to be UTF-8.
 *
 * Errors: a fit refuses an x with another number of columns. Cost: O(count). */
MOOSE_API moose_status moose_options_set_names(moose_options *options, const char *const *names,
                                               size_t count);

/** Sets a callback that follows long calls and can cancel them. NULL removes it. `context` is
 * borrowed for as long as the options are used. Cost: O(1). */
MOOSE_API moose_status moose_options_set_progress(moose_options *options, moose_progress progress,
                                                  void *context);

/** Sets the least time between two progress reports on a thread, for a callback that is costly to
 * enter, as one in an interpreter is. The report of 1 is always made. Default: 0.
 *
 * Errors: MOOSE_ERROR_ARGUMENT if `seconds` is negative or NaN. Cost: O(1). */
MOOSE_API moose_status moose_options_set_progress_interval(moose_options *options, double seconds);

#endif
