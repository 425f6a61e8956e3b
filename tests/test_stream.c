#include "support/cases.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

enum {
    SHARDS = 5
};

static moose_stream *copy_of(const moose_stream *stream)
{
    size_t size = 0;
    moose_stream *copy = NULL;
    assert_ok(moose_stream_save(stream, NULL, 0, &size));
    double *buffer = doubles(size / sizeof(double));
    assert_ok(moose_stream_save(stream, buffer, size, &size));
    assert_ok(moose_stream_load(buffer, size, &copy));
    free(buffer);
    return copy;
}

/* Deals chunks of random sizes, some empty, to shards, and merges those in a random order. */
static moose_stream *sharded(const moose_matrix *x, const moose_vector *y,
                             const moose_vector *weights, const moose_options *options,
                             uint64_t seed)
{
    moose_stream *shards[SHARDS];
    assert_ok(moose_stream_new(x->cols, options, &shards[0]));
    while (moose_stream_fit(shards[0]) == NULL) {
        for (size_t s = 1; s < SHARDS; s++) {
            shards[s] = copy_of(shards[0]);
        }
        const size_t longest = 2 + draw_below(&seed, x->rows);
        for (size_t first = 0, count = 0; first < x->rows; first += count) {
            count = min_size(draw_below(&seed, longest), x->rows - first);
            const moose_matrix chunk = matrix_rows(x, first, count);
            const moose_vector outcomes = vector_rows(y, first, count);
            const moose_vector precisions = vector_rows(weights ? weights : y, first, count);
            assert_ok(moose_stream_feed(shards[draw_below(&seed, SHARDS)], &chunk, &outcomes,
                                        weights ? &precisions : NULL, NULL));
        }
        for (size_t left = SHARDS - 1; left > 0; left--) {
            moose_stream *sent = copy_of(shards[left]);
            assert_ok(moose_stream_merge(shards[draw_below(&seed, left)], sent));
            moose_stream_free(sent);
            moose_stream_free(shards[left]);
        }
        assert_int_equal(moose_stream_rows(shards[0]), x->rows);
        assert_ok(moose_stream_end_pass(shards[0]));
    }
    return shards[0];
}

static void check_case(const struct reference_case *loaded)
{
    double *leverage = doubles(loaded->x.rows);
    for (uint64_t seed = 0; seed < 12; seed++) {
        moose__force_kernels(seed % ISA_COUNT);
        moose_stream *stream = sharded(&loaded->x, &loaded->y, NULL,
                                       &(moose_options){.intercept = loaded->intercept}, seed);
        const moose_fit *fit = moose_stream_fit(stream);
        moose_projection *projection =
            projection_of(fit, &loaded->test_x, NULL, MOOSE_ESTIMATOR_ROHLFS);
        assert_ok(moose_stream_residuals(stream, &loaded->x, &loaded->y, NULL, NULL, leverage, NULL,
                                         loaded->x.rows));
        const char *const names[] = {"coefficient", "leverage", "press", "projected_mse"};
        const double *results[] = {coefficients_of(fit), leverage, VALUES(moose_fit_press(fit)),
                                   VALUES(moose_projection_mse(projection))};
        for (size_t q = 0; q < COUNT(names); q++) {
            assert_digits(loaded, names[q], results[q], promised_digits(loaded, names[q]) - 1);
        }
        assert_in_range(moose_stream_passes(stream), 3, 5);
        moose_projection_free(projection);
        moose_stream_free(stream);
    }
    free(leverage);
}

TEST(any_chunking_and_merging_is_within_a_digit_of_the_promise)
{
    for_each_case(check_case);
}

