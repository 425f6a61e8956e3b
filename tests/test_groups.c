/* Fits with groups, against dummies, the dense ridge, refits and lme4. */
#include "support/grouped.h"
#include "support/settings.h"

static void assert_same_rows(const moose_fit *a, const moose_fit *b, double tolerance)
{
    const size_t n = moose_fit_rows(b);
    assert_all_close(moose_fit_fitted(a), moose_fit_fitted(b), n, tolerance);
    assert_all_close(moose_fit_residuals(a), moose_fit_residuals(b), n, tolerance);
    assert_all_close(moose_fit_leverage(a), moose_fit_leverage(b), n, tolerance);
    assert_all_close(moose_fit_loo_residuals(a), moose_fit_loo_residuals(b), n, tolerance);
    assert_close(moose_fit_press(a), moose_fit_press(b), tolerance);
    assert_close(moose_fit_partial_loo_mse(a, NULL), moose_fit_partial_loo_mse(b, NULL), tolerance);
    assert_close(moose_fit_r2(a), moose_fit_r2(b), tolerance);
    assert_close(moose_fit_gcv(a), moose_fit_gcv(b), tolerance);
    for (moose_df kind = MOOSE_DF_TRACE; kind <= MOOSE_DF_RESIDUAL_APPROXIMATE; kind++) {
        assert_close(moose_fit_df(a, kind), moose_fit_df(b, kind), tolerance);
    }
}

/* Rows, predictors and groups. The larger ones fill their tables a block at a time. */
static const size_t SHAPES[][3] = {
    {60, 3, 7}, {90, 2, 40}, {9000, 7, 20}, {300, 17, 5}, {40, 0, 4}};

static struct grouped shaped(size_t s, double deviation)
{
    struct grouped g = grouped_new(s, SHAPES[s][0], SHAPES[s][1], SHAPES[s][2], deviation);
    for (size_t i = g.groups + 1; s % 2 == 0 && i < g.p.x.rows; i += 9) {
        g.p.ws[i] = 0;
        g.p.ys[i] = i % 2 ? NAN : g.p.ys[i];
    }
    return g;
}

static void check_fixed(const struct grouped *g, bool intercept, double tolerance)
{
    const moose_options options = {.intercept = intercept};
    const size_t p = g->p.x.cols;
    struct problem dense = with_dummies(g, g->groups - intercept);
    moose_fit *fit = grouped_fit(g, MOOSE_EFFECTS_FIXED, &options);
    moose_fit *dummies = fit_of(&dense.x, &dense.y, &dense.weights, &options);
    const moose_model *model = moose_fit_model(fit);
    const double *b = coefficients_of(dummies);
    assert_same_rows(fit, dummies, tolerance);
    assert_all_close(coefficients_of(fit) + intercept, b + intercept, p, tolerance);
    assert_all_close(moose_model_standard_errors(model) + intercept,
                     moose_model_standard_errors(moose_fit_model(dummies)) + intercept, p,
                     tolerance);
    assert_close(moose_fit_aic(fit), moose_fit_aic(dummies), tolerance);
    assert_close(moose_fit_adjusted_r2(fit), moose_fit_adjusted_r2(dummies), tolerance);
    assert_close(moose_fit_fixed_design_mse(fit), moose_fit_fixed_design_mse(dummies), tolerance);

    double *levels = doubles(2 * g->groups);
    double mean = 0;
    for (size_t l = 0; l < g->groups; l++) {
        levels[l] = moose_model_group_effects(model)[l] + (intercept ? coefficients_of(fit)[0] : 0);
        levels[g->groups + l] =
            (l + intercept < g->groups ? b[intercept + p + l] : 0) + (intercept ? b[0] : 0);
        mean += levels[l] / (double)g->groups;
    }
    assert_all_close(levels, levels + g->groups, g->groups, tolerance);
    assert_true(!intercept || fabs(mean / coefficients_of(fit)[0] - 1) < tolerance);
    free(levels);
    moose_fit_free(dummies);
    moose_fit_free(fit);
    problem_free(&dense);
}

