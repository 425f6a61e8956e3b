#include "support/cases.h"
#include "support/check.h"
#include "support/dense_smoother.h"
#include "support/draws.h"
#include "support/settings.h"

#include <gsl/gsl_sort_double.h>

static moose_status try_spline(const double *x, const double *y, const double *w, size_t n,
                               size_t knots, moose_penalty_rule rule, double value,
                               moose_smoother **spline)
{
    return moose_smoother_new_spline(&(moose_matrix){x, n, 1, 1, 1}, &(moose_vector){y, n, 1},
                                     w ? &(moose_vector){w, n, 1} : NULL, knots, rule, value, NULL,
                                     spline);
}

static moose_smoother *spline_of(const struct problem *data, size_t knots, moose_penalty_rule rule,
                                 double value)
{
    moose_smoother *spline = NULL;
    assert_ok(try_spline(data->xs, data->ys, data->ws, data->y.size, knots, rule, value, &spline));
    return spline;
}

/* `cycles` of a sine over x from 0 to 1, with noise. */
static struct problem wave(uint64_t seed, size_t n, double cycles)
{
    struct problem data = problem_new(seed, n, 1);
    for (size_t i = 0; i < n; i++) {
        data.xs[i] = draw_uniform(&seed);
        data.ys[i] = sin(2 * M_PI * cycles * data.xs[i]) + 0.3 * draw_normal(&seed);
    }
    return data;
}

/* A derivative of B-spline j on knots from 0 to 1, by de Boor's recurrence. */
static long double b_spline(const double *knots, size_t count, size_t j, size_t degree,
                            size_t derivative, long double x)
{
    long double t[5];
    for (size_t i = 0; i < degree + 2; i++) {
        t[i] = knots[min_size(max_size(j + i, 3) - 3, count - 1)];
    }
    if (t[0] == t[degree + 1] || x < t[0] || (x >= t[degree + 1] && t[degree + 1] < 1)) {
        return 0;
    }
    long double sum = degree == 0;
    for (size_t side = 0; side < 2 && degree > 0; side++) {
        const long double width = t[degree + side] - t[side];
        const long double rise = derivative > 0 ? (long double)degree : x - t[side * (degree + 1)];
        const long double lower =
            b_spline(knots, count, j + side, degree - 1, derivative - (derivative > 0), x);
        sum += width > 0 ? (side ? -rise : rise) / width * lower : 0;
    }
    return sum;
}

/* Continued as a line. */
static long double basis_at(const double *knots, size_t count, size_t j, long double x)
{
    const long double inside = fminl(fmaxl(x, 0), 1);
    return b_spline(knots, count, j, 3, 0, inside) +
           b_spline(knots, count, j, 3, 1, inside) * (x - inside);
}

/* The weights on y of each of m points, from the normal equations. On a piece where f'' rises from
 * a by b, the penalty is the width times a^2 + a b + `third` b^2. */
static double *dense_parts(const struct problem *data, const double *knots, size_t count,
                           double penalty, long double third, const double *at, size_t m)
{
    const size_t n = data->y.size;
    const size_t size = count + 2;
    long double *a = long_doubles(size * size);
    long double *b = long_doubles(size * n);
    for (size_t r = 0; r < size; r++) {
        for (size_t i = 0; i < n; i++) {
            b[r * n + i] = data->ws[i] * basis_at(knots, count, r, data->xs[i]);
        }
    }
    for (size_t pair = 0; pair < size * size; pair++) {
        const size_t r = pair / size;
        const size_t c = pair % size;
        for (size_t i = 0; i < n; i++) {
            a[pair] += b[r * n + i] * b[c * n + i] / data->ws[i];
        }
        for (size_t k = 0; k + 1 < count; k++) {
            const long double left[] = {b_spline(knots, count, r, 3, 2, knots[k]),
                                        b_spline(knots, count, c, 3, 2, knots[k])};
            const long double rise[] = {b_spline(knots, count, r, 3, 2, knots[k + 1]) - left[0],
                                        b_spline(knots, count, c, 3, 2, knots[k + 1]) - left[1]};
            a[pair] += penalty * ((long double)knots[k + 1] - knots[k]) *
                       (left[0] * left[1] + (left[0] * rise[1] + rise[0] * left[1]) / 2 +
                        third * rise[0] * rise[1]);
        }
    }
    solve_dense(a, size, b, n);
    double *parts = doubles(m * n);
    for (size_t pair = 0; pair < m * n; pair++) {
        long double sum = 0;
        for (size_t r = 0; r < size; r++) {
            sum += basis_at(knots, count, r, at[pair / n]) * b[r * n + pair % n];
        }
        parts[pair] = (double)sum;
    }
    free(a);
    free(b);
    return parts;
}

