/* Every criterion of every candidate, against a fit of its own. */
#include "base/views.h"
#include "support/refits.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <moose/candidates.h>

static const double TOLERANCE = 1e-9;
static const moose_matrix D_TWICE = {(const double[]){0, 1, 2, 3, 4}, 5, 2, 1, 0};
static const moose_vector D_Y = {(const double[]){1, 3, 2, 5, 4}, 5, 1};

struct trial {
    struct problem train, test;
    bool weighted;
    const moose_options *options;
    moose_candidates *candidates;
    size_t count;
};

/* One candidate's own data and fit. */
struct alone {
    struct problem train, test;
    moose_fit *fit;
};

static const moose_vector *weights_of(const struct trial *t, const struct problem *p)
{
    return t->weighted ? &p->weights : NULL;
}

#define TRAINING(t) (t)->candidates, &(t)->train.x, &(t)->train.y, weights_of(t, &(t)->train)
#define TESTING(t) &(t)->test.x, weights_of(t, &(t)->test)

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

/* Sets the weight of each row over which errors are taken, and 0 for the others: a row counts if
 * every candidate that predicts half of the rows predicts it. `errors` has a row a candidate. */
static void find_compared(const struct trial *t, const struct problem *p, const double *errors,
                          double *weights)
{
    const size_t n = p->x.rows;
    size_t counted = 0, left = 0;
    for (size_t i = 0; i < n; i++) {
        weights[i] = weight_at(weights_of(t, p), i);
        counted += weights[i] > 0;
    }
    for (size_t c = 0; c < t->count; c++) {
        size_t predicted = 0;
        for (size_t i = 0; i < n; i++) {
            predicted += weight_at(weights_of(t, p), i) > 0 && !isnan(errors[c * n + i]);
        }
        for (size_t i = 0; i < n && 2 * predicted >= counted; i++) {
            weights[i] = isnan(errors[c * n + i]) ? 0 : weights[i];
        }
    }
    for (size_t i = 0; i < n; i++) {
        left += weights[i] > 0;
    }
    for (size_t i = 0; i < n && left == 0; i++) {
        weights[i] = weight_at(weights_of(t, p), i);
    }
}

