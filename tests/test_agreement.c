/* One model, fitted in every way, gives one set of numbers and flags. */
#include "support/cases.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <float.h>

static const double TOLERANCE = 1e-9;

struct data {
    const moose_matrix *x, *test;
    const moose_vector *y, *weights;
    const moose_options *options;
    const moose_fit *fit;
    double tolerance;
};

/* A perfect fit's errors are rounding error, so they agree only on the scale of the TSS. */
static void assert_same_square(const struct data *d, double actual, double expected)
{
    if (moose_fit_flags(d->fit) & MOOSE_FLAG_PERFECT_FIT && !isnan(expected)) {
        assert_true(fabs(actual - expected) <= d->tolerance * moose_fit_tss(d->fit));
    } else {
        assert_close(actual, expected, d->tolerance);
    }
}

static void assert_same_residuals(const struct data *d, const double *actual,
                                  const double *expected)
{
    if (!(moose_fit_flags(d->fit) & MOOSE_FLAG_PERFECT_FIT)) {
        assert_all_close(actual, expected, d->x->rows, d->tolerance);
    }
}

static void assert_same_model(const struct data *d, const moose_model *model)
{
    const moose_model *expected = moose_fit_model(d->fit);
    const size_t size = moose_model_size(expected);
    assert_int_equal(moose_model_flags(model), moose_model_flags(expected));
    assert_memory_equal(moose_model_dependent(model), moose_model_dependent(expected), size);
    assert_all_close(moose_model_coefficients(model), coefficients_of(d->fit), size, d->tolerance);
    assert_same_square(d, moose_model_variance(model), moose_model_variance(expected));
    if (!(moose_model_flags(model) & MOOSE_FLAG_PERFECT_FIT)) {
        assert_all_close(moose_model_standard_errors(model), moose_model_standard_errors(expected),
                         size, d->tolerance);
    }
    FOR_ALL_FOUR_ESTIMATORS
    {
        moose_projection *wanted = projection_of(d->fit, d->test, NULL, estimator);
        moose_projection *found = NULL;
        assert_ok(moose_projection_new(model, d->test, NULL, estimator, NULL, &found));
        assert_same_square(d, moose_projection_mse(found), moose_projection_mse(wanted));
        assert_int_equal(moose_projection_extrapolated_rows(found),
                         moose_projection_extrapolated_rows(wanted));
        moose_projection_free(found);
        moose_projection_free(wanted);
    }
}

static void assert_same_fit(const struct data *d, const moose_fit *fit)
{
    assert_same_model(d, moose_fit_model(fit));
    assert_same_square(d, moose_fit_rss(fit), moose_fit_rss(d->fit));
    assert_same_square(d, moose_fit_press(fit), moose_fit_press(d->fit));
    assert_same_square(d, moose_fit_partial_loo_mse(fit, NULL),
                       moose_fit_partial_loo_mse(d->fit, NULL));
    assert_close(moose_fit_aic(fit), moose_fit_aic(d->fit), d->tolerance);
}

static void check_stream(const struct data *d)
{
    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(d->x->cols, d->options, &stream));
    while (moose_stream_fit(stream) == NULL) {
        for (size_t first = 0, count = 1; first < d->x->rows; first += count, count = count * 3) {
            count = count < d->x->rows - first ? count : d->x->rows - first;
            const moose_matrix x = matrix_rows(d->x, first, count);
            const moose_vector y = vector_rows(d->y, first, count);
            const moose_vector w = vector_rows(d->weights ? d->weights : d->y, first, count);
            assert_ok(moose_stream_feed(stream, &x, &y, d->weights ? &w : NULL, NULL));
        }
        assert_ok(moose_stream_end_pass(stream));
    }
    assert_same_fit(d, moose_stream_fit(stream));
    moose_stream_free(stream);
}

static void check_path(const struct data *d)
{
    moose_ridge_path *path = NULL;
    moose_fit *fit = NULL;
    assert_ok(moose_ridge_path_new(d->x, d->y, d->weights, VECTOR(0), d->options, &path));
    assert_int_equal(moose_ridge_path_flags(path), moose_fit_flags(d->fit));
    assert_same_square(d, moose_ridge_path_rss(path)[0], moose_fit_rss(d->fit));
    assert_same_square(d, moose_ridge_path_press(path)[0], moose_fit_press(d->fit));
    assert_same_square(d, moose_ridge_path_gcv(path)[0], moose_fit_gcv(d->fit));
    assert_ok(moose_ridge_path_fit(path, 0, d->x, d->y, d->weights, d->options, &fit));
    assert_same_fit(d, fit);
    moose_fit_free(fit);
    moose_ridge_path_free(path);
}

