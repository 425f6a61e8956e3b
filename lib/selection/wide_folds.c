#include "selection/wide_folds.h"

#include "linear/wide/fit.h"

/* `residuals` has one for each row of x. */
static moose_status score_fold(const struct validation *validation, size_t fold,
                               const double *residuals)
{
    const struct groups *folds = validation->folds;
    const struct sample *sample = validation->sample;
    const struct units units = units_of(validation->chain);
    double weight = 0;
    double sse = 0;
    for (size_t p = folds->starts[fold]; p < folds->starts[fold + 1]; p++) {
        const size_t i = folds->rows[p];
        const double own = weight_at(sample->weights, i) * units.root * units.root;
        const double error = residuals[i] * units.outcome;
        validation->rows.residuals[i] = residuals[i];
        validation->rows.predictions[i] = vector_at(sample->y, i) - residuals[i];
        weight += own;
        sse += own * error * error;
    }
    if (!isfinite(sse)) {
        return FAIL(MOOSE_ERROR_RANGE, "the errors in the fold of row %zu are beyond a double",
                    folds->rows[folds->starts[fold]]);
    }
    count_fold(validation, fold, weight, &sse, validation->means);
    return MOOSE_OK;
}

/* A row of weight 0 is a test row. */
static moose_status refit_fold(struct job job, const struct validation *validation, size_t fold)
{
    const struct groups *folds = validation->folds;
    struct sample others = *validation->sample;
    SCRATCH(scratch);
    double *weights = TAKE_UNSET(scratch, double, others.count);
    TRY(moose__arena_status(scratch));
    for (size_t i = 0; i < others.count; i++) {
        weights[i] = weight_at(others.weights, i);
    }
    for (size_t p = folds->starts[fold]; p < folds->starts[fold + 1]; p++) {
        weights[folds->rows[p]] = 0;
    }
    others.weights = &(moose_vector){weights, others.count, 1};
    moose_fit *fit = NULL;
    TRY(moose__fit_any_shape(job, &others, scratch, &fit));
    return score_fold(validation, fold, fit->results.residuals);
}

moose_status moose__validate_wide(struct job job, const moose_fit *whole,
                                  const struct validation *validation)
{
    const struct groups *folds = validation->folds;
    TRY(moose__check_fold_weights(validation));
    for (size_t fold = 0; fold < folds->count; fold++) {
        const double *left_out = whole->results.loo_residuals;
        const bool known = group_size(folds, fold) == 1 && !job.options->standardise &&
                           !isnan(left_out[folds->rows[folds->starts[fold]]]);
        TRY(known ? score_fold(validation, fold, left_out)
                  : refit_fold(job_share(job, fold, fold + 1, folds->count), validation, fold));
    }
    return moose__report(job, 1);
}
