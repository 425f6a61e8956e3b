#include "support/cases.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

static void assert_scores_like_projection(const moose_fit *fit, const moose_matrix *x,
                                          const moose_vector *weights)
{
    double *values = doubles(3 * x->rows);
    double *errors = values + x->rows;
    double *expected = errors + x->rows;
    FOR_EACH_ESTIMATOR
    {
        moose_projection *projection = projection_of(fit, x, weights, estimator);
        moose_scorer *scorer = NULL;
        assert_ok(moose_scorer_new(moose_fit_model(fit), estimator, &scorer));
        for (size_t i = 0; i < x->rows; i++) {
            const moose_vector row = {matrix_rows(x, i, 1).data, x->cols, x->col_stride};
            assert_ok(moose_scorer_score(scorer, &row, weights ? weights->data[i] : 1, &values[i],
                                         &errors[i]));
            expected[i] =
                moose_projection_noise(projection)[i] + moose_projection_estimation(projection)[i];
        }
        assert_all_close(values, moose_projection_predictions(projection), x->rows, 1e-12);
        assert_all_close(errors, expected, x->rows, 1e-11);
        moose_scorer_free(scorer);
        moose_projection_free(projection);
    }
    free(values);
}

TEST(single_rows_score_as_a_projection_does)
{
    for (size_t cols = 0; cols < 40; cols += 1 + cols / 8) {
        struct problem p = problem_new(cols, 300, cols);
        struct problem test = problem_new(99, 7, cols);
        const moose_matrix backwards = {test.xs + (cols ? cols - 1 : 0), 7, cols, (ptrdiff_t)cols,
                                        -1};
        FOR_EACH_KERNEL
        {
            const moose_options options = {.intercept = cols % 3 != 1,
                                           .ridge = cols % 4 == 3 ? 9 : 0};
            moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, &options);
            assert_scores_like_projection(fit, cols % 2 ? &backwards : &test.x, &test.weights);
            moose_fit_free(fit);
        }
        problem_free(&test);
        problem_free(&p);
    }
}

static void check_case(const struct reference_case *loaded)
{
    moose_fit *fit =
        fit_of(&loaded->x, &loaded->y, NULL, &(moose_options){.intercept = loaded->intercept});
    assert_scores_like_projection(fit, &loaded->test_x, NULL);
    moose_fit_free(fit);
}

TEST(hard_cases_and_degenerate_models_score_as_a_projection_does)
{
    for_each_case(check_case);
    moose_fit *fit = fit_of(MATRIX(2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4), LINE_Y, NULL, NULL);
    assert_scores_like_projection(fit, MATRIX(2, 5, 5, 5, 6), NULL);
    moose_fit_free(fit);
    fit = fit_of(MATRIX(1, 0, 1), VECTOR(1, 3), NULL, NULL);
    assert_scores_like_projection(fit, LINE_X, NULL);
    moose_fit_free(fit);
}

TEST(a_scorer_outlives_its_model_and_refuses_bad_rows)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    moose_scorer *scorer = NULL;
    double out[2];
    assert_ok(moose_scorer_new(moose_fit_model(fit), MOOSE_ESTIMATOR_ROHLFS, &scorer));
    moose_fit_free(fit);
    assert_ok(moose_scorer_score(scorer, VECTOR(5), 1, &out[0], &out[1]));
    assert_values(out, 1e-15, 5.4, 5181.0 / 1750);
    assert_fails(moose_scorer_score(scorer, VECTOR(NAN), 1, out, out), MOOSE_ERROR_VALUE,
                 "row[0] is NaN");
    assert_fails(moose_scorer_score(scorer, VECTOR(1e200), 1, out, out), MOOSE_ERROR_RANGE,
                 "remote");
    assert_fails(moose_scorer_score(scorer, VECTOR(1, 2), 1, out, out), MOOSE_ERROR_SHAPE,
                 "2 values");
    assert_fails(moose_scorer_score(scorer, VECTOR(1), 0, out, out), MOOSE_ERROR_VALUE,
                 "weight is 0");
    assert_fails(moose_scorer_score(scorer, NULL, 1, out, out), MOOSE_ERROR_ARGUMENT,
                 "row is NULL");
    moose_scorer_free(scorer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_rows_score_as_a_projection_does),
        cmocka_unit_test(hard_cases_and_degenerate_models_score_as_a_projection_does),
        cmocka_unit_test(a_scorer_outlives_its_model_and_refuses_bad_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