/* As find_compared, and checks that the library names the same rows. The caller frees them. */
static double *compared_weights(const struct trial *t, const struct problem *p,
                                const size_t *labels, const double *errors)
{
    const size_t n = p->x.rows;
    double *weights = doubles(n);
    bool *compared = (bool *)doubles(n);
    find_compared(t, p, errors, weights);
    assert_ok(moose_candidates_compared_rows(t->candidates, &p->x, p == &t->train ? &p->y : NULL,
                                             weights_of(t, p), labels, t->options, compared, n));
    for (size_t i = 0; i < n; i++) {
        assert_int_equal(compared[i], weights[i] > 0);
    }
    free(compared);
    return weights;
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

/* `predictions` has a row a candidate, and becomes the errors. NULL `labels` mean a test sample. */
static void check_held_out(const struct trial *t, const size_t *labels, double *predictions,
                           const double *mse, const double *standard_errors)
{
    const struct problem *p = labels ? &t->train : &t->test;
    const size_t n = p->x.rows;
    for (size_t e = 0; e < t->count * n; e++) {
        predictions[e] -= p->ys[e % n];
    }
    double *weights = compared_weights(t, p, labels, predictions);
    for (size_t c = 0; c < t->count; c++) {
        const struct pooled expected = pool_errors(predictions + c * n, weights, labels, n);
        assert_close(mse[c], expected.mse, TOLERANCE);
        assert_close(standard_errors[c], expected.standard_error,
                     labels ? 10 * TOLERANCE : TOLERANCE);
    }
    free(weights);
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

static struct alone fit_alone(const struct trial *t, const size_t *columns, size_t size)
{
    struct alone own = {pick_columns(&t->train, columns, size),
                        pick_columns(&t->test, columns, size), NULL};
    own.fit = fit_of(&own.train.x, &own.train.y, weights_of(t, &own.train), t->options);
    return own;
}

static void free_alone(struct alone *own)
{
    problem_free(&own->train);
    problem_free(&own->test);
    moose_fit_free(own->fit);
}

/* The independent columns of x; or, if those leave under a fifth of the rows spare, of as many of
 * the first candidates as leave half. Sets how many candidates it judges. */
static struct alone fit_fullest(const struct trial *t, size_t *judged)
{
    const size_t n = t->train.x.rows;
    moose_fit *all = fit_of(&t->train.x, &t->train.y, weights_of(t, &t->train), t->options);
    const size_t first = moose_model_has_intercept(moose_fit_model(all));
    const bool wide = 5 * (n - rank_of(all)) < n;
    moose_fit_free(all);
    unsigned members = wide ? 0 : (1U << t->train.x.cols) - 1;
    for (*judged = 0; *judged < t->count; ++*judged) {
        unsigned more = members;
        for (size_t j = 0; j < moose_candidates_size(t->candidates, *judged); j++) {
            more |= 1U << moose_candidates_columns(t->candidates, *judged)[j];
        }
        if (wide && 2 * ((size_t)__builtin_popcount(more) + first) > n) {
            break;
        }
        members = more;
    }
    size_t columns[32], size = 0;
    for (size_t j = 0; j < t->train.x.cols; j++) {
        columns[size] = j;
        struct alone longer = fit_alone(t, columns, size + 1);
        size += (members >> j & 1) && rank_of(longer.fit) == first + size + 1;
        free_alone(&longer);
    }
    return fit_alone(t, columns, size);
}

/* Fills each row's projected error, by the formula of selection/omitted.h, and returns their mean.
 * Without a `fullest` model, they are the candidate's own. */
static double judge(const moose_projection *own, const moose_projection *fullest,
                    const double *weights, double *errors)
{
    const moose_projection *base = fullest ? fullest : own;
    const size_t m = moose_projection_rows(own);
    double *gaps = doubles(m);
    double gap_sum = 0, saved = 0, sum = 0, total = 0;
    for (size_t i = 0; i < m; i++) {
        const double most = moose_projection_estimation(base)[i];
        const double leverage = moose_projection_leverage(base)[i];
        const double share = leverage > 0 ? moose_projection_leverage(own)[i] / leverage : 0;
        errors[i] = moose_projection_noise(base)[i] + share * most;
        gaps[i] =
            pow(moose_projection_predictions(own)[i] - moose_projection_predictions(base)[i], 2);
        if (weights[i] > 0 && !isnan(gaps[i])) {
            gap_sum += weights[i] * gaps[i];
            saved += weights[i] * (1 - share) * most;
        }
    }
    for (size_t i = 0; i < m; i++) {
        errors[i] += gaps[i] * (gap_sum > saved ? 1 - fmax(saved, 0) / gap_sum : 0);
        sum += weights[i] > 0 ? weights[i] * errors[i] : 0;
        total += weights[i];
    }
    free(gaps);
    return sum < 0 ? NAN : sum / total;
}

static void check_test_sample(const struct trial *t, const struct alone *alone,
                              moose_estimator estimator)
{
    const size_t m = t->test.x.rows;
    const size_t count = t->count;
    double *mse = doubles(3 * count);
    double *rows = doubles(3 * count * m + 2 * m);
    double *every = rows + 3 * count * m, *expected = every + m;
    assert_ok(moose_candidates_project(TRAINING(t), TESTING(t), estimator, t->options, mse, count));
    assert_ok(moose_candidates_validate(t->candidates, &t->test.x, &t->test.y,
                                        weights_of(t, &t->test), t->options, mse + count,
                                        mse + 2 * count, count));
    assert_ok(moose_candidates_test_rows(TRAINING(t), TESTING(t), estimator, t->options, rows,
                                         rows + count * m, rows + 2 * count * m, count * m));
    for (size_t i = 0; i < m; i++) {
        every[i] = weight_at(weights_of(t, &t->test), i);
    }
    double *weights = compared_weights(t, &t->test, NULL, rows);
    size_t judged = 0;
    struct alone fullest = fit_fullest(t, &judged);
    moose_projection *full =
        projection_of(fullest.fit, &fullest.test.x, weights_of(t, &t->test), estimator);
    for (size_t c = 0; c < count; c++) {
        const moose_projection *judging =
            c < judged && estimator != MOOSE_ESTIMATOR_ROHLFS ? full : NULL;
        moose_projection *p =
            projection_of(alone[c].fit, &alone[c].test.x, weights_of(t, &t->test), estimator);
        assert_all_close(rows + c * m, moose_projection_predictions(p), m, TOLERANCE);
        assert_all_close(rows + (count + c) * m, moose_projection_leverage(p), m, TOLERANCE);
        assert_close(mse[c], judge(p, judging, weights, expected), TOLERANCE);
        (void)judge(p, judging, every, expected);
        assert_all_close(rows + (2 * count + c) * m, expected, m, TOLERANCE);
        memcpy(rows + c * m, moose_projection_predictions(p), m * sizeof(double));
        moose_projection_free(p);
    }
    check_held_out(t, NULL, rows, mse + count, mse + 2 * count);
    moose_projection_free(full);
    free_alone(&fullest);
    free(weights);
    free(mse);
    free(rows);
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

static moose_candidates *search_by(moose_strategy strategy, const moose_matrix *x,
                                   const moose_vector *y, const moose_vector *weights)
{
    moose_search *search = NULL;
    moose_candidates *candidates = NULL;
    assert_ok(moose_search_new(strategy, &search));
    assert_ok(moose_candidates_new(x, y, weights, search, NULL, &candidates));
    moose_search_free(search);
    return candidates;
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

TEST(cp_counts_the_rank_and_the_intercept)
{
    moose_candidates *nested = search_by(MOOSE_STRATEGY_NESTED, &D_TWICE, &D_Y, NULL);
    assert_all_close(moose_candidates_values(nested, MOOSE_CRITERION_CP),
                     ((double[]){16.0 / 3, 2, 2}), 3, 1e-13);
    assert_close(moose_candidates_variance(nested), 1.2, 1e-13);
    assert_int_equal(moose_candidates_flags(nested, 1), 0);
    assert_int_equal(moose_candidates_flags(nested, 2), MOOSE_FLAG_DEPENDENT_COLUMNS);
    double mse[3];
    const moose_matrix test = {(double[]){5, 6}, 1, 2, 2, 1};
    assert_ok(moose_candidates_project(nested, &D_TWICE, &D_Y, NULL, &test, NULL,
                                       MOOSE_ESTIMATOR_ROHLFS, NULL, mse, 3));
    assert_all_close(mse, ((double[]){3, 5181.0 / 1750, NAN}), 3, 1e-13);
    moose_candidates_free(nested);
}

TEST(a_negative_projection_is_nan_and_a_constant_outcome_has_no_error)
{
    const moose_matrix test = {(double[]){5, 5}, 1, 2, 2, 1};
    const moose_vector outcomes[] = {{(double[]){1, -1, 0, 0, 0}, 5, 1}, {&(double){0.1}, 5, 0}};
    for (size_t constant = 0; constant < 2; constant++) {
        moose_candidates *c =
            search_by(MOOSE_STRATEGY_FORWARD, &D_TWICE, &outcomes[constant], NULL);
        double mse[2];
        assert_ok(moose_candidates_project(c, &D_TWICE, &outcomes[constant], NULL, &test, NULL,
                                           MOOSE_ESTIMATOR_ROHLFS, NULL, mse, 2));
        assert_close(mse[1], constant ? 0 : NAN, 0);
        assert_int_equal(isnan(moose_candidates_values(c, MOOSE_CRITERION_R2)[1]) != 0, constant);
        assert_int_equal(moose_candidates_flags(c, 1),
                         constant ? MOOSE_FLAG_CONSTANT_OUTCOME | MOOSE_FLAG_PERFECT_FIT : 0);
        moose_candidates_free(c);
    }
}

TEST(rows_of_weight_zero_may_hold_nan)
{
    const moose_matrix x = {(double[]){0, 1, NAN, 2, 3, 4}, 6, 1, 1, 1};
    const moose_vector y = {(double[]){1, 3, NAN, 2, 5, 4}, 6, 1};
    const moose_vector weights = {(double[]){1, 1, 0, 1, 1, 1}, 6, 1};
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &x, &y, &weights);
    double errors[2];
    assert_ok(moose_candidates_press(c, &x, &y, &weights, NULL, errors, 2));
    assert_close(errors[1], 9.05739795918, 1e-11);
    assert_ok(moose_candidates_validate(c, &x, &y, &weights, NULL, errors, NULL, 2));
    assert_all_close(errors, ((double[]){2, 0.72}), 2, 1e-13);
    moose_candidates_free(c);
}

TEST(selection_takes_the_least_or_the_simplest_within_a_standard_error)
{
    struct problem p = problem_new(1, 20, 4);
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &p.x, &p.y, NULL);
    const double errors[] = {NAN, 5, 3.4, 3, 3};
    size_t index = 0;
    assert_ok(moose_candidates_select(c, errors, NULL, 5, &index));
    assert_int_equal(index, 3);
    assert_ok(moose_candidates_select(c, errors, (double[]){9, 9, 9, 0.5, 9}, 5, &index));
    assert_int_equal(index, 2);
    const double missing[] = {NAN, NAN, NAN, NAN, NAN};
    assert_fails(moose_candidates_select(c, missing, NULL, 5, &index), MOOSE_ERROR_VALUE, "NaN");
    assert_fails(moose_candidates_select(c, errors, missing, 5, &index), MOOSE_ERROR_VALUE, "[3]");
    assert_fails(moose_candidates_select(c, errors, NULL, 4, &index), MOOSE_ERROR_SHAPE,
                 "4 errors");
    moose_candidates_free(c);
    problem_free(&p);
}

TEST(other_data_and_bad_requests_are_refused)
{
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &D_TWICE, &D_Y, NULL);
    const moose_vector other = {(double[]){1, 3, 2, 5, 4.000001}, 5, 1};
    const moose_vector bad = {(double[]){1, 3, 2, NAN, 4}, 5, 1};
    const moose_matrix narrow = {D_TWICE.data, 5, 1, 1, 0};
    const moose_matrix bad_test = {(double[]){1, NAN}, 1, 2, 2, 1};
    double out[3];
    assert_fails(moose_candidates_press(c, &D_TWICE, &other, NULL, NULL, out, 3),
                 MOOSE_ERROR_MISMATCH, "not those");
    assert_fails(moose_candidates_press(c, &D_TWICE, &D_Y, &other, NULL, out, 3),
                 MOOSE_ERROR_MISMATCH, "not those");
    assert_fails(moose_candidates_press(c, &narrow, &D_Y, NULL, NULL, out, 3), MOOSE_ERROR_MISMATCH,
                 "5 by 1");
    assert_fails(moose_candidates_press(c, &D_TWICE, &bad, NULL, NULL, out, 3), MOOSE_ERROR_VALUE,
                 "y[3]");
    assert_fails(moose_candidates_press(c, &D_TWICE, &D_Y, NULL, NULL, out, 2), MOOSE_ERROR_SHAPE,
                 "press");
    assert_fails(moose_candidates_press(c, &D_TWICE, &D_Y, NULL, WITH(.ridge = 1), out, 3),
                 MOOSE_ERROR_ARGUMENT, "ridge");
    assert_fails(moose_candidates_validate(c, &D_TWICE, &bad, NULL, NULL, out, NULL, 3),
                 MOOSE_ERROR_VALUE, "y[3]");
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        assert_fails(
            moose_candidates_project(c, &D_TWICE, &D_Y, NULL, &bad_test, NULL, e, NULL, out, 3),
            MOOSE_ERROR_VALUE, "x[0][1]");
    }
    assert_fails(moose_candidates_coefficients(c, 3, out, 3), MOOSE_ERROR_ARGUMENT, "index");
    assert_null(moose_candidates_values(c, 0));
    assert_null(moose_candidates_columns(c, 3));
    moose_candidates_free(c);
}

