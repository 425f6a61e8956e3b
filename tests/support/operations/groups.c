/* Rows in groups. */
#include "support/operations/trial.h"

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

moose_status fit_groups(struct trial *t)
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

moose_status cluster_plain_fit(struct trial *t)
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
