/* A few rows that cannot be predicted leave a figure for the others. */
#include "support/refits.h"
#include "support/settings.h"
#include "support/shorthand.h"

enum {
    ROWS = 60,
    TEST_ROWS = 186,
    LONE_ROW = 11,
    FACTS = 11
};

/* Column 1 is a category seen once, and column 2 one never seen. */
static struct problem training_rows(void)
{
    struct problem p = problem_new(1, ROWS, 4);
    for (size_t i = 0; i < ROWS; i++) {
        p.xs[4 * i + 1] = i == LONE_ROW;
        p.xs[4 * i + 2] = 0;
    }
    return p;
}

/* The first two are in the unseen category. */
static struct problem test_rows(void)
{
    struct problem p = problem_new(2, TEST_ROWS, 4);
    for (size_t j = 0; j < TEST_ROWS; j++) {
        p.xs[4 * j + 1] = 0;
        p.xs[4 * j + 2] = j < 2;
    }
    return p;
}

static void describe(const moose_projection *projection, double facts[FACTS])
{
    facts[0] = moose_projection_mse(projection);
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_NOISE_SHIFT; part++) {
        facts[part] = moose_projection_part(projection, part);
    }
    facts[5] = moose_projection_r2(projection);
    facts[6] = moose_projection_test_r2(projection);
    facts[7] = (double)moose_projection_extrapolated_rows(projection);
    facts[8] = moose_projection_flags(projection);
    assert_ok(moose_projection_mse_interval(projection, 0.95, &facts[9], &facts[10]));
}

/* `others` lacks the first two rows of `whole`. Frees both. */
static void assert_partial_is(moose_projection *whole, moose_projection *others)
{
    moose_projection *partial = NULL;
    double actual[FACTS], expected[FACTS];
    assert_nan(moose_projection_mse(whole));
    assert_nan(moose_projection_test_r2(whole));
    assert_int_equal(moose_projection_observations(whole), TEST_ROWS);
    assert_int_equal(moose_projection_inestimable_rows(whole), 2);
    assert_ok(moose_projection_partial(whole, &partial));
    assert_int_equal(moose_projection_observations(partial), TEST_ROWS - 2);
    assert_true(moose_projection_mse(partial) > 0);
    describe(partial, actual);
    describe(others, expected);
    assert_all_close(actual, expected, FACTS, 1e-12);
    moose_projection_free(partial);
    moose_projection_free(others);
    moose_projection_free(whole);
}

TEST(a_partial_projection_is_that_of_the_other_rows)
{
    struct problem p = training_rows(), test = test_rows();
    const moose_matrix others = matrix_rows(&test.x, 2, TEST_ROWS - 2);
    const moose_vector weights = vector_rows(&test.weights, 2, TEST_ROWS - 2);
    moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, NULL);
    FOR_EACH_ESTIMATOR
    {
        assert_partial_is(projection_of(fit, &test.x, &test.weights, estimator),
                          projection_of(fit, &others, &weights, estimator));
    }
    moose_smoother *gls = NULL;
    moose_projection *pair[2];
    assert_ok(moose_smoother_new_ar1(&p.x, &p.y, &p.weights, 0.4, NULL, &gls));
    assert_ok(
        moose_smoother_project(gls, &test.x, NULL, MOOSE_ESTIMATOR_CLASSICAL, NULL, &pair[0]));
    assert_ok(
        moose_smoother_project(gls, &others, NULL, MOOSE_ESTIMATOR_CLASSICAL, NULL, &pair[1]));
    assert_partial_is(pair[0], pair[1]);
    moose_smoother_free(gls);
    moose_fit_free(fit);
    problem_free(&test);
    problem_free(&p);
}

