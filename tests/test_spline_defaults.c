/* The spline's automatic knots and penalty, on data that is ordinary but not tidy. */
#include "support/check.h"
#include "support/dense_smoother.h"
#include "support/draws.h"

#define FOR_EACH_SCORE                                                                             \
    for (moose_penalty_rule rule = MOOSE_PENALTY_GCV; rule <= MOOSE_PENALTY_PRESS; rule++)

enum {
    NEW_ROWS = 200
};

static moose_smoother *spline_of(const struct problem *data, size_t rows, size_t knots,
                                 moose_penalty_rule rule, double value)
{
    moose_smoother *spline = NULL;
    assert_ok(moose_smoother_new_spline(
        &(moose_matrix){data->xs, rows, 1, 1, 1}, &(moose_vector){data->ys, rows, 1},
        &(moose_vector){data->ws, rows, 1}, knots, rule, value, NULL, &spline));
    return spline;
}

/* sin 6x on [0, 1], with noise of standard deviation 0.3 at weight 1. */
static struct problem wave(uint64_t *seed, size_t rows, bool weighted)
{
    struct problem data = problem_new(*seed, rows, 1);
    for (size_t i = 0; i < rows; i++) {
        data.ws[i] = weighted ? 0.5 + draw_uniform(seed) : 1;
        data.xs[i] = draw_uniform(seed);
        data.ys[i] = sin(6 * data.xs[i]) + 0.3 * draw_normal(seed) / sqrt(data.ws[i]);
    }
    return data;
}

struct errors {
    double projected, missed; /* the second leaves out the noise */
};

/* On even steps from `from` to `to`, where the truth is sin(frequency x). */
static struct errors errors_of(const moose_smoother *spline, double frequency, double from,
                               double to)
{
    double x[NEW_ROWS];
    for (size_t i = 0; i < NEW_ROWS; i++) {
        x[i] = from + (to - from) * ((double)i + 0.5) / NEW_ROWS;
    }
    moose_projection *projection = NULL;
    assert_ok(moose_smoother_project(spline, &(moose_matrix){x, NEW_ROWS, 1, 1, 1},
                                     &(moose_vector){&(double){1}, NEW_ROWS, 0},
                                     MOOSE_ESTIMATOR_CLASSICAL, NULL, &projection));
    struct errors errors = {moose_projection_mse(projection), 0};
    for (size_t i = 0; i < NEW_ROWS; i++) {
        errors.missed +=
            pow(moose_projection_predictions(projection)[i] - sin(frequency * x[i]), 2) / NEW_ROWS;
    }
    moose_projection_free(projection);
    return errors;
}

static void copy_row(const struct problem *from, size_t i, const struct problem *to, size_t j)
{
    to->xs[j] = from->xs[i];
    to->ys[j] = from->ys[i];
    to->ws[j] = from->ws[i];
}

TEST(a_bootstrap_resample_is_smoothed_even_if_perturbed)
{
    const double jitters[][2] = {{0, 0}, {1e-7, 0}, {0, 0.01}, {1e-4, 1e-4}};
    size_t low = 0;
    for (uint64_t trial = 0; trial < 400; trial++) {
        uint64_t seed = trial;
        struct problem data = wave(&seed, 200, trial % 5 == 0);
        struct problem resample = problem_new(0, 200, 1);
        for (size_t i = 0; i < 200; i++) {
            copy_row(&data, draw_below(&seed, 200), &resample, i);
            resample.xs[i] += jitters[trial % 4][0] * draw_normal(&seed);
            resample.ys[i] += jitters[trial % 4][1] * draw_normal(&seed);
        }
        FOR_EACH_SCORE
        {
            moose_smoother *spline = spline_of(&resample, 200, 0, rule, 0);
            const struct errors errors = errors_of(spline, 6, 0, 1);
            assert_true(errors.projected < 0.15 && 0.09 + errors.missed < 0.15);
            low += !(errors.projected > 0.06);
            moose_smoother_free(spline);
        }
        problem_free(&resample);
        problem_free(&data);
    }
    /* The noise of some 126 distinct rows is itself nearly that low in one or two samples of 100.
     */
    assert_in_range(low, 0, 24);
}

TEST(a_file_read_several_times_gives_the_fit_of_one_reading)
{
    uint64_t seed = 0;
    for (size_t times = 2; times < 60; times *= 5) {
        struct problem data = wave(&seed, 150 * times, true);
        for (size_t i = 150; i < 150 * times; i++) {
            copy_row(&data, i % 150, &data, i);
        }
        FOR_EACH_SCORE
        {
            moose_smoother *once = spline_of(&data, 150, 0, rule, 0);
            moose_smoother *often = spline_of(&data, 150 * times, 0, rule, 0);
            assert_all_close(moose_smoother_fitted(often), moose_smoother_fitted(once), 150, 1e-6);
            moose_smoother_free(once);
            moose_smoother_free(often);
        }
        problem_free(&data);
    }
}

TEST(independent_replicates_are_not_taken_for_copies)
{
    uint64_t seed = 1;
    for (size_t c = 0; c < 4; c++) {
        const size_t levels = c < 2 ? 6 : 40;
        struct problem data = wave(&seed, 2000, false);
        for (size_t i = 0; i < 2000; i++) {
            const double mean = i % 2 ? 0.1 : 0.9; /* no level says anything about the next */
            data.xs[i] = (double)(i % levels);
            data.ys[i] = c % 2 ? mean + 0.2 * draw_normal(&seed) : draw_uniform(&seed) < mean;
        }
        moose_smoother *spline = spline_of(&data, 2000, 0, MOOSE_PENALTY_GCV, 0);
        assert_close(smoother_df(spline, MOOSE_DF_TRACE), (double)levels, 0.05);
        moose_smoother_free(spline);
        problem_free(&data);
    }
}

