/* The test of a smoother against a simpler fit, and the distribution behind it. */
#include "linalg/distributions.h"
#include "support/draws.h"
#include "support/settings.h"
#include "support/shorthand.h"

void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *,
            const int *, int *, size_t, size_t);

TEST(two_terms_give_the_f_distribution_far_into_its_tail)
{
    const double dfs[][2] = {{1, 1}, {1, 7}, {3, 2}, {2.5, 40}, {30, 1e6}, {1e5, 3}, {4e5, 1e6}};
    const double statistics[] = {1e-3, 0.99, 1, 1.02, 4, 30, 1e4};
    for (size_t d = 0; d < COUNT(dfs); d++) {
        for (size_t s = 0; s < COUNT(statistics); s++) {
            const double values[] = {1 / dfs[d][0], -statistics[s] / dfs[d][1]};
            assert_close(moose__chi_squared_sum_tail(values, dfs[d], 2),
                         moose__f_p_value(statistics[s], dfs[d][0], dfs[d][1]), 1e-9);
        }
    }
}

/* On two degrees of freedom each, the terms are exponential, and partial fractions give the tail.
 */
TEST(exponential_terms_give_their_closed_form)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 200; trial++) {
        double values[5];
        for (size_t i = 0; i < COUNT(values); i++) {
            values[i] = (draw_below(&seed, 2) ? 1 : -1) * exp(3 * draw_normal(&seed));
        }
        long double expected = 0;
        for (size_t i = 0; i < COUNT(values); i++) {
            long double term = values[i] > 0;
            for (size_t j = 0; j < COUNT(values); j++) {
                term *= j == i ? 1 : values[i] / ((long double)values[i] - values[j]);
            }
            expected += term;
        }
        assert_close(moose__chi_squared_sum_tail(values, VALUES(2, 2, 2, 2, 2), 5),
                     (double)expected, 1e-9);
    }
}

struct result {
    double statistic, df, p_value;
};

static struct result tested(const moose_smoother *smoother, const moose_smoother *simpler)
{
    struct result r;
    assert_ok(moose_smoother_test(smoother, simpler, NULL, &r.statistic, &r.df, &r.p_value));
    return r;
}

/* One column, with ties, and a slight curve. */
static struct problem curve(uint64_t seed, size_t rows, double bend)
{
    struct problem p = problem_new(seed, rows, 1);
    for (size_t i = 0; i < rows; i++) {
        p.xs[i] = i % 9 == 8 ? p.xs[i - 1] : draw_uniform(&seed);
        p.ys[i] = 3 * p.xs[i] + bend * sin(9 * p.xs[i]) + draw_normal(&seed) / sqrt(p.ws[i]);
    }
    return p;
}

enum kind {
    LINE,
    STIFF_SPLINE,
    SUPPLE_SPLINE,
    MANY_NEIGHBOURS,
    FEW_NEIGHBOURS
};

static moose_smoother *smoother_of(const struct problem *p, enum kind kind)
{
    const double penalties[] = {1e12, 0.1, 1e-5};
    moose_smoother *s = NULL;
    assert_ok(kind <= SUPPLE_SPLINE
                  ? moose_smoother_new_spline(&p->x, &p->y, &p->weights, 40, MOOSE_PENALTY_GIVEN,
                                              penalties[kind], NULL, &s)
                  : moose_smoother_new_neighbours(&p->x, &p->y, &p->weights,
                                                  kind == MANY_NEIGHBOURS ? p->x.rows / 2 : 4, NULL,
                                                  &s));
    return s;
}

/* Replaces each of the columns, in scaled coordinates, by its residuals. */
static void leave_residuals(const struct problem *p, enum kind kind, double *columns)
{
    const size_t n = p->x.rows;
    for (double *values = columns; values < columns + n * n; values += n) {
        struct problem other = *p;
        other.y.data = values;
        for (size_t i = 0; i < n; i++) {
            values[i] = p->ws[i] > 0 ? values[i] / sqrt(p->ws[i]) : 0;
        }
        moose_smoother *s = smoother_of(&other, kind);
        for (size_t i = 0; i < n; i++) {
            values[i] = sqrt(p->ws[i]) * moose_smoother_residuals(s)[i];
        }
        moose_smoother_free(s);
    }
}

