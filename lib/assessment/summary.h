/* What a fit H y has learned about its training rows as a whole, in y's own units.
 *
 * For row i, h is its leverage and q = sum_l H_il^2, which is h again for least squares. Its noise
 * is estimated by s = w e^2 / (1 - 2h + q). */
#ifndef MOOSE_ASSESSMENT_SUMMARY_H
#define MOOSE_ASSESSMENT_SUMMARY_H

#include "base/views.h"

#include <float.h>
#include <math.h>
#include <moose/df.h>

struct summary {
    double count; /* of rows with a positive weight */
    double total_weight;
    double log_weights; /* their sum */
    double mean;        /* of y */
    double tss, rss, press;
    double variance;                                          /* rss / residual_df, or NaN */
    double trace, variance_df, satterthwaite_df, residual_df; /* as in moose_df */
    double noise;                                             /* sum s */
    double seen_noise;                                        /* sum h s */
    double estimation;                                        /* sum q s */
    double dispersion;                                        /* mean (s / mean s - 1)^2 */
    double max_leverage; /* at the mean weight, of the rows that do not stand apart (extent.h) */
    double partial_rows, partial_loo_mse; /* of the rows that the others can predict */
};

static inline double mean_weight(const struct summary *summary)
{
    return summary->total_weight / summary->count;
}

/* Gives the mean training weight to test rows that have none, so that the scale of the weights
 * never matters. The sample then borrows `room`. */
struct default_weights {
    double value;
    moose_vector vector;
};

static inline void weigh_by_default(const struct summary *summary, struct sample *sample,
                                    struct default_weights *room)
{
    *room = (struct default_weights){mean_weight(summary), {&room->value, sample->x->rows, 0}};
    if (sample->weights == NULL && room->value != 1) {
        sample->weights = &room->vector;
    }
}

/* As moose_fit_partial_loo_mse. `training` may be NULL. */
static inline double summary_partial_loo_mse(const struct summary *summary, size_t *rows)
{
    if (rows != NULL) {
        *rows = summary ? (size_t)summary->partial_rows : 0;
    }
    return summary ? summary->partial_loo_mse : NAN;
}

/* Errors are added to each other later, and must not overflow then. */
static const double SQUARES_HEADROOM = 4;

/* Refuses a weighted sum of squares unless a double holds both it and its mean. Underflow counts
 * only if the sum `matters`: it is neither exactly 0 nor rounding error. NaN passes. */
static inline moose_status check_squares(double sum, double total_weight, bool matters)
{
    const double mean = sum / total_weight;
    if (isinf(SQUARES_HEADROOM * fmax(sum, mean)) || (matters && fmin(sum, mean) < DBL_MIN)) {
        return FAIL(MOOSE_ERROR_RANGE, "the squares of y are too %s for a double; rescale y",
                    mean > 1 ? "large" : "small");
    }
    return MOOSE_OK;
}

static inline double summary_df(const struct summary *summary, moose_df kind)
{
    switch (kind) {
    case MOOSE_DF_TRACE:
        return summary->trace;
    case MOOSE_DF_VARIANCE:
        return summary->variance_df;
    case MOOSE_DF_ERROR:
        return 2 * summary->trace - summary->variance_df;
    case MOOSE_DF_SATTERTHWAITE:
        return summary->satterthwaite_df;
    case MOOSE_DF_RESIDUAL:
        return summary->residual_df;
    case MOOSE_DF_RESIDUAL_APPROXIMATE:
        return summary->count - 1.25 * summary->trace + 0.5;
    }
    return NAN;
}

/* 1 - error / TSS. */
static inline double summary_r2(const struct summary *summary, double error)
{
    return summary->tss > 0 ? 1 - error / summary->tss : NAN;
}

static inline double summary_gcv(const struct summary *summary)
{
    const double spare = 1 - summary->trace / summary->count;
    return summary->residual_df > 0 ? summary->rss / summary->total_weight / (spare * spare) : NAN;
}

static inline double summary_cp(const struct summary *summary, double variance)
{
    return variance > 0 ? summary->rss / variance - summary->count + 2 * summary->trace : NAN;
}

static inline double summary_log_likelihood(const struct summary *summary)
{
    const double per_row = log(2 * M_PI) + 1 + log(summary->rss / summary->count);
    return (summary->log_weights - summary->count * per_row) / 2;
}

#endif
