/* Generalised least squares as a correction to ordinary least squares, which decides the rank and
 * takes care of units and offsets.
 *
 * Let [Z, e] be that fit's weighted, whitened rows and residuals, and C = L L'. A triangle T makes
 * the design's columns of Q = L^-1 [Z, e] T orthonormal, and its last column their residual. With
 * U = [Z, e] T and V = L^-T Q, the design's columns give H = U V', and the last ones hold the
 * residuals and P y.
 *
 * T comes from two passes of Cholesky's factorisation, the second correcting the first. A row of a
 * series needs only the rows beside it, so a series is read a panel at a time and never stored. */
#include "linear/gls.h"

#include "kernels/vectorised.h"
#include "linalg/cholesky.h"
#include "linear/coefficients.h"
#include "linear/fitter.h"
#include "linear/new_rows.h"

#include <string.h>

/* A pivot below this share of what cancelled is too wrong for the second pass to correct. */
static const double LEAST_PIVOT = 1e-14;

/* The first pass sums only the first of these Gram matrices. */
enum {
    GRAM_Q,
    GRAM_U,
    GRAM_V,
    GRAM_COUNT
};

/* Arrays with an element a row. A piece of a series takes the last three. */
enum {
    LEVERAGE,
    VARIANCE,
    EXPLAINED,
    ROW_SQUARES,
    SERIES,
    ROW_ARRAYS = SERIES + 3
};

struct gls {
    struct correlated correlated;
    struct panel triangle;
    double fourth_trace;
};

struct settings {
    correlation_maker make;
    const void *errors;
};

/* Consecutive counted rows, the first of which is at position `first`. Only those from `from` to
 * `to` are its own; the others are there as neighbours. */
struct stretch {
    size_t first, from, to;
    struct correlation correlation;
    struct panel u, q, v, arrays;
};

struct work {
    struct arena arena;
    moose_smoother *smoother;
    struct fitter ordinary;
    const moose_model *model;
    moose_vector weights;
    struct sample sample;
    size_t *index;
    struct correlation correlation;
    struct stretch whole; /* only for a dense correlation */
    bool first_pass;
    void (*visit)(const struct work *work, const struct stretch *stretch, void *sums);
    double *grams;
    struct panel v_form; /* V'V, as a quadratic form */
};

static struct gls *gls_of(const struct work *work)
{
    return work->smoother->state;
}

static size_t gram_doubles(const struct work *work)
{
    const size_t cols = gls_of(work)->triangle.cols;
    return panel_doubles(cols, cols);
}

static struct panel gram_at(const struct work *work, double *grams, size_t which)
{
    const size_t cols = gls_of(work)->triangle.cols;
    return panel_over(grams + which * gram_doubles(work), cols, cols);
}

static moose_status fit_ordinary(struct work *work, const struct sample *given, struct job job)
{
    const moose_smoother *smoother = work->smoother;
    const bool all = smoother->observations == smoother->rows;
    const bool weighted = given->weights != NULL || work->correlation.inverse_root.data != NULL;
    work->weights = (moose_vector){smoother->weights, smoother->rows, 1};
    work->sample = (struct sample){given->x, given->y, weighted ? &work->weights : NULL,
                                   all ? NULL : work->index, smoother->observations};
    TRY(moose__fitter_init(&work->ordinary, smoother->predictors, job.options));
    TRY(moose__run_fitter(job, &work->ordinary, &work->sample, STAGE_SPREAD));
    work->model = &work->ordinary.fit->model;
    return MOOSE_OK;
}

/* Leaves the next rows of U in the reader's values. */
static bool read_rows(const struct work *work, struct reader *reader)
{
    const struct basis *basis = &work->model->basis;
    if (!moose__read(reader, &basis->frame)) {
        return false;
    }
    moose__whiten(basis, reader);
    if (work->sample.weights != NULL) {
        moose__weigh(reader);
    }
    const struct panel u = columns(&reader->values, 0, gls_of(work)->triangle.cols);
    for (size_t j = 0; j < u.cols; j++) {
        if (basis->role[j] == ROLE_DEPENDENT) {
            memset(column(&u, j), 0, u.rows * sizeof(double));
        }
    }
    if (!work->first_pass) {
        moose__apply_triangle(&u, &gls_of(work)->triangle);
    }
    return true;
}

