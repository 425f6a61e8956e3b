#include "support/operations.h"

#include "base/options.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* Carries on only while all is well. */
#define THEN(call) (status = status == MOOSE_OK ? (call) : status)

/* A constructor must clear its output when it fails, whatever that held. */
#define MAKE(handle, call)                                                                         \
    if (status == MOOSE_OK) {                                                                      \
        (handle) = (void *)t;                                                                      \
        status = (call);                                                                           \
        if (status != MOOSE_OK && (handle) != NULL) {                                              \
            t->handle_left = #call;                                                                \
            (handle) = NULL;                                                                       \
        }                                                                                          \
    }

/* The powers of the units of y and of the weights in a result. */
struct dimension {
    int y, weight;
};

static const struct dimension PURE = {0, 0};
static const struct dimension OUTCOME = {1, 0};
static const struct dimension SQUARE = {2, 0};
static const struct dimension SUM = {2, 1};

static void note(struct trial *t, const char *name, double value, struct dimension dimension,
                 uint32_t flags)
{
    if (isinf(value) || (isnan(value) && flags == 0)) {
        t->unexplained = name;
    }
    const int exponent = dimension.y * t->y_exponent + dimension.weight * t->weight_exponent;
    t->notes[t->count++ % MOST_NOTES] = ldexp(value, -exponent);
}

