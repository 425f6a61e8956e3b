/* The estimated correlation of AR(1) errors, and forecasts, against dense matrices. */
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <stdio.h>

enum {
    COLS = 2,
    SIZE = COLS + 1,
    AHEAD = 12
};

static struct problem series(uint64_t seed, size_t rows, double step)
{
    struct problem p = problem_new(seed, rows, COLS);
    double error = draw_normal(&seed);
    for (size_t i = 0; i < rows; i++) {
        error = step * error + sqrt(1 - step * step) * draw_normal(&seed);
        p.xs[i * COLS + 1] = (double)i;
        p.ys[i] = 2 + p.xs[i * COLS] + 0.1 * (double)i + error / sqrt(p.ws[i]);
    }
    return p;
}

static struct problem rows_of(const struct problem *p, size_t first, size_t count)
{
    return (struct problem){.x = matrix_rows(&p->x, first, count),
                            .y = vector_rows(&p->y, first, count),
                            .weights = vector_rows(&p->weights, first, count)};
}

static moose_smoother *estimated(struct problem p)
{
    moose_smoother *s = NULL;
    assert_ok(moose_smoother_new_ar1_estimated(&p.x, &p.y, &p.weights, NULL, &s));
    return s;
}

static moose_projection *forecast(const moose_smoother *s, struct problem p, bool known)
{
    moose_projection *projection = NULL;
    assert_ok(moose_smoother_forecast(s, &p.x, known ? &p.y : NULL, &p.weights, NULL, &projection));
    return projection;
}

/* Minus twice the restricted log-likelihood: the pivots of [C, X, y]'s bordered matrix. */
static double dense_deviance(const struct problem *p, double step)
{
    size_t index[256] = {0};
    size_t n = 0;
    for (size_t i = 0; i < p->x.rows; i++) {
        index[n] = i;
        n += p->ws[i] > 0;
    }
    const size_t size = n + SIZE + 1;
    double *a = doubles(size * size);
    for (size_t i = 0; i < n; i++) {
        const size_t t = index[i];
        const double border[] = {1, p->xs[t * COLS], p->xs[t * COLS + 1], p->ys[t]};
        for (size_t j = 0; j < size; j++) {
            a[i * size + j] = a[j * size + i] = j < n
                                                    ? pow(step, fabs((double)t - (double)index[j]))
                                                    : sqrt(p->ws[t]) * border[j - n];
        }
    }
    double deviance = 0;
    for (size_t l = 0; l < size; l++) {
        deviance += (l + 1 < size ? 1 : (double)(n - SIZE)) * log(fabs(a[l * size + l]));
        for (size_t i = l + 1; i < size; i++) {
            for (size_t j = l + 1; j < size; j++) {
                a[i * size + j] -= a[i * size + l] / a[l * size + l] * a[l * size + j];
            }
        }
    }
    free(a);
    return deviance;
}

TEST(the_estimate_has_the_greatest_restricted_likelihood)
{
    const double steps[] = {-0.9, -0.3, 0, 0.5, 0.9, 0.999};
    for (size_t s = 0; s < 2 * COUNT(steps); s++) {
        struct problem p = series(s, s == 6 ? 140 : 50, steps[s / 2]);
        for (size_t i = 1; s % 2 && i + 1 < p.x.rows; i++) {
            p.ws[i] = i % 7 == 3 || i / 4 == 5 ? 0 : p.ws[i];
        }
        moose__force_kernels(s % ISA_COUNT);
        moose_smoother *fit = estimated(p);
        moose_smoother *given = NULL;
        const double step = moose_smoother_correlation(fit);
        const double most = 1 - 1 / (double)p.x.rows;
        const double least = dense_deviance(&p, step);
        for (int point = -8; point <= 10; point++) {
            const double other = point <= 8 ? most * point / 8 : step + 2e-5 * (point - 9.5);
            assert_true(fabs(other) > most || dense_deviance(&p, other) > least - 1e-10);
        }
        assert_ok(moose_smoother_new_ar1(&p.x, &p.y, &p.weights, step, NULL, &given));
        assert_all_close(moose_smoother_coefficients(fit), moose_smoother_coefficients(given), SIZE,
                         0);
        moose_smoother_free(given);
        moose_smoother_free(fit);
        problem_free(&p);
    }
}

