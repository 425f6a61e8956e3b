/* Generalised least squares as a correction to ordinary least squares, which decides the rank and
 * takes care of units and offsets.
 *
 * Let [Z, e] be that fit's weighted, whitened rows and residuals, and C = L L'. A triangle T makes
 * the design's columns of Q = L^-1 [Z, e] T orthonormal, and its last column their residual. With
 * U = [Z, e] T and V = L^-T Q, the design's columns give H = U V', and the last ones hold the
 * residuals and P y. */
#include "smoothing/gls.h"

#include "numeric/kernels.h"
#include "regression/coefficients.h"
#include "regression/fitter.h"
#include "regression/test_rows.h"

#include <string.h>

struct gls {
    struct correlated correlated;
    struct panel triangle;
    double fourth_trace;
};

struct settings {
    correlation_maker make;
    const void *errors;
};

struct work {
    struct arena arena;
    struct fitter ordinary, whitened;
    struct correlation correlation;
    size_t *index;
    struct panel u, q, v;
    const moose_model *model;
};

static moose_status store_rows(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct work *work = context;
    const struct basis *basis = &work->model->basis;
    while (moose__read(reader, &basis->frame)) {
        moose__whiten(basis, reader);
        moose__weigh(reader);
        for (size_t j = 0; j < work->u.cols; j++) {
            if (basis->role[j] != ROLE_DEPENDENT) {
                memcpy(column(&work->u, j) + reader->first, column(&reader->values, j),
                       reader->values.rows * sizeof(double));
            }
        }
    }
    return MOOSE_OK;
}

static moose_status fit_ordinary(struct work *work, const moose_smoother *smoother,
                                 const struct sample *given, struct job job)
{
    const moose_vector weights = {smoother->weights, smoother->rows, 1};
    const bool all = smoother->observations == smoother->rows;
    const struct sample sample = {given->x, given->y, &weights, all ? NULL : work->index,
                                  smoother->observations};
    TRY(moose__fitter_init(&work->ordinary, smoother->predictors, job.options));
    TRY(moose__run_fitter(moose__job_part(job, 0, 0.7), &work->ordinary, &sample, STAGE_SPREAD));
    work->model = &work->ordinary.fit->model;
    const size_t cols = work->model->basis.layout.outcome + 1;
    work->u = take_panel(&work->arena, sample.count, cols);
    work->q = take_panel(&work->arena, sample.count, cols);
    const bool dense = work->correlation.inverse_root.data != NULL;
    work->v = dense ? take_panel(&work->arena, sample.count, cols) : work->q;
    TRY(moose__arena_status(&work->arena));
    struct sweep sweep = whitening_sweep(&work->model->basis, &sample);
    sweep.context = work;
    sweep.work = store_rows;
    return moose__sweep(moose__job_part(job, 0.7, 1), &sweep);
}

static moose_status find_triangle(struct work *work, const struct panel *triangle, struct job job)
{
    const size_t size = triangle->cols - 1;
    const moose_matrix x = {work->q.data, work->q.rows, size, 1, (ptrdiff_t)work->q.stride};
    const moose_vector y = {column(&work->q, size), work->q.rows, 1};
    const struct sample sample = {.x = &x, .y = &y, .count = x.rows};
    TRY(moose__fitter_init(&work->whitened, size, &(moose_options){.intercept = false}));
    TRY(moose__run_fitter(job, &work->whitened, &sample, STAGE_RESIDUALS));
    const struct basis *basis = &work->whitened.fit->model.basis;
    if (basis->rank != work->model->basis.rank) {
        return FAIL(MOOSE_ERROR_VALUE, "the errors' covariance is singular, to rounding");
    }
    for (size_t j = 0; j <= size; j++) {
        const double unit = j == size ? 1 / basis->frame.scale[size] : basis->in_design[j];
        for (size_t i = 0; i <= j; i++) {
            column(triangle, j)[i] = column(&basis->map, j)[i] * basis->frame.scale[i] * unit;
        }
    }
    return MOOSE_OK;
}