static void check_candidate_rows(const struct data *d, const moose_candidates *candidates)
{
    const size_t n = d->x->rows;
    const size_t count = moose_candidates_count(candidates);
    double *rows = doubles(2 * count * n);
    assert_ok(moose_candidates_training_rows(candidates, d->x, d->y, d->weights, NULL, rows,
                                             rows + count * n, count * n));
    assert_all_close(rows + (count - 1) * n, moose_fit_leverage(d->fit), n, d->tolerance);
    assert_same_residuals(d, rows + (2 * count - 1) * n, moose_fit_residuals(d->fit));
    free(rows);
}

static void check_candidate(const struct data *d)
{
    moose_search *search = NULL;
    moose_candidates *candidates = NULL;
    moose_fit *fit = NULL;
    size_t *columns = calloc(d->x->cols + 1, sizeof *columns);
    for (size_t j = 0; j < d->x->cols; j++) {
        columns[j] = j;
    }
    assert_ok(moose_search_new(MOOSE_STRATEGY_LIST, &search));
    assert_ok(moose_search_add_candidate(search, columns, d->x->cols));
    assert_ok(moose_candidates_new(d->x, d->y, d->weights, search, d->options, &candidates));
    assert_int_equal(moose_candidates_flags(candidates, 0) | MOOSE_FLAG_LEVERAGE_ONE,
                     moose_fit_flags(d->fit) | MOOSE_FLAG_LEVERAGE_ONE); /* it has not read h yet */
    assert_same_square(d, *moose_candidates_values(candidates, MOOSE_CRITERION_RSS),
                       moose_fit_rss(d->fit));
    assert_close(*moose_candidates_values(candidates, MOOSE_CRITERION_AIC), moose_fit_aic(d->fit),
                 d->tolerance);
    double value = 0;
    assert_ok(moose_candidates_press(candidates, d->x, d->y, d->weights, NULL, &value, 1));
    size_t rows = 0;
    const double partial = moose_fit_partial_loo_mse(d->fit, &rows);
    if (!isnan(moose_fit_press(d->fit)) || rows == 0) {
        assert_same_square(d, value, moose_fit_press(d->fit));
    } else if (d->weights == NULL && 2 * rows >= d->x->rows) {
        assert_same_square(d, value / (double)rows, partial);
    }
    FOR_ALL_FOUR_ESTIMATORS
    {
        moose_projection *wanted = projection_of(d->fit, d->test, NULL, estimator);
        assert_ok(moose_candidates_project(candidates, d->x, d->y, d->weights, d->test, NULL,
                                           estimator, NULL, &value, 1));
        if (moose_projection_inestimable_rows(wanted) == 0) {
            /* The gap from the fullest model's rounded predictions is multiplied by its bias. */
            struct data rounded = *d;
            if (estimator == MOOSE_ESTIMATOR_ADAPTIVE) {
                rounded.tolerance += fmin(
                    fabs(*moose_projection_predictions(wanted)) * DBL_EPSILON / sqrt(value), 1e-2);
            }
            assert_same_square(&rounded, value, moose_projection_mse(wanted));
        }
        moose_projection_free(wanted);
    }
    check_candidate_rows(d, candidates);
    assert_ok(moose_candidates_fit(candidates, 0, d->x, d->y, d->weights, d->options, &fit));
    assert_same_fit(d, fit);
    moose_fit_free(fit);
    moose_candidates_free(candidates);
    moose_search_free(search);
    free(columns);
}

