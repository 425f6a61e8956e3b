/* A caller's matrix, and what every kind of smoother shares. */
#include "support/check.h"
#include "support/dense_smoother.h"
#include "support/draws.h"
#include "support/settings.h"

enum {
    ROWS = 40,
    NEW_ROWS = 6
};

/* Gaussian kernel means on the first column, whose weights add up to `sum`. */
static double *kernel_parts(const struct problem *data, const double *at, size_t count, double sum)
{
    const size_t n = data->x.rows;
    double *parts = doubles(count * n);
    for (size_t j = 0; j < count; j++) {
        double total = 0;
        for (size_t i = 0; i < n; i++) {
            const double height = data->ws[i] > 0 ? exp(-pow(at[j] - data->xs[i], 2)) : 0;
            total += parts[j * n + i] = data->ws[i] * height;
        }
        for (size_t i = 0; i < n; i++) {
            parts[j * n + i] *= sum / total;
        }
    }
    return parts;
}

static moose_matrix parts_view(const double *parts, size_t rows, size_t cols)
{
    return (moose_matrix){parts, rows, cols, (ptrdiff_t)cols, 1};
}

enum kind {
    KIND_SPLINE,
    KIND_NEIGHBOURS,
    KIND_AR1,
    KIND_MATRIX,
    KIND_COUNT
};

static moose_status make(enum kind kind, const struct problem *data, const moose_options *options,
                         moose_smoother **smoother)
{
    const moose_vector *y = &data->y, *w = &data->weights;
    if (kind == KIND_SPLINE) {
        return moose_smoother_new_spline(&data->x, y, w, 0, MOOSE_PENALTY_GCV, 0, options,
                                         smoother);
    }
    if (kind == KIND_NEIGHBOURS) {
        return moose_smoother_new_neighbours(&data->x, y, w, 5, options, smoother);
    }
    if (kind == KIND_AR1) {
        return moose_smoother_new_ar1(&data->x, y, w, 0.4, options, smoother);
    }
    double *parts = kernel_parts(data, data->xs, y->size, 1);
    const moose_matrix hat = parts_view(parts, y->size, y->size);
    const moose_status status = moose_smoother_new_matrix(&hat, y, w, options, smoother);
    free(parts);
    return status;
}

TEST(a_callers_matrix_gives_every_quantity_whatever_its_rows_add_up_to)
{
    struct problem data = problem_new(1, ROWS, 1);
    struct problem test = problem_new(2, NEW_ROWS, 1);
    for (int tenths = 7; tenths <= 10; tenths += 3) {
        double *hat = kernel_parts(&data, data.xs, ROWS, tenths / 10.0);
        double *parts = kernel_parts(&data, test.xs, NEW_ROWS, tenths / 10.0);
        const moose_matrix views[] = {parts_view(hat, ROWS, ROWS),
                                      parts_view(parts, NEW_ROWS, ROWS)};
        moose_smoother *smoother = NULL;
        assert_ok(moose_smoother_new_matrix(&views[0], &data.y, &data.weights, NULL, &smoother));
        const struct dense_smoother dense = {ROWS, hat, data.ys, data.ws};
        assert_scores_match(smoother, &dense);
        assert_projection_matches(smoother, &dense, &views[1], parts);
        moose_smoother_free(smoother);
        free(hat);
        free(parts);
    }
    problem_free(&data);
    problem_free(&test);
}

TEST(a_kernel_means_leave_one_out_equals_refitting)
{
    struct problem data = problem_new(3, ROWS, 1);
    moose_smoother *whole = NULL, *refit = NULL;
    assert_ok(make(KIND_MATRIX, &data, NULL, &whole));
    data.ws[7] = 0;
    assert_ok(make(KIND_MATRIX, &data, NULL, &refit));
    assert_close(moose_smoother_loo_residuals(whole)[7], moose_smoother_residuals(refit)[7], 1e-12);
    moose_smoother_free(whole);
    moose_smoother_free(refit);
    problem_free(&data);
}