static void clear_margins(const struct stretch *stretch, const struct panel *panel)
{
    for (size_t j = 0; j < panel->cols; j++) {
        double *values = column(panel, j);
        values[0] = stretch->from > 0 ? 0 : values[0];
        for (size_t i = stretch->to; i < padded(panel->rows); i++) {
            values[i] = 0;
        }
    }
}

static void visit_stretch(const struct work *work, const struct stretch *stretch, void *sums)
{
    moose__decorrelate(&stretch->correlation, &stretch->u, &stretch->q);
    if (!work->first_pass) {
        moose__decorrelate_transposed(&stretch->correlation, &stretch->q, &stretch->v);
        clear_margins(stretch, &stretch->u);
        clear_margins(stretch, &stretch->v);
    }
    clear_margins(stretch, &stretch->q);
    work->visit(work, stretch, sums);
}

static moose_status visit_series(void *context, struct reader *reader, void *sums)
{
    const struct work *work = context;
    const size_t cols = gls_of(work)->triangle.cols;
    const size_t room = round_up(cols, COLUMN_GROUP);
    const size_t end = reader->end;
    reader->end = min_size(end + 1, work->sample.count);
    for (size_t next = reader->begin; next < end;) {
        const size_t first = reader->begin = reader->next = next - (next > 0);
        (void)read_rows(work, reader);
        const size_t beyond = first + reader->values.rows;
        const size_t stop = beyond == work->sample.count ? end : beyond - 1;
        const struct panel series = columns(&reader->spare, 2 * room + SERIES, 3);
        const struct stretch stretch = {
            first,
            next - first,
            stop - first,
            moose__piece_of_series(work->correlation.step, work->index + first, &series),
            columns(&reader->values, 0, cols),
            columns(&reader->spare, 0, cols),
            columns(&reader->spare, room, cols),
            columns(&reader->spare, 2 * room, ROW_ARRAYS)};
        visit_stretch(work, &stretch, sums);
        next = stop;
    }
    return MOOSE_OK;
}

static moose_status store_rows(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct work *work = context;
    while (read_rows(work, reader)) {
        for (size_t j = 0; j < work->whole.u.cols; j++) {
            memcpy(column(&work->whole.u, j) + reader->first, column(&reader->values, j),
                   reader->values.rows * sizeof(double));
        }
    }
    return MOOSE_OK;
}

/* Visits every counted row. `total` is where `merge` puts the sums, and has `bytes` of them. */
static moose_status visit_rows(struct work *work, struct job job, void *total, size_t bytes,
                               void (*merge)(void *context, const void *sums))
{
    struct sweep sweep = whitening_sweep(&work->model->basis, &work->sample);
    sweep.context = work;
    sweep.products = 3;
    if (work->whole.u.data != NULL) {
        sweep.work = store_rows;
        TRY(moose__sweep(job, &sweep));
        visit_stretch(work, &work->whole, total);
        return MOOSE_OK;
    }
    sweep.spare_columns = 2 * round_up(gls_of(work)->triangle.cols, COLUMN_GROUP) + ROW_ARRAYS;
    sweep.sums_bytes = bytes;
    sweep.work = visit_series;
    sweep.merge = merge;
    return moose__sweep(job, &sweep);
}

static void add_grams(const struct work *work, const struct stretch *stretch, void *sums)
{
    const struct panel *panels[GRAM_COUNT] = {&stretch->q, &stretch->u, &stretch->v};
    for (size_t which = 0; which < (work->first_pass ? 1 : GRAM_COUNT); which++) {
        const struct panel gram = gram_at(work, sums, which);
        moose__add_gram(panels[which], &gram);
    }
}

static void merge_grams(void *context, const void *sums)
{
    const struct work *work = context;
    moose__add_array(sums, GRAM_COUNT * gram_doubles(work), work->grams);
}

struct judging {
    const struct basis *basis;
    bool sound;
};

