#include "linear/fitter.h"

#include "base/memory.h"
#include "base/names.h"
#include "base/watch.h"
#include "linear/adapting.h"
#include "linear/residual_pass.h"
#include "linear/spread_pass.h"
#include "tables/encoding.h"

#include <string.h>

static size_t stage_doubles(const struct layout *layout, enum stage stage)
{
    switch (stage) {
    case STAGE_MOMENTS:
        return moose__moments_doubles(layout);
    case STAGE_REFINE:
        return panel_doubles(layout->cols, layout->cols);
    case STAGE_RESIDUALS:
        return residual_doubles(layout);
    case STAGE_REMOTE:
        return remote_doubles(layout);
    case STAGE_SPREAD:
        return spread_doubles(layout);
    default:
        return 0;
    }
}

struct pass_sums moose__take_pass_sums(const struct fitter *fitter, struct arena *arena)
{
    const struct layout *layout = &fitter->moments.layout;
    size_t doubles = 0;
    for (enum stage stage = STAGE_MOMENTS; stage < STAGE_DONE; stage++) {
        doubles = max_size(doubles, stage_doubles(layout, stage));
    }
    struct pass_sums sums = {{.fingerprint = fitter->pass.gathered.fingerprint,
                              .sums = TAKE_UNSET(arena, double, doubles)},
                             take_row_copies(arena, layout)};
    if (!arena->failed) {
        moose__clear_pass_sums(fitter, &sums);
    }
    return sums;
}

moose_status moose__check_columns(size_t predictors, bool penalised)
{
    if (predictors > MAX_COLUMNS) {
        return FAIL(
            MOOSE_ERROR_LIMIT,
            "x has %zu columns, but the limit is %d; only a fit, a ridge path, cross-validation "
            "and forward selection take more, with at most %d rows and no penalty matrix",
            predictors, MAX_COLUMNS, MAX_WIDE_ROWS);
    }
    const double matrices = penalised ? 8 : 5; /* that a fit holds at once, at the least */
    return moose__check_memory(matrices * (double)predictors * (double)predictors);
}

moose_status moose__fitter_new(size_t predictors, const moose_options *options, struct arena *owner,
                               struct fitter **fitter)
{
    TRY(moose__check_columns(predictors, options->ridge > 0));
    const struct layout layout = layout_of(predictors, options->intercept);
    struct fitter *made = *fitter = NEW(owner, struct fitter);
    TRY(moose__arena_status(owner));
    TRY(moose__penalty_init(&made->penalty, options, predictors, &made->arena));
    made->moments = take_moments(&made->arena, &layout);
    made->pass = moose__take_pass_sums(made, &made->arena);
    TRY(moose__fit_new(&layout, options->ridge > 0, &made->arena, &made->fit));
    moose_model *model = &made->fit->model;
    TRY(moose__take_encoding(options, predictors, &model->arena, &model->encoding));
    return moose__take_names(options, predictors, &model->arena, &model->names);
}

void moose__clear_pass_sums(const struct fitter *fitter, struct pass_sums *sums)
{
    const struct layout *layout = &fitter->moments.layout;
    double *data = sums->gathered.sums;
    sums->gathered.tally = (struct tally){0};
    sums->aside.count = 0;
    (void)moose__clear(data, stage_doubles(layout, fitter->stage) * sizeof(double));
    if (fitter->stage == STAGE_RESIDUALS) {
        start_sums(data);
    } else if (fitter->stage == STAGE_SPREAD) {
        moose__start_spread(layout, data);
    }
}

