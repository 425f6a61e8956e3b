/* Validation and selection. */
#include "support/operations/trial.h"

moose_status cross_validate(struct trial *t)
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

moose_status split_and_score(struct trial *t)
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

moose_status search(struct trial *t)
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

moose_status trace_ridge(struct trial *t)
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

moose_status validate_forward(struct trial *t)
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