TEST(a_stream_gives_the_fit_in_memory_under_every_option)
{
    struct problem p = problem_new(1, 3000, 4);
    for (size_t i = 0; i < p.x.rows; i++) {
        p.xs[4 * i + 2] = i < 1000 ? 0 : i < 2990 ? 1e-180 : 5e-180; /* constant within shards */
        p.ws[i] = i % 7 == 0 || (i > 100 && i < 900) ? 0 : p.ws[i];
    }
    p.xs[0] = p.ys[7] = NAN;
    const double unpenalised_third[16] = {2, 1, 0, 0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
    const moose_options *settings[] = {
        NULL, WITHOUT_INTERCEPT, WITH(.ridge = 50, .standardise = true),
        WITH(.ridge = 50, .penalty_matrix = unpenalised_third, .penalty_size = 4)};
    for (size_t s = 0; s < COUNT(settings); s++) {
        moose_stream *stream = sharded(&p.x, &p.y, &p.weights, settings[s], s);
        moose_fit *whole = fit_of(&p.x, &p.y, &p.weights, settings[s]);
        const moose_fit *fit = moose_stream_fit(stream);
        assert_true(correct_digits(coefficients_of(fit), coefficients_of(whole), 4) > 11);
        assert_close(moose_fit_press(fit), moose_fit_press(whole), 1e-13);
        assert_close(moose_fit_r2(fit), moose_fit_r2(whole), 1e-13);
        assert_close(moose_fit_aic(fit), moose_fit_aic(whole), 1e-13);
        assert_int_equal(moose_fit_flags(fit), moose_fit_flags(whole));
        assert_null(moose_fit_leverage(fit));
        FOR_EACH_ESTIMATOR
        {
            moose_projection *actual = projection_of(fit, &p.x, &p.weights, estimator);
            moose_projection *expected = projection_of(whole, &p.x, &p.weights, estimator);
            assert_all_close(moose_projection_noise(actual), moose_projection_noise(expected), 3000,
                             1e-11);
            moose_projection_free(expected);
            moose_projection_free(actual);
        }
        double *residuals = doubles(3000);
        assert_ok(
            moose_stream_residuals(stream, &p.x, &p.y, &p.weights, NULL, NULL, residuals, 3000));
        assert_all_close(residuals, moose_fit_residuals(whole), 3000, 1e-13);
        free(residuals);
        moose_fit_free(whole);
        moose_stream_free(stream);
    }
    problem_free(&p);
}

static void assert_pass_refused(moose_stream *stream, const moose_matrix *x, const moose_vector *y,
                                const moose_vector *weights, const char *message)
{
    assert_ok(moose_stream_feed(stream, x, y, weights, NULL));
    assert_fails(moose_stream_end_pass(stream), MOOSE_ERROR_MISMATCH, message);
    assert_ok(moose_stream_restart_pass(stream));
}

TEST(merged_shards_find_the_marks_and_quiet_regions_of_the_fit_in_memory)
{
    const size_t m = 400;
    const moose_options *settings[] = {NULL, WITHOUT_INTERCEPT, WITH(.ridge = 3)};
    struct problem p = fan_problem(1, 3000), test = fan_problem(2, m);
    p.xs[4 * 2000 + 3] = 1000;
    for (size_t j = 0; j < m; j++) {
        test.xs[4 * j + 1] *= 3;
        test.xs[4 * j + 3] *= 3;
    }
    test.xs[4] = 0.1;
    for (size_t s = 0; s < COUNT(settings); s++) {
        moose_stream *stream = sharded(&p.x, &p.y, &p.weights, settings[s], s);
        moose_fit *whole = fit_of(&p.x, &p.y, &p.weights, settings[s]);
        moose_projection *actual =
            projection_of(moose_stream_fit(stream), &test.x, NULL, MOOSE_ESTIMATOR_SHRUNK);
        moose_projection *expected = projection_of(whole, &test.x, NULL, MOOSE_ESTIMATOR_SHRUNK);
        assert_in_range(moose_projection_extrapolated_rows(expected), m / 20, m / 2);
        assert_memory_equal(moose_projection_extrapolated(actual),
                            moose_projection_extrapolated(expected), m);
        assert_true(moose_projection_noise(expected)[1] < 1); /* the floor is about 4 */
        for (size_t j = 0; j < m; j++) {
            assert_close(moose_projection_noise(actual)[j], moose_projection_noise(expected)[j],
                         1e-9);
            assert_close(moose_projection_estimation(actual)[j],
                         moose_projection_estimation(expected)[j], 1e-9);
        }
        moose_projection_free(expected);
        moose_projection_free(actual);
        moose_fit_free(whole);
        moose_stream_free(stream);
    }
    problem_free(&test);
    problem_free(&p);
}

TEST(other_data_is_detected_and_refused_chunks_leave_no_trace)
{
    /* The repeated column brings in the refining pass. */
    const moose_matrix *x = MATRIX(2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4);
    const moose_matrix few = matrix_rows(x, 0, 4);
    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(2, NULL, &stream));
    assert_fails(moose_stream_end_pass(stream), MOOSE_ERROR_SHAPE, "no row has a positive weight");
    for (size_t pass = 0; pass < 4; pass++) {
        assert_int_equal(moose_stream_has_residuals(stream), pass >= 2);
        if (pass > 0) {
            assert_pass_refused(stream, &few, VECTOR(1, 3, 2, 5), NULL,
                                "4 rows of positive weight");
            assert_pass_refused(stream, x, VECTOR(3, 1, 2, 5, 4), NULL, "other values");
            assert_pass_refused(stream, x, VECTOR(1, 3, 2, 5, nextafter(4, 5)), NULL,
                                "other values");
            assert_pass_refused(stream, x, LINE_Y, VECTOR(1, 1, 2, 1, 1), "other values");
        }
        assert_ok(
            moose_stream_feed(stream, x, LINE_Y, pass % 2 ? VECTOR(1, 1, 1, 1, 1) : NULL, NULL));
        assert_fails(moose_stream_feed(stream, x, VECTOR(1, 3, 2, 5, NAN), NULL, NULL),
                     MOOSE_ERROR_VALUE, "y[4] is NaN");
        assert_fails(moose_stream_feed(stream, MATRIX(2, 1, INFINITY), VECTOR(1), NULL, NULL),
                     MOOSE_ERROR_VALUE, "x[0][1] is infinite");
        assert_fails(moose_stream_feed(stream, LINE_X, LINE_Y, NULL, NULL), MOOSE_ERROR_SHAPE,
                     "1 columns but the stream has 2");
        assert_ok(moose_stream_end_pass(stream));
    }
    assert_close(moose_fit_press(moose_stream_fit(stream)), 9.05739795918, 1e-12);
    assert_fails(moose_stream_feed(stream, x, LINE_Y, NULL, NULL), MOOSE_ERROR_STATE, "finished");
    moose_jackknife *jackknife = NULL;
    assert_fails(moose_jackknife_new(moose_stream_fit(stream), x, NULL, NULL, &jackknife),
                 MOOSE_ERROR_STATE, "keeps no rows");
    double value = 0;
    assert_fails(
        moose_stream_residuals(stream, MATRIX(2, 1, 1), VECTOR(NAN), NULL, NULL, &value, NULL, 1),
        MOOSE_ERROR_VALUE, "y[0] is NaN");
    moose_stream_free(stream);
}

