#include "support/check.h"
#include "support/dense_smoother.h"
#include "support/draws.h"
#include "support/settings.h"

static moose_smoother *neighbours_of(const struct problem *data, size_t wanted)
{
    moose_smoother *smoother = NULL;
    assert_ok(
        moose_smoother_new_neighbours(&data->x, &data->y, &data->weights, wanted, NULL, &smoother));
    return smoother;
}

/* Fills the weights on y for one point, from all the distances, leaving out row `without`. */
static void brute_force(const struct problem *data, const double *point, size_t wanted,
                        size_t without, double *parts)
{
    const size_t n = data->x.rows;
    for (size_t i = 0; i < n; i++) {
        parts[i] = i == without ? INFINITY : 0;
        for (size_t d = 0; d < data->x.cols; d++) {
            const volatile double square = pow(point[d] - data->xs[i * data->x.cols + d], 2);
            parts[i] += square; /* not fused, so that ties are the library's */
        }
    }
    double radius = -1;
    size_t nearer = 0;
    size_t tied = 0;
    while (nearer + tied < wanted) {
        double next = INFINITY;
        nearer += tied;
        for (size_t i = 0; i < n; i++) {
            if (parts[i] > radius && parts[i] <= next) {
                tied = parts[i] == next ? tied + 1 : 1;
                next = parts[i];
            }
        }
        radius = next;
    }
    double total = 0;
    for (size_t i = 0; i < n; i++) {
        const double last = parts[i] == radius ? (double)(wanted - nearer) / (double)tied : 0;
        total += parts[i] = data->ws[i] * (parts[i] < radius ? 1 : last);
    }
    for (size_t i = 0; i < n; i++) {
        parts[i] /= total;
    }
}

static double brute_prediction(const struct problem *data, const double *point, size_t wanted,
                               size_t without)
{
    double *parts = doubles(data->x.rows);
    brute_force(data, point, wanted, without, parts);
    double prediction = 0;
    for (size_t i = 0; i < data->x.rows; i++) {
        prediction += parts[i] * data->ys[i];
    }
    free(parts);
    return prediction;
}

/* Checks every `step`th row. */
static void assert_rows_match(const struct problem *data, size_t wanted, size_t step)
{
    const size_t n = data->x.rows;
    moose_smoother *smoother = neighbours_of(data, wanted);
    for (size_t i = 0; i < n; i += step) {
        const double *point = data->xs + i * data->x.cols;
        const double refit = brute_prediction(data, point, wanted < n ? wanted : n - 1, i);
        assert_close(moose_smoother_fitted(smoother)[i], brute_prediction(data, point, wanted, n),
                     1e-10);
        assert_close(moose_smoother_loo_residuals(smoother)[i], data->ys[i] - refit, 1e-10);
    }
    moose_smoother_free(smoother);
}

/* Rounded to a grid if `step` is positive, which makes repeated rows and tied distances. */
static struct problem scattered(uint64_t seed, size_t n, size_t cols, double step)
{
    struct problem data = problem_new(seed, n, cols);
    for (size_t i = 0; i < n * cols; i++) {
        const double value = draw_normal(&seed);
        data.xs[i] = step > 0 ? round(value / step) * step : value;
    }
    return data;
}

TEST(every_quantity_equals_the_dense_matrix_with_ties_and_weights)
{
    enum {
        ROWS = 70,
        NEW_ROWS = 9
    };
    const size_t counts[] = {2, 7, 33, ROWS};
    for (size_t trial = 0; trial < 12; trial++) {
        const size_t cols = 1 + trial % 3;
        const size_t wanted = counts[trial % 4];
        struct problem data = scattered(trial, ROWS, cols, trial < 4 ? 0 : 0.5);
        struct problem test = scattered(trial + 20, NEW_ROWS, cols, 0.25);
        double *hat = doubles((size_t)(ROWS + NEW_ROWS) * ROWS);
        for (size_t i = 0; i < ROWS + NEW_ROWS; i++) {
            const double *point = i < ROWS ? data.xs + i * cols : test.xs + (i - ROWS) * cols;
            brute_force(&data, point, wanted, ROWS, hat + i * ROWS);
        }
        moose_smoother *smoother = neighbours_of(&data, wanted);
        const struct dense_smoother dense = {ROWS, hat, data.ys, data.ws};
        assert_scores_match(smoother, &dense);
        assert_projection_matches(smoother, &dense, &test.x, hat + (size_t)ROWS * ROWS);
        assert_rows_match(&data, wanted, 1);
        assert_rows_match(&data, 1, 1);
        moose_smoother_free(smoother);
        free(hat);
        problem_free(&data);
        problem_free(&test);
    }
}

TEST(deep_trees_and_many_dimensions_find_the_exact_neighbours)
{
    const size_t dims[] = {0, 2, 4, 30};
    FOR_EACH_KERNEL
    {
        for (size_t trial = 0; trial < 2 * COUNT(dims); trial++) {
            struct problem data = scattered(trial, 700, dims[trial / 2], (double)(trial % 2));
            assert_rows_match(&data, 6, 23);
            problem_free(&data);
        }
    }
}

