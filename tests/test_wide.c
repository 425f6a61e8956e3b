/* Work among the rows, against the same work among the columns and against dense matrices. */
#include "base/system.h"
#include "linear/wide/fit.h"
#include "support/dense_smoother.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

enum {
    ROWS = 14,
    TEST_ROWS = 6,
    COLS = 270 /* more than a strip */
};

enum kind {
    PLAIN,
    REPEATED_ROWS,
    MIXED_SCALES,
    CONSTANT_COLUMNS,
    LOW_RANK,
    ZERO_WEIGHTS,
    KINDS
};

/* Of the test rows, the first is a training row, and the second lies between two. */
struct wide {
    struct problem all;
    moose_matrix x, test;
    moose_vector y, weights;
};

static double value_of(enum kind kind, const double *xs, size_t cols, size_t i, size_t j)
{
    const double value = xs[i * cols + j];
    switch (kind) {
    case REPEATED_ROWS:
        return i == 5 || i == 9 ? xs[2 * cols + j] : value;
    case MIXED_SCALES:
        return value * (j == 7 ? 1e6 : j % 3 ? 0.1 : 1e-4) + (j == 9 ? 1e3 : 0);
    case CONSTANT_COLUMNS:
        return j == 3 ? 0 : j == 1 && i < ROWS + 3 ? 2.5 : value;
    case LOW_RANK:
        return j < 3 ? round(4 * value) : xs[i * cols + j % 3] * (double)(j % 5) - xs[i * cols];
    default:
        return kind == ZERO_WEIGHTS && i == 4 && j == 8 ? NAN : value;
    }
}

static struct wide wide_new(enum kind kind, size_t cols)
{
    struct wide w = {.all = problem_new(kind + 1, ROWS + TEST_ROWS, cols)};
    double *xs = w.all.xs;
    for (size_t e = 0; e < (ROWS + TEST_ROWS) * cols; e++) {
        xs[e] = value_of(kind, xs, cols, e / cols, e % cols);
    }
    for (size_t j = 0; j < cols; j++) {
        xs[ROWS * cols + j] = xs[j];
        xs[(ROWS + 1) * cols + j] = (xs[j] + xs[cols + j]) / 2;
    }
    if (kind == ZERO_WEIGHTS) {
        w.all.ws[3] = w.all.ws[4] = w.all.ws[ROWS - 1] = 0;
        memcpy(xs + 3 * cols, xs, cols * sizeof *xs);
    }
    w.x = matrix_rows(&w.all.x, 0, ROWS);
    w.test = matrix_rows(&w.all.x, ROWS, TEST_ROWS);
    w.y = vector_rows(&w.all.y, 0, ROWS);
    w.weights = vector_rows(&w.all.weights, 0, ROWS);
    return w;
}

static moose_fit *fit_among_columns(const moose_matrix *x, const moose_vector *y,
                                    const moose_vector *weights, const moose_options *options)
{
    SCRATCH(scratch);
    moose_fit *fit = NULL;
    assert_ok(moose__fit_sample(moose__job(options), &(struct sample){x, y, weights, NULL, x->rows},
                                scratch, &fit));
    return moose__release(scratch, fit);
}

static const moose_options *const SETTINGS[] = {
    WITH(.ridge = 0.2),
    WITH(.ridge = 300, .standardise = true),
    &(const moose_options){.ridge = 30},
    &(const moose_options){.ridge = 0.5, .standardise = true},
    WITH(.ridge = 0),
    WITHOUT_INTERCEPT,
};

typedef void (*comparison)(const moose_fit *const fits[2], const struct wide *w);