TEST(fixed_effects_equal_the_fit_with_dummies)
{
    FOR_EACH_KERNEL
    for (size_t s = 0; s < COUNT(SHAPES); s++) {
        struct grouped g = shaped(s, 2);
        check_fixed(&g, false, 1e-11);
        check_fixed(&g, true, 1e-11);
        grouped_free(&g);
    }
}

static void check_pooled(const struct grouped *g, bool intercept, double tolerance)
{
    moose_fit *fit = grouped_fit(g, MOOSE_EFFECTS_POOLED, &(moose_options){.intercept = intercept});
    moose_fit *ridge = dense_ridge(g, penalty_of(fit), intercept);
    const moose_model *model = moose_fit_model(fit);
    const size_t k = moose_model_size(model);
    assert_same_rows(fit, ridge, tolerance);
    assert_all_close(coefficients_of(fit), coefficients_of(ridge), k, tolerance);
    assert_all_close(moose_model_group_effects(model), coefficients_of(ridge) + k, g->groups,
                     tolerance);
    /* This holds at the greatest restricted likelihood, and nowhere else. */
    const double df = (double)moose_model_observations(model) - moose_fit_df(ridge, MOOSE_DF_TRACE);
    assert_close(moose_model_variance(model), moose_fit_rss(ridge) / df, tolerance);
    moose_fit_free(ridge);
    moose_fit_free(fit);
}

TEST(pooled_effects_equal_the_dense_ridge)
{
    FOR_EACH_KERNEL
    for (size_t s = 0; s < COUNT(SHAPES); s++) {
        struct grouped g = shaped(s, 2);
        check_pooled(&g, false, 1e-10);
        check_pooled(&g, true, 1e-10);
        grouped_free(&g);
    }
}

TEST(wide_designs_give_the_same_through_blas)
{
    struct grouped g = shaped(3, 2);
    moose__force_wide_from(8);
    check_fixed(&g, true, 1e-11);
    check_pooled(&g, true, 1e-10);
    moose__force_wide_from(WIDE_COLUMNS);
    grouped_free(&g);
}

TEST(offsets_and_nearly_dependent_columns_keep_their_digits)
{
    struct grouped g = grouped_new(3, 400, 3, 12, 1);
    for (size_t i = 0; i < 400; i++) {
        double *row = g.p.xs + 3 * i;
        row[2] = row[1] + 1e-5 * row[2];
        row[0] += 1.7e9 + 1e3 * (double)g.labels[i];
        g.p.ys[i] += 1e6;
    }
    check_fixed(&g, true, 1e-9);
    check_pooled(&g, true, 1e-9);
    grouped_free(&g);
}

TEST(rows_of_leverage_near_one_keep_their_digits)
{
    struct grouped g = grouped_new(4, 300, 3, 12, 1);
    g.p.xs[150] = 1e6;
    g.p.xs[602] = -1e5;
    for (int intercept = 0; intercept < 2; intercept++) {
        check_fixed(&g, intercept, 1e-9);
        check_pooled(&g, intercept, 1e-9);
    }
    grouped_free(&g);
}

TEST(the_variances_and_the_likelihood_are_those_of_lme4)
{
    for (int weighted = 0; weighted < 2; weighted++) {
        struct stored_panel panel;
        panel_read(weighted, &panel);
        moose_fit *fit = grouped_fit(&panel.firms, MOOSE_EFFECTS_POOLED, NULL);
        const moose_model *model = moose_fit_model(fit);
        double covariance[16];
        assert_ok(moose_model_covariance(model, covariance, 16));
        assert_like_panel(&panel, "variances",
                          VALUES(moose_model_between_variance(model), moose_model_variance(model)),
                          6);
        assert_like_panel(&panel, "coefficients", coefficients_of(fit), 6);
        assert_like_panel(&panel, "covariance", covariance, 5);
        assert_like_panel(&panel, "effects", moose_model_group_effects(model), 6);
        assert_like_panel(
            &panel, "likelihood",
            VALUES(moose_fit_log_likelihood(fit), moose_fit_aic(fit), moose_fit_bic(fit)), 10);
        moose_fit_free(fit);
        panel_free(&panel);
    }
}

