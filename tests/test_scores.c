#include "support/check.h"
#include "support/draws.h"

#include <moose/scores.h>

#define VECTOR(...) (&(moose_vector){(double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})), 1})

static void check_scores(const moose_scores *scores, const double *expected)
{
    for (moose_score score = MOOSE_SCORE_SSE; score <= MOOSE_SCORE_R2; score++) {
        assert_close(moose_scores_value(scores, score), expected[score - 1], 1e-14);
    }
}

TEST(predictions_worse_than_the_mean_have_a_negative_r2)
{
    moose_scores *scores = NULL;
    assert_ok(moose_scores_new(VECTOR(1, 3, 2, 6), VECTOR(4, 3, 4, 2), NULL, NULL, NULL, &scores));
    check_scores(scores, (double[]){29, 14, 3, 7.25, sqrt(7.25), 2.25, -15.0 / 14});
    assert_close(moose_scores_adjusted_r2(scores, 2), 1 - (29.0 / 2) / (14.0 / 3), 1e-14);
    assert_nan(moose_scores_adjusted_r2(scores, 4));
    assert_nan(moose_scores_value(scores, 0));
    assert_int_equal(moose_scores_flags(scores), 0);
    moose_scores_free(scores);
}

TEST(a_baseline_is_one_value_or_one_a_row)
{
    const moose_vector baselines[] = {*VECTOR(1), *VECTOR(NAN, 1, 1, 1)};
    for (size_t b = 0; b < COUNT(baselines); b++) {
        moose_scores *scores = NULL;
        assert_ok(moose_scores_new(VECTOR(NAN, 3, 2, 6), VECTOR(NAN, 3, 4, 2), VECTOR(0, 1, 2, 1),
                                   &baselines[b], NULL, &scores));
        check_scores(scores, (double[]){24, 31, 23, 6, sqrt(6), 2, 7.0 / 31});
        assert_close(moose_scores_adjusted_r2(scores, 1), 1 - (24.0 / 2) / (31.0 / 3), 1e-14);
        assert_int_equal(moose_scores_flags(scores), MOOSE_FLAG_ZERO_WEIGHTS);
        moose_scores_free(scores);
    }
}

TEST(a_constant_outcome_has_no_r2)
{
    moose_scores *scores = NULL;
    assert_ok(moose_scores_new(VECTOR(NAN, 0.1, 0.1, 0.1), VECTOR(0, 0.2, 0.2, 0.2),
                               VECTOR(0, 0.3, 1, 7), NULL, NULL, &scores));
    assert_nan(moose_scores_value(scores, MOOSE_SCORE_R2));
    assert_true(moose_scores_flags(scores) & MOOSE_FLAG_CONSTANT_OUTCOME);
    moose_scores_free(scores);
}

TEST(an_offset_costs_no_digits)
{
    moose_scores *scores = NULL;
    assert_ok(moose_scores_new(VECTOR(1e15, 1e15 + 1, 1e15 + 1), VECTOR(1e15, 1e15, 1e15 + 1), NULL,
                               NULL, NULL, &scores));
    check_scores(scores, (double[]){1, 2.0 / 3, 1, 1.0 / 3, sqrt(1.0 / 3), 1.0 / 3, -0.5});
    moose_scores_free(scores);
}

TEST(fitted_values_score_as_their_fit_does)
{
    struct problem p = problem_new(1, 10000, 3);
    moose_fit *fit = NULL;
    moose_scores *scores = NULL;
    assert_ok(moose_fit_new(&p.x, &p.y, &p.weights, NULL, &fit));
    assert_ok(moose_scores_new(&p.y, &(moose_vector){moose_fit_fitted(fit), 10000, 1}, &p.weights,
                               NULL, NULL, &scores));
    assert_close(moose_scores_value(scores, MOOSE_SCORE_SSR),
                 moose_fit_tss(fit) - moose_fit_rss(fit), 1e-12);
    assert_close(moose_scores_adjusted_r2(scores, 4), moose_fit_adjusted_r2(fit), 1e-12);
    moose_scores_free(scores);
    moose_fit_free(fit);
    problem_free(&p);
}

static moose_status score(const moose_vector *y, const moose_vector *predictions,
                          const moose_vector *weights, const moose_vector *baseline)
{
    moose_scores *scores = NULL;
    const moose_status status = moose_scores_new(y, predictions, weights, baseline, NULL, &scores);
    assert_null(scores);
    return status;
}

TEST(bad_input_is_named)
{
    const moose_vector *y = VECTOR(1, 2);
    assert_fails(score(y, VECTOR(1), NULL, NULL), MOOSE_ERROR_SHAPE, "predictions has 1");
    assert_fails(score(y, y, NULL, VECTOR(1, 2, 3)), MOOSE_ERROR_SHAPE, "baseline has 3");
    assert_fails(score(&(moose_vector){0}, &(moose_vector){0}, NULL, NULL), MOOSE_ERROR_SHAPE,
                 "no rows");
    assert_fails(score(y, y, VECTOR(0, 0), NULL), MOOSE_ERROR_SHAPE, "positive");
    assert_fails(score(y, y, VECTOR(1, -1), NULL), MOOSE_ERROR_VALUE, "weights[1] is negative");
    assert_fails(score(VECTOR(NAN, 1), y, NULL, NULL), MOOSE_ERROR_VALUE, "y[0] is NaN");
    assert_fails(score(y, VECTOR(1, INFINITY), NULL, NULL), MOOSE_ERROR_VALUE,
                 "predictions[1] is inf");
    assert_fails(score(y, y, NULL, VECTOR(NAN)), MOOSE_ERROR_VALUE, "baseline[0] is NaN");
    assert_fails(score(VECTOR(1e308, -1e308), y, NULL, NULL), MOOSE_ERROR_RANGE, "double");
    assert_fails(score(VECTOR(1e-170, 0), VECTOR(0, 0), NULL, NULL), MOOSE_ERROR_RANGE, "double");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_worse_than_the_mean_have_a_negative_r2),
        cmocka_unit_test(a_baseline_is_one_value_or_one_a_row),
        cmocka_unit_test(a_constant_outcome_has_no_r2),
        cmocka_unit_test(an_offset_costs_no_digits),
        cmocka_unit_test(fitted_values_score_as_their_fit_does),
        cmocka_unit_test(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
