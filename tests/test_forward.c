/* Validation forward in time, against a fit to every window. */
#include "base/sizes.h"
#include "support/refits.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <stdio.h>

enum {
    COLS = 4
};

struct plan {
    size_t initial, window, horizon;
    size_t period_rows;
    const moose_options *options;
};

static moose_cv *validated(const struct problem *p, struct plan plan)
{
    size_t *labels = (size_t *)doubles(p->x.rows);
    for (size_t i = 0; i < p->x.rows; i++) {
        labels[i] = 7 + 3 * (i / plan.period_rows);
    }
    moose_cv *cv = NULL;
    assert_ok(moose_cv_new_forward(&p->x, &p->y, &p->weights, plan.period_rows > 1 ? labels : NULL,
                                   p->x.rows, plan.initial, plan.window, plan.horizon, plan.options,
                                   &cv));
    free(labels);
    return cv;
}

/* Row i's prediction from a fit of its own, and the size of that fit's errors. */
static double refitted(const struct problem *p, struct plan plan, size_t i, double *deviation)
{
    if (i / plan.period_rows + 1 < plan.initial + plan.horizon || p->ws[i] == 0) {
        return NAN;
    }
    const size_t end = i / plan.period_rows + 1 - plan.horizon;
    const size_t first = (plan.window ? end - min_size(end, plan.window) : 0) * plan.period_rows;
    const size_t count = end * plan.period_rows - first;
    const moose_matrix x = matrix_rows(&p->x, first, count);
    const moose_matrix row = matrix_rows(&p->x, i, 1);
    const moose_vector y = vector_rows(&p->y, first, count);
    const moose_vector weights = vector_rows(&p->weights, first, count);
    moose_fit *fit = NULL;
    double prediction = NAN;
    if (moose_fit_new(&x, &y, &weights, plan.options, &fit) != MOOSE_ERROR_SHAPE) {
        assert_ok(moose_model_predict(moose_fit_model(fit), &row, NULL, &prediction, 1));
        *deviation = sqrt(moose_fit_tss(fit) / moose_fit_total_weight(fit));
    }
    moose_fit_free(fit);
    return prediction;
}

/* Checks every `step`th row, and returns how many of those were predicted. */
static size_t assert_equals_refits(const struct problem *p, struct plan plan, size_t step)
{
    moose_cv *cv = validated(p, plan);
    size_t predicted = 0;
    for (size_t i = 0; i < p->x.rows; i += step) {
        double deviation = 0;
        const double expected = refitted(p, plan, i, &deviation);
        const double actual = moose_cv_predictions(cv)[i];
        const double allowed =
            1e-9 * (deviation + fmin(fabs(expected), fabs(expected - p->ys[i]))) +
            1e-15 * fabs(expected);
        if (isnan(expected) ? !isnan(actual) : !(fabs(actual - expected) <= allowed)) {
            fail_msg("row %zu is %.17g, not %.17g", i, actual, expected);
        }
        assert_true(isnan(expected) || fabs(p->ys[i] - expected - moose_cv_residuals(cv)[i]) <=
                                           allowed + 1e-15 * fabs(p->ys[i]));
        predicted += isnan(expected) ? 0 : 1;
    }
    moose_cv_free(cv);
    return predicted;
}

enum hardship {
    PLAIN,
    TIMESTAMPS,
    NEARLY_COLLINEAR,
    DEPENDENT,
    COMING_AND_GOING,
    FADING,
    WILD_ROWS,
    GAPS,
    EXACT,
    HARDSHIPS
};

static struct problem hard_problem(uint64_t seed, size_t rows, enum hardship hardship)
{
    struct problem p = problem_new(seed, rows, COLS);
    for (size_t i = 0; i < rows; i++) {
        double *row = p.xs + i * COLS;
        const double second[HARDSHIPS] = {row[1],
                                          1.7e9 + 60 * (double)i,
                                          row[2] + 1e-6 * row[1],
                                          2 * row[2],
                                          i % 97 > 93,
                                          row[1] * pow(0.7, (double)(i % 150)),
                                          i % 131 == 70 ? 1e9 : row[1],
                                          row[1],
                                          row[1]};
        row[1] = second[hardship];
        p.ys[i] += hardship == TIMESTAMPS ? 1e6 + (double)i : 0;
        p.ys[i] = hardship == WILD_ROWS && i % 173 == 20 ? 1e14 : p.ys[i];
        p.ws[i] = hardship == WILD_ROWS && i % 211 == 120 ? 1e6 : p.ws[i];
        p.ys[i] = hardship == EXACT ? 1 + row[0] : p.ys[i];
        if (hardship == GAPS && (i % 5 == 0 || i % 200 > 150)) {
            p.ws[i] = 0;
            p.ys[i] = row[0] = NAN;
        }
    }
    return p;
}

