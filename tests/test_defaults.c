/* Ordinary inputs on which a projection is easily wrong: weights on any scale, uneven noise, remote
 * rows and rare categories. */
#include "support/cases.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

#define LATER_X MATRIX(1, 8, 10) /* the line's classical MSE on these is 7.44 */

enum {
    SEEDS = 5
};

static void assert_between(double value, double least, double most)
{
    if (!(value >= least && value <= most)) {
        fail_msg("%g is not from %g to %g", value, least, most);
    }
}

/* Frees the projection. */
static double mse_of(moose_projection *projection)
{
    const double mse = moose_projection_mse(projection);
    moose_projection_free(projection);
    return mse;
}

/* Standard normal predictors, whose sum plus standard normal noise is y. */
static struct problem plane(uint64_t seed, size_t rows, size_t cols)
{
    struct problem p = problem_new(seed, rows, cols);
    for (size_t i = 0; i < rows; i++) {
        p.ys[i] = draw_normal(&seed);
        for (size_t j = 0; j < cols; j++) {
            p.ys[i] += p.xs[i * cols + j] = draw_normal(&seed);
        }
    }
    return p;
}

/* Sets one predictor, and keeps the row on the plane. */
static void move(const struct problem *p, size_t row, size_t col, double value)
{
    p->ys[row] += value - p->xs[row * p->x.cols + col];
    p->xs[row * p->x.cols + col] = value;
}

/* The scale of the weights */

enum {
    WEIGHED_RESULTS = 20
};

static void project_without_weights(const moose_vector *weights, double out[WEIGHED_RESULTS])
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, weights, NULL);
    moose_smoother *smoothers[3] = {NULL};
    moose_search *search = NULL;
    moose_candidates *nested = NULL;
    assert_ok(moose_smoother_new_ar1(LINE_X, LINE_Y, weights, 0, NULL, &smoothers[0]));
    assert_ok(moose_smoother_new_neighbours(LINE_X, LINE_Y, weights, 2, NULL, &smoothers[1]));
    assert_ok(moose_smoother_new_spline(LINE_X, LINE_Y, weights, 0, MOOSE_PENALTY_DF, 2.5, NULL,
                                        &smoothers[2]));
    assert_ok(moose_search_new(MOOSE_STRATEGY_NESTED, &search));
    assert_ok(moose_candidates_new(LINE_X, LINE_Y, weights, search, NULL, &nested));
    for (size_t s = 0; s < COUNT(smoothers); s++) {
        moose_projection *projection = NULL;
        assert_ok(moose_smoother_project(smoothers[s], LATER_X, NULL, MOOSE_ESTIMATOR_CLASSICAL,
                                         NULL, &projection));
        *out++ = mse_of(projection);
        moose_smoother_free(smoothers[s]);
    }
    assert_ok(moose_fit_jackknife_plus(fit, LINE_X, weights, MATRIX(1, 8), NULL, 0.6, NULL, out,
                                       out + 1, 1));
    out += 2;
    FOR_EACH_ESTIMATOR
    {
        moose_scorer *scorer = NULL;
        out[0] = mse_of(projection_of(fit, LATER_X, NULL, estimator));
        assert_ok(moose_candidates_project(nested, LINE_X, LINE_Y, weights, LATER_X, NULL,
                                           estimator, NULL, out + 1, 2));
        assert_ok(moose_scorer_new(moose_fit_model(fit), estimator, &scorer));
        assert_ok(moose_scorer_values(scorer, VECTOR(8), NULL, out + 3, 2));
        moose_scorer_free(scorer);
        out += 5;
    }
    moose_candidates_free(nested);
    moose_search_free(search);
    moose_fit_free(fit);
}

TEST(the_scale_of_the_training_weights_changes_nothing)
{
    double expected[WEIGHED_RESULTS], actual[WEIGHED_RESULTS];
    project_without_weights(NULL, expected);
    project_without_weights(VECTOR(1000, 1000, 1000, 1000, 1000), actual);
    assert_all_close(actual, expected, WEIGHED_RESULTS, 1e-7);
    /* Uncorrelated GLS; then the classical projection, candidate, prediction and scored error. */
    assert_values(VALUES(actual[0], actual[10], actual[12], actual[13], actual[14]), 1e-13, 7.44,
                  7.44, 7.44, 7.8, 5.76);

    project_without_weights(VECTOR(0.5, 1, 1.5, 0.75, 1.25), expected);
    project_without_weights(VECTOR(0.1, 0.2, 0.3, 0.15, 0.25), actual);
    assert_all_close(actual, expected, WEIGHED_RESULTS, 1e-7);
}

