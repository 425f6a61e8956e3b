#include "support/cases.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"
#include "support/textbook.h"

#include <stdio.h>

static double sum_of_parts(const moose_projection *projection)
{
    double sum = 0;
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_NOISE_SHIFT; part++) {
        sum += moose_projection_part(projection, part);
    }
    return sum;
}

TEST(a_small_line_has_its_exact_projection)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    moose_projection *projection = projection_of(fit, MATRIX(1, 5), NULL, MOOSE_ESTIMATOR_ROHLFS);
    assert_close(moose_projection_mse(projection), 5181.0 / 1750, 1e-15);
    assert_close(moose_projection_part(projection, MOOSE_PART_TRAINING), 0.72, 1e-15);
    assert_close(sum_of_parts(projection), 5181.0 / 1750, 1e-15);
    assert_nan(moose_projection_part(projection, (moose_part)0));
    assert_int_equal(moose_projection_extrapolated_rows(projection), 1);
    moose_projection_free(projection);

    projection = projection_of(fit, MATRIX(1, 5), NULL, MOOSE_ESTIMATOR_CLASSICAL);
    assert_close(moose_projection_mse(projection), 1.2 * 2.1, 1e-15);
    assert_close(moose_projection_r2(projection), 1 - 2.52 / (1.2 + 2.4 * 2.4 - 1.32), 1e-14);
    assert_nan(moose_projection_test_r2(projection));
    moose_projection_free(projection);

    /* Two rows, each 1 from their mean: half the noise, and the slope squared less its variance. */
    projection = projection_of(fit, MATRIX(1, 8, 10), NULL, MOOSE_ESTIMATOR_CLASSICAL);
    assert_close(moose_projection_test_r2(projection), 1 - 7.44 / (0.6 + 0.64 - 0.12), 1e-13);
    moose_projection_free(projection);

    projection = projection_of(fit, LINE_X, NULL, MOOSE_ESTIMATOR_ROHLFS);
    assert_close(moose_projection_mse(projection), moose_fit_fixed_design_mse(fit), 1e-15);
    assert_close(1 + moose_projection_part(projection, MOOSE_PART_SPECIALIZED_TRAINING), 1, 1e-15);
    assert_close(1 + moose_projection_part(projection, MOOSE_PART_NOISE_SHIFT), 1, 1e-15);
    assert_int_equal(moose_projection_extrapolated_rows(projection), 0);
    moose_projection_free(projection);
    moose_fit_free(fit);

    fit = fit_of(LINE_X, LINE_Y, VECTOR(1, 1, 1, 1, 10), NULL);
    projection = projection_of(fit, MATRIX(1, 5), VECTOR(1), MOOSE_ESTIMATOR_ROHLFS);
    assert_close(moose_projection_noise(projection)[0], 1.649915, 1e-6);
    assert_close(moose_projection_estimation(projection)[0], 0.257476, 2e-6);
    moose_projection_free(projection);
    moose_fit_free(fit);
}

TEST(a_negative_projection_keeps_its_terms_and_reports_nan)
{
    moose_fit *fit = fit_of(LINE_X, VECTOR(1, -1, 0, 0, 0), NULL, NULL);
    moose_projection *projection = projection_of(fit, MATRIX(1, 5), NULL, MOOSE_ESTIMATOR_ROHLFS);
    double lower = 0;
    double upper = 0;
    assert_close(moose_projection_noise(projection)[0] + moose_projection_estimation(projection)[0],
                 -1347.0 / 3500, 1e-14);
    assert_nan(moose_projection_mse(projection));
    assert_nan(moose_projection_r2(projection));
    assert_true(moose_projection_flags(projection) & MOOSE_FLAG_NEGATIVE_MSE);
    assert_int_equal(moose_projection_negative_rows(projection), 1);
    assert_ok(moose_projection_mse_interval(projection, 0.95, &lower, &upper));
    assert_true(isnan(lower) && isnan(upper));
    moose_projection_free(projection);
    moose_fit_free(fit);
}