TEST(every_prediction_equals_a_refit_on_hard_data)
{
    static const double differences[COLS * COLS] = {1, -1, 0, 0, -1, 1, 0, 0,
                                                    0, 0,  2, 0, 0,  0, 0, 0};
    const moose_options *settings[] = {
        NULL,
        WITHOUT_INTERCEPT,
        WITH(.ridge = 3),
        WITH(.ridge = 3, .standardise = true),
        &(moose_options){.ridge = 1, .standardise = true},
        WITH(.ridge = 2, .standardise = true, .penalty_matrix = differences, .penalty_size = COLS)};
    const struct plan plans[] = {
        {1, 0, 1, 1, NULL}, {10, 30, 3, 1, NULL}, {4, 6, 2, 5, NULL}, {1, 1, 1, 100, NULL}};
    size_t round = 0;
    for (enum hardship hardship = PLAIN; hardship < HARDSHIPS; hardship++) {
        for (size_t s = 0; s < COUNT(settings) * COUNT(plans); s++, round++) {
            struct problem p = hard_problem(round, 320, hardship);
            struct plan plan = plans[s % COUNT(plans)];
            plan.options = settings[s / COUNT(plans)];
            moose__force_kernels(round % ISA_COUNT);
            assert_true(assert_equals_refits(&p, plan, 1) > 100);
            problem_free(&p);
        }
    }
}

/* The penalty matrix keeps the whole run on one thread, and in one piece. */
TEST(a_long_sliding_run_does_not_drift)
{
    static const double identity[COLS * COLS] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    const enum hardship hardships[] = {PLAIN, TIMESTAMPS, WILD_ROWS};
    for (size_t h = 0; h < COUNT(hardships); h++) {
        struct problem p = hard_problem(h, 100000, hardships[h]);
        const moose_options *options =
            h < 2 ? WITH(.penalty_matrix = identity, .penalty_size = COLS) : NULL;
        assert_true(assert_equals_refits(&p, (struct plan){12, 12, 1, 1, options}, 199) > 490);
        assert_true(assert_equals_refits(&p, (struct plan){500, 500, 2, 1, options}, 997) > 95);
        problem_free(&p);
    }
}

/* Every period needs a fit, so the threads' runs stop early and are finished afterwards. */
TEST(runs_that_need_many_fits_miss_no_period_on_any_threads)
{
    struct problem p = problem_new(1, 8300, 44);
    for (size_t i = 0; i < p.x.rows; i++) {
        p.ys[i] = i % 2 ? 1e12 : p.ys[i];
    }
    const struct plan plan = {1, 1, 1, 1, WITH(.threads = 2, .ridge = 1)};
    moose_cv *cv = validated(&p, plan);
    for (size_t i = 1; i < p.x.rows; i++) {
        assert_true(fabs(moose_cv_predictions(cv)[i] - p.ys[i - 1]) <=
                    1e-9 * (1 + fabs(p.ys[i - 1])));
    }
    moose_cv_free(cv);
    problem_free(&p);
}

TEST(many_columns_and_more_than_the_window_has_rows)
{
    struct problem p = problem_new(1, 160, 23);
    assert_int_equal(assert_equals_refits(&p, (struct plan){60, 60, 1, 1, NULL}, 1), 100);
    assert_int_equal(assert_equals_refits(&p, (struct plan){9, 9, 1, 1, WITH(.ridge = 0.1)}, 1),
                     151);
    assert_int_equal(assert_equals_refits(&p, (struct plan){9, 9, 1, 1, NULL}, 1), 0);
    problem_free(&p);
}

/* The lines through the first two, three and four rows predict 5, 3 and 5.5. */
TEST(the_figures_are_those_of_the_predicted_rows)
{
    moose_cv *cv = NULL;
    assert_ok(moose_cv_new_forward(LINE_X, LINE_Y, NULL, NULL, 0, 2, 0, 1, NULL, &cv));
    assert_values(moose_cv_predictions(cv), 1e-14, NAN, NAN, 5, 3, 5.5);
    assert_values(moose_cv_fold_mse(cv), 1e-14, 9, 4, 2.25);
    assert_values(moose_cv_fold_weights(cv), 0, 1, 1, 1);
    assert_int_equal(moose_cv_folds(cv), 3);
    assert_int_equal(moose_cv_fold_labels(cv)[0], 2);
    assert_close(moose_cv_mse(cv), 15.25 / 3, 1e-14);
    assert_close(moose_cv_r2(cv), 1 - 15.25 / (14.0 / 3), 1e-14);
    assert_close(moose_cv_standard_error(cv), sqrt((102.0625 - 15.25 * 15.25 / 3) / 6), 1e-14);
    assert_int_equal(moose_cv_flags(cv), 0);
    moose_cv_free(cv);

    size_t rows = 0;
    assert_ok(moose_cv_new_forward(LINE_X, LINE_Y, NULL, NULL, 0, 1, 0, 1, NULL, &cv));
    assert_nan(moose_cv_mse(cv));
    assert_close(moose_cv_partial_mse(cv, &rows), 15.25 / 3, 1e-14);
    assert_int_equal(rows, 3);
    assert_int_equal(moose_cv_inestimable_rows(cv), 1);
    assert_true(moose_cv_flags(cv) & MOOSE_FLAG_NOT_ESTIMABLE);
    moose_cv_free(cv);
}

