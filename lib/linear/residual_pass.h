/* The pass that finds each row's leverage and residual, and gathers all that a model needs but the
 * shrunk estimator: PRESS, and the k-by-k sums behind Rohlfs's projection. */
#ifndef MOOSE_LINEAR_RESIDUAL_PASS_H
#define MOOSE_LINEAR_RESIDUAL_PASS_H

#include "linear/model.h"
#include "passes/sums.h"

/* In the frame's units, with the symbols of summary.h. A stream saves it as it stands. */
struct residual_totals {
    struct range leverage, variances /* q, and q / w */, unused[SUM_RANGES - 2];
    double rss, press;
    double trace, variance_df, residual_df;
    double noise, seen_noise, estimation, noise_squares;
    double deviation, weighted_deviation; /* sum sqrt(s), and sum w sqrt(s) */
    double free_weight;                   /* of the rows whose leverage is below 1 */
    double saturated;                     /* rows of leverage 1 */
    double log_weights;
    double total_weight;
    double padding;
};

enum {
    /* After the regressions of enum form comes that of the residuals themselves. */
    CROSS_GRADIENT = FORM_COUNT,
    CROSS_COLUMNS
};

/* The parts of the pass's array of sums. */
struct residual_sums {
    struct residual_totals *totals;
    struct panel cross; /* Z' W times each quantity regressed */
    struct panel gram;  /* Z' W diag(s) Z */
};

size_t moose__residual_doubles(const struct layout *layout);
struct residual_sums moose__residual_sums(const struct layout *layout, double *data);

/* Fills the fit's per-row arrays too, if it has any. */
moose_status moose__add_residuals(struct job job, const moose_fit *fit, const struct sample *sample,
                                  bool fingerprint, double *sums, struct tally *tally);

#endif