/* The first fit is among the rows, and has been saved and loaded in every other case. */
static void compare_fits(size_t cols, comparison compare)
{
    for (size_t c = 0; c < KINDS * COUNT(SETTINGS); c++) {
        struct wide w = wide_new((enum kind)(c / COUNT(SETTINGS)), cols);
        moose_options options = *SETTINGS[c % COUNT(SETTINGS)];
        options.adaptive = true;
        moose_fit *fits[2] = {fit_of(&w.x, &w.y, &w.weights, &options),
                              fit_among_columns(&w.x, &w.y, &w.weights, &options)};
        assert_non_null(fits[0]->model.narrowing);
        if ((c + c / COUNT(SETTINGS)) % 2) {
            size_t size = 0;
            assert_ok(moose_fit_save(fits[0], NULL, 0, &size));
            double *bytes = doubles(size / sizeof(double));
            assert_ok(moose_fit_save(fits[0], bytes, size, &size));
            moose_fit_free(fits[0]);
            assert_ok(moose_fit_load(bytes, size, &fits[0]));
            free(bytes);
        }
        compare((const moose_fit *[]){fits[0], fits[1]}, &w);
        moose_fit_free(fits[0]);
        moose_fit_free(fits[1]);
        problem_free(&w.all);
    }
}

#define SAME(getter, pair, count)                                                                  \
    assert_all_close(getter((pair)[0]), getter((pair)[1]), count, 1e-8)

static void same_results(const moose_fit *const fits[2], const struct wide *w)
{
    const moose_model *models[2] = {moose_fit_model(fits[0]), moose_fit_model(fits[1])};
    const size_t size = moose_model_size(models[1]);
    assert_int_equal(moose_model_size(models[0]), size);
    assert_int_equal(moose_model_rank(models[0]), moose_model_rank(models[1]));
    assert_int_equal(moose_fit_flags(fits[0]), moose_fit_flags(fits[1]));
    assert_memory_equal(moose_model_dependent(models[0]), moose_model_dependent(models[1]), size);
    SAME(moose_model_coefficients, models, size);
    SAME(moose_model_standard_errors, models, size);
    SAME(moose_fit_fitted, fits, ROWS);
    SAME(moose_fit_leverage, fits, ROWS);
    SAME(moose_fit_loo_residuals, fits, ROWS);
    double figures[2][6 + TEST_ROWS];
    for (size_t f = 0; f < 2; f++) {
        memcpy(figures[f],
               VALUES(moose_fit_press(fits[f]), moose_fit_gcv(fits[f]), moose_fit_r2(fits[f]),
                      moose_model_variance(models[f]), moose_fit_fixed_design_mse(fits[f]),
                      moose_fit_df(fits[f], MOOSE_DF_SATTERTHWAITE)),
               6 * sizeof(double));
        assert_ok(moose_model_predict(models[f], &w->test, NULL, figures[f] + 6, TEST_ROWS));
    }
    for (size_t i = 0; i < 6; i++) {
        assert_close(figures[0][i], figures[1][i], 1e-8);
    }
    assert_all_close(figures[0] + 6, figures[1] + 6, TEST_ROWS, 1e-8);
}

static void same_projections(const moose_fit *const fits[2], const struct wide *w)
{
    same_results(fits, w);
    FOR_ALL_FOUR_ESTIMATORS
    {
        moose_projection *pair[2] = {projection_of(fits[0], &w->test, NULL, estimator),
                                     projection_of(fits[1], &w->test, NULL, estimator)};
        SAME(moose_projection_predictions, pair, TEST_ROWS);
        SAME(moose_projection_leverage, pair, TEST_ROWS);
        SAME(moose_projection_noise, pair, TEST_ROWS);
        SAME(moose_projection_estimation, pair, TEST_ROWS);
        assert_int_equal(moose_projection_flags(pair[0]), moose_projection_flags(pair[1]));
        assert_memory_equal(moose_projection_extrapolated(pair[0]),
                            moose_projection_extrapolated(pair[1]), TEST_ROWS);
        moose_scorer *scorer = NULL;
        assert_ok(moose_scorer_new(moose_fit_model(fits[0]), estimator, &scorer));
        double scored[MOOSE_ROW_BIAS][TEST_ROWS];
        for (size_t i = 0; i < TEST_ROWS; i++) {
            double values[MOOSE_ROW_BIAS];
            const moose_vector row = {w->test.data + i * w->test.cols, w->test.cols, 1};
            assert_ok(moose_scorer_values(scorer, &row, NULL, values, COUNT(values)));
            for (size_t v = 0; v < COUNT(values); v++) {
                scored[v][i] = values[v];
            }
            assert_int_equal(values[MOOSE_ROW_EXTRAPOLATED] > 0,
                             moose_projection_extrapolated(pair[1])[i]);
        }
        assert_all_close(scored[MOOSE_ROW_PREDICTION], moose_projection_predictions(pair[1]),
                         TEST_ROWS, 1e-8);
        assert_all_close(scored[MOOSE_ROW_ESTIMATION], moose_projection_estimation(pair[1]),
                         TEST_ROWS, 1e-8);
        moose_scorer_free(scorer);
        moose_projection_free(pair[0]);
        moose_projection_free(pair[1]);
    }
}