#define NOTE(value, dimension, flags)                                                              \
    (status == MOOSE_OK ? note(t, #value, value, dimension, flags) : (void)0)

#define TRAIN &t->train->x, &t->train->y, &t->train->weights
#define AGAIN &t->train->x, &t->train->weights
#define TEST_ROWS &t->test->x, &t->test->weights

/* Room for any output of an operation that is not dense. */
static double *workspace(const struct trial *t)
{
    const size_t size = t->train->x.cols + 2;
    return doubles(3 * (t->train->x.rows + t->test->x.rows + size) * (size + t->test->x.rows));
}

static void note_projection(struct trial *t, moose_status status,
                            const moose_projection *projection)
{
    const uint32_t flags = moose_projection_flags(projection);
    NOTE(moose_projection_mse(projection), SQUARE, flags);
    /* Far below 0, R2 divides by what is left after terms a billion times as large have cancelled.
     */
    const double r2 = moose_projection_r2(projection);
    NOTE(r2 < -1e9 && isfinite(r2) ? -1e9 : r2, PURE, flags);
    NOTE(moose_projection_part(projection, MOOSE_PART_FORBIDDEN_KNOWLEDGE), SQUARE, flags);
    if (moose_projection_mse(projection) < 0 || r2 > 1 ||
        moose_projection_test_r2(projection) > r2) {
        t->unexplained = "an impossible projection";
    }
}

static moose_status use_model(struct trial *t, const moose_model *model)
{
    moose_status status = MOOSE_OK;
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= moose_model_estimator(model); e++) {
        moose_projection *projection = NULL;
        moose_projection *merged = NULL;
        moose_projection *partial = NULL;
        moose_scorer *scorer = NULL;
        const moose_vector row = {t->test->xs, t->test->x.cols, 1};
        double out[MOOSE_ROW_EXTRAPOLATED + 1] = {0};
        MAKE(projection, moose_projection_new(model, TEST_ROWS, e, t->options, &projection));
        MAKE(merged, moose_projection_merge(projection, projection, &merged));
        note_projection(t, status, merged);
        MAKE(partial, moose_projection_partial(projection, &partial));
        NOTE(moose_projection_mse(partial), SQUARE, moose_projection_flags(partial));
        NOTE(moose_projection_extrapolated(projection)[0], PURE, 0);
        THEN(moose_projection_mse_interval(projection, 0.9, out, out + 1));
        NOTE(out[0], SQUARE, moose_projection_flags(projection));
        MAKE(scorer, moose_scorer_new(model, e, &scorer));
        THEN(moose_scorer_score(scorer, &row, t->test->ws[0], out, out + 1));
        NOTE(out[0], OUTCOME, moose_model_flags(model));
        NOTE(out[1], SQUARE, moose_model_flags(model));
        THEN(moose_scorer_values(scorer, &row, NULL, out, MOOSE_ROW_EXTRAPOLATED + 1));
        NOTE(out[MOOSE_ROW_NOISE], SQUARE, moose_model_flags(model));
        NOTE(out[MOOSE_ROW_LEVERAGE], PURE, moose_model_flags(model));
        moose_scorer_free(scorer);
        moose_projection_free(partial);
        moose_projection_free(merged);
        moose_projection_free(projection);
    }
    return status;
}

static moose_status use_fit(struct trial *t, const moose_fit *fit)
{
    const moose_status status = MOOSE_OK;
    const uint32_t flags = moose_fit_flags(fit);
    NOTE(moose_fit_rss(fit), SUM, 0);
    NOTE(moose_fit_press(fit), SUM, flags);
    NOTE(moose_fit_partial_loo_mse(fit, NULL), SQUARE, flags);
    NOTE(moose_fit_adjusted_r2(fit), PURE, flags);
    NOTE(moose_fit_fixed_design_mse(fit), SQUARE, flags);
    NOTE(moose_fit_gcv(fit), SQUARE, flags);
    NOTE(moose_fit_df(fit, MOOSE_DF_SATTERTHWAITE), PURE, 0);
    NOTE(moose_fit_f_p_value(fit), PURE, flags);
    return use_model(t, moose_fit_model(fit));
}

static moose_status fit_and_project(struct trial *t)
{
    moose_status status = MOOSE_OK;
    moose_fit *fit = NULL;
    moose_fit *loaded = NULL;
    size_t size = 0;
    MAKE(fit, moose_fit_new(TRAIN, t->options, &fit));
    THEN(moose_fit_save(fit, NULL, 0, &size));
    double *buffer = doubles(size / sizeof(double));
    THEN(moose_fit_save(fit, buffer, size, &size));
    MAKE(loaded, moose_fit_load(buffer, size, &loaded));
    THEN(use_fit(t, loaded));
    free(buffer);
    moose_fit_free(loaded);
    moose_fit_free(fit);
    return status;
}

static moose_status diagnose(struct trial *t)
{
    const size_t n = t->train->x.rows;
    const size_t m = t->test->x.rows;
    moose_status status = MOOSE_OK;
    moose_fit *fit = NULL;
    moose_jackknife *jackknife = NULL;
    double *out = workspace(t);
    MAKE(fit, moose_fit_new(TRAIN, t->options, &fit));
    const moose_model *model = moose_fit_model(fit);
    const size_t k = moose_model_size(model);
    const uint32_t flags = moose_fit_flags(fit);
    THEN(moose_model_t_tests(model, out, out + k, k));
    NOTE(out[k], PURE, flags);
    THEN(moose_model_predict(model, &t->test->x, t->options, out, m));
    NOTE(out[0], OUTCOME, flags);
    THEN(moose_model_hat(model, &t->test->x, AGAIN, t->options, out, m * n));
    NOTE(out[0], PURE, flags);
    THEN(moose_fit_influence(fit, &t->train->weights, MOOSE_INFLUENCE_COOKS_DISTANCE, out, n));
    NOTE(out[0], PURE, flags);
    THEN(moose_fit_dfbetas(fit, AGAIN, t->options, out, n * k));
    THEN(moose_fit_loo_coefficients(fit, AGAIN, t->options, out, n * k));
    THEN(moose_fit_jackknife_plus(fit, AGAIN, TEST_ROWS, 0.5, t->options, out, out + m, m));
    NOTE(out[0], OUTCOME, flags);
    MAKE(jackknife, moose_jackknife_new(fit, AGAIN, t->options, &jackknife));
    NOTE(0 * moose_jackknife_standard_errors(jackknife)[0], PURE, moose_jackknife_flags(jackknife));
    THEN(moose_jackknife_covariance(jackknife, out, k * k));
    THEN(moose_model_covariance(model, out, k * k));
    THEN(moose_fit_robust_covariance(fit, AGAIN, MOOSE_ROBUST_HC2, t->options, out, k * k));
    free(out);
    moose_jackknife_free(jackknife);
    moose_fit_free(fit);
    return status;
}

static moose_status stream_and_load(struct trial *t)
{
    const size_t capacity = 1 << 16;
    moose_status status = MOOSE_OK;
    moose_stream *stream = NULL;
    moose_model *model = NULL;
    double *buffer = doubles(capacity / sizeof(double));
    size_t size = 0;
    MAKE(stream, moose_stream_new(t->train->x.cols, t->options, &stream));
    while (status == MOOSE_OK && moose_stream_fit(stream) == NULL) {
        moose_stream *shard = NULL;
        THEN(moose_stream_save(stream, buffer, capacity, &size));
        MAKE(shard, moose_stream_load(buffer, size, &shard));
        THEN(moose_stream_feed(shard, TRAIN, t->options));
        THEN(moose_stream_merge(stream, shard));
        THEN(moose_stream_end_pass(stream));
        moose_stream_free(shard);
    }
    THEN(moose_model_save(moose_fit_model(moose_stream_fit(stream)), buffer, capacity, &size));
    MAKE(model, moose_model_load(buffer, size, &model));
    THEN(use_model(t, model));
    free(buffer);
    moose_model_free(model);
    moose_stream_free(stream);
    return status;
}

static moose_status with_adaptive(struct trial *t, moose_status (*run)(struct trial *))
{
    const moose_options *given = t->options;
    moose_options options = *given;
    options.adaptive = true;
    t->options = &options;
    const moose_status status = run(t);
    t->options = given;
    return status;
}

static moose_status fit_adaptively(struct trial *t)
{
    return with_adaptive(t, fit_and_project);
}

static moose_status stream_adaptively(struct trial *t)
{
    return with_adaptive(t, stream_and_load);
}

/* The outcomes in reverse order stand in for a model's predictions. */
static moose_status monitor(struct trial *t)
{
    const size_t n = t->train->x.rows;
    const size_t capacity = 1 << 16;
    moose_status status = MOOSE_OK;
    moose_monitor *made = NULL;
    moose_monitor *loaded = NULL;
    moose_projection *projection = NULL;
    moose_scorer *scorer = NULL;
    double *buffer = doubles(capacity / sizeof(double));
    size_t size = 0;
    MAKE(made,
         moose_monitor_new(&t->train->x, &t->train->y, &(moose_vector){t->train->ys + n - 1, n, -1},
                           &t->train->weights, t->options, &made));
    THEN(moose_monitor_save(made, buffer, capacity, &size));
    MAKE(loaded, moose_monitor_load(buffer, size, &loaded));
    MAKE(projection, moose_monitor_project(loaded, &t->test->x,
                                           &(moose_vector){t->train->ys, t->test->x.rows, 0},
                                           &t->test->weights, t->options, &projection));
    note_projection(t, status, projection);
    MAKE(scorer, moose_monitor_scorer(loaded, &scorer));
    moose_scorer_free(scorer);
    moose_projection_free(projection);
    moose_monitor_free(loaded);
    moose_monitor_free(made);
    free(buffer);
    return status;
}

/* Three folds, or as many as there are rows. The caller frees them. */
static size_t *fold_labels(size_t rows, bool single)
{
    size_t *labels = (size_t *)doubles(rows);
    for (size_t i = 0; i < rows; i++) {
        labels[i] = single ? i : i % 3;
    }
    return labels;
}

/* By the fit's own groups, if it has any, and by others that split them. */
static moose_status cluster(struct trial *t, const moose_fit *fit, const size_t *labels)
{
    const size_t n = t->train->x.rows;
    const size_t k = moose_model_size(moose_fit_model(fit));
    moose_status status = MOOSE_OK;
    moose_jackknife *jackknife = NULL;
    double *out = workspace(t);
    size_t *others = fold_labels(n, true);
    for (size_t i = 0; i < n; i++) {
        others[i] = i / 2 % 4;
    }
    for (moose_robust kind = MOOSE_ROBUST_CR1; kind <= MOOSE_ROBUST_NEWEY_WEST; kind++) {
        THEN(moose_fit_sandwich(fit, AGAIN, kind == MOOSE_ROBUST_CR3 ? others : labels,
                                kind == MOOSE_ROBUST_CR1 ? others : NULL, n, kind,
                                kind == MOOSE_ROBUST_NEWEY_WEST ? n / 9 : 0, t->options, out,
                                out + k, k * k));
        NOTE(out[0], PURE, 1);
    }
    MAKE(jackknife, moose_jackknife_new_grouped(fit, AGAIN, labels, n, t->options, &jackknife));
    NOTE(0 * moose_jackknife_standard_errors(jackknife)[0], PURE, moose_jackknife_flags(jackknife));
    NOTE(moose_jackknife_leverage(jackknife)[0], PURE, 0);
    moose_jackknife_free(jackknife);
    free(others);
    free(out);
    return status;
}

static moose_status use_groups(struct trial *t, const moose_fit *fit, const size_t *labels)
{
    const moose_model *model = moose_fit_model(fit);
    const size_t m = t->test->x.rows;
    const uint32_t flags = moose_fit_flags(fit);
    moose_status status = MOOSE_OK;
    size_t *tested = fold_labels(m, false);
    double *out = workspace(t);
    NOTE(moose_fit_press(fit), SUM, flags);
    NOTE(moose_fit_df(fit, MOOSE_DF_SATTERTHWAITE), PURE, 0);
    NOTE(moose_fit_f_p_value(fit), PURE, flags);
    NOTE(0 * moose_fit_aic(fit), PURE, flags);
    THEN(moose_model_predict_grouped(model, &t->test->x, tested, t->options, out, m));
    NOTE(out[0], OUTCOME, flags);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_ADAPTIVE; e++) {
        moose_projection *projection = NULL;
        moose_projection *merged = NULL;
        moose_scorer *scorer = NULL;
        MAKE(projection,
             moose_projection_new_grouped(model, TEST_ROWS, tested, m, e, t->options, &projection));
        MAKE(merged, moose_projection_merge(projection, projection, &merged));
        note_projection(t, status, merged);
        THEN(moose_projection_mse_interval(merged, 0.9, out, out + 1));
        NOTE(out[0], SQUARE, moose_projection_flags(merged));
        MAKE(scorer, moose_scorer_new(model, e, &scorer));
        THEN(moose_scorer_values_grouped(scorer, &(moose_vector){t->test->xs, t->test->x.cols, 1},
                                         NULL, tested, out, 2));
        NOTE(out[MOOSE_ROW_ERROR], SQUARE, flags);
        moose_scorer_free(scorer);
        moose_projection_free(merged);
        moose_projection_free(projection);
    }
    THEN(cluster(t, fit, labels));
    if (moose_model_effects(model) == MOOSE_EFFECTS_POOLED) {
        NOTE(moose_model_between_variance(model), SQUARE, flags);
    }
    free(out);
    free(tested);
    return status;
}