static void check_gls(const struct data *d, moose_smoother *gls)
{
    assert_int_equal(moose_smoother_flags(gls), moose_fit_flags(d->fit));
    assert_same_model(d, moose_smoother_model(gls));
    assert_same_square(d, moose_smoother_rss(gls), moose_fit_rss(d->fit));
    assert_same_square(d, moose_smoother_press(gls), moose_fit_press(d->fit));
    assert_same_square(d, moose_smoother_gcv(gls), moose_fit_gcv(d->fit));
    assert_close(1 + moose_smoother_r2(gls), 1 + moose_fit_r2(d->fit), d->tolerance);
    assert_all_close(moose_smoother_leverage(gls), moose_fit_leverage(d->fit), d->x->rows,
                     d->tolerance);
    assert_same_residuals(d, moose_smoother_residuals(gls), moose_fit_residuals(d->fit));
    assert_same_residuals(d, moose_smoother_loo_residuals(gls), moose_fit_loo_residuals(d->fit));
    moose_smoother_free(gls);
}

static void check_every_way(struct data d)
{
    moose_fit *fit = fit_of(d.x, d.y, d.weights, d.options);
    d.fit = fit;
    check_stream(&d);
    check_path(&d);
    check_candidate(&d);
    moose_smoother *gls = NULL;
    assert_ok(moose_smoother_new_ar1(d.x, d.y, d.weights, 0, d.options, &gls));
    check_gls(&d, gls);
    const size_t n = d.x->rows;
    if (n <= 500) {
        double *band = doubles(2 * n);
        band[n] = 1;
        const moose_matrix identity = {band + n, n, n, -1, 1};
        assert_ok(moose_smoother_new_gls(d.x, d.y, d.weights, &identity, d.options, &gls));
        check_gls(&d, gls);
        free(band);
    }
    moose_fit_free(fit);
}

enum trouble {
    NONE,
    REMOTE_ROW, /* 1 - h is about 6e-12 */
    OUTLIER,
    REPEATED_COLUMN,
    CONSTANT_COLUMN,
    LONE_CATEGORY,
    PERFECT_FIT,
    CONSTANT_OUTCOME,
    OFFSETS,
    UNCOUNTED_ROWS,
    TROUBLES
};

static void make_trouble(struct problem *p, enum trouble trouble)
{
    for (size_t i = 0; i < p->x.rows; i++) {
        double *row = p->xs + i * p->x.cols;
        row[1] = trouble == REMOTE_ROW && i == 1 ? 4e5 * sqrt((double)p->x.rows) : row[1];
        row[2] = trouble == REPEATED_COLUMN ? row[0] : trouble == CONSTANT_COLUMN ? 0.1 : row[2];
        row[2] = trouble == LONE_CATEGORY ? i == 2 : row[2];
        p->ys[i] = trouble == PERFECT_FIT        ? row[0] - 2 * row[1]
                   : trouble == CONSTANT_OUTCOME ? 0
                                                 : p->ys[i];
        p->ys[i] += trouble == OUTLIER && i == 0 ? 1e6 : trouble == OFFSETS ? 1e4 : 0;
        row[0] += trouble == OFFSETS ? 1e4 : 0;
        p->ws[i] = trouble == UNCOUNTED_ROWS && i % 3 == 1 ? 0 : p->ws[i];
    }
}

TEST(every_way_of_fitting_agrees_on_degenerate_data)
{
    const size_t rows[] = {3, 4, 12, 60, 700};
    for (uint64_t seed = 0; seed < 4 * COUNT(rows) * TROUBLES; seed++) {
        moose__force_kernels(seed % ISA_COUNT);
        const enum trouble trouble = seed / 4 % TROUBLES;
        struct problem p = problem_new(seed, rows[seed / 4 / TROUBLES], 3);
        struct problem test = problem_new(~seed, 7, 3);
        make_trouble(&p, trouble);
        make_trouble(&test, trouble == REMOTE_ROW ? NONE : trouble);
        check_every_way((struct data){&p.x, &test.x, &p.y, seed & 1 ? &p.weights : NULL,
                                      &(moose_options){.intercept = seed & 2, .adaptive = true},
                                      NULL, TOLERANCE});
        problem_free(&test);
        problem_free(&p);
    }
}

static void check_case(const struct reference_case *loaded)
{
    /* Nine digits, except on the cases where no peer has them. */
    const double digits =
        fmin(promised_digits(loaded, "projected_mse"), promised_digits(loaded, "coefficient"));
    const bool remote = strcmp(loaded->name, "leverage_near_one") == 0;
    check_every_way(
        (struct data){&loaded->x, &loaded->test_x, &loaded->y, NULL,
                      &(moose_options){.intercept = loaded->intercept, .adaptive = true}, NULL,
                      remote ? TOLERANCE : fmax(TOLERANCE, pow(10, -digits))});
}

