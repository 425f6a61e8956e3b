#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"
#include "support/textbook.h"

#include <gsl/gsl_errno.h>
#include <moose/gsl.h>

TEST(a_small_line_has_its_exact_values)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    assert_values(coefficients_of(fit), 1e-15, 1.4, 0.8);
    assert_values(moose_fit_leverage(fit), 1e-15, 0.6, 0.3, 0.2, 0.3, 0.6);
    assert_values(moose_fit_fitted(fit), 1e-15, 1.4, 2.2, 3, 3.8, 4.6);
    assert_close(moose_fit_rss(fit), 3.6, 1e-15);
    assert_close(moose_fit_tss(fit), 10, 1e-15);
    assert_close(moose_fit_r2(fit), 0.64, 1e-15);
    assert_close(moose_fit_adjusted_r2(fit), 0.52, 1e-15);
    assert_close(moose_fit_press(fit), 9.05739795918, 1e-12);
    assert_close(moose_fit_predicted_r2(fit), 0.094260204082, 1e-10);
    assert_close(moose_fit_cp(fit, moose_model_variance(moose_fit_model(fit))), 2, 1e-15);
    assert_close(moose_fit_gcv(fit), 2, 1e-15);
    for (moose_df kind = MOOSE_DF_TRACE; kind <= MOOSE_DF_SATTERTHWAITE; kind++) {
        assert_true(moose_fit_df(fit, kind) == 2);
    }
    assert_true(moose_fit_df(fit, MOOSE_DF_RESIDUAL) == 3);
    assert_true(moose_fit_df(fit, MOOSE_DF_RESIDUAL_APPROXIMATE) == 3);
    assert_nan(moose_fit_df(fit, (moose_df)0));
    assert_nan(moose_fit_cp(fit, 0));
    assert_int_equal(moose_fit_flags(fit), 0);
    assert_int_equal(moose_fit_rows(fit), 5);
    moose_fit_free(fit);
}

TEST(through_the_origin_r2_is_about_zero)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, WITHOUT_INTERCEPT);
    assert_values(coefficients_of(fit), 1e-15, 19.0 / 15);
    assert_close(moose_fit_r2(fit), 0.875152, 1e-6);
    assert_false(moose_model_has_intercept(moose_fit_model(fit)));
    moose_fit_free(fit);
}

TEST(weighted_leverage_sums_to_the_rank)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, VECTOR(1, 1, 1, 1, 10), NULL);
    const double *h = moose_fit_leverage(fit);
    assert_close(h[4], 0.9375, 1e-15);
    assert_close(h[0] + h[1] + h[2] + h[3] + h[4], 2, 1e-15);
    assert_true(moose_fit_total_weight(fit) == 14);
    moose_fit_free(fit);
}

TEST(a_row_of_weight_zero_is_not_counted_and_may_hold_anything)
{
    const moose_matrix *xs[] = {LINE_X, LINE_X, LINE_X, MATRIX(1, 0, 1, 2, 3, NAN)};
    const moose_vector *ys[] = {LINE_Y, VECTOR(1, 3, 2, 5, NAN), VECTOR(1, 3, 2, 5, 1e300), LINE_Y};
    for (size_t c = 0; c < COUNT(xs); c++) {
        moose_fit *fit = fit_of(xs[c], ys[c], VECTOR(1, 1, 1, 1, 0), NULL);
        assert_values(coefficients_of(fit), 1e-15, 1.1, 1.1);
        assert_close(moose_model_standard_errors(moose_fit_model(fit))[1], 0.519615, 1e-6);
        assert_values(moose_fit_leverage(fit), 1e-15, 0.7, 0.3, 0.3, 0.7, 0);
        assert_close(moose_fit_fitted(fit)[4], c < 3 ? 5.5 : NAN, 1e-15);
        assert_close(moose_fit_residuals(fit)[4], c < 3 ? ys[c]->data[4] - 5.5 : NAN, 1e-15);
        assert_int_equal(moose_model_observations(moose_fit_model(fit)), 4);
        assert_int_equal(moose_fit_flags(fit), MOOSE_FLAG_ZERO_WEIGHTS);
        moose_fit_free(fit);
    }
}