static moose_status fit_groups(struct trial *t)
{
    static const char *names[] = {"a", "b", "c"};
    const size_t n = t->train->x.rows;
    moose_options options = *t->options;
    options.ridge = 0;
    options.adaptive = true;
    options.group_names = names;
    options.group_name_count = 3;
    moose_status status = MOOSE_OK;
    size_t *labels = fold_labels(n, false);
    for (moose_effects effects = MOOSE_EFFECTS_POOLED; effects <= MOOSE_EFFECTS_FIXED; effects++) {
        moose_fit *fit = NULL;
        moose_fit *loaded = NULL;
        size_t size = 0;
        MAKE(fit, moose_fit_new_grouped(TRAIN, labels, n, effects, &options, &fit));
        THEN(moose_fit_save(fit, NULL, 0, &size));
        double *buffer = doubles(size / sizeof(double));
        THEN(moose_fit_save(fit, buffer, size, &size));
        MAKE(loaded, moose_fit_load(buffer, size, &loaded));
        THEN(use_groups(t, loaded, labels));
        free(buffer);
        moose_fit_free(loaded);
        moose_fit_free(fit);
    }
    free(labels);
    return status;
}

static moose_status cluster_plain_fit(struct trial *t)
{
    moose_status status = MOOSE_OK;
    moose_fit *fit = NULL;
    size_t *labels = fold_labels(t->train->x.rows, false);
    MAKE(fit, moose_fit_new(TRAIN, t->options, &fit));
    THEN(cluster(t, fit, labels));
    moose_fit_free(fit);
    free(labels);
    return status;
}