TEST(degenerate_fits_project_zero_or_nan)
{
    moose_fit *fits[] = {fit_of(MATRIX(1, 0, 1), VECTOR(1, 3), NULL, NULL),
                         fit_of(LINE_X, VECTOR(0.1, 0.1, 0.1, 0.1, 0.1), NULL, NULL),
                         fit_of(LINE_X, VECTOR(0.1, 0.4, 0.7, 1.0, 1.3), NULL, NULL),
                         fit_of(MATRIX(1, 0, 0, 0, 1), VECTOR(1, 2, 3, 10), NULL, NULL)};
    FOR_EACH_ESTIMATOR
    {
        moose_projection *projections[COUNT(fits)];
        for (size_t f = 0; f < COUNT(fits); f++) {
            projections[f] = projection_of(fits[f], MATRIX(1, 1), NULL, estimator);
        }
        assert_values(moose_projection_predictions(projections[0]), 1e-15, 3);
        assert_nan(moose_projection_mse(projections[0]));
        assert_int_equal(moose_projection_flags(projections[0]), MOOSE_FLAG_NO_RESIDUAL_DF);
        assert_true(moose_projection_mse(projections[1]) == 0);
        assert_nan(moose_projection_r2(projections[1]));
        assert_int_equal(moose_projection_flags(projections[1]), MOOSE_FLAG_CONSTANT_OUTCOME);
        assert_close(moose_projection_mse(projections[2]), 0, 1e-30);
        /* The lone row borrows the variance, 1, for its noise and for its coefficient's. */
        assert_close(moose_projection_mse(projections[3]), 2, 1e-13);
        for (size_t f = 0; f < COUNT(fits); f++) {
            moose_projection_free(projections[f]);
        }
    }
    for (size_t f = 0; f < COUNT(fits); f++) {
        moose_fit_free(fits[f]);
    }
}

enum {
    ROWS = 61,
    TEST_ROWS = 19,
    COLS = 5
};

/* Rohlfs's sums over the training rows, from the hat matrix itself. */
static void check_against_hat(bool intercept, bool weighted, double ridge)
{
    struct problem p = problem_new(1, ROWS, COLS);
    struct problem test = problem_new(2, TEST_ROWS, COLS);
    const moose_vector *weights = weighted ? &p.weights : NULL;
    double penalty[COLS * COLS] = {0};
    for (size_t j = 0; j < COLS; j++) {
        penalty[j * (COLS + 1)] = ridge;
    }
    struct textbook book = textbook_new(&p.x, &p.y, weights, intercept, penalty);
    struct textbook with_constant = textbook_new(&p.x, &p.y, weights, true, penalty);
    moose_fit *fit =
        fit_of(&p.x, &p.y, weights, &(moose_options){.intercept = intercept, .ridge = ridge});
    moose_projection *projection =
        projection_of(fit, &test.x, weighted ? &test.weights : NULL, MOOSE_ESTIMATOR_ROHLFS);

    double s[ROWS];
    double hat[TEST_ROWS][ROWS];
    double averaging[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        double variance = 1 - 2 * book.leverage[i];
        textbook_hat_row(&book, &p.x, i, averaging);
        for (size_t l = 0; l < ROWS; l++) {
            variance += pow(averaging[l], 2) * (double)(book.weights[i] / book.weights[l]);
        }
        s[i] = (double)book.weights[i] * pow(book.residuals[i], 2) / variance;
    }
    double expected[4][TEST_ROWS] = {{0}};
    double error = 0;
    double total_weight = 0;
    for (size_t j = 0; j < TEST_ROWS; j++) {
        const double w = weighted ? test.ws[j] : 1;
        textbook_hat_row(&book, &test.x, j, hat[j]);
        textbook_hat_row(&with_constant, &test.x, j, averaging);
        expected[0][j] = textbook_predict(&book, &test.x, j);
        for (size_t i = 0; i < ROWS; i++) {
            const double square = pow(hat[j][i], 2) / (double)book.weights[i];
            expected[1][j] += w * square;
            expected[2][j] += averaging[i] * s[i] / w;
            expected[3][j] += square * s[i];
        }
        error += w * (expected[2][j] + expected[3][j]);
        total_weight += w;
    }
    assert_all_close(moose_projection_predictions(projection), expected[0], TEST_ROWS, 1e-13);
    assert_all_close(moose_projection_leverage(projection), expected[1], TEST_ROWS, 1e-13);
    assert_all_close(moose_projection_noise(projection), expected[2], TEST_ROWS, 1e-12);
    assert_all_close(moose_projection_estimation(projection), expected[3], TEST_ROWS, 1e-12);
    assert_close(moose_projection_mse(projection), error / total_weight, 1e-12);
    assert_close(sum_of_parts(projection), error / total_weight, 1e-12);

    double actual[TEST_ROWS * ROWS];
    assert_ok(
        moose_model_hat(moose_fit_model(fit), &test.x, &p.x, weights, NULL, actual, COUNT(actual)));
    assert_all_close(actual, (const double *)hat, COUNT(actual), 1e-13);
    assert_ok(moose_model_predict(moose_fit_model(fit), &test.x, NULL, actual, TEST_ROWS));
    assert_all_close(actual, expected[0], TEST_ROWS, 1e-13);

    moose_projection_free(projection);
    moose_fit_free(fit);
    textbook_free(&with_constant);
    textbook_free(&book);
    problem_free(&test);
    problem_free(&p);
}

