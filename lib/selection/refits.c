/* Folds that must be refitted. Their rows go last, and the moments of all but one such fold are
 * built by halving: each level adds the half that the fold is not in. So F folds take log F passes
 * over their own rows and log F sets of moments, and no held-out row is ever subtracted. */
#include "selection/folds.h"

#include "base/watch.h"

#include <string.h>

enum {
    MAX_LEVELS = 42 /* there are at most 2^40 folds */
};

struct level {
    size_t first, end;      /* a range of the folds to refit */
    struct moments outside; /* of every row that is not in them */
};

struct refits {
    const struct validation *validation;
    struct arena *arena;
    struct groups rows; /* the folds to refit; all other rows come before the first */
    size_t *folds;      /* their numbers */
    struct level levels[MAX_LEVELS];
    size_t depth;
};

static struct sample rows_between(const struct refits *refits, size_t first, size_t end)
{
    struct sample sample = *refits->validation->sample;
    sample.index = refits->rows.rows + first;
    sample.count = end - first;
    return sample;
}

static moose_status order_rows(struct refits *refits, size_t count)
{
    const struct groups *folds = refits->validation->folds;
    struct groups *rows = &refits->rows;
    *rows = (struct groups){count, TAKE(refits->arena, size_t, count + 1),
                            TAKE_UNSET(refits->arena, size_t, folds->starts[folds->count])};
    refits->folds = TAKE(refits->arena, size_t, count);
    if (rows->starts == NULL || rows->rows == NULL || refits->folds == NULL) {
        return FAIL_MEMORY();
    }
    size_t front = 0;
    rows->starts[count] = folds->starts[folds->count];
    for (size_t fold = 0; fold < folds->count; fold++) {
        const size_t size = group_size(folds, fold);
        size_t to = front;
        if (refits->validation->refit[fold]) {
            count--;
            to = rows->starts[count] = rows->starts[count + 1] - size;
            refits->folds[count] = fold;
        } else {
            front += size;
        }
        memcpy(rows->rows + to, folds->rows + folds->starts[fold], size * sizeof(size_t));
    }
    return MOOSE_OK;
}

/* Adds a level for a range of folds, whose outside is the last level's and these rows. */
static moose_status push_level(struct refits *refits, struct job job, size_t first, size_t end,
                               struct sample added)
{
    const struct layout *layout = &refits->validation->fitter->moments.layout;
    struct level *level = &refits->levels[refits->depth];
    if (level->outside.gram.data == NULL) {
        level->outside = take_moments(refits->arena, layout);
        if (level->outside.frame.centre == NULL) {
            return FAIL_MEMORY();
        }
    }
    if (refits->depth++ > 0) {
        memcpy(level->outside.frame.centre, level[-1].outside.frame.centre,
               moose__moments_doubles(layout) * sizeof(double));
    }
    level->first = first;
    level->end = end;
    return moose__add_moments(job, layout, &added,
                              &(struct gathered){.sums = level->outside.frame.centre});
}

static moose_status descend(struct refits *refits, struct job job, size_t fold)
{
    const size_t *starts = refits->rows.starts;
    while (refits->levels[refits->depth - 1].end <= fold) {
        refits->depth--;
    }
    for (;;) {
        const struct level level = refits->levels[refits->depth - 1];
        const size_t middle = (level.first + level.end) / 2;
        if (middle == level.first) {
            return MOOSE_OK;
        }
        TRY(fold < middle ? push_level(refits, job, level.first, middle,
                                       rows_between(refits, starts[middle], starts[level.end]))
                          : push_level(refits, job, middle, level.end,
                                       rows_between(refits, starts[level.first], starts[middle])));
    }
}

/* Takes a fitter as far as the basis of the rows outside a fold. */
static moose_status fit_others(const struct refits *refits, struct job job, size_t fold,
                               struct arena *owner, struct fitter **made)
{
    const struct moments *moments = &refits->levels[refits->depth - 1].outside;
    const size_t *starts = refits->rows.starts;
    const struct sample before = rows_between(refits, 0, starts[fold]);
    const struct sample after = rows_between(refits, starts[fold + 1], starts[refits->rows.count]);
    moose_options options = without_names(job.options);
    options.intercept = moments->layout.intercept;
    TRY(moose__fitter_new(moments->layout.predictors, &options, owner, made));
    struct fitter *fitter = *made;
    TRY(moose__give_moments(job, fitter, moments, before.count + after.count));
    for (job.from = job.to; fitter->stage == STAGE_REFINE;) {
        TRY(moose__gather(job, fitter, &before, &fitter->pass));
        TRY(moose__gather(job, fitter, &after, &fitter->pass));
        TRY(moose__advance(job, fitter));
    }
    return MOOSE_OK;
}

static moose_status refit_fold(const struct refits *refits, struct job job, size_t fold)
{
    const struct validation *validation = refits->validation;
    const struct outline *outline = &validation->chain->outline;
    struct sample held_out =
        rows_between(refits, refits->rows.starts[fold], refits->rows.starts[fold + 1]);
    held_out.weights = validation->scored ? validation->scored : held_out.weights;
    SCRATCH(arena);
    struct fitter *fitter = NULL;
    struct factor factor;
    struct chain chain;
    TRY(fit_others(refits, moose__job_part(job, 0, 0.9), fold, arena, &fitter));
    job = moose__job_part(job, 0.9, 1);
    const bool whole = validation->chain->effects == NULL;
    if (!whole) {
        TRY(WATCHED(job, moose__factor_init(&factor, fitter, arena)));
    }
    TRY(WATCHED(job, moose__chain_init(&chain, outline, fitter, whole ? NULL : &factor, arena)));

    struct mean_error *means = TAKE(arena, struct mean_error, outline->models);
    double *sse = TAKE(arena, double, outline->models);
    TRY(moose__arena_status(arena));
    TRY(moose__hold_out(job, &chain, &held_out, units_of(validation->chain), validation->rows,
                        means));
    for (size_t model = 0; model < outline->models; model++) {
        sse[model] = means[model].mean * means[model].weight;
    }
    count_fold(validation, refits->folds[fold], means[0].weight, sse, validation->means);
    return MOOSE_OK;
}

moose_status moose__refit_folds(struct job job, const struct validation *validation, size_t count)
{
    SCRATCH(scratch);
    struct refits *refits = &(struct refits){.validation = validation, .arena = scratch};
    TRY(order_rows(refits, count));
    TRY(push_level(refits, moose__job_part(job, 0, 0), 0, count,
                   rows_between(refits, 0, refits->rows.starts[0])));
    for (size_t fold = 0; fold < count; fold++) {
        const struct job part = job_share(job, fold, fold + 1, count);
        TRY(descend(refits, moose__job_part(part, 0, 0), fold));
        TRY(refit_fold(refits, part, fold));
    }
    return MOOSE_OK;
}
