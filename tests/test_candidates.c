/* Candidates on small inputs: known values, selection, refusals and cancelling. */
#include "support/candidate_checks.h"
#include "support/settings.h"

static const moose_matrix D_TWICE = {(const double[]){0, 1, 2, 3, 4}, 5, 2, 1, 0};
static const moose_vector D_Y = {(const double[]){1, 3, 2, 5, 4}, 5, 1};

TEST(cp_counts_the_rank_and_the_intercept)
{
    moose_candidates *nested = search_by(MOOSE_STRATEGY_NESTED, &D_TWICE, &D_Y, NULL);
    assert_all_close(moose_candidates_values(nested, MOOSE_CRITERION_CP),
                     ((double[]){16.0 / 3, 2, 2}), 3, 1e-13);
    assert_close(moose_candidates_variance(nested), 1.2, 1e-13);
    assert_int_equal(moose_candidates_flags(nested, 1), 0);
    assert_int_equal(moose_candidates_flags(nested, 2), MOOSE_FLAG_DEPENDENT_COLUMNS);
    double mse[3];
    const moose_matrix test = {(double[]){5, 6}, 1, 2, 2, 1};
    assert_ok(moose_candidates_project(nested, &D_TWICE, &D_Y, NULL, &test, NULL,
                                       MOOSE_ESTIMATOR_ROHLFS, NULL, mse, 3));
    assert_all_close(mse, ((double[]){3, 5181.0 / 1750, NAN}), 3, 1e-13);
    moose_candidates_free(nested);
}

TEST(a_negative_projection_is_nan_and_a_constant_outcome_has_no_error)
{
    const moose_matrix test = {(double[]){5, 5}, 1, 2, 2, 1};
    const moose_vector outcomes[] = {{(double[]){1, -1, 0, 0, 0}, 5, 1}, {&(double){0.1}, 5, 0}};
    for (size_t constant = 0; constant < 2; constant++) {
        moose_candidates *c =
            search_by(MOOSE_STRATEGY_FORWARD, &D_TWICE, &outcomes[constant], NULL);
        double mse[2];
        assert_ok(moose_candidates_project(c, &D_TWICE, &outcomes[constant], NULL, &test, NULL,
                                           MOOSE_ESTIMATOR_ROHLFS, NULL, mse, 2));
        assert_close(mse[1], constant ? 0 : NAN, 0);
        assert_int_equal(isnan(moose_candidates_values(c, MOOSE_CRITERION_R2)[1]) != 0, constant);
        assert_int_equal(moose_candidates_flags(c, 1),
                         constant ? MOOSE_FLAG_CONSTANT_OUTCOME | MOOSE_FLAG_PERFECT_FIT : 0);
        moose_candidates_free(c);
    }
}

TEST(rows_of_weight_zero_may_hold_nan)
{
    const moose_matrix x = {(double[]){0, 1, NAN, 2, 3, 4}, 6, 1, 1, 1};
    const moose_vector y = {(double[]){1, 3, NAN, 2, 5, 4}, 6, 1};
    const moose_vector weights = {(double[]){1, 1, 0, 1, 1, 1}, 6, 1};
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &x, &y, &weights);
    double errors[2];
    assert_ok(moose_candidates_press(c, &x, &y, &weights, NULL, errors, 2));
    assert_close(errors[1], 9.05739795918, 1e-11);
    assert_ok(moose_candidates_validate(c, &x, &y, &weights, NULL, errors, NULL, 2));
    assert_all_close(errors, ((double[]){2, 0.72}), 2, 1e-13);
    moose_candidates_free(c);
}

TEST(selection_takes_the_least_or_the_simplest_within_a_standard_error)
{
    struct problem p = problem_new(1, 20, 4);
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &p.x, &p.y, NULL);
    const double errors[] = {NAN, 5, 3.4, 3, 3};
    size_t index = 0;
    assert_ok(moose_candidates_select(c, errors, NULL, 5, &index));
    assert_int_equal(index, 3);
    assert_ok(moose_candidates_select(c, errors, (double[]){9, 9, 9, 0.5, 9}, 5, &index));
    assert_int_equal(index, 2);
    const double missing[] = {NAN, NAN, NAN, NAN, NAN};
    assert_fails(moose_candidates_select(c, missing, NULL, 5, &index), MOOSE_ERROR_VALUE, "NaN");
    assert_fails(moose_candidates_select(c, errors, missing, 5, &index), MOOSE_ERROR_VALUE, "[3]");
    assert_fails(moose_candidates_select(c, errors, NULL, 4, &index), MOOSE_ERROR_SHAPE,
                 "4 errors");
    moose_candidates_free(c);
    problem_free(&p);
}