TEST(offsets_and_dependent_columns_change_no_forecast)
{
    struct problem p = series(1, 3000 + AHEAD, 0.8);
    struct problem wider = problem_new(1, p.x.rows, 3);
    for (size_t i = 0; i < p.x.rows; i++) {
        wider.xs[3 * i] = p.xs[COLS * i];
        wider.xs[3 * i + 1] = 1.7e9 + 60 * (double)i;
        wider.xs[3 * i + 2] = i == 3003 ? 0 : wider.xs[3 * i + 1] / 3600;
        wider.ys[i] = p.ys[i] + 1e4;
        wider.ws[i] = 8 * p.ws[i];
    }
    moose_smoother *fits[] = {estimated(rows_of(&p, 0, 3000)), estimated(rows_of(&wider, 0, 3000))};
    moose_projection *plain = forecast(fits[0], rows_of(&p, 3000, AHEAD), false);
    moose_projection *hard = forecast(fits[1], rows_of(&wider, 3000, AHEAD), false);
    assert_close(moose_smoother_correlation(fits[1]), moose_smoother_correlation(fits[0]), 1e-6);
    assert_int_equal(moose_projection_inestimable_rows(hard), 1);
    for (size_t i = 0; i < AHEAD; i++) {
        const double lost = i == 3 ? NAN : 0;
        assert_close(moose_projection_predictions(hard)[i] - 1e4,
                     moose_projection_predictions(plain)[i] + lost, 1e-8);
        assert_close(moose_projection_estimation(hard)[i],
                     moose_projection_estimation(plain)[i] + lost, 1e-5);
    }
    moose_projection_free(hard);
    moose_projection_free(plain);
    moose_smoother_free(fits[0]);
    moose_smoother_free(fits[1]);
    problem_free(&wider);
    problem_free(&p);
}

/* Generalised least squares gives the best linear prediction of a row from the others, and a dummy
 * for that row has the variance of its error. */
TEST(a_forecast_is_the_best_linear_prediction_with_its_variance)
{
    enum {
        ROWS = 40
    };
    struct problem p = series(2, ROWS + AHEAD, 0.3);
    p.ws[ROWS - 1] = p.ws[9] = 0;
    const struct problem past = rows_of(&p, 0, ROWS);
    moose_smoother *fit = NULL;
    assert_ok(moose_smoother_new_ar1(&past.x, &past.y, &past.weights, 0.8, NULL, &fit));
    moose_projection *ahead = forecast(fit, rows_of(&p, ROWS, AHEAD), false);
    for (size_t h = 0; h < AHEAD; h++) {
        struct problem all = problem_new(0, ROWS + h + 1, COLS + 1);
        for (size_t i = 0; i <= ROWS + h; i++) {
            memcpy(all.xs + i * (COLS + 1), p.xs + i * COLS, COLS * sizeof(double));
            all.xs[i * (COLS + 1) + COLS] = i == ROWS + h;
            all.ys[i] = i < ROWS ? p.ys[i] : 0;
            all.ws[i] = i < ROWS || i == ROWS + h ? p.ws[i] : 0;
        }
        moose_smoother *dummy = NULL;
        assert_ok(moose_smoother_new_ar1(&all.x, &all.y, &all.weights, 0.8, NULL, &dummy));
        assert_close(moose_projection_predictions(ahead)[h],
                     -moose_smoother_coefficients(dummy)[SIZE], 1e-12);
        assert_close(moose_projection_noise(ahead)[h] + moose_projection_estimation(ahead)[h],
                     pow(moose_smoother_standard_errors(dummy)[SIZE], 2), 1e-11);
        moose_smoother_free(dummy);
        problem_free(&all);
    }
    moose_projection_free(ahead);
    moose_smoother_free(fit);
    problem_free(&p);
}