static moose_status cross_validate(struct trial *t)
{
    const size_t n = t->train->x.rows;
    moose_status status = MOOSE_OK;
    for (int single = 0; single < 2; single++) {
        size_t *labels = fold_labels(n, single);
        moose_cv *cv = NULL;
        MAKE(cv, moose_cv_new(TRAIN, labels, n, t->options, &cv));
        NOTE(moose_cv_mse(cv), SQUARE, moose_cv_flags(cv));
        NOTE(moose_cv_partial_mse(cv, NULL), SQUARE, moose_cv_flags(cv));
        NOTE(moose_cv_standard_error(cv), SQUARE, moose_cv_flags(cv));
        NOTE(moose_cv_r2(cv), PURE, moose_cv_flags(cv));
        moose_cv_free(cv);
        free(labels);
    }
    return status;
}

static moose_status split_and_score(struct trial *t)
{
    const size_t n = t->train->x.rows;
    moose_status status = MOOSE_OK;
    size_t *groups = fold_labels(n, true);
    size_t *labels = fold_labels(n, true);
    moose_scores *scores = NULL;
    const moose_vector backwards = {t->train->ys + n - 1, n, -1};
    MAKE(scores,
         moose_scores_new(&t->train->y, &backwards, &t->train->weights, NULL, t->options, &scores));
    NOTE(moose_scores_value(scores, MOOSE_SCORE_MSE), SQUARE, 0);
    NOTE(moose_scores_value(scores, MOOSE_SCORE_R2), PURE, moose_scores_flags(scores));
    THEN(moose_split_folds(groups, MOOSE_FOLDS_SHUFFLED, 2, 1, labels, n));
    THEN(moose_split_parts(groups, &(moose_vector){(double[]){1, 1}, 2, 1}, 1, labels, n));
    moose_scores_free(scores);
    free(labels);
    free(groups);
    return status;
}

/* Ties between candidates may fall either way, so only the last, the fullest, is noted. */
static moose_status use_candidates(struct trial *t, const moose_candidates *c,
                                   const moose_options *options)
{
    const size_t n = t->train->x.rows;
    const size_t count = moose_candidates_count(c);
    const size_t last = count - 1;
    moose_status status = MOOSE_OK;
    double *out = workspace(t);
    size_t *labels = fold_labels(n, false);
    NOTE(moose_candidates_values(c, MOOSE_CRITERION_RSS)[last], SUM, 0);
    NOTE(moose_candidates_values(c, MOOSE_CRITERION_GCV)[last], SQUARE,
         moose_candidates_flags(c, last));
    THEN(moose_candidates_press(c, TRAIN, options, out, count));
    NOTE(out[last], SUM, 1);
    THEN(moose_candidates_cv(c, TRAIN, labels, n, options, out, out + count, count));
    NOTE(out[last], SQUARE, 1);
    THEN(moose_candidates_validate(c, TRAIN, options, out, out + count, count));
    THEN(
        moose_candidates_project(c, TRAIN, TEST_ROWS, MOOSE_ESTIMATOR_ROHLFS, options, out, count));
    THEN(
        moose_candidates_project(c, TRAIN, TEST_ROWS, MOOSE_ESTIMATOR_SHRUNK, options, out, count));
    NOTE(out[last], SQUARE, 1);
    THEN(moose_candidates_compared_rows(c, TRAIN, NULL, options, (bool *)out, n));
    THEN(moose_candidates_compared_rows(c, TRAIN, labels, options, (bool *)out, n));
    THEN(moose_candidates_compared_rows(c, &t->test->x, NULL, &t->test->weights, NULL, options,
                                        (bool *)out, t->test->x.rows));
    THEN(moose_candidates_training_rows(c, TRAIN, options, out, out + count * n, count * n));
    THEN(moose_candidates_test_rows(c, TRAIN, TEST_ROWS, MOOSE_ESTIMATOR_SHRUNK, options, NULL,
                                    NULL, out, count * t->test->x.rows));
    THEN(moose_candidates_coefficients(c, last, out, t->train->x.cols + options->intercept));
    moose_fit *fit = NULL;
    MAKE(fit, moose_candidates_fit(c, last / 2, TRAIN, options, &fit));
    moose_fit_free(fit);
    free(labels);
    free(out);
    return status;
}

