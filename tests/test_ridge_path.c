#include "support/cases.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <moose/ridge.h>

static const double PENALTIES[] = {3, 1e-3, 0.2, 50, 1e6};

static moose_ridge_path *path_of(const moose_matrix *x, const moose_vector *y,
                                 const moose_vector *weights, const moose_options *options)
{
    moose_ridge_path *path = NULL;
    assert_ok(moose_ridge_path_new(x, y, weights, &(moose_vector){PENALTIES, COUNT(PENALTIES), 1},
                                   options, &path));
    return path;
}

static void assert_entry_matches(const moose_ridge_path *path, size_t l, const moose_fit *fit,
                                 double tolerance)
{
    assert_close(moose_ridge_path_rss(path)[l], moose_fit_rss(fit), tolerance);
    assert_close(moose_ridge_path_press(path)[l], moose_fit_press(fit), tolerance);
    assert_close(moose_ridge_path_gcv(path)[l], moose_fit_gcv(fit), tolerance);
    for (moose_df kind = MOOSE_DF_TRACE; kind <= MOOSE_DF_RESIDUAL_APPROXIMATE; kind++) {
        assert_close(moose_ridge_path_df(path, kind)[l], moose_fit_df(fit, kind), tolerance);
    }
    const size_t size = moose_ridge_path_size(path);
    assert_all_close(moose_ridge_path_coefficients(path) + l * size,
                     moose_model_coefficients(moose_fit_model(fit)), size, tolerance);
}

static void assert_path_matches(const moose_matrix *x, const moose_vector *y,
                                const moose_vector *weights, moose_options options,
                                double tolerance)
{
    moose_ridge_path *path = path_of(x, y, weights, &options);
    for (size_t l = 0; l < COUNT(PENALTIES); l++) {
        moose_fit *fit = NULL;
        options.ridge = PENALTIES[l];
        assert_ok(moose_fit_new(x, y, weights, &options, &fit));
        assert_entry_matches(path, l, fit, tolerance);
        moose_fit_free(fit);
    }
    moose_ridge_path_free(path);
}

/* First differences of all the columns but the first, which is unpenalised. */
static double *difference_penalty(size_t size)
{
    double *matrix = doubles(size * size);
    for (size_t j = 2; j < size; j++) {
        matrix[j * size + j] += 1;
        matrix[(j - 1) * size + j - 1] += 1;
        matrix[j * size + j - 1] = matrix[(j - 1) * size + j] = -1;
    }
    return matrix;
}

static void assert_matches_under_all_options(const struct problem *data)
{
    double *matrix = difference_penalty(data->x.cols);
    for (unsigned bits = 0; bits < 16; bits++) {
        const moose_options options = {.intercept = bits & 1,
                                       .standardise = bits & 2,
                                       .penalty_matrix = bits & 4 ? matrix : NULL,
                                       .penalty_size = data->x.cols};
        assert_path_matches(&data->x, &data->y, bits & 8 ? &data->weights : NULL, options, 1e-9);
    }
    free(matrix);
}

TEST(each_penalty_equals_its_own_fit_for_any_shape)
{
    const size_t shapes[][2] = {{30, 0}, {30, 1}, {700, 9}, {12, 11}, {12, 12}, {12, 13}, {15, 60}};
    FOR_EACH_KERNEL
    {
        for (size_t s = 0; s < COUNT(shapes); s++) {
            struct problem data = problem_new(s, shapes[s][0], shapes[s][1]);
            assert_matches_under_all_options(&data);
            problem_free(&data);
        }
    }
}

TEST(each_penalty_equals_its_own_fit_with_awkward_columns)
{
    for (size_t trial = 0; trial < 8; trial++) {
        const size_t cols = trial % 2 ? 40 : 7;
        struct problem data = problem_new(trial, 24, cols);
        for (size_t i = 0; i < 24; i++) {
            double *row = data.xs + i * cols;
            if (trial < 2) { /* a repeat, and a full set of dummies */
                row[2] = row[1];
                row[3] = i % 3 == 0;
                row[4] = i % 3 == 1;
                row[5] = i % 3 == 2;
            } else if (trial < 4) { /* mixed units */
                row[2] *= 1e7;
                row[4] *= 1e-4;
            } else if (trial < 6) { /* a constant, and a category seen once */
                row[3] = 0.1;
                row[5] = i == 3;
            } else if (i % 4 == 1) { /* repeated rows */
                memcpy(row, row - cols, cols * sizeof *row);
            }
        }
        data.ws[6] = 0;
        assert_matches_under_all_options(&data);
        problem_free(&data);
    }
}