TEST(a_fit_among_the_rows_predicts_and_projects_as_one_among_the_columns)
{
    compare_fits(COLS, same_projections);
}

/* Returns how many values it has filled. */
static size_t diagnose(const moose_fit *fit, const struct wide *w, int which, double *out)
{
    const moose_model *model = moose_fit_model(fit);
    const size_t k = moose_model_size(model);
    const size_t groups[ROWS] = {0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1, 2, 3};
    moose_jackknife *jackknife = NULL;
    switch (which) {
    case 0:
        assert_ok(moose_model_covariance(model, out, k * k));
        return k * k;
    case 1:
        assert_ok(moose_model_hat(model, &w->test, &w->x, &w->weights, NULL, out,
                                  (size_t)TEST_ROWS * ROWS));
        return (size_t)TEST_ROWS * ROWS;
    case 2:
        assert_ok(moose_fit_loo_coefficients(fit, &w->x, &w->weights, NULL, out, ROWS * k));
        return ROWS * k;
    case 3:
        assert_ok(moose_fit_jackknife_plus(fit, &w->x, &w->weights, &w->test, NULL, 0.7, NULL, out,
                                           out + TEST_ROWS, TEST_ROWS));
        return (size_t)2 * TEST_ROWS;
    case 4:
        assert_ok(moose_fit_sandwich(fit, &w->x, &w->weights, groups, NULL, ROWS, MOOSE_ROBUST_CR2,
                                     0, NULL, out, out + k, k * k));
        return k + k * k;
    case 5:
        assert_ok(moose_jackknife_new(fit, &w->x, &w->weights, NULL, &jackknife));
        memcpy(out, moose_jackknife_standard_errors(jackknife), k * sizeof *out);
        memcpy(out + k, moose_jackknife_bias(jackknife), k * sizeof *out);
        assert_ok(moose_jackknife_covariance(jackknife, out + 2 * k, k * k));
        moose_jackknife_free(jackknife);
        return 2 * k + k * k;
    default:
        assert_ok(
            moose_jackknife_new_grouped(fit, &w->x, &w->weights, groups, ROWS, NULL, &jackknife));
        memcpy(out, moose_jackknife_coefficients(jackknife), 5 * k * sizeof *out);
        moose_jackknife_free(jackknife);
        return 5 * k;
    }
}

static void same_diagnostics(const moose_fit *const fits[2], const struct wide *w)
{
    const size_t room = (w->x.cols + 3) * (w->x.cols + 3);
    double *out = doubles(2 * room);
    for (int which = 0; which < 7; which++) {
        const size_t count = diagnose(fits[0], w, which, out);
        diagnose(fits[1], w, which, out + room);
        assert_all_close(out, out + room, count, 1e-7);
    }
    free(out);
}

TEST(its_covariances_and_deletions_are_the_same_too)
{
    compare_fits(64, same_diagnostics);
}

TEST(every_kernel_and_blas_give_the_same_fit)
{
    FOR_EACH_KERNEL
    {
        compare_fits(61, same_results);
    }
    moose__force_wide_from(8);
    compare_fits(61, same_results);
    moose__force_wide_from(WIDE_COLUMNS);
}

/* With A = X X' + penalty / W, bordered by ones, a row's leave-one-out residual is (A^-1 y) over
 * its diagonal element of A^-1. */