TEST(only_streams_that_belong_together_merge)
{
    moose_stream *streams[3];
    double value = 0;
    assert_ok(moose_stream_new(1, NULL, &streams[0]));
    assert_ok(moose_stream_new(1, NULL, &streams[1]));
    assert_ok(moose_stream_new(1, WITH(.ridge = 1), &streams[2]));
    assert_fails(moose_stream_merge(streams[0], streams[2]), MOOSE_ERROR_MISMATCH, "penalty");
    assert_fails(moose_stream_merge(streams[0], streams[0]), MOOSE_ERROR_ARGUMENT, "itself");
    assert_fails(
        moose_stream_residuals(streams[0], MATRIX(1, 1), VECTOR(1), NULL, NULL, &value, NULL, 1),
        MOOSE_ERROR_STATE, "another pass");
    assert_ok(moose_stream_feed(streams[0], LINE_X, LINE_Y, NULL, NULL));
    assert_ok(moose_stream_end_pass(streams[0]));
    assert_fails(moose_stream_merge(streams[0], streams[1]), MOOSE_ERROR_MISMATCH,
                 "passes: 2 and 1");
    assert_ok(moose_stream_feed(streams[1], LINE_X, VECTOR(1, 3, 2, 5, 5), NULL, NULL));
    assert_ok(moose_stream_end_pass(streams[1]));
    assert_fails(moose_stream_merge(streams[0], streams[1]), MOOSE_ERROR_MISMATCH, "only copies");
    for (size_t s = 0; s < COUNT(streams); s++) {
        moose_stream_free(streams[s]);
    }
    assert_fails(moose_stream_new(SIZE_MAX, NULL, &streams[0]), MOOSE_ERROR_LIMIT,
                 SIZE_MAX > UINT32_MAX ? "limit is 20000" : "limit is 5000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunking_and_merging_is_within_a_digit_of_the_promise),
        cmocka_unit_test(a_stream_gives_the_fit_in_memory_under_every_option),
        cmocka_unit_test(merged_shards_find_the_marks_and_quiet_regions_of_the_fit_in_memory),
        cmocka_unit_test(other_data_is_detected_and_refused_chunks_leave_no_trace),
        cmocka_unit_test(only_streams_that_belong_together_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
