/* Ridge regression through the options, against the dense hat matrix. */
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"
#include "support/textbook.h"

TEST(the_intercept_is_not_penalised)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, WITH(.ridge = 10));
    assert_values(coefficients_of(fit), 1e-15, 2.2, 0.4);
    assert_close(moose_fit_df(fit, MOOSE_DF_TRACE), 1.5, 1e-15);
    assert_close(moose_fit_press(fit), 10.509167, 1e-7);
    assert_close(moose_fit_gcv(fit), 2.122449, 1e-7);
    assert_int_equal(moose_fit_flags(fit), MOOSE_FLAG_PENALISED);
    moose_fit_free(fit);
}

/* H'H, in coordinates scaled by the weights. */
static double *hat_square(const struct textbook *book, const struct problem *p)
{
    const size_t n = book->rows;
    double *row = doubles(n);
    double *square = doubles(n * n);
    for (size_t i = 0; i < n; i++) {
        textbook_hat_row(book, &p->x, i, row);
        for (size_t ab = 0; ab < n * n; ab++) {
            square[ab] +=
                row[ab / n] * row[ab % n] * p->ws[i] / sqrt(p->ws[ab / n] * p->ws[ab % n]);
        }
    }
    free(row);
    return square;
}

static void assert_like_dense(const struct problem *p, const moose_options *options,
                              const double *penalty, double tolerance)
{
    const size_t n = p->x.rows;
    struct textbook book = textbook_new(&p->x, &p->y, &p->weights, options->intercept, penalty);
    moose_fit *fit = fit_of(&p->x, &p->y, &p->weights, options);
    assert_all_close(coefficients_of(fit), book.coefficients, book.size, tolerance);
    assert_all_close(moose_fit_leverage(fit), book.leverage, n, tolerance);
    assert_all_close(moose_fit_residuals(fit), book.residuals, n, tolerance);

    double *square = hat_square(&book, p);
    double trace = 0;
    double variance_df = 0;
    double fourth = 0;
    for (size_t a = 0; a < n; a++) {
        trace += book.leverage[a];
        variance_df += square[a * n + a];
        for (size_t b = 0; b < n; b++) {
            fourth += pow(square[a * n + b], 2);
        }
    }
    const double expected[] = {trace, variance_df, 2 * trace - variance_df,
                               variance_df * variance_df / fourth,
                               (double)n - 2 * trace + variance_df};
    for (moose_df kind = MOOSE_DF_TRACE; kind <= MOOSE_DF_RESIDUAL; kind++) {
        assert_close(moose_fit_df(fit, kind), expected[kind - 1], tolerance);
    }

    /* The last coefficient is linear in y, so its variance is a sum over the rows. */
    const size_t k = book.size;
    double variance = 0;
    for (size_t i = 0; i < n; i++) {
        long double loading = 0;
        for (size_t a = 0; a < k; a++) {
            loading += book.inverse[(k - 1) * k + a] * book.design[i * k + a];
        }
        variance += (double)(loading * loading) * p->ws[i] * moose_fit_rss(fit) / expected[4];
    }
    double *covariance = doubles(k * k);
    assert_ok(moose_model_covariance(moose_fit_model(fit), covariance, k * k));
    assert_close(covariance[k * k - 1], variance, tolerance);
    assert_close(moose_model_standard_errors(moose_fit_model(fit))[k - 1], sqrt(variance),
                 tolerance);
    free(covariance);
    free(square);
    moose_fit_free(fit);
    textbook_free(&book);
}

static double column_scale(const struct problem *p, size_t j, bool intercept)
{
    double sums[3] = {0};
    for (size_t i = 0; i < p->x.rows; i++) {
        for (int power = 0; power < 3; power++) {
            sums[power] += p->ws[i] * pow(p->xs[i * p->x.cols + j], power);
        }
    }
    return sqrt(sums[2] / sums[0] - intercept * pow(sums[1] / sums[0], 2));
}

/* The penalty is the identity, or sums the squared differences of neighbouring coefficients. */
static void check_settings(const struct problem *p, double ridge, unsigned choice)
{
    const bool intercept = choice & 1;
    const bool standardise = choice & 2;
    const bool differences = choice & 4;
    const size_t cols = p->x.cols;
    double *penalty = doubles(cols * cols);
    for (size_t j = 0; j < cols; j++) {
        penalty[j * cols + j] = differences ? (j > 0) + (j + 1 < cols) : 1;
        if (differences && j > 0) {
            penalty[j * cols + j - 1] = penalty[(j - 1) * cols + j] = -1;
        }
    }
    moose_options *options = NULL;
    const moose_matrix view = {penalty, cols, cols, (ptrdiff_t)cols, 1};
    assert_ok(moose_options_new(&options));
    assert_ok(moose_options_set_intercept(options, intercept));
    assert_ok(moose_options_set_ridge(options, ridge));
    assert_ok(moose_options_set_standardise(options, standardise));
    assert_ok(moose_options_set_penalty_matrix(options, &view));
    assert_ok(moose_options_set_penalty_matrix(options, differences ? &view : NULL));
    for (size_t ab = 0; ab < cols * cols; ab++) {
        penalty[ab] *= ridge;
        if (standardise && penalty[ab] != 0) {
            penalty[ab] *=
                column_scale(p, ab / cols, intercept) * column_scale(p, ab % cols, intercept);
        }
    }
    assert_like_dense(p, options, penalty, 1e-9);
    moose_options_free(options);
    free(penalty);
}