static double dense_press(const struct wide *w, double penalty)
{
    enum {
        N = ROWS + 1
    };
    long double a[N * N] = {0};
    long double inverse[N * N] = {0};
    const long double scale = fabsl(w->x.data[0]);
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t l = 0; l < ROWS; l++) {
            for (size_t j = 0; j < w->x.cols; j++) {
                a[i * N + l] += matrix_at(&w->x, i, j) / scale * (matrix_at(&w->x, l, j) / scale);
            }
        }
        a[i * N + i] += penalty / scale / scale / w->all.ws[i];
        a[i * N + ROWS] = a[(size_t)ROWS * N + i] = inverse[i * N + i] = 1;
    }
    solve_dense(a, N, inverse, N);
    long double press = 0;
    for (size_t i = 0; i < ROWS; i++) {
        long double error = 0;
        for (size_t l = 0; l < ROWS; l++) {
            error += inverse[i * N + l] * w->all.ys[l] / inverse[i * N + i];
        }
        press += w->all.ws[i] * error * error;
    }
    return (double)press;
}

TEST(press_keeps_its_digits_at_any_scale_of_the_columns)
{
    const double scales[] = {1e-40, 1e-3, 1, 3e5, 1e12, 1e40, 1e120};
    const size_t widths[] = {ROWS - 1, ROWS + 5, COLS};
    for (size_t c = 0; c < 2 * COUNT(scales) * COUNT(widths); c++) {
        const enum kind kind = c % 2 ? REPEATED_ROWS : PLAIN;
        const size_t cols = widths[c / 2 % COUNT(widths)];
        struct wide w = wide_new(kind, cols);
        for (size_t e = 0; e < ROWS * cols; e++) {
            w.all.xs[e] *= scales[c / 2 / COUNT(widths)];
        }
        moose_ridge_path *path = NULL;
        moose_fit *fit = NULL;
        assert_ok(moose_ridge_path_new(&w.x, &w.y, &w.weights, VECTOR(2), NULL, &path));
        assert_ok(moose_ridge_path_fit(path, 2, &w.x, &w.y, &w.weights, NULL, &fit));
        assert_close(moose_fit_press(fit), *moose_ridge_path_press(path), 1e-8);
        if (kind == PLAIN) {
            assert_close(moose_fit_press(fit), dense_press(&w, 2), 1e-8);
        }
        if (*moose_ridge_path_rss(path) > 1e-190) {
            assert_close(moose_fit_rss(fit), *moose_ridge_path_rss(path), 1e-8);
            assert_close(moose_fit_gcv(fit), *moose_ridge_path_gcv(path), 1e-8);
        }
        moose_fit_free(fit);
        moose_ridge_path_free(path);
        problem_free(&w.all);
    }
}

TEST(projections_settle_as_the_penalty_vanishes)
{
    struct wide w = wide_new(PLAIN, COLS);
    moose_fit *usual =
        fit_among_columns(&w.x, &w.y, &w.weights, WITH(.ridge = 1e-5, .adaptive = true));
    for (int exponent = 8; exponent < 300; exponent += exponent < 16 ? 1 : 90) {
        moose_fit *fit =
            fit_of(&w.x, &w.y, &w.weights, WITH(.ridge = pow(10, -exponent), .adaptive = true));
        FOR_ALL_FOUR_ESTIMATORS
        {
            moose_projection *pair[2] = {projection_of(fit, &w.test, NULL, estimator),
                                         projection_of(usual, &w.test, NULL, estimator)};
            assert_all_close(moose_projection_noise(pair[0]), moose_projection_noise(pair[1]),
                             TEST_ROWS, 1e-5);
            moose_projection_free(pair[0]);
            moose_projection_free(pair[1]);
        }
        moose_fit_free(fit);
    }
    moose_fit_free(usual);
    problem_free(&w.all);
}

