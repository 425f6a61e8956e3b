/* Generalised least squares as a correction to ordinary least squares, which decides the rank,
 * takes care of units and offsets, and learns how the noise varies.
 *
 * Let [Z, e] be that fit's weighted, whitened rows and residuals, and C = L L'. A triangle T makes
 * the design's columns of Q = L^-1 [Z, e] T orthonormal, and its last column their residual. With
 * U = [Z, e] T and V = L^-T Q, the design's columns give H = U V', and the last ones hold the
 * residuals and P y. T comes from two passes, the second correcting the first. */
#include "linear/gls.h"

#include "base/watch.h"
#include "linalg/cholesky.h"
#include "linalg/triangle.h"
#include "linear/coefficients.h"
#include "linear/fitter.h"
#include "linear/likelihood.h"
#include "linear/stretches.h"

#include <string.h>

/* The first pass sums only the first of these Gram matrices. */
enum {
    GRAM_Q,
    GRAM_U,
    GRAM_V,
    GRAM_COUNT
};

/* A stretch's arrays. */
enum {
    LEVERAGE,
    VARIANCE,
    EXPLAINED,
    ROW_SQUARES
};

struct work {
    struct stretching stretching;
    const moose_fit *ordinary;
    const struct gls_rows *rows;
    struct gls *gls;
    struct panel v_form;   /* V'V, as a quadratic form */
    struct panel remote_v; /* a column for each remote row: its row of V */
    size_t first_remote;   /* of those that a pass looks at */
};

struct totals {
    struct range variances, unused[SUM_RANGES - 1];
    double rss, whitened_rss, padding[ROW_GROUP - 2];
};

static struct panel gram_at(const struct work *work, double *grams, size_t which)
{
    const size_t cols = work->stretching.triangle.cols;
    return panel_over(grams + which * panel_doubles(cols, cols), cols, cols);
}

static void add_grams(const void *context, const struct stretch *stretch, double *sums)
{
    const struct work *work = context;
    const struct panel *panels[GRAM_COUNT] = {&stretch->q, &stretch->u, &stretch->v};
    for (size_t which = 0; which < (work->stretching.plain ? 1 : GRAM_COUNT); which++) {
        const struct panel gram = gram_at(work, sums, which);
        moose__add_gram(panels[which], &gram);
    }
}

/* Sums the Gram matrices, and sets the triangle that would make the present Q orthonormal. */
static moose_status factor_rows(struct work *work, struct job job, double *grams,
                                const struct panel *triangle)
{
    const size_t doubles = GRAM_COUNT * panel_doubles(triangle->cols, triangle->cols);
    (void)moose__clear(grams, doubles * sizeof(double));
    TRY(moose__visit_stretches(moose__job_part(job, 0, 0.9), &work->stretching,
                               (struct stretch_visit){add_grams, work, grams, doubles, false}));
    const struct panel gram = gram_at(work, grams, GRAM_Q);
    const struct pivot_rule rule = {work->ordinary->model.basis.in_design, 0, 1 / MAX_RESOLVED};
    size_t failed = 0;
    TRY(moose__sound_cholesky(moose__job_part(job, 0.9, 1), &gram, &rule, triangle, &failed));
    return failed == SIZE_MAX
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_VALUE, "the errors' covariance is singular, to rounding");
}

/* Sets T, and what follows from U'U and V'V, such as tr(S S) = tr((U'U V'V)^2). */
static moose_status find_triangle(struct work *work, struct job job, struct arena *arena)
{
    const struct basis *basis = &work->ordinary->model.basis;
    const size_t cols = basis->layout.cols;
    const struct panel *triangle = &work->stretching.triangle;
    const struct panel correction = take_panel(arena, cols, cols);
    const struct panel u_gram = take_panel(arena, cols, cols);
    work->v_form = take_panel(arena, cols, cols);
    double *grams = TAKE_UNSET(arena, double, GRAM_COUNT *panel_doubles(cols, cols));
    TRY(moose__arena_status(arena));
    TRY(factor_rows(work, moose__job_part(job, 0, 0.4), grams, triangle));
    work->stretching.plain = false;
    TRY(factor_rows(work, moose__job_part(job, 0.4, 1), grams, &correction));
    moose__apply_triangle(triangle, &correction);

    const struct panel sums[] = {gram_at(work, grams, GRAM_U), gram_at(work, grams, GRAM_V)};
    const struct panel product = gram_at(work, grams, GRAM_Q);
    const struct panel design = columns(&u_gram, 0, basis->layout.size);
    moose__congruence(&sums[0], &correction, &u_gram);
    moose__congruence(&sums[1], &correction, &work->v_form);
    moose__multiply(&design, &work->v_form, &product);
    double residual_df = work->ordinary->model.summary.count;
    for (size_t j = 0; j < design.cols; j++) {
        residual_df -= column(&u_gram, j)[j];
        for (size_t i = 0; i < design.cols; i++) {
            work->gls->fourth_trace += column(&product, j)[i] * column(&product, i)[j];
        }
    }
    work->gls->residual_df = work->ordinary->model.summary.residual_df > 0 ? residual_df : 0;
    moose__make_quadratic_form(&work->v_form, basis->in_design);
    return MOOSE_OK;
}

