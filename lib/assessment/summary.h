/* What a fit H y has learned about its training rows as a whole, in y's own units.
 *
 * Every way of fitting fills one of these in the same steps, so each flag and each criterion is
 * decided once. The symbols are those of rows.h. */
#ifndef MOOSE_ASSESSMENT_SUMMARY_H
#define MOOSE_ASSESSMENT_SUMMARY_H

#include "assessment/rows.h"
#include "passes/moments.h"

#include <moose/candidates.h>
#include <moose/df.h>

struct summary {
    uint32_t flags;
    bool about_mean; /* whether the TSS is; otherwise it is about zero */
    bool regression; /* least squares or ridge, which is never worse than a constant */
    double unit;     /* of y in its frame, where sums of squares stay in range */
    double count;    /* of rows with a positive weight */
    double total_weight, log_weights;
    double mean; /* of y */
    double tss, rss, press;
    double partial_rows, partial_loo_mse; /* of the rows that the others can predict */
    double variance;                      /* rss / residual_df, or NaN */
    double trace, variance_df, satterthwaite_df, residual_df; /* as in moose_df */
    double noise;                                             /* sum s */
    double seen_noise;                                        /* sum h s */
    double estimation;                                        /* sum q s */
    double dispersion;                                        /* mean (s / mean s - 1)^2 */
    double max_leverage; /* at the mean weight, of the rows that do not stand apart (extent.h) */
};

/* What the first pass tells. */
moose_status moose__start_summary(struct summary *summary, const struct moments *moments,
                                  const struct tally *tally);

/* The same for a fit that makes no such pass, by reading y and the weights. Sets y's rounding error
 * in the frame. */
moose_status moose__summarise_outcome(const struct sample *sample, struct summary *summary,
                                      double *rounding);

/* For least squares on `size` coefficients, the intercept included. */
void moose__set_rank(struct summary *summary, size_t rank, size_t size);

/* Its flags alone. */
void moose__flag_rank(struct summary *summary, size_t rank, size_t size);

/* Once the degrees of freedom are known. `rss` and y's `rounding` are in the frame. */
moose_status moose__set_rss(struct summary *summary, double rss, double rounding);

/* All the rest, the RSS included, from the totals of every row. */
moose_status moose__finish_summary(struct summary *summary, const struct row_totals *totals,
                                   double rounding);

/* These take a NULL summary, and then return NaN. `variance` is for the kinds of Cp. */
double moose__df(const struct summary *summary, moose_df kind);
double moose__criterion(const struct summary *summary, moose_criterion criterion, double variance);
double moose__log_likelihood(const struct summary *summary);
double moose__partial_loo_mse(const struct summary *summary, size_t *rows);

/* Refuses a weighted sum of squares unless a double holds both it and its mean. Underflow counts
 * only if the sum `matters`: it is neither exactly 0 nor rounding error. NaN passes. */
moose_status moose__check_squares(double sum, double total_weight, bool matters);

/* Whether there is no noise to estimate, or to test against. */
static inline bool is_noiseless(const struct summary *summary)
{
    return summary->flags & (MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_PERFECT_FIT);
}

/* A sum of squares in the frame's units. */
static inline double framed_square(const struct summary *summary, double square)
{
    return square / summary->unit / summary->unit;
}

/* 1 - error / TSS. */
static inline double summary_r2(const struct summary *summary, double error)
{
    return summary->tss > 0 ? 1 - error / summary->tss : NAN;
}

/* `spare_df` is n - tr H. */
static inline double summary_gcv(const struct summary *summary, double spare_df)
{
    const double inflation = summary->count / spare_df;
    return summary->flags & MOOSE_FLAG_NO_RESIDUAL_DF
               ? NAN
               : summary->rss / summary->total_weight * inflation * inflation;
}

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

#endif
