#include "support/cases.h"
#include "support/check.h"
#include "support/draws.h"

#include <moose/polynomial.h>
#include <stdio.h>

#define FOR_EACH_KIND                                                                              \
    for (moose_polynomial_kind kind = MOOSE_POLYNOMIAL_SCALED;                                     \
         kind <= MOOSE_POLYNOMIAL_ORTHOGONAL; kind++)

enum {
    MOST = 12 /* coefficients in these tests */
};

struct curve {
    moose_polynomial *basis;
    moose_fit *fit;
    double powers[MOST];
};

static struct curve fit_curve(const moose_vector *x, const moose_vector *y, size_t degree,
                              moose_polynomial_kind kind)
{
    struct curve curve = {0};
    double *columns = doubles(x->size * degree);
    assert_ok(moose_polynomial_new(x, NULL, degree, kind, NULL, &curve.basis));
    assert_ok(moose_polynomial_evaluate(curve.basis, x, NULL, columns, x->size * degree));
    assert_ok(moose_fit_new(&(moose_matrix){columns, x->size, degree, (ptrdiff_t)degree, 1}, y,
                            NULL, NULL, &curve.fit));
    const moose_vector coefficients = {moose_model_coefficients(moose_fit_model(curve.fit)),
                                       degree + 1, 1};
    assert_ok(moose_polynomial_convert(curve.basis, &coefficients, curve.powers, degree + 1));
    free(columns);
    return curve;
}

static double predict(const struct curve *curve, double x)
{
    const size_t degree = moose_polynomial_degree(curve->basis);
    double row[MOST];
    double prediction = 0;
    assert_ok(
        moose_polynomial_evaluate(curve->basis, &(moose_vector){&x, 1, 1}, NULL, row, degree));
    assert_ok(moose_model_predict(moose_fit_model(curve->fit),
                                  &(moose_matrix){row, 1, degree, 0, 1}, NULL, &prediction, 1));
    return prediction;
}

static void curve_free(const struct curve *curve)
{
    moose_fit_free(curve->fit);
    moose_polynomial_free(curve->basis);
}

TEST(filip_has_eleven_certified_digits)
{
    struct reference_case filip;
    if (!case_read("nist_filip", &filip)) {
        skip();
        return;
    }
    char path[sizeof filip.folder + 16];
    struct stored certified;
    (void)snprintf(path, sizeof path, "%s/certified.csv", filip.folder);
    assert_true(stored_read(path, &certified));
    FOR_EACH_KIND
    {
        const moose_vector x = {filip.x.data, filip.x.rows, filip.x.row_stride};
        const struct curve curve = fit_curve(&x, &filip.y, 10, kind);
        const double digits =
            correct_digits(curve.powers, stored_find(&certified, "coefficient", NULL), 11);
        print_message("%.1f digits\n", digits);
        assert_true(digits >= 11);
        curve_free(&curve);
    }
    stored_free(&certified);
    case_free(&filip);
}

TEST(a_quintic_in_years_is_fitted_exactly)
{
    const double binomials[] = {1, 5, 10, 10, 5, 1};
    double x[11];
    double y[11];
    for (size_t i = 0; i < 11; i++) {
        x[i] = 2000 + (double)i;
        y[i] = pow(x[i] - 2005, 5);
    }
    FOR_EACH_KIND
    {
        const struct curve curve =
            fit_curve(&(moose_vector){x, 11, 1}, &(moose_vector){y, 11, 1}, 5, kind);
        assert_all_close(moose_fit_fitted(curve.fit), y, 11, 1e-14);
        assert_close(predict(&curve, 2015), 1e5, 1e-12);
        for (int l = 0; l <= 5; l++) {
            assert_close(curve.powers[l], binomials[l] * pow(-2005, 5 - l), 1e-12);
        }
        curve_free(&curve);
    }
}

