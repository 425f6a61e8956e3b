/* Scores every penalty of a path. With u_i for row i's place along the directions, t for the
 * outcome's, and g for the share of each that a penalty takes,
 *
 *     e_i = least squares' e_i + sum u_i g t        1 - h_i = least squares' 1 - h_i + sum w_i
 * u_i^2 g
 *
 * which are two matrix products for all the penalties, and in which nothing cancels. */
#include "linear/ridge/path.h"

#include "linear/training_rows.h"

#include <string.h>

/* The automatic penalties run from taking this share of the stiffest direction, to leaving this
 * share of the loosest. */
static const double EDGE_SHARE = 1e-3;

/* A column this small beside its penalty's root would lose four digits of its slope. */
static const double ERASED = 1e-2;

enum {
    PENALTY_GROUP = 16 /* scored together, so that their columns stay in the first cache */
};

/* The first of a reader's spare columns. The columns of u come last, and then their squares. */
enum {
    SPARE_RESIDUAL = ROW_COLUMNS,
    SPARE_ERRORS,
    SPARE_SHARES = SPARE_ERRORS + PENALTY_GROUP,
    SPARE_U = SPARE_SHARES + PENALTY_GROUP
};

struct scoring {
    struct arena *arena;
    struct fitter *fitter;
    const struct basis *basis;
    moose_ridge_path *path;
    struct directions directions;
    double *outcome;            /* t */
    struct panel taken, pulled; /* g and g t, with a column for each penalty */
    double *sums;               /* PRESS at each penalty, least squares' RSS, and its remote rows */
};

struct group {
    const struct scoring *scoring;
    const struct reader *reader;
    size_t first, count;
    double *sums;
};

VECTORISED(add_press, const struct group *, group)
{
    const struct reader *reader = group->reader;
    const size_t rows = padded(reader->values.rows);
    const double *residual = column(&reader->spare, SPARE_RESIDUAL);
    const double *free = column(&reader->spare, ROW_RESIDUAL_VARIANCE);
    for (size_t l = 0; l < group->count; l++) {
        const double *errors = column(&reader->spare, SPARE_ERRORS + l);
        const double *shares = column(&reader->spare, SPARE_SHARES + l);
        const double floor =
            LEAST_SQUARED_SHARE * column(&group->scoring->taken, group->first + l)[0];
        double press = 0;
#pragma omp simd reduction(+ : press)
        for (size_t i = 0; i < rows; i++) {
            const double share = free[i] + shares[i];
            const double usable = share > floor ? share : NAN;
            const double error = (residual[i] + errors[i]) / usable;
            press += reader->weight[i] > 0 ? error * error : 0;
        }
        group->sums[group->first + l] += press;
    }
}

/* Fills as many columns after u with their squares. */
VECTORISED(square_columns, const struct panel *, u)
{
    for (size_t j = 0; j < u->cols; j++) {
        const double *from = column(u, j);
        double *to = column(u, u->cols + j);
#pragma omp simd
        for (size_t i = 0; i < padded(u->rows); i++) {
            to[i] = from[i] * from[i];
        }
    }
}

/* Least squares' residuals in the frame, which are exactly 0 at leverage 1. Returns their RSS. */
static double weigh_residuals(const struct fitter *fitter, const struct assessed_rows *rows)
{
    const struct reader *reader = rows->reader;
    const double scale = 1 / fitter->fit->model.outcome.unit;
    const double spare = fitter->fit->model.summary.residual_df > 0;
    double *free = column(&reader->spare, ROW_RESIDUAL_VARIANCE);
    double *residual = column(&reader->spare, SPARE_RESIDUAL);
    double rss = 0;
#pragma omp simd reduction(+ : rss)
    for (size_t i = 0; i < padded(reader->values.rows); i++) {
        const double e = reader->root[i] * (rows->results.residuals[i] * scale);
        free[i] *= spare;
        residual[i] = ((reader->root[i] > 0) & (free[i] > 0)) ? e : 0;
        rss += residual[i] * residual[i];
    }
    return rss;
}

