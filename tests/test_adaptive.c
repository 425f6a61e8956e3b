/* The adaptive estimator and the monitor. Python's tests compare them with a dense reference. */
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

#define ADAPTIVE MOOSE_ESTIMATOR_ADAPTIVE

/* The mean bends in the second column. */
static struct problem bent_problem(uint64_t seed, size_t rows, size_t cols)
{
    struct problem p = problem_new(seed, rows, cols);
    for (size_t i = 0; i < rows; i++) {
        p.ys[i] += 2 * fabs(p.xs[i * cols + 1]);
    }
    return p;
}

static moose_projection *project(const struct problem *p, const moose_vector *weights,
                                 moose_options options, const moose_matrix *test)
{
    options.adaptive = true;
    moose_fit *fit = fit_of(&p->x, &p->y, weights, &options);
    moose_projection *projection = projection_of(fit, test, NULL, ADAPTIVE);
    moose_fit_free(fit);
    return projection;
}

static void read_figures(moose_projection *projection, double unit, double figures[6])
{
    const size_t rows = moose_projection_rows(projection);
    double *ends = doubles(2 * rows);
    assert_ok(moose_projection_mse_interval(projection, 0.95, &figures[0], &figures[1]));
    assert_ok(moose_projection_intervals(projection, MOOSE_INTERVAL_PREDICTION, 0.9, ends,
                                         ends + rows, rows));
    figures[0] /= unit * unit;
    figures[1] /= unit * unit;
    figures[2] = moose_projection_mse(projection) / unit / unit;
    figures[3] = moose_projection_mae(projection) / fabs(unit);
    figures[4] = moose_projection_bias(projection)[0] / unit;
    figures[5] = (ends[rows] - ends[0]) / fabs(unit);
    free(ends);
    moose_projection_free(projection);
}

static void change_units(struct problem *p)
{
    for (size_t i = 0; i < p->x.rows; i++) {
        for (size_t j = 0; j < p->x.cols; j++) {
            p->xs[i * p->x.cols + j] = (p->xs[i * p->x.cols + j] + 5) * pow(-7, (double)(j % 9));
        }
        p->ys[i] = (p->ys[i] - 40) * -3e50;
        p->ws[i] *= 1e-9;
    }
}

TEST(results_do_not_depend_on_units_row_order_or_threads)
{
    const size_t shapes[][2] = {{25, 2}, {400, 6}, {30000, 3}, {900, 45}};
    for (uint64_t seed = 0; seed < 2 * COUNT(shapes); seed++) {
        moose__force_kernels(seed % ISA_COUNT);
        const size_t n = shapes[seed / 2][0], cols = shapes[seed / 2][1];
        struct problem p = bent_problem(seed, n, cols);
        struct problem test = bent_problem(~seed, 20, cols);
        const moose_options options = {
            .intercept = true, .threads = 1, .ridge = (double)(seed % 2), .standardise = true};
        moose_options other = options;
        double expected[6], found[6];
        read_figures(project(&p, &p.weights, options, &test.x), 1, expected);
        other.threads = 3;
        read_figures(project(&p, &p.weights, other, &test.x), 1, found);
        assert_all_close(found, expected, 6, 0);

        change_units(&p);
        change_units(&test);
        other.ridge *= 1e-9;
        p.x = (moose_matrix){p.xs + (n - 1) * cols, n, cols, -(ptrdiff_t)cols, 1};
        p.y = (moose_vector){p.ys + n - 1, n, -1};
        read_figures(project(&p, &(moose_vector){p.ws + n - 1, n, -1}, other, &test.x), -3e50,
                     found);
        assert_all_close(found, expected, 6, 1e-8);
        problem_free(&test);
        problem_free(&p);
    }
}

TEST(uncounted_rows_and_repeated_columns_change_nothing)
{
    struct problem p = bent_problem(3, 300, 4);
    struct problem test = bent_problem(4, 20, 4);
    for (size_t i = 0; i < 300; i++) {
        p.xs[4 * i + 3] = i < 250 ? 2 * p.xs[4 * i] : NAN;
        p.ws[i] = i < 250;
        test.xs[i % 20 * 4 + 3] = 2 * test.xs[i % 20 * 4];
    }
    double expected[6], found[6];
    read_figures(project(&p, &p.weights, *WITH(.threads = 1), &test.x), 1, found);
    p.x = (moose_matrix){p.xs, 250, 3, 4, 1};
    p.y.size = 250;
    test.x.cols = 3;
    read_figures(project(&p, NULL, *WITH(.threads = 1), &test.x), 1, expected);
    assert_all_close(found, expected, 6, 1e-9);
    problem_free(&test);
    problem_free(&p);
}

/* y = mean(x) + deviation(x) z for one x, which is uniform between two ends. */
struct world {
    double bend, base, slope; /* the mean is x + bend x^2, and the deviation base + slope x */
    double from, to;
};

static struct problem draw_world(struct world w, uint64_t seed, size_t rows)
{
    struct problem p = problem_new(seed, rows, 1);
    for (size_t i = 0; i < rows; i++) {
        const double x = p.xs[i] = w.from + (w.to - w.from) * draw_uniform(&seed);
        p.ys[i] = x + w.bend * x * x + (w.base + w.slope * x) * draw_normal(&seed);
    }
    return p;
}