TEST(too_few_distinct_x_are_flagged_and_leave_other_x_inestimable)
{
    const moose_vector y = {(double[]){1, 3, 5, 7}, 4, 1};
    FOR_EACH_KIND
    {
        struct curve curve = fit_curve(&(moose_vector){(double[]){1, 1, 2, 2}, 4, 1}, &y, 3, kind);
        assert_int_equal(moose_polynomial_rank(curve.basis), 2);
        assert_int_equal(moose_polynomial_flags(curve.basis), MOOSE_FLAG_DEPENDENT_COLUMNS);
        assert_int_equal(moose_model_rank(moose_fit_model(curve.fit)), 2);
        assert_all_close(curve.powers, ((double[]){-2, 4, 0, 0}), 4, 1e-14);
        assert_close(predict(&curve, 2), 6, 1e-14);
        assert_nan(predict(&curve, 1.5));
        curve_free(&curve);

        curve = fit_curve(&(moose_vector){(double[]){0.3, 0.1 + 0.2, 0.3, 0.3}, 4, 1}, &y, 2, kind);
        assert_int_equal(moose_polynomial_rank(curve.basis), 1);
        assert_close(predict(&curve, 0.3), 4, 1e-14);
        curve_free(&curve);
    }
}

TEST(converted_coefficients_give_the_same_values_at_any_rank)
{
    const double coefficients[] = {0.5, -1, 2, 0.25, -3, 1.5};
    const double xs[] = {-1, 0.5, 2, 3, 4.5, 5, 7};
    for (size_t distinct = 1; distinct <= COUNT(xs); distinct++) {
        FOR_EACH_KIND
        {
            moose_polynomial *basis = NULL;
            double row[5];
            double powers[6];
            assert_ok(moose_polynomial_new(&(moose_vector){xs, distinct, 1}, NULL, 5, kind, NULL,
                                           &basis));
            assert_ok(moose_polynomial_evaluate(basis, &(moose_vector){&(double){1.7}, 1, 1}, NULL,
                                                row, 5));
            assert_ok(
                moose_polynomial_convert(basis, &(moose_vector){coefficients, 6, 1}, powers, 6));
            double through_basis = coefficients[0];
            double through_powers = powers[0];
            for (int l = 1; l <= 5; l++) {
                through_basis += coefficients[l] * row[l - 1];
                through_powers += powers[l] * pow(1.7, l);
            }
            assert_close(through_powers, through_basis, 1e-12);
            moose_polynomial_free(basis);
        }
    }
}

static void assert_orthonormal(const struct problem *p, size_t degree, double tolerance)
{
    const size_t n = p->y.size;
    const moose_vector x = {p->xs, n, 1};
    moose_polynomial *basis = NULL;
    double *columns = doubles(n * degree);
    assert_ok(
        moose_polynomial_new(&x, &p->weights, degree, MOOSE_POLYNOMIAL_ORTHOGONAL, NULL, &basis));
    assert_ok(moose_polynomial_evaluate(basis, &x, NULL, columns, n * degree));
    for (size_t a = 0; a < degree; a++) {
        for (size_t b = 0; b <= degree; b++) {
            double sum = 0;
            double total = 0;
            for (size_t i = 0; i < n; i++) {
                const double *row = columns + i * degree;
                assert_int_equal(!isnan(row[a]), !isnan(p->xs[i]));
                sum += p->ws[i] > 0 ? p->ws[i] * row[a] * (b < degree ? row[b] : 1) : 0;
                total += p->ws[i];
            }
            assert_close(sum / total, a == b, tolerance);
        }
    }
    moose_polynomial_free(basis);
    free(columns);
}

TEST(orthogonal_columns_are_so_under_the_weights)
{
    struct problem p = problem_new(1, 5000, 1);
    p.ws[3] = 0;
    p.xs[3] = NAN;
    assert_orthonormal(&p, 11, 1e-12);
    problem_free(&p);
}