/* Imhof's integral, over the logarithm of his variable. */
static double imhof(const double *values, size_t count)
{
    double integral = 0;
    for (int node = -3000; node < 1500; node++) {
        double angle = 0, log_size = 0;
        for (size_t i = 0; i < count; i++) {
            const double term = values[i] * exp(0.01 * node);
            angle += atan(term) / 2;
            log_size += log1p(term * term) / 4;
        }
        integral += 0.01 * sin(angle) * exp(-log_size);
    }
    return 0.5 + integral / M_PI;
}

static struct result dense_test(const struct problem *p, enum kind fuller, enum kind simpler)
{
    const size_t n = p->x.rows;
    double *makers = doubles(3 * n * n + 4 * n), *form = makers + 2 * n * n, *values = form + n * n;
    for (size_t j = 0; j < n; j++) {
        makers[j * n + j] = makers[(n + j) * n + j] = 1;
    }
    leave_residuals(p, simpler, makers);
    if (simpler == LINE) {
        memcpy(makers + n * n, makers, n * n * sizeof(double));
    }
    leave_residuals(p, fuller, makers + n * n);
    double rss[2] = {0}, df[2] = {0};
    for (size_t e = 0; e < 2 * n; e++) {
        double residual = 0;
        for (size_t j = 0; j < n; j++) {
            const double element = makers[(e / n * n + j) * n + e % n];
            residual += element * sqrt(p->ws[j]) * p->ys[j];
            df[e / n] += element * element;
        }
        rss[e / n] += residual * residual;
    }
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i <= j; i++) {
            form[j * n + i] = dot(makers + i * n, makers + j * n, n) / rss[0] * rss[1] -
                              dot(makers + (n + i) * n, makers + (n + j) * n, n);
        }
    }
    const int size = (int)n;
    dsyev_("N", "U", &size, form, &size, values, values + n, &(int){3 * size}, &(int){0}, 1, 1);
    const struct result result = {(rss[0] / rss[1] - 1) * df[1] / (df[0] - df[1]), df[0] - df[1],
                                  imhof(values, n)};
    free(makers);
    return result;
}

static void assert_equals_dense(size_t rows, enum kind fuller, enum kind simpler, double tolerance)
{
    struct problem p = curve(rows + fuller, rows, 2.5 / sqrt((double)rows));
    p.ws[3] = 0;
    moose_smoother *pair[] = {smoother_of(&p, fuller), smoother_of(&p, simpler)};
    const struct result ours = tested(pair[0], simpler == LINE ? NULL : pair[1]);
    const struct result dense = dense_test(&p, fuller, simpler);
    assert_close(ours.statistic, dense.statistic, 1e-8);
    assert_close(ours.df, dense.df, 1e-8);
    assert_close(ours.p_value, dense.p_value, tolerance);
    moose_smoother_free(pair[0]);
    moose_smoother_free(pair[1]);
    problem_free(&p);
}

static const enum kind PAIRS[][2] = {
    {STIFF_SPLINE, LINE},          {SUPPLE_SPLINE, LINE},
    {FEW_NEIGHBOURS, LINE},        {SUPPLE_SPLINE, MANY_NEIGHBOURS},
    {SUPPLE_SPLINE, STIFF_SPLINE}, {FEW_NEIGHBOURS, STIFF_SPLINE}};

TEST(a_small_sample_gets_imhofs_exact_p_value)
{
    for (size_t i = 0; i < COUNT(PAIRS); i++) {
        assert_equals_dense(13 + 15 * i, PAIRS[i][0], PAIRS[i][1], 1e-7);
    }
}

TEST(a_large_sample_gets_nearly_the_same_from_traces)
{
    for (size_t i = 0; i < 3; i++) {
        assert_equals_dense(510, PAIRS[i][0], PAIRS[i][1], i == 0 ? 1e-4 : 0.1);
    }
}

