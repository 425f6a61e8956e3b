/* Projecting, scoring and saving a model with groups. */
#include "support/grouped.h"
#include "support/saved.h"
#include "support/settings.h"
#include "support/textbook.h"

#include <stdio.h>

enum {
    TEST_ROWS = 24,
    CAPACITY = 16384
};

static moose_projection *project(const moose_model *model, const struct grouped *test, size_t first,
                                 size_t count, moose_estimator estimator)
{
    const moose_matrix x = matrix_rows(&test->p.x, first, count);
    const moose_vector weights = vector_rows(&test->p.weights, first, count);
    moose_projection *projection = NULL;
    assert_ok(moose_projection_new_grouped(model, &x, &weights,
                                           test->labels ? test->labels + first : NULL, count,
                                           estimator, NULL, &projection));
    return projection;
}

static void assert_same_figures(const moose_projection *a, const moose_projection *b,
                                double tolerance)
{
    double figures[2][5];
    for (size_t i = 0; i < 2; i++) {
        const moose_projection *p = i ? b : a;
        assert_ok(moose_projection_mse_interval(p, 0.95, &figures[i][0], &figures[i][1]));
        figures[i][2] = moose_projection_mse(p);
        figures[i][3] = moose_projection_r2(p);
        figures[i][4] = moose_projection_test_r2(p);
    }
    assert_all_close(figures[0], figures[1], 5, tolerance);
}

TEST(fixed_effects_project_as_the_fit_with_dummies_does)
{
    for (size_t trial = 0; trial < 4; trial++) {
        const moose_options options = {.intercept = trial % 2};
        struct grouped g = grouped_new(trial, trial < 2 ? 150 : 6000, 3, 6, 2);
        struct grouped test = grouped_new(9, TEST_ROWS, 3, 6, 2);
        struct problem dense = with_dummies(&g, 6 - options.intercept);
        struct problem dense_test = with_dummies(&test, 6 - options.intercept);
        moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_FIXED, &options);
        moose_fit *dummies = fit_of(&dense.x, &dense.y, &dense.weights, &options);
        FOR_EACH_ESTIMATOR
        {
            moose_projection *a = project(moose_fit_model(fit), &test, 0, TEST_ROWS, estimator);
            moose_projection *b =
                projection_of(dummies, &dense_test.x, &dense_test.weights, estimator);
            assert_all_close(moose_projection_predictions(a), moose_projection_predictions(b),
                             TEST_ROWS, 1e-11);
            assert_all_close(moose_projection_leverage(a), moose_projection_leverage(b), TEST_ROWS,
                             1e-11);
            assert_all_close(moose_projection_noise(a), moose_projection_noise(b), TEST_ROWS, 1e-9);
            assert_all_close(moose_projection_estimation(a), moose_projection_estimation(b),
                             TEST_ROWS, 1e-9);
            assert_close(moose_projection_r2(a), moose_projection_r2(b), 1e-9);
            assert_close(moose_projection_test_r2(a), moose_projection_test_r2(b), 1e-9);
            moose_projection_free(a);
            moose_projection_free(b);
        }
        moose_fit_free(dummies);
        moose_fit_free(fit);
        problem_free(&dense_test);
        problem_free(&dense);
        grouped_free(&test);
        grouped_free(&g);
    }
}

/* x (X'WX + P)^-1 x', which is Henderson's variance of the prediction's error. */
static double error_variance(const struct textbook *t, const double *row)
{
    long double sum = 0;
    for (size_t e = 0; e < t->size * t->size; e++) {
        const size_t a = e / t->size, b = e % t->size;
        sum += t->inverse[e] * (a ? row[a - 1] : 1) * (b ? row[b - 1] : 1);
    }
    return (double)sum;
}