static void assert_same_projection(const moose_projection *actual, const moose_projection *expected)
{
    assert_all_close(moose_projection_leverage(actual), moose_projection_leverage(expected),
                     NEW_ROWS, 1e-10);
    assert_all_close(moose_projection_noise(actual), moose_projection_noise(expected), NEW_ROWS,
                     1e-10);
    assert_all_close(moose_projection_estimation(actual), moose_projection_estimation(expected),
                     NEW_ROWS, 1e-10);
    assert_int_equal(moose_projection_extrapolated_rows(actual),
                     moose_projection_extrapolated_rows(expected));
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_NOISE_SHIFT; part++) {
        assert_close(moose_projection_part(actual, part), moose_projection_part(expected, part),
                     1e-9);
    }
}

/* A smoother has no regression of (y - mean y)^2, so under any estimator its R2 is this. */
static double modelled_r2(const moose_projection *projection, const struct problem *data,
                          const struct problem *test)
{
    double sum = 0, weight = 0;
    for (size_t i = 0; i < ROWS; i++) {
        sum += data->ws[i] * data->ys[i];
        weight += data->ws[i];
    }
    double noise = 0, estimation = 0, signal = 0;
    for (size_t j = 0; j < NEW_ROWS; j++) {
        noise += test->ws[j] * moose_projection_noise(projection)[j];
        estimation += test->ws[j] * moose_projection_estimation(projection)[j];
        signal += test->ws[j] * pow(moose_projection_predictions(projection)[j] - sum / weight, 2);
    }
    return 1 - (noise + estimation) / (noise + fmax(0, signal - estimation));
}

TEST(a_regressions_hat_matrix_projects_as_the_regression_does)
{
    struct problem data = problem_new(4, ROWS, 3);
    struct problem test = problem_new(5, NEW_ROWS, 3);
    double hat[ROWS * ROWS], parts[NEW_ROWS * ROWS];
    const moose_matrix views[] = {parts_view(hat, ROWS, ROWS), parts_view(parts, NEW_ROWS, ROWS)};
    for (int trial = 0; trial < 4; trial++) {
        const moose_estimator estimator =
            trial % 2 ? MOOSE_ESTIMATOR_CLASSICAL : MOOSE_ESTIMATOR_ROHLFS;
        moose_fit *fit = NULL;
        assert_ok(
            moose_fit_new(&data.x, &data.y, &data.weights, WITH(.ridge = trial < 2 ? 0 : 9), &fit));
        const moose_model *model = moose_fit_model(fit);
        assert_ok(moose_model_hat(model, &data.x, &data.x, &data.weights, NULL, hat, COUNT(hat)));
        assert_ok(
            moose_model_hat(model, &test.x, &data.x, &data.weights, NULL, parts, COUNT(parts)));
        moose_smoother *smoother = NULL;
        moose_projection *actual = NULL, *expected = NULL;
        assert_ok(moose_smoother_new_matrix(&views[0], &data.y, &data.weights, NULL, &smoother));
        assert_ok(
            moose_smoother_project(smoother, &views[1], &test.weights, estimator, NULL, &actual));
        assert_ok(moose_projection_new(model, &test.x, &test.weights, estimator, NULL, &expected));
        assert_same_projection(actual, expected);
        assert_close(moose_projection_r2(actual), modelled_r2(expected, &data, &test), 1e-10);
        moose_projection_free(actual);
        moose_projection_free(expected);
        moose_smoother_free(smoother);
        moose_fit_free(fit);
    }
    problem_free(&data);
    problem_free(&test);
}