static moose_options unpenalised(const struct trial *t)
{
    moose_options options = *t->options;
    options.ridge = 0;
    return options;
}

static moose_status search(struct trial *t)
{
    const moose_options options = unpenalised(t);
    moose_status status = MOOSE_OK;
    size_t *blocks = (size_t *)doubles(t->train->x.cols);
    for (size_t j = 0; j < t->train->x.cols; j++) {
        blocks[j] = j / 2;
    }
    for (moose_strategy s = MOOSE_STRATEGY_NESTED; s <= MOOSE_STRATEGY_BEST_MODEL; s++) {
        moose_search *settings = NULL;
        moose_candidates *candidates = NULL;
        MAKE(settings, moose_search_new(s, &settings));
        THEN(s == MOOSE_STRATEGY_LIST ? moose_search_add_candidate(settings, (size_t[]){1, 0}, 2)
                                      : moose_search_set_forced(settings, (size_t[]){1}, s % 2));
        if (s == MOOSE_STRATEGY_BEST_MODEL) {
            THEN(moose_search_set_criterion(settings, MOOSE_CRITERION_AIC));
            THEN(moose_search_set_max_size(settings, t->train->x.rows / 4));
        }
        THEN(moose_search_set_blocks(settings, blocks, s % 2 ? 0 : t->train->x.cols));
        MAKE(candidates, moose_candidates_new(TRAIN, settings, &options, &candidates));
        if (s <= MOOSE_STRATEGY_BEST_SUBSETS) {
            THEN(use_candidates(t, candidates, &options));
        }
        moose_candidates_free(candidates);
        moose_search_free(settings);
    }
    free(blocks);
    return status;
}

static moose_status expand(struct trial *t)
{
    const moose_vector x = {t->train->xs, t->train->x.rows, t->train->x.row_stride};
    moose_status status = MOOSE_OK;
    moose_polynomial *polynomial = NULL;
    double *out = workspace(t);
    MAKE(polynomial, moose_polynomial_new(&x, &t->train->weights, 3, MOOSE_POLYNOMIAL_ORTHOGONAL,
                                          t->options, &polynomial));
    THEN(moose_polynomial_evaluate(polynomial, &x, t->options, out, 3 * x.size));
    NOTE(out[2], PURE, 0);
    THEN(moose_polynomial_convert(polynomial, &(moose_vector){(double[]){1, 0, 0, 0}, 4, 1}, out,
                                  4));
    free(out);
    moose_polynomial_free(polynomial);
    return status;
}

static moose_status trace_ridge(struct trial *t)
{
    moose_options options = *t->options;
    options.standardise = true;
    const double penalties[] = {ldexp(0.5, t->weight_exponent), ldexp(40, t->weight_exponent)};
    moose_status status = MOOSE_OK;
    moose_ridge_path *path = NULL;
    double chosen = 0;
    MAKE(path, moose_ridge_path_new(TRAIN, &(moose_vector){penalties, 2, 1}, &options, &path));
    NOTE(moose_ridge_path_press(path)[0], SUM, moose_ridge_path_flags(path));
    NOTE(moose_ridge_path_gcv(path)[1], SQUARE, moose_ridge_path_flags(path));
    THEN(moose_ridge_path_choose(path, MOOSE_PENALTY_DF, options.intercept + 0.5, &chosen));
    NOTE(chosen, ((struct dimension){0, 1}), 0);
    moose_fit *fit = NULL;
    MAKE(fit, moose_ridge_path_fit(path, penalties[1], TRAIN, &options, &fit));
    NOTE(moose_fit_rss(fit), SUM, 0);
    moose_fit_free(fit);
    moose_ridge_path_free(path);
    return status;
}