static bool is_pivot(void *context, const struct remainder *left)
{
    struct judging *judging = context;
    const bool wanted = judging->basis->in_design[left->column] != 0;
    judging->sound &= !wanted || left->square > LEAST_PIVOT * left->cancelled;
    return wanted && judging->sound;
}

/* Sums the Gram matrices, and sets the triangle that would make the present Q orthonormal. */
static moose_status factor_rows(struct work *work, struct job job, const struct panel *triangle)
{
    const size_t bytes = GRAM_COUNT * gram_doubles(work) * sizeof(double);
    memset(work->grams, 0, bytes);
    work->visit = add_grams;
    TRY(visit_rows(work, moose__job_part(job, 0, 0.9), work->grams, bytes, merge_grams));
    const struct panel gram = gram_at(work, work->grams, GRAM_Q);
    struct judging judging = {&work->model->basis, true};
    TRY(moose__cholesky(moose__job_part(job, 0.9, 1), &gram, is_pivot, &judging, triangle));
    for (size_t j = 0; j + 1 < triangle->cols; j++) {
        column(triangle, j)[j] *= judging.basis->in_design[j];
    }
    return judging.sound
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_VALUE, "the errors' covariance is singular, to rounding");
}

/* Makes the Gram matrix of A into the whole of that of A `triangle`, over the design's columns. */
static struct panel move_gram(const struct work *work, size_t which, const struct panel *triangle)
{
    const struct panel gram = gram_at(work, work->grams, which);
    const struct panel spare = gram_at(work, work->grams, GRAM_Q);
    moose__mirror(&gram);
    moose__apply_triangle(&gram, triangle);
    moose__transpose(&gram, &spare);
    moose__multiply(&spare, triangle, &gram);
    return columns(&gram, 0, gram.cols - 1);
}

/* Sets T, and what follows from U'U and V'V, such as tr(S S) = tr((U'U V'V)^2). */
static moose_status find_triangle(struct work *work, struct job job)
{
    struct gls *gls = gls_of(work);
    const size_t size = gls->correlated.size;
    const struct panel correction = take_panel(&work->arena, size + 1, size + 1);
    work->grams = TAKE_UNSET(&work->arena, double, GRAM_COUNT *gram_doubles(work));
    TRY(moose__arena_status(&work->arena));
    work->first_pass = true;
    TRY(factor_rows(work, moose__job_part(job, 0, 0.4), &gls->triangle));
    work->first_pass = false;
    TRY(factor_rows(work, moose__job_part(job, 0.4, 1), &correction));
    moose__apply_triangle(&gls->triangle, &correction);

    const struct panel u_gram = move_gram(work, GRAM_U, &correction);
    work->v_form = move_gram(work, GRAM_V, &correction);
    const struct panel product = gram_at(work, work->grams, GRAM_Q);
    moose__multiply(&u_gram, &work->v_form, &product);
    double residual_df = (double)work->sample.count;
    for (size_t j = 0; j < size; j++) {
        residual_df -= column(&u_gram, j)[j];
        for (size_t i = 0; i < size; i++) {
            gls->fourth_trace += column(&product, j)[i] * column(&product, i)[j];
        }
    }
    gls->correlated.residual_df = work->sample.count > gls->correlated.rank ? residual_df : 0;
    moose__make_quadratic_form(&work->v_form, work->model->basis.in_design);
    return MOOSE_OK;
}