static void check_case(const struct reference_case *loaded)
{
    /* Nine digits, except where no peer has them in the coefficients, and where a remote row
     * magnifies their rounding a million times. */
    const double digits = promised_digits(loaded, "coefficient");
    const bool remote = strcmp(loaded->name, "leverage_near_one") == 0;
    const double tolerance = pow(10, -fmin(remote ? 8 : 9, digits));
    for (int standardise = 0; standardise < 2; standardise++) {
        const moose_options options = {.intercept = loaded->intercept, .standardise = standardise};
        assert_path_matches(&loaded->x, &loaded->y, NULL, options, tolerance);
    }
}

TEST(each_penalty_equals_its_own_fit_on_the_hard_cases)
{
    for_each_case(check_case);
}

TEST(leave_one_out_equals_refitting_with_more_columns_than_rows)
{
    struct problem data = problem_new(1, 10, 35);
    moose_ridge_path *path = path_of(&data.x, &data.y, &data.weights, NULL);
    for (size_t l = 0; l < COUNT(PENALTIES); l++) {
        double press = 0;
        for (size_t i = 0; i < 10; i++) {
            const double weight = data.ws[i];
            moose_fit *refit = NULL;
            data.ws[i] = 0;
            assert_ok(moose_fit_new(&data.x, &data.y, &data.weights, WITH(.ridge = PENALTIES[l]),
                                    &refit));
            press += weight * pow(moose_fit_residuals(refit)[i], 2);
            data.ws[i] = weight;
            moose_fit_free(refit);
        }
        assert_close(moose_ridge_path_press(path)[l], press, 1e-10);
    }
    moose_ridge_path_free(path);
    problem_free(&data);
}

TEST(the_intercept_is_not_penalised_and_penalty_zero_is_least_squares)
{
    moose_ridge_path *path = NULL;
    assert_ok(moose_ridge_path_new(&(moose_matrix){(double[]){0, 1, 2, 3, 4}, 5, 1, 1, 1},
                                   &(moose_vector){(double[]){1, 3, 2, 5, 4}, 5, 1}, NULL,
                                   &(moose_vector){(double[]){10, 0}, 2, 1}, NULL, &path));
    assert_all_close(moose_ridge_path_coefficients(path), ((double[]){2.2, 0.4, 1.4, 0.8}), 4,
                     1e-14);
    assert_all_close(moose_ridge_path_df(path, MOOSE_DF_TRACE), ((double[]){1.5, 2}), 2, 1e-14);
    assert_all_close(moose_ridge_path_press(path), ((double[]){10.509167, 9.057398}), 2, 1e-7);
    assert_close(moose_ridge_path_gcv(path)[0], 2.122449, 1e-7);
    moose_ridge_path_free(path);
}

TEST(the_automatic_path_spans_the_shrinkage_and_each_rule_chooses_from_it)
{
    struct problem data = problem_new(2, 40, 12);
    moose_ridge_path *path = NULL;
    assert_ok(moose_ridge_path_new(&data.x, &data.y, NULL, NULL, NULL, &path));
    assert_int_equal(moose_ridge_path_count(path), 100);
    assert_close(moose_ridge_path_df(path, MOOSE_DF_TRACE)[0], 13, 1e-3);
    assert_close(moose_ridge_path_df(path, MOOSE_DF_TRACE)[99], 1, 12e-3);
    const double values[] = {7, 0, 0, 4.5, 1, 13};
    for (size_t trial = 0; trial < COUNT(values); trial++) {
        const moose_penalty_rule rule =
            trial < 3 ? (moose_penalty_rule)(trial + 1) : MOOSE_PENALTY_DF;
        double penalty = NAN;
        moose_fit *fit = NULL;
        assert_ok(moose_ridge_path_choose(path, rule, values[trial], &penalty));
        assert_ok(moose_fit_new(&data.x, &data.y, NULL, WITH(.ridge = penalty), &fit));
        for (size_t l = 0; l < 100; l++) {
            assert_true(rule != MOOSE_PENALTY_GCV ||
                        moose_fit_gcv(fit) <= moose_ridge_path_gcv(path)[l] * (1 + 1e-12));
            assert_true(rule != MOOSE_PENALTY_PRESS ||
                        moose_fit_press(fit) <= moose_ridge_path_press(path)[l] * (1 + 1e-12));
        }
        assert_true(rule != MOOSE_PENALTY_GIVEN || penalty == 7);
        assert_true(rule != MOOSE_PENALTY_DF ||
                    fabs(moose_fit_df(fit, MOOSE_DF_TRACE) - values[trial]) < 1e-11);
        moose_fit_free(fit);
    }
    assert_fails(moose_ridge_path_choose(path, MOOSE_PENALTY_DF, 0.5, &(double){0}),
                 MOOSE_ERROR_ARGUMENT, "from 1 to 13");
    moose_ridge_path_free(path);
    problem_free(&data);
}