TEST(a_category_seen_once_cannot_be_left_out)
{
    moose_fit *fit = fit_of(MATRIX(1, 0, 0, 0, 1), VECTOR(1, 2, 3, 10), NULL, NULL);
    assert_values(moose_fit_loo_residuals(fit), 1e-15, -1.5, 0, 1.5, NAN);
    assert_true(moose_fit_leverage(fit)[3] == 1);
    assert_nan(moose_fit_press(fit));
    assert_int_equal(moose_fit_flags(fit), MOOSE_FLAG_LEVERAGE_ONE);
    /* s is 1.5, 0, 1.5, and the variance, 1, for the last row. */
    assert_close(moose_fit_fixed_design_mse(fit), (3 * 4.0 / 3 + 2) / 4, 1e-13);
    moose_fit_free(fit);
}

TEST(a_category_seen_once_among_many_rows_is_still_found)
{
    struct problem p = problem_new(1, 200000, 4);
    for (size_t i = 0; i < p.x.rows; i++) {
        p.xs[4 * i + 2] = i == 777;
    }
    FOR_EACH_KERNEL
    {
        moose_fit *fit = fit_of(&p.x, &p.y, isa % 2 ? &p.weights : NULL, NULL);
        assert_nan(moose_fit_loo_residuals(fit)[777]);
        assert_int_equal(moose_fit_flags(fit), MOOSE_FLAG_LEVERAGE_ONE);
        moose_fit_free(fit);
    }
    problem_free(&p);
}

TEST(remote_rows_are_left_out_as_accurately_as_by_refitting)
{
    const size_t remote[] = {0, 700};
    struct problem p = problem_new(5, 900, 3);
    p.xs[3 * remote[0]] = 1e6;
    p.xs[3 * remote[1] + 2] = -3e5;
    for (int intercept = 0; intercept < 2; intercept++) {
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, intercept ? NULL : WITHOUT_INTERCEPT);
        double press = 0;
        for (size_t i = 0; i < p.x.rows; i++) {
            press += p.ws[i] * pow(moose_fit_loo_residuals(fit)[i], 2);
        }
        assert_close(moose_fit_press(fit), press, 1e-14);
        for (size_t r = 0; r < COUNT(remote); r++) {
            const double weight = p.ws[remote[r]];
            p.ws[remote[r]] = 0;
            struct textbook refit = textbook_new(&p.x, &p.y, &p.weights, intercept, NULL);
            p.ws[remote[r]] = weight;
            assert_close(moose_fit_loo_residuals(fit)[remote[r]], refit.residuals[remote[r]],
                         1e-11);
            textbook_free(&refit);
        }
        moose_fit_free(fit);
    }
    problem_free(&p);
}

TEST(without_spare_rows_whatever_needs_a_variance_is_nan)
{
    moose_fit *fit = fit_of(MATRIX(1, 0, 1), VECTOR(1, 3), NULL, NULL);
    assert_values(coefficients_of(fit), 1e-15, 1, 2);
    assert_values(moose_model_standard_errors(moose_fit_model(fit)), 0, NAN, NAN);
    assert_nan(moose_fit_press(fit));
    assert_nan(moose_fit_fixed_design_mse(fit));
    assert_nan(moose_fit_adjusted_r2(fit));
    assert_nan(moose_fit_gcv(fit));
    assert_true(moose_fit_flags(fit) & MOOSE_FLAG_NO_RESIDUAL_DF);
    moose_fit_free(fit);
}

TEST(a_constant_outcome_has_no_r2_and_no_error)
{
    moose_fit *fit =
        fit_of(MATRIX(1, 0.3, 1.7, 2.9), VECTOR(0.1, 0.1, 0.1), VECTOR(0.7, 1, 3), NULL);
    assert_values(coefficients_of(fit), 0, 0.1, 0);
    assert_nan(moose_fit_r2(fit));
    assert_true(moose_fit_rss(fit) == 0 && moose_fit_press(fit) == 0);
    assert_true(moose_fit_flags(fit) & MOOSE_FLAG_CONSTANT_OUTCOME);
    moose_fit_free(fit);
}

TEST(no_predictors_give_the_mean_or_nothing)
{
    const moose_matrix none = {.rows = 5};
    moose_fit *fit = fit_of(&none, LINE_Y, NULL, NULL);
    assert_values(coefficients_of(fit), 0, 3);
    assert_true(moose_fit_r2(fit) == 0);
    assert_close(moose_fit_press(fit), 10 / 0.64, 1e-15);
    assert_close(moose_fit_cp(fit, 1.2), 5.333333, 1e-6);
    moose_fit_free(fit);

    fit = fit_of(&none, LINE_Y, NULL, WITHOUT_INTERCEPT);
    assert_int_equal(moose_model_size(moose_fit_model(fit)), 0);
    assert_close(moose_fit_press(fit), 55, 1e-15);
    moose_fit_free(fit);
}

