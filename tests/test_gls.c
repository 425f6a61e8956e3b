#include "support/cases.h"
#include "support/check.h"
#include "support/dense_smoother.h"
#include "support/draws.h"
#include "support/settings.h"

enum {
    ROWS = 30,
    COLS = 3,
    SIZE = COLS + 1
};

static double *ar1_matrix(size_t n, double correlation)
{
    double *matrix = doubles(n * n);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            matrix[i * n + j] = pow(correlation, fabs((double)i - (double)j));
        }
    }
    return matrix;
}

static moose_status try_gls(const struct problem *data, const double *covariance,
                            const moose_options *options, moose_smoother **gls)
{
    const size_t n = data->y.size;
    return moose_smoother_new_gls(&data->x, &data->y, &data->weights,
                                  &(moose_matrix){covariance, n, n, (ptrdiff_t)n, 1}, options, gls);
}

static double design_at(const struct problem *data, size_t i, size_t j)
{
    return j == 0 ? 1 : data->xs[i * COLS + j - 1];
}

/* From the normal equations. `errors` is the covariance, weights included. */
struct reference {
    double errors[ROWS][ROWS], precision[ROWS][ROWS], hat[ROWS][ROWS];
    double weights[ROWS], residuals[ROWS];
};

static void solve_reference(const struct problem *data, const double *covariance,
                            struct reference *ref)
{
    long double a[ROWS][ROWS], inverse[ROWS][ROWS] = {{0}};
    long double normal[SIZE][SIZE] = {{0}}, right[SIZE][ROWS] = {{0}};
    for (size_t pair = 0; pair < (size_t)ROWS * ROWS; pair++) {
        const size_t i = pair / ROWS, j = pair % ROWS;
        a[i][j] = ref->errors[i][j] = covariance[pair] / sqrt(data->ws[i] * data->ws[j]);
        inverse[i][j] = i == j;
    }
    solve_dense((long double *)a, ROWS, (long double *)inverse, ROWS);
    for (size_t pair = 0; pair < (size_t)ROWS * ROWS; pair++) {
        const size_t i = pair / ROWS, j = pair % ROWS;
        ref->precision[i][j] = (double)inverse[i][j];
        for (size_t r = 0; r < SIZE; r++) {
            right[r][j] += design_at(data, i, r) * inverse[i][j];
            for (size_t c = 0; c < SIZE; c++) {
                normal[r][c] += design_at(data, i, r) * inverse[i][j] * design_at(data, j, c);
            }
        }
    }
    solve_dense((long double *)normal, SIZE, (long double *)right, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        ref->weights[i] = 1 / ref->errors[i][i];
        ref->residuals[i] = data->ys[i];
        for (size_t j = 0; j < ROWS; j++) {
            ref->hat[i][j] = 0;
            for (size_t r = 0; r < SIZE; r++) {
                ref->hat[i][j] += (double)(design_at(data, i, r) * right[r][j]);
            }
            ref->residuals[i] -= ref->hat[i][j] * data->ys[j];
        }
    }
}

static void assert_gls_matches(const moose_smoother *gls, const struct problem *data,
                               const double *covariance)
{
    struct reference ref;
    solve_reference(data, covariance, &ref);
    assert_fit_matches(gls,
                       &(struct dense_smoother){ROWS, (double *)ref.hat, data->ys, ref.weights});
    double rss = 0, residual_df = 0, spread[ROWS] = {0};
    for (size_t pair = 0; pair < (size_t)ROWS * ROWS; pair++) {
        const size_t a = pair / ROWS, b = pair % ROWS;
        rss += ref.residuals[a] * ref.precision[a][b] * ref.residuals[b];
        for (size_t i = 0; i < ROWS; i++) {
            residual_df += ref.weights[i] * ((i == a) - ref.hat[i][a]) * ref.errors[a][b] *
                           ((i == b) - ref.hat[i][b]);
            spread[i] += ref.hat[i][a] * ref.errors[a][b] * ref.hat[i][b];
        }
    }
    double variance = NAN;
    assert_ok(moose_smoother_variance(gls, NULL, &variance));
    assert_close(variance, rss / (ROWS - SIZE), 1e-9);
    assert_close(smoother_df(gls, MOOSE_DF_RESIDUAL), residual_df, 1e-9);
    assert_close(moose_smoother_cp(gls, variance), SIZE, 1e-9);

    moose_projection *projection = NULL;
    assert_ok(
        moose_smoother_project(gls, &data->x, NULL, MOOSE_ESTIMATOR_CLASSICAL, NULL, &projection));
    assert_all_close(moose_projection_predictions(projection), moose_smoother_fitted(gls), ROWS,
                     1e-9);
    double leverage[ROWS] = {0}; /* at the mean weight */
    for (size_t pair = 0; pair < (size_t)ROWS * ROWS; pair++) {
        leverage[pair / ROWS] += spread[pair / ROWS] * ref.weights[pair % ROWS] / ROWS;
    }
    assert_all_close(moose_projection_leverage(projection), leverage, ROWS, 1e-9);
    assert_close(moose_projection_estimation(projection)[3], variance * spread[3], 1e-9);
    double parts = 0;
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_NOISE_SHIFT; part++) {
        parts += moose_projection_part(projection, part);
    }
    assert_close(parts, moose_projection_mse(projection), 1e-9);
    moose_projection_free(projection);
}