TEST(cross_validation_equals_refitting_each_fold_among_the_columns)
{
    for (size_t c = 0; c < KINDS * COUNT(SETTINGS); c++) {
        struct wide w = wide_new((enum kind)(c / COUNT(SETTINGS)), 61);
        const moose_options *options = SETTINGS[c % COUNT(SETTINGS)];
        size_t labels[ROWS];
        double expected[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            labels[i] = i < 3 ? i : 3 + i % 3;
        }
        double sse = 0;
        double total = 0;
        for (size_t i = 0; i < ROWS; i++) {
            double others[ROWS];
            for (size_t l = 0; l < ROWS; l++) {
                others[l] = labels[l] == labels[i] ? 0 : w.all.ws[l];
            }
            moose_fit *fit =
                fit_among_columns(&w.x, &w.y, &(moose_vector){others, ROWS, 1}, options);
            expected[i] = w.all.ws[i] > 0 ? moose_fit_residuals(fit)[i] : NAN;
            sse += w.all.ws[i] > 0 ? w.all.ws[i] * expected[i] * expected[i] : 0;
            total += w.all.ws[i];
            moose_fit_free(fit);
        }
        moose_cv *cv = NULL;
        assert_ok(moose_cv_new(&w.x, &w.y, &w.weights, labels, ROWS, options, &cv));
        assert_all_close(moose_cv_residuals(cv), expected, ROWS, 1e-8);
        assert_close(moose_cv_mse(cv), sse / total, 1e-8);
        moose_cv_free(cv);
        problem_free(&w.all);
    }
}

static moose_fit *fit_marked(const struct wide *w, const bool *omitted)
{
    return fit_among_columns(&w->x, &w->y, &w->weights, WITH(.omitted = omitted));
}

static double rss_with(const struct wide *w, bool *omitted, size_t j)
{
    const bool before = omitted[j];
    omitted[j] = false;
    moose_fit *fit = fit_marked(w, omitted);
    const double rss = moose_fit_rss(fit);
    moose_fit_free(fit);
    omitted[j] = before;
    return rss;
}

TEST(intervals_hold_and_stay_narrow_however_nearly_ridge_interpolates)
{
    enum {
        N = 60,
        M = 400,
        P = 500
    };
    uint64_t seed = 1;
    double *xs = doubles((size_t)(N + M) * P);
    double ys[N + M];
    double lower[M];
    double upper[M];
    for (size_t i = 0; i < (size_t)(N + M) * P; i++) {
        xs[i] = draw_normal(&seed);
        ys[i / P] = i % P == 0 ? xs[i] + draw_normal(&seed) : ys[i / P];
    }
    const double penalties[] = {100, 1, 1e-6, 1e-14};
    for (size_t l = 0; l < COUNT(penalties); l++) {
        moose_fit *fit = fit_of(&(moose_matrix){xs, N, P, P, 1}, &(moose_vector){ys, N, 1}, NULL,
                                WITH(.ridge = penalties[l], .adaptive = true));
        FOR_ALL_FOUR_ESTIMATORS
        {
            moose_projection *projection = projection_of(
                fit, &(moose_matrix){xs + (size_t)N * P, M, P, P, 1}, NULL, estimator);
            assert_ok(moose_projection_intervals(projection, MOOSE_INTERVAL_PREDICTION, 0.9, lower,
                                                 upper, M));
            size_t held = 0;
            for (size_t i = 0; i < M; i++) {
                held += lower[i] < ys[N + i] && ys[N + i] < upper[i];
            }
            assert_in_range(held, 0.8 * M, 0.98 * M);
            moose_projection_free(projection);
        }
        moose_fit_free(fit);
    }
    free(xs);
}