TEST(every_quantity_equals_the_dense_solution_with_ties_and_weights)
{
    /* The dense solution needs long double's digits, which valgrind does not give it. */
    volatile long double tiny = 0x1p-60L;
    if (1 + tiny == 1) {
        skip();
    }
    enum {
        ROWS = 40,
        DISTINCT = 25
    };
    struct problem data = wave(1, ROWS, 1);
    for (size_t i = 0; i < ROWS; i++) {
        data.xs[i] = pow((double)(i * 7 % DISTINCT) / (DISTINCT - 1), 1.5);
    }
    const double at[] = {-0.5, 0, 0.013, 0.5, 0.97, 1, 3};
    const struct {
        size_t knots;
        double penalty;
    } cases[] = {{25, 1e-3}, {25, 1e-6}, {25, 50}, {13, 1e-4}, {7, 1e-2}, {5, 0}, {2, 1e-3}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        double knots[DISTINCT];
        for (size_t j = 0; j < cases[c].knots; j++) {
            knots[j] = pow((double)j / (double)(cases[c].knots - 1), 1.5);
        }
        double *hat =
            dense_parts(&data, knots, cases[c].knots, cases[c].penalty, 1.0L / 3, data.xs, ROWS);
        double *parts =
            dense_parts(&data, knots, cases[c].knots, cases[c].penalty, 1.0L / 3, at, COUNT(at));
        moose_smoother *spline =
            spline_of(&data, cases[c].knots, MOOSE_PENALTY_GIVEN, cases[c].penalty);
        const struct dense_smoother dense = {ROWS, hat, data.ys, data.ws};
        assert_scores_match(spline, &dense);
        assert_projection_matches(spline, &dense, &(moose_matrix){at, COUNT(at), 1, 1, 1}, parts);
        assert_int_equal(moose_smoother_knots(spline), cases[c].knots);
        assert_close(moose_smoother_penalty(spline), cases[c].penalty, 0);
        moose_smoother_free(spline);
        free(hat);
        free(parts);
    }
    problem_free(&data);
}

TEST(leave_one_out_equals_refitting)
{
    struct problem data = wave(2, 30, 1);
    data.xs[3] = data.xs[4];
    moose_smoother *spline = spline_of(&data, 0, MOOSE_PENALTY_GIVEN, 1e-3);
    for (size_t i = 0; i < 30; i++) {
        const double weight = data.ws[i];
        data.ws[i] = 0;
        moose_smoother *refit = spline_of(&data, 0, MOOSE_PENALTY_GIVEN, 1e-3);
        assert_close(moose_smoother_loo_residuals(spline)[i], moose_smoother_residuals(refit)[i],
                     1e-9);
        moose_smoother_free(refit);
        data.ws[i] = weight;
    }
    moose_smoother_free(spline);
    problem_free(&data);
}