/* Three groups of two, whose mean squares are 2 within and 32 between. */
TEST(a_balanced_design_gives_the_analysis_of_variance)
{
    const moose_matrix none = {NULL, 6, 0, 0, 0};
    moose_fit *fit = NULL;
    double p = 0;
    assert_ok(moose_fit_new_grouped(&none, VECTOR(1, 5, 9, 3, 7, 11), NULL,
                                    (size_t[]){7, SIZE_MAX, 0, 7, SIZE_MAX, 0}, 6,
                                    MOOSE_EFFECTS_POOLED, NULL, &fit));
    const moose_model *model = moose_fit_model(fit);
    assert_close(moose_model_variance(model), 2, 1e-10);
    assert_close(moose_model_between_variance(model), 15, 1e-10);
    assert_values(moose_model_group_effects(model), 1e-10, 3.75, -3.75, 0);
    assert_memory_equal(moose_model_group_labels(model), ((uint64_t[]){0, 7, SIZE_MAX}), 24);
    /* The mean is tested as that of three numbers is: t^2 = 36 / (16 / 3), on two df. */
    assert_ok(moose_model_t_tests(model, NULL, &p, 1));
    assert_close(p, 1 - sqrt(6.75 / 8.75), 1e-9);
    assert_int_equal(moose_fit_flags(fit), MOOSE_FLAG_NO_PREDICTORS);
    assert_true(moose_fit_r2(fit) > 0.9);
    moose_fit_free(fit);
}

/* Between groups y rises with x, and within them it falls. Small effects suit the first slope, and
 * large ones the second, so the likelihood has a maximum for each. */
TEST(the_higher_of_two_maxima_is_found)
{
    for (int steep = 0; steep < 2; steep++) {
        struct grouped g = grouped_new(5, 24, 1, 12, 0);
        uint64_t seed = 1;
        for (size_t i = 0; i < 24; i++) {
            const double side = i % 2 ? 1 : -1;
            g.labels[i] = i / 2;
            g.p.ws[i] = 1;
            g.p.xs[i] = 10 * (double)g.labels[i] + side;
            g.p.ys[i] = g.p.xs[i] - 2 * side + (steep ? 1e-3 : 0.5) * draw_normal(&seed);
        }
        moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_POOLED, NULL);
        assert_close(coefficients_of(fit)[1], steep ? -1 : 1, 0.01);
        moose_fit_free(fit);
        grouped_free(&g);
    }
}

TEST(effects_far_above_the_noise_keep_both_variances_and_lone_rows)
{
    double first[3] = {0};
    for (int power = 4; power <= 8; power += 2) {
        struct grouped g = grouped_new(2, 90, 2, 40, pow(10, power));
        moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_POOLED, NULL);
        moose_fit *fixed = grouped_fit(&g, MOOSE_EFFECTS_FIXED, NULL);
        const moose_model *model = moose_fit_model(fit);
        assert_true(moose_fit_flags(fixed) == MOOSE_FLAG_LEVERAGE_ONE && moose_fit_flags(fit) == 0);
        assert_close(moose_model_variance(model), moose_model_variance(moose_fit_model(fixed)),
                     1e-6);
        const double found[3] = {moose_model_between_variance(model) / pow(100, power),
                                 moose_fit_press(fit) / pow(100, power), 0};
        if (power == 4) {
            memcpy(first, found, sizeof first);
        }
        assert_close(found[0], first[0], 1e-3);
        assert_close(found[1], first[1], 1e-3);
        moose_fit_free(fixed);
        moose_fit_free(fit);
        grouped_free(&g);
    }
}

TEST(an_outcome_that_is_constant_within_groups_has_their_variance)
{
    const moose_matrix none = {NULL, 6, 0, 0, 0};
    moose_fit *fit = NULL;
    assert_ok(moose_fit_new_grouped(&none, VECTOR(1, 1, 1, 2, 6, 6), NULL,
                                    (size_t[]){0, 0, 0, 1, 2, 2}, 6, MOOSE_EFFECTS_POOLED, NULL,
                                    &fit));
    assert_close(moose_model_between_variance(moose_fit_model(fit)), 7, 1e-9);
    assert_close(coefficients_of(fit)[0], 3, 1e-9);
    assert_close(moose_fit_loo_residuals(fit)[3], -1.5, 1e-9);
    assert_true(moose_fit_flags(fit) & MOOSE_FLAG_PERFECT_FIT);
    moose_fit_free(fit);
}