TEST(known_outcomes_give_forecasts_from_the_last_of_them)
{
    enum {
        ROWS = 60,
        LATER = 700
    };
    struct problem p = series(3, ROWS + LATER, 0.7);
    p.ys[ROWS + 5] = p.ys[ROWS + 6] = NAN;
    p.ws[ROWS + 127] = 0;
    moose_smoother *fit = estimated(rows_of(&p, 0, ROWS));
    moose_projection *ahead = forecast(fit, rows_of(&p, ROWS, LATER), true);
    double *plain = doubles(ROWS + LATER);
    assert_ok(moose_smoother_predict(fit, &p.x, NULL, plain, ROWS + LATER));
    for (size_t i = ROWS, last = ROWS - 1; i < ROWS + LATER; i++) {
        if (p.ws[i] > 0) {
            const double carried = pow(moose_smoother_correlation(fit), (double)(i - last)) *
                                   sqrt(p.ws[last] / p.ws[i]) * (p.ys[last] - plain[last]);
            assert_close(moose_projection_predictions(ahead)[i - ROWS], plain[i] + carried, 1e-12);
            last = isnan(p.ys[i]) ? last : i;
        }
    }
    free(plain);
    moose_projection_free(ahead);
    moose_smoother_free(fit);
    problem_free(&p);
}

/* The second round is given a correlation that is far too low. */
TEST(projected_errors_are_those_that_follow_and_the_interval_covers)
{
    enum {
        ROWS = 200,
        SAMPLES = 600
    };
    for (int given = 0; given < 2; given++) {
        double actual[AHEAD] = {0}, projected[AHEAD] = {0};
        size_t covered = 0;
        for (uint64_t seed = 0; seed < SAMPLES; seed++) {
            struct problem p = series(seed * 7919, ROWS + AHEAD, 0.9);
            const struct problem past = rows_of(&p, 0, ROWS);
            moose_smoother *fit = given ? NULL : estimated(past);
            assert_ok(given
                          ? moose_smoother_new_ar1(&past.x, &past.y, &past.weights, 0.6, NULL, &fit)
                          : MOOSE_OK);
            moose_projection *ahead = forecast(fit, rows_of(&p, ROWS, AHEAD), false);
            double squares = 0, weight = 0, ends[2];
            for (size_t h = 0; h < AHEAD; h++) {
                const double w = p.ws[ROWS + h];
                const double error = p.ys[ROWS + h] - moose_projection_predictions(ahead)[h];
                actual[h] += w * error * error;
                projected[h] +=
                    w * (moose_projection_noise(ahead)[h] + moose_projection_estimation(ahead)[h]);
                squares += w * error * error;
                weight += w;
            }
            assert_ok(moose_projection_mse_interval(ahead, 0.95, ends, ends + 1));
            covered += ends[0] <= squares / weight && squares / weight <= ends[1];
            moose_projection_free(ahead);
            moose_smoother_free(fit);
            problem_free(&p);
        }
        assert_close(projected[0], actual[0], given ? 0.3 : 0.15);
        assert_close(projected[AHEAD - 1], actual[AHEAD - 1], given ? 0.3 : 0.15);
        assert_true(projected[AHEAD - 1] > 2 * projected[0]);
        assert_true((double)covered > (given ? 0.8 : 0.93) * SAMPLES);
    }
}