/* The dense fit at R's knots and penalty, for a given value of a third. */
static double *dense_fit_of(const struct stored *r, size_t count, double penalty, long double third)
{
    size_t n = 0;
    const double *x = stored_find(r, "x", &n);
    const double *y = stored_find(r, "y", NULL);
    struct problem data = problem_new(0, n, 1);
    double *knots = memcpy(doubles(n), x, n * sizeof(double));
    gsl_sort(knots, 1, n);
    const double least = knots[0];
    const double range = knots[n - 1] - least;
    size_t distinct = 0;
    for (size_t i = 0; i < n; i++) {
        data.xs[i] = (x[i] - least) / range;
        data.ws[i] = stored_find(r, "w", NULL)[i];
        knots[distinct] = (knots[i] - least) / range;
        distinct += distinct == 0 || knots[distinct] > knots[distinct - 1];
    }
    for (size_t j = 0; j < count; j++) {
        knots[j] = knots[j * (distinct - 1) / (count - 1)];
    }
    double *hat = dense_parts(&data, knots, count, penalty / pow(range, 3), third, data.xs, n);
    double *fitted = doubles(n);
    for (size_t pair = 0; pair < n * n; pair++) {
        fitted[pair / n] += hat[pair] * y[pair % n];
    }
    free(hat);
    free(knots);
    problem_free(&data);
    return fitted;
}

TEST(smooth_spline_differs_only_by_taking_a_third_to_be_0_333)
{
    struct stored r;
    assert_true(stored_read(TEST_DATA "/smoothers/spline.csv", &r));
    size_t n = 0;
    const double *x = stored_find(&r, "x", &n);
    const double penalty = *stored_find(&r, "few_penalty", NULL);
    moose_smoother *spline = NULL;
    assert_ok(try_spline(x, stored_find(&r, "y", NULL), stored_find(&r, "w", NULL), n, 15,
                         MOOSE_PENALTY_GIVEN, penalty, &spline));
    double *exact = dense_fit_of(&r, 15, penalty, 1.0L / 3);
    double *rounded = dense_fit_of(&r, 15, penalty, 0.333L);
    assert_all_close(moose_smoother_fitted(spline), exact, n, 1e-12);
    assert_all_close(stored_find(&r, "few_fitted", NULL), rounded, n, 1e-12);
    free(rounded);
    free(exact);
    moose_smoother_free(spline);
    stored_free(&r);
}

TEST(it_agrees_with_smooth_spline_at_equal_knots_and_df)
{
    struct stored r;
    assert_true(stored_read(TEST_DATA "/smoothers/spline.csv", &r));
    const char *names[][4] = {{"few_df", "few_penalty", "few_fitted", "few_predictions"},
                              {"all_df", "all_penalty", "all_fitted", "all_predictions"}};
    for (size_t all = 0; all < 2; all++) {
        size_t n = 0;
        const double *x = stored_find(&r, "x", &n);
        moose_smoother *spline = NULL;
        assert_ok(try_spline(x, stored_find(&r, "y", NULL), stored_find(&r, "w", NULL), n,
                             all ? SIZE_MAX : 15, MOOSE_PENALTY_DF,
                             *stored_find(&r, names[all][0], NULL), &spline));
        double predictions[5];
        assert_ok(moose_smoother_predict(
            spline, &(moose_matrix){stored_find(&r, "new_x", NULL), 5, 1, 1, 1}, NULL, predictions,
            5));
        assert_close(moose_smoother_penalty(spline), *stored_find(&r, names[all][1], NULL), 3e-3);
        assert_all_close(moose_smoother_fitted(spline), stored_find(&r, names[all][2], NULL), n,
                         1e-4);
        assert_all_close(predictions, stored_find(&r, names[all][3], NULL), 5, 1e-3);
        moose_smoother_free(spline);
    }
    stored_free(&r);
}

static double score_of(const moose_smoother *spline, moose_penalty_rule rule)
{
    return rule == MOOSE_PENALTY_GCV ? moose_smoother_gcv(spline) : moose_smoother_press(spline);
}