/* Frees the smoother. */
static moose_status use_smoother(struct trial *t, moose_status status, moose_smoother *smoother,
                                 const moose_matrix *test, moose_estimator estimator)
{
    const uint32_t flags = moose_smoother_flags(smoother);
    const moose_vector weights = {t->test->ws, test->rows, 1};
    moose_projection *projection = NULL;
    double *out = workspace(t);
    NOTE(moose_smoother_rss(smoother), SUM, 0);
    NOTE(moose_smoother_press(smoother), SUM, flags);
    NOTE(moose_smoother_partial_loo_mse(smoother, NULL), SQUARE, flags);
    THEN(moose_smoother_df(smoother, MOOSE_DF_SATTERTHWAITE, t->options, out));
    NOTE(out[0], PURE, flags);
    THEN(moose_smoother_variance(smoother, t->options, out));
    NOTE(out[0], SUM, flags);
    THEN(moose_smoother_predict(smoother, test, t->options, out, test->rows));
    NOTE(out[0], OUTCOME, flags);
    const moose_model *model = moose_smoother_model(smoother);
    const moose_estimator last = model ? moose_model_estimator(model) : MOOSE_ESTIMATOR_ADAPTIVE;
    size_t size = 0;
    moose_smoother *loaded = NULL;
    THEN(moose_smoother_save(smoother, NULL, 0, &size));
    double *buffer = doubles(size / sizeof(double));
    THEN(moose_smoother_save(smoother, buffer, size, &size));
    MAKE(loaded, moose_smoother_load(buffer, size, &loaded));
    for (int round = 0; round < 3; round++) {
        moose_projection_free(projection);
        projection = NULL;
        MAKE(projection, moose_smoother_project(loaded, test, &weights,
                                                round == 0   ? estimator
                                                : round == 1 ? MOOSE_ESTIMATOR_SHRUNK
                                                             : last,
                                                t->options, &projection));
        note_projection(t, status, projection);
    }
    moose_smoother_free(loaded);
    free(buffer);
    free(out);
    moose_projection_free(projection);
    moose_smoother_free(smoother);
    return status;
}

static moose_matrix leading_columns(const struct problem *problem, size_t cols)
{
    return (moose_matrix){problem->xs, problem->x.rows, cols, problem->x.row_stride, 1};
}

static moose_status fit_spline(struct trial *t)
{
    const moose_matrix x = leading_columns(t->train, 1);
    const moose_matrix test = leading_columns(t->test, 1);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    MAKE(smoother, moose_smoother_new_spline(&x, &t->train->y, &t->train->weights, 30,
                                             MOOSE_PENALTY_DF, 2.5, t->options, &smoother));
    return use_smoother(t, status, smoother, &test, MOOSE_ESTIMATOR_ROHLFS);
}

static moose_status average_neighbours(struct trial *t)
{
    const moose_matrix x = leading_columns(t->train, 2);
    const moose_matrix test = leading_columns(t->test, 2);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    MAKE(smoother, moose_smoother_new_neighbours(&x, &t->train->y, &t->train->weights, 2,
                                                 t->options, &smoother));
    return use_smoother(t, status, smoother, &test, MOOSE_ESTIMATOR_ROHLFS);
}

static moose_status fit_series(struct trial *t)
{
    const moose_options options = unpenalised(t);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    MAKE(smoother, moose_smoother_new_ar1(TRAIN, 0.6, &options, &smoother));
    return use_smoother(t, status, smoother, &t->test->x, MOOSE_ESTIMATOR_CLASSICAL);
}

static moose_status forecast_series(struct trial *t)
{
    const moose_options options = unpenalised(t);
    moose_status status = MOOSE_OK;
    moose_smoother *smoother = NULL;
    moose_projection *projection = NULL;
    double ends[2] = {0};
    MAKE(smoother, moose_smoother_new_ar1_estimated(TRAIN, &options, &smoother));
    NOTE(1 + moose_smoother_correlation(smoother), PURE, 0);
    MAKE(projection, moose_smoother_forecast(smoother, &t->test->x, &t->test->y, &t->test->weights,
                                             &options, &projection));
    note_projection(t, status, projection);
    THEN(moose_projection_mse_interval(projection, 0.9, ends, ends + 1));
    NOTE(ends[0], SQUARE, moose_projection_flags(projection));
    moose_projection_free(projection);
    moose_smoother_free(smoother);
    return status;
}

static moose_status validate_forward(struct trial *t)
{
    const size_t n = t->train->x.rows;
    moose_status status = MOOSE_OK;
    for (size_t sliding = 0; sliding < 2; sliding++) {
        size_t *labels = fold_labels(n, true);
        moose_cv *cv = NULL;
        MAKE(cv, moose_cv_new_forward(TRAIN, sliding ? labels : NULL, n, n - min_size(n, 6),
                                      sliding * (n / 2), 1 + sliding, t->options, &cv));
        NOTE(moose_cv_mse(cv), SQUARE, moose_cv_flags(cv));
        NOTE(moose_cv_partial_mse(cv, NULL), SQUARE, moose_cv_flags(cv));
        NOTE(moose_cv_standard_error(cv), SQUARE, moose_cv_flags(cv));
        NOTE(moose_cv_r2(cv), PURE, moose_cv_flags(cv));
        moose_cv_free(cv);
        free(labels);
    }
    return status;
}

static moose_status fit_many(struct trial *t)
{
    const moose_matrix y = {t->train->ys, t->train->x.rows, 2, 1, 0};
    const moose_matrix *x = &t->train->x;
    const moose_vector *weights = &t->train->weights;
    moose_status status = MOOSE_OK;
    moose_many *many = NULL;
    moose_fit *fit = NULL;
    double *out = workspace(t);
    uint32_t flags[2] = {0};
    MAKE(many, moose_many_new(x, &y, weights, t->options, &many));
    NOTE(moose_many_press(many)[1], SUM, moose_many_flags(many)[1]);
    NOTE(moose_many_r2(many)[1], PURE, moose_many_flags(many)[1]);
    THEN(moose_many_predict(many, &t->test->x, t->options, out, 2 * t->test->x.rows));
    NOTE(out[1], OUTCOME, moose_many_flags(many)[1]);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        THEN(moose_many_project(many, x, &y, weights, TEST_ROWS, e, t->options, out, out + 2, flags,
                                2, NULL));
        NOTE(out[1], SQUARE, flags[1]);
        NOTE(out[3], SQUARE, flags[1]);
    }
    MAKE(fit, moose_many_fit(many, 1, x, &y, weights, t->options, &fit));
    moose_fit_free(fit);
    moose_many_free(many);
    free(out);
    return status;
}

