#include "linear/fitter.h"

#include "assessment/shrunk.h"
#include "linear/model_summary.h"
#include "linear/remote_rows.h"
#include "linear/residual_pass.h"

#include <string.h>

static const struct layout *layout_for(const struct fitter *fitter)
{
    return &fitter->moments.layout;
}

static size_t stage_doubles(const struct layout *layout, enum stage stage)
{
    switch (stage) {
    case STAGE_MOMENTS:
        return moose__moments_doubles(layout);
    case STAGE_REFINE:
        return panel_doubles(layout->cols, layout->cols);
    case STAGE_RESIDUALS:
        return moose__residual_doubles(layout);
    default:
        return spread_doubles(layout);
    }
}

struct gathered moose__take_gathered(const struct fitter *fitter, struct arena *arena)
{
    size_t doubles = 0;
    for (enum stage stage = STAGE_MOMENTS; stage < STAGE_DONE; stage++) {
        doubles = max_size(doubles, stage_doubles(layout_for(fitter), stage));
    }
    struct gathered gathered = {.sums = TAKE_UNSET(arena, double, doubles)};
    if (gathered.sums != NULL) {
        moose__clear_gathered(fitter, &gathered);
    }
    return gathered;
}

moose_status moose__fitter_init(struct fitter *fitter, size_t predictors,
                                const moose_options *options)
{
    const struct layout layout = layout_of(predictors, options->intercept);
    *fitter = (struct fitter){.stage = STAGE_MOMENTS};
    TRY(moose__penalty_init(&fitter->penalty, options, predictors, &fitter->arena));
    fitter->moments = take_moments(&fitter->arena, &layout);
    fitter->pass = moose__take_gathered(fitter, &fitter->arena);
    TRY(moose__arena_status(&fitter->arena));
    fitter->fit = (moose_fit *)moose__model_new(sizeof(moose_fit), &layout, options->ridge > 0);
    return fitter->fit ? MOOSE_OK : FAIL_MEMORY();
}

void moose__fitter_free(const struct fitter *fitter)
{
    moose_fit_free(fitter->fit);
    moose__arena_free(&fitter->arena);
}

void moose__clear_gathered(const struct fitter *fitter, struct gathered *gathered)
{
    gathered->tally = (struct tally){0};
    memset(gathered->sums, 0, stage_doubles(layout_for(fitter), fitter->stage) * sizeof(double));
    if (fitter->stage == STAGE_RESIDUALS) {
        start_sums(gathered->sums);
    } else if (fitter->stage == STAGE_SPREAD) {
        moose__start_spread(layout_for(fitter), (struct spread_sums *)gathered->sums);
    }
}

void moose__merge_gathered(const struct fitter *fitter, const struct gathered *part,
                           struct gathered *total)
{
    const struct layout *layout = layout_for(fitter);
    const size_t doubles = stage_doubles(layout, fitter->stage);
    add_tally(&total->tally, &part->tally);
    if (fitter->stage == STAGE_MOMENTS) {
        const struct moments from = moose__moments_over(layout, part->sums);
        struct moments to = moose__moments_over(layout, total->sums);
        moose__merge_moments(&to, &from);
    } else if (fitter->stage == STAGE_REFINE) {
        moose__add_array(part->sums, doubles, total->sums);
    } else if (fitter->stage == STAGE_RESIDUALS) {
        merge_sums(part->sums, doubles, total->sums);
    } else {
        moose__merge_spread(layout, (const struct spread_sums *)part->sums,
                            (struct spread_sums *)total->sums);
    }
}

moose_status moose__gather(struct job job, const struct fitter *fitter, const struct sample *sample,
                           struct gathered *gathered)
{
    const struct layout *layout = layout_for(fitter);
    const moose_model *model = &fitter->fit->model;

    const bool fingerprint = fitter->fingerprint;
    struct moments moments = moose__moments_over(layout, gathered->sums);
    const struct panel gram = panel_over(gathered->sums, layout->cols, layout->cols);
    switch (fitter->stage) {
    case STAGE_MOMENTS:
        return moose__add_moments(job, sample, fingerprint, &moments, &gathered->tally);
    case STAGE_REFINE:
        return moose__add_whitened_gram(job, &model->basis, sample, fingerprint, &gram,
                                        &gathered->tally);
    case STAGE_RESIDUALS:
        return moose__add_residuals(job, fitter->fit, sample, fingerprint, gathered->sums,
                                    &gathered->tally);
    default:
        return moose__add_spread(job, fitter->fit, sample, fingerprint,
                                 (struct spread_sums *)gathered->sums, &gathered->tally);
    }
}

