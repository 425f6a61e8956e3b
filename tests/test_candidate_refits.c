/* Every criterion of every candidate, against a fit of its own. */
#include "support/candidate_checks.h"
#include "support/settings.h"

static void check_criteria(const struct trial *t, size_t c, const moose_fit *fit)
{
    const moose_model *model = moose_fit_model(fit);
    const double variance = moose_candidates_variance(t->candidates);
    const double rss = moose_fit_rss(fit);
    const double rank = (double)moose_model_rank(model);
    const double n = (double)moose_model_observations(model);
    const double expected[] = {rss,
                               moose_fit_cp(fit, variance),
                               moose_fit_r2(fit),
                               moose_fit_adjusted_r2(fit),
                               rss + (2 * rank - n) * variance,
                               rss + 2 * rank * variance,
                               moose_fit_aic(fit),
                               moose_fit_bic(fit),
                               moose_fit_gcv(fit)};
    for (moose_criterion k = MOOSE_CRITERION_RSS; k <= MOOSE_CRITERION_GCV; k++) {
        assert_all_close(((double[]){moose_candidates_values(t->candidates, k)[c], 1e-3}),
                         ((double[]){expected[k - 1], 1e-3}), 2, TOLERANCE);
    }
    assert_int_equal(moose_candidates_rank(t->candidates, c), moose_model_rank(model));

    const size_t first = moose_model_has_intercept(model);
    const size_t size = first + t->train.x.cols;
    double *all = doubles(2 * size);
    for (size_t j = 0; j < moose_model_size(model); j++) {
        const size_t at =
            j < first ? 0 : first + moose_candidates_columns(t->candidates, c)[j - first];
        all[size + at] = moose_model_coefficients(model)[j];
    }
    assert_ok(moose_candidates_coefficients(t->candidates, c, all, size));
    assert_all_close(all, all + size, size, TOLERANCE);
    free(all);
}

static void check_training_rows(const struct trial *t, const struct alone *alone)
{
    const size_t n = t->train.x.rows;
    double *press = doubles(t->count);
    double *leverage = doubles(3 * t->count * n);
    double *residuals = leverage + t->count * n, *held_out = residuals + t->count * n;
    assert_ok(moose_candidates_press(TRAINING(t), t->options, press, t->count));
    assert_ok(
        moose_candidates_training_rows(TRAINING(t), t->options, leverage, residuals, t->count * n));
    for (size_t c = 0; c < t->count; c++) {
        memcpy(held_out + c * n, moose_fit_loo_residuals(alone[c].fit), n * sizeof(double));
    }
    double *weights = compared_weights(t, &t->train, NULL, held_out);
    for (size_t c = 0; c < t->count; c++) {
        assert_close(press[c], pool_errors(held_out + c * n, weights, NULL, n).sum, TOLERANCE);
        assert_all_close(leverage + c * n, moose_fit_leverage(alone[c].fit), n, TOLERANCE);
        if (!(moose_fit_flags(alone[c].fit) & MOOSE_FLAG_NO_RESIDUAL_DF)) {
            assert_all_close(residuals + c * n, moose_fit_residuals(alone[c].fit), n, TOLERANCE);
        }
    }
    free(weights);
    free(press);
    free(leverage);
}

static void check_cv(const struct trial *t, const struct alone *alone, size_t folds)
{
    const size_t n = t->train.x.rows;
    size_t *labels = shuffled_folds(folds, n);
    double *mse = doubles(2 * t->count);
    double *predictions = doubles(t->count * n);
    assert_ok(
        moose_candidates_cv(TRAINING(t), labels, n, t->options, mse, mse + t->count, t->count));
    for (size_t c = 0; c < t->count; c++) {
        const struct problem *p = &alone[c].train;
        const struct refitted own = refit_folds(&p->x, &p->y, weights_of(t, p), labels, t->options);
        memcpy(predictions + c * n, own.predictions, n * sizeof(double));
        free(own.predictions);
    }
    check_held_out(t, labels, predictions, mse, mse + t->count);
    free(predictions);
    free(mse);
    free(labels);
}

static void check_strategy(struct trial *t, moose_strategy strategy)
{
    moose_search *search = NULL;
    assert_ok(moose_search_new(strategy, &search));
    for (size_t c = 0; strategy == MOOSE_STRATEGY_LIST && c < 5; c++) {
        const size_t columns[] = {4, 2, 2, 0, 1};
        assert_ok(moose_search_add_candidate(search, columns, (size_t[]){2, 3, 5, 0, 1}[c]));
    }
    assert_ok(moose_candidates_new(&t->train.x, &t->train.y, weights_of(t, &t->train), search,
                                   t->options, &t->candidates));
    t->count = moose_candidates_count(t->candidates);
    struct alone *alone = calloc(t->count, sizeof *alone);
    for (size_t c = 0; c < t->count; c++) {
        alone[c] = fit_alone(t, moose_candidates_columns(t->candidates, c),
                             moose_candidates_size(t->candidates, c));
        check_criteria(t, c, alone[c].fit);
    }
    const size_t n = t->train.x.rows;
    check_training_rows(t, alone);
    check_cv(t, alone, 2);
    check_cv(t, alone, n > 100 ? 5 : strategy == MOOSE_STRATEGY_NESTED ? n : n / 3);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        check_test_sample(t, alone, e);
    }
    for (size_t c = 0; c < t->count; c++) {
        free_alone(&alone[c]);
    }
    free(alone);
    moose_candidates_free(t->candidates);
    moose_search_free(search);
}

static struct trial trial_new(size_t rows, size_t cols)
{
    return (struct trial){.train = problem_new(rows, rows, cols), .test = problem_new(1, 21, cols)};
}

