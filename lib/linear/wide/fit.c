#include "linear/wide/fit.h"

#include "base/memory.h"
#include "base/names.h"
#include "base/watch.h"
#include "linear/adapting.h"
#include "linear/wide/close_rows.h"
#include "linear/wide/leftmost.h"
#include "linear/wide/loadings.h"
#include "linear/wide/rotation.h"
#include "tables/encoding.h"

enum {
    /* Up to twice the rows and this many more, working among the columns is about as quick. */
    FEW_COLUMNS = 32,
    INNER_MATRICES = 16 /* of n by n, at the least */
};

/* Among the columns, a row's noise keeps ten digits until its 1 - h is this small. */
static const double LEAST_FREE = 1e-5;
/* With less of n - tr H, no feature of the shrunk estimator can count for more than about this, and
 * all are mostly rounding error. */
static const double LEAST_SPARE_DF = 1e-8;

static bool can_narrow(const moose_options *options)
{
    return options->penalty_matrix == NULL || options->ridge == 0;
}

bool moose__is_wide_sample(const struct sample *sample, const moose_options *options)
{
    const size_t cols = sample->x->cols;
    if (cols <= FEW_COLUMNS || !can_narrow(options)) {
        return false;
    }
    const size_t most = cols > MAX_COLUMNS ? MAX_WIDE_ROWS : (cols - FEW_COLUMNS) / 2;
    return moose__count_rows(sample, most + 1) <= most;
}

struct fitting {
    const struct sample *sample;
    size_t count; /* of its rows of positive weight */
    struct narrowing *narrowing;
    double *coordinates;
};

/* Makes Q explicit, in place of the copy of X'. */
static moose_status keep_reflections(struct job job, const struct rotation *rotation,
                                     struct narrowing *narrowing)
{
    const size_t span = narrowing->rows.cols;
    const struct panel q = take_panel(rotation->arena, narrowing->predictors, span);
    TRY(moose__arena_status(rotation->arena));
    for (size_t c = 0; c < span; c++) {
        column(&q, c)[c] = column(&narrowing->map, c)[c] = 1;
    }
    TRY(moose__apply_q(job, &rotation->qr, false, &q));
    for (size_t first = 0; first < q.rows; first += PANEL_ROWS) {
        const struct panel strip = strip_at(&narrowing->rows, first);
        for (size_t c = 0; c < span; c++) {
            memcpy(column(&strip, c), column(&q, c) + first, strip.rows * sizeof(double));
        }
        TRY(CARRY_ON(strip.rows * span));
    }
    return MOOSE_OK;
}

static moose_status place_rows(struct job job, const struct rotation *rotation,
                               const struct fitting *f)
{
    const struct sample *sample = f->sample;
    for (size_t i = 0, p = 0; i < sample->count;) {
        size_t end = i;
        while (end < sample->count && weight_at(sample->weights, end) == 0) {
            end++;
        }
        if (end > i) {
            TRY(moose__find_coordinates(job_share(job, i, end, sample->count), f->narrowing,
                                        sample->x, i, end - i, f->coordinates, NULL));
            i = end;
            continue;
        }
        for (size_t c = 0; c < rotation->design.cols; c++) {
            f->coordinates[c * sample->count + i] = column(&rotation->design, c)[p];
        }
        i++;
        p++;
    }
    return MOOSE_OK;
}

static moose_status rotate(struct job job, struct fitting *f, struct arena *arena)
{
    struct narrowing *narrowing = f->narrowing;
    const size_t predictors = narrowing->predictors;
    SCRATCH(scratch);
    struct rotation rotation = {
        .arena = scratch,
        .sample = f->sample,
        .count = f->count,
        .most_columns = f->count,
        .scaling = narrowing->scaling,
        .copy = moose__take_strips(&narrowing->arena, predictors, f->count, false),
        .bounds = narrowing->bounds = TAKE_UNSET(&narrowing->arena, struct range, predictors)};
    TRY(moose__arena_status(&narrowing->arena));
    TRY(moose__rotate(moose__job_part(job, 0, 0.8), &rotation));

    const size_t span = rotation.design.cols;
    narrowing->rows = rotation.copy;
    narrowing->rows.cols = span;
    narrowing->map = take_panel(&narrowing->arena, span, span);
    f->coordinates = moose__take_unset(arena, f->sample->count, span * sizeof(double));
    TRY(moose__arena_status(&narrowing->arena));
    TRY(moose__arena_status(arena));
    if (rotation.map.data != NULL) {
        moose__copy_triangle(&rotation.map, &narrowing->map);
    } else {
        TRY(keep_reflections(moose__job_part(job, 0.8, 0.95), &rotation, narrowing));
    }
    narrowing->rank = job.options->intercept;
    for (size_t j = 0; j < predictors; j++) {
        const bool ignored = job.options->standardise && narrowing->scaling.units[j] == 0;
        narrowing->role[j] = ignored ? ROLE_DEPENDENT : ROLE_KEPT;
        narrowing->rank += !ignored;
    }
    return place_rows(moose__job_part(job, 0.95, 1), &rotation, f);
}

