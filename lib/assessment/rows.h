/* What every way of fitting yields for a training row, and the totals that follow from it.
 *
 * Row i has weight w, residual e and leverage h. In coordinates scaled by the weights, its fitted
 * value has the variance q = sum_l H_il^2, and its residual d = 1 - 2h + q, each relative to the
 * noise's. For least squares q = h. Its own noise is estimated by s = w e^2 / d. */
#ifndef MOOSE_ASSESSMENT_ROWS_H
#define MOOSE_ASSESSMENT_ROWS_H

#include "passes/sums.h"
#include "passes/sweep.h"

/* In y's own units. Each array is padded and aligned. */
struct row_results {
    double *fitted, *residuals, *leverage, *loo_residuals;
};

static inline struct row_results results_from(const struct row_results *all, size_t first)
{
    return (struct row_results){all->fitted + first, all->residuals + first, all->leverage + first,
                                all->loo_residuals + first};
}

/* Takes `count` per-row arrays as one allocation, with zeros in their padding. They are NULL if the
 * arena has failed. */
void moose__take_row_arrays(struct arena *arena, size_t rows, size_t count, double **arrays[]);
void moose__take_row_results(struct arena *arena, size_t rows, struct row_results *results);

/* A leverage that is nearly 1 is exactly 1. */
static inline double snapped_leverage(double leverage, double tolerance)
{
    return fabs(1 - leverage) <= tolerance ? 1 : leverage;
}

/* For a leverage that has been snapped. */
static inline double loo_residual(double residual, double leverage)
{
    return residual / (leverage != 1 ? 1 - leverage : NAN);
}

/* The panel in a reader's hand. */
struct assessed_rows {
    const struct reader *reader;
    struct row_results results;
    const double *variance;          /* q / w */
    const double *residual_variance; /* d */
};

/* Whether every row of positive weight has a residual and a leverage. */
bool moose__rows_are_finite(const struct assessed_rows *rows);

/* Over the rows of positive weight, in the frame's units. */
struct row_totals {
    struct range variances;                              /* of q / w */
    struct range bulk_variances, unused[SUM_RANGES - 2]; /* room for moose__widen_leverage */
    double total_weight, log_weights;
    double rss, press;
    double unpredictable, predictable_weight; /* by whether the leave-one-out residual is NaN */
    double trace, variance_df, residual_df;
    double noise, seen_noise, estimation, noise_squares;
    double deviation, weighted_deviation; /* sum sqrt(s), and sum w sqrt(s) */
    double padding;
};

/* A row whose d is at most `least` says nothing of its own noise, and borrows the `average`. */
struct noise_rule {
    double unit, least, average;
};

/* Adds the rows to the totals, and leaves each one's s and its root, which are 0 at weight 0. */
void moose__add_row_totals(const struct assessed_rows *rows, const struct noise_rule *rule,
                           double *noise, double *deviation, struct row_totals *totals);

#endif