TEST(a_chosen_penalty_beats_every_other_and_reproduces_the_fit)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct problem data = wave(seed, 150, (double)seed);
        const moose_penalty_rule rule = seed % 2 ? MOOSE_PENALTY_PRESS : MOOSE_PENALTY_GCV;
        moose_smoother *best = spline_of(&data, 0, rule, NAN);
        moose_smoother *same =
            spline_of(&data, 0, MOOSE_PENALTY_GIVEN, moose_smoother_penalty(best));
        assert_all_close(moose_smoother_fitted(same), moose_smoother_fitted(best), 150, 1e-11);
        for (int step = -70; step < 40; step++) {
            moose_smoother *other = spline_of(&data, 0, MOOSE_PENALTY_GIVEN, pow(10, step / 10.0));
            assert_true(score_of(best, rule) <= score_of(other, rule) * (1 + 1e-8));
            moose_smoother_free(other);
        }
        moose_smoother_free(same);
        moose_smoother_free(best);
        problem_free(&data);
    }
}

TEST(gcv_interpolates_exact_data_but_not_noise)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct problem data = wave(seed, 60, 1);
        for (size_t i = 0; i < 60; i++) {
            data.ys[i] = seed == 0 ? sin(20 * data.xs[i]) : data.ys[i];
            data.ws[i] = 1;
        }
        moose_smoother *spline = spline_of(&data, 0, MOOSE_PENALTY_GCV, 0);
        assert_int_equal(smoother_df(spline, MOOSE_DF_TRACE) > 50, seed == 0);
        moose_smoother_free(spline);
        problem_free(&data);
    }
}

TEST(a_target_df_is_met_from_a_line_to_interpolation)
{
    struct problem data = wave(3, 50, 2);
    const double targets[] = {2, 2.001, 7.5, 49.9, 50};
    for (size_t t = 0; t < COUNT(targets); t++) {
        moose_smoother *spline = spline_of(&data, 0, MOOSE_PENALTY_DF, targets[t]);
        assert_close(smoother_df(spline, MOOSE_DF_TRACE), targets[t], 1e-11);
        moose_smoother_free(spline);
    }
    problem_free(&data);
}

TEST(the_ends_of_the_penalty_are_least_squares_and_interpolation)
{
    struct problem data = wave(4, 50, 2);
    moose_smoother *line = spline_of(&data, 0, MOOSE_PENALTY_GIVEN, 1e300);
    moose_fit *fit = NULL;
    assert_ok(moose_fit_new(&data.x, &data.y, &data.weights, NULL, &fit));
    assert_all_close(moose_smoother_loo_residuals(line), moose_fit_loo_residuals(fit), 50, 1e-12);
    moose_smoother *exact = spline_of(&data, 0, MOOSE_PENALTY_GIVEN, 0);
    assert_all_close(moose_smoother_fitted(exact), data.ys, 50, 1e-11);
    assert_int_equal(moose_smoother_flags(exact),
                     MOOSE_FLAG_LEVERAGE_ONE | MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_PERFECT_FIT);
    assert_close(smoother_df(exact, MOOSE_DF_SATTERTHWAITE), 50, 1e-9);
    assert_nan(moose_smoother_press(exact));
    assert_nan(moose_smoother_gcv(exact));
    moose_smoother_free(line);
    moose_smoother_free(exact);
    moose_fit_free(fit);
    problem_free(&data);
}

TEST(the_automatic_penalty_ignores_units_and_offsets)
{
    struct problem data = wave(5, 200, 2);
    for (size_t i = 0; i < 200; i++) {
        data.xs[i] = round(data.xs[i] * 4096);
    }
    moose_smoother *plain = spline_of(&data, 0, MOOSE_PENALTY_GCV, 0);
    for (size_t i = 0; i < 200; i++) {
        data.xs[i] = 1.7e9 - 3600 * data.xs[i];
        data.ys[i] *= 1e-60;
        data.ws[i] *= 1e40;
    }
    moose_smoother *moved = spline_of(&data, 0, MOOSE_PENALTY_GCV, 0);
    assert_all_close(moose_smoother_leverage(moved), moose_smoother_leverage(plain), 200, 1e-8);
    assert_close(moose_smoother_penalty(moved), moose_smoother_penalty(plain) * pow(3600, 3) * 1e40,
                 1e-7);
    moose_smoother_free(plain);
    moose_smoother_free(moved);
    problem_free(&data);
}

