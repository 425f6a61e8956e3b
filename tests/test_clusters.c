/* Clustered and Newey-West covariances, and the jackknife over groups: against values stored from R
 * (tests/data/groups.R), refits, and their definitions. */
#include "support/grouped.h"
#include "support/settings.h"

enum {
    MOST = 8 /* coefficients */
};

struct robust {
    double covariance[MOST * MOST], df[MOST];
};

static struct robust robust_of(const moose_fit *fit, const struct problem *p, moose_robust kind,
                               const size_t *groups, const size_t *second, size_t lags)
{
    const size_t k = moose_model_size(moose_fit_model(fit));
    struct robust found = {{0}, {0}};
    assert_ok(moose_fit_sandwich(fit, &p->x, &p->weights, groups, second, p->x.rows, kind, lags,
                                 NULL, found.df, found.covariance, k * k));
    return found;
}

static void assert_slopes_like_r(const struct stored_panel *panel, const char *quantity,
                                 struct robust r)
{
    assert_like_panel(panel, quantity,
                      VALUES(r.covariance[5], r.covariance[6], r.covariance[9], r.covariance[10]),
                      10);
}

TEST(the_covariances_are_those_of_sandwich_and_clubsandwich)
{
    FOR_EACH_KERNEL
    for (int weighted = 0; weighted < 2; weighted++) {
        struct stored_panel panel;
        panel_read(weighted, &panel);
        const struct problem *p = &panel.firms.p;
        const size_t *firms = panel.firms.labels;
        moose_fit *fit = fit_of(&p->x, &p->y, &p->weights, NULL);
        const char *names[] = {"cr0", "cr1", "cr2", "cr3"};
        for (moose_robust kind = MOOSE_ROBUST_CR0; kind <= MOOSE_ROBUST_CR3; kind++) {
            const struct robust r = robust_of(fit, p, kind, firms, NULL, 0);
            assert_like_panel(&panel, names[kind - MOOSE_ROBUST_CR0], r.covariance, 10);
            if (kind == MOOSE_ROBUST_CR2) {
                assert_like_panel(&panel, "cr2 df", r.df, 10);
            } else {
                assert_values(r.df, 0, 11, 11, 11, 11);
            }
        }
        struct robust r = robust_of(fit, p, MOOSE_ROBUST_CR1, firms, panel.years, 0);
        assert_like_panel(&panel, "two-way", r.covariance, 10);
        assert_values(r.df, 0, 6, 6, 6, 6);
        r = robust_of(fit, p, MOOSE_ROBUST_NEWEY_WEST, NULL, NULL, 3);
        assert_like_panel(&panel, "newey-west", r.covariance, 10);
        moose_fit_free(fit);
        panel_free(&panel);
    }
}

TEST(so_are_those_of_fits_with_groups)
{
    for (int weighted = 0; weighted < 2; weighted++) {
        struct stored_panel panel;
        panel_read(weighted, &panel);
        const struct problem *p = &panel.firms.p;
        moose_fit *fit = grouped_fit(&panel.firms, MOOSE_EFFECTS_FIXED, NULL);
        struct robust r = robust_of(fit, p, MOOSE_ROBUST_CR2, NULL, NULL, 0);
        assert_slopes_like_r(&panel, "fixed cr2", r);
        assert_like_panel(&panel, "fixed cr2 df", r.df + 1, 10);
        assert_nan(r.covariance[15]);
        assert_slopes_like_r(&panel, "fixed cr0",
                             robust_of(fit, p, MOOSE_ROBUST_CR0, panel.regions, NULL, 0));
        assert_slopes_like_r(&panel, "fixed cr1 by year",
                             robust_of(fit, p, MOOSE_ROBUST_CR1, panel.years, NULL, 0));
        assert_slopes_like_r(&panel, "fixed newey-west",
                             robust_of(fit, p, MOOSE_ROBUST_NEWEY_WEST, NULL, NULL, 3));
        /* Effects within clusters are not counted among the coefficients. */
        r = robust_of(fit, p, MOOSE_ROBUST_CR0, NULL, NULL, 0);
        const struct robust corrected =
            robust_of(fit, p, MOOSE_ROBUST_CR1, panel.firms.labels, NULL, 0);
        assert_close(corrected.covariance[5], r.covariance[5] * 12 / 11 * 79 / 77, 1e-13);
        moose_fit_free(fit);

        /* These inherit the error of lme4's search. */
        fit = grouped_fit(&panel.firms, MOOSE_EFFECTS_POOLED, NULL);
        assert_ok(moose_fit_robust_covariance(fit, &p->x, &p->weights, MOOSE_ROBUST_CR1, NULL,
                                              r.covariance, 16));
        assert_like_panel(&panel, "pooled cr1", r.covariance, 6);
        r = robust_of(fit, p, MOOSE_ROBUST_CR2, panel.regions, NULL, 0);
        assert_like_panel(&panel, "pooled cr2", r.covariance, 6);
        assert_like_panel(&panel, "pooled cr2 df", r.df, 6);
        r = robust_of(fit, p, MOOSE_ROBUST_CR3, panel.regions, NULL, 0);
        assert_like_panel(&panel, "pooled cr3", r.covariance, 6);
        moose_fit_free(fit);
        panel_free(&panel);
    }
}