/* From the frame's weighted units to y's own, for the row at a position. */
static double own_units(const struct work *work, size_t position)
{
    const struct sample *sample = work->stretching.sample;
    return work->ordinary->model.outcome.unit /
           (sample->weights ? sqrt(vector_at(sample->weights, sample_row(sample, position))) : 1);
}

static void keep_remote_v(const struct work *work, const struct stretch *stretch)
{
    for (size_t r = 0; r < work->remote_v.cols; r++) {
        const size_t p = work->ordinary->remote.rows[r].position - stretch->first;
        for (size_t j = 0; p >= stretch->from && p < stretch->to && j < work->remote_v.rows; j++) {
            column(&work->remote_v, r)[j] = column(&stretch->v, j)[p];
        }
    }
}

static void set_rows(const void *context, const struct stretch *stretch, double *sums)
{
    const struct work *work = context;
    const struct sample *sample = work->stretching.sample;
    const struct summary *summary = &work->ordinary->model.summary;
    const struct layout *layout = &work->ordinary->model.basis.layout;
    const struct row_results *out = &work->rows->results;
    const struct panel u = columns(&stretch->u, 0, layout->size);
    const struct panel v = columns(&stretch->v, 0, layout->size);
    double *leverage = column(&stretch->arrays, LEVERAGE);
    double *variance = column(&stretch->arrays, VARIANCE);
    double *explained = column(&stretch->arrays, EXPLAINED);
    double *row_squares = column(&stretch->arrays, ROW_SQUARES); /* of H */
    keep_remote_v(work, stretch);
    moose__kernels()->row_products(&u, &v, NULL, leverage);
    moose__kernels()->row_products(&u, &u, NULL, variance);
    moose__kernels()->row_products(&v, &v, NULL, explained);
    moose__quadratic(&u, &work->v_form, v.data, row_squares); /* V has served, and is spare room */

    const double apart =
        moose__apart_leverage(summary->count - work->gls->residual_df, summary->count) /
        mean_weight(summary);
    struct totals totals = *(struct totals *)sums;
    for (size_t p = stretch->from; p < stretch->to; p++) {
        const size_t i = sample_row(sample, stretch->first + p);
        const double unit = own_units(work, stretch->first + p);
        const double precision = stretch->correlation.precision[p];
        const double free = precision - explained[p]; /* P_ii */
        const double e = column(&stretch->u, layout->outcome)[p];
        const double whitened = column(&stretch->q, layout->outcome)[p];
        const double position = variance[p] / weight_at(sample->weights, i);
        out->residuals[i] = e * unit;
        out->fitted[i] = vector_at(sample->y, i) - e * unit;
        out->leverage[i] = leverage[p];
        out->loo_residuals[i] = free > SMOOTHER_LEVERAGE_TOLERANCE * precision
                                    ? column(&stretch->v, layout->outcome)[p] / free * unit
                                    : NAN;
        work->rows->borrowed[i] = row_squares[p] - leverage[p] * leverage[p];
        totals.rss += e * e;
        totals.whitened_rss += whitened * whitened;
        totals.variances.greatest =
            at_least(totals.variances.greatest, position <= apart ? position : 0);
    }
    *(struct totals *)sums = totals;
}

/* With a for L^-1 times a remote row's indicator, t = a - Q Q'a gives P_ii = t't and (P y)_i = t'r,
 * in which nothing cancels (remote_rows.h). */
static void add_remote_sums(const void *context, const struct stretch *stretch, double *sums)
{
    const struct work *work = context;
    const struct layout *layout = &work->ordinary->model.basis.layout;
    const size_t count = min_size(work->remote_v.cols - work->first_remote, layout->cols);
    const struct panel given = columns(&work->remote_v, work->first_remote, count);
    const struct panel q = columns(&stretch->q, 0, layout->size);
    const struct panel u = columns(&stretch->u, 0, count);
    const struct panel a = columns(&stretch->v, 0, count);
    moose__clear_panel(&u);
    for (size_t r = 0; r < count; r++) {
        const size_t p = work->ordinary->remote.rows[work->first_remote + r].position;
        if (p - stretch->first < u.rows) {
            column(&u, r)[p - stretch->first] = 1;
        }
    }
    moose__decorrelate(&stretch->correlation, &u, &a);
    moose__multiply(&q, &given, &u);
    for (size_t r = 0; r < count; r++) {
        for (size_t p = stretch->from; p < stretch->to; p++) {
            const double t = column(&a, r)[p] - column(&u, r)[p];
            sums[2 * r] += t * t;
            sums[2 * r + 1] += t * column(&stretch->q, layout->outcome)[p];
        }
    }
}