TEST(every_way_of_fitting_agrees_on_the_hard_cases)
{
    for_each_case(check_case);
}

TEST(a_candidate_s_fit_is_the_fit_to_its_columns)
{
    struct problem p = problem_new(5, 80, 5);
    const moose_matrix narrow = {p.xs + 1, 80, 2, 5, 2};
    moose_search *search = NULL;
    moose_candidates *candidates = NULL;
    moose_fit *fit = NULL;
    assert_ok(moose_search_new(MOOSE_STRATEGY_LIST, &search));
    assert_ok(moose_search_add_candidate(search, (size_t[]){3, 1}, 2));
    assert_ok(moose_candidates_new(&p.x, &p.y, &p.weights, search, NULL, &candidates));
    assert_ok(
        moose_candidates_fit(candidates, 0, &p.x, &p.y, &p.weights, WITH(.adaptive = true), &fit));
    moose_fit *expected = fit_of(&narrow, &p.y, &p.weights, WITH(.adaptive = true));
    const double *b = coefficients_of(expected);
    const double *se = moose_model_standard_errors(moose_fit_model(expected));
    assert_values(coefficients_of(fit), 1e-12, b[0], 0, b[1], 0, b[2], 0);
    assert_values(moose_model_standard_errors(moose_fit_model(fit)), 1e-12, se[0], NAN, se[1], NAN,
                  se[2], NAN);
    assert_int_equal(moose_fit_flags(fit), 0);
    assert_close(moose_fit_f_p_value(fit), moose_fit_f_p_value(expected), 1e-9);
    FOR_ALL_FOUR_ESTIMATORS
    {
        moose_projection *found = projection_of(fit, &p.x, NULL, estimator);
        moose_projection *wanted = projection_of(expected, &narrow, NULL, estimator);
        assert_close(moose_projection_mse(found), moose_projection_mse(wanted), 1e-11);
        moose_projection_free(found);
        moose_projection_free(wanted);
    }
    moose_fit_free(expected);
    moose_fit_free(fit);
    moose_candidates_free(candidates);
    moose_search_free(search);
    problem_free(&p);
}

TEST(a_smoother_with_a_regression_s_hat_projects_as_the_regression_does)
{
    const size_t n = 300;
    struct problem p = problem_new(8, n, 2);
    moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, NULL);
    double *elements = doubles(n * n);
    const moose_matrix hat = {elements, n, n, (ptrdiff_t)n, 1};
    moose_smoother *smoother = NULL;
    assert_ok(moose_model_hat(moose_fit_model(fit), &p.x, &p.x, &p.weights, NULL, elements, n * n));
    assert_ok(moose_smoother_new_matrix(&hat, &p.y, &p.weights, NULL, &smoother));
    assert_close(moose_smoother_r2(smoother), moose_fit_r2(fit), TOLERANCE);
    FOR_EACH_ESTIMATOR
    {
        moose_projection *wanted = projection_of(fit, &p.x, &p.weights, estimator);
        moose_projection *found = NULL;
        assert_ok(moose_smoother_project(smoother, &hat, &p.weights, estimator, NULL, &found));
        /* Beyond the features' range, a smoother judges the growth by their leave-one-out spread.
         */
        assert_all_close(moose_projection_noise(found), moose_projection_noise(wanted), n,
                         estimator == MOOSE_ESTIMATOR_SHRUNK ? 1e-4 : TOLERANCE);
        assert_all_close(moose_projection_estimation(found), moose_projection_estimation(wanted), n,
                         TOLERANCE);
        moose_projection_free(found);
        moose_projection_free(wanted);
    }
    moose_smoother_free(smoother);
    free(elements);
    moose_fit_free(fit);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_fitting_agrees_on_degenerate_data),
        cmocka_unit_test(every_way_of_fitting_agrees_on_the_hard_cases),
        cmocka_unit_test(a_candidate_s_fit_is_the_fit_to_its_columns),
        cmocka_unit_test(a_smoother_with_a_regression_s_hat_projects_as_the_regression_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