TEST(a_projection_can_be_cancelled_at_every_report)
{
    moose_candidates *c = search_by(MOOSE_STRATEGY_NESTED, &D_TWICE, &D_Y, NULL);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        moose_status status = MOOSE_ERROR_CANCELLED;
        for (size_t reports = 0; status != MOOSE_OK; reports++) {
            struct countdown countdown = {reports, 0};
            double mse[3];
            status = moose_candidates_project(
                c, &D_TWICE, &D_Y, NULL, &D_TWICE, NULL, e,
                WITH(.progress = count_down, .progress_context = &countdown), mse, 3);
            assert_true(status == MOOSE_OK ? countdown.last == 1 : status == MOOSE_ERROR_CANCELLED);
        }
    }
    moose_candidates_free(c);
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
        cmocka_unit_test(cp_counts_the_rank_and_the_intercept),
        cmocka_unit_test(a_negative_projection_is_nan_and_a_constant_outcome_has_no_error),
        cmocka_unit_test(rows_of_weight_zero_may_hold_nan),
        cmocka_unit_test(selection_takes_the_least_or_the_simplest_within_a_standard_error),
        cmocka_unit_test(other_data_and_bad_requests_are_refused),
        cmocka_unit_test(a_projection_can_be_cancelled_at_every_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