/* On a few rows, since each takes a product with both smoothers. */
static moose_status test_smoothers(struct trial *t)
{
    const size_t n = min_size(t->train->x.rows, 9);
    const moose_matrix x = {t->train->xs, n, 1, t->train->x.row_stride, 1};
    const moose_vector y = {t->train->ys, n, 1};
    const moose_vector weights = {t->train->ws, n, 1};
    moose_status status = MOOSE_OK;
    moose_smoother *spline = NULL;
    moose_smoother *mean = NULL;
    moose_fit *line = NULL;
    double out[3] = {0};
    MAKE(spline,
         moose_smoother_new_spline(&x, &y, &weights, 0, MOOSE_PENALTY_GCV, 0, t->options, &spline));
    MAKE(mean, moose_smoother_new_neighbours(&x, &y, &weights, moose_smoother_observations(spline),
                                             t->options, &mean));
    const moose_options options = unpenalised(t);
    MAKE(line, moose_fit_new(&x, &y, &weights, &options, &line));
    const uint32_t flags = moose_smoother_flags(spline) | moose_fit_flags(line);
    THEN(moose_smoother_test(spline, mean, t->options, out, out + 1, out + 2));
    NOTE(out[2], PURE, flags);
    THEN(moose_smoother_test_fit(spline, line, &x, t->options, out, out + 1, out + 2));
    NOTE(out[2], PURE, flags);
    moose_fit_free(line);
    moose_smoother_free(mean);
    moose_smoother_free(spline);
    return status;
}

/* One banded matrix serves as a covariance and as a smoother. */
static moose_status use_matrices(struct trial *t)
{
    const size_t n = t->train->x.rows;
    const moose_options options = unpenalised(t);
    double *band = doubles(n * n);
    for (size_t e = 0; e < n * n; e++) {
        const bool counted = t->train->ws[e / n] > 0 && t->train->ws[e % n] > 0;
        band[e] = counted ? pow(0.3, 1 + fabs(floor((double)e / (double)n) - (double)(e % n))) : 0;
    }
    const moose_matrix matrix = {band, n, n, (ptrdiff_t)n, 1};
    moose_status status = MOOSE_OK;
    moose_smoother *given = NULL;
    moose_smoother *gls = NULL;
    MAKE(given,
         moose_smoother_new_matrix(&matrix, &t->train->y, &t->train->weights, &options, &given));
    status =
        use_smoother(t, status, given, &(moose_matrix){band, 1, n, 0, 1}, MOOSE_ESTIMATOR_ROHLFS);
    MAKE(gls, moose_smoother_new_gls(TRAIN, &matrix, &options, &gls));
    free(band);
    return use_smoother(t, status, gls, &t->test->x, MOOSE_ESTIMATOR_CLASSICAL);
}

/* Two columns of numbers and a category. Test rows may have a gap in the first, or a new level. */
static moose_table table_of(const struct problem *p, bool test, int32_t *codes, double *first,
                            moose_column columns[6])
{
    static const char *const levels[] = {"b", "a", "c", "new"};
    for (size_t i = 0; i < p->x.rows; i++) {
        codes[i] = (int32_t)(i % 4) - !test;
        first[i] = test && i % 2 == 1 ? NAN : p->xs[i * p->x.cols];
    }
    columns[0] = (moose_column){"first", MOOSE_KIND_NUMBERS, .numbers = first, .stride = 1};
    columns[1] =
        (moose_column){"second", MOOSE_KIND_DATES, .numbers = p->xs + 1, .stride = p->x.row_stride};
    columns[2] = (moose_column){"kind", MOOSE_KIND_CATEGORIES, NULL, 0, codes, levels, 4};
    columns[3] = (moose_column){"y", MOOSE_KIND_OUTCOME, .numbers = p->ys, .stride = 1};
    columns[4] = (moose_column){"w", MOOSE_KIND_WEIGHTS, .numbers = p->ws, .stride = 1};
    columns[5] = (moose_column){"f", MOOSE_KIND_PREDICTIONS, .numbers = p->ys, .stride = 0};
    return (moose_table){columns, 6, 0, p->x.rows};
}

