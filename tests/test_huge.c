/* Inputs of more than 2^31 elements. Overlapping strides keep them small in memory. */
#include "support/draws.h"
#include "support/shorthand.h"

/* Element (i, j) is series[i + j], so each row is a window on one series. */
static void check_windows(size_t rows, size_t cols)
{
    uint64_t seed = 1;
    double *series = doubles(rows + cols);
    double *y = doubles(rows);
    for (size_t i = 0; i < rows + cols; i++) {
        series[i] = draw_uniform(&seed);
    }
    for (size_t i = 0; i < rows; i++) {
        y[i] = 3 * series[i + cols - 1] + draw_uniform(&seed) - 0.5;
    }
    const moose_matrix x = {series, rows, cols, 1, 1};
    moose_fit *fit = fit_of(&x, &(moose_vector){y, rows, 1}, NULL, NULL);
    moose_projection *projection = projection_of(fit, &x, NULL, MOOSE_ESTIMATOR_ROHLFS);
    const double chance = 10 / sqrt((double)rows);
    assert_close(coefficients_of(fit)[cols], 3, chance);
    assert_close(moose_fit_press(fit) / (double)rows, 1.0 / 12, chance);
    assert_close(moose_projection_mse(projection), moose_fit_fixed_design_mse(fit), 1e-11);
    assert_close(moose_projection_leverage(projection)[rows - 1], moose_fit_leverage(fit)[rows - 1],
                 1e-12);
    moose_projection_free(projection);
    moose_fit_free(fit);
    free(y);
    free(series);
}

TEST(overlapping_rows_are_fitted)
{
    check_windows(20000, 8);
}

TEST(more_than_2_to_the_31_elements_are_fitted_and_projected)
{
    if (getenv("MOOSE_HUGE") == NULL) {
        skip();
    }
    check_windows(((size_t)1 << 25) + 3, 65);
}

TEST(more_than_2_to_the_32_rows_are_streamed)
{
    if (getenv("MOOSE_HUGE") == NULL || SIZE_MAX <= UINT32_MAX) {
        skip();
    }
    const size_t rows = (size_t)UINT32_MAX + 3;
    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(0, NULL, &stream));
    while (moose_stream_fit(stream) == NULL) {
        assert_ok(moose_stream_feed(stream, &(moose_matrix){.rows = rows},
                                    &(moose_vector){VALUES(1), rows, 0}, NULL, NULL));
        assert_ok(moose_stream_feed(stream, &(moose_matrix){.rows = 2}, VECTOR(0, 2), NULL, NULL));
        assert_ok(moose_stream_end_pass(stream));
    }
    assert_int_equal(moose_model_observations(moose_fit_model(moose_stream_fit(stream))), rows + 2);
    assert_close(moose_fit_rss(moose_stream_fit(stream)), 2, 1e-12);
    moose_stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_rows_are_fitted),
        cmocka_unit_test(more_than_2_to_the_31_elements_are_fitted_and_projected),
        cmocka_unit_test(more_than_2_to_the_32_rows_are_streamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