static moose_status find_basis(struct job job, struct fitter *fitter)
{
    const struct layout *layout = layout_for(fitter);
    moose_model *model = &fitter->fit->model;
    if (fitter->stage == STAGE_MOMENTS) {
        fitter->tally = fitter->pass.tally;
        memcpy(fitter->moments.frame.centre, fitter->pass.sums,
               moose__moments_doubles(layout) * sizeof(double));
    }
    if (fitter->tally.counted == 0) {
        return FAIL_NO_WEIGHT();
    }
    const struct evidence evidence = {&fitter->moments, &fitter->penalty, fitter->tally.counted};
    const struct panel gram = panel_over(fitter->pass.sums, layout->cols, layout->cols);
    TRY(fitter->stage == STAGE_MOMENTS
            ? moose__factor_basis(job, &evidence, &model->arena, &model->basis)
            : moose__refine_basis(job, &evidence, &gram, &model->arena, &model->basis));
    if (fitter->streamed && is_penalised(&model->basis)) {
        /* 1 - 2h + q is of the order of (1 - h)^2, and must keep three digits without
         * remote_rows.h. */
        model->basis.leverage_tolerance = fmin(0.01, 30 * sqrt(model->basis.leverage_tolerance));
    }
    fitter->stage = model->basis.settled ? STAGE_RESIDUALS : STAGE_REFINE;
    return model->basis.settled ? moose__start_summary(model, &fitter->moments, &fitter->tally)
                                : MOOSE_OK;
}

moose_status moose__advance(struct job job, struct fitter *fitter)
{
    moose_model *model = &fitter->fit->model;
    if (fitter->stage == STAGE_RESIDUALS) {
        TRY(moose__finish_summary(model, fitter->pass.sums));
        fitter->stage = STAGE_SPREAD;
    } else if (fitter->stage == STAGE_SPREAD) {
        moose__finish_spread(model, (const struct spread_sums *)fitter->pass.sums);
        fitter->stage = STAGE_DONE;
    } else {
        TRY(find_basis(job, fitter));
    }
    fitter->passes++;
    moose__clear_gathered(fitter, &fitter->pass);
    return MOOSE_OK;
}

/* If the residual pass finds remote rows, it is made again with what is then known of them. */
static moose_status settle_remote_rows(struct job job, struct fitter *fitter,
                                       const struct sample *sample)
{
    const struct residual_sums sums = moose__residual_sums(layout_for(fitter), fitter->pass.sums);
    TRY(moose__find_remote_rows(moose__job_part(job, 0, 0.5), fitter->fit, sample, sums.totals));
    if (fitter->fit->remote.count == 0) {
        return MOOSE_OK;
    }
    moose__clear_gathered(fitter, &fitter->pass);
    return moose__gather(moose__job_part(job, 0.5, 1), fitter, sample, &fitter->pass);
}

moose_status moose__run_fitter(struct job job, struct fitter *fitter, const struct sample *sample,
                               enum stage until)
{
    /* Each stage's share of what is left, roughly by its cost. */
    static const double shares[STAGE_DONE] = {0.25, 0.4, 0.75, 1};
    while (fitter->stage < until && fitter->stage < STAGE_DONE) {
        const struct job pass = moose__job_part(job, 0, shares[fitter->stage]);
        job = moose__job_part(job, shares[fitter->stage], 1);
        TRY(moose__gather(moose__job_part(pass, 0, 0.9), fitter, sample, &fitter->pass));
        if (fitter->stage == STAGE_RESIDUALS && fitter->fit->rows > 0) {
            TRY(settle_remote_rows(moose__job_part(pass, 0.9, 1), fitter, sample));
        }
        TRY(moose__advance(moose__job_part(pass, fitter->stage < STAGE_RESIDUALS ? 0.9 : 1, 1),
                           fitter));
    }
    return moose__report(job, 1);
}