/* The last two of the eight dummies are of groups that only the test rows have. */
TEST(pooled_errors_are_those_of_the_dense_mixed_model)
{
    struct grouped g = grouped_new(1, 50, 2, 6, 2);
    struct grouped test = grouped_new(2, TEST_ROWS, 2, 8, 2);
    struct problem dense = with_dummies(&g, 8);
    struct problem dense_test = with_dummies(&test, 8);
    moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_POOLED, NULL);
    const moose_model *model = moose_fit_model(fit);
    const double variance = moose_model_variance(model);
    double penalty[100] = {0};
    for (size_t j = 2; j < 10; j++) {
        penalty[11 * j] = penalty_of(fit);
    }
    struct textbook t = textbook_new(&dense.x, &dense.y, &dense.weights, true, penalty);
    moose_projection *classical = project(model, &test, 0, TEST_ROWS, MOOSE_ESTIMATOR_CLASSICAL);
    moose_projection *rohlfs = project(model, &test, 0, TEST_ROWS, MOOSE_ESTIMATOR_ROHLFS);
    double predictions[TEST_ROWS];
    assert_ok(
        moose_model_predict_grouped(model, &test.p.x, test.labels, NULL, predictions, TEST_ROWS));
    assert_all_close(predictions, moose_projection_predictions(rohlfs), TEST_ROWS, 1e-13);
    for (size_t j = 0; j < TEST_ROWS; j++) {
        const double whole = variance * error_variance(&t, dense_test.xs + 10 * j);
        double hat[50], noise = 0, estimation = whole;
        textbook_hat_row(&t, &dense_test.x, j, hat);
        for (size_t i = 0; i < 50; i++) {
            const double s = g.p.ws[i] * t.residuals[i] * t.residuals[i] / (1 - t.leverage[i]);
            noise += hat[i] * s / test.p.ws[j];
            estimation += hat[i] * hat[i] / g.p.ws[i] * (s - variance);
        }
        assert_close(predictions[j], textbook_predict(&t, &dense_test.x, j), 1e-11);
        assert_close(moose_projection_estimation(classical)[j], whole, 1e-11);
        assert_close(moose_projection_noise(classical)[j], variance / test.p.ws[j], 1e-13);
        assert_close(moose_projection_noise(rohlfs)[j], noise, 1e-10);
        assert_close(moose_projection_estimation(rohlfs)[j], estimation, 1e-10);
    }
    double parts = 0;
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_NOISE_SHIFT; part++) {
        parts += moose_projection_part(rohlfs, part);
    }
    assert_close(parts, moose_projection_mse(rohlfs), 1e-12);
    moose_projection_free(rohlfs);
    moose_projection_free(classical);
    textbook_free(&t);
    moose_fit_free(fit);
    problem_free(&dense_test);
    problem_free(&dense);
    grouped_free(&test);
    grouped_free(&g);
}

/* Some rows are quiet, so that every path of every estimator is taken. */
static struct grouped fan_in_groups(void)
{
    struct grouped g = grouped_new(3, 3000, 4, 30, 0);
    problem_free(&g.p);
    g.p = fan_problem(3, 3000);
    for (size_t i = 0; i < 3000; i++) {
        g.p.ys[i] += 4 * sin((double)g.labels[i]);
    }
    return g;
}