TEST(rohlfs_matches_the_hat_matrix_with_any_intercept_weights_and_penalty)
{
    FOR_EACH_KERNEL
    {
        for (unsigned choice = 0; choice < 8; choice++) {
            check_against_hat(choice & 1, choice & 2, choice & 4 ? 30 : 0);
        }
    }
}

TEST(a_block_of_the_hat_matrix_in_sample_has_the_leverage_on_its_diagonal)
{
    const size_t n = 600;
    struct problem p = problem_new(3, n, 3);
    p.ws[5] = 0;
    moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, NULL);
    double *hat = doubles(n * n);
    assert_ok(moose_model_hat(moose_fit_model(fit), &p.x, &p.x, &p.weights, NULL, hat, n * n));
    for (size_t i = 0; i < n; i++) {
        assert_close(hat[i * (n + 1)], moose_fit_leverage(fit)[i], 1e-13);
    }
    assert_fails(moose_model_hat(moose_fit_model(fit), MATRIX(3, 1, 2, 3), MATRIX(3, 1, NAN, 3),
                                 NULL, NULL, hat, 1),
                 MOOSE_ERROR_VALUE, "in train, x[0][1] is NaN");
    assert_fails(moose_model_hat(moose_fit_model(fit), &p.x, &p.x, NULL, NULL, hat, 5),
                 MOOSE_ERROR_SHAPE, "room for 5 values but there are 360000");
    free(hat);
    moose_fit_free(fit);
    problem_free(&p);
}

static const double *find(const struct stored *stored, const char *name, const char *quantity,
                          size_t *count)
{
    char key[64];
    (void)snprintf(key, sizeof key, "%s %s", name, quantity);
    return stored_find(stored, key, count);
}

static void check_shrunk(const struct stored *stored, const char *name, const moose_matrix *x,
                         const moose_vector *y, const moose_matrix *test)
{
    moose_fit *fit = fit_of(x, y, NULL, NULL);
    for (moose_estimator e = MOOSE_ESTIMATOR_CLASSICAL; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        moose_projection *projection = projection_of(fit, test, NULL, e);
        /* Row by row, so that a noisy row does not excuse a quiet one. */
        for (size_t j = 0; e == MOOSE_ESTIMATOR_SHRUNK && j < test->rows; j++) {
            assert_close(moose_projection_noise(projection)[j],
                         find(stored, name, "noise", NULL)[j], 1e-11);
            assert_close(moose_projection_estimation(projection)[j],
                         find(stored, name, "estimation", NULL)[j], 1e-11);
        }
        const double *expected =
            find(stored, name, "intervals", NULL) + (e == MOOSE_ESTIMATOR_SHRUNK ? 2 : 0);
        double ends[2];
        assert_ok(moose_projection_mse_interval(projection, 0.95, &ends[0], &ends[1]));
        assert_close(ends[0], expected[0], 1e-11);
        assert_close(ends[1], expected[1], 1e-11);
        moose_projection_free(projection);
    }
    moose_fit_free(fit);
}

