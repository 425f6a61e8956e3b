/* The last pass, which takes O(nk): the sums of the shrunk estimator, and the training rows'
 * extent. Its array holds a struct spread_sums, and then each predictor's extremes. */
#ifndef MOOSE_LINEAR_SPREAD_PASS_H
#define MOOSE_LINEAR_SPREAD_PASS_H

#include "linear/model.h"

static inline size_t spread_doubles(const struct layout *layout)
{
    return (sizeof(struct spread_sums) + layout->predictors * sizeof(struct extremes)) /
           sizeof(double);
}

static inline struct extremes *extremes_in(const void *sums)
{
    return (struct extremes *)((const struct spread_sums *)sums + 1);
}

void moose__start_spread(const struct layout *layout, void *sums);
void moose__merge_spread(const struct layout *layout, const void *part, void *total);

/* The fit's per-row arrays, if it has any, usually spare the pass an O(nk^2) whitening. */
moose_status moose__add_spread_rows(struct job job, const moose_fit *fit,
                                    const struct sample *sample, struct gathered *gathered);

void moose__finish_spread(moose_model *model, const void *sums);

/* For struct spread_rows. */
double moose__own_share_removed(const moose_model *model);

/* The part of moose__finish_spread that fits the shrunk estimator. */
void moose__finish_model_shrunk(moose_model *model, const struct spread_sums *sums);

/* The last step of that, which needs only the rest of the model. */
void moose__set_model_growth(moose_model *model);

#endif