static moose_status score_rows(void *context, struct reader *reader, void *sums)
{
    const struct scoring *scoring = context;
    const struct basis *basis = scoring->basis;
    const size_t count = scoring->path->count;
    const size_t penalised = scoring->path->penalised;
    const struct panel rotation = columns(&scoring->directions.rotation, 0, penalised);
    double *totals = (double *)sums + count;
    while (moose__read(reader, &scoring->fitter->fit->model.outcome.frame)) {
        struct assessed_rows rows;
        totals[1] += moose__measure_rows(scoring->fitter->fit, reader, NULL, &rows);
        totals[0] += weigh_residuals(scoring->fitter, &rows);
        moose__weigh(reader);
        const struct panel z = design_of(basis, reader);
        const struct panel u = columns(&reader->spare, SPARE_U, penalised);
        const struct panel squares = columns(&reader->spare, SPARE_U + penalised, penalised);
        moose__multiply(&z, &rotation, &u);
        square_columns(&u);
        for (size_t first = 0; first < count; first += PENALTY_GROUP) {
            const size_t width = min_size(PENALTY_GROUP, count - first);
            const struct panel pulled = columns(&scoring->pulled, first, width);
            const struct panel taken = columns(&scoring->taken, first, width);
            const struct panel errors = columns(&reader->spare, SPARE_ERRORS, width);
            const struct panel shares = columns(&reader->spare, SPARE_SHARES, width);
            moose__multiply(&u, &pulled, &errors);
            moose__multiply(&squares, &taken, &shares);
            add_press(&(struct group){scoring, reader, first, width, sums});
        }
    }
    return MOOSE_OK;
}

static moose_status choose_penalties(moose_ridge_path *path)
{
    const double stiffest = path->penalised > 0 ? path->stiffness[0] : 1;
    const double loosest = path->penalised > 0 ? path->stiffness[path->penalised - 1] : 1;
    const double low = fmax(log(EDGE_SHARE) - 2 * log(stiffest), log(2 * DBL_MIN));
    const double high = fmin(-log(EDGE_SHARE) - 2 * log(loosest), log(DBL_MAX / 2));
    if (!(low < high)) {
        return FAIL(MOOSE_ERROR_RANGE, "the penalties that matter are beyond a double; rescale x");
    }
    for (size_t l = 0; l < path->count; l++) {
        path->penalties[l] = exp(low + (high - low) * (double)l / (double)(path->count - 1));
    }
    return MOOSE_OK;
}

static moose_status prepare_shares(struct scoring *scoring)
{
    const moose_ridge_path *path = scoring->path;
    scoring->outcome = TAKE(scoring->arena, double, padded(path->rank));
    scoring->taken = take_panel(scoring->arena, path->penalised, path->count);
    scoring->pulled = take_panel(scoring->arena, path->penalised, path->count);
    scoring->sums = TAKE(scoring->arena, double, padded(path->count + 2));
    double *place = TAKE(scoring->arena, double, padded(scoring->basis->layout.size));
    TRY(moose__arena_status(scoring->arena));
    TRY(moose__find_effects(scoring->basis, &scoring->fitter->fit->model.outcome, place));
    moose__kernels()->add_dots(&scoring->directions.rotation, place, scoring->outcome);
    for (size_t l = 0; l < path->count; l++) {
        double *taken = column(&scoring->taken, l);
        for (size_t d = 0; d < path->penalised; d++) {
            taken[d] = share_taken(path->stiffness[d], path->penalties[l]);
            column(&scoring->pulled, l)[d] = taken[d] * scoring->outcome[d];
        }
    }
    return MOOSE_OK;
}