TEST(the_shrunk_estimator_and_the_interval_match_the_reference)
{
    struct stored stored;
    assert_true(stored_read(TEST_DATA "/projection/shrunk.csv", &stored));
    const char *const names[] = {"diabetes", "macrodata", "first", "second", "fan"};
    FOR_EACH_KERNEL
    {
        for (size_t c = 0; c < COUNT(names); c++) {
            struct reference_case real;
            if (case_read(names[c], &real)) {
                check_shrunk(&stored, names[c], &real.x, &real.y, &real.test_x);
                case_free(&real);
                continue;
            }
            moose_vector y = {.stride = 1};
            moose_matrix x = {.col_stride = 1};
            y.data = find(&stored, names[c], "y", &y.size);
            x.data = find(&stored, names[c], "x", &x.cols);
            x.rows = y.size;
            x.row_stride = (ptrdiff_t)(x.cols /= x.rows);
            moose_matrix test = x;
            test.data = find(&stored, names[c], "test", &test.rows);
            test.rows /= x.cols;
            check_shrunk(&stored, names[c], &x, &y, &test);
        }
    }
    stored_free(&stored);
}

/* The noise is known: its variance is exp(0.8 x) / w. */
static double noise_error(const moose_projection *projection, const struct problem *test)
{
    double sum = 0;
    for (size_t j = 0; j < test->x.rows; j++) {
        const double truth = exp(0.8 * test->xs[j * test->x.cols]) / test->ws[j];
        assert_true(moose_projection_noise(projection)[j] > 0);
        sum += fabs(log(moose_projection_noise(projection)[j] / truth));
    }
    return sum / (double)test->x.rows;
}

TEST(shrunk_noise_follows_the_truth_with_weights_no_intercept_or_a_penalty)
{
    struct problem p = problem_new(4, 5000, 4);
    struct problem test = problem_new(5, 200, 4);
    uint64_t seed = 6;
    for (size_t i = 0; i < p.x.rows; i++) {
        p.ys[i] = p.xs[4 * i + 3] + exp(0.4 * p.xs[4 * i]) * draw_normal(&seed) / sqrt(p.ws[i]);
    }
    const moose_options *settings[] = {NULL, WITHOUT_INTERCEPT, WITH(.ridge = 5)};
    for (size_t s = 0; s < COUNT(settings); s++) {
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, settings[s]);
        moose_projection *shrunk =
            projection_of(fit, &test.x, &test.weights, MOOSE_ESTIMATOR_SHRUNK);
        moose_projection *classical =
            projection_of(fit, &test.x, &test.weights, MOOSE_ESTIMATOR_CLASSICAL);
        assert_true(noise_error(shrunk, &test) < 0.2 && noise_error(classical, &test) > 0.6);
        moose_projection_free(classical);
        moose_projection_free(shrunk);
        moose_fit_free(fit);
    }
    problem_free(&test);
    problem_free(&p);
}