TEST(rows_of_weight_zero_stay_out_of_the_mean_weight)
{
    moose_fit *fit = fit_of(MATRIX(1, 0, 1, 2, 3, 4, NAN), VECTOR(1, 3, 2, 5, 4, NAN),
                            VECTOR(9, 9, 9, 9, 9, 0), NULL);
    assert_close(mse_of(projection_of(fit, LATER_X, NULL, MOOSE_ESTIMATOR_CLASSICAL)), 7.44, 1e-14);
    moose_fit_free(fit);
}

TEST(a_weight_that_barely_differs_barely_moves_r2)
{
    struct reference_case diabetes;
    assert_true(case_read("diabetes", &diabetes));
    const size_t m = diabetes.test_x.rows;
    double *weights = doubles(m);
    for (size_t j = 0; j < m; j++) {
        weights[j] = j == 0 ? 1.000001 : 1;
    }
    moose_fit *fit = fit_of(&diabetes.x, &diabetes.y, NULL, NULL);
    moose_projection *projection = projection_of(
        fit, &diabetes.test_x, &(moose_vector){weights, m, 1}, MOOSE_ESTIMATOR_ROHLFS);
    assert_digits(&diabetes, "projected_r2", VALUES(moose_projection_r2(projection)), 6);
    moose_projection_free(projection);
    moose_fit_free(fit);
    free(weights);
    case_free(&diabetes);
}

/* Uneven noise */

/* y is x plus noise. The noise's deviation is x; or, for two groups, 1 and 10 at x = 0 and 1. */
static const struct uneven {
    const char *saved; /* by release 1.0.0, from 2,000 other rows of this kind */
    bool groups;
    struct range train, test;
} UNEVEN[] = {{TEST_DATA "/saved/model-1-groups", true, {0, 1}, {0, 0}},
              {TEST_DATA "/saved/model-1-fan", false, {0, 10}, {0, 1}},
              {TEST_DATA "/saved/model-1-growth", false, {1, 10}, {40, 50}}};

static double deviation_at(const struct uneven *kind, double x)
{
    return kind->groups ? 1 + 9 * x : x;
}

static struct problem draw_uneven(const struct uneven *kind, uint64_t seed, size_t rows,
                                  bool weighted)
{
    struct problem p = problem_new(seed, rows, 1);
    for (size_t i = 0; i < rows; i++) {
        const double x =
            kind->train.least + (kind->train.greatest - kind->train.least) * draw_uniform(&seed);
        p.xs[i] = kind->groups ? round(x) : x;
        p.ws[i] = weighted ? 0.5 + (double)(i % 2) : 1;
        p.ys[i] = p.xs[i] + deviation_at(kind, p.xs[i]) * draw_normal(&seed) / sqrt(p.ws[i]);
    }
    return p;
}

/* The shrunk projection over the truth, in which the coefficients' error is the one to expect. */
static double over_truth(const moose_model *model, const struct uneven *kind)
{
    double x[100], truth = 0;
    const size_t m = COUNT(x);
    for (size_t j = 0; j < m; j++) {
        x[j] = kind->test.least +
               (kind->test.greatest - kind->test.least) * ((double)j + 0.5) / (double)m;
    }
    moose_projection *projection = NULL;
    assert_ok(moose_projection_new(model, &(moose_matrix){x, m, 1, 1, 1}, NULL,
                                   MOOSE_ESTIMATOR_SHRUNK, NULL, &projection));
    for (size_t j = 0; j < m; j++) {
        truth += pow(deviation_at(kind, x[j]), 2) +
                 pow(moose_projection_predictions(projection)[j] - x[j], 2);
    }
    return mse_of(projection) / (truth / (double)m);
}

TEST(quiet_regions_and_growing_noise_are_projected_within_a_factor_of_2)
{
    const moose_options *settings[] = {NULL, WITHOUT_INTERCEPT, WITH(.ridge = 1)};
    for (const struct uneven *kind = UNEVEN; kind < UNEVEN + COUNT(UNEVEN); kind++) {
        for (uint64_t seed = 0; seed < 2 * COUNT(settings); seed++) {
            struct problem p = draw_uneven(kind, seed, 2000, seed % 2);
            moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, settings[seed / 2]);
            assert_between(over_truth(moose_fit_model(fit), kind), 0.5, 2);
            moose_fit_free(fit);
            problem_free(&p);
        }
    }
}

