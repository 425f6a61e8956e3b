/* Inference and influence, against values stored from R (tests/data/inference.R). */
#include "linalg/distributions.h"
#include "support/cases.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <stdio.h>

enum {
    ROWS = 40,
    COLS = 4,
    TEST_ROWS = 5
};

struct comparison {
    struct stored stored;
    const char *name;
    double values[ROWS * (COLS + 1)];
};

/* Element by element, since p-values and covariances span many magnitudes. */
static void assert_like_r(const struct comparison *c, const char *quantity)
{
    char key[64];
    size_t count = 0;
    (void)snprintf(key, sizeof key, "%s %s", c->name, quantity);
    const double *expected = stored_find(&c->stored, key, &count);
    if (count == 0 || correct_digits(c->values, expected, count) < 10) {
        fail_msg("%s has %.1f digits", key, correct_digits(c->values, expected, count));
    }
}

static void check_tests(struct comparison *c, const moose_fit *fit, const moose_matrix *test)
{
    const moose_model *model = moose_fit_model(fit);
    const size_t k = moose_model_size(model);
    assert_ok(moose_model_t_tests(model, c->values, NULL, k));
    assert_like_r(c, "t");
    assert_ok(moose_model_t_tests(model, NULL, c->values, k));
    assert_like_r(c, "p");
    assert_ok(moose_model_intervals(model, 0.9, c->values, c->values + k, k));
    assert_like_r(c, "intervals");
    assert_ok(moose_model_covariance(model, c->values, k * k));
    assert_like_r(c, "covariance");
    const double scalars[] = {
        moose_fit_r2(fit),        moose_fit_adjusted_r2(fit),    moose_fit_f_statistic(fit),
        moose_fit_f_p_value(fit), moose_fit_log_likelihood(fit), moose_fit_aic(fit),
        moose_fit_bic(fit)};
    memcpy(c->values, scalars, sizeof scalars);
    assert_like_r(c, "scalars");

    moose_projection *projection =
        projection_of(fit, test, VECTOR(1, 2, 3, 4, 5), MOOSE_ESTIMATOR_CLASSICAL);
    for (moose_interval kind = MOOSE_INTERVAL_CONFIDENCE; kind <= MOOSE_INTERVAL_PREDICTION;
         kind++) {
        assert_ok(moose_projection_intervals(projection, kind, 0.99, c->values,
                                             c->values + TEST_ROWS, TEST_ROWS));
        assert_like_r(c, kind == MOOSE_INTERVAL_CONFIDENCE ? "confidence" : "prediction");
    }
    moose_projection_free(projection);
}

static void check_rows(struct comparison *c, const moose_fit *fit, const moose_matrix *x,
                       const moose_vector *weights)
{
    static const char *const robust[] = {"hc0", "hc1", "hc2", "hc3"};
    static const char *const measures[] = {"standardised", "studentised", "cook", "dffits"};
    const size_t k = moose_model_size(moose_fit_model(fit));
    for (unsigned i = 0; i < 4; i++) {
        assert_ok(moose_fit_robust_covariance(fit, x, weights, MOOSE_ROBUST_HC0 + i, NULL,
                                              c->values, k * k));
        assert_like_r(c, robust[i]);
        assert_ok(
            moose_fit_influence(fit, weights, MOOSE_INFLUENCE_STANDARDISED + i, c->values, ROWS));
        assert_like_r(c, measures[i]);
    }
    assert_ok(moose_fit_dfbetas(fit, x, weights, NULL, c->values, ROWS * k));
    assert_like_r(c, "dfbetas");
}

