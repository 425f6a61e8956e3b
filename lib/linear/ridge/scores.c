/* Scores every penalty of a path. With u_i for row i's place along the directions, t for the
 * outcome's, and g for the share of each that a penalty takes,
 *
 *     e_i = least squares' e_i + sum u_i g t        1 - h_i = least squares' 1 - h_i + sum w_i
 * u_i^2 g
 *
 * which are two matrix products for all the penalties, and in which nothing cancels. */
#include "linear/ridge/path.h"

#include "kernels/vectorised.h"

#include <float.h>

/* The automatic penalties run from taking this share of the stiffest direction, to leaving this
 * share of the loosest. */
static const double EDGE_SHARE = 1e-3;

/* Where least squares fits every row, 1 - h is a sum of squares, whose rounding error is about
 * 1e-32 of the greatest share taken. */
static const double LEAST_SQUARED_SHARE = 1e-20;

/* A column this small beside its penalty's root would lose four digits of its slope. */
static const double ERASED = 1e-2;

enum {
    PENALTY_GROUP = 16 /* scored together, so that their columns stay in the first cache */
};

/* The first of a reader's spare columns. The columns of u come last, and then their squares. */
enum {
    SPARE_LEVERAGE,
    SPARE_ERRORS,
    SPARE_SHARES = SPARE_ERRORS + PENALTY_GROUP,
    SPARE_U = SPARE_SHARES + PENALTY_GROUP
};

struct scoring {
    struct arena arena;
    struct fitter fitter;
    const struct basis *basis;
    moose_ridge_path *path;
    struct directions directions;
    double *outcome;            /* t */
    struct panel taken, pulled; /* g and g t, with a column for each penalty */
    double *floors;             /* for each penalty, the 1 - h that counts as 0 */
    double *sums;               /* PRESS at each penalty, and then least squares' RSS */
    bool interpolates;
};

static void merge_block(void *context, const void *sums)
{
    const struct scoring *scoring = context;
    moose__add_array(sums, padded(scoring->path->count + 1), scoring->sums);
}

static struct twofold map_at(const struct basis *basis, size_t i, size_t j)
{
    return (struct twofold){column(&basis->map, j)[i],
                            basis->twofold[j] ? column(&basis->map_low, j)[i] : 0};
}

/* The map's column for y holds minus the coefficients b, and the outcome's place solves T t = b.
 * That cancels as many digits as the design's condition, so it is done in twofold arithmetic. */