TEST(every_setting_matches_the_dense_hat_matrix)
{
    struct problem tall = problem_new(1, 50, 6);
    struct problem wide = problem_new(2, 15, 45);
    struct problem repeated = problem_new(3, 30, 3);
    for (size_t i = 0; i < 30; i++) {
        repeated.xs[3 * i + 1] = repeated.xs[3 * i];
    }
    for (unsigned choice = 0; choice < 8; choice++) {
        check_settings(&tall, 4, choice);
        check_settings(&tall, 1e5, choice);
        check_settings(&wide, 0.3, choice);
        check_settings(&repeated, 1e-3, choice);
    }
    problem_free(&repeated);
    problem_free(&wide);
    problem_free(&tall);
}

/* As the penalty vanishes with more columns than rows, I - H tends to a multiple of one matrix, and
 * the variance estimate to a limit. */
TEST(a_nearly_interpolating_fit_keeps_its_variance_as_does_a_stream)
{
    struct problem p = problem_new(4, 20, 60);
    struct problem test = problem_new(5, 9, 60);
    double results[2][4];
    for (size_t i = 0; i < 2; i++) {
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, WITH(.ridge = i ? 1e-7 : 1e-3));
        results[i][0] = moose_model_variance(moose_fit_model(fit));
        FOR_EACH_ESTIMATOR
        {
            moose_projection *projection = projection_of(fit, &test.x, NULL, estimator);
            results[i][estimator] = moose_projection_mse(projection);
            moose_projection_free(projection);
        }
        moose_fit_free(fit);
    }
    assert_all_close(results[1], results[0], 4, 1e-4);

    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(60, WITH(.ridge = 1e-7), &stream));
    while (moose_stream_fit(stream) == NULL) {
        assert_ok(moose_stream_feed(stream, &p.x, &p.y, &p.weights, NULL));
        assert_ok(moose_stream_end_pass(stream));
    }
    assert_close(moose_model_variance(moose_fit_model(moose_stream_fit(stream))), results[1][0],
                 1e-6);
    moose_stream_free(stream);
    problem_free(&test);
    problem_free(&p);
}

TEST(a_strong_penalty_does_not_let_a_skewed_outcome_predict_its_own_noise)
{
    struct problem p = problem_new(6, 2000, 5);
    for (size_t i = 0; i < p.x.rows; i++) {
        p.ys[i] = i % 10 == 0;
    }
    for (int power = 3; power < 10; power++) {
        moose_fit *fit = fit_of(&p.x, &p.y, NULL, WITH(.ridge = pow(10, power)));
        moose_projection *projection = projection_of(fit, &p.x, NULL, MOOSE_ESTIMATOR_SHRUNK);
        assert_close(moose_projection_mse(projection), 0.09, 0.01);
        moose_projection_free(projection);
        moose_fit_free(fit);
    }
    problem_free(&p);
}

TEST(a_constant_column_has_no_scale_to_standardise_and_is_dependent)
{
    moose_fit *fit = fit_of(MATRIX(2, 0.1, 0, 0.1, 1, 0.1, 2, 0.1, 3, 0.1, 4), LINE_Y, NULL,
                            WITH(.ridge = 5, .standardise = true));
    assert_values(coefficients_of(fit), 1e-15, 2.2, 0, 0.4);
    assert_true(moose_model_dependent(moose_fit_model(fit))[1]);
    moose_fit_free(fit);
}

TEST(bad_penalties_are_refused)
{
    moose_options *options = NULL;
    moose_fit *fit = NULL;
    const moose_matrix *x = MATRIX(2, 0, 1, 1, 0, 2, 0, 3, 1, 4, 0);
    assert_ok(moose_options_new(&options));
    assert_fails(moose_options_set_ridge(options, -1), MOOSE_ERROR_ARGUMENT, "penalty is -1");
    assert_fails(moose_options_set_ridge(options, NAN), MOOSE_ERROR_ARGUMENT, "finite");
    assert_fails(moose_options_set_penalty_matrix(options, x), MOOSE_ERROR_SHAPE, "5 rows but 2");
    assert_fails(moose_options_set_penalty_matrix(options, MATRIX(2, 1, 0, 1, 1)),
                 MOOSE_ERROR_VALUE, "penalty[1][0] differs");
    assert_fails(moose_options_set_penalty_matrix(options, MATRIX(1, NAN)), MOOSE_ERROR_VALUE,
                 "penalty[0][0] is NaN");
    assert_ok(moose_options_set_ridge(options, 1));
    const moose_matrix *indefinite[] = {MATRIX(2, 1, 2, 2, 1), MATRIX(2, 1, 0, 0, -1),
                                        MATRIX(2, 0, 1, 1, 0)};
    for (size_t i = 0; i < COUNT(indefinite); i++) {
        assert_ok(moose_options_set_penalty_matrix(options, indefinite[i]));
        assert_fails(moose_fit_new(x, LINE_Y, NULL, options, &fit), MOOSE_ERROR_VALUE,
                     "semidefinite");
    }
    assert_fails(moose_fit_new(LINE_X, LINE_Y, NULL, options, &fit), MOOSE_ERROR_SHAPE,
                 "2 columns but x has 1");
    assert_fails(
        moose_fit_new(MATRIX(1, 0, 1e-200, 3e-200), VECTOR(1, 2, 4), NULL, WITH(.ridge = 1), &fit),
        MOOSE_ERROR_RANGE, "penalty");
    moose_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_intercept_is_not_penalised),
        cmocka_unit_test(every_setting_matches_the_dense_hat_matrix),
        cmocka_unit_test(a_nearly_interpolating_fit_keeps_its_variance_as_does_a_stream),
        cmocka_unit_test(a_strong_penalty_does_not_let_a_skewed_outcome_predict_its_own_noise),
        cmocka_unit_test(a_constant_column_has_no_scale_to_standardise_and_is_dependent),
        cmocka_unit_test(bad_penalties_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