TEST(inference_and_influence_match_r)
{
    static const char *const names[] = {"plain", "weighted", "origin"};
    struct comparison c;
    struct reference_case data;
    assert_true(stored_read(TEST_DATA "/inference.csv", &c.stored));
    assert_true(case_read("diabetes", &data));
    data.x.rows = data.y.size = ROWS;
    data.x.cols = data.test_x.cols = COLS;
    data.test_x.rows = TEST_ROWS;
    double ws[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        ws[i] = 1 + (double)(i % 5) / 2;
    }
    const moose_vector given = {ws, ROWS, 1};
    FOR_EACH_KERNEL
    {
        for (size_t n = 0; n < COUNT(names); n++) {
            const moose_vector *weights = n > 0 ? &given : NULL;
            moose_fit *fit = fit_of(&data.x, &data.y, weights, n == 2 ? WITHOUT_INTERCEPT : NULL);
            c.name = names[n];
            check_tests(&c, fit, &data.test_x);
            check_rows(&c, fit, &data.x, weights);
            moose_fit_free(fit);
        }
    }
    case_free(&data);
    stored_free(&c.stored);
}

TEST(tails_and_quantiles_match_r_at_any_degrees_of_freedom)
{
    struct stored stored;
    size_t count = 0;
    assert_true(stored_read(TEST_DATA "/inference.csv", &stored));
    const double *expected = stored_find(&stored, "f log tails", &count);
    const double *given = stored_find(&stored, "f arguments", NULL);
    for (size_t i = 0; i < count; i++, given += 3) {
        const double tail = exp(expected[i]);
        assert_close(fmax(moose__f_p_value(given[0], given[1], given[2]), 1e-300),
                     fmax(tail, 1e-300), 1e-9);
    }
    expected = stored_find(&stored, "t quantiles", &count);
    given = stored_find(&stored, "t arguments", NULL);
    for (size_t i = 0; i < count; i++, given += 2) {
        assert_close(moose__t_quantile(given[0], given[1]), expected[i], 1e-9);
    }
    assert_true(moose__t_p_value(0, 5) == 1 && moose__t_p_value(INFINITY, 5) == 0);
    assert_true(moose__t_quantile(0.95, 1e-5) == INFINITY);
    assert_nan(moose__t_quantile(0.95, 0));
    stored_free(&stored);
}

TEST(tests_are_nan_where_there_is_nothing_to_test)
{
    const moose_matrix two = matrix_rows(LINE_X, 0, 2);
    moose_fit *fits[] = {fit_of(LINE_X, LINE_Y, NULL, WITH(.ridge = 1)),
                         fit_of(LINE_X, VECTOR(0.1, 0.4, 0.7, 1.0, 1.3), NULL, NULL),
                         fit_of(&two, VECTOR(1, 3), NULL, NULL)};
    const uint32_t reasons[] = {MOOSE_FLAG_PENALISED, MOOSE_FLAG_PERFECT_FIT,
                                MOOSE_FLAG_NO_RESIDUAL_DF};
    for (size_t f = 0; f < COUNT(fits); f++) {
        double values[5];
        assert_true(moose_fit_flags(fits[f]) & reasons[f]);
        assert_ok(moose_model_t_tests(moose_fit_model(fits[f]), values, values + 2, 2));
        assert_values(values, 0, NAN, NAN, NAN, NAN);
        assert_nan(moose_fit_f_p_value(fits[f]));
        assert_nan(moose_fit_aic(fits[f]));
        assert_ok(moose_fit_influence(fits[f], NULL, MOOSE_INFLUENCE_DFFITS, values,
                                      moose_fit_rows(fits[f])));
        assert_values(values, 0, NAN, NAN);
        moose_fit_free(fits[f]);
    }
    moose_fit *mean = fit_of(&(moose_matrix){.rows = 5}, LINE_Y, NULL, NULL);
    assert_nan(moose_fit_f_statistic(mean));
    assert_int_equal(moose_fit_flags(mean), MOOSE_FLAG_NO_PREDICTORS);
    moose_fit_free(mean);
}