TEST(periods_may_come_in_any_order)
{
    moose_cv *cv = NULL;
    assert_ok(moose_cv_new_forward(MATRIX(1, 3, 0, 4, 2, 1), VECTOR(5, 1, 4, 2, 3), NULL,
                                   (size_t[]){40, 5, SIZE_MAX, 30, 6}, 5, 2, 0, 1, NULL, &cv));
    assert_values(moose_cv_predictions(cv), 1e-14, 3, NAN, 5.5, 5, NAN);
    assert_memory_equal(moose_cv_fold_labels(cv), ((size_t[]){30, 40, SIZE_MAX}),
                        3 * sizeof(size_t));
    moose_cv_free(cv);
}

/* Independent folds would give a third of it. */
TEST(the_standard_error_allows_for_errors_that_persist)
{
    enum {
        ROWS = 2000,
        SAMPLES = 200
    };
    double *ys = doubles(ROWS);
    double sum = 0, squares = 0, claimed = 0;
    for (uint64_t sample = 0, seed = 1; sample < SAMPLES; sample++) {
        for (size_t i = 0; i < ROWS; i++) {
            ys[i] = (i ? 0.9 * ys[i - 1] : 0) + draw_normal(&seed);
        }
        moose_cv *cv = NULL;
        assert_ok(moose_cv_new_forward(&(moose_matrix){.rows = ROWS}, &(moose_vector){ys, ROWS, 1},
                                       NULL, NULL, 0, 0, 0, 1, NULL, &cv));
        sum += moose_cv_mse(cv) / SAMPLES;
        squares += pow(moose_cv_mse(cv), 2) / SAMPLES;
        claimed += pow(moose_cv_standard_error(cv), 2) / SAMPLES;
        moose_cv_free(cv);
    }
    assert_close(sqrt(claimed), sqrt(squares - sum * sum), 0.2);
    free(ys);
}

TEST(bad_input_is_named_wherever_it_stands)
{
    moose_cv *cv = NULL;
    assert_fails(moose_cv_new_forward(LINE_X, LINE_Y, NULL, NULL, 0, 2, 0, 0, NULL, &cv),
                 MOOSE_ERROR_ARGUMENT, "horizon");
    assert_fails(moose_cv_new_forward(LINE_X, LINE_Y, NULL, NULL, 0, 2, 0, SIZE_MAX, NULL, &cv),
                 MOOSE_ERROR_SHAPE, "leave 0 of the 5");
    assert_fails(moose_cv_new_forward(LINE_X, LINE_Y, NULL, (size_t[]){0}, 1, 2, 0, 1, NULL, &cv),
                 MOOSE_ERROR_SHAPE, "1 labels");
    for (size_t e = 0; e < 60; e++) {
        struct problem p = problem_new(1, 20, 1);
        double *const arrays[] = {p.xs, p.ys, p.ws};
        const char *const names[] = {"x", "y", "weights"};
        char place[32];
        (void)snprintf(place, sizeof place, "%s[%zu]", names[e % 3], e / 3);
        arrays[e % 3][e / 3] = e % 2 ? NAN : INFINITY;
        assert_fails(moose_cv_new_forward(&p.x, &p.y, &p.weights, NULL, 0, 8, 5, 7, NULL, &cv),
                     MOOSE_ERROR_VALUE, place);
        problem_free(&p);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_prediction_equals_a_refit_on_hard_data),
        cmocka_unit_test(a_long_sliding_run_does_not_drift),
        cmocka_unit_test(runs_that_need_many_fits_miss_no_period_on_any_threads),
        cmocka_unit_test(many_columns_and_more_than_the_window_has_rows),
        cmocka_unit_test(the_figures_are_those_of_the_predicted_rows),
        cmocka_unit_test(periods_may_come_in_any_order),
        cmocka_unit_test(the_standard_error_allows_for_errors_that_persist),
        cmocka_unit_test(bad_input_is_named_wherever_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