TEST(a_shard_with_no_predictable_row_has_no_figure_but_merges)
{
    struct problem p = training_rows(), test = test_rows();
    const moose_matrix shards[] = {matrix_rows(&test.x, 0, 2),
                                   matrix_rows(&test.x, 2, TEST_ROWS - 2)};
    moose_fit *fit = fit_of(&p.x, &p.y, NULL, NULL);
    moose_projection *unseen = projection_of(fit, &shards[0], NULL, MOOSE_ESTIMATOR_SHRUNK);
    moose_projection *others = projection_of(fit, &shards[1], NULL, MOOSE_ESTIMATOR_SHRUNK);
    moose_projection *none = NULL, *merged = NULL;
    assert_ok(moose_projection_partial(unseen, &none));
    assert_nan(moose_projection_mse(none));
    assert_int_equal(moose_projection_observations(none), 0);
    assert_int_equal(moose_projection_flags(none), MOOSE_FLAG_NOT_ESTIMABLE);
    assert_ok(moose_projection_merge(unseen, others, &merged));
    assert_partial_is(merged, others);
    moose_projection_free(none);
    moose_projection_free(unseen);
    moose_fit_free(fit);
    problem_free(&test);
    problem_free(&p);
}

static moose_stream *streamed(const struct problem *p, const moose_options *options)
{
    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(p->x.cols, options, &stream));
    while (moose_stream_fit(stream) == NULL) {
        assert_ok(moose_stream_feed(stream, &p->x, &p->y, &p->weights, NULL));
        assert_ok(moose_stream_end_pass(stream));
    }
    return stream;
}

TEST(partial_leave_one_out_errors_equal_refitting)
{
    struct problem p = training_rows();
    p.ws[3] = 0;
    size_t labels[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        labels[i] = i;
    }
    moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, NULL);
    moose_stream *stream = streamed(&p, NULL);
    moose_smoother *gls = NULL;
    moose_cv *cv = NULL;
    assert_ok(moose_smoother_new_ar1(&p.x, &p.y, &p.weights, 0, NULL, &gls));
    assert_ok(moose_cv_new(&p.x, &p.y, &p.weights, labels, ROWS, NULL, &cv));
    assert_values(VALUES(moose_fit_press(fit), moose_fit_press(moose_stream_fit(stream)),
                         moose_smoother_press(gls), moose_cv_mse(cv)),
                  0, NAN, NAN, NAN, NAN);

    double *errors = refit_folds(&p.x, &p.y, &p.weights, labels, NULL).predictions;
    for (size_t i = 0; i < ROWS; i++) {
        errors[i] -= p.ys[i];
    }
    p.ws[LONE_ROW] = 0;
    const double expected = pool_errors(errors, p.ws, NULL, ROWS).mse;
    size_t rows[4];
    const double actual[] = {moose_fit_partial_loo_mse(fit, &rows[0]),
                             moose_fit_partial_loo_mse(moose_stream_fit(stream), &rows[1]),
                             moose_smoother_partial_loo_mse(gls, &rows[2]),
                             moose_cv_partial_mse(cv, &rows[3])};
    for (size_t kind = 0; kind < COUNT(actual); kind++) {
        assert_close(actual[kind], expected, 1e-12);
        assert_int_equal(rows[kind], ROWS - 2);
    }
    free(errors);
    moose_cv_free(cv);
    moose_smoother_free(gls);
    moose_stream_free(stream);
    moose_fit_free(fit);
    problem_free(&p);
}

TEST(the_partial_error_is_over_all_rows_or_none_at_the_extremes)
{
    size_t rows = 0;
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    assert_close(moose_fit_partial_loo_mse(fit, &rows), 9.05739795918 / 5, 1e-11);
    assert_int_equal(rows, 5);
    moose_fit_free(fit);
    fit = fit_of(MATRIX(1, 0, 1), VECTOR(1, 3), NULL, NULL);
    assert_nan(moose_fit_partial_loo_mse(fit, &rows));
    assert_int_equal(rows, 0);
    moose_fit_free(fit);
}

TEST(jackknife_plus_is_that_of_the_rows_that_can_be_left_out)
{
    struct problem p = training_rows(), test = test_rows();
    double ends[2][2 * TEST_ROWS];
    for (size_t without = 0; without < 2; without++) {
        p.ws[LONE_ROW] = without ? 0 : 1;
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, NULL);
        assert_ok(moose_fit_jackknife_plus(fit, &p.x, &p.weights, &test.x, &test.weights, 0.9, NULL,
                                           ends[without], ends[without] + TEST_ROWS, TEST_ROWS));
        moose_fit_free(fit);
    }
    assert_true(isnan(ends[0][1]) && isfinite(ends[0][2]));
    assert_all_close(ends[0], ends[1], COUNT(ends[0]), 1e-12);
    problem_free(&test);
    problem_free(&p);
}

/* Standardised ridge */