static moose_status correct_remote_rows(struct work *work, struct job job, struct arena *arena)
{
    const size_t cols = work->stretching.triangle.cols;
    for (; work->first_remote < work->remote_v.cols; work->first_remote += cols) {
        double *sums = TAKE(arena, double, padded(2 * cols));
        TRY(moose__arena_status(arena));
        TRY(moose__visit_stretches(
            job, &work->stretching,
            (struct stretch_visit){add_remote_sums, work, sums, padded(2 * cols), false}));
        for (size_t r = 0; r < min_size(cols, work->remote_v.cols - work->first_remote); r++) {
            const size_t p = work->ordinary->remote.rows[work->first_remote + r].position;
            work->rows->results.loo_residuals[sample_row(work->stretching.sample, p)] =
                sums[2 * r + 1] / sums[2 * r] * own_units(work, p);
        }
    }
    return MOOSE_OK;
}

static void scale_array(double *values, size_t count, double factor)
{
    for (size_t i = 0; i < count; i++) {
        values[i] *= factor;
    }
}

/* The ordinary fit's picture of the noise is kept, at the level that this fit finds. The fitted
 * values' covariance with y is their own, so the RSS has lost that much of the noise. */
static void rescale_noise(moose_model *model, const struct gls *gls, const struct totals *totals)
{
    struct summary *summary = &model->summary;
    const double rss = totals->rss * summary->unit * summary->unit;
    const bool noisy = summary->variance > 0;
    const double ratio = noisy ? gls->rss / summary->residual_df / summary->variance : 1;
    scale_array(column(&model->forms, FORM_NOISE), model->forms.rows, ratio);
    scale_array(model->sandwich.data, model->sandwich.stride * model->sandwich.cols, ratio);
    model->shrunk.level *= ratio;
    model->shrunk.estimation *= ratio;
    summary->noise *= noisy ? rss / gls->residual_df / summary->variance : 1;
    summary->variance *= ratio;
    summary->seen_noise = summary->estimation = summary->noise - rss;
    summary->rss = rss;
    summary->variance_df = summary->count - gls->residual_df;
    set_max_leverage(summary, totals->variances);
}

static moose_status move_model(moose_model *model, const struct panel *triangle)
{
    const struct layout *layout = &model->basis.layout;
    const struct panel leading =
        panel_of(triangle->data, layout->width, layout->width, triangle->stride);
    const bool twofold = model->outcome.twofold;
    model->outcome.twofold = true; /* for the coefficients' sake */
    TRY(moose__move_outcome(&model->basis, column(triangle, layout->outcome), &model->outcome));
    TRY(moose__correct_map(&model->basis, &leading));
    TRY(moose__set_coefficients(model, NULL));
    model->outcome.twofold = twofold;
    scale_array(model->outcome.direction_low, layout->width, twofold);
    for (enum form form = 0; form < FORM_COUNT; form++) {
        moose__solve_triangle(&leading, NULL, column(&model->forms, form));
    }
    return MOOSE_OK;
}

moose_status moose__fit_gls(struct job job, const struct sample *sample,
                            const struct correlation *correlation, const struct gls_rows *rows,
                            struct arena *owner, struct gls *gls)
{
    SCRATCH(scratch);
    struct fitter *fitter = NULL;
    TRY(moose__fitter_new(sample->x->cols, job.options, scratch, &fitter));
    TRY(moose__run_fitter(moose__job_part(job, 0, 0.3), fitter, sample, STAGE_DONE));
    moose_model *model = &fitter->fit->model;
    struct correlation known = *correlation;
    const double estimated = isnan(known.step) ? 0.4 : 0.3;
    if (isnan(known.step)) {
        TRY(moose__estimate_step(moose__job_part(job, 0.3, estimated), model, sample, known.index,
                                 &known.step, &gls->series.step_variance));
    }
    gls->series.step = known.step;
    struct work work = {
        .stretching = moose__start_stretching(model, sample, &known, scratch),
        .ordinary = fitter->fit,
        .rows = rows,
        .gls = gls,
        .remote_v = take_panel(scratch, model->basis.layout.size, fitter->fit->remote.count)};
    struct totals *totals = TAKE(scratch, struct totals, 1);
    TRY(moose__arena_status(scratch));
    TRY(find_triangle(&work, moose__job_part(job, estimated, 0.7), scratch));
    TRY(moose__visit_stretches(moose__job_part(job, 0.7, 1), &work.stretching,
                               (struct stretch_visit){set_rows, &work, (double *)totals,
                                                      sizeof *totals / sizeof(double), true}));
    TRY(correct_remote_rows(&work, moose__job_part(job, 1, 1), scratch));
    gls->rss = totals->whitened_rss * model->outcome.unit * model->outcome.unit;
    TRY(moose__check_squares(gls->rss, model->summary.total_weight, false));
    rescale_noise(model, gls, totals);
    TRY(move_model(model, &work.stretching.triangle));
    gls->model = moose__replace(owner, NULL, &fitter->arena, model);
    return MOOSE_OK;
}