TEST(a_projection_against_a_regression_is_the_f_test)
{
    const size_t sizes[] = {12, 600};
    for (size_t s = 0; s < COUNT(sizes); s++) {
        const size_t n = sizes[s];
        struct problem p = problem_new(s, n, 5);
        const moose_matrix fewer = {p.xs, n, 2, 5, 1};
        moose_fit *full = fit_of(&p.x, &p.y, &p.weights, NULL);
        moose_fit *small = fit_of(&fewer, &p.y, &p.weights, NULL);
        double *hat = doubles(n * n);
        moose_smoother *smoother = NULL;
        struct result r;
        assert_ok(moose_model_hat(moose_fit_model(full), &p.x, &p.x, &p.weights, NULL, hat, n * n));
        assert_ok(moose_smoother_new_matrix(&(moose_matrix){hat, n, n, (ptrdiff_t)n, 1}, &p.y,
                                            &p.weights, NULL, &smoother));
        assert_ok(moose_smoother_test_fit(smoother, small, &fewer, NULL, &r.statistic, &r.df,
                                          &r.p_value));
        const double f = (moose_fit_rss(small) / moose_fit_rss(full) - 1) / 3 * (double)(n - 6);
        assert_values(VALUES(r.statistic, r.df), 1e-10, f, 3);
        assert_close(r.p_value, moose__f_p_value(f, 3, (double)(n - 6)), 1e-7);
        free(hat);
        moose_smoother_free(smoother);
        moose_fit_free(small);
        moose_fit_free(full);
        problem_free(&p);
    }
}

static moose_smoother *chosen_spline(const struct problem *p)
{
    moose_smoother *s = NULL;
    assert_ok(
        moose_smoother_new_spline(&p->x, &p->y, &p->weights, 0, MOOSE_PENALTY_GCV, 0, NULL, &s));
    return s;
}

/* Three standard errors are 1.5%. Taking the chosen penalty as given rejects 10%. */
TEST(a_true_line_is_rejected_one_time_in_twenty)
{
    enum {
        SAMPLES = 2000
    };
    size_t rejected[2] = {0};
    for (uint64_t seed = 0; seed < SAMPLES; seed++) {
        struct problem p = curve(seed, 24, 0);
        moose_smoother *pair[] = {chosen_spline(&p), smoother_of(&p, FEW_NEIGHBOURS)};
        for (size_t i = 0; i < 2; i++) {
            rejected[i] += tested(pair[i], NULL).p_value < 0.05;
            moose_smoother_free(pair[i]);
        }
        problem_free(&p);
    }
    assert_in_range(rejected[0], 70, 130);
    assert_in_range(rejected[1], 70, 130);
}

TEST(a_chosen_spline_finds_a_fast_wave_and_stays_chosen_when_saved)
{
    struct problem p = curve(1, 3000, 0);
    for (size_t i = 0; i < p.x.rows; i++) {
        p.ys[i] += sin(900 * p.xs[i]);
    }
    moose_smoother *spline = chosen_spline(&p);
    moose_smoother *loaded = NULL;
    size_t size = 1 << 18;
    double *buffer = doubles(size / sizeof(double));
    assert_ok(moose_smoother_save(spline, buffer, size, &size));
    assert_ok(moose_smoother_load(buffer, size, &loaded));
    const struct result result = tested(spline, NULL);
    assert_true(result.p_value < 1e-20 && result.df > 300);
    assert_close(tested(loaded, NULL).statistic, result.statistic, 0);
    free(buffer);
    moose_smoother_free(loaded);
    moose_smoother_free(spline);
    problem_free(&p);
}

TEST(neither_the_line_nor_the_units_change_the_result)
{
    struct problem p = curve(2, 60, 0.5);
    struct result results[2];
    for (size_t round = 0; round < 2; round++) {
        moose_smoother *spline = chosen_spline(&p);
        results[round] = tested(spline, NULL);
        moose_smoother_free(spline);
        for (size_t i = 0; i < p.x.rows; i++) {
            p.ys[i] = 1e-9 * (p.ys[i] + 1000 * p.xs[i] - 70);
            p.xs[i] = 5e4 - 300 * p.xs[i];
            p.ws[i] *= 77;
        }
    }
    assert_close(results[1].p_value, results[0].p_value, 1e-7);
    problem_free(&p);
}

