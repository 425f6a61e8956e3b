/* The jackknife and jackknife+, against refitting without each row in turn. */
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"
#include "support/textbook.h"

enum {
    ROWS = 40,
    COUNTED = ROWS - 1,
    UNCOUNTED_ROW = 11,
    COLS = 3,
    TEST_ROWS = 270
};

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void check_summaries(const moose_fit *fit, const struct problem *p,
                            const struct textbook *refits)
{
    const size_t k = refits->size;
    double mean[COLS + 1] = {0};
    double bias[COLS + 1];
    double covariance[(COLS + 1) * (COLS + 1)] = {0};
    double actual[ROWS * (COLS + 1)];
    assert_ok(moose_fit_loo_coefficients(fit, &p->x, &p->weights, NULL, actual, ROWS * k));
    for (size_t i = 0; i < ROWS; i++) {
        assert_all_close(actual + i * k, refits[i].coefficients, k, 1e-13);
        assert_close(moose_fit_loo_residuals(fit)[i], refits[i].residuals[i], 1e-11);
        for (size_t a = 0; a < k && i != UNCOUNTED_ROW; a++) {
            mean[a] += refits[i].coefficients[a] / COUNTED;
        }
    }
    for (size_t ab = 0; ab < k * k; ab++) {
        bias[ab % k] = (COUNTED - 1) * (mean[ab % k] - coefficients_of(fit)[ab % k]);
        for (size_t i = 0; i < ROWS; i++) {
            const double *b = refits[i].coefficients;
            const double share = i == UNCOUNTED_ROW ? 0 : (COUNTED - 1.0) / COUNTED;
            covariance[ab] += share * (b[ab / k] - mean[ab / k]) * (b[ab % k] - mean[ab % k]);
        }
    }
    moose_jackknife *jackknife = NULL;
    assert_ok(moose_jackknife_new(fit, &p->x, &p->weights, NULL, &jackknife));
    assert_ok(moose_jackknife_covariance(jackknife, actual, k * k));
    assert_int_equal(moose_jackknife_size(jackknife), k);
    assert_all_close(actual, covariance, k * k, 1e-12);
    assert_all_close(moose_jackknife_bias(jackknife), bias, k, 1e-10);
    assert_close(moose_jackknife_standard_errors(jackknife)[1], sqrt(covariance[k + 1]), 1e-12);
    moose_jackknife_free(jackknife);
}

static void check_intervals(const moose_fit *fit, const struct problem *p,
                            const struct textbook *refits)
{
    struct problem test = problem_new(2, TEST_ROWS, COLS);
    double lower[TEST_ROWS];
    double upper[TEST_ROWS];
    assert_ok(moose_fit_jackknife_plus(fit, &p->x, &p->weights, &test.x, &test.weights, 0.9, NULL,
                                       lower, upper, TEST_ROWS));
    for (size_t j = 0; j < TEST_ROWS; j++) {
        double below[COUNTED];
        double above[COUNTED];
        for (size_t c = 0; c < COUNTED; c++) {
            const size_t i = c + (c >= UNCOUNTED_ROW);
            const double size = fabs(refits[i].residuals[i]) * sqrt(p->ws[i] / test.ws[j]);
            below[c] = textbook_predict(&refits[i], &test.x, j) - size;
            above[c] = below[c] + 2 * size;
        }
        qsort(below, COUNTED, sizeof *below, ascending);
        qsort(above, COUNTED, sizeof *above, ascending);
        /* The 4th and 36th of 39, since 0.9 (n + 1) is 36. */
        assert_values(VALUES(lower[j], upper[j]), 1e-12, below[3], above[35]);
    }
    problem_free(&test);
}