TEST(rows_of_weight_zero_are_not_counted_and_may_hold_nan)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct problem data = problem_new(6, ROWS + 2, 1);
        data.ws[ROWS] = data.ws[ROWS + 1] = 0;
        data.xs[ROWS] = data.xs[0];
        data.ys[ROWS] = data.xs[ROWS + 1] = NAN;
        moose_smoother *padded = NULL, *plain = NULL;
        assert_ok(make(kind, &data, NULL, &padded));
        data.x.rows = data.y.size = data.weights.size = ROWS;
        assert_ok(make(kind, &data, NULL, &plain));
        assert_int_equal(moose_smoother_flags(padded), MOOSE_FLAG_ZERO_WEIGHTS);
        assert_int_equal(moose_smoother_observations(padded), ROWS);
        assert_close(moose_smoother_press(padded), moose_smoother_press(plain), 1e-12);
        assert_close(moose_smoother_gcv(padded), moose_smoother_gcv(plain), 1e-12);
        assert_close(smoother_df(padded, MOOSE_DF_SATTERTHWAITE),
                     smoother_df(plain, MOOSE_DF_SATTERTHWAITE), 1e-12);
        assert_all_close(moose_smoother_fitted(padded) + ROWS,
                         ((double[]){moose_smoother_fitted(plain)[0], NAN}), 2, 1e-12);
        assert_all_close(moose_smoother_leverage(padded) + ROWS, ((double[]){0, 0}), 2, 0);

        moose_projection *projection = NULL;
        if (kind != KIND_MATRIX) {
            assert_ok(moose_smoother_project(padded, &(moose_matrix){data.xs + ROWS, 2, 1, 1, 1},
                                             &(moose_vector){(double[]){1, 0}, 2, 1},
                                             MOOSE_ESTIMATOR_CLASSICAL, NULL, &projection));
            assert_true(moose_projection_mse(projection) > 0);
            assert_nan(moose_projection_predictions(projection)[1]);
        }
        moose_projection_free(projection);
        moose_smoother_free(padded);
        moose_smoother_free(plain);
        problem_free(&data);
    }
}

TEST(results_have_the_same_bits_on_any_number_of_threads)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const size_t n = kind == KIND_MATRIX ? 600 : 20000;
        struct problem data = problem_new(7, n, 1);
        moose_smoother *one = NULL, *three = NULL;
        assert_ok(make(kind, &data, WITH(.threads = 1), &one));
        assert_ok(make(kind, &data, WITH(.threads = 3), &three));
        assert_memory_equal(moose_smoother_loo_residuals(one), moose_smoother_loo_residuals(three),
                            n * sizeof(double));
        moose_smoother_free(one);
        moose_smoother_free(three);
        problem_free(&data);
    }
}

struct countdown {
    size_t left;
    double latest;
};

static bool count_down(void *context, double fraction)
{
    struct countdown *countdown = context;
    assert_true(fraction >= countdown->latest && fraction <= 1);
    countdown->latest = fraction;
    return countdown->left-- > 0;
}

static moose_status use_everything(enum kind kind, const struct problem *data,
                                   struct countdown *countdown)
{
    const moose_options *options = WITH(.progress = count_down, .progress_context = countdown);
    moose_smoother *smoother = NULL;
    moose_projection *projection = NULL;
    double *parts = kernel_parts(data, data->xs, 2, 1);
    const moose_matrix x = kind == KIND_MATRIX ? parts_view(parts, 2, data->x.rows) : data->x;
    moose_status status = make(kind, data, options, &smoother);
    if (status == MOOSE_OK) {
        assert_close(countdown->latest, 1, 0);
        countdown->latest = 0;
        status = moose_smoother_df(smoother, MOOSE_DF_SATTERTHWAITE, options, &(double){0});
    }
    if (status == MOOSE_OK) {
        countdown->latest = 0;
        status = moose_smoother_project(smoother, &x, NULL,
                                        kind == KIND_AR1 ? MOOSE_ESTIMATOR_CLASSICAL
                                                         : MOOSE_ESTIMATOR_ROHLFS,
                                        options, &projection);
    }
    assert_int_equal(projection != NULL, status == MOOSE_OK);
    moose_projection_free(projection);
    moose_smoother_free(smoother);
    free(parts);
    return status;
}

TEST(every_call_can_be_cancelled_at_every_report)
{
    struct problem data = problem_new(8, 120, 1);
    data.ws[5] = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct countdown whole = {SIZE_MAX, 0};
        assert_ok(use_everything(kind, &data, &whole));
        for (size_t reports = 0; reports < SIZE_MAX - whole.left; reports++) {
            assert_fails(use_everything(kind, &data, &(struct countdown){reports, 0}),
                         MOOSE_ERROR_CANCELLED, "cancelled");
        }
    }
    problem_free(&data);
}

