/* Fits, streams, monitors and many outcomes. */
#include "support/operations/trial.h"

moose_status fit_and_project(struct trial *t)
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

moose_status diagnose(struct trial *t)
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

moose_status stream_and_load(struct trial *t)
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

moose_status fit_adaptively(struct trial *t)
{
    return with_adaptive(t, fit_and_project);
}

moose_status stream_adaptively(struct trial *t)
{
    return with_adaptive(t, stream_and_load);
}

/* The outcomes in reverse order stand in for a model's predictions. */
moose_status monitor(struct trial *t)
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

moose_status fit_many(struct trial *t)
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