TEST(cr2_passes_over_the_dummies_of_its_own_clusters)
{
    struct stored_panel panel;
    panel_read(true, &panel);
    panel.firms.p.x.cols = 2;
    struct problem dense = with_dummies(&panel.firms, 11);
    moose_fit *fit = fit_of(&dense.x, &dense.y, &dense.weights, NULL);
    double v[14 * 14], df[14];
    assert_ok(moose_fit_sandwich(fit, &dense.x, &dense.weights, panel.firms.labels, NULL,
                                 PANEL_SIZE, MOOSE_ROBUST_CR2, 0, NULL, df, v, COUNT(v)));
    assert_like_panel(&panel, "fixed cr2", VALUES(v[15], v[16], v[29], v[30]), 9);
    assert_like_panel(&panel, "fixed cr2 df", df + 1, 9);
    assert_nan(df[3]);

    moose_jackknife *jackknife = NULL;
    assert_ok(moose_jackknife_new_grouped(fit, &dense.x, &dense.weights, panel.firms.labels,
                                          PANEL_SIZE, NULL, &jackknife));
    assert_true(moose_jackknife_flags(jackknife) & MOOSE_FLAG_LEVERAGE_ONE);
    assert_nan(moose_jackknife_standard_errors(jackknife)[1]);
    moose_jackknife_free(jackknife);
    moose_fit_free(fit);
    problem_free(&dense);
    panel_free(&panel);
}

/* Plain, ridge, pooled or fixed. A pooled refit keeps the ratio of the variances of `whole`. */
static moose_fit *fit_by(size_t way, const struct grouped *g, const moose_fit *whole)
{
    if (way < 2) {
        return fit_of(&g->p.x, &g->p.y, &g->p.weights, WITH(.ridge = 5.0 * (double)way));
    }
    return way == 2 && whole ? dense_ridge(g, penalty_of(whole), true)
                             : grouped_fit(g, (moose_effects)(way - 1), NULL);
}