/* Sets tr(S S) = tr((U'U V'V)^2), and each row's sum of squares of H. */
static moose_status set_traces(struct work *work, struct gls *gls, double *row_squares)
{
    const size_t size = gls->correlated.size;
    const struct panel u = columns(&work->u, 0, size);
    const struct panel v = columns(&work->v, 0, size);
    const struct panel u_gram = take_panel(&work->arena, size, size);
    const struct panel v_gram = take_panel(&work->arena, size, size);
    const struct panel product = take_panel(&work->arena, size, size);
    TRY(moose__arena_status(&work->arena));
    moose__add_gram(&u, &u_gram);
    moose__add_gram(&v, &v_gram);
    moose__mirror(&u_gram);
    moose__mirror(&v_gram);
    moose__multiply(&u_gram, &v_gram, &product);
    gls->correlated.residual_df = (double)u.rows;
    for (size_t j = 0; j < size; j++) {
        gls->correlated.residual_df -= column(&u_gram, j)[j];
        for (size_t i = 0; i < size; i++) {
            gls->fourth_trace += column(&product, j)[i] * column(&product, i)[j];
        }
    }
    gls->correlated.residual_df = u.rows > gls->correlated.rank ? gls->correlated.residual_df : 0;
    moose__make_quadratic_form(&v_gram, work->model->basis.in_design);
    moose__quadratic(&u, &v_gram, v.data, row_squares); /* V has served, and is the spare room */
    return MOOSE_OK;
}

static moose_status set_rows(struct work *work, moose_smoother *smoother)
{
    struct gls *gls = smoother->state;
    const size_t size = gls->correlated.size;
    const struct panel u = columns(&work->u, 0, size);
    const struct panel v = columns(&work->v, 0, size);
    const struct panel sums = take_panel(&work->arena, u.rows, 4);
    TRY(moose__arena_status(&work->arena));
    double *leverage = column(&sums, 0), *variance = column(&sums, 1);
    double *explained = column(&sums, 2), *row_squares = column(&sums, 3);
    moose__kernels()->row_products(&u, &v, NULL, leverage);
    moose__kernels()->row_products(&u, &u, NULL, variance);
    moose__kernels()->row_products(&v, &v, NULL, explained);
    TRY(set_traces(work, gls, row_squares));

    const double unit = outcome_unit(work->model);
    for (size_t p = 0; p < u.rows; p++) {
        const size_t i = work->index[p];
        const double own_units = unit / sqrt(smoother->weights[i]);
        const double precision = work->correlation.precision[p];
        const double left = precision - explained[p]; /* P_ii */
        smoother->residuals[i] = column(&work->u, size)[p] * own_units;
        smoother->fitted[i] = smoother->y[i] - smoother->residuals[i];
        smoother->leverage[i] = leverage[p];
        smoother->loo_residuals[i] =
            left > LEAST_SHARE * precision ? column(&work->v, size)[p] / left * own_units : NAN;
        smoother->borrowed[i] = row_squares[p] - leverage[p] * leverage[p];
        gls->correlated.max_leverage = fmax(gls->correlated.max_leverage, variance[p]);
    }
    return isfinite(gls->correlated.rss) ? MOOSE_OK : FAIL_SCALE("the residual sum of squares");
}

static moose_status set_coefficients(struct work *work, struct gls *gls)
{
    struct correlated *correlated = &gls->correlated;
    const size_t size = correlated->size;
    const struct panel loadings = moose__take_loadings(work->model, &work->arena);
    const struct panel moved = take_panel(&work->arena, size, size + 1);
    TRY(moose__arena_status(&work->arena));
    moose__multiply(&loadings, &gls->triangle, &moved);
    const double spare_rows = (double)(work->u.rows - correlated->rank);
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
    smoother->borrowed = TAKE(&smoother->arena, double, smoother->rows);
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
    TRY(fit_ordinary(work, smoother, sample, moose__job_part(job, 0.4, 0.6)));
    gls->correlated.rank = work->model->basis.rank;
    moose__decorrelate(&work->correlation, &work->u, &work->q);
    TRY(find_triangle(work, &gls->triangle, moose__job_part(job, 0.6, 0.7)));
    moose__apply_triangle(&work->u, &gls->triangle);
    moose__apply_triangle(&work->q, &gls->triangle);
    for (size_t p = 0; p < work->q.rows; p++) {
        const double whitened = column(&work->q, size)[p] * outcome_unit(work->model);
        gls->correlated.rss += whitened * whitened;
    }
    moose__decorrelate_transposed(&work->correlation, &work->q, &work->v);
    TRY(moose__report(job, 0.85));
    TRY(set_rows(work, smoother));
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
    struct work work = {0};
    const moose_status status = fit_with(&work, smoother, sample, settings, job);
    moose__fitter_free(&work.ordinary);
    moose__fitter_free(&work.whitened);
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
        moose__whiten_test_rows(model, reader, squares);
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