static moose_status select_columns(struct job job, struct fitting *f, struct arena *arena)
{
    const struct sample *sample = f->sample;
    TRY(moose__check_wide_values(sample));
    TRY(moose__keep_leftmost(moose__job_part(job, 0, 0.95), sample, f->count, true, f->narrowing));
    const size_t last = f->narrowing->rows.cols - 1;
    f->coordinates = moose__take_unset(arena, sample->count, (last + 1) * sizeof(double));
    TRY(moose__arena_status(arena));
    TRY(moose__find_coordinates(moose__job_part(job, 0.95, 1), f->narrowing, sample->x, 0,
                                sample->count, f->coordinates, NULL));
    for (size_t i = 0; i < sample->count; i++) {
        if (weight_at(sample->weights, i) > 0) {
            f->coordinates[last * sample->count + i] = 0;
        }
    }
    return MOOSE_OK;
}

static moose_status find_close_rows(struct job job, const struct fitting *f,
                                    const struct fitter *fitter, struct sample rows,
                                    struct arena *arena)
{
    size_t *index = TAKE_UNSET(arena, size_t, f->count);
    TRY(moose__arena_status(arena));
    for (size_t i = 0, p = 0; i < rows.count; i++) {
        if (weight_at(rows.weights, i) > 0) {
            index[p++] = i;
        }
    }
    rows.index = index;
    rows.count = f->count;
    TRY(moose__describe_close_rows(job, fitter, &rows, &f->narrowing->spare_df));
    /* The residuals' rounding error shrinks with them. */
    fitter->fit->model.outcome.rounding *= fmin(f->narrowing->spare_df, 1);
    return MOOSE_OK;
}

/* Tells a model that has its basis what x's own columns are like. */
static void describe_columns(struct narrowing *narrowing, moose_model *model)
{
    struct basis *basis = &model->basis;
    for (size_t c = 0; !is_rotated(narrowing) && c + 1 < narrowing->rows.cols; c++) {
        narrowing->role[narrowing->kept[c]] = basis->role[basis->layout.first + c];
    }
    if (!is_rotated(narrowing)) {
        narrowing->rank = basis->rank;
        basis->rounding[basis->layout.size - 1] = 1;
    }
    const bool dependent = memchr(narrowing->role, ROLE_DEPENDENT, narrowing->predictors) != NULL;
    moose__flag_rank(&model->summary, narrowing->rank, narrowing->rank + dependent);
    model->narrowing = narrowing;
}

/* The fit belongs to `owner`, and the narrowing does not yet belong to it. */
static moose_status fit_coordinates(struct job job, const struct fitting *f,
                                    const struct sample *narrowed, struct arena *owner,
                                    moose_fit **fit)
{
    moose_options options = without_names(job.options);
    options.standardise = false;
    options.omitted = NULL;
    job.options = &options;
    SCRATCH(scratch);
    struct fitter *fitter = NULL;
    TRY(moose__start_fit(&options, narrowed, scratch, &fitter));
    moose_fit *made = fitter->fit;
    TRY(moose__run_fitter(moose__job_part(job, 0, 0.3), fitter, narrowed, STAGE_RESIDUALS));
    describe_columns(f->narrowing, &made->model);
    if (is_rotated(f->narrowing)) {
        TRY(find_close_rows(moose__job_part(job, 0.3, 0.7), f, fitter, *narrowed, scratch));
    }
    TRY(moose__run_fitter(moose__job_part(job, 0.7, 1), fitter, narrowed, STAGE_DONE));
    if (is_rotated(f->narrowing) && f->narrowing->spare_df < LEAST_SPARE_DF) {
        made->model.shrunk = constant_noise(&made->model.summary);
    }
    *fit = moose__adopt(owner, moose__release(&fitter->arena, made));
    return MOOSE_OK;
}

