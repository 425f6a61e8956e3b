/* The shrunk estimator of a row's noise, and the O(nk) pass that fits it (docs/methods.md).
 *
 * A row's standard deviation is modelled as linear in two leave-one-out features: its fitted value,
 * and the trend of |residual| in x. Each enters only as far as the data support it. The variance is
 * a polynomial in the features, so their first two moments are all that the pass must gather. */
#ifndef MOOSE_ASSESSMENT_SHRUNK_H
#define MOOSE_ASSESSMENT_SHRUNK_H

#include "kernels/vectorised.h"
#include "linear/model.h"
#include "passes/sums.h"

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

struct spread_sums {
    struct range features[FEATURES];
    struct range variances, unused; /* q / w, of the rows that do not stand apart */
    double products[12][4];         /* of each term with each of the first four */
    double free_products[4][4];     /* of (1 - h) f with itself: [j][i] for i <= j */
    struct quiet_sums quiet;
    struct extremes extremes[]; /* of each predictor, if the model is to have bounds */
};

static inline size_t spread_doubles(const struct layout *layout)
{
    return (sizeof(struct spread_sums) + layout->predictors * sizeof(struct extremes)) /
           sizeof(double);
}

void moose__start_spread(const struct layout *layout, struct spread_sums *sums);
void moose__merge_spread(const struct layout *layout, const struct spread_sums *part,
                         struct spread_sums *total);

/* The fit's per-row arrays, if it has any, usually spare the pass an O(nk^2) whitening. */
moose_status moose__add_spread(struct job job, const moose_fit *fit, const struct sample *sample,
                               bool fingerprint, struct spread_sums *sums, struct tally *tally);

void moose__finish_spread(moose_model *model, const struct spread_sums *sums);

/* Sets how far the slopes go on beyond the data, from the rest of the model. */
void moose__set_growth(moose_model *model);

/* The mean square of u. */
static inline double deviation_dispersion(const moose_model *model)
{
    const double scale = model->shrunk.deviation_scale;
    return scale * scale * framed_square(model, model->summary.noise) / model->summary.count - 4;
}

/* The same variance for every row, which is the classical estimator. */
static inline struct shrunk constant_noise(double variance)
{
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
    return has_quiet_region(&shrunk->quiet) ? moose__quietness(&shrunk->quiet, trend / 2) : 1;
}

#endif