TEST(a_scorer_gives_what_a_projection_does)
{
    struct grouped g = fan_in_groups();
    FOR_EACH_EFFECTS
    {
        moose_fit *fit = grouped_fit(&g, effects, WITH(.adaptive = true));
        const moose_model *model = moose_fit_model(fit);
        struct grouped test = fan_in_groups();
        test.labels[3] = test.labels[4] = 1000;
        test.p.xs[12] = 0.01;
        test.p.xs[21] = 9;
        FOR_ALL_FOUR_ESTIMATORS
        {
            moose_projection *p = project(model, &test, 0, 60, estimator);
            moose_scorer *scorer = NULL;
            assert_ok(moose_scorer_new(model, estimator, &scorer));
            for (size_t j = 0; j < 60; j++) {
                double values[6];
                assert_ok(moose_scorer_values_grouped(scorer,
                                                      &(moose_vector){test.p.xs + 4 * j, 4, 1},
                                                      &test.p.ws[j], &test.labels[j], values, 6));
                const double noise = moose_projection_noise(p)[j];
                const double estimation = moose_projection_estimation(p)[j];
                assert_values(values, 1e-10, moose_projection_predictions(p)[j], noise + estimation,
                              noise, estimation, moose_projection_leverage(p)[j],
                              moose_projection_extrapolated(p)[j]);
            }
            assert_true(moose_projection_extrapolated(p)[5] &&
                        !moose_projection_extrapolated(p)[4]);
            assert_int_equal(moose_projection_inestimable_rows(p),
                             effects == MOOSE_EFFECTS_FIXED ? 2 : 0);
            /* Even where the rows are quiet, a new group has all of the variance between. */
            assert_false(moose_projection_estimation(p)[3] < moose_model_between_variance(model));
            moose_scorer_free(scorer);
            moose_projection_free(p);
        }
        grouped_free(&test);
        moose_fit_free(fit);
    }
    grouped_free(&g);
}

TEST(rows_without_labels_are_each_a_new_group)
{
    struct grouped g = grouped_new(4, 300, 2, 20, 2);
    struct grouped test = grouped_new(5, TEST_ROWS, 2, TEST_ROWS, 2);
    moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_POOLED, WITH(.adaptive = true));
    for (size_t j = 0; j < TEST_ROWS; j++) {
        test.labels[j] += 100;
    }
    FOR_ALL_FOUR_ESTIMATORS
    {
        moose_projection *labelled = project(moose_fit_model(fit), &test, 0, TEST_ROWS, estimator);
        moose_projection *bare = projection_of(fit, &test.p.x, &test.p.weights, estimator);
        assert_same_figures(bare, labelled, 1e-10);
        moose_projection_free(bare);
        moose_projection_free(labelled);
    }
    moose_fit_free(fit);

    moose_projection *projection = NULL;
    moose_scorer *scorer = NULL;
    fit = grouped_fit(&g, MOOSE_EFFECTS_FIXED, NULL);
    assert_fails(moose_projection_new(moose_fit_model(fit), &test.p.x, NULL, MOOSE_ESTIMATOR_SHRUNK,
                                      NULL, &projection),
                 MOOSE_ERROR_ARGUMENT, "group");
    assert_ok(moose_scorer_new(moose_fit_model(fit), MOOSE_ESTIMATOR_SHRUNK, &scorer));
    assert_fails(moose_scorer_score(scorer, VECTOR(1, 2), 1, &(double){0}, &(double){0}),
                 MOOSE_ERROR_ARGUMENT, "group");
    moose_scorer_free(scorer);
    moose_fit_free(fit);
    grouped_free(&test);
    grouped_free(&g);
}

TEST(saved_pieces_that_split_groups_merge_into_the_whole)
{
    struct grouped g = grouped_new(4, 300, 2, 5, 2);
    struct grouped test = grouped_new(5, 90, 2, 9, 2);
    test.p.ws[30] = 0;
    test.p.xs[60] = NAN;
    FOR_EACH_EFFECTS
    {
        moose_fit *fit = grouped_fit(&g, effects, WITH(.adaptive = true));
        FOR_ALL_FOUR_ESTIMATORS
        {
            moose_projection *p[7] = {project(moose_fit_model(fit), &test, 0, 90, estimator),
                                      project(moose_fit_model(fit), &test, 0, 7, estimator),
                                      project(moose_fit_model(fit), &test, 7, 83, estimator)};
            uint8_t bytes[CAPACITY];
            size_t size = 0;
            assert_ok(moose_projection_save(p[2], bytes, CAPACITY, &size));
            assert_ok(moose_projection_load(bytes, size, &p[3]));
            assert_ok(moose_projection_merge(p[1], p[3], &p[4]));
            assert_ok(moose_projection_partial(p[4], &p[5]));
            assert_ok(moose_projection_partial(p[0], &p[6]));
            assert_same_figures(p[4], p[0], 1e-10);
            assert_same_figures(p[5], p[6], 1e-10);
            assert_true(moose_projection_mse(p[5]) > 0);
            for (size_t i = 0; i < COUNT(p); i++) {
                moose_projection_free(p[i]);
            }
        }
        moose_fit_free(fit);
    }
    grouped_free(&test);
    grouped_free(&g);
}