TEST(the_jackknife_and_jackknife_plus_equal_refitting)
{
    struct problem p = problem_new(1, ROWS, COLS);
    p.ws[UNCOUNTED_ROW] = 0;
    for (unsigned choice = 0; choice < 4; choice++) {
        const moose_options options = {.intercept = choice & 1, .ridge = choice & 2 ? 8 : 0};
        const double r = options.ridge;
        struct textbook refits[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            const double weight = p.ws[i];
            p.ws[i] = 0;
            refits[i] = textbook_new(&p.x, &p.y, &p.weights, options.intercept,
                                     VALUES(r, 0, 0, 0, r, 0, 0, 0, r));
            p.ws[i] = weight;
        }
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, &options);
        check_summaries(fit, &p, refits);
        check_intervals(fit, &p, refits);
        moose_fit_free(fit);
        for (size_t i = 0; i < ROWS; i++) {
            textbook_free(&refits[i]);
        }
    }
    problem_free(&p);
}

TEST(a_row_of_leverage_one_makes_the_jackknife_nan_but_not_its_intervals)
{
    const moose_matrix *x = MATRIX(1, 0, 0, 0, 1);
    moose_fit *fit = fit_of(x, VECTOR(1, 2, 3, 10), NULL, NULL);
    moose_jackknife *jackknife = NULL;
    double ends[2];
    assert_ok(moose_jackknife_new(fit, x, NULL, NULL, &jackknife));
    assert_values(moose_jackknife_standard_errors(jackknife), 0, NAN, NAN);
    assert_values(moose_jackknife_bias(jackknife), 0, NAN, NAN);
    assert_int_equal(moose_jackknife_flags(jackknife), MOOSE_FLAG_LEVERAGE_ONE);
    assert_ok(
        moose_fit_jackknife_plus(fit, x, NULL, MATRIX(1, 0), NULL, 0.5, NULL, ends, ends + 1, 1));
    /* The other three predict 2.5, 2 and 1.5, and miss by 1.5, 0 and 1.5. */
    assert_values(ends, 1e-15, 1, 3);
    moose_jackknife_free(jackknife);
    moose_fit_free(fit);
}

TEST(jackknife_plus_is_infinite_with_too_few_rows_and_nan_where_undefined)
{
    const moose_matrix *x = MATRIX(2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4);
    moose_fit *fit = fit_of(x, LINE_Y, NULL, NULL);
    double ends[6];
    assert_ok(moose_fit_jackknife_plus(fit, x, NULL, MATRIX(2, 5, 5, 5, 6, NAN, 0), VECTOR(1, 1, 0),
                                       0.9, NULL, ends, ends + 3, 3));
    assert_values(ends, 0, -INFINITY, NAN, NAN, INFINITY, NAN, NAN);
    assert_fails(moose_fit_jackknife_plus(fit, x, NULL, MATRIX(2, 5, NAN), NULL, 0.9, NULL, ends,
                                          ends + 1, 1),
                 MOOSE_ERROR_VALUE, "in test, x[0][1] is NaN");
    moose_fit_free(fit);
}

TEST(other_data_than_the_fits_is_refused)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    moose_jackknife *out = NULL;
    assert_fails(moose_jackknife_new(fit, MATRIX(1, 0, 1, 2, 3, 4.001), NULL, NULL, &out),
                 MOOSE_ERROR_MISMATCH, "row 4 does not have the leverage");
    assert_fails(moose_jackknife_new(fit, LINE_X, VECTOR(1, 2, 1, 1, 1), NULL, &out),
                 MOOSE_ERROR_MISMATCH, "row 1");
    assert_fails(moose_jackknife_new(fit, MATRIX(1, 0, 1, NAN, 3, 4), NULL, NULL, &out),
                 MOOSE_ERROR_VALUE, "x[2][0] is NaN");
    assert_fails(moose_jackknife_new(fit, MATRIX(1, 0, 1), NULL, NULL, &out), MOOSE_ERROR_SHAPE,
                 "x has 2 rows but the fit has 5");
    moose_fit_free(fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_jackknife_and_jackknife_plus_equal_refitting),
        cmocka_unit_test(a_row_of_leverage_one_makes_the_jackknife_nan_but_not_its_intervals),
        cmocka_unit_test(jackknife_plus_is_infinite_with_too_few_rows_and_nan_where_undefined),
        cmocka_unit_test(other_data_than_the_fits_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