TEST(every_quantity_equals_the_dense_formulas)
{
    const double correlations[] = {-0.8, 0, 0.5, 0.999};
    for (size_t c = 0; c < COUNT(correlations); c++) {
        struct problem data = problem_new(c, ROWS, COLS);
        double *covariance = ar1_matrix(ROWS, correlations[c]);
        moose_smoother *gls = NULL;
        assert_ok(
            moose_smoother_new_ar1(&data.x, &data.y, &data.weights, correlations[c], NULL, &gls));
        assert_gls_matches(gls, &data, covariance);
        moose_smoother_free(gls);
        for (size_t i = 0; i < (size_t)ROWS * ROWS; i++) {
            covariance[i] += (double)((i / ROWS % 3) * (i % ROWS % 3));
        }
        assert_ok(try_gls(&data, covariance, NULL, &gls));
        assert_gls_matches(gls, &data, covariance);
        moose_smoother_free(gls);
        free(covariance);
        problem_free(&data);
    }
}

/* The refit's prediction is corrected by the regression of this row's error on the others'. */
TEST(leave_one_out_equals_refitting_and_a_gap_keeps_its_place_in_time)
{
    struct problem data = problem_new(5, ROWS, COLS);
    double *covariance = ar1_matrix(ROWS, 0.6);
    struct reference ref;
    solve_reference(&data, covariance, &ref);
    moose_smoother *gls = NULL;
    assert_ok(try_gls(&data, covariance, NULL, &gls));
    for (size_t i = 0; i < ROWS; i++) {
        const double weight = data.ws[i];
        data.ws[i] = 0;
        moose_smoother *refit = NULL;
        assert_ok(i % 2
                      ? try_gls(&data, covariance, NULL, &refit)
                      : moose_smoother_new_ar1(&data.x, &data.y, &data.weights, 0.6, NULL, &refit));
        double error = 0;
        for (size_t j = 0; j < ROWS; j++) {
            error += ref.precision[i][j] / ref.precision[i][i] * moose_smoother_residuals(refit)[j];
        }
        assert_close(moose_smoother_loo_residuals(gls)[i], error, 1e-9);
        moose_smoother_free(refit);
        data.ws[i] = weight;
    }
    moose_smoother_free(gls);
    free(covariance);
    problem_free(&data);
}

TEST(it_agrees_with_statsmodels)
{
    struct stored peer;
    assert_true(stored_read(TEST_DATA "/smoothers/gls.csv", &peer));
    const moose_matrix x = {stored_find(&peer, "x", NULL), 20, 3, 3, 1};
    const moose_vector y = {stored_find(&peer, "y", NULL), 20, 1};
    const moose_matrix covariance = {stored_find(&peer, "covariance", NULL), 20, 20, 20, 1};
    const char *names[][4] = {
        {"dense_coefficients", "dense_standard_errors", "dense_variance", "dense_fitted"},
        {"ar1_coefficients", "ar1_standard_errors", "ar1_variance", "ar1_fitted"}};
    for (size_t ar1 = 0; ar1 < 2; ar1++) {
        moose_smoother *gls = NULL;
        double variance = NAN;
        assert_ok(ar1 ? moose_smoother_new_ar1(&x, &y, NULL, 0.7, NULL, &gls)
                      : moose_smoother_new_gls(&x, &y, NULL, &covariance, NULL, &gls));
        assert_ok(moose_smoother_variance(gls, NULL, &variance));
        const double *ours[] = {moose_smoother_coefficients(gls),
                                moose_smoother_standard_errors(gls), &variance,
                                moose_smoother_fitted(gls)};
        for (size_t q = 0; q < COUNT(ours); q++) {
            size_t count = 0;
            const double *theirs = stored_find(&peer, names[ar1][q], &count);
            assert_all_close(ours[q], theirs, count, 1e-12);
        }
        moose_smoother_free(gls);
    }
    stored_free(&peer);
}

