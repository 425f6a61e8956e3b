/* The shrunk estimator for a smoother, whose trend is its own fit to the rows' deviations. */
#include "smoothers/noise.h"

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