TEST(many_rows_have_the_leverage_of_the_formula)
{
    const size_t n = 100000;
    double *x = doubles(2 * n);
    double *expected = x + n;
    for (size_t i = 0; i < n; i++) {
        x[i] = (double)(i + 1);
        expected[i] = 1e-5 + pow(x[i] - 50000.5, 2) / (1e5 * (1e10 - 1) / 12);
    }
    moose_fit *fit =
        fit_of(&(moose_matrix){x, n, 1, 1, 1}, &(moose_vector){expected, n, 1}, NULL, NULL);
    assert_all_close(moose_fit_leverage(fit), expected, n, 1e-14);
    moose_fit_free(fit);
    free(x);
}

static void assert_like_textbook(const moose_fit *fit, const struct textbook *book,
                                 double tolerance)
{
    assert_all_close(coefficients_of(fit), book->coefficients, book->size, tolerance);
    assert_all_close(moose_fit_leverage(fit), book->leverage, book->rows, tolerance);
    assert_all_close(moose_fit_residuals(fit), book->residuals, book->rows, tolerance);
    assert_all_close(moose_fit_fitted(fit), book->fitted, book->rows, tolerance);
}

TEST(every_shape_layout_and_kernel_matches_the_textbook)
{
    for (size_t cols = 1; cols < 70; cols += 1 + cols / 12) {
        const size_t rows = 3 * cols + 5 + cols % 4 * 97;
        struct problem p = problem_new(cols, rows, cols);
        double *transposed = doubles(2 * rows * cols);
        double *predictions = doubles(rows);
        for (size_t e = 0; e < rows * cols; e++) {
            transposed[e % cols * rows + e / cols] = p.xs[e];
            transposed[2 * rows * cols - 1 - e] = p.xs[e];
        }
        const moose_matrix layouts[] = {
            p.x,
            {transposed, rows, cols, 1, (ptrdiff_t)rows},
            {transposed + 2 * rows * cols - 1, rows, cols, -(ptrdiff_t)cols, -1}};
        const moose_vector *weights = cols % 2 ? &p.weights : NULL;
        const moose_options options = {.intercept = cols % 3 != 0};
        struct textbook book = textbook_new(&p.x, &p.y, weights, options.intercept, NULL);
        FOR_EACH_KERNEL
        {
            for (size_t l = 0; l < COUNT(layouts); l++) {
                moose_fit *fit = fit_of(&layouts[l], &p.y, weights, &options);
                assert_like_textbook(fit, &book, 1e-12);
                assert_ok(moose_model_predict(moose_fit_model(fit), &layouts[l], NULL, predictions,
                                              rows));
                assert_all_close(predictions, moose_fit_fitted(fit), rows, 1e-12);
                moose_fit_free(fit);
            }
        }
        textbook_free(&book);
        free(predictions);
        free(transposed);
        problem_free(&p);
    }
}

TEST(thread_count_never_changes_a_bit)
{
    struct problem p = problem_new(2, 30011, 13);
    moose_fit *alone = fit_of(&p.x, &p.y, &p.weights, WITH(.threads = 1));
    moose_projection *first = projection_of(alone, &p.x, NULL, MOOSE_ESTIMATOR_SHRUNK);
    for (size_t threads = 2; threads < 6; threads++) {
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, WITH(.threads = threads));
        moose_projection *second = NULL;
        assert_ok(moose_projection_new(moose_fit_model(fit), &p.x, NULL, MOOSE_ESTIMATOR_SHRUNK,
                                       WITH(.threads = threads), &second));
        assert_all_close(moose_fit_loo_residuals(fit), moose_fit_loo_residuals(alone), p.x.rows, 0);
        assert_true(moose_projection_mse(first) == moose_projection_mse(second));
        moose_projection_free(second);
        moose_fit_free(fit);
    }
    moose_projection_free(first);
    moose_fit_free(alone);
    problem_free(&p);
}

static void summarise(const struct problem *p, const moose_matrix *x, const moose_vector *y,
                      const moose_vector *weights, double unit, double summary[6])
{
    moose_fit *fit = fit_of(x, y, weights, NULL);
    summary[0] = moose_fit_press(fit) / moose_fit_total_weight(fit) / unit / unit;
    summary[1] = moose_fit_r2(fit);
    summary[2] = moose_fit_fixed_design_mse(fit) / unit / unit;
    FOR_EACH_ESTIMATOR
    {
        const moose_matrix test = matrix_rows(&p->x, 0, 50);
        const moose_vector test_weights = vector_rows(&p->weights, 0, 50);
        moose_projection *projection = projection_of(fit, &test, &test_weights, estimator);
        summary[2 + estimator] = moose_projection_mse(projection) / unit / unit;
        moose_projection_free(projection);
    }
    moose_fit_free(fit);
}