TEST(without_noise_the_correlation_is_zero_and_bad_calls_are_refused)
{
    moose_smoother *fit = NULL;
    moose_projection *ahead = NULL;
    assert_ok(moose_smoother_new_ar1_estimated(LINE_X, VECTOR(1, 3, 5, 7, 9), NULL, NULL, &fit));
    assert_close(moose_smoother_correlation(fit), 0, 0);
    assert_fails(moose_smoother_forecast(fit, MATRIX(1, 5, NAN), NULL, NULL, NULL, &ahead),
                 MOOSE_ERROR_VALUE, "x[1][0] is NaN");
    assert_fails(moose_smoother_forecast(fit, MATRIX(1, 5), VECTOR(INFINITY), NULL, NULL, &ahead),
                 MOOSE_ERROR_VALUE, "y[0] is infinite");
    assert_fails(moose_smoother_forecast(fit, MATRIX(1, 5), LINE_Y, NULL, NULL, &ahead),
                 MOOSE_ERROR_SHAPE, "y has 5 rows");
    assert_ok(moose_smoother_forecast(fit, MATRIX(1, 5, 6), NULL, NULL, NULL, &ahead));
    assert_values(moose_projection_predictions(ahead), 1e-14, 11, 13);
    moose_projection_free(ahead);
    moose_smoother_free(fit);
    assert_ok(moose_smoother_new_neighbours(LINE_X, LINE_Y, NULL, 2, NULL, &fit));
    assert_nan(moose_smoother_correlation(fit));
    assert_fails(moose_smoother_forecast(fit, LINE_X, NULL, NULL, NULL, &ahead), MOOSE_ERROR_STATE,
                 "AR(1)");
    moose_smoother_free(fit);
}

/* The files hold the fits that this test makes, and the forecast of its two rows. */
TEST(saved_files_forecast_and_test_as_they_did)
{
    const moose_matrix *x = MATRIX(1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    const moose_vector *y = VECTOR(1, 3, 4, 4, 5, 3, 3, 1, 2, 4);
    moose_smoother *fits[2], *splines[2];
    moose_projection *ahead[3];
    double figures[3][3], tests[2][3];
    assert_ok(moose_smoother_new_ar1_estimated(x, y, NULL, NULL, &fits[0]));
    assert_ok(moose_smoother_new_spline(x, y, NULL, 0, MOOSE_PENALTY_GCV, 0, NULL, &splines[0]));
    assert_ok(moose_smoother_load_file(TEST_DATA "/saved/smoother-2-estimated", &fits[1]));
    assert_ok(moose_smoother_load_file(TEST_DATA "/saved/smoother-2-chosen", &splines[1]));
    uint8_t bytes[1024];
    FILE *file = fopen(TEST_DATA "/saved/projection-2-forecast", "rb");
    assert_non_null(file);
    assert_ok(moose_projection_load(bytes, fread(bytes, 1, sizeof bytes, file), &ahead[2]));
    (void)fclose(file);
    for (size_t i = 0; i < 2; i++) {
        assert_ok(moose_smoother_forecast(fits[i], MATRIX(1, 10, 11), NULL, NULL, NULL, &ahead[i]));
        assert_ok(
            moose_smoother_test(splines[i], NULL, NULL, tests[i], tests[i] + 1, tests[i] + 2));
        moose_smoother_free(fits[i]);
        moose_smoother_free(splines[i]);
    }
    for (size_t i = 0; i < 3; i++) {
        figures[i][0] = moose_projection_mse(ahead[i]);
        assert_ok(moose_projection_mse_interval(ahead[i], 0.8, figures[i] + 1, figures[i] + 2));
        assert_all_close(figures[i], figures[0], 3, 1e-5);
        moose_projection_free(ahead[i]);
    }
    assert_all_close(tests[1], tests[0], 3, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_estimate_has_the_greatest_restricted_likelihood),
        cmocka_unit_test(offsets_and_dependent_columns_change_no_forecast),
        cmocka_unit_test(a_forecast_is_the_best_linear_prediction_with_its_variance),
        cmocka_unit_test(known_outcomes_give_forecasts_from_the_last_of_them),
        cmocka_unit_test(projected_errors_are_those_that_follow_and_the_interval_covers),
        cmocka_unit_test(without_noise_the_correlation_is_zero_and_bad_calls_are_refused),
        cmocka_unit_test(saved_files_forecast_and_test_as_they_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
