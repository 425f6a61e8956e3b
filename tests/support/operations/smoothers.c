/* Smoothers and bases. */
#include "support/operations/trial.h"

moose_status expand(struct trial *t)
{
    const moose_vector x = {t->train->xs, t->train->x.rows, t->train->x.row_stride};
    moose_status status = MOOSE_OK;
    moose_polynomial *polynomial = NULL;
    double *out = workspace(t);
    MAKE(polynomial, moose_polynomial_new(&x, &t->train->weights, 3, MOOSE_POLYNOMIAL_ORTHOGONAL,
                                          t->options, &polynomial));
    THEN(moose_polynomial_evaluate(polynomial, &x, t->options, out, 3 * x.size));
    NOTE(out[2], PURE, 0);
    THEN(moose_polynomial_convert(polynomial, &(moose_vector){(double[]){1, 0, 0, 0}, 4, 1}, out,
                                  4));
    free(out);
    moose_polynomial_free(polynomial);
    return status;
}

/* Frees the smoother. */
static moose_status use_smoother(struct trial *t, moose_status status, moose_smoother *smoother,
                                 const moose_matrix *test, moose_estimator estimator)
{
    const uint32_t flags = moose_smoother_flags(smoother);
    const moose_vector weights = {t->test->ws, test->rows, 1};
    moose_projection *projection = NULL;
    double *out = workspace(t);
    NOTE(moose_smoother_rss(smoother), SUM, 0);
    NOTE(moose_smoother_press(smoother), SUM, flags);
    NOTE(moose_smoother_partial_loo_mse(smoother, NULL), SQUARE, flags);
    THEN(moose_smoother_df(smoother, MOOSE_DF_SATTERTHWAITE, t->options, out));
    NOTE(out[0], PURE, flags);
    THEN(moose_smoother_variance(smoother, t->options, out));
    NOTE(out[0], SUM, flags);
    THEN(moose_smoother_predict(smoother, test, t->options, out, test->rows));
    NOTE(out[0], OUTCOME, flags);
    const moose_model *model = moose_smoother_model(smoother);
    const moose_estimator last = model ? moose_model_estimator(model) : MOOSE_ESTIMATOR_ADAPTIVE;
    size_t size = 0;
    moose_smoother *loaded = NULL;
    THEN(moose_smoother_save(smoother, NULL, 0, &size));
    double *buffer = doubles(size / sizeof(double));
    THEN(moose_smoother_save(smoother, buffer, size, &size));
    MAKE(loaded, moose_smoother_load(buffer, size, &loaded));
    for (int round = 0; round < 3; round++) {
        moose_projection_free(projection);
        projection = NULL;
        MAKE(projection, moose_smoother_project(loaded, test, &weights,
                                                round == 0   ? estimator
                                                : round == 1 ? MOOSE_ESTIMATOR_SHRUNK
                                                             : last,
                                                t->options, &projection));
        note_projection(t, status, projection);
    }
    moose_smoother_free(loaded);
    free(buffer);
    free(out);
    moose_projection_free(projection);
    moose_smoother_free(smoother);
    return status;
}

static moose_matrix leading_columns(const struct problem *problem, size_t cols)
{
    return (moose_matrix){problem->xs, problem->x.rows, cols, problem->x.row_stride, 1};
}

moose_status fit_spline(struct trial *t)
{
    const moose_matrix x = leading_columns(t->train, 1);
    const moose_matrix test = leading_columns(t->test, 1);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    MAKE(smoother, moose_smoother_new_spline(&x, &t->train->y, &t->train->weights, 30,
                                             MOOSE_PENALTY_DF, 2.5, t->options, &smoother));
    return use_smoother(t, status, smoother, &test, MOOSE_ESTIMATOR_ROHLFS);
}

moose_status average_neighbours(struct trial *t)
{
    const moose_matrix x = leading_columns(t->train, 2);
    const moose_matrix test = leading_columns(t->test, 2);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    MAKE(smoother, moose_smoother_new_neighbours(&x, &t->train->y, &t->train->weights, 2,
                                                 t->options, &smoother));
    return use_smoother(t, status, smoother, &test, MOOSE_ESTIMATOR_ROHLFS);
}

