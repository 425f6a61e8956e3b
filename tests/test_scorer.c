#include "linear/model.h"
#include "support/cases.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <pthread.h>

enum {
    ROW_VALUES = MOOSE_ROW_BIAS + 1
};

/* Returns how many rows are marked. */
static size_t assert_scores_like_projection(const moose_fit *fit, const moose_matrix *x,
                                            const moose_vector *weights)
{
    const size_t m = x->rows;
    double *actual = doubles(m * (ROW_VALUES + 3));
    double *errors = actual + m * ROW_VALUES, *marks = errors + m;
    size_t marked = 0;
    for (moose_estimator estimator = MOOSE_ESTIMATOR_ROHLFS;
         estimator <= moose_model_estimator(moose_fit_model(fit)); estimator++) {
        moose_projection *p = projection_of(fit, x, weights, estimator);
        moose_scorer *scorer = NULL;
        assert_ok(moose_scorer_new(moose_fit_model(fit), estimator, &scorer));
        for (size_t i = 0; i < m; i++) {
            const moose_vector row = {matrix_rows(x, i, 1).data, x->cols, x->col_stride};
            double values[ROW_VALUES], pair[2];
            assert_ok(moose_scorer_values(scorer, &row, weights ? &weights->data[i] : NULL, values,
                                          ROW_VALUES));
            assert_ok(moose_scorer_score(scorer, &row, weights ? weights->data[i] : 1, &pair[0],
                                         &pair[1]));
            assert_all_close(pair, values, 2, 0);
            for (size_t v = 0; v < ROW_VALUES; v++) {
                actual[v * m + i] = values[v];
            }
            errors[i] = moose_projection_noise(p)[i] + moose_projection_estimation(p)[i];
            marks[m + i] = 0 * moose_projection_predictions(p)[i];
            marks[i] = moose_projection_extrapolated(p)[i];
        }
        const double *expected[] = {moose_projection_predictions(p),
                                    errors,
                                    moose_projection_noise(p),
                                    moose_projection_estimation(p),
                                    moose_projection_leverage(p),
                                    marks,
                                    moose_projection_bias(p) ? moose_projection_bias(p)
                                                             : marks + m};
        for (size_t v = 0; v < ROW_VALUES; v++) {
            assert_all_close(actual + v * m, expected[v], m,
                             v == MOOSE_ROW_PREDICTION ? 1e-12 : 1e-11);
        }
        marked = moose_projection_extrapolated_rows(p);
        moose_scorer_free(scorer);
        moose_projection_free(p);
    }
    free(actual);
    return marked;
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
            const moose_options options = {
                .intercept = cols % 3 != 1, .ridge = cols % 4 == 3 ? 9 : 0, .adaptive = true};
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
    moose_fit *fit = fit_of(&loaded->x, &loaded->y, NULL,
                            &(moose_options){.intercept = loaded->intercept, .adaptive = true});
    assert_scores_like_projection(fit, &loaded->test_x, NULL);
    moose_fit_free(fit);
}

TEST(hard_cases_and_degenerate_models_score_as_a_projection_does)
{
    for_each_case(check_case);
    moose_fit *fit =
        fit_of(MATRIX(2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4), LINE_Y, NULL, WITH(.adaptive = true));
    assert_scores_like_projection(fit, MATRIX(2, 5, 5, 5, 6), NULL);
    moose_fit_free(fit);
    fit = fit_of(MATRIX(1, 0, 1), VECTOR(1, 3), NULL, WITH(.adaptive = true));
    assert_scores_like_projection(fit, LINE_X, NULL);
    moose_fit_free(fit);
}

