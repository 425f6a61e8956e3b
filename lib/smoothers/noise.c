/* A smoother's shrunk and adaptive estimators. The first's trend is its own fit to the rows'
 * deviations. */
#include "smoothers/noise.h"

#include "linear/adapting.h"

struct spreading {
    const struct summary *summary;
    const struct shrunk *shrunk;
    const double *trend, *zeros;
};

static void add_spread(const void *context, const struct assessed_rows *rows,
                       const struct panel *spare, void *sums)
{
    const struct spreading *spreading = context;
    const struct spread_rows spread = {.rows = *rows,
                                       .y = column(&rows->reader->values, 1),
                                       .trend = spreading->trend + rows->reader->first,
                                       .constant = spreading->zeros,
                                       .leverage_tolerance = SMOOTHER_LEVERAGE_TOLERANCE};
    moose__add_spread(spreading->summary, spreading->shrunk, &spread, spare, sums);
}

moose_status moose__smoother_shrunk(struct job job, const moose_smoother *smoother,
                                    const struct smoother_noise *noise, struct shrunk *shrunk)
{
    const struct summary *summary = &noise->summary;
    const size_t n = smoother->rows;
    SCRATCH(scratch);
    double *trend = NULL;
    double *predictions = NULL;
    moose__take_row_arrays(scratch, n, 2, (double **[]){&trend, &predictions});
    struct spreading spreading = {summary, shrunk, trend, TAKE(scratch, double, PANEL_ROWS)};
    struct spread_sums *sums = TAKE(scratch, struct spread_sums, 1);
    TRY(moose__arena_status(scratch));
    moose__start_shrunk(summary, noise->totals, shrunk);
    for (size_t i = 0; i < n; i++) {
        noise->deviations[i] *= shrunk->deviation_scale;
        trend[i] = 0;
    }
    const moose_vector weights = {smoother->weights, n, 1};
    const struct query query = {.rows = &(struct sample){&smoother->x, NULL, &weights, NULL, n},
                                .predictions = predictions,
                                .values = noise->deviations,
                                .typical = shrunk->trend_mean,
                                .smoothed = trend};
    TRY(smoother->kind->answer(smoother, &query, moose__job_part(job, 0, 0.9)));
    TRY(moose__sweep_smoother(moose__job_part(job, 0.9, 1),
                              &(struct smoother_pass){smoother, noise->borrowed, add_spread,
                                                      &spreading, sums, sizeof *sums}));
    moose__finish_shrunk(summary, sums, shrunk);
    double variances[FEATURES];
    for (size_t c = 0; c < FEATURES; c++) {
        const double *products = sums->products[TERM_F + 1 + c];
        const double count = sums->products[TERM_F][TERM_F];
        variances[c] = (products[1 + c] - products[TERM_F] * products[TERM_F] / count) / count;
    }
    moose__set_growth(summary, variances, shrunk);
    return MOOSE_OK;
}

static void set_honest_rows(const void *honest, const struct assessed_rows *rows,
                            const struct panel *spare, void *sums)
{
    (void)spare, (void)sums;
    moose__set_honest_rows(rows, honest);
}

moose_status moose__smoother_adaptive(struct job job, const moose_smoother *smoother,
                                      const struct smoother_noise *noise, struct arena *owner,
                                      struct adaptive **adaptive)
{
    moose_matrix x = smoother->x;
    x.cols = smoother->kind->id == SMOOTHER_MATRIX ? 0 : x.cols;
    const moose_vector weights = {smoother->weights, x.rows, 1};
    SCRATCH(scratch);
    const struct honest_rows rows =
        moose__take_honest_rows((struct sample){&x, NULL, &weights, NULL, x.rows}, scratch);
    double *unused = TAKE(scratch, double, ROW_GROUP);
    TRY(moose__arena_status(scratch));
    TRY(moose__sweep_smoother(moose__job_part(job, 0, 0.1),
                              &(struct smoother_pass){smoother, noise->borrowed, set_honest_rows,
                                                      &rows, unused, ROW_GROUP * sizeof(double)}));
    const struct learned_model model = unknown_model(&noise->summary, x.cols);
    return moose__learn(moose__job_part(job, 0.1, 1), &model, rows, owner, adaptive);
}

/* Correlated errors make the fitted values vary more than k independent ones would, and a bias as
 * much harder to tell from chance. */
moose_status moose__adapt_gls(struct job job, moose_smoother *smoother, const moose_matrix *x)
{
    moose_model *model = smoother->gls.model;
    const struct summary *summary = &model->summary;
    const moose_vector weights = {smoother->weights, x->rows, 1};
    struct honest_rows rows = {{x, NULL, &weights, NULL, x->rows},
                               smoother->results.fitted,
                               smoother->results.residuals,
                               NULL,
                               NULL};
    SCRATCH(scratch);
    moose__take_row_arrays(scratch, x->rows, 1, (double **[]){&rows.taken});
    TRY(moose__arena_status(scratch));
    for (size_t i = 0; i < x->rows; i++) {
        rows.taken[i] = 1 - (1 - smoother->results.leverage[i]) * smoother->gls.residual_df /
                                summary->residual_df;
    }
    struct learned_model learned = moose__learned_model(model);
    learned.design_effect = fmax(summary->variance_df / summary->trace, 1);
    TRY(moose__learn(job, &learned, rows, &model->arena, &model->adaptive));
    /* The whitened residuals tell the level far better than the correlated ones. */
    const double ratio =
        is_noiseless(summary) ? 1 : summary->variance * smoother->gls.residual_df / summary->rss;
    model->adaptive->level *= ratio;
    model->adaptive->mean_noise *= ratio;
    return MOOSE_OK;
}