TEST(squares_beyond_a_double_are_an_error)
{
    for (size_t trial = 0; trial < (size_t)2 * KIND_COUNT; trial++) {
        struct problem data = problem_new(9, ROWS, 1);
        for (size_t i = 0; i < ROWS; i++) {
            data.ys[i] *= trial % 2 ? 1e200 : 1e-200;
        }
        moose_smoother *smoother = NULL;
        assert_fails(make((enum kind)(trial / 2), &data, NULL, &smoother), MOOSE_ERROR_RANGE,
                     "a double");
        problem_free(&data);
    }
}

TEST(the_identity_leaves_no_variance_to_project)
{
    const moose_matrix identity = {(double[]){1, 0, 0, 1}, 2, 2, 2, 1};
    moose_smoother *smoother = NULL;
    moose_projection *projection = NULL;
    assert_ok(moose_smoother_new_matrix(&identity, &(moose_vector){(double[]){1, 3}, 2, 1}, NULL,
                                        NULL, &smoother));
    assert_ok(moose_smoother_project(smoother, &identity, NULL, MOOSE_ESTIMATOR_ROHLFS, NULL,
                                     &projection));
    assert_nan(moose_smoother_press(smoother));
    assert_nan(moose_projection_mse(projection));
    assert_int_equal(moose_projection_flags(projection), MOOSE_FLAG_NO_RESIDUAL_DF);
    assert_close(moose_projection_predictions(projection)[1], 3, 0);
    moose_projection_free(projection);
    moose_smoother_free(smoother);
}

TEST(bad_input_is_refused_by_name)
{
    double values[] = {0.5, 0.5, 0.5, 0.5};
    const moose_matrix hat = {values, 2, 2, 2, 1};
    const moose_vector y = {(double[]){1, 3}, 2, 1};
    const moose_vector first = {(double[]){1, 0}, 2, 1};
    moose_smoother *s = NULL;
    moose_projection *p = NULL;
    double out[2];
    assert_fails(moose_smoother_new_matrix(&hat, &y, &first, NULL, &s), MOOSE_ERROR_VALUE,
                 "hat[0][1] is not 0");
    assert_fails(moose_smoother_new_matrix(&hat, &y, &(moose_vector){&(double){0}, 2, 0}, NULL, &s),
                 MOOSE_ERROR_SHAPE, "no row");
    values[1] = NAN;
    assert_fails(moose_smoother_new_matrix(&hat, &y, NULL, NULL, &s), MOOSE_ERROR_VALUE,
                 "hat[0][1] is not finite");
    values[1] = 0;
    assert_ok(moose_smoother_new_matrix(&hat, &y, &first, NULL, &s));
    assert_fails(moose_smoother_predict(s, &hat, NULL, out, 2), MOOSE_ERROR_VALUE,
                 "x[1][1] is not 0");
    assert_fails(moose_smoother_predict(s, &hat, NULL, out, 1), MOOSE_ERROR_SHAPE, "room for 1");
    assert_fails(moose_smoother_df(s, 7, NULL, out), MOOSE_ERROR_ARGUMENT, "7 is not a kind");
    assert_fails(moose_smoother_project(s, &hat, NULL, 9, NULL, &p), MOOSE_ERROR_ARGUMENT,
                 "9 is not an estimator");
    assert_fails(moose_smoother_variance(NULL, NULL, out), MOOSE_ERROR_ARGUMENT,
                 "smoother is NULL");
    assert_nan(moose_smoother_penalty(s));
    assert_null(moose_smoother_coefficients(s));
    assert_nan(moose_smoother_gcv(NULL));
    assert_nan(moose_smoother_cp(NULL, 1));
    moose_smoother_free(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callers_matrix_gives_every_quantity_whatever_its_rows_add_up_to),
        cmocka_unit_test(a_kernel_means_leave_one_out_equals_refitting),
        cmocka_unit_test(a_regressions_hat_matrix_projects_as_the_regression_does),
        cmocka_unit_test(rows_of_weight_zero_are_not_counted_and_may_hold_nan),
        cmocka_unit_test(results_have_the_same_bits_on_any_number_of_threads),
        cmocka_unit_test(every_call_can_be_cancelled_at_every_report),
        cmocka_unit_test(squares_beyond_a_double_are_an_error),
        cmocka_unit_test(the_identity_leaves_no_variance_to_project),
        cmocka_unit_test(bad_input_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