TEST(models_saved_in_version_1_follow_quiet_regions_and_growth)
{
    for (const struct uneven *kind = UNEVEN; kind < UNEVEN + COUNT(UNEVEN); kind++) {
        moose_model *model = NULL;
        assert_ok(moose_model_load_file(kind->saved, &model));
        assert_between(over_truth(model, kind), 0.5, 2);
        moose_model_free(model);
    }
}

TEST(a_hundred_rows_usually_establish_growth_and_even_noise_does_not)
{
    const uint64_t draws = 40;
    uint64_t followed = 0, even = 0;
    for (uint64_t seed = 0; seed < draws; seed++) {
        struct problem p = draw_uneven(&UNEVEN[2], seed, 100, false);
        struct problem flat = plane(seed, 100, 1);
        moose_fit *fits[] = {fit_of(&p.x, &p.y, NULL, NULL), fit_of(&flat.x, &flat.y, NULL, NULL)};
        moose_projection *far =
            projection_of(fits[1], MATRIX(1, -15, 15), NULL, MOOSE_ESTIMATOR_SHRUNK);
        followed += fabs(log2(over_truth(moose_fit_model(fits[0]), &UNEVEN[2]))) < 1;
        even += fmax(moose_projection_noise(far)[0], moose_projection_noise(far)[1]) < 2;
        moose_projection_free(far);
        moose_fit_free(fits[0]);
        moose_fit_free(fits[1]);
        problem_free(&flat);
        problem_free(&p);
    }
    assert_true(2 * followed > draws && 10 * even >= 9 * draws);
}

/* The interval for the MSE */

/* Sets the 95% interval, and returns the MSE. */
static double interval_of(const struct problem *p, const moose_matrix *test, double ends[2])
{
    moose_fit *fit = fit_of(&p->x, &p->y, NULL, NULL);
    moose_projection *projection = projection_of(fit, test, NULL, MOOSE_ESTIMATOR_SHRUNK);
    assert_ok(moose_projection_mse_interval(projection, 0.95, &ends[0], &ends[1]));
    moose_fit_free(fit);
    return mse_of(projection);
}

TEST(one_remote_training_row_hardly_moves_the_interval)
{
    struct problem test = plane(100, 5000, 3);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct problem p = plane(seed, 500, 3);
        double before[2], after[2];
        interval_of(&p, &test.x, before);
        move(&p, 0, 0, 1000);
        interval_of(&p, &test.x, after);
        assert_close(after[0], before[0], 0.15);
        assert_close(after[1], before[1], 0.15);
        problem_free(&p);
    }
    problem_free(&test);
}

TEST(far_along_a_trend_the_interval_starts_near_the_noise_and_stays_of_use)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct problem p = plane(seed, 30, 1);
        for (size_t i = 0; i < 30; i++) {
            move(&p, i, 0, (double)i);
        }
        double ends[2];
        const double mse =
            interval_of(&p, MATRIX(1, 300, 301, 302, 303, 304, 305, 306, 307, 308, 309), ends);
        assert_between(ends[0], 0.25, 4);
        assert_between(ends[1], mse, 1000 * mse);
        problem_free(&p);
    }
}

/* Their mean's leverage is 1 / n, which for some n rounds to a little less. */
TEST(the_training_rows_themselves_get_an_interval_at_any_size)
{
    for (size_t n = 40; n < 110; n++) {
        struct problem p = plane(n, n, 2);
        double ends[2];
        const double mse = interval_of(&p, &p.x, ends);
        assert_between(mse, ends[0], ends[1]);
        problem_free(&p);
    }
}

/* Extrapolation */

/* Frees the projection. */
static size_t count_marks(moose_projection *projection)
{
    size_t marked = 0;
    for (size_t j = 0; j < moose_projection_rows(projection); j++) {
        marked += moose_projection_extrapolated(projection)[j];
    }
    assert_int_equal(moose_projection_extrapolated_rows(projection), marked);
    moose_projection_free(projection);
    return marked;
}