TEST(bias_quiet_regions_and_growing_noise_are_projected_within_a_factor_of_two)
{
    const struct {
        struct world train;
        double from, to;
    } trials[] = {{{0.5, 1, 0, 0, 10}, 9, 11},
                  {{0, 0, 1, 0, 10}, 0, 1},
                  {{0, 0, 1, 1, 10}, 40, 50},
                  {{0, 1, 0, 0, 10}, 0, 10}};
    for (uint64_t seed = 0; seed < 3 * COUNT(trials); seed++) {
        struct world world = trials[seed / 3].train;
        struct problem p = draw_world(world, seed, 2000);
        world.from = trials[seed / 3].from;
        world.to = trials[seed / 3].to;
        struct problem test = draw_world(world, ~seed, 2000);
        moose_projection *projection = project(&p, NULL, *WITH(.threads = 1), &test.x);
        double *ends = doubles(4000);
        assert_ok(moose_projection_intervals(projection, MOOSE_INTERVAL_PREDICTION, 0.9, ends,
                                             ends + 2000, 2000));
        double mse = 0, mae = 0, covered = 0, parts = 0;
        for (size_t i = 0; i < 2000; i++) {
            const double error = test.ys[i] - moose_projection_predictions(projection)[i];
            mse += error * error / 2000;
            mae += fabs(error) / 2000;
            covered += ends[i] <= test.ys[i] && test.ys[i] <= ends[2000 + i];
        }
        assert_true(fabs(log(moose_projection_mse(projection) / mse)) < log(2));
        assert_true(fabs(log(moose_projection_mae(projection) / mae)) < log(2) / 2);
        assert_true(covered > 0.8 * 2000);
        assert_ok(moose_projection_mse_interval(projection, 0.95, ends, ends + 1));
        assert_true(ends[0] < mse && mse < ends[1]);
        for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_BIAS; part++) {
            parts += moose_projection_part(projection, part);
        }
        assert_close(parts, moose_projection_mse(projection), 1e-9);
        free(ends);
        moose_projection_free(projection);
        problem_free(&test);
        problem_free(&p);
    }
}

TEST(projections_of_two_halves_merge_into_that_of_the_whole)
{
    struct problem p = bent_problem(5, 200, 3);
    moose_fit *fit = fit_of(&p.x, &p.y, NULL, WITH(.adaptive = true));
    const moose_matrix halves[] = {matrix_rows(&p.x, 0, 70), matrix_rows(&p.x, 70, 50),
                                   matrix_rows(&p.x, 0, 120)};
    moose_projection *all[5];
    for (size_t i = 0; i < 3; i++) {
        all[i] = projection_of(fit, &halves[i], NULL, ADAPTIVE);
    }
    double bytes[200];
    size_t size = 0;
    assert_ok(moose_projection_save(all[1], bytes, sizeof bytes, &size));
    assert_ok(moose_projection_load(bytes, size, &all[3]));
    assert_ok(moose_projection_merge(all[0], all[3], &all[4]));
    double figures[2][4];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(
            moose_projection_mse_interval(all[2 + 2 * i], 0.9, &figures[i][0], &figures[i][1]));
        figures[i][2] = moose_projection_mae(all[2 + 2 * i]);
        figures[i][3] = moose_projection_test_r2(all[2 + 2 * i]);
    }
    assert_all_close(figures[1], figures[0], 4, 1e-12);
    for (size_t i = 0; i < COUNT(all); i++) {
        moose_projection_free(all[i]);
    }
    moose_fit_free(fit);
    problem_free(&p);
}

TEST(a_plain_fit_lacks_the_estimator_and_says_so)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    const moose_model *model = moose_fit_model(fit);
    assert_int_equal(moose_model_estimator(model), MOOSE_ESTIMATOR_SHRUNK);
    assert_fails(
        moose_projection_new(model, LINE_X, NULL, ADAPTIVE, NULL, &(moose_projection *){0}),
        MOOSE_ERROR_STATE, "adaptive option");
    assert_fails(moose_scorer_new(model, ADAPTIVE, &(moose_scorer *){0}), MOOSE_ERROR_STATE,
                 "adaptive option");
    moose_projection *projection = projection_of(fit, LINE_X, NULL, MOOSE_ESTIMATOR_SHRUNK);
    assert_null(moose_projection_bias(projection));
    assert_nan(moose_projection_mae(projection));
    assert_close(moose_projection_part(projection, MOOSE_PART_BIAS), 0, 0);
    moose_projection_free(projection);
    moose_fit_free(fit);
}