TEST(a_tiny_penalty_a_common_weight_or_an_explicit_constant_changes_no_projection)
{
    struct problem p = problem_new(7, 400, 4);
    const moose_matrix slopes = {p.xs, 400, 3, 4, 1};
    const moose_vector sevens = {VALUES(7), 400, 0};
    for (size_t i = 0; i < 400; i++) {
        p.xs[4 * i + 3] = 1;
    }
    moose_fit *plain = fit_of(&slopes, &p.y, NULL, NULL);
    moose_fit *others[] = {fit_of(&slopes, &p.y, NULL, WITH(.ridge = 1e-11)),
                           fit_of(&slopes, &p.y, &sevens, NULL),
                           fit_of(&p.x, &p.y, NULL, WITHOUT_INTERCEPT)};
    for (size_t o = 0; o < COUNT(others); o++) {
        FOR_EACH_ESTIMATOR
        {
            moose_projection *pair[] = {projection_of(plain, &slopes, NULL, estimator),
                                        projection_of(others[o], o == 2 ? &p.x : &slopes,
                                                      o == 1 ? &sevens : NULL, estimator)};
            double results[2][3];
            for (size_t i = 0; i < 2; i++) {
                results[i][0] = moose_projection_r2(pair[i]);
                assert_ok(
                    moose_projection_mse_interval(pair[i], 0.9, &results[i][1], &results[i][2]));
            }
            assert_all_close(results[1], results[0], 3, 1e-11);
            assert_all_close(moose_projection_noise(pair[1]), moose_projection_noise(pair[0]), 400,
                             1e-11);
            moose_projection_free(pair[0]);
            moose_projection_free(pair[1]);
        }
        moose_fit_free(others[o]);
    }
    moose_fit_free(plain);
    problem_free(&p);
}

TEST(a_lone_constant_column_gives_the_shrunk_estimator_no_feature)
{
    struct problem p = problem_new(10, 200, 1);
    for (size_t i = 0; i < p.x.rows; i++) {
        p.ys[i] = exp(p.xs[i]);
    }
    moose_fit *fit =
        fit_of(&(moose_matrix){VALUES(3), 200, 1, 0, 0}, &p.y, &p.weights, WITHOUT_INTERCEPT);
    moose_projection *projection =
        projection_of(fit, MATRIX(1, 7), VECTOR(1), MOOSE_ESTIMATOR_SHRUNK);
    assert_close(moose_projection_noise(projection)[0], moose_model_variance(moose_fit_model(fit)),
                 1e-15);
    moose_projection_free(projection);
    moose_fit_free(fit);
    problem_free(&p);
}

static void describe(const moose_projection *projection, double facts[9])
{
    facts[0] = moose_projection_mse(projection);
    facts[1] = moose_projection_r2(projection);
    facts[2] = moose_projection_part(projection, MOOSE_PART_NOISE_SHIFT);
    facts[3] = (double)moose_projection_observations(projection);
    facts[4] = (double)moose_projection_negative_rows(projection);
    facts[5] = (double)moose_projection_extrapolated_rows(projection);
    assert_ok(moose_projection_mse_interval(projection, 0.95, &facts[6], &facts[7]));
    facts[8] = moose_projection_test_r2(projection);
}

TEST(saved_and_merged_shards_equal_the_whole_sample)
{
    struct problem p = problem_new(8, 60, 6);
    struct problem test = problem_new(9, 900, 6);
    moose_fit *fit = fit_of(&p.x, &p.y, NULL, NULL);
    const moose_matrix shards[] = {matrix_rows(&test.x, 0, 301), matrix_rows(&test.x, 301, 599)};
    FOR_EACH_ESTIMATOR
    {
        moose_projection *all[5] = {projection_of(fit, &test.x, NULL, estimator),
                                    projection_of(fit, &shards[0], NULL, estimator),
                                    projection_of(fit, &shards[1], NULL, estimator)};
        char buffer[1024];
        size_t size = 0;
        double facts[2][9];
        assert_ok(moose_projection_save(all[2], buffer, sizeof buffer, &size));
        assert_ok(moose_projection_load(buffer, size, &all[3]));
        assert_ok(moose_projection_merge(all[1], all[3], &all[4]));
        describe(all[0], facts[0]);
        describe(all[4], facts[1]);
        assert_all_close(facts[1], facts[0], 9, 1e-15);
        assert_int_equal(moose_projection_estimator(all[4]), estimator);
        assert_int_equal(moose_projection_rows(all[4]), 0);
        assert_null(moose_projection_noise(all[4]));
        assert_fails(moose_projection_intervals(all[4], MOOSE_INTERVAL_PREDICTION, 0.9, facts[0],
                                                facts[1], 0),
                     MOOSE_ERROR_STATE, "no rows");
        for (size_t i = 0; i < COUNT(all); i++) {
            moose_projection_free(all[i]);
        }
    }
    moose_fit_free(fit);
    problem_free(&test);
    problem_free(&p);
}

