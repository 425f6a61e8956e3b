/* Dependent columns, and columns that only seem so. */
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

TEST(a_repeated_column_changes_nothing_but_what_can_be_predicted)
{
    moose_fit *fit = fit_of(MATRIX(2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4), LINE_Y, NULL, NULL);
    const moose_model *model = moose_fit_model(fit);
    assert_int_equal(rank_of(fit), 2);
    assert_values(coefficients_of(fit), 1e-15, 1.4, 0.8, 0);
    assert_values(moose_model_standard_errors(model), 1e-15, sqrt(0.72), sqrt(0.12), NAN);
    assert_memory_equal(moose_model_dependent(model), ((bool[]){false, false, true}), 3);
    assert_close(moose_fit_press(fit), 9.05739795918, 1e-12);
    assert_close(moose_fit_cp(fit, 1.2), 2, 1e-15);
    assert_int_equal(moose_fit_flags(fit), MOOSE_FLAG_DEPENDENT_COLUMNS);
    double values[9];
    assert_ok(moose_model_covariance(model, values, 9));
    assert_values(values, 1e-15, 0.72, -0.24, NAN, -0.24, 0.12, NAN, NAN, NAN, NAN);
    assert_ok(moose_model_predict(model, MATRIX(2, 5, 5, 5, 6), NULL, values, 2));
    assert_values(values, 1e-15, 5.4, NAN);

    moose_projection *projection =
        projection_of(fit, MATRIX(2, 5, 5, 5, 6), NULL, MOOSE_ESTIMATOR_ROHLFS);
    assert_values(moose_projection_predictions(projection), 1e-15, 5.4, NAN);
    assert_values(moose_projection_leverage(projection), 1e-15, 1.1, NAN);
    assert_nan(moose_projection_noise(projection)[1]);
    assert_nan(moose_projection_mse(projection));
    assert_int_equal(moose_projection_inestimable_rows(projection), 1);
    assert_int_equal(moose_projection_flags(projection), MOOSE_FLAG_NOT_ESTIMABLE);
    moose_projection_free(projection);

    projection = projection_of(fit, MATRIX(2, 5, 5, 5, 6), VECTOR(1, 0), MOOSE_ESTIMATOR_ROHLFS);
    assert_close(moose_projection_mse(projection), 5181.0 / 1750, 1e-14);
    moose_projection_free(projection);
    moose_fit_free(fit);
}

TEST(a_row_of_weight_zero_outside_the_span_has_no_fitted_value)
{
    moose_fit *fit =
        fit_of(MATRIX(2, 0, 0, 1, 0, 2, 0, 3, 0, 4, 1), LINE_Y, VECTOR(1, 0, 1, 1, 0), NULL);
    assert_values(moose_fit_fitted(fit), 1e-15, 9.0 / 14, 26.0 / 14, 43.0 / 14, 60.0 / 14, NAN);
    assert_nan(moose_fit_residuals(fit)[4]);
    moose_fit_free(fit);
}

TEST(a_constant_outcome_fitted_by_a_column_of_ones_has_no_projected_r2)
{
    const moose_matrix *x = MATRIX(2, 1, 0, 1, 1, 1, 2, 1, 3, 1, 4);
    moose_fit *fit = fit_of(x, VECTOR(0.1, 0.1, 0.1, 0.1, 0.1), NULL, WITHOUT_INTERCEPT);
    FOR_EACH_ESTIMATOR
    {
        moose_projection *projection = projection_of(fit, x, NULL, estimator);
        assert_int_equal(moose_projection_flags(projection), MOOSE_FLAG_CONSTANT_OUTCOME);
        moose_projection_free(projection);
    }
    moose_fit_free(fit);
}

TEST(timestamps_and_mixed_units_have_full_rank)
{
    const double t = 1.7e9;
    moose_fit *fit = fit_of(MATRIX(1, t, t + 1, t + 2, t + 3, t + 4), LINE_Y, NULL, NULL);
    assert_close(coefficients_of(fit)[1], 0.8, 1e-15);
    assert_values(moose_fit_leverage(fit), 1e-15, 0.6, 0.3, 0.2, 0.3, 0.6);
    moose_fit_free(fit);

    fit = fit_of(MATRIX(2, 0, 1, 1e7, 0, 2e7, 0, 3e7, 1, 4e7, 0), LINE_Y, NULL, NULL);
    assert_close(coefficients_of(fit)[1], 0.872727e-7, 1e-6);
    assert_close(coefficients_of(fit)[2], 0.727273, 1e-6);
    moose_fit_free(fit);
}

TEST(one_time_in_two_units_is_one_column_at_any_length)
{
    for (size_t n = 5; n <= 500000; n *= 10) {
        struct problem p = problem_new(n, n, 2);
        for (size_t i = 0; i < n; i++) {
            p.xs[2 * i] = 1.7e9 + 0.1 * (double)(i % 5);
            p.xs[2 * i + 1] = p.xs[2 * i] / 3600;
        }
        moose_fit *fit = fit_of(&p.x, &p.y, NULL, NULL);
        assert_int_equal(rank_of(fit), 2);
        const double later = 1.8e9;
        moose_projection *projection =
            projection_of(fit, MATRIX(2, later, later / 3600, 1.7e9, 1.7e9 / 3600 + 1), NULL,
                          MOOSE_ESTIMATOR_SHRUNK);
        assert_true(fabs(moose_projection_predictions(projection)[0]) < INFINITY);
        assert_nan(moose_projection_predictions(projection)[1]);
        moose_projection_free(projection);
        moose_fit_free(fit);
        problem_free(&p);
    }
}