TEST(nearly_tied_x_give_the_fit_of_tied_x_at_every_knot_of_many)
{
    enum {
        ROWS = 50000
    };
    struct problem data = wave(6, ROWS, 1);
    for (size_t i = 0; i < ROWS; i++) {
        data.xs[i] = round(data.xs[i] * 5000) / 5000;
    }
    moose_smoother *tied = spline_of(&data, SIZE_MAX, MOOSE_PENALTY_GIVEN, 1);
    uint64_t seed = 7;
    for (size_t i = 0; i < ROWS; i++) {
        data.xs[i] += 1e-13 * draw_uniform(&seed);
    }
    moose_smoother *near = spline_of(&data, SIZE_MAX, MOOSE_PENALTY_GIVEN, 1);
    assert_true(moose_smoother_knots(near) > 9 * moose_smoother_knots(tied));
    assert_all_close(moose_smoother_fitted(near), moose_smoother_fitted(tied), ROWS, 1e-11);
    assert_all_close(moose_smoother_leverage(near), moose_smoother_leverage(tied), ROWS, 1e-11);
    assert_close(smoother_df(near, MOOSE_DF_VARIANCE), smoother_df(tied, MOOSE_DF_VARIANCE), 1e-11);
    moose_smoother_free(tied);
    moose_smoother_free(near);
    problem_free(&data);
}

TEST(the_default_knots_grow_with_the_degrees_of_freedom)
{
    for (size_t rough = 0; rough < 2; rough++) {
        struct problem data = wave(8, 10000, rough ? 200 : 2);
        moose_smoother *spline = spline_of(&data, 0, MOOSE_PENALTY_GCV, 0);
        assert_int_equal(moose_smoother_knots(spline), rough ? 8000 : 2000);
        moose_smoother_free(spline);
        spline = spline_of(&data, 0, MOOSE_PENALTY_DF, 2100);
        assert_close(smoother_df(spline, MOOSE_DF_TRACE), 2100, 1e-11);
        moose_smoother_free(spline);
        problem_free(&data);
    }
}

TEST(vanishing_weights_count_as_zero_unless_the_penalty_vanishes_too)
{
    struct problem data = wave(9, 30, 1);
    data.ws[4] = 0;
    moose_smoother *without = spline_of(&data, 0, MOOSE_PENALTY_GIVEN, 1e-3);
    data.ws[4] = 1e-300;
    moose_smoother *with = spline_of(&data, 0, MOOSE_PENALTY_GIVEN, 1e-3);
    assert_all_close(moose_smoother_fitted(with), moose_smoother_fitted(without), 30, 1e-12);
    assert_close(smoother_df(with, MOOSE_DF_SATTERTHWAITE),
                 smoother_df(without, MOOSE_DF_SATTERTHWAITE), 1e-10);
    moose_smoother_free(with);
    assert_fails(try_spline(data.xs, data.ys, data.ws, 30, 0, MOOSE_PENALTY_GIVEN, 0, &with),
                 MOOSE_ERROR_RANGE, "too uneven");
    moose_smoother_free(without);
    problem_free(&data);
}

TEST(two_distinct_x_give_a_line_and_a_constant_y_gives_no_error)
{
    moose_smoother *spline = NULL;
    const double x[] = {0, -0.0, 0, 1};
    assert_ok(try_spline(x, (double[]){1, 2, 3, 10}, NULL, 4, 0, MOOSE_PENALTY_PRESS, 0, &spline));
    assert_all_close(moose_smoother_loo_residuals(spline), ((double[]){-1.5, 0, 1.5, NAN}), 4,
                     1e-12);
    moose_smoother_free(spline);
    assert_ok(try_spline((double[]){0, 1, 2, 4}, (double[]){0.1, 0.1, 0.1, 0.1}, NULL, 4, 0,
                         MOOSE_PENALTY_GCV, 0, &spline));
    assert_close(moose_smoother_press(spline), 0, 0);
    assert_close(smoother_df(spline, MOOSE_DF_TRACE), 2, 1e-8);
    moose_smoother_free(spline);
}