TEST(the_simplest_exact_fit_wins_by_any_criterion_but_a_saturated_one_does_not)
{
    struct problem p = problem_new(1, 20, 4);
    const moose_vector second = {p.xs + 1, 20, 4};
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &p.x, &second, NULL);
    const moose_criterion criteria[] = {MOOSE_CRITERION_AIC, MOOSE_CRITERION_BIC,
                                        MOOSE_CRITERION_CP};
    size_t index = 0;
    for (size_t i = 0; i < COUNT(criteria); i++) {
        assert_ok(
            moose_candidates_select(c, moose_candidates_values(c, criteria[i]), NULL, 5, &index));
        assert_int_equal(index, 2);
    }
    moose_candidates_free(c);
    const moose_matrix x = matrix_rows(&p.x, 0, 5);
    const moose_vector y = vector_rows(&p.y, 0, 5);
    c = search_by(MOOSE_STRATEGY_NESTED, &x, &y, NULL);
    assert_ok(moose_candidates_select(c, moose_candidates_values(c, MOOSE_CRITERION_BIC), NULL, 5,
                                      &index));
    assert_true(index < 4);
    moose_candidates_free(c);
    problem_free(&p);
}

TEST(other_data_and_bad_requests_are_refused)
{
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &D_TWICE, &D_Y, NULL);
    const moose_vector other = {(double[]){1, 3, 2, 5, 4.000001}, 5, 1};
    const moose_vector bad = {(double[]){1, 3, 2, NAN, 4}, 5, 1};
    const moose_matrix narrow = {D_TWICE.data, 5, 1, 1, 0};
    const moose_matrix bad_test = {(double[]){1, NAN}, 1, 2, 2, 1};
    double out[3];
    assert_fails(moose_candidates_press(c, &D_TWICE, &other, NULL, NULL, out, 3),
                 MOOSE_ERROR_MISMATCH, "not those");
    assert_fails(moose_candidates_press(c, &D_TWICE, &D_Y, &other, NULL, out, 3),
                 MOOSE_ERROR_MISMATCH, "not those");
    assert_fails(moose_candidates_press(c, &narrow, &D_Y, NULL, NULL, out, 3), MOOSE_ERROR_MISMATCH,
                 "5 by 1");
    assert_fails(moose_candidates_press(c, &D_TWICE, &bad, NULL, NULL, out, 3), MOOSE_ERROR_VALUE,
                 "y[3]");
    assert_fails(moose_candidates_press(c, &D_TWICE, &D_Y, NULL, NULL, out, 2), MOOSE_ERROR_SHAPE,
                 "press");
    assert_fails(moose_candidates_press(c, &D_TWICE, &D_Y, NULL, WITH(.ridge = 1), out, 3),
                 MOOSE_ERROR_ARGUMENT, "ridge");
    assert_fails(moose_candidates_validate(c, &D_TWICE, &bad, NULL, NULL, out, NULL, 3),
                 MOOSE_ERROR_VALUE, "y[3]");
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        assert_fails(
            moose_candidates_project(c, &D_TWICE, &D_Y, NULL, &bad_test, NULL, e, NULL, out, 3),
            MOOSE_ERROR_VALUE, "x[0][1]");
    }
    assert_fails(moose_candidates_coefficients(c, 3, out, 3), MOOSE_ERROR_ARGUMENT, "index");
    assert_null(moose_candidates_values(c, 0));
    assert_null(moose_candidates_columns(c, 3));
    moose_candidates_free(c);
}

TEST(a_projection_can_be_cancelled_at_every_report)
{
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &D_TWICE, &D_Y, NULL);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        moose_status status = MOOSE_ERROR_CANCELLED;
        for (size_t reports = 0; status != MOOSE_OK; reports++) {
            struct countdown countdown = {reports, 0};
            double mse[3];
            status = moose_candidates_project(
                c, &D_TWICE, &D_Y, NULL, &D_TWICE, NULL, e,
                WITH(.progress = count_down, .progress_context = &countdown), mse, 3);
            assert_true(status == MOOSE_OK ? countdown.last == 1 : status == MOOSE_ERROR_CANCELLED);
        }
    }
    moose_candidates_free(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cp_counts_the_rank_and_the_intercept),
        cmocka_unit_test(a_negative_projection_is_nan_and_a_constant_outcome_has_no_error),
        cmocka_unit_test(rows_of_weight_zero_may_hold_nan),
        cmocka_unit_test(selection_takes_the_least_or_the_simplest_within_a_standard_error),
        cmocka_unit_test(the_simplest_exact_fit_wins_by_any_criterion_but_a_saturated_one_does_not),
        cmocka_unit_test(other_data_and_bad_requests_are_refused),
        cmocka_unit_test(a_projection_can_be_cancelled_at_every_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