moose_status fit_series(struct trial *t)
{
    const moose_options options = unpenalised(t);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    MAKE(smoother, moose_smoother_new_ar1(TRAIN, 0.6, &options, &smoother));
    return use_smoother(t, status, smoother, &t->test->x, MOOSE_ESTIMATOR_CLASSICAL);
}

moose_status forecast_series(struct trial *t)
{
    const moose_options options = unpenalised(t);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    moose_projection *projection = NULL;
    double ends[2] = {0};
    MAKE(smoother, moose_smoother_new_ar1_estimated(TRAIN, &options, &smoother));
    NOTE(1 + moose_smoother_correlation(smoother), PURE, 0);
    MAKE(projection, moose_smoother_forecast(smoother, &t->test->x, &t->test->y, &t->test->weights,
                                             &options, &projection));
    note_projection(t, status, projection);
    THEN(moose_projection_mse_interval(projection, 0.9, ends, ends + 1));
    NOTE(ends[0], SQUARE, moose_projection_flags(projection));
    moose_projection_free(projection);
    moose_smoother_free(smoother);
    return status;
}

/* On a few rows, since each takes a product with both smoothers. */
moose_status test_smoothers(struct trial *t)
{
    const size_t n = min_size(t->train->x.rows, 9);
    const moose_matrix x = {t->train->xs, n, 1, t->train->x.row_stride, 1};
    const moose_vector y = {t->train->ys, n, 1};
    const moose_vector weights = {t->train->ws, n, 1};
    moose_status status = MOOSE_OK;
    moose_smoother *spline = NULL;
    moose_smoother *mean = NULL;
    moose_fit *line = NULL;
    double out[3] = {0};
    MAKE(spline,
         moose_smoother_new_spline(&x, &y, &weights, 0, MOOSE_PENALTY_GCV, 0, t->options, &spline));
    MAKE(mean, moose_smoother_new_neighbours(&x, &y, &weights, moose_smoother_observations(spline),
                                             t->options, &mean));
    const moose_options options = unpenalised(t);
    MAKE(line, moose_fit_new(&x, &y, &weights, &options, &line));
    const uint32_t flags = moose_smoother_flags(spline) | moose_fit_flags(line);
    THEN(moose_smoother_test(spline, mean, t->options, out, out + 1, out + 2));
    NOTE(out[2], PURE, flags);
    THEN(moose_smoother_test_fit(spline, line, &x, t->options, out, out + 1, out + 2));
    NOTE(out[2], PURE, flags);
    moose_fit_free(line);
    moose_smoother_free(mean);
    moose_smoother_free(spline);
    return status;
}

/* One banded matrix serves as a covariance and as a smoother. */
moose_status use_matrices(struct trial *t)
{
    const size_t n = t->train->x.rows;
    const moose_options options = unpenalised(t);
    double *band = doubles(n * n);
    for (size_t e = 0; e < n * n; e++) {
        const bool counted = t->train->ws[e / n] > 0 && t->train->ws[e % n] > 0;
        band[e] = counted ? pow(0.3, 1 + fabs(floor((double)e / (double)n) - (double)(e % n))) : 0;
    }
    const moose_matrix matrix = {band, n, n, (ptrdiff_t)n, 1};
    moose_status status = MOOSE_OK;
    moose_smoother *given = NULL;
    moose_smoother *gls = NULL;
    MAKE(given,
         moose_smoother_new_matrix(&matrix, &t->train->y, &t->train->weights, &options, &given));
    status =
        use_smoother(t, status, given, &(moose_matrix){band, 1, n, 0, 1}, MOOSE_ESTIMATOR_ROHLFS);
    MAKE(gls, moose_smoother_new_gls(TRAIN, &matrix, &options, &gls));
    free(band);
    return use_smoother(t, status, gls, &t->test->x, MOOSE_ESTIMATOR_CLASSICAL);
}
