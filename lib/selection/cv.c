#include "selection/cv.h"

#include "base/watch.h"
#include "linear/wide/fit.h"
#include "selection/wide_folds.h"

moose_status moose__take_cv_arrays(moose_cv *cv)
{
    cv->by_row = (struct held_out_rows){TAKE_UNSET(&cv->arena, double, cv->rows),
                                        TAKE_UNSET(&cv->arena, double, cv->rows), NULL};
    cv->fold_labels = TAKE_UNSET(&cv->arena, size_t, cv->folds);
    cv->fold_mse = TAKE_UNSET(&cv->arena, double, cv->folds);
    cv->fold_weights = TAKE_UNSET(&cv->arena, double, cv->folds);
    return moose__arena_status(&cv->arena);
}

static void mark_uncounted(moose_cv *cv, const moose_vector *weights)
{
    cv->flags |= MOOSE_FLAG_ZERO_WEIGHTS;
    for (size_t i = 0; i < cv->rows; i++) {
        if (weight_at(weights, i) == 0) {
            cv->by_row.predictions[i] = cv->by_row.residuals[i] = NAN;
        }
    }
}

static double mse_of_predicted(const moose_cv *cv, const moose_vector *weights, struct units units)
{
    double sum = 0;
    double total = 0;
    for (size_t i = 0; i < cv->rows; i++) {
        const double weight = weight_at(weights, i) * units.root * units.root;
        if (weight > 0 && !isnan(cv->by_row.residuals[i])) {
            const double residual = cv->by_row.residuals[i] * units.outcome;
            sum += weight * residual * residual;
            total += weight;
        }
    }
    return sum / total;
}

static moose_status finish(moose_cv *cv, const struct validation *validation, const size_t *labels)
{
    const struct groups *folds = validation->folds;
    const struct mean_error *mean_error = validation->means;
    const struct units units = units_of(validation->chain);
    TRY(moose__summarise(mean_error, units, &cv->mse, &cv->standard_error));
    for (size_t fold = 0; fold < cv->folds; fold++) {
        const size_t *rows = folds->rows + folds->starts[fold];
        cv->fold_labels[fold] = labels[rows[0]];
        cv->fold_weights[fold] = cv->fold_weights[fold] / units.root / units.root;
        TRY(moose__unscale(cv->fold_mse[fold], units.outcome, &cv->fold_mse[fold]));
        for (size_t i = 0; isnan(cv->fold_mse[fold]) && i < group_size(folds, fold); i++) {
            cv->inestimable += isnan(cv->by_row.residuals[rows[i]]) != 0;
        }
    }
    cv->partial_rows = folds->starts[folds->count] - cv->inestimable;
    cv->partial_mse = cv->mse;
    if (cv->inestimable > 0) {
        TRY(moose__unscale(mse_of_predicted(cv, validation->sample->weights, units), units.outcome,
                           &cv->partial_mse));
    }
    const moose_model *model = validation->chain->model;
    cv->r2 = summary_r2(&model->summary, cv->mse * model->summary.total_weight);
    if (isinf(cv->r2)) {
        return FAIL(MOOSE_ERROR_RANGE, "the held-out errors exceed the spread of y by more than a "
                                       "double can hold");
    }
    cv->flags =
        (model->summary.flags & (MOOSE_FLAG_CONSTANT_OUTCOME | MOOSE_FLAG_DEPENDENT_COLUMNS)) |
        (cv->inestimable > 0 ? MOOSE_FLAG_NOT_ESTIMABLE : 0U);
    if (folds->starts[folds->count] < cv->rows) {
        mark_uncounted(cv, validation->sample->weights);
    }
    return MOOSE_OK;
}

/* Fits wide data among the rows, and leaves the sample in the model's coordinates wherever every
 * fold's fit is the same in those. `options` loses what a fold's fit must not have. */
static moose_status narrow(struct job job, moose_options *options, struct arena *arena,
                           struct sample *sample, moose_fit **whole)
{
    struct sample narrowed;
    options->adaptive = false;
    TRY(moose__fit_wide(job, sample, arena, whole, &narrowed));
    *options = without_names(options);
    *sample = options->ridge > 0 && options->standardise ? *sample : narrowed;
    return MOOSE_OK;
}