static void draw_groups(struct grouped *g, size_t first_label, size_t size, uint64_t *seed)
{
    double effect = 0;
    for (size_t i = 0; i < g->p.x.rows; i++) {
        effect = i % size ? effect : 1.5 * draw_normal(seed);
        g->labels[i] = first_label + i / size;
        g->p.ws[i] = 1;
        g->p.xs[i] = draw_normal(seed);
        g->p.ys[i] = g->p.xs[i] + effect + draw_normal(seed);
    }
}

TEST(the_intervals_cover_with_few_or_many_new_groups)
{
    const size_t counts[] = {1, 5, 50};
    const size_t trials = 300;
    struct grouped g = grouped_new(0, 120, 1, 1, 0);
    uint64_t seed = 11;
    for (size_t c = 0; c < COUNT(counts); c++) {
        const size_t rows = 20 * counts[c];
        struct grouped test = grouped_new(0, rows, 1, 1, 0);
        double *ends = doubles(2 * rows);
        double held[5] = {0}, projected = 0, actual = 0, rows_held = 0;
        for (size_t trial = 0; trial < trials; trial++) {
            draw_groups(&g, 0, 10, &seed);
            draw_groups(&test, 100, 20, &seed);
            moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_POOLED, WITH(.adaptive = true));
            FOR_ALL_FOUR_ESTIMATORS
            {
                moose_projection *p = project(moose_fit_model(fit), &test, 0, rows, estimator);
                double mse = 0, lower = 0, upper = 0;
                assert_ok(moose_projection_mse_interval(p, 0.95, &lower, &upper));
                assert_ok(moose_projection_intervals(p, MOOSE_INTERVAL_PREDICTION, 0.9, ends,
                                                     ends + rows, rows));
                for (size_t j = 0; j < rows; j++) {
                    mse += pow(test.p.ys[j] - moose_projection_predictions(p)[j], 2) / (double)rows;
                    rows_held += ends[j] <= test.p.ys[j] && test.p.ys[j] <= ends[rows + j];
                }
                held[estimator] += lower <= mse && mse <= upper;
                projected += moose_projection_mse(p);
                actual += mse;
                moose_projection_free(p);
            }
            moose_fit_free(fit);
        }
        FOR_ALL_FOUR_ESTIMATORS
        {
            assert_in_range(held[estimator], 0.9 * (double)trials, 0.99 * (double)trials);
        }
        assert_close(projected, actual, 0.15);
        assert_close(rows_held / (double)(4 * trials * rows), 0.9, 0.04);
        free(ends);
        grouped_free(&test);
    }
    grouped_free(&g);
}

/* The files in tests/data/saved whose names end in "pooled" and "fixed" come from these rows. */
static struct grouped saved_rows(void)
{
    struct grouped g = grouped_new(0, TEST_ROWS, 2, 1, 0);
    uint64_t seed = 1;
    for (size_t i = 0; i < TEST_ROWS; i++) {
        g.labels[i] = i % 7 % 4;
        g.p.xs[2 * i] = (double)draw_below(&seed, 64) / 8;
        g.p.xs[2 * i + 1] = (double)(g.labels[i] % 2);
        g.p.ys[i] = g.p.xs[2 * i] + (double)(g.labels[i] * g.labels[i] + draw_below(&seed, 3));
        g.p.ws[i] = (double)(i % 5);
    }
    return g;
}