static void check_jackknife(size_t way, struct grouped *g, const size_t *clusters, size_t count)
{
    const size_t n = g->p.x.rows;
    moose_fit *fit = fit_by(way, g, NULL);
    moose_jackknife *jackknife = NULL;
    assert_ok(
        moose_jackknife_new_grouped(fit, &g->p.x, &g->p.weights, clusters, n, NULL, &jackknife));
    assert_int_equal(moose_jackknife_groups(jackknife), count);
    double *weights = memcpy(doubles(n), g->p.ws, n * sizeof(double));
    double sums[3] = {0}, squares[3] = {0};
    for (size_t c = 0; c < count; c++) {
        double leverage = 0;
        for (size_t i = 0; i < n; i++) {
            g->p.ws[i] = clusters[i] == c ? 0 : weights[i];
            leverage += clusters[i] == c ? moose_fit_leverage(fit)[i] : 0;
        }
        moose_fit *refit = fit_by(way, g, fit);
        assert_int_equal(moose_jackknife_group_labels(jackknife)[c], c);
        assert_close(moose_jackknife_leverage(jackknife)[c], leverage, 1e-12);
        assert_all_close(moose_jackknife_coefficients(jackknife) + 3 * c, coefficients_of(refit), 3,
                         1e-10);
        for (size_t j = 0; j < 3; j++) {
            sums[j] += coefficients_of(refit)[j] - coefficients_of(fit)[j];
            squares[j] += pow(coefficients_of(refit)[j] - coefficients_of(fit)[j], 2);
        }
        moose_fit_free(refit);
    }
    memcpy(g->p.ws, weights, n * sizeof(double));
    const struct robust r = robust_of(fit, &g->p, MOOSE_ROBUST_CR3, clusters, NULL, 0);
    const double share = 1 - 1 / (double)count;
    for (size_t j = 0; j < 3; j++) {
        const double variance = share * (squares[j] - sums[j] * sums[j] / (double)count);
        assert_close(moose_jackknife_standard_errors(jackknife)[j], sqrt(variance), 1e-9);
        assert_close(moose_jackknife_bias(jackknife)[j], share * sums[j], 1e-6);
        assert_close(r.covariance[4 * j], squares[j], 1e-9);
    }
    free(weights);
    moose_jackknife_free(jackknife);
    moose_fit_free(fit);
}

/* The larger sample has clusters that span blocks of rows. */
TEST(the_jackknife_over_groups_matches_refits)
{
    for (size_t n = 70; n < 50000; n *= 500) {
        struct grouped g = grouped_new(n, n, 2, 9, 2);
        size_t *clusters = (size_t *)doubles(n);
        g.p.ws[20] = 0;
        g.p.xs[40] = NAN;
        g.p.xs[2] *= n < 100 ? 100 : 1; /* one cluster then has a leverage near 1 */
        for (size_t way = 0; way < 4; way++) {
            check_jackknife(way, &g, g.labels, 9);
            for (size_t i = 0; i < n; i++) {
                clusters[i] = way == 2 || g.labels[i] < 2 ? g.labels[i] % 4 : i % 4;
            }
            check_jackknife(way, &g, clusters, 4);
        }
        free(clusters);
        grouped_free(&g);
    }
}

/* So many clusters take several batches. */
TEST(clusters_of_one_row_give_the_unclustered_covariances)
{
    struct grouped g = grouped_new(1, 9000, 5, 9000, 0);
    moose_fit *fit = fit_of(&g.p.x, &g.p.y, &g.p.weights, NULL);
    for (moose_robust kind = MOOSE_ROBUST_HC0; kind <= MOOSE_ROBUST_HC3; kind++) {
        const struct robust rows = robust_of(fit, &g.p, kind, NULL, NULL, 0);
        const struct robust clusters = robust_of(fit, &g.p, kind + 4, g.labels, NULL, 0);
        assert_all_close(clusters.covariance, rows.covariance, 36, 1e-11);
    }
    moose_fit_free(fit);
    grouped_free(&g);
}

/* With an intercept alone, the covariance is sum w_ij e_i e_j / n^2. */
TEST(newey_west_weighs_each_pair_in_a_series_by_its_distance)
{
    struct grouped g = grouped_new(2, 700, 0, 30, 1);
    g.p.weights = (moose_vector){VALUES(1), 700, 0};
    moose_fit *fit = fit_of(&g.p.x, &g.p.y, NULL, NULL);
    const double *e = moose_fit_residuals(fit);
    const size_t lags[] = {0, 1, 12, 699};
    for (size_t trial = 0; trial < 2 * COUNT(lags); trial++) {
        const size_t *series = trial % 2 ? g.labels : NULL;
        const size_t lag = lags[trial / 2];
        const double window = (double)lag + 1;
        double sum = 0;
        for (size_t i = 0; i < 700; i++) {
            double distance = 0;
            for (size_t j = i; j < 700; j++) {
                if (series == NULL || series[i] == series[j]) {
                    sum += (i == j ? 1 : 2) * fmax(1 - distance++ / window, 0) * e[i] * e[j];
                }
            }
        }
        const struct robust r = robust_of(fit, &g.p, MOOSE_ROBUST_NEWEY_WEST, series, NULL, lag);
        assert_close(r.covariance[0], sum / 700 / 700, 1e-10);
    }
    moose_fit_free(fit);
    grouped_free(&g);
}

