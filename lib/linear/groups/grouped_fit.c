/* The order of the passes of a fit with groups, and what its model tells of them. */
#include "base/names.h"
#include "linear/adapting.h"
#include "linear/groups/freedom.h"
#include "linear/groups/residuals.h"
#include "linear/groups/solving.h"
#include "linear/groups/storage.h"
#include "linear/residual_pass.h"

static moose_status name_groups(const moose_options *options, moose_model *model)
{
    struct grouping *grouping = model->grouping;
    const struct labels *labels = &grouping->labels;
    if (options->group_names == NULL) {
        return MOOSE_OK;
    }
    if (labels->values[labels->count - 1] >= options->group_name_count) {
        return FAIL(MOOSE_ERROR_SHAPE, "the options name %zu groups but there is a label %zu",
                    options->group_name_count, (size_t)labels->values[labels->count - 1]);
    }
    SCRATCH(scratch);
    const char **chosen = TAKE(scratch, const char *, labels->count);
    TRY(moose__arena_status(scratch));
    for (size_t g = 0; g < labels->count; g++) {
        chosen[g] = options->group_names[labels->values[g]];
    }
    return moose__copy_names(chosen, labels->count, &model->arena, &grouping->names);
}

static moose_status group_rows(struct job job, const struct sample *sample, const size_t *groups,
                               moose_effects effects, moose_fit *fit)
{
    moose_model *model = &fit->model;
    struct coding coding;
    TRY(moose__code_labels(job, groups, sample->weights, sample->count, &model->arena, &coding));
    if (coding.labels.count == 0) {
        return FAIL_NO_WEIGHT();
    }
    fit->rows = sample->count;
    fit->codes = coding.codes;
    moose__take_row_results(&model->arena, fit->rows, &fit->results);
    TRY(moose__take_grouping(model, effects, coding.labels.count, fit->rows));
    model->grouping->labels = coding.labels;
    return name_groups(job.options, model);
}

static moose_status start_summary(struct job job, const struct fitter *fitter,
                                  const struct pooling *pooling)
{
    moose_model *model = &fitter->fit->model;
    TRY(moose__start_residuals(model, &fitter->moments, &fitter->tally));
    /* Without slopes, the groups still explain some of y. */
    model->summary.flags &= ~(uint32_t)MOOSE_FLAG_NO_PREDICTORS;
    if (is_pooled(model->grouping) && !(pooling->has_between_df && pooling->has_within_df)) {
        model->summary.flags |= MOOSE_FLAG_FEW_GROUPS;
    }
    return moose__set_group_df(job, pooling->has_between_df, model);
}

static moose_status finish_model(moose_model *model, const struct pooling *pooling)
{
    const struct summary *summary = &model->summary;
    if (is_pooled(model->grouping)) {
        /* The deviance is that of an RSS, and the effects' variance is already on its scale. */
        struct summary equivalent = *summary;
        equivalent.rss = exp(pooling->deviance / summary->count) * summary->unit * summary->unit;
        model->grouping->log_likelihood = moose__log_likelihood(&equivalent);
        const double between = moose_model_between_variance(model);
        TRY(moose__check_squares(between, 1, false));
    }
    moose__set_group_effects(model);
    return moose__set_slopes_test(model);
}

static moose_status fit_groups(struct job job, struct fitter *fitter, const struct sample *sample)
{
    moose_fit *fit = fitter->fit;
    struct pooling pooling = {0};
    TRY(moose__solve_groups(moose__job_part(job, 0, 0.45), fitter, sample, &pooling));
    TRY(start_summary(moose__job_part(job, 0.45, 0.46), fitter, &pooling));
    TRY(moose__fit_group_residuals(moose__job_part(job, 0.46, 0.75), fit, sample,
                                   pooling.variance));
    fitter->stage = STAGE_SPREAD;
    moose__clear_pass_sums(fitter, &fitter->pass);
    TRY(moose__run_fitter(moose__job_part(job, 0.75, 1), fitter, sample, STAGE_DONE));
    return finish_model(&fit->model, &pooling);
}

moose_status moose_fit_new_grouped(const moose_matrix *x, const moose_vector *y,
                                   const moose_vector *weights, const size_t *groups, size_t count,
                                   moose_effects effects, const moose_options *options,
                                   moose_fit **fit)
{
    CLEAR_OUTPUT(fit);
    const struct job job = moose__job(options);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    TRY(moose__check_labels(groups, count, sample.count));
    if (effects != MOOSE_EFFECTS_POOLED && effects != MOOSE_EFFECTS_FIXED) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of effects", (int)effects);
    }
    if (job.options->ridge > 0) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "a fit with groups cannot have a ridge penalty");
    }
    SCRATCH(scratch);
    struct fitter *fitter = NULL;
    moose_options grouped = *job.options;
    grouped.grouped = true;
    TRY(moose__fitter_new(x->cols, &grouped, scratch, &fitter));
    TRY(group_rows(moose__job_part(job, 0, 0.1), &sample, groups, effects, fitter->fit));
    const double split = job.options->adaptive ? 0.5 : 1;
    TRY(fit_groups(moose__job_part(job, 0.1, split), fitter, &sample));
    TRY(job.options->adaptive
            ? moose__adapt_fit(moose__job_part(job, split, 1), fitter->fit, &sample, &sample)
            : MOOSE_OK);
    *fit = moose__release(&fitter->arena, fitter->fit);
    return MOOSE_OK;
}

static const struct grouping *grouping_of(const moose_model *model)
{
    static const struct grouping none = {0};
    return model && model->grouping ? model->grouping : &none;
}

moose_effects moose_model_effects(const moose_model *model)
{
    return grouping_of(model)->kind;
}

size_t moose_model_groups(const moose_model *model)
{
    return grouping_of(model)->labels.count;
}

const uint64_t *moose_model_group_labels(const moose_model *model)
{
    return grouping_of(model)->labels.values;
}

const char *const *moose_model_group_names(const moose_model *model)
{
    return grouping_of(model)->names;
}

const double *moose_model_group_effects(const moose_model *model)
{
    return grouping_of(model)->effects;
}

double moose_model_between_variance(const moose_model *model)
{
    return model && is_pooled(model->grouping) && !(model->summary.flags & MOOSE_FLAG_FEW_GROUPS)
               ? model->summary.variance / model->grouping->penalty
               : NAN;
}