static moose_status set_scores(const struct scoring *scoring, size_t l)
{
    moose_ridge_path *path = scoring->path;
    const moose_model *model = &scoring->fitter->fit->model;
    struct summary summary = model->summary;
    summary.flags &= ~(uint32_t)(MOOSE_FLAG_PERFECT_FIT | MOOSE_FLAG_LEVERAGE_ONE);
    double spare_df = summary.residual_df;
    double rss = scoring->sums[path->count];
    summary.trace = summary.variance_df = 0;
    double fourth = 0; /* relative to the loosest direction's, which may be tiny */
    double square = 0;
    for (size_t d = 0; d < path->rank; d++) {
        const double left = share_left(path->stiffness[d], path->penalties[l]);
        const double taken = share_taken(path->stiffness[d], path->penalties[l]);
        const double relative =
            left / share_left(path->stiffness[path->rank - 1], path->penalties[l]);
        summary.trace += left;
        summary.variance_df += left * left;
        summary.residual_df += taken * taken;
        spare_df += taken;
        square += relative * relative;
        fourth += relative * relative * relative * relative;
        rss += taken * scoring->outcome[d] * taken * scoring->outcome[d];
    }
    summary.satterthwaite_df = summary.variance_df > 0 ? square * square / fourth : 0;
    for (moose_df kind = MOOSE_DF_TRACE; kind <= MOOSE_DF_RESIDUAL_APPROXIMATE; kind++) {
        path->df[kind - 1][l] = moose__df(&summary, kind);
    }
    TRY(moose__set_rss(&summary, rss, model->outcome.rounding));
    path->rss[l] = summary.rss;
    /* n - tr H is summed by itself, since close to interpolation the difference has no digits. */
    path->gcv[l] = summary_gcv(&summary, spare_df);
    path->press[l] = scoring->sums[l] * summary.unit * summary.unit;
    /* A penalty settles the coefficients of dependent columns. */
    summary.flags &= path->penalties[l] > 0 ? ~(uint32_t)MOOSE_FLAG_DEPENDENT_COLUMNS : UINT32_MAX;
    path->flags |= summary.flags | (isnan(path->press[l]) ? MOOSE_FLAG_LEVERAGE_ONE : 0U);
    if (isinf(path->press[l]) || isinf(path->gcv[l])) {
        return FAIL(MOOSE_ERROR_RANGE, "the errors at penalty %g are beyond a double; rescale y",
                    path->penalties[l]);
    }
    return MOOSE_OK;
}

/* A slope that the penalty all but erases is the small difference of large terms. The normal
 * equations give it directly, as x'We over its penalty. */
static moose_status mend_slopes(struct scoring *scoring, const struct panel *slopes)
{
    const moose_ridge_path *path = scoring->path;
    const struct directions *directions = &scoring->directions;
    const struct layout *layout = &scoring->basis->layout;
    const struct panel gram = take_panel(scoring->arena, layout->cols, layout->cols);
    const struct panel pulls = take_panel(scoring->arena, layout->cols, path->count);
    const struct panel lost = take_panel(scoring->arena, layout->cols, path->count);
    double *work = TAKE(scoring->arena, double, 4 * padded(layout->cols));
    TRY(moose__arena_status(scoring->arena));
    moose__add_reframed(&scoring->fitter->moments, &scoring->fitter->fit->model.outcome.frame, work,
                        &gram);
    moose__mirror(&gram);
    const struct panel rotation = columns(&directions->rotation, 0, path->penalised);
    moose__multiply(&rotation, &scoring->pulled, &pulls);
    moose__multiply(&scoring->basis->map, &pulls, &lost);
    const struct panel design = columns(&gram, 0, layout->size);
    moose__multiply(&design, &lost, &pulls);
    for (size_t l = 0; l < path->count; l++) {
        for (size_t j = 0; j < layout->predictors; j++) {
            const double root = sqrt(path->penalties[l]) * directions->units[j];
            if (directions->norms[j] < ERASED * root) {
                column(slopes, l)[j] = column(&pulls, l)[layout->first + j] / root / root;
            }
        }
    }
    return MOOSE_OK;
}

