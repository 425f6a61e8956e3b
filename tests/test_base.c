/* Messages, options, and what every function does with NULL. */
#include "support/draws.h"
#include "support/shorthand.h"

TEST(every_status_and_flag_has_its_own_message)
{
    for (moose_status status = MOOSE_ERROR_ARGUMENT; status <= MOOSE_ERROR_STATE; status++) {
        assert_string_not_equal(moose_status_message(status), moose_status_message(status - 1));
    }
    assert_string_equal(moose_status_message(MOOSE_ERROR_STATE + 1), "unknown status");
    for (unsigned flag = 2; flag <= MOOSE_FLAG_NO_PREDICTORS; flag *= 2) {
        assert_string_not_equal(moose_flag_message(flag), moose_flag_message(flag / 2));
    }
    assert_null(moose_flag_message(3));
    assert_memory_equal(moose_version(), "1.", 2);
}

struct reports {
    size_t count;
    double latest;
};

static bool count_report(void *context, double fraction)
{
    struct reports *reports = context;
    assert_true(fraction >= reports->latest);
    *reports = (struct reports){reports->count + (fraction < 1), fraction};
    return true;
}

TEST(a_fit_reports_rising_progress_as_often_as_it_is_allowed)
{
    struct problem p = problem_new(1, 100000, 3);
    moose_options *options = NULL;
    struct reports reports = {0};
    assert_ok(moose_options_new(&options));
    assert_ok(moose_options_set_threads(options, 1));
    assert_ok(moose_options_set_progress(options, count_report, &reports));
    moose_fit_free(fit_of(&p.x, &p.y, NULL, options));
    assert_true(reports.count > 20 && reports.latest == 1);

    reports = (struct reports){0};
    assert_fails(moose_options_set_progress_interval(options, -1), MOOSE_ERROR_ARGUMENT,
                 "-1 seconds");
    assert_ok(moose_options_set_progress_interval(options, 1e6));
    moose_fit_free(fit_of(&p.x, &p.y, NULL, options));
    assert_true(reports.count == 1 && reports.latest == 1);
    moose_options_free(options);
    problem_free(&p);
}

TEST(null_handles_are_refused_or_give_nothing)
{
    double value = 0;
    size_t size = 0;
    assert_fails(moose_options_set_intercept(NULL, true), MOOSE_ERROR_ARGUMENT, "options is NULL");
    assert_fails(moose_model_save(NULL, NULL, 0, &size), MOOSE_ERROR_ARGUMENT, "model is NULL");
    assert_fails(moose_stream_end_pass(NULL), MOOSE_ERROR_ARGUMENT, "stream is NULL");
    assert_fails(moose_fit_influence(NULL, NULL, MOOSE_INFLUENCE_DFFITS, &value, 1),
                 MOOSE_ERROR_ARGUMENT, "fit is NULL");
    assert_values(VALUES(moose_fit_press(NULL), moose_fit_adjusted_r2(NULL), moose_fit_bic(NULL),
                         moose_fit_fixed_design_mse(NULL), moose_projection_r2(NULL),
                         moose_projection_part(NULL, MOOSE_PART_TRAINING)),
                  0, NAN, NAN, NAN, NAN, NAN, NAN);
    assert_null(moose_projection_extrapolated(NULL));
    assert_null(moose_model_coefficients(moose_fit_model(moose_stream_fit(NULL))));
    assert_int_equal(moose_projection_flags(NULL) + moose_stream_predictors(NULL), 0);
}

TEST(partial_figures_and_row_values_take_null)
{
    size_t rows[] = {1, 1, 1};
    assert_values(VALUES(moose_fit_partial_loo_mse(NULL, &rows[0]),
                         moose_smoother_partial_loo_mse(NULL, &rows[1]),
                         moose_cv_partial_mse(NULL, &rows[2]), moose_projection_test_r2(NULL)),
                  0, NAN, NAN, NAN, NAN);
    assert_int_equal(rows[0] + rows[1] + rows[2], 0);
    assert_values(VALUES(moose_fit_partial_loo_mse(NULL, NULL),
                         moose_smoother_partial_loo_mse(NULL, NULL),
                         moose_cv_partial_mse(NULL, NULL)),
                  0, NAN, NAN, NAN);

    moose_projection *partial = (moose_projection *)rows;
    assert_fails(moose_projection_partial(NULL, &partial), MOOSE_ERROR_ARGUMENT,
                 "projection is NULL");
    assert_null(partial);
    assert_fails(moose_projection_partial(NULL, NULL), MOOSE_ERROR_ARGUMENT, "is NULL");
    assert_fails(moose_scorer_values(NULL, VECTOR(1), NULL, &(double){0}, 1), MOOSE_ERROR_ARGUMENT,
                 "scorer is NULL");
    assert_fails(
        moose_candidates_compared_rows(NULL, MATRIX(1, 0), NULL, NULL, NULL, NULL, &(bool){0}, 1),
        MOOSE_ERROR_ARGUMENT, "candidates is NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_status_and_flag_has_its_own_message),
        cmocka_unit_test(a_fit_reports_rising_progress_as_often_as_it_is_allowed),
        cmocka_unit_test(null_handles_are_refused_or_give_nothing),
        cmocka_unit_test(partial_figures_and_row_values_take_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