/* How many rows each kind of model marks, of which the third is GLS without correlation. */
static void mark_by_each(const struct problem *p, const moose_vector *weights,
                         const moose_matrix *test, size_t marked[7])
{
    const moose_options *settings[] = {NULL, WITHOUT_INTERCEPT, WITH(.ridge = 1)};
    moose_smoother *smoothers[4] = {NULL};
    assert_ok(moose_smoother_new_ar1(&p->x, &p->y, weights, 0, NULL, &smoothers[0]));
    assert_ok(moose_smoother_new_ar1(&p->x, &p->y, weights, 0.5, NULL, &smoothers[1]));
    assert_ok(moose_smoother_new_ar1(&p->x, &p->y, weights, 0.999, NULL, &smoothers[2]));
    assert_ok(moose_smoother_new_neighbours(&p->x, &p->y, weights, 5, NULL, &smoothers[3]));
    for (size_t s = 0; s < COUNT(settings); s++) {
        moose_fit *fit = fit_of(&p->x, &p->y, weights, settings[s]);
        *marked++ = count_marks(projection_of(fit, test, NULL, MOOSE_ESTIMATOR_SHRUNK));
        moose_fit_free(fit);
    }
    for (size_t s = 0; s < COUNT(smoothers); s++) {
        moose_projection *projection = NULL;
        assert_ok(moose_smoother_project(smoothers[s], test, NULL, MOOSE_ESTIMATOR_CLASSICAL, NULL,
                                         &projection));
        *marked++ = count_marks(projection);
        moose_smoother_free(smoothers[s]);
    }
}

TEST(neither_a_rare_dummy_nor_a_remote_row_hides_extrapolation)
{
    const size_t n = 500, m = 200;
    struct problem near = plane(100, m, 4), far = plane(100, m, 4);
    for (size_t j = 0; j < m; j++) {
        near.xs[4 * j + 3] = far.xs[4 * j + 3] = 0;
        far.xs[4 * j] += 10;
    }
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct problem p = plane(seed, n, 4);
        for (size_t i = 0; i < n; i++) {
            move(&p, i, 3, i < seed / 2);
        }
        if (seed / 2 == 0) {
            move(&p, 7, 0, 1000);
        }
        size_t marked[2][7];
        mark_by_each(&p, seed % 2 ? &p.weights : NULL, &near.x, marked[0]);
        mark_by_each(&p, seed % 2 ? &p.weights : NULL, &far.x, marked[1]);
        for (size_t kind = 0; kind < COUNT(marked[0]); kind++) {
            assert_in_range(marked[0][kind], 0, m / 20);
            assert_int_equal(marked[1][kind], m);
        }
        problem_free(&p);
    }
    problem_free(&far);
    problem_free(&near);
}

/* Each predictor is within its range, and only their combination is new. */
TEST(a_row_that_breaks_a_correlation_is_marked_beside_a_rare_dummy)
{
    struct problem p = plane(1, 300, 3);
    for (size_t i = 0; i < 300; i++) {
        move(&p, i, 1, p.xs[3 * i] + 0.1 * p.xs[3 * i + 1]);
        move(&p, i, 2, i == 0);
        p.ws[i] *= 1000;
    }
    size_t marked[7];
    mark_by_each(&p, &p.weights, MATRIX(3, 0, 0, 0, 1, 1, 0, 0.4, -0.4, 0), marked);
    assert_int_equal(marked[0], 1);
    assert_int_equal(marked[3], 1);
    problem_free(&p);
}

TEST(marks_depend_on_no_test_weight_and_pass_over_rows_without_a_value)
{
    moose_fit *fit = fit_of(MATRIX(2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4), LINE_Y, NULL, NULL);
    moose_projection *projection = projection_of(fit, MATRIX(2, 4, 4, 5, 5, 9, 9, 9, 0),
                                                 VECTOR(1e3, 1e-3, 0, 1), MOOSE_ESTIMATOR_SHRUNK);
    assert_memory_equal(moose_projection_extrapolated(projection),
                        ((bool[]){false, true, false, false}), 4);
    moose_projection_free(projection);
    moose_fit_free(fit);
}

/* Selection */

