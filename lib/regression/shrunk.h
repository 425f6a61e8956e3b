/* The shrunk estimator of a row's noise, and the O(nk) pass that fits it (docs/methods.md).
 *
 * A row's standard deviation is modelled as linear in two leave-one-out features: its fitted value,
 * and the trend of |residual| in x. Each enters only as far as the data support it. The variance is
 * a polynomial in the features, so their first two moments are all that the pass must gather. */
#ifndef MOOSE_REGRESSION_SHRUNK_H
#define MOOSE_REGRESSION_SHRUNK_H

#include "numeric/sums.h"
#include "numeric/vectorised.h"
#include "regression/model.h"

/* Terms that each row has, where f = (1, features), u = 2 (sqrt(s) / mean sqrt(s) - 1), and
 * d = 1 - 2h + q. They are all 0 for a row of weight 0 or leverage 1. */
enum spread_term {
    TERM_F = 0,
    TERM_U = 3,
    TERM_FREE_F = 4, /* (1 - h) f */
    TERM_D = 7,
    TERM_Q_F = 8, /* q f */
    TERM_COUNT = 11
};

/* A stream saves this as it stands. */
struct spread_sums {
    struct range features[FEATURES], unused[SUM_RANGES - FEATURES];
    double products[12][4];     /* of each term with each of the first four */
    double free_products[4][4]; /* of (1 - h) f with itself: [j][i] for i <= j */
};

/* The fit's per-row arrays, if it has any, usually spare the pass an O(nk^2) whitening. */
moose_status moose__add_spread(struct job job, const moose_fit *fit, const struct sample *sample,
                               bool fingerprint, struct spread_sums *sums, struct tally *tally);

void moose__finish_spread(moose_model *model, const struct spread_sums *sums);

/* The same variance for every row, which is the classical estimator. */
static inline struct shrunk constant_noise(double variance)
{
    return (struct shrunk){.base = 1, .level = variance, .estimation = variance};
}

/* The noise of a test row of weight 1, given its prediction less the mean, and its trend. */
static inline double shrunk_noise(const struct shrunk *shrunk, double signal, double trend)
{
    /* No test row is trusted to be less than half as noisy as a typical one. */
    const double floor = 0.5;
    const double first = at_most(at_least(signal, shrunk->least[0]), shrunk->greatest[0]);
    const double second =
        at_most(at_least(trend - shrunk->trend_mean, shrunk->least[1]), shrunk->greatest[1]);
    const double deviation =
        at_least(shrunk->base + shrunk->slope[0] * first + shrunk->slope[1] * second, floor);
    return shrunk->level * deviation * deviation;
}

#endif