/* Groups with one mean; one group; groups of one row; and groups that x tells apart. */
TEST(groups_that_do_not_differ_or_cannot_be_told_apart_give_the_plain_fit)
{
    for (size_t kind = 0; kind < 4; kind++) {
        struct grouped g = grouped_new(1, 12, 1, 1, 0);
        for (size_t i = 0; i < 12; i++) {
            const size_t labels[] = {i / 2, 0, i, i % 2};
            g.labels[i] = labels[kind];
            g.p.xs[i] = kind == 3 ? (double)(i % 2) : kind == 0 ? (double)g.labels[i] : g.p.xs[i];
            g.p.ys[i] = kind == 0 ? 1 + g.p.xs[i] + (i % 2 ? 1 : -1) / g.p.ws[i] : g.p.ys[i];
        }
        moose_fit *fit = grouped_fit(&g, MOOSE_EFFECTS_POOLED, NULL);
        moose_fit *plain = fit_of(&g.p.x, &g.p.y, &g.p.weights, NULL);
        const moose_model *model = moose_fit_model(fit);
        double prediction = 0;
        assert_same_rows(fit, plain, 1e-12);
        assert_close(moose_model_between_variance(model), kind ? NAN : 0, 0);
        assert_int_equal(moose_fit_flags(fit), kind ? MOOSE_FLAG_FEW_GROUPS : 0);
        assert_close(moose_fit_f_statistic(fit), moose_fit_f_statistic(plain), 1e-12);
        assert_ok(moose_model_predict(model, MATRIX(1, 0), NULL, &prediction, 1));
        assert_close(prediction, kind % 2 ? NAN : coefficients_of(plain)[0], 1e-12);
        moose_fit_free(plain);
        moose_fit_free(fit);
        grouped_free(&g);
    }
}

TEST(columns_that_the_groups_explain_are_dependent_under_fixed_effects_only)
{
    struct grouped g = grouped_new(4, 30000, 5, 3, 1);
    for (size_t i = 0; i < 30000; i++) {
        double *row = g.p.xs + 5 * i;
        row[1] = 0.1 * (double)g.labels[i];
        row[2] = row[0] + 1e5 / 3 * (double)(g.labels[i] == 1);
        row[4] = row[3] / 3;
    }
    moose_fit *fixed = grouped_fit(&g, MOOSE_EFFECTS_FIXED, NULL);
    moose_fit *pooled = grouped_fit(&g, MOOSE_EFFECTS_POOLED, NULL);
    assert_memory_equal(moose_model_dependent(moose_fit_model(fixed)), ((bool[]){0, 0, 1, 1, 0, 1}),
                        6);
    assert_memory_equal(moose_model_dependent(moose_fit_model(pooled)),
                        ((bool[]){0, 0, 0, 0, 0, 1}), 6);
    assert_all_close(moose_fit_fitted(fixed), moose_fit_fitted(pooled), 30000, 1e-9);

    double predictions[3];
    const moose_matrix rows = matrix_rows(&g.p.x, 0, 3);
    assert_ok(moose_model_predict_grouped(moose_fit_model(fixed), &rows, (size_t[]){2, 2, 9}, NULL,
                                          predictions, 3));
    assert_values(predictions, 1e-12, moose_fit_fitted(fixed)[0], NAN, NAN);
    moose_fit_free(pooled);
    moose_fit_free(fixed);
    grouped_free(&g);
}

TEST(labels_row_order_and_the_scale_of_the_weights_change_nothing)
{
    FOR_EACH_EFFECTS
    {
        struct grouped g = grouped_new(6, 5000, 2, 700, 1);
        moose_fit *fit = grouped_fit(&g, effects, NULL);
        size_t *labels = (size_t *)doubles(5000);
        for (size_t i = 0; i < 5000; i++) {
            labels[4999 - i] = g.labels[i] << (8 * sizeof(size_t) - 10);
            g.p.ws[i] *= 3e7;
        }
        moose_fit *other = NULL;
        assert_ok(moose_fit_new_grouped(&(moose_matrix){g.p.xs + 9998, 5000, 2, -2, 1},
                                        &(moose_vector){g.p.ys + 4999, 5000, -1},
                                        &(moose_vector){g.p.ws + 4999, 5000, -1}, labels, 5000,
                                        effects, NULL, &other));
        assert_all_close(coefficients_of(other), coefficients_of(fit), 3, 1e-10);
        assert_all_close(moose_model_group_effects(moose_fit_model(other)),
                         moose_model_group_effects(moose_fit_model(fit)), 700, 1e-10);
        assert_close(moose_fit_f_p_value(other), moose_fit_f_p_value(fit), 1e-6);
        assert_close(moose_fit_aic(other), moose_fit_aic(fit), 1e-10);
        moose_fit_free(other);
        moose_fit_free(fit);
        free(labels);
        grouped_free(&g);
    }
}

