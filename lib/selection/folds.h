/* Cross-validation of a chain's models.
 *
 * In the coordinates Z of the fit to all the rows, the other folds' Gram matrix is I - Z_f'Z_f, so
 * most folds are downdated from their own rows. Where that subtraction would lose digits (a
 * leverage near 1 but not 1, or most of the RSS), the fold is refitted from the other rows'
 * moments. */
#ifndef MOOSE_SELECTION_FOLDS_H
#define MOOSE_SELECTION_FOLDS_H

#include "base/groups.h"
#include "selection/holdout.h"

struct validation {
    const struct fitter *fitter; /* of all the rows, as far as the basis */
    const struct chain *chain;
    const struct sample *sample;
    const struct groups *folds;
    const moose_vector
        *scored; /* the weights, with 0 for rows whose errors are not to count; or NULL */
    bool *refit; /* for each fold: whether downdating left it */
    struct mean_error *means; /* for each model, over the folds */
    /* For the last model, by row and by fold, in the units of the fitter's basis. May be NULL. */
    struct held_out_rows rows;
    double *fold_mse, *fold_weights;
};

/* Checks the labels, and gathers the rows of positive weight by them. */
moose_status moose__find_folds(const struct sample *sample, const size_t *labels, size_t count,
                               struct arena *arena, struct groups *folds);

/* Refuses a fold whose share of the weight is beyond a double. */
moose_status moose__check_fold_weights(const struct validation *validation);

/* Fills the results. The means must start as zeros. */
moose_status moose__cross_validate(struct job job, const struct validation *validation);

/* Its last step, for the `count` folds that downdating has marked. */
moose_status moose__refit_folds(struct job job, const struct validation *validation, size_t count);

/* Counts a fold, whose rows have this weight and each model's sum of squared errors, in `means`.
 */
static inline void count_fold(const struct validation *validation, size_t fold, double weight,
                              const double *sse, struct mean_error *means)
{
    const size_t models = validation->chain->outline.models;
    for (size_t model = 0; model < models && weight > 0; model++) {
        merge_mean_error(&means[model], &(struct mean_error){1, weight, sse[model] / weight, 0});
    }
    if (validation->fold_mse != NULL) {
        validation->fold_mse[fold] = sse[models - 1] / weight;
        validation->fold_weights[fold] = weight;
    }
}

#endif