/* The rows' own scores say nothing of a mean that the groups' effects move. */
TEST(every_covariance_of_a_pooled_fit_counts_the_variance_between_groups)
{
    struct grouped g = grouped_new(3, 4000, 1, 200, 3);
    size_t *years = (size_t *)doubles(4000);
    for (size_t i = 0; i < 4000; i++) {
        years[i] = i % 50;
    }
    moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_POOLED, NULL);
    const double classical = pow(moose_model_standard_errors(moose_fit_model(fit))[0], 2);
    for (moose_robust kind = MOOSE_ROBUST_HC0; kind <= MOOSE_ROBUST_NEWEY_WEST; kind++) {
        const bool split = kind >= MOOSE_ROBUST_CR0 && kind != MOOSE_ROBUST_CR2;
        assert_close(robust_of(fit, &g.p, kind, split ? years : NULL, NULL, 0).covariance[0],
                     classical, 0.1);
    }
    assert_close(robust_of(fit, &g.p, MOOSE_ROBUST_CR1, years, g.labels, 0).covariance[0],
                 classical, 0.1);
    moose_fit_free(fit);

    /* The intercept of fixed effects is their mean, and its clustered error that of a mean. */
    fit = grouped_fit(&g, MOOSE_EFFECTS_FIXED, NULL);
    for (moose_robust kind = MOOSE_ROBUST_CR0; kind <= MOOSE_ROBUST_CR3; kind++) {
        assert_close(robust_of(fit, &g.p, kind, NULL, NULL, 0).covariance[0], classical, 0.1);
    }
    moose_fit_free(fit);
    free(years);
    grouped_free(&g);
}

TEST(tests_take_any_standard_errors_and_degrees_of_freedom)
{
    moose_fit *fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    const moose_model *model = moose_fit_model(fit);
    double t[2], p[2], lower[2], upper[2];
    /* With one degree of freedom, t is Cauchy. */
    assert_ok(moose_model_tests(model, VALUES(1.4, NAN), VALUES(1, 1), 0.5, t, p, lower, upper, 2));
    assert_values(t, 1e-14, 1, NAN);
    assert_values(p, 1e-14, 0.5, NAN);
    assert_values(upper, 1e-14, 2.8, NAN);
    assert_ok(moose_model_tests(model, NULL, NULL, 0.9, NULL, NULL, lower, NULL, 2));
    assert_ok(moose_model_intervals(model, 0.9, t, p, 2));
    assert_all_close(lower, t, 2, 0);
    assert_fails(moose_model_tests(model, VALUES(1, -1), NULL, 0.9, t, p, NULL, NULL, 2),
                 MOOSE_ERROR_VALUE, "coefficient 1");
    assert_fails(moose_model_tests(model, NULL, NULL, 0.9, t, p, NULL, NULL, 3), MOOSE_ERROR_SHAPE,
                 NULL);
    moose_fit_free(fit);
}

TEST(one_cluster_or_a_negative_variance_gives_nan)
{
    const struct problem p = {
        .x = {NULL, 4, 0, 0, 0}, .y = *VECTOR(1, -1, -1, 1), .weights = *VECTOR(1, 1, 1, 1)};
    moose_fit *fit = fit_of(&p.x, &p.y, NULL, NULL);
    for (moose_robust kind = MOOSE_ROBUST_CR0; kind <= MOOSE_ROBUST_CR3; kind++) {
        const struct robust r = robust_of(fit, &p, kind, (size_t[]){3, 3, 3, 3}, NULL, 0);
        assert_true(isnan(r.covariance[0]) && isnan(r.df[0]));
    }
    assert_nan(
        robust_of(fit, &p, MOOSE_ROBUST_CR1, (size_t[]){0, 0, 1, 1}, (size_t[]){0, 1, 0, 1}, 0)
            .covariance[0]);
    moose_fit_free(fit);
}