TEST(a_label_of_weight_zero_alone_makes_no_group)
{
    FOR_EACH_EFFECTS
    {
        struct grouped g = grouped_new(7, 50, 1, 5, 3);
        g.labels[9] = 99;
        g.p.ws[9] = g.p.ws[10] = 0;
        g.p.xs[10] = NAN;
        moose_fit *fit = grouped_fit(&g, effects, NULL);
        const double *b = coefficients_of(fit);
        assert_int_equal(moose_model_groups(moose_fit_model(fit)), 5);
        assert_close(moose_fit_fitted(fit)[9],
                     effects == MOOSE_EFFECTS_POOLED ? b[0] + b[1] * g.p.xs[9] : NAN, 1e-12);
        assert_nan(moose_fit_fitted(fit)[10]);
        moose_fit_free(fit);
        grouped_free(&g);
    }
}

TEST(influence_and_the_f_test_match_refits_and_dummies)
{
    struct grouped g = grouped_new(8, 40, 2, 4, 2);
    FOR_EACH_EFFECTS
    {
        moose_fit *fit = grouped_fit(&g, effects, NULL);
        const bool pooled = effects == MOOSE_EFFECTS_POOLED;
        double without[120], studentised[40];
        assert_ok(moose_fit_loo_coefficients(fit, &g.p.x, &g.p.weights, NULL, without, 120));
        assert_ok(
            moose_fit_influence(fit, &g.p.weights, MOOSE_INFLUENCE_STUDENTISED, studentised, 40));
        for (size_t i = 0; i < 40; i += 3) {
            const double w = g.p.ws[i];
            g.p.ws[i] = 0;
            moose_fit *refit =
                pooled ? dense_ridge(&g, penalty_of(fit), true) : grouped_fit(&g, effects, NULL);
            const double *u = coefficients_of(refit) + 3;
            const double rss = moose_fit_rss(refit) + (pooled ? penalty_of(fit) * dot(u, u, 4) : 0);
            const double spread = rss / (pooled ? 36 : 33) / (1 - moose_fit_leverage(fit)[i]) / w;
            assert_all_close(without + 3 * i, coefficients_of(refit), 3, 1e-11);
            assert_close(studentised[i], moose_fit_residuals(refit)[i] / sqrt(spread), 1e-10);
            moose_fit_free(refit);
            g.p.ws[i] = w;
        }
        double v[9];
        const double *b = coefficients_of(fit);
        assert_ok(moose_model_covariance(moose_fit_model(fit), v, 9));
        const double wald = (b[1] * b[1] * v[8] - 2 * b[1] * b[2] * v[5] + b[2] * b[2] * v[4]) /
                            (v[4] * v[8] - v[5] * v[5]);
        assert_close(moose_fit_f_statistic(fit), wald / 2, 1e-11);
        moose_fit_free(fit);
    }
    grouped_free(&g);
}

