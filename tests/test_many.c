/* Many outcomes on one design, against a fit of each. */
#include "linear/many/many.h"
#include "support/cases.h"
#include "support/refits.h"
#include "support/settings.h"
#include "support/shorthand.h"

enum {
    ROWS = 300,
    COLS = 5,
    KINDS = 12
};

/* Outcome j of a problem's row i. */
static double outcome_of(const struct problem *p, size_t i, size_t j, uint64_t *seed)
{
    const double x = p->xs[i * p->x.cols];
    const double noise = draw_normal(seed);
    const double kinds[KINDS] = {p->ys[i],
                                 noise,
                                 1e9 + 1e-4 * noise,
                                 2 + x + 1e-2 * noise,
                                 2 + x + 1e-9 * noise,
                                 2 + x,
                                 0.1,
                                 0,
                                 1e-120 * noise,
                                 i == 0 ? 1e8 : noise,
                                 tanh(x) + (1.1 + tanh(x)) * noise,
                                 1e9 + 1e-7 * noise};
    return p->ws[i] > 0 ? kinds[j % KINDS] : NAN;
}

static moose_matrix outcomes_of(const struct problem *p, size_t count, bool by_columns)
{
    const size_t n = p->x.rows;
    double *ys = doubles(n * count);
    uint64_t seed = count;
    for (size_t e = 0; e < n * count; e++) {
        ys[by_columns ? e % count * n + e / count : e] = outcome_of(p, e / count, e % count, &seed);
    }
    return (moose_matrix){ys, n, count, by_columns ? 1 : (ptrdiff_t)count,
                          by_columns ? (ptrdiff_t)n : 1};
}

struct comparison {
    const moose_matrix *x, *y, *test;
    const moose_vector *weights, *test_weights;
    const moose_options *options;
    double tolerance;
};

static moose_fit *single_fit(const struct comparison *c, size_t j)
{
    const moose_vector y = {c->y->data + (ptrdiff_t)j * c->y->col_stride, c->y->rows,
                            c->y->row_stride};
    return fit_of(c->x, &y, c->weights, c->options);
}

static void assert_same_fit(const moose_many *many, size_t j, const moose_fit *fit,
                            double tolerance)
{
    const size_t k = moose_many_size(many);
    const double *errors = moose_model_standard_errors(moose_fit_model(fit));
    size_t rows[2] = {0};
    assert_int_equal(moose_many_flags(many)[j], moose_fit_flags(fit));
    assert_close(moose_many_rss(many)[j], moose_fit_rss(fit), tolerance);
    assert_close(1 + moose_many_r2(many)[j], 1 + moose_fit_r2(fit), tolerance);
    assert_close(moose_many_press(many)[j], moose_fit_press(fit), tolerance);
    assert_close(moose_many_partial_loo_mse(many, &rows[0])[j],
                 moose_fit_partial_loo_mse(fit, &rows[1]), tolerance);
    assert_int_equal(rows[0], rows[1]);
    for (size_t i = 0; i < k; i++) {
        const double expected = coefficients_of(fit)[i];
        assert_close(moose_many_standard_errors(many)[j * k + i], errors[i], tolerance);
        assert_true(fabs(moose_many_coefficients(many)[j * k + i] - expected) <=
                    tolerance * fmax(fabs(expected), errors[i]));
    }
}