void moose__merge_pass_sums(const struct fitter *fitter, const struct pass_sums *part,
                            struct pass_sums *total)
{
    const struct layout *layout = &fitter->moments.layout;
    const size_t doubles = stage_doubles(layout, fitter->stage);
    double *from = part->gathered.sums;
    double *to = total->gathered.sums;
    add_tally(&total->gathered.tally, &part->gathered.tally);
    moose__append_row_copies(layout, &part->aside, &total->aside);
    if (fitter->stage == STAGE_MOMENTS) {
        const struct moments added = moose__moments_over(layout, from);
        struct moments all = moose__moments_over(layout, to);
        moose__merge_moments(&all, &added);
    } else if (fitter->stage == STAGE_RESIDUALS) {
        merge_sums(from, doubles, to);
    } else if (fitter->stage == STAGE_SPREAD) {
        moose__merge_spread(layout, from, to);
    } else {
        moose__add_array(from, doubles, to);
    }
}

moose_status moose__gather(struct job job, const struct fitter *fitter, const struct sample *sample,
                           struct pass_sums *sums)
{
    const moose_fit *fit = fitter->fit;
    struct gathered *gathered = &sums->gathered;
    switch (fitter->stage) {
    case STAGE_MOMENTS:
        return moose__add_moments(job, &fitter->moments.layout, sample, gathered);
    case STAGE_REFINE:
        return moose__add_whitened_gram(job, &fit->model.basis, &fit->model.outcome, sample,
                                        gathered);
    case STAGE_RESIDUALS:
        return moose__add_residuals(job, fit, sample, &sums->aside, gathered);
    case STAGE_REMOTE:
        return moose__add_remote_sums(job, fit, sample, gathered);
    default:
        return moose__add_spread_rows(job, fit, sample, gathered);
    }
}

static moose_status solve(struct job job, struct fitter *fitter)
{
    const struct layout *layout = &fitter->moments.layout;
    const bool first = fitter->stage == STAGE_MOMENTS;
    double *sums = fitter->pass.gathered.sums;
    moose_model *model = &fitter->fit->model;
    if (first) {
        fitter->tally = fitter->pass.gathered.tally;
        memcpy(fitter->moments.frame.centre, sums, moose__moments_doubles(layout) * sizeof(double));
    }
    if (fitter->tally.counted == 0) {
        return FAIL_NO_WEIGHT();
    }
    const struct evidence evidence = {
        .moments = &fitter->moments, .penalty = &fitter->penalty, .count = fitter->tally.counted};
    const struct panel gram = panel_over(sums, layout->cols, layout->cols);
    TRY(moose__solve(job, evidence, first ? NULL : &gram, &model->arena, &model->basis,
                     &model->outcome));
    fitter->stage = model->outcome.settled ? STAGE_RESIDUALS : STAGE_REFINE;
    return model->outcome.settled ? moose__start_residuals(model, &fitter->moments, &fitter->tally)
                                  : MOOSE_OK;
}

/* Keeps the residual pass's sums until the rows that it set aside can join them. */
static moose_status hold_residuals(struct fitter *fitter)
{
    fitter->held = fitter->pass;
    fitter->pass = moose__take_pass_sums(fitter, &fitter->arena);
    TRY(moose__arena_status(&fitter->arena));
    fitter->stage = STAGE_REMOTE;
    return moose__start_remote_rows(fitter->fit, &fitter->held.aside);
}

moose_status moose__whitened_penalty(const struct fitter *fitter, struct arena *arena,
                                     struct panel *penalty)
{
    const moose_model *model = &fitter->fit->model;
    const size_t cols = is_penalised(&model->basis) ? model->basis.layout.cols : 0;
    *penalty = take_panel(arena, cols, cols);
    TRY(moose__arena_status(arena));
    if (cols > 0) {
        TRY(moose__add_own_penalty(&fitter->penalty, &fitter->moments, &model->basis.map,
                                   model->outcome.direction, penalty));
        moose__mirror(penalty);
    }
    return MOOSE_OK;
}

static moose_status add_remote_rows(struct fitter *fitter)
{
    SCRATCH(scratch);
    struct panel penalty;
    TRY(moose__whitened_penalty(fitter, scratch, &penalty));
    moose__describe_remote_rows(fitter->fit, &fitter->held.aside, fitter->pass.gathered.sums,
                                &penalty);
    struct copied_sample rows;
    return moose__add_residuals(
        moose__job(NULL), fitter->fit,
        moose__copied_sample(&fitter->moments.layout, &fitter->held.aside, &rows), NULL,
        &fitter->held.gathered);
}