/* The columns that `kept` lists give the same fit as all of them. */
static void assert_like_kept(const struct problem *p, const size_t *kept, size_t count,
                             const moose_vector *weights, bool intercept, double tolerance)
{
    const moose_options options = {.intercept = intercept};
    const size_t n = p->x.rows;
    double *fewer = doubles(n * count);
    for (size_t e = 0; e < n * count; e++) {
        fewer[e] = p->xs[e / count * p->x.cols + kept[e % count]];
    }
    const moose_matrix x = {fewer, n, count, (ptrdiff_t)count, 1};
    moose_fit *clean = fit_of(&x, &p->y, weights, &options);
    moose_fit *full = fit_of(&p->x, &p->y, weights, &options);
    assert_int_equal(rank_of(clean), count + intercept);
    assert_int_equal(rank_of(full), count + intercept);
    for (size_t j = 0; j < count; j++) {
        assert_close(coefficients_of(full)[intercept + kept[j]],
                     coefficients_of(clean)[intercept + j], 100 * tolerance);
    }
    assert_all_close(moose_fit_leverage(full), moose_fit_leverage(clean), n, tolerance);
    FOR_EACH_ESTIMATOR
    {
        moose_projection *expected = projection_of(clean, &x, weights, estimator);
        moose_projection *actual = projection_of(full, &p->x, weights, estimator);
        assert_close(moose_projection_mse(actual), moose_projection_mse(expected), tolerance);
        assert_int_equal(moose_projection_inestimable_rows(actual), 0);
        moose_projection_free(actual);
        moose_projection_free(expected);
    }
    moose_fit_free(full);
    moose_fit_free(clean);
    free(fewer);
}

TEST(constants_sums_and_full_sets_of_dummies_keep_the_leftmost)
{
    struct problem p = problem_new(5, 9001, 9);
    for (size_t i = 0; i < p.x.rows; i++) {
        double *row = p.xs + 9 * i;
        row[0] = 0;
        row[2] = i < 3000;
        row[3] = i >= 3000 && i < 8990;
        row[4] = i >= 8990;
        row[6] = 0.1 * row[1] - 7 * row[5];
        row[7] = 0.3;
    }
    FOR_EACH_KERNEL
    {
        assert_like_kept(&p, (size_t[]){1, 2, 3, 5, 8}, 5, NULL, true, 1e-11);
        assert_like_kept(&p, (size_t[]){1, 2, 3, 4, 5, 8}, 6, &p.weights, false, 1e-11);
    }
    problem_free(&p);
}

TEST(a_column_explained_by_a_tiny_difference_of_two_others_is_dependent)
{
    struct problem p = problem_new(6, 300, 5);
    for (size_t i = 0; i < p.x.rows; i++) {
        double *row = p.xs + 5 * i;
        row[1] = row[0] + 1e-9 * row[2];
        row[4] = row[1];
    }
    assert_like_kept(&p, (size_t[]){0, 1, 3}, 3, NULL, true, 1e-10);
    problem_free(&p);
}

TEST(with_more_columns_than_rows_the_first_few_interpolate)
{
    struct problem p = problem_new(7, 20, 90);
    moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, NULL);
    assert_int_equal(rank_of(fit), 20);
    assert_true(moose_model_dependent(moose_fit_model(fit))[20]);
    double predictions[20];
    assert_ok(moose_model_predict(moose_fit_model(fit), &p.x, NULL, predictions, 20));
    assert_all_close(predictions, p.ys, 20, 1e-12);
    assert_true(moose_fit_flags(fit) & MOOSE_FLAG_NO_RESIDUAL_DF);
    moose_fit_free(fit);
    problem_free(&p);
}

/* The kernels fit the independent columns, and BLAS fits them with repeats between. */
TEST(a_design_wide_enough_for_blas_agrees_with_the_kernels)
{
    size_t kept[10];
    struct problem p = problem_new(8, 150, 13 * COUNT(kept));
    moose__force_wide_from(50);
    for (size_t j = 0; j < COUNT(kept); j++) {
        kept[j] = 13 * j;
    }
    for (size_t e = 0; e < p.x.rows * p.x.cols; e++) {
        p.xs[e] = e % 13 ? 2 * p.xs[e - e % 13] : p.xs[e];
    }
    assert_like_kept(&p, kept, COUNT(kept), &p.weights, true, 1e-11);
    moose__force_wide_from(WIDE_COLUMNS);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_column_changes_nothing_but_what_can_be_predicted),
        cmocka_unit_test(a_row_of_weight_zero_outside_the_span_has_no_fitted_value),
        cmocka_unit_test(a_constant_outcome_fitted_by_a_column_of_ones_has_no_projected_r2),
        cmocka_unit_test(timestamps_and_mixed_units_have_full_rank),
        cmocka_unit_test(one_time_in_two_units_is_one_column_at_any_length),
        cmocka_unit_test(constants_sums_and_full_sets_of_dummies_keep_the_leftmost),
        cmocka_unit_test(a_column_explained_by_a_tiny_difference_of_two_others_is_dependent),
        cmocka_unit_test(with_more_columns_than_rows_the_first_few_interpolate),
        cmocka_unit_test(a_design_wide_enough_for_blas_agrees_with_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