/* Returns how many outcomes needed no fit of their own. */
static size_t assert_equals_single_fits(struct comparison c)
{
    const size_t q = c.y->cols;
    const size_t m = c.test->rows;
    moose_many *many = NULL;
    assert_ok(moose_many_new(c.x, c.y, c.weights, c.options, &many));
    assert_int_equal(moose_many_outcomes(many), q);
    double *mse = doubles(9 * q + (q + 2) * m);
    double *predictions = mse + 9 * q;
    size_t rows = 0;
    size_t together = 0;
    FOR_EACH_ESTIMATOR
    {
        double *out = mse + (size_t)(estimator - 1) * 3 * q;
        assert_ok(moose_many_project(many, c.x, c.y, c.weights, c.test, c.test_weights, estimator,
                                     NULL, out, out + q, (uint32_t *)(out + 2 * q), q, &rows));
        for (size_t j = 0; j < q; j++) {
            moose_fit *fit = single_fit(&c, j);
            moose_projection *whole = projection_of(fit, c.test, c.test_weights, estimator);
            moose_projection *partial = NULL;
            assert_ok(moose_projection_partial(whole, &partial));
            assert_close(out[j], moose_projection_mse(whole), c.tolerance);
            assert_close(out[q + j], moose_projection_mse(partial), c.tolerance);
            assert_int_equal(((uint32_t *)(out + 2 * q))[j] | MOOSE_FLAG_CONSTANT_OUTCOME,
                             moose_projection_flags(whole) | moose_projection_flags(partial) |
                                 MOOSE_FLAG_CONSTANT_OUTCOME);
            assert_int_equal(rows, moose_projection_observations(partial));
            moose_projection_free(partial);
            moose_projection_free(whole);
            moose_fit_free(fit);
        }
    }
    assert_ok(moose_many_predict(many, c.test, NULL, predictions, q * m));
    for (size_t j = 0; j < q; j++) {
        double *ours = predictions + q * m;
        moose_fit *fit = single_fit(&c, j);
        assert_same_fit(many, j, fit, c.tolerance);
        assert_ok(moose_model_predict(moose_fit_model(fit), c.test, NULL, ours + m, m));
        for (size_t i = 0; i < m; i++) {
            ours[i] = predictions[i * q + j];
        }
        assert_all_close(ours, ours + m, m, c.tolerance);
        together += !many->alone[j];
        moose_fit_free(fit);
    }
    free(mse);
    moose_many_free(many);
    return together;
}

enum hardship {
    PLAIN,
    TIMESTAMPS,
    NEARLY_COLLINEAR,
    DEPENDENT,
    SEEN_ONCE,
    REMOTE,
    ZERO_WEIGHTS,
    ONE_HEAVY_ROW,
    HARDSHIPS
};

static void afflict(const struct problem *p, enum hardship hardship, bool training)
{
    for (size_t i = 0; i < p->x.rows; i++) {
        double *row = p->xs + i * COLS;
        const double second[HARDSHIPS] = {row[1],
                                          1.7e9 + 60 * row[1],
                                          row[2] + 1e-6 * row[1],
                                          training || i != 2 ? 2 * row[2] : 1,
                                          i == 7,
                                          i == 140 ? 1e6 : row[1],
                                          row[1],
                                          row[1]};
        row[1] = second[hardship];
        row[3] = hardship == REMOTE && i == 3 ? 500 : row[3];
        p->ws[i] = hardship == ZERO_WEIGHTS && i % 7 == 0 ? 0 : p->ws[i];
        p->ws[i] = hardship == ONE_HEAVY_ROW && i == 200 ? 1e6 : p->ws[i];
        row[4] = training && p->ws[i] == 0 ? NAN : row[4];
    }
}

TEST(each_outcome_equals_its_own_fit_on_hard_data)
{
    static const double differences[COLS * COLS] = {1, -1, 0, 0, 0, -1, 1, 0, 0, 0, 0, 0, 2,
                                                    0, 0,  0, 0, 0, 0,  0, 0, 0, 0, 0, 3};
    const moose_options *settings[] = {
        NULL, WITHOUT_INTERCEPT, WITH(.ridge = 30), WITH(.ridge = 0.01, .standardise = true),
        WITH(.ridge = 5, .penalty_matrix = differences, .penalty_size = COLS)};
    size_t round = 0;
    for (enum hardship hardship = PLAIN; hardship < HARDSHIPS; hardship++) {
        for (size_t s = 0; s < COUNT(settings); s++, round++) {
            struct problem p = problem_new(round, ROWS, COLS);
            struct problem test = problem_new(round + 100, 21, COLS);
            afflict(&p, hardship, true);
            afflict(&test, hardship, false);
            moose__force_kernels(round % ISA_COUNT);
            const bool weighted = round % 2 || hardship >= ZERO_WEIGHTS;
            const moose_matrix y = outcomes_of(&p, KINDS + round % 7, round % 4 < 2);
            const size_t together = assert_equals_single_fits(
                (struct comparison){&p.x, &y, &test.x, weighted ? &p.weights : NULL,
                                    round % 3 ? &test.weights : NULL, settings[s], 1e-8});
            assert_in_range(together, 4, y.cols - 1);
            free((void *)y.data);
            problem_free(&test);
            problem_free(&p);
        }
    }
}