TEST(forward_selection_takes_the_column_that_refitting_finds_best)
{
    enum {
        WIDTH = 61,
        MOST = 3
    };
    for (enum kind kind = PLAIN; kind < KINDS; kind++) {
        struct wide w = wide_new(kind, WIDTH);
        moose_search *search = NULL;
        moose_candidates *candidates = NULL;
        assert_ok(moose_search_new(MOOSE_STRATEGY_FORWARD, &search));
        assert_ok(moose_search_set_forced(search, (size_t[]){WIDTH - 1}, 1));
        assert_ok(moose_search_set_max_size(search, MOST));
        assert_ok(moose_candidates_new(&w.x, &w.y, &w.weights, search, NULL, &candidates));
        assert_int_equal(moose_candidates_count(candidates), MOST);
        double press[MOST];
        assert_ok(moose_candidates_press(candidates, &w.x, &w.y, &w.weights, NULL, press, MOST));
        bool omitted[WIDTH];
        memset(omitted, true, sizeof omitted);
        for (size_t c = 0; c < MOST; c++) {
            double least = rss_with(&w, omitted, WIDTH - 1);
            for (size_t j = 0; c > 0 && j < WIDTH; j++) {
                least = fmin(least, rss_with(&w, omitted, j));
            }
            for (size_t j = 0; j <= c; j++) {
                omitted[moose_candidates_columns(candidates, c)[j]] = false;
            }
            moose_fit *fits[2] = {NULL, fit_marked(&w, omitted)};
            double coefficients[WIDTH + 1];
            assert_close(moose_fit_rss(fits[1]), least, 1e-9);
            assert_close(press[c], moose_fit_press(fits[1]), 1e-9);
            assert_ok(moose_candidates_coefficients(candidates, c, coefficients, WIDTH + 1));
            assert_all_close(coefficients, coefficients_of(fits[1]), WIDTH + 1, 1e-9);
            assert_ok(moose_candidates_fit(candidates, c, &w.x, &w.y, &w.weights, NULL, &fits[0]));
            same_results((const moose_fit *[]){fits[0], fits[1]}, &w);
            moose_fit_free(fits[0]);
            moose_fit_free(fits[1]);
        }
        moose_fit *fullest = fit_marked(&w, NULL);
        assert_close(moose_candidates_variance(candidates),
                     moose_model_variance(moose_fit_model(fullest)), 1e-9);
        moose_fit_free(fullest);
        moose_candidates_free(candidates);
        moose_search_free(search);
        problem_free(&w.all);
    }
}

/* Each row is one value repeated, so ridge on p columns is ridge on one with a p-th of the penalty.
 */
TEST(a_million_columns_are_fitted_and_projected)
{
    const moose_matrix x = {VALUES(0, 1, 2, 3, 4), 5, MAX_WIDE_COLUMNS, 1, 0};
    moose_fit *fit = fit_of(&x, LINE_Y, NULL, WITH(.ridge = 10.0 * MAX_WIDE_COLUMNS));
    moose_fit *one = fit_of(LINE_X, LINE_Y, NULL, WITH(.ridge = 10));
    assert_close(coefficients_of(fit)[MAX_WIDE_COLUMNS], 0.4 / MAX_WIDE_COLUMNS, 1e-9);
    assert_close(moose_fit_press(fit), moose_fit_press(one), 1e-9);
    moose_projection *pair[2] = {projection_of(fit, &x, NULL, MOOSE_ESTIMATOR_ROHLFS),
                                 projection_of(one, LINE_X, NULL, MOOSE_ESTIMATOR_ROHLFS)};
    assert_close(moose_projection_mse(pair[0]), moose_projection_mse(pair[1]), 1e-9);
    const size_t size = MAX_WIDE_COLUMNS + 1;
    assert_fails(moose_model_covariance(moose_fit_model(fit), &(double){0}, size * size),
                 MOOSE_ERROR_LIMIT, "covariance");
    moose_projection_free(pair[0]);
    moose_projection_free(pair[1]);
    moose_fit_free(one);
    moose_fit_free(fit);
}

TEST(a_job_beyond_the_limits_or_the_memory_is_refused_at_once)
{
    const moose_vector y = {VALUES(1), MAX_WIDE_ROWS + 1, 0};
    moose_fit *fit = NULL;
    assert_fails(moose_fit_new(&(moose_matrix){VALUES(1), y.size, MAX_COLUMNS + 1, 0, 0}, &y, NULL,
                               WITH(.ridge = 1), &fit),
                 MOOSE_ERROR_LIMIT, "rows");
    if ((double)moose__memory_limit() < 8.0 * MAX_WIDE_ROWS * MAX_WIDE_COLUMNS) {
        const moose_matrix x = {VALUES(1), MAX_WIDE_ROWS, MAX_WIDE_COLUMNS, 0, 0};
        assert_fails(moose_fit_new(&x, &(moose_vector){y.data, x.rows, 0}, NULL, NULL, &fit),
                     MOOSE_ERROR_MEMORY, "GB of memory");
    }
}