TEST(rows_that_are_all_equally_far_apart_share_the_places)
{
    enum {
        ROWS = 400
    };
    struct problem data = problem_new(1, ROWS, ROWS);
    for (size_t i = 0; i < (size_t)ROWS * ROWS; i++) {
        data.xs[i] = i % (ROWS + 1) == 0;
    }
    assert_rows_match(&data, 3, 97);
    problem_free(&data);
}

TEST(many_repeated_rows_are_one_site)
{
    enum {
        ROWS = 100000
    };
    struct problem data = scattered(2, ROWS, 2, 2);
    assert_rows_match(&data, 5, 25000);
    problem_free(&data);
}

TEST(the_trace_is_n_over_k_in_any_units)
{
    const double units[] = {1e-300, 1, 1e300};
    for (size_t u = 0; u < COUNT(units); u++) {
        struct problem data = scattered(3, 600, 3, 0);
        for (size_t i = 0; i < (size_t)600 * 3; i++) {
            data.xs[i] *= units[u];
            data.ws[i / 3] = 1;
        }
        moose_smoother *smoother = neighbours_of(&data, 8);
        assert_close(smoother_df(smoother, MOOSE_DF_TRACE), 75, 1e-13);
        assert_close(smoother_df(smoother, MOOSE_DF_VARIANCE), 75, 1e-13);
        moose_smoother_free(smoother);
        problem_free(&data);
    }
}

TEST(a_tied_query_gets_the_mean_in_either_row_order)
{
    const double x[] = {-1, 1};
    const double y[] = {0, 10};
    for (ptrdiff_t stride = -1; stride <= 1; stride += 2) {
        const size_t first = stride < 0;
        moose_smoother *smoother = NULL;
        assert_ok(moose_smoother_new_neighbours(&(moose_matrix){x + first, 2, 1, stride, 1},
                                                &(moose_vector){y + first, 2, stride}, NULL, 1,
                                                NULL, &smoother));
        double prediction = 0;
        assert_ok(moose_smoother_predict(smoother, &(moose_matrix){&(double){0}, 1, 1, 1, 1}, NULL,
                                         &prediction, 1));
        assert_close(prediction, 5, 0);
        assert_close(moose_smoother_press(smoother), 200, 0);
        assert_int_equal(moose_smoother_flags(smoother),
                         MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_PERFECT_FIT);
        assert_fails(moose_smoother_predict(smoother, &(moose_matrix){&(double){1e20}, 1, 1, 1, 1},
                                            NULL, &prediction, 1),
                     MOOSE_ERROR_RANGE, "row 0 of x is too far");
        moose_smoother_free(smoother);
    }
}

TEST(a_dominant_weight_does_not_spoil_its_own_leave_one_out)
{
    struct problem data = scattered(4, 40, 1, 1);
    data.ws[17] = 1e18;
    moose_smoother *smoother = neighbours_of(&data, 4);
    assert_close(moose_smoother_loo_residuals(smoother)[17],
                 data.ys[17] - brute_prediction(&data, data.xs + 17, 4, 17), 1e-12);
    moose_smoother_free(smoother);
    problem_free(&data);
}

TEST(a_constant_outcome_is_predicted_exactly)
{
    struct problem data = problem_new(4, 40, 2);
    for (size_t i = 0; i < 40; i++) {
        data.ys[i] = 0.1;
    }
    moose_smoother *smoother = neighbours_of(&data, 7);
    double predictions[40];
    assert_ok(moose_smoother_predict(smoother, &data.x, NULL, predictions, 40));
    assert_all_close(predictions, data.ys, 40, 0);
    moose_smoother_free(smoother);
    problem_free(&data);
}

TEST(bad_input_is_refused_by_name)
{
    struct problem data = scattered(5, 5, 2, 0);
    moose_smoother *s = NULL;
    data.ws[0] = 0;
    for (size_t wanted = 0; wanted <= 5; wanted += 5) {
        assert_fails(
            moose_smoother_new_neighbours(&data.x, &data.y, &data.weights, wanted, NULL, &s),
            MOOSE_ERROR_ARGUMENT, "from 1 to the 4 rows");
    }
    data.ws[0] = 1e-300;
    data.ws[1] = 1e300;
    assert_fails(moose_smoother_new_neighbours(&data.x, &data.y, &data.weights, 2, NULL, &s),
                 MOOSE_ERROR_RANGE, "ratio of the weights");
    const size_t many = (size_t)1 << 31;
    assert_fails(moose_smoother_new_neighbours(&(moose_matrix){data.xs, many, 1, 0, 1},
                                               &(moose_vector){data.ys, many, 0}, NULL, 2, NULL,
                                               &s),
                 MOOSE_ERROR_LIMIT, SIZE_MAX > UINT32_MAX ? "2^31" : "2^28");
    problem_free(&data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_quantity_equals_the_dense_matrix_with_ties_and_weights),
        cmocka_unit_test(deep_trees_and_many_dimensions_find_the_exact_neighbours),
        cmocka_unit_test(rows_that_are_all_equally_far_apart_share_the_places),
        cmocka_unit_test(many_repeated_rows_are_one_site),
        cmocka_unit_test(the_trace_is_n_over_k_in_any_units),
        cmocka_unit_test(a_tied_query_gets_the_mean_in_either_row_order),
        cmocka_unit_test(a_dominant_weight_does_not_spoil_its_own_leave_one_out),
        cmocka_unit_test(a_constant_outcome_is_predicted_exactly),
        cmocka_unit_test(bad_input_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