TEST(quiet_regions_and_marks_score_as_a_projection_does_under_every_kind_of_model)
{
    const moose_options *settings[] = {WITH(.adaptive = true), WITHOUT_INTERCEPT,
                                       WITH(.ridge = 3, .standardise = true)};
    /* The last column is free, nearly the second (which takes twofold arithmetic), or the second.
     */
    const double freedom[] = {1, 1e-7, 0};
    for (size_t trial = 0; trial < COUNT(settings) * COUNT(freedom); trial++) {
        struct problem p = fan_problem(trial, 1500), test = fan_problem(99, 40);
        test.xs[4 * 5 + 1] = 12;
        for (size_t i = 0; i < 1540; i++) {
            double *row = i < 1500 ? p.xs + 4 * i : test.xs + 4 * (i - 1500);
            row[3] = row[1] + freedom[trial % COUNT(freedom)] * row[3];
        }
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, settings[trial / COUNT(freedom)]);
        assert_true(has_quiet_region(&moose_fit_model(fit)->shrunk.quiet));
        assert_in_range(assert_scores_like_projection(fit, &test.x, &test.weights), 2, 5);
        moose_fit_free(fit);
        problem_free(&test);
        problem_free(&p);
    }
}

struct request {
    const moose_scorer *scorer;
    moose_vector row;
    double values[ROW_VALUES];
    moose_status status;
};

static void *serve(void *argument)
{
    struct request *r = argument;
    r->status = moose_scorer_values(r->scorer, &r->row, NULL, r->values, ROW_VALUES);
    return NULL;
}

/* Every predictor is the line's x. */
static void score_on_a_small_stack(size_t predictors)
{
    moose_fit *fit =
        fit_of(&(moose_matrix){VALUES(0, 1, 2, 3, 4), 5, predictors, 1, 0}, LINE_Y, NULL, NULL);
    moose_scorer *scorer = NULL;
    assert_ok(moose_scorer_new(moose_fit_model(fit), MOOSE_ESTIMATOR_CLASSICAL, &scorer));
    moose_fit_free(fit);
    struct request request = {.scorer = scorer, .row = {VALUES(5), predictors, 0}};
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, (size_t)128 * 1024), 0);
    assert_int_equal(pthread_create(&thread, &attributes, serve, &request), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_ok(request.status);
    assert_values(request.values, 1e-13, 5.4, 2.52, 1.2, 1.32, 1.1, 1, 0);
    moose_scorer_free(scorer);
}

/* The first is the most that is whitened on the stack. */
TEST(thousands_of_dependent_predictors_are_scored_on_a_small_stack)
{
    score_on_a_small_stack(2046);
    score_on_a_small_stack(2047);
}

TEST(more_predictors_than_a_small_stack_could_hold_are_scored)
{
    if (getenv("MOOSE_HUGE") == NULL) {
        skip();
    }
    score_on_a_small_stack(9000);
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
    assert_fails(moose_scorer_values(scorer, VECTOR(1), VALUES(-1), out, 2), MOOSE_ERROR_VALUE,
                 "weight");
    assert_fails(moose_scorer_values(scorer, VECTOR(1), NULL, out, ROW_VALUES + 1),
                 MOOSE_ERROR_SHAPE, "values");
    assert_fails(moose_scorer_values(scorer, VECTOR(1), NULL, NULL, 2), MOOSE_ERROR_ARGUMENT,
                 "values is NULL");
    assert_fails(moose_scorer_values(scorer, NULL, NULL, out, 2), MOOSE_ERROR_ARGUMENT,
                 "row is NULL");
    moose_scorer_free(scorer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_rows_score_as_a_projection_does),
        cmocka_unit_test(hard_cases_and_degenerate_models_score_as_a_projection_does),
        cmocka_unit_test(
            quiet_regions_and_marks_score_as_a_projection_does_under_every_kind_of_model),
        cmocka_unit_test(thousands_of_dependent_predictors_are_scored_on_a_small_stack),
        cmocka_unit_test(more_predictors_than_a_small_stack_could_hold_are_scored),
        cmocka_unit_test(a_scorer_outlives_its_model_and_refuses_bad_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