TEST(any_shape_and_any_strides_equal_single_fits)
{
    const size_t shapes[][3] = {{1, 1, 12},   {3, 4, 12},      {9, 1, 1},
                                {40, 8, 300}, {2500, 16, 130}, {30, 45, 14}};
    for (size_t s = 0; s < 2 * COUNT(shapes); s++) {
        const size_t *shape = shapes[s / 2];
        struct problem p = problem_new(s, shape[0], shape[1]);
        const moose_matrix all = outcomes_of(&p, shape[2], s % 2);
        const moose_matrix backwards = {all.data + (ptrdiff_t)(all.cols - 1) * all.col_stride,
                                        all.rows, (all.cols + 1) / 2, all.row_stride,
                                        -2 * all.col_stride};
        const moose_matrix test = matrix_rows(&p.x, 0, min_size(shape[0], 300));
        const moose_matrix none = {.rows = shape[0]};
        struct comparison c = {&p.x, &all, &test, NULL, NULL, WITH(.ridge = shape[1] > 40), 1e-9};
        moose__force_kernels(ISA_COUNT - 1 - s % 2);
        assert_equals_single_fits(c);
        c.y = &backwards;
        c.x = c.test = s % 2 ? &none : &p.x;
        assert_equals_single_fits(c);
        free((void *)all.data);
        problem_free(&p);
    }
}

static void check_case(const struct reference_case *c)
{
    const moose_matrix y = {c->y.data, c->y.size, 2, c->y.stride, 0};
    const moose_matrix *test = c->test_x.rows > 0 ? &c->test_x : &c->x;
    assert_equals_single_fits((struct comparison){&c->x, &y, test, NULL, NULL,
                                                  c->intercept ? NULL : WITHOUT_INTERCEPT, 1e-9});
}

TEST(the_reference_cases_equal_single_fits)
{
    for_each_case(check_case);
}

TEST(a_quiet_region_is_projected_as_by_a_single_fit)
{
    struct problem p = fan_problem(1, 2000);
    const moose_matrix y = {p.ys, 2000, 3, 1, 0};
    moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, NULL);
    assert_true(has_quiet_region(&fit->model.shrunk.quiet));
    assert_equals_single_fits((struct comparison){&p.x, &y, &p.x, &p.weights, NULL, NULL, 1e-10});
    moose_fit_free(fit);
    problem_free(&p);
}

/* Under ridge a constant column is kept, and both of the shrunk estimator's features cancel. */
TEST(features_that_are_only_rounding_error_change_no_projection)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct problem p = problem_new(seed, 40, 1);
        const moose_matrix constant = {VALUES(0.1), 40, 1, 0, 1};
        const moose_matrix y = {p.ys, 40, 1, 1, 0};
        const moose_options options = {.intercept = seed % 2, .ridge = 0.01};
        assert_equals_single_fits(
            (struct comparison){&constant, &y, &p.x, &p.weights, NULL, &options, 1e-9});
        problem_free(&p);
    }
}

TEST(the_adaptive_estimator_is_that_of_a_single_fit)
{
    struct problem p = fan_problem(2, 200);
    const moose_matrix y = {p.ys, 200, 2, 1, 0};
    moose_many *many = NULL;
    moose_fit *fit = NULL;
    double mse[2];
    assert_ok(moose_many_new(&p.x, &y, NULL, NULL, &many));
    assert_ok(moose_many_fit(many, 1, &p.x, &y, NULL, WITH(.adaptive = true), &fit));
    assert_ok(moose_many_project(many, &p.x, &y, NULL, &p.x, NULL, MOOSE_ESTIMATOR_ADAPTIVE, NULL,
                                 mse, NULL, NULL, 2, NULL));
    moose_projection *projection = projection_of(fit, &p.x, NULL, MOOSE_ESTIMATOR_ADAPTIVE);
    assert_close(mse[1], moose_projection_mse(projection), 1e-14);
    moose_projection_free(projection);
    moose_fit_free(fit);
    moose_many_free(many);
    problem_free(&p);
}