TEST(orthogonal_columns_are_so_on_skewed_x)
{
    const double remote[][3] = {{50, 0.5, 0.5}, {50, 50, -3000}, {1e9, 3, 0.5}};
    uint64_t seed = 2;
    struct problem p = problem_new(seed, 501, 1);
    for (size_t c = 0; c <= COUNT(remote); c++) {
        for (size_t i = 0; i < 501; i++) {
            p.xs[i] = c == COUNT(remote) ? exp(2 * draw_normal(&seed))
                      : i < 3            ? remote[c][i]
                                         : draw_uniform(&seed);
        }
        for (size_t degree = 2; degree <= 26; degree += 4) {
            assert_orthonormal(&p, degree, 1e-8);
        }
    }
    problem_free(&p);
}

TEST(a_fit_on_skewed_x_recovers_a_polynomial_at_new_x)
{
    double x[501];
    double y[501];
    uint64_t seed = 3;
    for (size_t i = 0; i < 501; i++) {
        x[i] = i == 0 ? 50 : draw_uniform(&seed);
        y[i] = pow(2 * x[i] - 1, 9) * (1 - x[i] / 50);
    }
    const struct curve curve = fit_curve(&(moose_vector){x, 501, 1}, &(moose_vector){y, 501, 1}, 10,
                                         MOOSE_POLYNOMIAL_ORTHOGONAL);
    assert_all_close(moose_fit_fitted(curve.fit), y, 501, 1e-10);
    assert_close(predict(&curve, 1.25), pow(1.5, 9) * 0.975, 1e-9);
    assert_close(curve.powers[10], -512.0 / 50, 1e-9);
    curve_free(&curve);
}

TEST(bad_input_is_named)
{
    const moose_polynomial_kind kind = MOOSE_POLYNOMIAL_ORTHOGONAL;
    const moose_vector x = {(double[]){0, 1e-200, 3e-200}, 3, 1};
    const moose_vector bad = {(double[]){1, NAN, 1}, 3, 1};
    const moose_vector ones = {&(double){1}, 3, 0};
    moose_polynomial *basis = NULL;
    double out[6];
    assert_fails(moose_polynomial_new(&bad, NULL, 2, kind, NULL, &basis), MOOSE_ERROR_VALUE,
                 "x[1] is NaN");
    assert_fails(moose_polynomial_new(&x, &bad, 2, kind, NULL, &basis), MOOSE_ERROR_VALUE,
                 "weights[1]");
    assert_fails(moose_polynomial_new(&x, &(moose_vector){x.data, 3, 0}, 2, kind, NULL, &basis),
                 MOOSE_ERROR_SHAPE, "positive");
    assert_fails(moose_polynomial_new(&x, NULL, 101, kind, NULL, &basis), MOOSE_ERROR_LIMIT, "100");
    assert_fails(moose_polynomial_new(&x, NULL, 2, 0, NULL, &basis), MOOSE_ERROR_ARGUMENT, "kind");
    assert_ok(moose_polynomial_new(&x, NULL, 2, kind, NULL, &basis));
    assert_fails(moose_polynomial_evaluate(basis, &x, NULL, out, 5), MOOSE_ERROR_SHAPE, "columns");
    assert_fails(moose_polynomial_evaluate(basis, &ones, NULL, out, 6), MOOSE_ERROR_RANGE, "x[0]");
    assert_fails(moose_polynomial_convert(basis, &ones, out, 3), MOOSE_ERROR_RANGE, "x^2");
    assert_fails(moose_polynomial_convert(basis, &(moose_vector){out, 4, 1}, out, 4),
                 MOOSE_ERROR_SHAPE, "1 to 3");
    moose_polynomial_free(basis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filip_has_eleven_certified_digits),
        cmocka_unit_test(a_quintic_in_years_is_fitted_exactly),
        cmocka_unit_test(too_few_distinct_x_are_flagged_and_leave_other_x_inestimable),
        cmocka_unit_test(converted_coefficients_give_the_same_values_at_any_rank),
        cmocka_unit_test(orthogonal_columns_are_so_under_the_weights),
        cmocka_unit_test(orthogonal_columns_are_so_on_skewed_x),
        cmocka_unit_test(a_fit_on_skewed_x_recovers_a_polynomial_at_new_x),
        cmocka_unit_test(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