TEST(uncounted_rows_and_lone_rows_have_no_influence_measure)
{
    const moose_matrix *x = MATRIX(1, 0, 0, 0, 1, NAN, 0);
    const moose_vector *weights = VECTOR(1, 1, 1, 1, 0, 1);
    moose_fit *fit = fit_of(x, VECTOR(1, 2, 3, 10, 0, 2), weights, NULL);
    double values[12];
    assert_ok(moose_fit_influence(fit, weights, MOOSE_INFLUENCE_STANDARDISED, values, 6));
    assert_values(values, 1e-15, -M_SQRT2, 0, M_SQRT2, NAN, NAN, 0);
    assert_ok(moose_fit_dfbetas(fit, x, weights, NULL, values, 12));
    assert_values(values + 6, 1e-15, NAN, NAN, NAN, NAN, 0, 0);
    assert_ok(moose_fit_robust_covariance(fit, x, weights, MOOSE_ROBUST_HC0, NULL, values, 4));
    assert_values(values, 1e-15, 0.125, -0.125, -0.125, 0.125);
    assert_ok(moose_fit_robust_covariance(fit, x, weights, MOOSE_ROBUST_HC3, NULL, values, 4));
    assert_values(values, 0, NAN, NAN, NAN, NAN);

    assert_fails(moose_fit_influence(fit, NULL, MOOSE_INFLUENCE_DFFITS, values, 6),
                 MOOSE_ERROR_MISMATCH, "weights are not those");
    assert_fails(moose_fit_influence(fit, weights, (moose_influence)5, values, 6),
                 MOOSE_ERROR_ARGUMENT, "not a measure");
    assert_fails(moose_fit_robust_covariance(fit, x, weights, (moose_robust)0, NULL, values, 4),
                 MOOSE_ERROR_ARGUMENT, "not a kind");
    moose_fit_free(fit);
}

TEST(a_wild_outlier_is_studentised_by_the_other_rows)
{
    /* The others are the line, with variance 1.2; at x = 5 it predicts 5.4, with leverage 1.1. */
    moose_fit *fit = fit_of(MATRIX(1, 0, 1, 2, 3, 4, 5), VECTOR(1, 3, 2, 5, 4, 1e9), NULL, NULL);
    double values[6];
    assert_ok(moose_fit_influence(fit, NULL, MOOSE_INFLUENCE_STUDENTISED, values, 6));
    assert_close(values[5], (1e9 - 5.4) / sqrt(1.2 * 2.1), 1e-6);
    moose_fit_free(fit);
}

TEST(fine_noise_on_a_large_offset_is_not_a_perfect_fit)
{
    const double t = 1.7e12;
    moose_fit *fit = fit_of(MATRIX(1, t, t + 1, t + 2, t + 3, t + 4),
                            VECTOR(1e-4, 1 + 3e-4, 2 + 2e-4, 3 + 5e-4, 4 + 4e-4), NULL, NULL);
    assert_int_equal(moose_fit_flags(fit), 0);
    assert_close(moose_fit_rss(fit), 3.6e-8, 1e-10);
    moose_fit_free(fit);
}

TEST(standard_errors_survive_units_whose_variances_do_not)
{
    moose_fit *fit = fit_of(MATRIX(1, 0, 1e-200, 2e-200, 3e-200, 4e-200), LINE_Y, NULL, NULL);
    double covariance[4];
    assert_close(moose_model_standard_errors(moose_fit_model(fit))[1], sqrt(0.12) * 1e200, 1e-14);
    assert_fails(moose_model_covariance(moose_fit_model(fit), covariance, 4), MOOSE_ERROR_RANGE,
                 "variance of coefficient 1");
    moose_fit_free(fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inference_and_influence_match_r),
        cmocka_unit_test(tails_and_quantiles_match_r_at_any_degrees_of_freedom),
        cmocka_unit_test(tests_are_nan_where_there_is_nothing_to_test),
        cmocka_unit_test(uncounted_rows_and_lone_rows_have_no_influence_measure),
        cmocka_unit_test(a_wild_outlier_is_studentised_by_the_other_rows),
        cmocka_unit_test(fine_noise_on_a_large_offset_is_not_a_perfect_fit),
        cmocka_unit_test(standard_errors_survive_units_whose_variances_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
