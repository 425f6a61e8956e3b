/* The shrunk estimator of a row's noise, and the O(nk) pass that fits it (docs/methods.md).
 *
 * A row's standard deviation is modelled as linear in two leave-one-out features: its fitted value,
 * and the trend of |residual| in x. Each enters only as far as the data support it. The variance is
 * a polynomial in the features, so their first two moments are all that the pass must gather. */
#ifndef MOOSE_ASSESSMENT_SHRUNK_H
#define MOOSE_ASSESSMENT_SHRUNK_H

#include "assessment/quiet.h"
#include "assessment/summary.h"

/* The features: the prediction less the mean of y, and the trend less its mean. A row's trend is
 * the fit of 2 sqrt(s) / mean sqrt(s), as if that were the outcome. */
enum {
    FEATURES = 2
};

/* A row's standard deviation, relative to the typical one, is base + slope . features. All is in
 * the frame's units. */
struct shrunk {
    double deviation_scale; /* 2 / mean sqrt(s) */
    double trend_mean;
    double least[FEATURES], greatest[FEATURES]; /* of the training rows' features */
    double slope[FEATURES], base;
    double level;      /* the variance of a typical row */
    double estimation; /* the variance behind the coefficients */
    double growth;     /* how far a rising slope goes on beyond the training rows */
    struct quiet quiet;
};

/* Terms that each row has, where f = (1, features), u = 2 (sqrt(s) / mean sqrt(s) - 1), and
 * d = 1 - 2h + q. They are all 0 for a row of weight 0 or leverage 1. */
enum spread_term {
    TERM_F = 0,
    TERM_U = 3,
    TERM_FREE_F = 4, /* (1 - h) f */
    TERM_D = 7,
    TERM_Q_F = 8, /* q f */
    TERM_COUNT = 11,
    TERM_COLUMNS = 12
};

struct spread_sums {
    struct range features[FEATURES];
    struct range variances, unused;   /* for extent.h, whose rows the same pass reads */
    double products[TERM_COLUMNS][4]; /* of each term with each of the first four */
    double free_products[4][4];       /* of (1 - h) f with itself: [j][i] for i <= j */
    struct quiet_sums quiet;
};

/* Once the rows' totals are known: what the pass needs. */
void moose__start_shrunk(const struct summary *summary, const struct row_totals *totals,
                         struct shrunk *shrunk);

/* A panel of training rows, for the pass. */
struct spread_rows {
    struct assessed_rows rows; /* for least squares, its two variances may be NULL */
    const double *y;           /* in the frame, where its mean is `mean` */
    const double *trend;
    const double *constant; /* z of a constant that only the trend's fit has; or zeros */
    double mean, leverage_tolerance;
    double
        own_share; /* how much of a row's own pull on the mean to take out of its first feature */
};

/* `terms` has TERM_COLUMNS spare columns. */
void moose__add_spread(const struct summary *summary, const struct shrunk *shrunk,
                       const struct spread_rows *rows, const struct panel *terms,
                       struct spread_sums *sums);

/* Fits all but the growth. Without features, `sums` may be NULL. */
void moose__finish_shrunk(const struct summary *summary, const struct spread_sums *sums,
                          struct shrunk *shrunk);

/* Sets how far the slopes go on beyond the data, given the variance of each feature. */
void moose__set_growth(const struct summary *summary, const double variances[FEATURES],
                       struct shrunk *shrunk);

/* The mean square of u, over the number of rows. */
static inline double deviation_doubt(const struct summary *summary, const struct shrunk *shrunk)
{
    const double scale = shrunk->deviation_scale;
    return (scale * scale * framed_square(summary, summary->noise) / summary->count - 4) /
           summary->count;
}

/* The same variance for every row, which is the classical estimator. */
static inline struct shrunk constant_noise(const struct summary *summary)
{
    const double variance = framed_square(summary, summary->variance);
    return (struct shrunk){.base = 1, .level = variance, .estimation = variance};
}

/* The noise of a test row of weight 1, given its prediction less the mean, and its trend. In a
 * quiet region, shrunk_quietness lowers it. */
static inline double shrunk_noise(const struct shrunk *shrunk, double signal, double trend)
{
    const double centred = trend - shrunk->trend_mean;
    const double first = at_most(at_least(signal, shrunk->least[0]), shrunk->greatest[0]);
    const double second = at_most(at_least(centred, shrunk->least[1]), shrunk->greatest[1]);
    const double within = shrunk->base + shrunk->slope[0] * first + shrunk->slope[1] * second;
    const double beyond =
        shrunk->slope[0] * (signal - first) + shrunk->slope[1] * (centred - second);
    const double deviation = at_least(within + shrunk->growth * at_least(beyond, 0), NOISE_FLOOR);
    return shrunk->level * deviation * deviation;
}

static inline double shrunk_quietness(const struct shrunk *shrunk, double trend)
{
    return quietness(&shrunk->quiet, trend / 2);
}

#endif
