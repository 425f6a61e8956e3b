/* Accuracy against results computed in 120 digits. */
#include "support/cases.h"
#include "support/check.h"
#include "support/draws.h"
#include "support/settings.h"

/* For quantities whose elements may be near 0, relative to the largest. */
static void assert_near(const struct reference_case *loaded, const char *quantity,
                        const double *actual, double digits)
{
    size_t count = 0;
    const double *expected = stored_find(&loaded->expected, quantity, &count);
    assert_all_close(actual, expected, count, pow(10, -digits));
}

static void check_fit(const struct reference_case *loaded, const moose_matrix *x, size_t threads)
{
    const moose_options options = {.intercept = loaded->intercept, .threads = threads};
    moose_fit *fit = NULL;
    moose_projection *projection = NULL;
    moose_jackknife *jackknife = NULL;
    assert_ok(moose_fit_new(x, &loaded->y, NULL, &options, &fit));
    const moose_model *model = moose_fit_model(fit);
    assert_ok(moose_projection_new(model, &loaded->test_x, NULL, MOOSE_ESTIMATOR_ROHLFS, &options,
                                   &projection));
    assert_ok(moose_jackknife_new(fit, x, NULL, &options, &jackknife));
    assert_int_equal(moose_model_rank(model), x->cols + loaded->intercept);

    const double coefficients = promised_digits(loaded, "coefficient");
    const double leverage = promised_digits(loaded, "leverage");
    const double press = promised_digits(loaded, "press");
    const double mse = promised_digits(loaded, "projected_mse");
    assert_digits(loaded, "coefficient", moose_model_coefficients(model), coefficients);
    assert_digits(loaded, "leverage", moose_fit_leverage(fit), leverage);
    assert_digits(loaded, "press", &(double){moose_fit_press(fit)}, press);
    assert_digits(loaded, "projected_mse", &(double){moose_projection_mse(projection)}, mse);

    /* The rest are held to the bar of what they are built from. */
    assert_digits(loaded, "test_leverage", moose_projection_leverage(projection), leverage);
    assert_digits(loaded, "standard_error", moose_model_standard_errors(model), leverage);
    assert_digits(loaded, "rss", &(double){moose_fit_rss(fit)}, 12);
    assert_digits(loaded, "r2", &(double){moose_fit_r2(fit)}, 11);
    assert_digits(loaded, "jackknife_se", moose_jackknife_standard_errors(jackknife), press);
    assert_digits(loaded, "fixed_design_mse", &(double){moose_fit_fixed_design_mse(fit)}, press);
    assert_digits(loaded, "estimation", moose_projection_estimation(projection), mse - 1);
    assert_digits(loaded, "projected_r2", &(double){moose_projection_r2(projection)}, mse - 1);
    assert_near(loaded, "noise", moose_projection_noise(projection), mse);
    assert_near(loaded, "residual", moose_fit_residuals(fit), leverage);
    assert_near(loaded, "prediction", moose_projection_predictions(projection), leverage);

    moose_jackknife_free(jackknife);
    moose_projection_free(projection);
    moose_fit_free(fit);
}

static void check_case(const struct reference_case *loaded)
{
    const size_t rows = loaded->x.rows;
    double *transposed = doubles(rows * loaded->x.cols);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < loaded->x.cols; j++) {
            transposed[j * rows + i] = loaded->x.data[i * (size_t)loaded->x.row_stride + j];
        }
    }
    FOR_EACH_KERNEL
    {
        check_fit(loaded, &loaded->x, 1);
        check_fit(loaded, &(moose_matrix){transposed, rows, loaded->x.cols, 1, (ptrdiff_t)rows}, 3);
    }
    free(transposed);
}

TEST(every_case_has_the_promised_digits_on_every_kernel)
{
    for_each_case(check_case);
}

TEST(a_leverage_near_one_costs_a_fit_in_memory_few_digits)
{
    struct reference_case loaded;
    assert_true(case_read("leverage_near_one", &loaded));
    moose_fit *fit = NULL;
    assert_ok(moose_fit_new(&loaded.x, &loaded.y, NULL, NULL, &fit));
    assert_digits(&loaded, "press", &(double){moose_fit_press(fit)}, 10);
    assert_digits(&loaded, "fixed_design_mse", &(double){moose_fit_fixed_design_mse(fit)}, 10);
    moose_fit_free(fit);
    case_free(&loaded);
}

/* Repeating every row leaves the coefficients alone and divides the leverage, so the exact results
 * also test many blocks, and threads. */
static void check_repeated(const struct reference_case *loaded)
{
    const size_t repeats = 40000 / loaded->x.rows;
    const size_t rows = repeats * loaded->x.rows;
    const size_t width = loaded->x.cols + 1;
    double *table = doubles(rows * width);
    double *leverage = doubles(loaded->x.rows);
    for (size_t i = 0; i < rows; i++) {
        memcpy(table + i * width, loaded->train + i / repeats * width, width * sizeof *table);
    }
    FOR_EACH_KERNEL
    {
        const moose_options options = {.intercept = loaded->intercept, .threads = 1 + isa};
        moose_fit *fit = NULL;
        assert_ok(moose_fit_new(&(moose_matrix){table + 1, rows, width - 1, (ptrdiff_t)width, 1},
                                &(moose_vector){table, rows, (ptrdiff_t)width}, NULL, &options,
                                &fit));
        for (size_t i = 0; i < loaded->x.rows; i++) {
            leverage[i] = moose_fit_leverage(fit)[i * repeats] * (double)repeats;
        }
        assert_digits(loaded, "coefficient", moose_model_coefficients(moose_fit_model(fit)),
                      promised_digits(loaded, "coefficient") - 1);
        assert_digits(loaded, "leverage", leverage, promised_digits(loaded, "leverage") - 1);
        moose_fit_free(fit);
    }
    free(leverage);
    free(table);
}

TEST(cases_repeated_over_many_blocks_stay_within_a_digit)
{
    for_each_case(check_repeated);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_has_the_promised_digits_on_every_kernel),
        cmocka_unit_test(a_leverage_near_one_costs_a_fit_in_memory_few_digits),
        cmocka_unit_test(cases_repeated_over_many_blocks_stay_within_a_digit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