/* Its sums are the RSS and the greatest leverage of a `struct correlated`. */
static void set_rows(const struct work *work, const struct stretch *stretch, void *sums)
{
    moose_smoother *smoother = work->smoother;
    const size_t size = gls_of(work)->correlated.size;
    const struct panel u = columns(&stretch->u, 0, size);
    const struct panel v = columns(&stretch->v, 0, size);
    double *leverage = column(&stretch->arrays, LEVERAGE);
    double *variance = column(&stretch->arrays, VARIANCE);
    double *explained = column(&stretch->arrays, EXPLAINED);
    double *row_squares = column(&stretch->arrays, ROW_SQUARES); /* of H */
    moose__kernels()->row_products(&u, &v, NULL, leverage);
    moose__kernels()->row_products(&u, &u, NULL, variance);
    moose__kernels()->row_products(&v, &v, NULL, explained);
    moose__quadratic(&u, &work->v_form, v.data, row_squares); /* V has served, and is spare room */

    const double unit = outcome_unit(work->model);
    struct correlated *totals = sums;
    double rss = 0;
    const struct summary *summary = &work->model->summary;
    const double apart = moose__apart_leverage(
        summary->count - gls_of(work)->correlated.residual_df, summary->count);
    double greatest = totals->max_leverage;
    for (size_t p = stretch->from; p < stretch->to; p++) {
        const size_t i = work->index[stretch->first + p];
        const double own_units = work->sample.weights ? unit / sqrt(smoother->weights[i]) : unit;
        const double precision = stretch->correlation.precision[p];
        const double left = precision - explained[p]; /* P_ii */
        const double whitened = column(&stretch->q, size)[p] * unit;
        smoother->residuals[i] = column(&stretch->u, size)[p] * own_units;
        smoother->fitted[i] = smoother->y[i] - smoother->residuals[i];
        smoother->leverage[i] = leverage[p];
        smoother->loo_residuals[i] =
            left > LEAST_SHARE * precision ? column(&stretch->v, size)[p] / left * own_units : NAN;
        smoother->borrowed[i] = row_squares[p] - leverage[p] * leverage[p];
        rss += whitened * whitened;
        const double position = variance[p] / smoother->weights[i] * mean_weight(summary);
        greatest = at_least(greatest, position <= apart ? position : 0);
    }
    totals->rss += rss;
    totals->max_leverage = greatest;
}

static void merge_rows(void *context, const void *sums)
{
    struct correlated *total = &gls_of(context)->correlated;
    const struct correlated *part = sums;
    total->rss += part->rss;
    total->max_leverage = fmax(total->max_leverage, part->max_leverage);
}

static moose_status set_coefficients(struct work *work, struct gls *gls)
{
    struct correlated *correlated = &gls->correlated;
    const size_t size = correlated->size;
    const struct panel loadings = moose__take_loadings(work->model, &work->arena);
    const struct panel moved = take_panel(&work->arena, size, size + 1);
    TRY(moose__arena_status(&work->arena));
    moose__multiply(&loadings, &gls->triangle, &moved);
    const double spare_rows = (double)(work->sample.count - correlated->rank);
    const double variance =
        spare_rows > 0 ? framed_square(work->model, correlated->rss) / spare_rows : NAN;
    for (size_t i = 0; i < size; i++) {
        const double unit = moose__coefficient_unit(work->model, i);
        double square = 0;
        for (size_t j = 0; j < size; j++) {
            square += column(&moved, j)[i] * column(&moved, j)[i];
        }
        correlated->coefficients[i] =
            isnan(unit) ? 0 : work->model->coefficients[i] - unit * column(&moved, size)[i];
        correlated->standard_errors[i] = unit * sqrt(variance * square);
    }
    return MOOSE_OK;
}

