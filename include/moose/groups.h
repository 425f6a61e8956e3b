/** @file
 * Regression on rows that come in groups, such as stores or patients, each with an effect of its
 * own: y = x b + u + e. No dummy column is formed.
 *
 * The result is an ordinary #moose_fit, whose leverage, residuals and R2 count the groups' effects.
 * Here G is the number of groups. A label is any number, and rows may be in any order. Arrays that
 * getters return are borrowed from the model, and are NULL if it has no groups; getters cost O(1).
 */
#ifndef MOOSE_GROUPS_H
#define MOOSE_GROUPS_H

#include <moose/fit.h>
#include <moose/scorer.h>

/** How the groups' effects are estimated. With an intercept, they add up to 0. */
typedef enum {
    /** As draws from one distribution, by restricted maximum likelihood: a random intercept. A rare
     * group's effect shrinks to 0, and a new group is predicted, with a larger error. */
    MOOSE_EFFECTS_POOLED = 1,
    /** Freely, as a dummy for each group would. A new group is not estimable, and a predictor that
     * is constant within groups is dependent. */
    MOOSE_EFFECTS_FIXED = 2
} moose_effects;

/** As moose_fit_new(), where `groups` holds the labels of the `count` = n rows. A label that only
 * rows of weight 0 have makes no group.
 *
 * Errors: MOOSE_ERROR_ARGUMENT with a ridge penalty; MOOSE_ERROR_LIMIT from 2^31 groups.
 * Cost: O(n k^2 + k^3) time, and O(G k + k^2) memory beside five arrays of n. */
MOOSE_API moose_status moose_fit_new_grouped(const moose_matrix *x, const moose_vector *y,
                                             const moose_vector *weights, const size_t *groups,
                                             size_t count, moose_effects effects,
                                             const moose_options *options, moose_fit **fit);

/** Names the labels from 0 to `count` - 1, for a model to keep and save, as
 * moose_options_set_names() does the predictors.
 *
 * Errors: a fit refuses a label that has no name. Cost: O(count). */
MOOSE_API moose_status moose_options_set_group_names(moose_options *options,
                                                     const char *const *names, size_t count);

/** Returns how the groups' effects were estimated, or 0 for a model without groups. */
MOOSE_API moose_effects moose_model_effects(const moose_model *model);

/** Returns G, the length of the per-group arrays. */
MOOSE_API size_t moose_model_groups(const moose_model *model);

/** Returns the groups' labels, in increasing order. */
MOOSE_API const uint64_t *moose_model_group_labels(const moose_model *model);

/** Returns the groups' names, and then NULL; or NULL if the options gave none. */
MOOSE_API const char *const *moose_model_group_names(const moose_model *model);

/** Returns what each group adds to the prediction of its rows. */
MOOSE_API const double *moose_model_group_effects(const moose_model *model);

/** Returns the variance between groups; moose_model_variance() is that within them. It is NaN
 * unless the effects are pooled, and under MOOSE_FLAG_FEW_GROUPS. */
MOOSE_API double moose_model_between_variance(const moose_model *model);

/** As moose_model_predict(), where `groups` holds the labels of the `count` = m rows, or is NULL to
 * make each a new group, as that function does. Under fixed effects, a new group gets NaN.
 *
 * Errors: MOOSE_ERROR_ARGUMENT for fixed effects without `groups`, and for `groups` if the model
 * has none. */
MOOSE_API moose_status moose_model_predict_grouped(const moose_model *model, const moose_matrix *x,
                                                   const size_t *groups,
                                                   const moose_options *options,
                                                   double *predictions, size_t count);

/** As moose_projection_new(), with `groups` as for moose_model_predict_grouped(). A row's
 * estimation error and leverage include the doubt about its group's effect. Rows with one label
 * share that error, also across projections that are merged, which widens the MSE's interval.
 *
 * Cost: O(m k^2) time. The projection keeps, and saves, six numbers for each of its groups. */
MOOSE_API moose_status moose_projection_new_grouped(const moose_model *model, const moose_matrix *x,
                                                    const moose_vector *weights,
                                                    const size_t *groups, size_t count,
                                                    moose_estimator estimator,
                                                    const moose_options *options,
                                                    moose_projection **projection);

/** As moose_scorer_values(), where `group` points to the row's label, or is NULL, as for
 * moose_model_predict_grouped(). */
MOOSE_API moose_status moose_scorer_values_grouped(const moose_scorer *scorer,
                                                   const moose_vector *row, const double *weight,
                                                   const size_t *group, double *values,
                                                   size_t count);

#endif