moose_status moose__advance(struct job job, struct fitter *fitter)
{
    moose_model *model = &fitter->fit->model;
    if (fitter->stage < STAGE_RESIDUALS) {
        TRY(solve(job, fitter));
    } else if (fitter->stage == STAGE_RESIDUALS && fitter->pass.aside.count > 0) {
        TRY(hold_residuals(fitter));
    } else if (fitter->stage < STAGE_SPREAD) {
        const bool held = fitter->stage == STAGE_REMOTE;
        TRY(held ? add_remote_rows(fitter) : MOOSE_OK);
        TRY(moose__finish_residuals(model, (held ? &fitter->held : &fitter->pass)->gathered.sums));
        fitter->stage = STAGE_SPREAD;
    } else if (fitter->stage == STAGE_SPREAD) {
        moose__finish_spread(model, fitter->pass.gathered.sums);
        fitter->stage = STAGE_DONE;
    }
    fitter->passes++;
    moose__clear_pass_sums(fitter, &fitter->pass);
    return MOOSE_OK;
}

moose_status moose__give_moments(struct job job, struct fitter *fitter,
                                 const struct moments *moments, size_t count)
{
    memcpy(fitter->pass.gathered.sums, moments->frame.centre,
           moose__moments_doubles(&moments->layout) * sizeof(double));
    fitter->pass.gathered.tally = (struct tally){count, count, 0};
    return moose__advance(job, fitter);
}

moose_status moose__run_fitter(struct job job, struct fitter *fitter, const struct sample *sample,
                               enum stage until)
{
    /* Each stage's share of what is left, roughly by its cost. */
    static const double shares[STAGE_DONE] = {0.25, 0.4, 0.75, 0.5, 1};
    while (fitter->stage < until && fitter->stage < STAGE_DONE) {
        const struct job pass = moose__job_part(job, 0, shares[fitter->stage]);
        job = moose__job_part(job, shares[fitter->stage], 1);
        TRY(moose__gather(moose__job_part(pass, 0, 0.9), fitter, sample, &fitter->pass));
        const struct job end = moose__job_part(pass, 0.9, 1);
        TRY(WATCHED(end, moose__advance(end, fitter)));
    }
    return moose__report(job, 1);
}

moose_status moose__start_fit(const moose_options *options, const struct sample *sample,
                              struct arena *owner, struct fitter **fitter)
{
    TRY(moose__fitter_new(sample->x->cols, options, owner, fitter));
    moose_fit *made = (*fitter)->fit;
    for (size_t j = 0; options->omitted != NULL && j < sample->x->cols; j++) {
        made->model.basis.role[made->model.basis.layout.first + j] =
            options->omitted[j] ? ROLE_OMITTED : ROLE_KEPT;
    }
    made->rows = sample->count;
    moose__take_row_results(&made->model.arena, made->rows, &made->results);
    return moose__arena_status(&made->model.arena);
}

moose_status moose__fit_sample(struct job job, const struct sample *sample, struct arena *owner,
                               moose_fit **fit)
{
    SCRATCH(scratch);
    struct fitter *fitter = NULL;
    TRY(WATCHED(job, moose__start_fit(job.options, sample, scratch, &fitter)));
    moose_fit *made = fitter->fit;
    const double split = job.options->adaptive ? 0.3 : 1;
    TRY(moose__run_fitter(moose__job_part(job, 0, split), fitter, sample, STAGE_DONE));
    job = moose__job_part(job, split, 1);
    TRY(job.options->adaptive ? WATCHED(job, moose__adapt_fit(job, made, sample, sample))
                              : MOOSE_OK);
    *fit = moose__adopt(owner, moose__release(&fitter->arena, made));
    return MOOSE_OK;
}
