#include "support/operations/trial.h"

void note(struct trial *t, const char *name, double value, struct dimension dimension,
          uint32_t flags)
{
    if (isinf(value) || (isnan(value) && flags == 0)) {
        t->unexplained = name;
    }
    const int exponent = dimension.y * t->y_exponent + dimension.weight * t->weight_exponent;
    t->notes[t->count++ % MOST_NOTES] = ldexp(value, -exponent);
}

double *workspace(const struct trial *t)
{
    const size_t size = t->train->x.cols + 2;
    return doubles(3 * (t->train->x.rows + t->test->x.rows + size) * (size + t->test->x.rows));
}

void note_projection(struct trial *t, moose_status status, const moose_projection *projection)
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

moose_status use_model(struct trial *t, const moose_model *model)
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

moose_status use_fit(struct trial *t, const moose_fit *fit)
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

size_t *fold_labels(size_t rows, bool single)
{
    size_t *labels = (size_t *)doubles(rows);
    for (size_t i = 0; i < rows; i++) {
        labels[i] = single ? i : i % 3;
    }
    return labels;
}

moose_options unpenalised(const struct trial *t)
{
    moose_options options = *t->options;
    options.ridge = 0;
    return options;
}