TEST(one_outcomes_fit_has_the_penalty_and_the_names)
{
    const moose_matrix *y = MATRIX(2, 0, 1, 0, 3, 0, 2, 0, 5, 1, 4);
    moose_many *many = NULL;
    moose_fit *fit = NULL;
    assert_ok(moose_many_new(LINE_X, y, NULL,
                             WITH(.ridge = 10, .names = (const char *[]){"t"}, .name_count = 1),
                             &many));
    assert_ok(moose_many_fit(many, 1, LINE_X, y, NULL, NULL, &fit));
    assert_values(coefficients_of(fit), 1e-14, 2.2, 0.4);
    assert_values(moose_many_coefficients(many) + 2, 1e-14, 2.2, 0.4);
    assert_string_equal(moose_model_names(moose_fit_model(fit))[0], "t");
    moose_fit_free(fit);
    moose_many_free(many);
}

TEST(bad_input_is_named_and_other_data_is_refused)
{
    const moose_matrix *y = MATRIX(2, 0, 1, 0, 3, 0, 2, 0, 5, 1, 4);
    const moose_matrix *other = MATRIX(2, 0, 1, 0, 3, 0, 2, 0, 5, 1, 8);
    moose_many *many = NULL;
    moose_fit *fit = NULL;
    double mse[2];
    assert_fails(
        moose_many_new(LINE_X, MATRIX(2, 0, 1, 0, 3, 0, 2, 0, NAN, 1, 4), NULL, NULL, &many),
        MOOSE_ERROR_VALUE, "in outcome 1, y[3] is NaN");
    assert_fails(moose_many_new(LINE_X, MATRIX(2, 0, 1), NULL, NULL, &many), MOOSE_ERROR_SHAPE,
                 "y has 1 rows but x has 5");
    assert_fails(moose_many_new(LINE_X, &(moose_matrix){.rows = 5}, NULL, NULL, &many),
                 MOOSE_ERROR_SHAPE, "no columns");
    assert_ok(moose_many_new(LINE_X, y, NULL, NULL, &many));
    assert_fails(moose_many_fit(many, 2, LINE_X, y, NULL, NULL, &fit), MOOSE_ERROR_ARGUMENT,
                 "no outcome 2");
    assert_fails(moose_many_fit(many, 1, LINE_X, other, NULL, NULL, &fit), MOOSE_ERROR_MISMATCH,
                 "outcome 1");
    assert_fails(moose_many_fit(many, 0, LINE_X, LINE_X, NULL, NULL, &fit), MOOSE_ERROR_SHAPE,
                 "1 outcomes");
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e += 2) {
        assert_fails(moose_many_project(many, LINE_X, other, NULL, LINE_X, NULL, e, NULL, mse, NULL,
                                        NULL, 2, NULL),
                     MOOSE_ERROR_MISMATCH, "outcome 1");
        assert_fails(moose_many_project(many, LINE_X, y, NULL, MATRIX(1, NAN), NULL, e, NULL, mse,
                                        NULL, NULL, 2, NULL),
                     MOOSE_ERROR_VALUE, "in test, x[0][0] is NaN");
    }
    assert_ok(moose_many_project(many, LINE_X, y, NULL, MATRIX(1, 5), NULL, MOOSE_ESTIMATOR_ROHLFS,
                                 NULL, mse, NULL, NULL, 2, NULL));
    assert_close(mse[1], 5181.0 / 1750, 1e-14);
    moose_many_free(many);
}

TEST(there_may_be_more_outcomes_than_x_may_have_columns)
{
    const moose_matrix y = {LINE_Y->data, 5, 1000001, 1, 0};
    moose_many *many = NULL;
    assert_ok(moose_many_new(LINE_X, &y, NULL, NULL, &many));
    assert_close(moose_many_press(many)[y.cols - 1], 9.05739795918, 1e-11);
    moose_many_free(many);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_outcome_equals_its_own_fit_on_hard_data),
        cmocka_unit_test(any_shape_and_any_strides_equal_single_fits),
        cmocka_unit_test(the_reference_cases_equal_single_fits),
        cmocka_unit_test(a_quiet_region_is_projected_as_by_a_single_fit),
        cmocka_unit_test(features_that_are_only_rounding_error_change_no_projection),
        cmocka_unit_test(the_adaptive_estimator_is_that_of_a_single_fit),
        cmocka_unit_test(one_outcomes_fit_has_the_penalty_and_the_names),
        cmocka_unit_test(bad_input_is_named_and_other_data_is_refused),
        cmocka_unit_test(there_may_be_more_outcomes_than_x_may_have_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