/* Every strategy, with and without weights and an intercept. Frees the trial. */
static void check_trial(struct trial *t)
{
    const moose_options *no_intercept = WITHOUT_INTERCEPT;
    for (unsigned setting = 0; setting < 4; setting++) {
        t->weighted = setting & 1;
        t->options = setting & 2 ? no_intercept : NULL;
        for (moose_strategy s = MOOSE_STRATEGY_NESTED; s <= MOOSE_STRATEGY_LIST; s++) {
            check_strategy(t, s);
        }
    }
    problem_free(&t->train);
    problem_free(&t->test);
}

TEST(every_criterion_equals_refitting)
{
    FOR_EACH_KERNEL
    {
        struct trial t = trial_new(30, 5);
        t.test.ws[0] = 0;
        check_trial(&t);
    }
}

TEST(many_rows_equal_refitting)
{
    struct trial t = trial_new(4500, 3);
    t.weighted = true;
    check_strategy(&t, MOOSE_STRATEGY_NESTED);
    check_strategy(&t, MOOSE_STRATEGY_BACKWARD);
    problem_free(&t.train);
    problem_free(&t.test);
}

TEST(dependent_columns_equal_refitting)
{
    for (int in_test = 0; in_test < 2; in_test++) {
        struct trial t = trial_new(30, 6);
        for (int sample = 0; sample <= in_test; sample++) {
            combine_columns(sample ? &t.test : &t.train, 2, 1, 0, -0.3, 1);
            combine_columns(sample ? &t.test : &t.train, 5, 2, 3, 0, 3);
        }
        check_trial(&t);
    }
}

TEST(a_category_seen_once_and_a_constant_column_equal_refitting)
{
    struct trial t = trial_new(30, 5);
    for (size_t i = 0; i < 30; i++) {
        t.train.xs[5 * i + 1] = t.test.xs[5 * (i % 21) + 1] = 3;
        t.train.xs[5 * i + 2] = i == 4;
    }
    check_trial(&t);
}

TEST(categories_that_are_rare_or_only_in_the_test_rows_equal_refitting)
{
    struct trial t = trial_new(30, 5);
    for (size_t i = 0; i < 30; i++) {
        t.train.xs[5 * i] = i == 7 || i == 8;
        t.train.xs[5 * i + 2] = 0;
        t.train.xs[5 * i + 4] = i == 4;
    }
    for (size_t i = 0; i < 21; i++) {
        t.test.xs[5 * i] = i == 1;
        t.test.xs[5 * i + 2] = i == 3 || i == 9;
        t.test.xs[5 * i + 4] = i == 6;
    }
    check_trial(&t);
}

TEST(a_wild_outlier_equals_refitting)
{
    struct trial t = trial_new(30, 5);
    t.train.ys[3] = 1e7;
    t.test.xs[4] = 1e9;
    check_trial(&t);
}

TEST(more_columns_than_rows_equal_refitting)
{
    struct trial t = trial_new(7, 9);
    check_trial(&t);
}

TEST(a_remote_row_costs_press_no_digits)
{
    struct problem p = problem_new(8, 50, 2);
    p.xs[1] = 1e6;
    moose_search *search = NULL;
    moose_candidates *candidates = NULL;
    double press[3];
    assert_ok(moose_search_new(MOOSE_STRATEGY_NESTED, &search));
    assert_ok(moose_candidates_new(&p.x, &p.y, &p.weights, search, NULL, &candidates));
    assert_ok(moose_candidates_press(candidates, &p.x, &p.y, &p.weights, NULL, press, 3));
    size_t *labels = shuffled_folds(50, 50);
    double total_weight = 0;
    for (size_t i = 0; i < 50; i++) {
        total_weight += p.ws[i];
    }
    const struct refitted expected = refit_folds(&p.x, &p.y, &p.weights, labels, NULL);
    assert_close(press[2], expected.mse * total_weight, 1e-11);
    free(expected.predictions);
    free(labels);
    moose_candidates_free(candidates);
    moose_search_free(search);
    problem_free(&p);
}

TEST(a_nearly_repeated_column_costs_the_other_subsets_no_digits)
{
    struct trial t = trial_new(30, 5);
    combine_columns(&t.train, 1, 1, 0, 1e-11, 1);
    moose_candidates *best = search_by(MOOSE_STRATEGY_BEST_SUBSETS, &t.train.x, &t.train.y, NULL);
    struct problem own = pick_columns(&t.train, moose_candidates_columns(best, 1), 1);
    moose_fit *fit = NULL;
    assert_ok(moose_fit_new(&own.x, &own.y, NULL, NULL, &fit));
    assert_close(moose_candidates_values(best, MOOSE_CRITERION_RSS)[1], moose_fit_rss(fit), 1e-13);
    moose_fit_free(fit);
    moose_candidates_free(best);
    problem_free(&own);
    problem_free(&t.train);
    problem_free(&t.test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_criterion_equals_refitting),
        cmocka_unit_test(many_rows_equal_refitting),
        cmocka_unit_test(dependent_columns_equal_refitting),
        cmocka_unit_test(a_category_seen_once_and_a_constant_column_equal_refitting),
        cmocka_unit_test(categories_that_are_rare_or_only_in_the_test_rows_equal_refitting),
        cmocka_unit_test(a_wild_outlier_equals_refitting),
        cmocka_unit_test(more_columns_than_rows_equal_refitting),
        cmocka_unit_test(a_remote_row_costs_press_no_digits),
        cmocka_unit_test(a_nearly_repeated_column_costs_the_other_subsets_no_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