TEST(bad_input_is_refused_by_name)
{
    const double x[] = {0, 1, 2, 3};
    const double y[] = {1, 3, 2, 5};
    const moose_penalty_rule gcv = MOOSE_PENALTY_GCV;
    moose_smoother *s = NULL;
    assert_fails(try_spline(x, y, NULL, 4, 1, gcv, 0, &s), MOOSE_ERROR_ARGUMENT, "two knots");
    assert_fails(try_spline(x, y, NULL, 4, 0, 0, 0, &s), MOOSE_ERROR_ARGUMENT, "not a rule");
    assert_fails(try_spline(x, y, NULL, 4, 0, MOOSE_PENALTY_GIVEN, -1, &s), MOOSE_ERROR_ARGUMENT,
                 "penalty is -1");
    assert_fails(try_spline(x, y, NULL, 4, 0, MOOSE_PENALTY_DF, 5, &s), MOOSE_ERROR_ARGUMENT,
                 "from 2 to 4");
    assert_fails(try_spline(x, y, NULL, 4, 0, MOOSE_PENALTY_DF, NAN, &s), MOOSE_ERROR_ARGUMENT,
                 "target");
    assert_fails(try_spline(x, y, NULL, 1, 0, gcv, 0, &s), MOOSE_ERROR_SHAPE, "two distinct");
    assert_fails(try_spline((double[]){0, NAN}, y, NULL, 2, 0, gcv, 0, &s), MOOSE_ERROR_VALUE,
                 "x[1][0] is NaN");
    assert_fails(try_spline((double[]){-1e308, 1e308}, y, NULL, 2, 0, gcv, 0, &s),
                 MOOSE_ERROR_RANGE, "range of x");
    assert_fails(try_spline((double[]){0, 1e200}, y, NULL, 2, 0, gcv, 0, &s), MOOSE_ERROR_RANGE,
                 "chosen penalty");
    assert_fails(try_spline(x, y, (double[]){1, 1e-200}, 2, 0, gcv, 0, &s), MOOSE_ERROR_RANGE,
                 "one value of x");
    assert_fails(moose_smoother_new_spline(&(moose_matrix){x, 2, 2, 2, 1}, &(moose_vector){y, 2, 1},
                                           NULL, 0, gcv, 0, NULL, &s),
                 MOOSE_ERROR_SHAPE, "2 columns");
    assert_null(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_quantity_equals_the_dense_solution_with_ties_and_weights),
        cmocka_unit_test(leave_one_out_equals_refitting),
        cmocka_unit_test(smooth_spline_differs_only_by_taking_a_third_to_be_0_333),
        cmocka_unit_test(it_agrees_with_smooth_spline_at_equal_knots_and_df),
        cmocka_unit_test(a_chosen_penalty_beats_every_other_and_reproduces_the_fit),
        cmocka_unit_test(gcv_interpolates_exact_data_but_not_noise),
        cmocka_unit_test(a_target_df_is_met_from_a_line_to_interpolation),
        cmocka_unit_test(the_ends_of_the_penalty_are_least_squares_and_interpolation),
        cmocka_unit_test(the_automatic_penalty_ignores_units_and_offsets),
        cmocka_unit_test(nearly_tied_x_give_the_fit_of_tied_x_at_every_knot_of_many),
        cmocka_unit_test(the_default_knots_grow_with_the_degrees_of_freedom),
        cmocka_unit_test(vanishing_weights_count_as_zero_unless_the_penalty_vanishes_too),
        cmocka_unit_test(two_distinct_x_give_a_line_and_a_constant_y_gives_no_error),
        cmocka_unit_test(bad_input_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