static moose_status fit_wide(struct job job, const struct sample *sample, struct arena *owner,
                             moose_fit **fit, struct sample *narrowed)
{
    const size_t predictors = sample->x->cols;
    const bool penalised = job.options->ridge > 0;
    struct fitting f = {.sample = sample, .count = moose__count_rows(sample, SIZE_MAX)};
    TRY(moose__check_outcomes(sample, f.count));
    const double rows = (double)f.count;
    const double copies = 1 + (penalised && f.count < sample->count);
    TRY(moose__check_memory(rows * (copies * (double)predictors + INNER_MATRICES * rows)));
    moose_options room;
    job = penalised ? moose__rotating_job(job, f.count, predictors, &room) : job;
    SCRATCH(scratch);
    const char **names = NULL;
    moose_encoding *encoding = NULL;
    moose_matrix *x = TAKE_UNSET(owner, moose_matrix, 1);
    TRY(moose__arena_status(owner));
    TRY(moose__narrowing_new(predictors, scratch, &f.narrowing));
    TRY(moose__take_names(job.options, predictors, &f.narrowing->arena, &names));
    TRY(moose__take_encoding(job.options, predictors, &f.narrowing->arena, &encoding));
    TRY((penalised ? rotate : select_columns)(moose__job_part(job, 0, 0.6), &f, owner));

    *x = (moose_matrix){f.coordinates, sample->count, f.narrowing->rows.cols, 1,
                        (ptrdiff_t)sample->count};
    *narrowed = *sample;
    narrowed->x = x;
    TRY(fit_coordinates(moose__job_part(job, 0.6, 0.8), &f, narrowed, owner, fit));
    moose_model *model = &(*fit)->model;
    moose__replace(&model->arena, NULL, scratch, f.narrowing);
    model->names = names;
    model->encoding = encoding;
    if (!penalised && model->bounded) {
        f.narrowing->bounds = TAKE(&f.narrowing->arena, struct range, predictors);
        TRY(moose__arena_status(&f.narrowing->arena));
        TRY(moose__find_bounds(moose__job_part(job, 0.8, 0.8), sample, f.narrowing->bounds));
    }
    const double split = job.options->adaptive ? 0.85 : 1;
    TRY(moose__widen_model(moose__job_part(job, 0.8, split), model, f.narrowing));
    return job.options->adaptive
               ? moose__adapt_fit(moose__job_part(job, split, 1), *fit, narrowed, sample)
               : MOOSE_OK;
}

moose_status moose__fit_wide(struct job job, const struct sample *sample, struct arena *owner,
                             moose_fit **fit, struct sample *narrowed)
{
    struct sample unwanted;
    moose_fit *made = NULL;
    TRY(WATCHED(job, fit_wide(job, sample, owner, &made, narrowed ? narrowed : &unwanted)));
    *fit = made;
    return MOOSE_OK;
}

/* Whether a ridge fit may have lost digits that it would keep among the rows. */
static bool nearly_interpolates(const moose_fit *fit)
{
    const struct layout *layout = &fit->model.basis.layout;
    double most = 0;
    for (size_t i = 0; fit->model.summary.count <= (double)layout->size && i < fit->rows; i++) {
        most = at_least(most, fit->results.leverage[i]);
    }
    return most > 1 - LEAST_FREE && layout->predictors > 0;
}

moose_status moose__fit_any_shape(struct job job, const struct sample *sample, struct arena *owner,
                                  moose_fit **fit)
{
    if (moose__is_wide_sample(sample, job.options)) {
        return moose__fit_wide(job, sample, owner, fit, NULL);
    }
    const size_t size = sample->x->cols + job.options->intercept;
    if (job.options->ridge == 0 || !can_narrow(job.options) ||
        moose__count_rows(sample, size + 1) > size) {
        return moose__fit_sample(job, sample, owner, fit);
    }
    SCRATCH(scratch);
    moose_fit *tall = NULL;
    TRY(moose__fit_sample(moose__job_part(job, 0, 0.8), sample, scratch, &tall));
    if (nearly_interpolates(tall)) {
        return moose__fit_wide(moose__job_part(job, 0.8, 1), sample, owner, fit, NULL);
    }
    TRY(moose__report(job, 1));
    *fit = moose__replace(owner, NULL, scratch, tall);
    return MOOSE_OK;
}