TEST(selection_keeps_a_shifted_column_and_projects_the_cost_of_dropping_it)
{
    moose_search *search = NULL;
    assert_ok(moose_search_new(MOOSE_STRATEGY_LIST, &search));
    assert_ok(moose_search_add_candidate(search, (size_t[]){1, 2}, 2));
    assert_ok(moose_search_add_candidate(search, (size_t[]){0, 1, 2}, 3));
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct problem p = plane(seed, 100, 3), test = plane(100 + seed, 200, 3);
        for (size_t j = 0; j < 200; j++) {
            move(&test, j, 0, test.xs[3 * j] + 15);
        }
        moose_candidates *pair = NULL;
        double projected[2], actual[2];
        assert_ok(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &pair));
        assert_ok(moose_candidates_validate(pair, &test.x, &test.y, NULL, NULL, actual, NULL, 2));
        for (moose_estimator e = MOOSE_ESTIMATOR_CLASSICAL; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
            size_t winner = 0;
            assert_ok(moose_candidates_project(pair, &p.x, &p.y, NULL, &test.x, NULL, e, NULL,
                                               projected, 2));
            assert_ok(moose_candidates_select(pair, projected, NULL, 2, &winner));
            assert_int_equal(winner, 1);
            /* The slope is known to a tenth, so its square to a fifth. */
            assert_close(projected[0], actual[0], 0.5);
        }
        moose_candidates_free(pair);
        problem_free(&test);
        problem_free(&p);
    }
    moose_search_free(search);
}

TEST(a_category_seen_once_does_not_cost_the_better_candidate_its_place)
{
    struct problem p = plane(1, 60, 3), test = plane(2, 40, 3);
    for (size_t i = 0; i < 60; i++) {
        move(&p, i, 0, i == 9);
        move(&p, i, 1, 0);
        move(&test, i % 40, 0, 0);
        move(&test, i % 40, 1, i < 40 ? 0 : i == 43);
    }
    size_t labels[60];
    double errors[4][4];
    moose_search *search = NULL;
    moose_candidates *c = NULL;
    assert_ok(moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, 5, 1, labels, 60));
    assert_ok(moose_search_new(MOOSE_STRATEGY_NESTED, &search));
    assert_ok(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c));
    assert_ok(moose_candidates_press(c, &p.x, &p.y, NULL, NULL, errors[0], 4));
    assert_ok(moose_candidates_cv(c, &p.x, &p.y, NULL, labels, 60, NULL, errors[1], NULL, 4));
    assert_ok(moose_candidates_validate(c, &test.x, &test.y, NULL, NULL, errors[2], NULL, 4));
    assert_ok(moose_candidates_project(c, &p.x, &p.y, NULL, &test.x, NULL, MOOSE_ESTIMATOR_SHRUNK,
                                       NULL, errors[3], 4));
    for (size_t rule = 0; rule < COUNT(errors); rule++) {
        size_t winner = 0;
        assert_ok(moose_candidates_select(c, errors[rule], NULL, 4, &winner));
        assert_int_equal(winner, 3);
    }
    bool compared[60];
    assert_fails(moose_candidates_compared_rows(c, &p.x, &p.y, NULL, NULL, NULL, NULL, 60),
                 MOOSE_ERROR_ARGUMENT, "compared is NULL");
    assert_fails(moose_candidates_compared_rows(c, &test.x, NULL, NULL, NULL, NULL, compared, 60),
                 MOOSE_ERROR_SHAPE, "compared");
    moose_candidates_free(c);
    moose_search_free(search);
    problem_free(&test);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scale_of_the_training_weights_changes_nothing),
        cmocka_unit_test(rows_of_weight_zero_stay_out_of_the_mean_weight),
        cmocka_unit_test(a_weight_that_barely_differs_barely_moves_r2),
        cmocka_unit_test(quiet_regions_and_growing_noise_are_projected_within_a_factor_of_2),
        cmocka_unit_test(models_saved_in_version_1_follow_quiet_regions_and_growth),
        cmocka_unit_test(a_hundred_rows_usually_establish_growth_and_even_noise_does_not),
        cmocka_unit_test(one_remote_training_row_hardly_moves_the_interval),
        cmocka_unit_test(far_along_a_trend_the_interval_starts_near_the_noise_and_stays_of_use),
        cmocka_unit_test(the_training_rows_themselves_get_an_interval_at_any_size),
        cmocka_unit_test(neither_a_rare_dummy_nor_a_remote_row_hides_extrapolation),
        cmocka_unit_test(a_row_that_breaks_a_correlation_is_marked_beside_a_rare_dummy),
        cmocka_unit_test(marks_depend_on_no_test_weight_and_pass_over_rows_without_a_value),
        cmocka_unit_test(selection_keeps_a_shifted_column_and_projects_the_cost_of_dropping_it),
        cmocka_unit_test(a_category_seen_once_does_not_cost_the_better_candidate_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