TEST(an_exact_fit_has_no_scores_to_choose_by)
{
    for (size_t rows = 1; rows < 4; rows++) {
        struct problem data = problem_new(3, rows, 5);
        moose_ridge_path *path = NULL;
        assert_ok(moose_ridge_path_new(&data.x, &data.y, NULL, &(moose_vector){&(double){0}, 1, 1},
                                       NULL, &path));
        moose_fit *fit = fit_of(&data.x, &data.y, NULL, NULL);
        assert_int_equal(moose_ridge_path_flags(path), moose_fit_flags(fit));
        moose_fit_free(fit);
        assert_close(moose_ridge_path_rss(path)[0], 0, 0);
        assert_fails(moose_ridge_path_choose(path, MOOSE_PENALTY_PRESS, 0, &(double){0}),
                     MOOSE_ERROR_STATE, "PRESS is undefined");
        moose_ridge_path_free(path);
        problem_free(&data);
    }
}

static bool count_down(void *left, double fraction)
{
    (void)fraction;
    return (*(size_t *)left)-- > 0;
}

TEST(it_can_be_cancelled_at_every_report)
{
    for (size_t cols = 4; cols < 200; cols += 100) {
        struct problem data = problem_new(4, 12, cols);
        moose_ridge_path *path = NULL;
        for (size_t reports = 0; path == NULL; reports++) {
            size_t left = reports;
            const moose_status status = moose_ridge_path_new(
                &data.x, &data.y, NULL, NULL,
                WITH(.progress = count_down, .progress_context = &left), &path);
            assert_int_equal(status, left == SIZE_MAX ? MOOSE_ERROR_CANCELLED : MOOSE_OK);
        }
        moose_ridge_path_free(path);
        problem_free(&data);
    }
}

TEST(bad_input_is_refused_by_name)
{
    struct problem data = problem_new(5, 4, 6);
    moose_ridge_path *path = NULL;
    const double values[] = {1, -1, NAN};
    const struct {
        moose_vector penalties;
        moose_status status;
        const char *message;
    } cases[] = {{{values, 0, 1}, MOOSE_ERROR_SHAPE, "no penalties"},
                 {{values, 10001, 0}, MOOSE_ERROR_LIMIT, "10001 penalties"},
                 {{values, 2, 1}, MOOSE_ERROR_VALUE, "penalties[1] is negative"},
                 {{values, 3, 1}, MOOSE_ERROR_VALUE, "penalties[2] is NaN"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        assert_fails(moose_ridge_path_new(&data.x, &data.y, NULL, &cases[c].penalties, NULL, &path),
                     cases[c].status, cases[c].message);
    }
    data.xs[8] = NAN;
    assert_fails(moose_ridge_path_new(&data.x, &data.y, NULL, NULL, NULL, &path), MOOSE_ERROR_VALUE,
                 "x[1][2] is NaN");
    assert_null(moose_ridge_path_df(path, MOOSE_DF_TRACE));
    assert_null(moose_ridge_path_penalties(path));
    problem_free(&data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_penalty_equals_its_own_fit_for_any_shape),
        cmocka_unit_test(each_penalty_equals_its_own_fit_with_awkward_columns),
        cmocka_unit_test(each_penalty_equals_its_own_fit_on_the_hard_cases),
        cmocka_unit_test(leave_one_out_equals_refitting_with_more_columns_than_rows),
        cmocka_unit_test(the_intercept_is_not_penalised_and_penalty_zero_is_least_squares),
        cmocka_unit_test(the_automatic_path_spans_the_shrinkage_and_each_rule_chooses_from_it),
        cmocka_unit_test(an_exact_fit_has_no_scores_to_choose_by),
        cmocka_unit_test(it_can_be_cancelled_at_every_report),
        cmocka_unit_test(bad_input_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