static void place_outcome(const struct basis *basis, struct twofold *left, double *place)
{
    const size_t size = basis->layout.outcome;
    for (size_t i = 0; i < size; i++) {
        left[i] = map_at(basis, i, size);
    }
    for (size_t j = size; j-- > 0;) {
        if (basis->role[j] == ROLE_KEPT) {
            const struct twofold pivot = map_at(basis, j, j);
            struct twofold step = {-twofold_value(left[j]) / pivot.high, 0};
            step.low = -twofold_value(twofold_add_product(left[j], step, pivot)) / pivot.high;
            for (size_t i = 0; i < j; i++) {
                left[i] = twofold_add_product(left[i], step, map_at(basis, i, j));
            }
            place[j] = twofold_value(step);
        }
    }
}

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
    const double *residual = column(&reader->values, group->scoring->basis->layout.outcome);
    const double *leverage = column(&reader->spare, SPARE_LEVERAGE);
    const double own = group->scoring->interpolates ? 0 : 1;
    for (size_t l = 0; l < group->count; l++) {
        const double *errors = column(&reader->spare, SPARE_ERRORS + l);
        const double *shares = column(&reader->spare, SPARE_SHARES + l);
        const double floor = group->scoring->floors[group->first + l];
        double press = 0;
#pragma omp simd reduction(+ : press)
        for (size_t i = 0; i < rows; i++) {
            const double share = own * (1 - leverage[i]) + shares[i];
            const double usable = share > floor ? share : NAN;
            const double error = (own * residual[i] + errors[i]) / usable;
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

static moose_status score_rows(void *context, struct reader *reader, void *sums)
{
    const struct scoring *scoring = context;
    const struct basis *basis = scoring->basis;
    const size_t count = scoring->path->count;
    const size_t penalised = scoring->path->penalised;
    const struct panel rotation = columns(&scoring->directions.rotation, 0, penalised);
    while (moose__read(reader, &basis->frame)) {
        moose__whiten(basis, reader);
        moose__weigh(reader);
        const struct panel z = design_of(basis, reader);
        const struct panel residual = columns(&reader->values, z.cols, 1);
        const struct panel u = columns(&reader->spare, SPARE_U, penalised);
        const struct panel squares = columns(&reader->spare, SPARE_U + penalised, penalised);
        moose__kernels()->add_dots(&residual, residual.data, (double *)sums + count);
        moose__whitened_squares(basis, &z, column(&reader->spare, SPARE_LEVERAGE));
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
    scoring->outcome = TAKE(&scoring->arena, double, padded(path->rank));
    scoring->taken = take_panel(&scoring->arena, path->penalised, path->count);
    scoring->pulled = take_panel(&scoring->arena, path->penalised, path->count);
    scoring->floors = TAKE(&scoring->arena, double, path->count);
    scoring->sums = TAKE(&scoring->arena, double, padded(path->count + 1));
    const size_t size = scoring->basis->layout.outcome;
    struct twofold *work = TAKE(&scoring->arena, struct twofold, size);
    double *place = TAKE(&scoring->arena, double, padded(size));
    TRY(moose__arena_status(&scoring->arena));
    place_outcome(scoring->basis, work, place);
    moose__kernels()->add_dots(&scoring->directions.rotation, place, scoring->outcome);
    for (size_t l = 0; l < path->count; l++) {
        double *taken = column(&scoring->taken, l);
        for (size_t d = 0; d < path->penalised; d++) {
            taken[d] = share_taken(path->stiffness[d], path->penalties[l]);
            column(&scoring->pulled, l)[d] = taken[d] * scoring->outcome[d];
        }
        scoring->floors[l] = scoring->interpolates ? LEAST_SQUARED_SHARE * taken[0]
                                                   : scoring->basis->leverage_tolerance;
    }
    return MOOSE_OK;
}

static moose_status set_scores(const struct scoring *scoring, size_t l)
{
    moose_ridge_path *path = scoring->path;
    const moose_model *model = &scoring->fitter.fit->model;
    const double unit = outcome_unit(model);
    struct summary summary = {.count = model->summary.count,
                              .total_weight = model->summary.total_weight};
    double spare_rows = summary.residual_df = summary.count - (double)path->rank;
    double rss = scoring->interpolates ? 0 : scoring->sums[path->count];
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
        spare_rows += taken;
        square += relative * relative;
        fourth += relative * relative * relative * relative;
        rss += taken * scoring->outcome[d] * taken * scoring->outcome[d];
    }
    summary.satterthwaite_df = summary.variance_df > 0 ? square * square / fourth : 0;
    for (moose_df kind = MOOSE_DF_TRACE; kind <= MOOSE_DF_RESIDUAL_APPROXIMATE; kind++) {
        path->df[kind - 1][l] = summary_df(&summary, kind);
    }
    /* n - tr H is summed by itself, since close to interpolation the difference has no digits. */
    const double inflation = summary.residual_df > 0 ? summary.count / spare_rows : NAN;
    path->rss[l] = rss * unit * unit;
    path->gcv[l] = rss * inflation * inflation / summary.total_weight * unit * unit;
    path->press[l] = scoring->sums[l] * unit * unit;
    path->flags |= (isnan(path->press[l]) ? MOOSE_FLAG_LEVERAGE_ONE : 0U) |
                   (isnan(path->gcv[l]) ? MOOSE_FLAG_NO_RESIDUAL_DF : 0U);
    if (!isfinite(path->rss[l]) || isinf(path->press[l]) || isinf(path->gcv[l])) {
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
    const struct panel gram = take_panel(&scoring->arena, layout->cols, layout->cols);
    const struct panel pulls = take_panel(&scoring->arena, layout->cols, path->count);
    const struct panel lost = take_panel(&scoring->arena, layout->cols, path->count);
    double *work = TAKE(&scoring->arena, double, 4 * padded(layout->cols));
    TRY(moose__arena_status(&scoring->arena));
    moose__add_reframed(&scoring->fitter.moments, &scoring->basis->frame, work, &gram);
    moose__mirror(&gram);
    const struct panel rotation = columns(&directions->rotation, 0, path->penalised);
    moose__multiply(&rotation, &scoring->pulled, &pulls);
    moose__multiply(&scoring->basis->map, &pulls, &lost);
    moose__multiply(&gram, &lost, &pulls);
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
    const moose_model *model = &scoring->fitter.fit->model;
    const struct moments *moments = &scoring->fitter.moments;
    const struct layout *layout = &scoring->basis->layout;
    const struct panel shrunk = take_panel(&scoring->arena, path->rank, path->count);
    const struct panel slopes = take_panel(&scoring->arena, layout->predictors, path->count);
    TRY(moose__arena_status(&scoring->arena));
    for (size_t l = 0; l < path->count; l++) {
        for (size_t d = 0; d < path->rank; d++) {
            column(&shrunk, l)[d] =
                share_left(path->stiffness[d], path->penalties[l]) * scoring->outcome[d];
        }
    }
    moose__multiply(&scoring->directions.loadings, &shrunk, &slopes);
    TRY(scoring->directions.units ? mend_slopes(scoring, &slopes) : MOOSE_OK);
    for (size_t l = 0; l < path->count; l++, coefficients += layout->outcome) {
        double at_means = 0;
        for (size_t c = layout->first; c < layout->outcome; c++) {
            const double scale = moments->frame.scale[c];
            const double slope = column(&slopes, l)[c - layout->first];
            coefficients[c] = slope * scale * outcome_unit(model);
            at_means += slope * (moments->frame.centre[c] * scale + moose__mean_offset(moments, c));
        }
        if (layout->intercept) {
            coefficients[0] = model->summary.mean - at_means * outcome_unit(model);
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
    TRY(moose__penalty_init(&penalty, &options, sample->x->cols, &scoring->arena));
    options.ridge = 0;
    TRY(moose__fitter_init(&scoring->fitter, sample->x->cols, &options));
    TRY(moose__run_fitter(moose__job_part(job, 0, 0.7), &scoring->fitter, sample, STAGE_RESIDUALS));
    scoring->basis = &scoring->fitter.fit->model.basis;
    TRY(moose__ridge_directions(&scoring->fitter, &penalty, moose__job_part(job, 0.7, 1),
                                &scoring->arena, &path->arena, &scoring->directions));
    path->rank = scoring->basis->rank;
    path->penalised = scoring->directions.penalised;
    path->stiffness = scoring->directions.stiffness;
    path->flags |= scoring->fitter.fit->model.flags & MOOSE_FLAG_ZERO_WEIGHTS;
    scoring->interpolates = scoring->fitter.tally.counted == path->rank;
    return MOOSE_OK;
}

static moose_status score_path(struct scoring *scoring, const struct sample *sample, bool automatic,
                               struct job job, double *coefficients)
{
    moose_ridge_path *path = scoring->path;
    TRY(find_directions(scoring, sample, moose__job_part(job, 0, 0.25)));
    if (automatic) {
        TRY(choose_penalties(path));
    }
    TRY(prepare_shares(scoring));

    struct sweep sweep = whitening_sweep(scoring->basis, sample);
    sweep.spare_columns = SPARE_U + 2 * path->penalised;
    sweep.products = 3 + 4 * (double)path->count / (double)scoring->basis->layout.cols;
    sweep.work = score_rows;
    sweep.merge = merge_block;
    sweep.context = scoring;
    sweep.sums_bytes = padded(path->count + 1) * sizeof(double);
    TRY(moose__sweep(moose__job_part(job, 0.25, 1), &sweep));
    for (size_t l = 0; l < path->count; l++) {
        TRY(set_scores(scoring, l));
    }
    return set_coefficients(scoring, coefficients);
}

moose_status moose__fill_ridge_path(moose_ridge_path *path, const struct sample *sample,
                                    bool automatic, struct job job, double *coefficients)
{
    struct scoring scoring = {.path = path};
    const moose_status status = score_path(&scoring, sample, automatic, job, coefficients);
    moose__fitter_free(&scoring.fitter);
    moose__arena_free(&scoring.arena);
    return status;
}