TEST(a_monitor_of_calibrated_probabilities_projects_their_brier_score)
{
    const size_t n = 5000;
    struct problem p = problem_new(6, n, 2);
    uint64_t seed = 6;
    for (size_t i = 0; i < n; i++) {
        p.ws[i] = 1 / (1 + exp(-2 * p.xs[2 * i]));
        p.ys[i] = draw_uniform(&seed) < p.ws[i];
    }
    moose_monitor *monitor = NULL;
    moose_projection *projection = NULL;
    assert_ok(moose_monitor_new(&p.x, &p.y, &p.weights, NULL, NULL, &monitor));
    double brier = 0;
    for (size_t i = 0; i < n; i++) {
        p.xs[2 * i] = 2 * p.xs[2 * i] + 1;
        p.ws[i] = 1 / (1 + exp(-2 * p.xs[2 * i]));
        brier += p.ws[i] * (1 - p.ws[i]) / (double)n;
    }
    assert_ok(moose_monitor_project(monitor, &p.x, &p.weights, NULL, NULL, &projection));
    assert_close(moose_projection_mse(projection), brier, 0.1);
    assert_close(moose_projection_mae(projection), 2 * brier, 0.1);
    moose_projection_free(projection);
    moose_monitor_free(monitor);
    problem_free(&p);
}

TEST(a_monitor_scores_single_rows_as_it_projects)
{
    struct problem p = bent_problem(7, 200, 41);
    struct problem test = bent_problem(8, 30, 41);
    const moose_vector predictions = {p.xs + 40, 200, 41};
    moose_monitor *monitor = NULL;
    moose_projection *projection = NULL;
    moose_scorer *scorer = NULL;
    p.x.cols = test.x.cols = 40;
    test.xs[0] = 30;
    assert_ok(moose_monitor_new(&p.x, &p.y, &predictions, &p.weights, NULL, &monitor));
    assert_ok(moose_monitor_project(monitor, &test.x, &(moose_vector){test.xs + 40, 30, 41}, NULL,
                                    NULL, &projection));
    assert_ok(moose_monitor_scorer(monitor, &scorer));
    moose_monitor_free(monitor);
    assert_true(moose_projection_extrapolated(projection)[0]);
    for (size_t i = 0; i < 30; i++) {
        double values[MOOSE_ROW_BIAS + 1];
        const double noise = moose_projection_noise(projection)[i];
        const double estimation = moose_projection_estimation(projection)[i];
        assert_ok(moose_scorer_values(scorer, &(moose_vector){test.xs + 41 * i, 41, 1}, NULL,
                                      values, COUNT(values)));
        assert_values(values, 1e-12, test.xs[41 * i + 40], noise + estimation, noise, estimation, 0,
                      moose_projection_extrapolated(projection)[i],
                      moose_projection_bias(projection)[i]);
    }
    moose_scorer_free(scorer);
    moose_projection_free(projection);

    p.xs[41 * 3 + 35] = NAN;
    assert_fails(moose_monitor_new(&p.x, &p.y, &predictions, NULL, NULL, &monitor),
                 MOOSE_ERROR_VALUE, "x[3][35] is NaN");
    problem_free(&test);
    problem_free(&p);
}

TEST(a_monitor_refuses_bad_input_by_name)
{
    moose_monitor *monitor = NULL;
    moose_projection *projection = NULL;
    assert_fails(moose_monitor_new(LINE_X, LINE_Y, VECTOR(1, 2), NULL, NULL, &monitor),
                 MOOSE_ERROR_SHAPE, "predictions has 2 rows");
    assert_fails(moose_monitor_new(LINE_X, LINE_Y, VECTOR(1, 2, NAN, 4, 5), NULL, NULL, &monitor),
                 MOOSE_ERROR_VALUE, "predictions[2] is NaN");
    assert_fails(moose_monitor_new(LINE_X, LINE_Y, NULL, NULL, NULL, &monitor),
                 MOOSE_ERROR_ARGUMENT, "predictions");
    assert_fails(moose_monitor_new(LINE_X, LINE_Y, LINE_Y, VECTOR(0, 0, 0, 0, 0), NULL, &monitor),
                 MOOSE_ERROR_SHAPE, "positive weight");
    assert_ok(moose_monitor_new(LINE_X, LINE_Y, LINE_Y, NULL, NULL, &monitor));
    assert_fails(
        moose_monitor_project(monitor, MATRIX(1, 1, NAN), VECTOR(1, 2), NULL, NULL, &projection),
        MOOSE_ERROR_VALUE, "x[1][0] is NaN");
    assert_ok(moose_monitor_project(monitor, LINE_X, LINE_Y, NULL, NULL, &projection));
    assert_close(moose_projection_mse(projection), 0, 0);
    moose_projection_free(projection);
    moose_monitor_free(monitor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_units_row_order_or_threads),
        cmocka_unit_test(uncounted_rows_and_repeated_columns_change_nothing),
        cmocka_unit_test(bias_quiet_regions_and_growing_noise_are_projected_within_a_factor_of_two),
        cmocka_unit_test(projections_of_two_halves_merge_into_that_of_the_whole),
        cmocka_unit_test(a_plain_fit_lacks_the_estimator_and_says_so),
        cmocka_unit_test(a_monitor_of_calibrated_probabilities_projects_their_brier_score),
        cmocka_unit_test(a_monitor_scores_single_rows_as_it_projects),
        cmocka_unit_test(a_monitor_refuses_bad_input_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