static void assert_ignores_column_2(const moose_model *model, const moose_fit *without,
                                    const struct problem *test, const struct problem *narrow)
{
    assert_true(moose_model_coefficients(model)[3] == 0);
    FOR_EACH_ESTIMATOR
    {
        moose_projection *expected = projection_of(without, &narrow->x, NULL, estimator);
        moose_projection *actual = NULL;
        moose_scorer *scorer = NULL;
        double values[2];
        assert_ok(moose_projection_new(model, &test->x, NULL, estimator, NULL, &actual));
        assert_all_close(moose_projection_predictions(actual),
                         moose_projection_predictions(expected), TEST_ROWS, 1e-12);
        assert_true(moose_projection_mse(actual) > 0);
        assert_close(moose_projection_mse(actual), moose_projection_mse(expected), 1e-12);
        assert_ok(moose_scorer_new(model, estimator, &scorer));
        assert_ok(moose_scorer_values(scorer, &(moose_vector){test->xs, 4, 1}, NULL, values, 2));
        assert_values(values, 1e-12, moose_projection_predictions(expected)[0],
                      moose_projection_noise(expected)[0] +
                          moose_projection_estimation(expected)[0]);
        moose_scorer_free(scorer);
        moose_projection_free(actual);
        moose_projection_free(expected);
    }
}

TEST(standardised_ridge_ignores_a_column_that_was_constant_in_training)
{
    const moose_options *ridge = WITH(.ridge = 5, .standardise = true);
    const size_t others[] = {0, 1, 3};
    struct problem p = problem_new(3, ROWS, 4), test = problem_new(4, TEST_ROWS, 4);
    struct problem narrow = pick_columns(&p, others, 3),
                   narrow_test = pick_columns(&test, others, 3);
    moose_fit *without = fit_of(&narrow.x, &narrow.y, &narrow.weights, ridge);
    size_t *labels = shuffled_folds(4, ROWS);
    double *expected =
        refit_folds(&narrow.x, &narrow.y, &narrow.weights, labels, ridge).predictions;
    for (int offset = 0; offset < 2; offset++) {
        for (size_t i = 0; i < ROWS; i++) {
            p.xs[4 * i + 2] = 7.3 * offset;
        }
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, ridge);
        moose_stream *stream = streamed(&p, ridge);
        assert_ignores_column_2(moose_fit_model(fit), without, &test, &narrow_test);
        assert_ignores_column_2(moose_fit_model(moose_stream_fit(stream)), without, &test,
                                &narrow_test);

        /* Now it varies in one fold alone. */
        moose_cv *cv = NULL;
        p.xs[2] += 1;
        assert_ok(moose_cv_new(&p.x, &p.y, &p.weights, labels, ROWS, ridge, &cv));
        assert_true(moose_cv_mse(cv) > 0);
        assert_close(moose_cv_predictions(cv)[0], expected[0], 1e-12);
        moose_cv_free(cv);
        moose_stream_free(stream);
        moose_fit_free(fit);
    }
    free(expected);
    free(labels);
    moose_fit_free(without);
    problem_free(&narrow_test);
    problem_free(&narrow);
    problem_free(&test);
    problem_free(&p);
}

/* The line beside a column of sevens, under a standardised penalty of 5, has the slope 0.4. */
TEST(a_ridge_model_saved_in_version_1_ignores_its_constant_column)
{
    moose_model *model = NULL;
    double prediction = 0;
    assert_ok(moose_model_load_file(TEST_DATA "/saved/model-1-constant", &model));
    assert_ok(moose_model_predict(model, MATRIX(2, 5, 100), NULL, &prediction, 1));
    assert_close(prediction, 4.2, 1e-14);
    moose_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_partial_projection_is_that_of_the_other_rows),
        cmocka_unit_test(a_shard_with_no_predictable_row_has_no_figure_but_merges),
        cmocka_unit_test(partial_leave_one_out_errors_equal_refitting),
        cmocka_unit_test(the_partial_error_is_over_all_rows_or_none_at_the_extremes),
        cmocka_unit_test(jackknife_plus_is_that_of_the_rows_that_can_be_left_out),
        cmocka_unit_test(standardised_ridge_ignores_a_column_that_was_constant_in_training),
        cmocka_unit_test(a_ridge_model_saved_in_version_1_ignores_its_constant_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