TEST(bad_test_samples_and_unrelated_projections_are_refused)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    moose_fit *other = fit_of(LINE_X, VECTOR(1, 3, 2, 5, 5), NULL, NULL);
    const moose_model *model = moose_fit_model(fit);
    moose_projection *out = NULL;
    double value = 0;
    FOR_EACH_ESTIMATOR
    {
        assert_fails(moose_projection_new(model, MATRIX(1, 1, NAN), NULL, estimator, NULL, &out),
                     MOOSE_ERROR_VALUE, "x[1][0] is NaN");
        assert_fails(moose_projection_new(model, MATRIX(1, 1e200), NULL, estimator, NULL, &out),
                     MOOSE_ERROR_RANGE, "beyond a double");
        assert_fails(moose_projection_new(model, MATRIX(1, 1), VECTOR(-1), estimator, NULL, &out),
                     MOOSE_ERROR_VALUE, "weights[0] is negative");
        assert_fails(moose_projection_new(model, MATRIX(1, 1), VECTOR(0), estimator, NULL, &out),
                     MOOSE_ERROR_SHAPE, "no row has a positive weight");
        assert_fails(moose_projection_new(model, MATRIX(2, 1, 2), NULL, estimator, NULL, &out),
                     MOOSE_ERROR_SHAPE, "x has 2 columns but the model has 1 predictors");
    }
    assert_fails(moose_projection_new(model, LINE_X, NULL, (moose_estimator)0, NULL, &out),
                 MOOSE_ERROR_ARGUMENT, "0 is not an estimator");
    assert_fails(moose_model_predict(model, MATRIX(1, INFINITY), NULL, &value, 1),
                 MOOSE_ERROR_VALUE, "x[0][0] is infinite");

    moose_projection *made[] = {projection_of(fit, MATRIX(1, 5), NULL, MOOSE_ESTIMATOR_ROHLFS),
                                projection_of(fit, LINE_X, NULL, MOOSE_ESTIMATOR_SHRUNK),
                                projection_of(other, LINE_X, NULL, MOOSE_ESTIMATOR_ROHLFS)};
    assert_fails(moose_projection_merge(made[0], made[1], &out), MOOSE_ERROR_MISMATCH,
                 "estimators");
    assert_fails(moose_projection_merge(made[0], made[2], &out), MOOSE_ERROR_MISMATCH, "models");
    assert_fails(moose_projection_mse_interval(made[0], 95, &value, &value), MOOSE_ERROR_ARGUMENT,
                 "such as 0.95");
    assert_fails(moose_projection_intervals(made[0], (moose_interval)3, 0.9, &value, &value, 1),
                 MOOSE_ERROR_ARGUMENT, "not a kind of interval");
    for (size_t i = 0; i < COUNT(made); i++) {
        moose_projection_free(made[i]);
    }
    moose_fit_free(other);
    moose_fit_free(fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_line_has_its_exact_projection),
        cmocka_unit_test(a_negative_projection_keeps_its_terms_and_reports_nan),
        cmocka_unit_test(degenerate_fits_project_zero_or_nan),
        cmocka_unit_test(rohlfs_matches_the_hat_matrix_with_any_intercept_weights_and_penalty),
        cmocka_unit_test(a_block_of_the_hat_matrix_in_sample_has_the_leverage_on_its_diagonal),
        cmocka_unit_test(the_shrunk_estimator_and_the_interval_match_the_reference),
        cmocka_unit_test(shrunk_noise_follows_the_truth_with_weights_no_intercept_or_a_penalty),
        cmocka_unit_test(
            a_tiny_penalty_a_common_weight_or_an_explicit_constant_changes_no_projection),
        cmocka_unit_test(a_lone_constant_column_gives_the_shrunk_estimator_no_feature),
        cmocka_unit_test(saved_and_merged_shards_equal_the_whole_sample),
        cmocka_unit_test(bad_test_samples_and_unrelated_projections_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