static void assert_same_projections(const moose_model *a, const moose_model *b,
                                    const struct grouped *g, double tolerance)
{
    double p_values[2][3];
    assert_ok(moose_model_t_tests(a, NULL, p_values[0], 3));
    assert_ok(moose_model_t_tests(b, NULL, p_values[1], 3));
    assert_all_close(p_values[0], p_values[1], 3, tolerance);
    assert_all_close(moose_model_group_effects(a), moose_model_group_effects(b), 4, tolerance);
    FOR_EACH_ESTIMATOR
    {
        moose_projection *pair[2] = {project(a, g, 0, TEST_ROWS, estimator),
                                     project(b, g, 0, TEST_ROWS, estimator)};
        assert_same_figures(pair[0], pair[1], tolerance);
        moose_projection_free(pair[0]);
        moose_projection_free(pair[1]);
    }
}

TEST(saved_models_fits_and_projections_open_whole)
{
    static const char *towns[] = {"Aach", "Brühl", "", "Daun", "unused"};
    struct grouped g = saved_rows();
    moose_fit *pooled =
        grouped_fit(&g, MOOSE_EFFECTS_POOLED, WITH(.group_names = towns, .group_name_count = 5));
    moose_fit *fixed = grouped_fit(&g, MOOSE_EFFECTS_FIXED, NULL);
    uint8_t bytes[CAPACITY];
    size_t size = 0;
    moose_model *model = NULL;
    assert_ok(moose_model_save(moose_fit_model(pooled), bytes, CAPACITY, &size));
    assert_ok(moose_model_load(bytes, size, &model));
    assert_same_projections(model, moose_fit_model(pooled), &g, 0);
    moose_model_free(model);

    assert_ok(moose_model_load(bytes, read_saved("model-2-pooled", SAVED_MODEL, bytes, CAPACITY),
                               &model));
    assert_same_projections(model, moose_fit_model(pooled), &g, 1e-8);
    assert_string_equal(moose_model_group_names(model)[1], "Brühl");
    assert_null(moose_model_group_names(model)[4]);
    moose_model_free(model);

    moose_fit *fit = NULL;
    double covariances[2][9];
    assert_ok(moose_fit_load(bytes, read_saved("fit-2-fixed", SAVED_FIT, bytes, CAPACITY), &fit));
    assert_same_projections(moose_fit_model(fit), moose_fit_model(fixed), &g, 1e-9);
    for (size_t i = 0; i < 2; i++) {
        assert_ok(moose_fit_robust_covariance(i ? fixed : fit, &g.p.x, &g.p.weights,
                                              MOOSE_ROBUST_CR3, NULL, covariances[i], 9));
    }
    assert_all_close(covariances[0], covariances[1], 9, 1e-9);
    moose_fit_free(fit);

    moose_projection *pair[2] = {NULL};
    g.labels[1] = 9;
    pair[1] = project(moose_fit_model(pooled), &g, 0, TEST_ROWS, MOOSE_ESTIMATOR_CLASSICAL);
    assert_ok(moose_projection_load(
        bytes, read_saved("projection-2-pooled", SAVED_PROJECTION, bytes, CAPACITY), &pair[0]));
    assert_same_figures(pair[0], pair[1], 1e-8);
    moose_projection_free(pair[0]);
    moose_projection_free(pair[1]);
    moose_fit_free(fixed);
    moose_fit_free(pooled);
    grouped_free(&g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_effects_project_as_the_fit_with_dummies_does),
        cmocka_unit_test(pooled_errors_are_those_of_the_dense_mixed_model),
        cmocka_unit_test(a_scorer_gives_what_a_projection_does),
        cmocka_unit_test(rows_without_labels_are_each_a_new_group),
        cmocka_unit_test(saved_pieces_that_split_groups_merge_into_the_whole),
        cmocka_unit_test(the_intervals_cover_with_few_or_many_new_groups),
        cmocka_unit_test(saved_models_fits_and_projections_open_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