TEST(without_correlation_it_is_least_squares_at_any_width)
{
    const size_t shapes[][2] = {{20, 0}, {20, 3}, {3, 2}, {530, 5}};
    for (size_t trial = 0; trial < 2 * COUNT(shapes); trial++) {
        const size_t n = shapes[trial / 2][0];
        struct problem data = problem_new(trial, n, shapes[trial / 2][1]);
        const moose_options options = {.intercept = trial % 2};
        double *identity = ar1_matrix(n, 0);
        moose_smoother *gls = NULL;
        moose_fit *fit = NULL;
        assert_ok(try_gls(&data, identity, &options, &gls));
        assert_ok(moose_fit_new(&data.x, &data.y, &data.weights, &options, &fit));
        const moose_model *model = moose_fit_model(fit);
        const size_t size = moose_smoother_size(gls);
        assert_int_equal(size, moose_model_size(model));
        assert_all_close(moose_smoother_coefficients(gls), moose_model_coefficients(model), size,
                         1e-11);
        assert_all_close(moose_smoother_standard_errors(gls), moose_model_standard_errors(model),
                         size, 1e-11);
        assert_all_close(moose_smoother_loo_residuals(gls), moose_fit_loo_residuals(fit), n, 1e-11);
        assert_close(moose_smoother_gcv(gls), moose_fit_gcv(fit), 1e-11);
        moose_smoother_free(gls);
        moose_fit_free(fit);
        free(identity);
        problem_free(&data);
    }
}

/* The sizes end at, just after and well beyond the edges of panels and blocks. */
TEST(a_chain_read_in_pieces_equals_its_dense_covariance)
{
    const size_t shapes[][2] = {{128, 2}, {129, 2}, {130, 3}, {255, 7}, {513, 1}, {700, 30}};
    for (size_t trial = 0; trial < COUNT(shapes); trial++) {
        const size_t n = shapes[trial][0];
        struct problem data = problem_new(trial, n, shapes[trial][1]);
        for (size_t i = 0; i < n && n > 600; i += 1 + i % 5) {
            data.ws[i] = 0;
        }
        const moose_options options = {.intercept = trial % 3};
        double *covariance = ar1_matrix(n, 0.95);
        moose_smoother *dense = NULL;
        moose_smoother *chain = NULL;
        assert_ok(try_gls(&data, covariance, &options, &dense));
        assert_ok(moose_smoother_new_ar1(&data.x, &data.y, &data.weights, 0.95, &options, &chain));
        assert_all_close(moose_smoother_fitted(chain), moose_smoother_fitted(dense), n, 1e-10);
        assert_all_close(moose_smoother_leverage(chain), moose_smoother_leverage(dense), n, 1e-10);
        assert_all_close(moose_smoother_loo_residuals(chain), moose_smoother_loo_residuals(dense),
                         n, 1e-10);
        assert_close(moose_smoother_gcv(chain), moose_smoother_gcv(dense), 1e-10);
        for (moose_df kind = MOOSE_DF_TRACE; kind <= MOOSE_DF_RESIDUAL; kind++) {
            assert_close(smoother_df(chain, kind), smoother_df(dense, kind), 1e-10);
        }
        moose_smoother_free(chain);
        moose_smoother_free(dense);
        free(covariance);
        problem_free(&data);
    }
}

TEST(one_time_in_two_units_gives_the_fit_of_one_column)
{
    const double plain[] = {0, 1, 2, 3, 4};
    const moose_vector y = {(double[]){1, 3, 2, 5, 4}, 5, 1};
    double x[6][2];
    for (size_t i = 0; i < 6; i++) {
        x[i][0] = 1.7e9 + (double)i;
        x[i][1] = x[i][0] / 3600 + (i == 5);
    }
    moose_smoother *one = NULL, *two = NULL;
    assert_ok(
        moose_smoother_new_ar1(&(moose_matrix){plain, 5, 1, 1, 1}, &y, NULL, 0.5, NULL, &one));
    assert_ok(moose_smoother_new_ar1(&(moose_matrix){(double *)x, 5, 2, 2, 1}, &y, NULL, 0.5, NULL,
                                     &two));
    assert_int_equal(moose_smoother_flags(two), MOOSE_FLAG_DEPENDENT_COLUMNS);
    assert_all_close(moose_smoother_loo_residuals(two), moose_smoother_loo_residuals(one), 5,
                     1e-12);
    assert_close(moose_smoother_coefficients(two)[1], moose_smoother_coefficients(one)[1], 1e-12);
    assert_close(moose_smoother_coefficients(two)[2], 0, 0);
    assert_nan(moose_smoother_standard_errors(two)[2]);
    moose_projection *projection = NULL;
    assert_ok(moose_smoother_project(two, &(moose_matrix){(double *)x, 6, 2, 2, 1}, NULL,
                                     MOOSE_ESTIMATOR_CLASSICAL, NULL, &projection));
    assert_close(moose_projection_predictions(projection)[4], moose_smoother_fitted(one)[4], 1e-12);
    assert_int_equal(moose_projection_inestimable_rows(projection), 1);
    moose_projection_free(projection);
    moose_smoother_free(one);
    moose_smoother_free(two);
}