static moose_status run(moose_cv *cv, struct job job, struct sample *sample, const size_t *labels,
                        size_t count, struct arena *arena)
{
    moose_options options = *job.options;
    job.options = &options;
    struct groups folds;
    TRY(moose__find_folds(sample, labels, count, arena, &folds));
    moose_fit *wide = NULL;
    if (moose__is_wide_sample(sample, &options)) {
        TRY(narrow(moose__job_part(job, 0, 0.3), &options, arena, sample, &wide));
        job = moose__job_part(job, 0.3, 1);
    }
    struct fitter *fitter = NULL;
    struct chain chain;
    if (wide != NULL && options.ridge > 0) {
        chain = (struct chain){.outline.models = 1,
                               .model = &wide->model,
                               .basis = wide->model.basis,
                               .outcome = wide->model.outcome};
    } else {
        TRY(moose__fitter_new(sample->x->cols, &options, arena, &fitter));
        TRY(moose__run_fitter(moose__job_part(job, 0, 0.3), fitter, sample, STAGE_RESIDUALS));
        const struct outline whole = {sample->x->cols, NULL, 1, &fitter->moments.layout.size};
        TRY(moose__chain_init(&chain, &whole, fitter, NULL, arena));
        job = moose__job_part(job, 0.3, 1);
    }

    cv->rows = count;
    cv->folds = folds.count;
    TRY(moose__take_cv_arrays(cv));
    const struct validation validation = {.fitter = fitter,
                                          .chain = &chain,
                                          .sample = sample,
                                          .folds = &folds,
                                          .refit = TAKE_UNSET(arena, bool, folds.count),
                                          .means = &(struct mean_error){0},
                                          .rows = cv->by_row,
                                          .fold_mse = cv->fold_mse,
                                          .fold_weights = cv->fold_weights};
    TRY(moose__arena_status(arena));
    TRY(fitter ? moose__cross_validate(job, &validation)
               : moose__validate_wide(job, wide, &validation));
    return finish(cv, &validation, labels);
}

moose_status moose_cv_new(const moose_matrix *x, const moose_vector *y, const moose_vector *weights,
                          const size_t *labels, size_t count, const moose_options *options,
                          moose_cv **cv)
{
    CLEAR_OUTPUT(cv);
    struct sample sample;
    TRY(moose__wide_sample(x, y, weights, &sample));
    SCRATCH(scratch);
    moose_cv *made = NEW(scratch, moose_cv);
    TRY(moose__arena_status(scratch));
    const struct job job = moose__job(options);
    TRY(WATCHED(job, run(made, job, &sample, labels, count, scratch)));
    *cv = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_cv_free(moose_cv *cv)
{
    free_handle(cv);
}

uint32_t moose_cv_flags(const moose_cv *cv)
{
    return cv ? cv->flags : 0;
}

double moose_cv_mse(const moose_cv *cv)
{
    return cv ? cv->mse : NAN;
}

double moose_cv_partial_mse(const moose_cv *cv, size_t *rows)
{
    if (rows != NULL) {
        *rows = cv ? cv->partial_rows : 0;
    }
    return cv ? cv->partial_mse : NAN;
}

double moose_cv_standard_error(const moose_cv *cv)
{
    return cv ? cv->standard_error : NAN;
}

double moose_cv_r2(const moose_cv *cv)
{
    return cv ? cv->r2 : NAN;
}

size_t moose_cv_inestimable_rows(const moose_cv *cv)
{
    return cv ? cv->inestimable : 0;
}

size_t moose_cv_rows(const moose_cv *cv)
{
    return cv ? cv->rows : 0;
}

const double *moose_cv_predictions(const moose_cv *cv)
{
    return cv ? cv->by_row.predictions : NULL;
}

const double *moose_cv_residuals(const moose_cv *cv)
{
    return cv ? cv->by_row.residuals : NULL;
}

size_t moose_cv_folds(const moose_cv *cv)
{
    return cv ? cv->folds : 0;
}

const size_t *moose_cv_fold_labels(const moose_cv *cv)
{
    return cv ? cv->fold_labels : NULL;
}

const double *moose_cv_fold_mse(const moose_cv *cv)
{
    return cv ? cv->fold_mse : NULL;
}

const double *moose_cv_fold_weights(const moose_cv *cv)
{
    return cv ? cv->fold_weights : NULL;
}