TEST(what_groups_rule_out_is_refused_with_its_cause)
{
    const size_t labels[] = {0, 0, 1, 1, 2};
    moose_fit *fit = NULL;
    double out[25];
    assert_fails(moose_fit_new_grouped(LINE_X, LINE_Y, NULL, NULL, 5, 1, NULL, &fit),
                 MOOSE_ERROR_ARGUMENT, "groups is NULL");
    assert_fails(moose_fit_new_grouped(LINE_X, LINE_Y, NULL, labels, 4, 1, NULL, &fit),
                 MOOSE_ERROR_SHAPE, "4 labels");
    assert_fails(moose_fit_new_grouped(LINE_X, LINE_Y, NULL, labels, 5, 3, NULL, &fit),
                 MOOSE_ERROR_ARGUMENT, "kind of effects");
    assert_fails(moose_fit_new_grouped(LINE_X, LINE_Y, NULL, labels, 5, 1, WITH(.ridge = 1), &fit),
                 MOOSE_ERROR_ARGUMENT, "ridge");
    assert_fails(
        moose_fit_new_grouped(LINE_X, LINE_Y, VECTOR(0, 0, 0, 0, 0), labels, 5, 1, NULL, &fit),
        MOOSE_ERROR_SHAPE, "no row");
    assert_fails(moose_fit_new_grouped(
                     LINE_X, LINE_Y, NULL, labels, 5, 1,
                     WITH(.group_names = (const char *[]){"a", "b"}, .group_name_count = 2), &fit),
                 MOOSE_ERROR_SHAPE, "label 2");
    FOR_EACH_EFFECTS
    {
        assert_fails(moose_fit_new_grouped(LINE_X, VECTOR(1, 2, NAN, 4, 5), NULL, labels, 5,
                                           effects, NULL, &fit),
                     MOOSE_ERROR_VALUE, "y[2]");
        assert_fails(moose_fit_new_grouped(LINE_X, LINE_Y, VECTOR(1, 1, -1, 1, 1), labels, 5,
                                           effects, NULL, &fit),
                     MOOSE_ERROR_VALUE, "weights[2]");
    }
    assert_ok(
        moose_fit_new_grouped(LINE_X, LINE_Y, NULL, labels, 5, MOOSE_EFFECTS_FIXED, NULL, &fit));
    const moose_model *model = moose_fit_model(fit);
    assert_fails(moose_model_predict(model, LINE_X, NULL, out, 5), MOOSE_ERROR_ARGUMENT,
                 "needs each row's group");
    assert_fails(moose_model_predict_grouped(model, MATRIX(1, NAN), (size_t[]){9}, NULL, out, 1),
                 MOOSE_ERROR_VALUE, "NaN");
    assert_fails(moose_model_hat(model, LINE_X, LINE_X, NULL, NULL, out, 25), MOOSE_ERROR_STATE,
                 "groups");
    assert_fails(
        moose_fit_jackknife_plus(fit, LINE_X, NULL, LINE_X, NULL, 0.5, NULL, out, out + 5, 5),
        MOOSE_ERROR_STATE, "groups");
    moose_fit_free(fit);

    fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    model = moose_fit_model(fit);
    assert_fails(moose_model_predict_grouped(model, LINE_X, labels, NULL, out, 5),
                 MOOSE_ERROR_ARGUMENT, "without groups");
    assert_true(moose_model_effects(model) == 0 && moose_model_groups(NULL) == 0);
    assert_null(moose_model_group_effects(model));
    assert_nan(moose_model_between_variance(model));
    moose_fit_free(fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_effects_equal_the_fit_with_dummies),
        cmocka_unit_test(pooled_effects_equal_the_dense_ridge),
        cmocka_unit_test(wide_designs_give_the_same_through_blas),
        cmocka_unit_test(offsets_and_nearly_dependent_columns_keep_their_digits),
        cmocka_unit_test(rows_of_leverage_near_one_keep_their_digits),
        cmocka_unit_test(the_variances_and_the_likelihood_are_those_of_lme4),
        cmocka_unit_test(a_balanced_design_gives_the_analysis_of_variance),
        cmocka_unit_test(the_higher_of_two_maxima_is_found),
        cmocka_unit_test(effects_far_above_the_noise_keep_both_variances_and_lone_rows),
        cmocka_unit_test(an_outcome_that_is_constant_within_groups_has_their_variance),
        cmocka_unit_test(groups_that_do_not_differ_or_cannot_be_told_apart_give_the_plain_fit),
        cmocka_unit_test(columns_that_the_groups_explain_are_dependent_under_fixed_effects_only),
        cmocka_unit_test(labels_row_order_and_the_scale_of_the_weights_change_nothing),
        cmocka_unit_test(a_label_of_weight_zero_alone_makes_no_group),
        cmocka_unit_test(influence_and_the_f_test_match_refits_and_dummies),
        cmocka_unit_test(what_groups_rule_out_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