TEST(a_long_series_keeps_its_daily_wave)
{
    enum {
        HOURS = 5 * 365 * 24
    };
    uint64_t seed = 2;
    struct problem data = wave(&seed, HOURS, false);
    for (size_t i = 0; i < HOURS; i++) {
        data.xs[i] = (double)i;
        data.ys[i] = sin(M_PI / 12 * data.xs[i]) + 0.1 * draw_normal(&seed);
    }
    moose_smoother *spline = spline_of(&data, HOURS, 0, MOOSE_PENALTY_GCV, 0);
    const struct errors errors = errors_of(spline, M_PI / 12, 0, HOURS - 1);
    assert_close(0.01 + errors.missed, 0.012, 0.1);
    assert_close(errors.projected, 0.012, 0.1);
    moose_smoother_free(spline);
    problem_free(&data);
}

TEST(a_thin_tail_beside_a_cluster_is_fitted_as_by_every_knot)
{
    enum {
        ROWS = 20100
    };
    uint64_t seed = 3;
    struct problem data = wave(&seed, ROWS, false);
    for (size_t i = 0; i < ROWS; i++) {
        data.xs[i] = i < 100 ? 1 + 99 * data.xs[i] : 0.01 * data.xs[i];
        data.ys[i] = sin(data.xs[i] / 3) + 0.1 * draw_normal(&seed);
    }
    moose_smoother *usual = spline_of(&data, ROWS, 0, MOOSE_PENALTY_GCV, 0);
    moose_smoother *every = spline_of(&data, ROWS, SIZE_MAX, MOOSE_PENALTY_GCV, 0);
    assert_in_range(moose_smoother_knots(usual), 2000, 2200);
    assert_close(errors_of(usual, 1.0 / 3, 1, 100).missed, errors_of(every, 1.0 / 3, 1, 100).missed,
                 0.01);
    moose_smoother_free(usual);
    moose_smoother_free(every);
    problem_free(&data);
}

TEST(one_remote_x_leaves_the_fit_of_the_others)
{
    const double remote[] = {1e12, -1e12, 1e20};
    uint64_t seed = 4;
    struct problem data = wave(&seed, 201, true);
    moose_smoother *without = spline_of(&data, 200, 0, MOOSE_PENALTY_GIVEN, 1e-3);
    const struct errors expected = errors_of(without, 6, -0.05, 1.05);
    for (size_t r = 0; r < COUNT(remote); r++) {
        data.xs[200] = remote[r];
        data.ys[200] = r == 0 ? 3 : -1;
        moose_smoother *with = spline_of(&data, 201, 0, MOOSE_PENALTY_GIVEN, 1e-3);
        assert_all_close(moose_smoother_fitted(with), moose_smoother_fitted(without), 200, 1e-9);
        assert_all_close(moose_smoother_leverage(with), moose_smoother_leverage(without), 200,
                         1e-9);
        assert_close(moose_smoother_fitted(with)[200], data.ys[200], 1e-9);
        assert_close(errors_of(with, 6, -0.05, 1.05).missed, expected.missed, 1e-8);
        assert_close(errors_of(with, 6, -0.05, 1.05).projected, expected.projected, 1e-8);
        moose_smoother_free(with);
        for (size_t knots = 0; knots <= 30; knots += 30) {
            FOR_EACH_SCORE
            {
                with = spline_of(&data, 201, knots, rule, 0);
                assert_true(errors_of(with, 6, 0, 1).missed < 0.01);
                moose_smoother_free(with);
            }
        }
    }
    moose_smoother_free(without);
    data.xs[200] = 1e37;
    assert_fails(
        moose_smoother_new_spline(&data.x, &data.y, NULL, 0, MOOSE_PENALTY_GCV, 0, NULL, &without),
        MOOSE_ERROR_RANGE, "middle half");
    problem_free(&data);
}

TEST(gcv_does_not_interpolate_a_noisy_tail)
{
    size_t rough = 0;
    for (uint64_t trial = 0; trial < 40; trial++) {
        uint64_t seed = trial;
        struct problem data = wave(&seed, 150, false);
        for (size_t i = 0; i < 150; i++) {
            data.xs[i] = exp(draw_normal(&seed));
            data.ys[i] = data.xs[i] * (1 + 0.3 * draw_normal(&seed));
        }
        moose_smoother *spline = spline_of(&data, 150, 0, MOOSE_PENALTY_GCV, 0);
        rough += smoother_df(spline, MOOSE_DF_TRACE) > 20;
        moose_smoother_free(spline);
        problem_free(&data);
    }
    /* The truth is a line. GCV alone is this rough in most samples. */
    assert_in_range(rough, 0, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bootstrap_resample_is_smoothed_even_if_perturbed),
        cmocka_unit_test(a_file_read_several_times_gives_the_fit_of_one_reading),
        cmocka_unit_test(independent_replicates_are_not_taken_for_copies),
        cmocka_unit_test(a_long_series_keeps_its_daily_wave),
        cmocka_unit_test(a_thin_tail_beside_a_cluster_is_fitted_as_by_every_knot),
        cmocka_unit_test(one_remote_x_leaves_the_fit_of_the_others),
        cmocka_unit_test(gcv_does_not_interpolate_a_noisy_tail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
