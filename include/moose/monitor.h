/** @file
 * The error of any model, be it boosted trees, a network or a classifier's probabilities, on
 * batches whose outcomes are not known yet.
 *
 * A monitor learns MOOSE_ESTIMATOR_ADAPTIVE from n reference rows that the model was not fitted to.
 * It holds none of them and never changes, so threads may share it. */
#ifndef MOOSE_MONITOR_H
#define MOOSE_MONITOR_H

#include <moose/scorer.h>

/** How one model's error varies. */
typedef struct moose_monitor moose_monitor;

/** Learns from reference rows `x`, their outcomes `y` and the model's `predictions` of them.
 * Weights are as for moose_fit_new(). No input is kept; the caller frees `*monitor`.
 *
 * Cost: O(n p) time for p columns, and O(n + p) memory. */
MOOSE_API moose_status moose_monitor_new(const moose_matrix *x, const moose_vector *y,
                                         const moose_vector *predictions,
                                         const moose_vector *weights, const moose_options *options,
                                         moose_monitor **monitor);

/** Frees a monitor. NULL is fine. Cost: O(1). */
MOOSE_API void moose_monitor_free(moose_monitor *monitor);

/** As moose_model_names(). Cost: O(1). */
MOOSE_API const char *const *moose_monitor_names(const moose_monitor *monitor);

/** Projects the error of the model's `predictions` for the rows of `x`, as moose_projection_new()
 * does. MOOSE_PART_TRAINING is the reference rows' MSE, and the leverage is 0. Cost: O(p) a row. */
MOOSE_API moose_status moose_monitor_project(const moose_monitor *monitor, const moose_matrix *x,
                                             const moose_vector *predictions,
                                             const moose_vector *weights,
                                             const moose_options *options,
                                             moose_projection **projection);

/** Makes a scorer, whose rows hold the p predictors and then the model's prediction. The monitor is
 * not kept; the caller frees `*scorer`. Cost: O(p). */
MOOSE_API moose_status moose_monitor_scorer(const moose_monitor *monitor, moose_scorer **scorer);

/** As moose_model_save(). */
MOOSE_API moose_status moose_monitor_save(const moose_monitor *monitor, void *buffer,
                                          size_t capacity, size_t *size);

/** As moose_model_load(). */
MOOSE_API moose_status moose_monitor_load(const void *buffer, size_t size, moose_monitor **monitor);

/** As moose_model_save_file(). */
MOOSE_API moose_status moose_monitor_save_file(const moose_monitor *monitor, const char *path);

/** As moose_model_load_file(). */
MOOSE_API moose_status moose_monitor_load_file(const char *path, moose_monitor **monitor);

#endif