TEST(three_rows_say_nothing_against_a_line)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct problem p = curve(seed, 3, 5);
        moose_smoother *bent = NULL;
        assert_ok(moose_smoother_new_spline(&p.x, &p.y, &p.weights, 0, MOOSE_PENALTY_DF, 2.5, NULL,
                                            &bent));
        assert_close(tested(bent, NULL).p_value, 1, 0);
        moose_smoother_free(bent);
        problem_free(&p);
    }
}

TEST(fits_that_cannot_be_compared_are_refused)
{
    struct problem p = curve(3, 30, 1);
    struct result r;
    moose_smoother *stiff = smoother_of(&p, STIFF_SPLINE), *supple = smoother_of(&p, SUPPLE_SPLINE);
    moose_smoother *series = NULL;
    moose_fit *ridge = fit_of(&p.x, &p.y, &p.weights, WITH(.ridge = 1));
    moose_fit *unweighted = fit_of(&p.x, &p.y, NULL, NULL);
    assert_ok(moose_smoother_new_ar1(&p.x, &p.y, &p.weights, 0.5, NULL, &series));
    p.ys[4] += 1;
    moose_smoother *other = smoother_of(&p, STIFF_SPLINE);
    moose_fit *line = fit_of(&p.x, &p.y, &p.weights, NULL);
#define OUT NULL, &r.statistic, &r.df, &r.p_value
    assert_fails(moose_smoother_test(stiff, supple, OUT), MOOSE_ERROR_ARGUMENT, "must leave more");
    assert_fails(moose_smoother_test(stiff, stiff, OUT), MOOSE_ERROR_ARGUMENT, "must leave more");
    assert_fails(moose_smoother_test(supple, series, OUT), MOOSE_ERROR_ARGUMENT, "independent");
    assert_fails(moose_smoother_test(supple, other, OUT), MOOSE_ERROR_MISMATCH, "row 4");
    assert_fails(moose_smoother_test_fit(supple, line, &p.x, OUT), MOOSE_ERROR_MISMATCH, "row 4");
    assert_fails(moose_smoother_test_fit(supple, ridge, &p.x, OUT), MOOSE_ERROR_ARGUMENT, "penal");
    assert_fails(moose_smoother_test_fit(supple, unweighted, &p.x, OUT), MOOSE_ERROR_MISMATCH,
                 "weights");
    moose_smoother_free(other);
    p.y.data = p.xs;
    other = chosen_spline(&p);
    assert_nan(tested(other, NULL).p_value);
    assert_true(moose_smoother_flags(other) & MOOSE_FLAG_PERFECT_FIT);
    moose_smoother *all[] = {stiff, supple, series, other};
    for (size_t i = 0; i < COUNT(all); i++) {
        moose_smoother_free(all[i]);
    }
    moose_fit_free(line);
    moose_fit_free(unweighted);
    moose_fit_free(ridge);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_terms_give_the_f_distribution_far_into_its_tail),
        cmocka_unit_test(exponential_terms_give_their_closed_form),
        cmocka_unit_test(a_small_sample_gets_imhofs_exact_p_value),
        cmocka_unit_test(a_large_sample_gets_nearly_the_same_from_traces),
        cmocka_unit_test(a_projection_against_a_regression_is_the_f_test),
        cmocka_unit_test(a_true_line_is_rejected_one_time_in_twenty),
        cmocka_unit_test(a_chosen_spline_finds_a_fast_wave_and_stays_chosen_when_saved),
        cmocka_unit_test(neither_the_line_nor_the_units_change_the_result),
        cmocka_unit_test(three_rows_say_nothing_against_a_line),
        cmocka_unit_test(fits_that_cannot_be_compared_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
