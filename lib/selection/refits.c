/* Folds that must be refitted. Their rows go last, and the moments of all but one such fold are
 * built by halving: each level adds the half that the fold is not in. So F folds take log F passes
 * over their own rows and log F sets of moments, and no held-out row is ever subtracted. */
#include "selection/folds.h"

#include <float.h>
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
    struct arena arena;
    struct groups rows; /* the folds to refit; all other rows come before the first */
    size_t *folds;      /* their numbers */
    struct level levels[MAX_LEVELS];
    size_t depth;
};

moose_status moose__find_folds(const struct sample *sample, const size_t *labels, size_t count,
                               struct arena *arena, struct groups *folds)
{
    REQUIRE(labels);
    if (count != sample->count) {
        return FAIL(MOOSE_ERROR_SHAPE, "labels has %zu rows but x has %zu", count, sample->count);
    }
    TRY(moose__group_rows(labels, sample->weights, count, arena, folds));
    if (folds->count == 0) {
        return FAIL_NO_WEIGHT();
    }
    if (folds->count == 1) {
        return FAIL(MOOSE_ERROR_SHAPE,
                    "every row of positive weight has label %zu, but "
                    "cross-validation needs two folds",
                    labels[folds->rows[0]]);
    }
    return MOOSE_OK;
}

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
    *rows = (struct groups){count, TAKE(&refits->arena, size_t, count + 1),
                            TAKE_UNSET(&refits->arena, size_t, folds->starts[folds->count])};
    refits->folds = TAKE(&refits->arena, size_t, count);
    TRY(moose__arena_status(&refits->arena));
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
        double *data = TAKE(&refits->arena, double, moose__moments_doubles(layout));
        if (data == NULL) {
            return FAIL_MEMORY();
        }
        level->outside = moose__moments_over(layout, data);
    }
    if (refits->depth++ > 0) {
        memcpy(level->outside.frame.centre, level[-1].outside.frame.centre,
               moose__moments_doubles(layout) * sizeof(double));
    }
    level->first = first;
    level->end = end;
    return moose__add_moments(job, &added, false, &level->outside, &(struct tally){0});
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
                               struct fitter *fitter)
{
    const struct moments *moments = &refits->levels[refits->depth - 1].outside;
    const size_t *starts = refits->rows.starts;
    const struct sample before = rows_between(refits, 0, starts[fold]);
    const struct sample after = rows_between(refits, starts[fold + 1], starts[refits->rows.count]);
    moose_options options = *job.options;
    options.intercept = moments->layout.intercept;
    TRY(moose__fitter_init(fitter, moments->layout.predictors, &options));
    memcpy(fitter->pass.sums, moments->frame.centre,
           moose__moments_doubles(&moments->layout) * sizeof(double));
    fitter->pass.tally.rows = fitter->pass.tally.counted = before.count + after.count;
    TRY(moose__advance(job, fitter));
    for (job.from = job.to; fitter->stage == STAGE_REFINE;) {
        TRY(moose__gather(job, fitter, &before, &fitter->pass));
        TRY(moose__gather(job, fitter, &after, &fitter->pass));
        TRY(moose__advance(job, fitter));
    }
    return MOOSE_OK;
}

static moose_status refit_fold(const struct refits *refits, struct job job, size_t fold,
                               struct fitter *fitter)
{
    const struct validation *validation = refits->validation;
    const struct outline *outline = &validation->chain->outline;
    struct sample held_out =
        rows_between(refits, refits->rows.starts[fold], refits->rows.starts[fold + 1]);
    held_out.weights = validation->scored ? validation->scored : held_out.weights;
    struct arena *arena = &fitter->arena;
    struct factor factor;
    struct chain chain;
    TRY(fit_others(refits, moose__job_part(job, 0, 0.9), fold, fitter));
    const bool whole = validation->chain->effects == NULL;
    if (!whole) {
        TRY(moose__factor_init(&factor, fitter, arena));
    }
    TRY(moose__chain_init(&chain, outline, fitter, whole ? NULL : &factor, arena));

    struct mean_error *means = TAKE(arena, struct mean_error, outline->models);
    double *sse = TAKE(arena, double, outline->models);
    TRY(moose__arena_status(arena));
    TRY(moose__hold_out(moose__job_part(job, 0.9, 1), &chain, &held_out,
                        units_of(validation->chain->full), validation->rows, means));
    for (size_t model = 0; model < outline->models; model++) {
        sse[model] = means[model].mean * means[model].weight;
    }
    count_fold(validation, refits->folds[fold], means[0].weight, sse, validation->means);
    return MOOSE_OK;
}

static moose_status refit_folds(struct refits *refits, struct job job, size_t count)
{
    TRY(order_rows(refits, count));
    TRY(push_level(refits, moose__job_part(job, 0, 0), 0, count,
                   rows_between(refits, 0, refits->rows.starts[0])));
    for (size_t fold = 0; fold < count; fold++) {
        const struct job part = job_share(job, fold, fold + 1, count);
        TRY(descend(refits, moose__job_part(part, 0, 0), fold));
        struct fitter fitter;
        const moose_status status = refit_fold(refits, part, fold, &fitter);
        moose__fitter_free(&fitter);
        TRY(status);
    }
    return MOOSE_OK;
}

/* A fold's mean error is divided by its share of the weight. */
static moose_status check_fold_weights(const struct validation *validation)
{
    const struct groups *folds = validation->folds;
    const moose_vector *weights = validation->sample->weights;
    const double root = units_of(validation->chain->full).root;
    for (size_t fold = 0; weights != NULL && fold < folds->count; fold++) {
        size_t p = folds->starts[fold];
        while (vector_at(weights, folds->rows[p]) * root * root < DBL_MIN) {
            if (++p == folds->starts[fold + 1]) {
                return FAIL(MOOSE_ERROR_RANGE,
                            "the fold of row %zu has too small a share of the weight for a double",
                            folds->rows[p - 1]);
            }
        }
    }
    return MOOSE_OK;
}

moose_status moose__cross_validate(struct job job, const struct validation *validation)
{
    TRY(check_fold_weights(validation));
    const size_t folds = validation->folds->count;
    memset(validation->refit, 0, folds * sizeof(bool));
    TRY(moose__downdate_folds(moose__job_part(job, 0, 0.7), validation));
    size_t count = 0;
    for (size_t fold = 0; fold < folds; fold++) {
        count += validation->refit[fold];
    }
    if (count == 0) {
        return moose__report(job, 1);
    }
    struct refits refits = {.validation = validation};
    const moose_status status = refit_folds(&refits, moose__job_part(job, 0.7, 1), count);
    moose__arena_free(&refits.arena);
    return status;
}