TEST(results_ignore_row_order_shifts_and_units)
{
    for (uint64_t seed = 1; seed <= 12; seed++) {
        uint64_t draws = seed;
        const size_t n = 100 + draw_below(&draws, 20000);
        struct problem p = problem_new(seed, n, 5);
        double before[6];
        double after[6];
        summarise(&p, &p.x, &p.y, &p.weights, 1, before);
        summarise(&p, &(moose_matrix){p.xs + 5 * (n - 1), n, 5, -5, 1},
                  &(moose_vector){p.ys + n - 1, n, -1}, &(moose_vector){p.ws + n - 1, n, -1}, 1,
                  after);
        assert_all_close(after, before, 6, 1e-12);

        const double unit = pow(10, 200 * draw_uniform(&draws) - 100);
        const double weight_unit = pow(10, 100 * draw_uniform(&draws) - 50);
        for (size_t j = 0; j < 5; j++) {
            const double scale = pow(10, 360 * draw_uniform(&draws) - 180);
            for (size_t i = 0; i < n; i++) {
                p.xs[5 * i + j] = (p.xs[5 * i + j] + 1000) * scale;
            }
        }
        for (size_t i = 0; i < n; i++) {
            p.ys[i] = (p.ys[i] - 1000) * unit;
            p.ws[i] *= weight_unit;
        }
        summarise(&p, &p.x, &p.y, &p.weights, unit, after);
        assert_all_close(after, before, 6, 1e-11);
        problem_free(&p);
    }
}

TEST(a_rare_tiny_value_in_a_column_of_zeros_is_not_lost)
{
    struct problem p = problem_new(3, 3000, 1);
    memset(p.xs, 0, 3000 * sizeof *p.xs);
    p.xs[1234] = 1e-250;
    p.xs[1235] = -1e-250;
    moose_fit *fit = fit_of(&p.x, &p.y, NULL, NULL);
    assert_close(coefficients_of(fit)[1], (p.ys[1234] - p.ys[1235]) / 2e-250, 1e-13);
    moose_fit_free(fit);
    problem_free(&p);
}

TEST(bad_input_is_refused_by_name)
{
    moose_fit *fit = (moose_fit *)&fit;
    const struct {
        const moose_matrix *x;
        const moose_vector *y, *weights;
        moose_status status;
        const char *message;
    } inputs[] = {
        {MATRIX(2, 1, 2, 3, NAN), VECTOR(1, 2), NULL, MOOSE_ERROR_VALUE, "x[1][1] is NaN"},
        {LINE_X, VECTOR(1, 2, INFINITY, 4, 5), NULL, MOOSE_ERROR_VALUE, "y[2] is infinite"},
        {LINE_X, LINE_Y, VECTOR(1, 1, 1, -1, 1), MOOSE_ERROR_VALUE, "weights[3] is negative"},
        {LINE_X, LINE_Y, VECTOR(NAN, 1, 1, 1, 1), MOOSE_ERROR_VALUE, "weights[0] is NaN"},
        {LINE_X, LINE_Y, VECTOR(0, 0, 0, 0, 0), MOOSE_ERROR_SHAPE, "no row has a positive weight"},
        {LINE_X, VECTOR(1, 2), NULL, MOOSE_ERROR_SHAPE, "y has 2 rows but x has 5"},
        {LINE_X, LINE_Y, VECTOR(1), MOOSE_ERROR_SHAPE, "weights has 1 rows but x has 5"},
        {&(moose_matrix){.cols = 1}, &(moose_vector){0}, NULL, MOOSE_ERROR_SHAPE, "x has no rows"},
        {NULL, LINE_Y, NULL, MOOSE_ERROR_ARGUMENT, "x is NULL"},
        {LINE_X, NULL, NULL, MOOSE_ERROR_ARGUMENT, "y is NULL"},
        {&(moose_matrix){NULL, 5, 1, 1, 1}, LINE_Y, NULL, MOOSE_ERROR_ARGUMENT, "x->data is NULL"},
        {&(moose_matrix){VALUES(1), 5, 1000001, 0, 0}, LINE_Y, NULL, MOOSE_ERROR_LIMIT,
         "limit is 1000000"},
        {&(moose_matrix){VALUES(1), SIZE_MAX, 1, 0, 0}, LINE_Y, NULL, MOOSE_ERROR_LIMIT,
         SIZE_MAX > UINT32_MAX ? "2^40" : "2^28"},
        {&(moose_matrix){VALUES(1), 5, 1, PTRDIFF_MIN, 0}, LINE_Y, NULL, MOOSE_ERROR_LIMIT,
         "stride"},
        {LINE_X, VECTOR(1e200, 3e200, 2e200, 0, 0), NULL, MOOSE_ERROR_RANGE, "too large"},
        {LINE_X, VECTOR(1e-200, 3e-200, 2e-200, 0, 0), NULL, MOOSE_ERROR_RANGE, "too small"},
        {MATRIX(1, 0, 1e-300, 3e-300), VECTOR(1e99, 0, 0), NULL, MOOSE_ERROR_RANGE,
         "coefficient 1"},
        {MATRIX(1, 1.7e308, -1.7e308, 1.7e308), VECTOR(1, 2, 4), NULL, MOOSE_ERROR_RANGE,
         "rescale"},
        {LINE_X, LINE_Y, VECTOR(1e200, 1, 1, 1, 1), MOOSE_ERROR_RANGE, "mean weight"},
    };
    for (size_t i = 0; i < COUNT(inputs); i++) {
        assert_fails(moose_fit_new(inputs[i].x, inputs[i].y, inputs[i].weights, NULL, &fit),
                     inputs[i].status, inputs[i].message);
        assert_null(fit);
    }
    assert_fails(moose_fit_new(LINE_X, LINE_Y, NULL, NULL, NULL), MOOSE_ERROR_ARGUMENT,
                 "fit is NULL");
}