static moose_status set_coefficients(struct scoring *scoring, double *coefficients)
{
    const moose_ridge_path *path = scoring->path;
    const moose_model *model = &scoring->fitter->fit->model;
    const struct moments *moments = &scoring->fitter->moments;
    const struct layout *layout = &scoring->basis->layout;
    const struct panel shrunk = take_panel(scoring->arena, path->rank, path->count);
    const struct panel slopes = take_panel(scoring->arena, layout->predictors, path->count);
    TRY(moose__arena_status(scoring->arena));
    for (size_t l = 0; l < path->count; l++) {
        for (size_t d = 0; d < path->rank; d++) {
            column(&shrunk, l)[d] =
                share_left(path->stiffness[d], path->penalties[l]) * scoring->outcome[d];
        }
    }
    moose__multiply(&scoring->directions.loadings, &shrunk, &slopes);
    TRY(scoring->directions.units ? mend_slopes(scoring, &slopes) : MOOSE_OK);
    for (size_t l = 0; l < path->count; l++, coefficients += layout->size) {
        double at_means = 0;
        for (size_t c = layout->first; c < layout->size; c++) {
            const double scale = moments->frame.scale[c];
            const double slope = column(&slopes, l)[c - layout->first];
            coefficients[c] = slope * scale * model->outcome.unit;
            at_means += slope * (moments->frame.centre[c] * scale + moose__mean_offset(moments, c));
        }
        if (layout->intercept) {
            coefficients[0] = model->summary.mean - at_means * model->outcome.unit;
        }
    }
    return MOOSE_OK;
}

static moose_status find_directions(struct scoring *scoring, const struct sample *sample,
                                    struct job job)
{
    moose_ridge_path *path = scoring->path;
    moose_options options = *job.options;
    struct penalty penalty;
    options.ridge = 1;
    TRY(moose__penalty_init(&penalty, &options, sample->x->cols, scoring->arena));
    options.ridge = 0;
    TRY(moose__fitter_new(sample->x->cols, &options, scoring->arena, &scoring->fitter));
    TRY(moose__run_fitter(moose__job_part(job, 0, 0.7), scoring->fitter, sample, STAGE_RESIDUALS));
    scoring->basis = &scoring->fitter->fit->model.basis;
    TRY(moose__ridge_directions(scoring->fitter, &penalty, moose__job_part(job, 0.7, 1),
                                scoring->arena, &path->arena, &scoring->directions));
    path->rank = scoring->basis->rank;
    path->penalised = scoring->directions.penalised;
    path->stiffness = scoring->directions.stiffness;
    return MOOSE_OK;
}

static moose_status sum_scores(struct scoring *scoring, const struct sample *sample, struct job job)
{
    const moose_ridge_path *path = scoring->path;
    struct sweep sweep = model_sweep(&scoring->fitter->fit->model, sample);
    sweep.spare_columns = SPARE_U + 2 * path->penalised;
    sweep.products = 3 + 4 * (double)path->count / (double)scoring->basis->layout.cols;
    sweep.work = score_rows;
    sweep.context = scoring;
    sweep.sums_bytes = padded(path->count + 2) * sizeof(double);
    sweep.total = memset(scoring->sums, 0, sweep.sums_bytes);
    return moose__sweep(job, &sweep);
}

moose_status moose__fill_ridge_path(moose_ridge_path *path, const struct sample *sample,
                                    bool automatic, struct job job, double *coefficients)
{
    SCRATCH(scratch);
    struct scoring scoring = {.arena = scratch, .path = path};
    TRY(find_directions(&scoring, sample, moose__job_part(job, 0, 0.25)));
    if (automatic) {
        TRY(choose_penalties(path));
    }
    TRY(prepare_shares(&scoring));
    TRY(sum_scores(&scoring, sample, moose__job_part(job, 0.25, 0.9)));
    if (scoring.sums[path->count + 1] > 0 && scoring.fitter->fit->model.summary.residual_df > 0) {
        TRY(moose__run_fitter(moose__job_part(job, 0.9, 0.95), scoring.fitter, sample,
                              STAGE_SPREAD));
        TRY(sum_scores(&scoring, sample, moose__job_part(job, 0.95, 1)));
    }
    for (size_t l = 0; l < path->count; l++) {
        TRY(set_scores(&scoring, l));
    }
    TRY(set_coefficients(&scoring, coefficients));
    return moose__report(job, 1);
}