TEST(a_bad_value_is_named_by_the_callers_row_and_column)
{
    for (size_t s = 0; s < COUNT(SETTINGS); s++) {
        struct wide w = wide_new(PLAIN, COLS);
        moose_fit *fit = fit_of(&w.x, &w.y, NULL, SETTINGS[s]);
        moose_projection *projection = NULL;
        double out[TEST_ROWS];
        w.all.xs[(ROWS + 2) * COLS + 260] = INFINITY;
        assert_fails(moose_model_predict(moose_fit_model(fit), &w.test, NULL, out, TEST_ROWS),
                     MOOSE_ERROR_VALUE, "x[2][260] is infinite");
        assert_fails(moose_projection_new(moose_fit_model(fit), &w.test, NULL,
                                          MOOSE_ESTIMATOR_SHRUNK, NULL, &projection),
                     MOOSE_ERROR_VALUE, "x[2][260] is infinite");
        moose_fit_free(fit);
        w.all.xs[3 * COLS + 99] = NAN;
        assert_fails(moose_fit_new(&w.x, &w.y, NULL, SETTINGS[s], &fit), MOOSE_ERROR_VALUE,
                     "x[3][99] is NaN");
        problem_free(&w.all);
    }
}

/* The files are of these rows. The third repeats the first, and the first column is constant. */
TEST(saved_wide_models_open_whole)
{
    const moose_matrix *x = MATRIX(5, 1, 0, 2, 1, 4, 1, 3, 1, 0, 2, 1, 0, 2, 1, 4, 1, 1, 5, 2, 0);
    const moose_matrix *test = MATRIX(5, 1, 2, 3, 1, 1, 0, 9, 1, 1, 1);
    const char *paths[] = {TEST_DATA "/saved/model-2-wide", TEST_DATA "/saved/model-2-wide-ridge"};
    for (size_t f = 0; f < COUNT(paths); f++) {
        const moose_options *options = WITH(.ridge = 2.0 * (double)f, .standardise = true);
        moose_fit *fit = fit_among_columns(x, VECTOR(1, 4, 2, 7), NULL, options);
        moose_model *loaded = NULL;
        assert_ok(moose_model_load_file(paths[f], &loaded));
        assert_non_null(loaded->narrowing);
        const moose_model *models[2] = {loaded, moose_fit_model(fit)};
        moose_projection *pair[2] = {NULL, projection_of(fit, test, NULL, MOOSE_ESTIMATOR_SHRUNK)};
        assert_ok(moose_projection_new(loaded, test, NULL, MOOSE_ESTIMATOR_SHRUNK, NULL, &pair[0]));
        SAME(moose_model_coefficients, models, 6);
        SAME(moose_model_standard_errors, models, 6);
        SAME(moose_projection_predictions, pair, 2);
        SAME(moose_projection_estimation, pair, 2);
        moose_projection_free(pair[0]);
        moose_projection_free(pair[1]);
        moose_model_free(loaded);
        moose_fit_free(fit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fit_among_the_rows_predicts_and_projects_as_one_among_the_columns),
        cmocka_unit_test(its_covariances_and_deletions_are_the_same_too),
        cmocka_unit_test(every_kernel_and_blas_give_the_same_fit),
        cmocka_unit_test(press_keeps_its_digits_at_any_scale_of_the_columns),
        cmocka_unit_test(projections_settle_as_the_penalty_vanishes),
        cmocka_unit_test(cross_validation_equals_refitting_each_fold_among_the_columns),
        cmocka_unit_test(intervals_hold_and_stay_narrow_however_nearly_ridge_interpolates),
        cmocka_unit_test(forward_selection_takes_the_column_that_refitting_finds_best),
        cmocka_unit_test(a_million_columns_are_fitted_and_projected),
        cmocka_unit_test(a_job_beyond_the_limits_or_the_memory_is_refused_at_once),
        cmocka_unit_test(a_bad_value_is_named_by_the_callers_row_and_column),
        cmocka_unit_test(saved_wide_models_open_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