static moose_status ask(const moose_fit *fit, const struct problem *p, moose_robust kind,
                        const size_t *groups, const size_t *second, size_t lags)
{
    double covariance[4];
    return moose_fit_sandwich(fit, &p->x, &p->weights, groups, second, p->x.rows, kind, lags, NULL,
                              NULL, covariance, 4);
}

TEST(requests_that_make_no_sense_are_refused_with_their_cause)
{
    struct grouped g = grouped_new(1, 12, 1, 3, 5);
    const size_t years[12] = {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1};
    moose_fit *plain = fit_of(&g.p.x, &g.p.y, &g.p.weights, NULL);
    moose_fit *pooled = grouped_fit(&g, MOOSE_EFFECTS_POOLED, NULL);
    moose_jackknife *jackknife = NULL;
    double out[4];
    assert_fails(ask(plain, &g.p, MOOSE_ROBUST_CR1, NULL, NULL, 0), MOOSE_ERROR_ARGUMENT,
                 "no groups");
    assert_fails(ask(plain, &g.p, MOOSE_ROBUST_HC1, years, NULL, 0), MOOSE_ERROR_ARGUMENT,
                 "take no groups");
    assert_fails(ask(plain, &g.p, MOOSE_ROBUST_CR3, years, years, 0), MOOSE_ERROR_ARGUMENT,
                 "second set");
    assert_fails(ask(plain, &g.p, MOOSE_ROBUST_CR1, years, NULL, 1), MOOSE_ERROR_ARGUMENT,
                 "takes lags");
    assert_fails(ask(plain, &g.p, MOOSE_ROBUST_NEWEY_WEST, NULL, NULL, 12), MOOSE_ERROR_ARGUMENT,
                 "too many");
    assert_fails(ask(pooled, &g.p, MOOSE_ROBUST_CR2, years, NULL, 0), MOOSE_ERROR_ARGUMENT,
                 "one cluster");
    assert_fails(moose_fit_robust_covariance(plain, &g.p.x, &g.p.weights, MOOSE_ROBUST_NEWEY_WEST,
                                             NULL, out, 4),
                 MOOSE_ERROR_ARGUMENT, "lags");
    assert_fails(moose_jackknife_new(pooled, &g.p.x, &g.p.weights, NULL, &jackknife),
                 MOOSE_ERROR_ARGUMENT, "whole groups");
    assert_fails(
        moose_jackknife_new_grouped(pooled, &g.p.x, &g.p.weights, years, 12, NULL, &jackknife),
        MOOSE_ERROR_ARGUMENT, "whole groups");
    assert_fails(
        moose_jackknife_new_grouped(plain, &g.p.x, &g.p.weights, years, 11, NULL, &jackknife),
        MOOSE_ERROR_SHAPE, "11 labels");
    g.p.ws[0] = 0;
    for (moose_robust kind = MOOSE_ROBUST_CR0; kind <= MOOSE_ROBUST_NEWEY_WEST; kind++) {
        assert_fails(ask(plain, &g.p, kind, g.labels, NULL, 0), MOOSE_ERROR_MISMATCH, NULL);
        assert_fails(ask(pooled, &g.p, kind, g.labels, NULL, 0), MOOSE_ERROR_MISMATCH, NULL);
    }
    moose_fit_free(pooled);
    moose_fit_free(plain);
    grouped_free(&g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_covariances_are_those_of_sandwich_and_clubsandwich),
        cmocka_unit_test(so_are_those_of_fits_with_groups),
        cmocka_unit_test(cr2_passes_over_the_dummies_of_its_own_clusters),
        cmocka_unit_test(the_jackknife_over_groups_matches_refits),
        cmocka_unit_test(clusters_of_one_row_give_the_unclustered_covariances),
        cmocka_unit_test(newey_west_weighs_each_pair_in_a_series_by_its_distance),
        cmocka_unit_test(every_covariance_of_a_pooled_fit_counts_the_variance_between_groups),
        cmocka_unit_test(tests_take_any_standard_errors_and_degrees_of_freedom),
        cmocka_unit_test(one_cluster_or_a_negative_variance_gives_nan),
        cmocka_unit_test(requests_that_make_no_sense_are_refused_with_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