TEST(bad_input_is_refused_by_name)
{
    struct problem data = problem_new(6, 3, 1);
    moose_smoother *gls = NULL;
    const struct {
        double covariance[9];
        const char *message;
    } cases[] = {{{1, 0, 0, 0, -1, 0, 0, 0, 1}, "covariance[1][1] is -1"},
                 {{1, 0, 0, 0, 1, 0, NAN, 0, 1}, "covariance[2][0] is not finite"},
                 {{1, 0.5, 0, 0, 1, 0, 0, 0, 1}, "covariance[0][1] differs"},
                 {{1, 0, 1, 0, 1, 0, 1, 0, 1}, "before row 2"},
                 {{1, 2, 0, 2, 1, 0, 0, 0, 1}, "not positive definite"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        assert_fails(try_gls(&data, cases[c].covariance, NULL, &gls), MOOSE_ERROR_VALUE,
                     cases[c].message);
    }
    assert_fails(moose_smoother_new_gls(&data.x, &data.y, NULL, &data.x, NULL, &gls),
                 MOOSE_ERROR_SHAPE, "covariance is 3 by 1 but y has 3 rows");
    assert_fails(moose_smoother_new_ar1(&data.x, &data.y, NULL, 1, NULL, &gls),
                 MOOSE_ERROR_ARGUMENT, "correlation is 1");
    assert_fails(moose_smoother_new_ar1(&data.x, &data.y, NULL, 0, WITH(.ridge = 1), &gls),
                 MOOSE_ERROR_ARGUMENT, "ridge");
    problem_free(&data);
}

TEST(a_matrix_asymmetric_by_rounding_gives_the_fit_of_its_symmetric_part)
{
    struct problem data = problem_new(11, ROWS, COLS);
    double *covariance = ar1_matrix(ROWS, 0.99);
    moose_smoother *exact = NULL, *rounded = NULL;
    moose_options *options = NULL;
    const moose_matrix penalty = {covariance, ROWS, ROWS, ROWS, 1};
    assert_ok(moose_options_new(&options));
    assert_ok(try_gls(&data, covariance, NULL, &exact));
    uint64_t seed = 12;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < i; j++) {
            const double error = 1e-7 * draw_normal(&seed);
            covariance[i * ROWS + j] += error;
            covariance[j * ROWS + i] -= error;
        }
    }
    assert_ok(try_gls(&data, covariance, NULL, &rounded));
    assert_all_close(moose_smoother_coefficients(rounded), moose_smoother_coefficients(exact), SIZE,
                     1e-11);
    assert_ok(moose_options_set_penalty_matrix(options, &penalty));
    assert_close(options->penalty_matrix[1], 0.99, 1e-15);
    assert_close(options->penalty_matrix[ROWS], 0.99, 1e-15);
    moose_smoother_free(rounded);

    covariance[1] -= 1e-4;
    assert_fails(try_gls(&data, covariance, NULL, &rounded), MOOSE_ERROR_VALUE,
                 "covariance[0][1] differs");
    assert_fails(moose_options_set_penalty_matrix(options, &penalty), MOOSE_ERROR_VALUE,
                 "penalty[1][0] differs");
    moose_options_free(options);
    moose_smoother_free(exact);
    free(covariance);
    problem_free(&data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_quantity_equals_the_dense_formulas),
        cmocka_unit_test(leave_one_out_equals_refitting_and_a_gap_keeps_its_place_in_time),
        cmocka_unit_test(it_agrees_with_statsmodels),
        cmocka_unit_test(without_correlation_it_is_least_squares_at_any_width),
        cmocka_unit_test(a_chain_read_in_pieces_equals_its_dense_covariance),
        cmocka_unit_test(one_time_in_two_units_gives_the_fit_of_one_column),
        cmocka_unit_test(a_matrix_asymmetric_by_rounding_gives_the_fit_of_its_symmetric_part),
        cmocka_unit_test(bad_input_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