static moose_status use_tables(struct trial *t)
{
    const size_t n = t->train->x.rows;
    const size_t m = t->test->x.rows;
    double *room = doubles(10 * (n + m));
    double *out = room + 2 * (n + m);
    int32_t *codes = (int32_t *)(room + n + m);
    moose_column columns[2][6];
    const moose_table train = table_of(t->train, false, codes, room, columns[0]);
    const moose_table test = table_of(t->test, true, codes + n, room + n, columns[1]);
    moose_status status = MOOSE_OK;
    moose_options options = unpenalised(t);
    moose_options *holder = NULL;
    moose_fit *fit = NULL;
    moose_monitor *monitor = NULL;
    moose_projection *projections[2] = {NULL};
    size_t counts[2][6] = {0};
    MAKE(options.encoding,
         moose_encoding_new(&train, MOOSE_MISSING_FILL, true, t->options, &options.encoding));
    MAKE(holder, moose_options_new(&holder));
    THEN(moose_options_set_encoding(holder, options.encoding));
    const moose_matrix x = {out, n, moose_encoding_predictors(options.encoding), 1, (ptrdiff_t)n};
    THEN(moose_encoding_apply(options.encoding, &train, t->options, NULL, NULL, out, n * x.cols));
    THEN(moose_encoding_count(options.encoding, &test, t->options, counts[0], counts[1], 6));
    MAKE(fit, moose_fit_new(&x, &t->train->y, &t->train->weights, &options, &fit));
    MAKE(monitor, moose_monitor_new(&x, &t->train->y, &(moose_vector){t->train->ys, n, 0},
                                    &t->train->weights, &options, &monitor));
    THEN(moose_model_predict_table(moose_fit_model(fit), &test, NULL, t->options, out, m));
    NOTE(out[0], OUTCOME, 0);
    MAKE(projections[0],
         moose_model_project_table(moose_fit_model(fit), &test, NULL, MOOSE_ESTIMATOR_CLASSICAL,
                                   t->options, &projections[0]));
    note_projection(t, status, projections[0]);
    MAKE(projections[1], moose_monitor_project_table(monitor, &test, t->options, &projections[1]));
    NOTE(moose_projection_mse(projections[1]), SQUARE, moose_projection_flags(projections[1]));
    moose_projection_free(projections[1]);
    moose_projection_free(projections[0]);
    moose_monitor_free(monitor);
    moose_fit_free(fit);
    moose_options_free(holder);
    moose_encoding_free(options.encoding);
    free(room);
    return status;
}

enum {
    WIDE_ROWS = 5,
    WIDE_WIDTH = 44
};

/* A few of the rows, whose first two values are repeated with signs that differ by row. */
static struct problem widened(const struct problem *from)
{
    struct problem p = problem_new(1, min_size(from->x.rows, WIDE_ROWS), WIDE_WIDTH);
    for (size_t i = 0; i < p.x.rows; i++) {
        for (size_t j = 0; j < WIDE_WIDTH; j++) {
            p.xs[i * WIDE_WIDTH + j] =
                from->xs[i * from->x.cols + j % 2] * ((j / 2) >> (i % 4) & 1 ? -1 : 1);
        }
        p.ys[i] = from->ys[i];
        p.ws[i] = from->ws[i];
    }
    return p;
}

static moose_status select_forward(struct trial *t)
{
    const moose_options options = unpenalised(t);
    moose_status status = MOOSE_OK;
    moose_search *settings = NULL;
    moose_candidates *candidates = NULL;
    MAKE(settings, moose_search_new(MOOSE_STRATEGY_FORWARD, &settings));
    MAKE(candidates, moose_candidates_new(TRAIN, settings, &options, &candidates));
    NOTE((double)moose_candidates_count(candidates), PURE, 0);
    moose_candidates_free(candidates);
    moose_search_free(settings);
    return status;
}

static moose_status fit_wide(struct trial *t)
{
    const struct trial given = *t;
    struct problem train = widened(t->train);
    struct problem test = widened(t->test);
    moose_options options = *t->options;
    options.penalty_matrix = NULL;
    t->train = &train;
    t->test = &test;
    t->options = &options;
    moose_status status = MOOSE_OK;
    THEN(fit_and_project(t));
    THEN(diagnose(t));
    THEN(train.x.rows > 2 ? cross_validate(t) : MOOSE_OK);
    THEN(select_forward(t));
    t->train = given.train;
    t->test = given.test;
    t->options = given.options;
    problem_free(&test);
    problem_free(&train);
    return status;
}

const struct operation OPERATIONS[] = {
    {"fit and project", fit_and_project, false},
    {"diagnose", diagnose, false},
    {"stream and load", stream_and_load, false},
    {"fit groups", fit_groups, false},
    {"cluster", cluster_plain_fit, false},
    {"cross-validate", cross_validate, false},
    {"split and score", split_and_score, false},
    {"search", search, false},
    {"expand", expand, false},
    {"trace ridge", trace_ridge, false},
    {"fit a spline", fit_spline, false},
    {"average neighbours", average_neighbours, false},
    {"fit a series", fit_series, false},
    {"fit adaptively", fit_adaptively, false},
    {"stream adaptively", stream_adaptively, false},
    {"monitor", monitor, false},
    {"forecast a series", forecast_series, false},
    {"validate forward", validate_forward, false},
    {"fit many", fit_many, false},
    {"use tables", use_tables, false},
    {"fit wide data", fit_wide, true},
    {"test smoothers", test_smoothers, true},
    {"use matrices", use_matrices, true},
};
const size_t OPERATION_COUNT = sizeof OPERATIONS / sizeof *OPERATIONS;