TEST(the_first_bad_value_is_named_whichever_thread_meets_it)
{
    struct problem p = problem_new(4, 100000, 4);
    moose_fit *fit = NULL;
    p.xs[4 * 61234 + 3] = NAN;
    p.ys[90000] = NAN;
    assert_fails(moose_fit_new(&p.x, &p.y, NULL, WITH(.threads = 4), &fit), MOOSE_ERROR_VALUE,
                 "x[61234][3] is NaN");
    problem_free(&p);
}

static void refuse_gsl_error(const char *reason, const char *file, int line, int number)
{
    fail_msg("GSL error %d at %s:%d: %s", number, file, line, reason);
}

TEST(gsl_arrays_pass_as_views_and_the_hosts_handler_is_left_alone)
{
    double table[] = {1, 2, 3, 7, 4, 6, 5, 9};
    const gsl_matrix_view x = gsl_matrix_view_array_with_tda(table, 2, 3, 4);
    const gsl_vector_view y = gsl_vector_view_array_with_stride(table + 3, 4, 2);
    const moose_matrix x_view = moose_matrix_from_gsl(&x.matrix);
    const moose_vector y_view = moose_vector_from_gsl(&y.vector);
    gsl_error_handler_t *before = gsl_set_error_handler(refuse_gsl_error);
    moose_fit *fit = fit_of(&x_view, &y_view, NULL, NULL);
    assert_true(gsl_set_error_handler(before) == refuse_gsl_error);
    assert_values(coefficients_of(fit), 1e-15, 19.0 / 3, 2.0 / 3, 0, 0);
    moose_fit_free(fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_line_has_its_exact_values),
        cmocka_unit_test(through_the_origin_r2_is_about_zero),
        cmocka_unit_test(weighted_leverage_sums_to_the_rank),
        cmocka_unit_test(a_row_of_weight_zero_is_not_counted_and_may_hold_anything),
        cmocka_unit_test(a_category_seen_once_cannot_be_left_out),
        cmocka_unit_test(a_category_seen_once_among_many_rows_is_still_found),
        cmocka_unit_test(remote_rows_are_left_out_as_accurately_as_by_refitting),
        cmocka_unit_test(without_spare_rows_whatever_needs_a_variance_is_nan),
        cmocka_unit_test(a_constant_outcome_has_no_r2_and_no_error),
        cmocka_unit_test(no_predictors_give_the_mean_or_nothing),
        cmocka_unit_test(many_rows_have_the_leverage_of_the_formula),
        cmocka_unit_test(every_shape_layout_and_kernel_matches_the_textbook),
        cmocka_unit_test(thread_count_never_changes_a_bit),
        cmocka_unit_test(results_ignore_row_order_shifts_and_units),
        cmocka_unit_test(a_rare_tiny_value_in_a_column_of_zeros_is_not_lost),
        cmocka_unit_test(bad_input_is_refused_by_name),
        cmocka_unit_test(the_first_bad_value_is_named_whichever_thread_meets_it),
        cmocka_unit_test(gsl_arrays_pass_as_views_and_the_hosts_handler_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