static moose_status fit_with(struct work *work, moose_smoother *smoother,
                             const struct sample *sample, const struct settings *settings,
                             struct job job)
{
    const size_t size = smoother->predictors + job.options->intercept;
    struct gls *gls = smoother->state = TAKE(&smoother->arena, struct gls, 1);
    const struct gls start = {
        .correlated = {.size = size,
                       .coefficients = TAKE(&smoother->arena, double, size),
                       .standard_errors = TAKE(&smoother->arena, double, size)},
        .triangle = take_panel(&smoother->arena, size + 1, size + 1)};
    smoother->borrowed = TAKE_UNSET(&smoother->arena, double, smoother->rows);
    TRY(moose__arena_status(&smoother->arena));
    *gls = start;
    work->index = TAKE_UNSET(&work->arena, size_t, smoother->observations);
    TRY(moose__arena_status(&work->arena));
    for (size_t i = 0, count = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] > 0) {
            work->index[count++] = i;
        }
    }

    TRY(settings->make(smoother, work->index, settings->errors, moose__job_part(job, 0, 0.4),
                       &work->arena, &work->correlation));
    if (work->correlation.inverse_root.data != NULL) {
        const size_t n = smoother->observations;
        work->whole = (struct stretch){.to = n, .correlation = work->correlation};
        work->whole.u = take_panel(&work->arena, n, size + 1);
        work->whole.q = take_panel(&work->arena, n, size + 1);
        work->whole.v = take_panel(&work->arena, n, size + 1);
        work->whole.arrays = take_panel(&work->arena, n, SERIES);
        TRY(moose__arena_status(&work->arena));
    }
    TRY(fit_ordinary(work, sample, moose__job_part(job, 0.4, 0.55)));
    gls->correlated.rank = work->model->basis.rank;
    TRY(find_triangle(work, moose__job_part(job, 0.55, 0.8)));
    work->visit = set_rows;
    TRY(visit_rows(work, moose__job_part(job, 0.8, 1), &gls->correlated, sizeof gls->correlated,
                   merge_rows));
    if (!isfinite(gls->correlated.rss)) {
        return FAIL_SCALE("the residual sum of squares");
    }
    TRY(set_coefficients(work, gls));

    smoother->flags |= work->model->flags & MOOSE_FLAG_DEPENDENT_COLUMNS;
    smoother->correlated = &gls->correlated;
    gls->correlated.ordinary = work->ordinary.fit;
    work->ordinary.fit = NULL;
    return MOOSE_OK;
}

static moose_status fit_gls(moose_smoother *smoother, const struct sample *sample,
                            const void *settings, struct job job)
{
    struct work work = {.smoother = smoother};
    const moose_status status = fit_with(&work, smoother, sample, settings, job);
    moose__fitter_free(&work.ordinary);
    moose__arena_free(&work.arena);
    return status;
}

static moose_status fourth_trace(const moose_smoother *smoother, struct job job, double *trace)
{
    *trace = ((const struct gls *)smoother->state)->fourth_trace;
    return moose__report(job, 1);
}

struct answering {
    const struct gls *gls;
    const struct query *query;
};

static moose_status answer_rows(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct answering *answering = context;
    const struct panel *triangle = &answering->gls->triangle;
    const moose_model *model = &answering->gls->correlated.ordinary->model;
    const struct estimating estimating = estimating_for(model, MOOSE_ESTIMATOR_CLASSICAL);
    double *squares = column(&reader->spare, 0);
    while (moose__read(reader, &model->basis.frame)) {
        moose__whiten_new_rows(model, reader, squares);
        const struct panel z = columns(&reader->values, 0, triangle->cols);
        const struct panel design = design_of(&model->basis, reader);
        moose__apply_triangle(&z, triangle);
        moose__kernels()->row_products(&design, &design, NULL, squares);
        for (size_t p = 0; p < z.rows; p++) {
            put_answer(answering->query, query_row(answering->query, reader->first + p),
                       row_prediction(&estimating, column(&z, design.cols)[p]), squares[p], NAN,
                       NAN);
        }
    }
    return MOOSE_OK;
}

static moose_status answer(const moose_smoother *smoother, const struct query *query,
                           struct job job)
{
    const struct gls *gls = smoother->state;
    struct sweep sweep = whitening_sweep(&gls->correlated.ordinary->model.basis, query->rows);
    sweep.products = 2;
    sweep.spare_columns = 1;
    sweep.context = &(struct answering){gls, query};
    sweep.work = answer_rows;
    return moose__sweep(job, &sweep);
}

static const struct smoother_kind GLS = {
    .fit = fit_gls, .fourth_trace = fourth_trace, .answer = answer};

moose_status moose__gls_new(const struct sample *sample, correlation_maker make, const void *errors,
                            const moose_options *options, moose_smoother **smoother)
{
    if (options != NULL && options->ridge > 0) {
        return FAIL(
            MOOSE_ERROR_ARGUMENT,
            "the options hold a ridge penalty, which generalised least squares does not take");
    }
    return moose__smoother_new(&GLS, sample, &(struct settings){make, errors}, options, smoother);
}
