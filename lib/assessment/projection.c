/* What a projection reports, from its sums. */
#include "assessment/projection.h"

#include "kernels/vectorised.h"

#include <float.h>

/* A denominator of R2 below this share of the training noise is 0, to rounding. */
static const double LEAST_TOTAL = 1e-10;

/* The squared error of what the model leaves out, whose sign is not known. */
static double doubt(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    return projection->estimator == MOOSE_ESTIMATOR_ADAPTIVE ? totals->adaptive.doubt
                                                             : totals->novel + totals->filled;
}

/* The estimation error that is neither bias nor the doubt about it. */
static double fitting_error(const moose_projection *projection)
{
    return projection->totals->estimation - projection->totals->adaptive.bias - doubt(projection);
}

static bool has_pooled_effects(const moose_projection *projection)
{
    return projection->shared != NULL && projection->shared->doubts.pooled != 0;
}

/* The part of the fitting error that pooled effects have of their own, and which outcomes thus have
 * beyond their predictions: in all, or else about its mean over the rows. */
static double effects_error(const moose_projection *projection, bool centred)
{
    const struct shared_errors *shared = projection->shared;
    if (!has_pooled_effects(projection)) {
        return 0;
    }
    const double common = centred ? shared->all.mean_own / projection->totals->total_weight : 0;
    return projection->summary.variance * fmax(shared->all.own - common, 0);
}

static double mean_of(const moose_projection *projection, double sum)
{
    return projection->totals->inestimable > 0 ? NAN : sum / projection->totals->total_weight;
}

/* Even where it is negative, unless only rounding error made it so. */
static double signed_mse(const moose_projection *projection)
{
    const double mse =
        mean_of(projection, projection->totals->noise + projection->totals->estimation);
    return mse < 0 && projection->summary.flags & MOOSE_FLAG_PERFECT_FIT ? 0 : mse;
}

double moose__mean_row_leverage(const moose_projection *projection)
{
    const double weight = projection->totals->total_weight;
    double leverage = projection->shared ? projection->shared->all.mean_own / weight / weight : 0;
    for (size_t j = 0; j < projection->size; j++) {
        leverage += projection->z_sum[j] / weight * (projection->z_image[j] / weight);
    }
    return fmax(leverage, 1 / projection->summary.total_weight);
}

double moose__shared_estimation(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    return fmin(1, moose__mean_row_leverage(projection) * totals->total_weight / totals->leverage);
}

/* The mean of a sum of the test outcomes' squares, which is 0 if that is only rounding error. */
static double mean_square(const moose_projection *projection, double total)
{
    const struct summary *summary = &projection->summary;
    const struct projection_totals *totals = projection->totals;
    const double rounding = DBL_EPSILON * summary->mean;
    const double least = LEAST_TOTAL * summary->variance * totals->count +
                         rounding * rounding * totals->total_weight;
    return mean_of(projection, fabs(total) < least ? 0 : total);
}

/* The mean square of the test outcomes about the training mean. */
static double projected_total(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    const bool regressed = projection->estimator == MOOSE_ESTIMATOR_ROHLFS &&
                           projection->size > 0 && !has_pooled_effects(projection);
    const double effects = effects_error(projection, false);
    const double modelled = totals->noise + doubt(projection) + effects +
                            fmax(0, totals->signal - fitting_error(projection) + effects);
    return mean_square(projection, regressed ? totals->total : modelled);
}

/* The same about their own mean, which takes up one row's worth of the noise, and is never more. */
static double centred_total(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    const double effects = effects_error(projection, true);
    const double varying = totals->signal - totals->gap / totals->total_weight * totals->gap -
                           fitting_error(projection) * (1 - moose__shared_estimation(projection));
    const double signal = totals->count > 1 ? effects + at_least(varying + effects, 0) : 0;
    const double total = mean_square(
        projection, (totals->noise + totals->filled) * (1 - 1 / totals->count) + signal);
    return at_most(total, projected_total(projection));
}

uint32_t moose_projection_flags(const moose_projection *projection)
{
    if (projection == NULL) {
        return 0;
    }
    return (projection->summary.flags & MOOSE_FLAG_NO_RESIDUAL_DF) |
           (isnan(mean_of(projection, 0)) ? MOOSE_FLAG_NOT_ESTIMABLE : 0U) |
           (projection->totals->uncounted > 0 ? MOOSE_FLAG_ZERO_WEIGHTS : 0U) |
           (signed_mse(projection) < 0 ? MOOSE_FLAG_NEGATIVE_MSE : 0U) |
           (projected_total(projection) <= 0 ? MOOSE_FLAG_CONSTANT_OUTCOME : 0U);
}

moose_estimator moose_projection_estimator(const moose_projection *projection)
{
    return projection ? projection->estimator : 0;
}

double moose_projection_mse(const moose_projection *projection)
{
    return projection && signed_mse(projection) >= 0 ? signed_mse(projection) : NAN;
}

double moose_projection_mae(const moose_projection *projection)
{
    return moose_projection_estimator(projection) == MOOSE_ESTIMATOR_ADAPTIVE
               ? mean_of(projection, projection->totals->adaptive.absolute)
               : NAN;
}

double moose_projection_r2(const moose_projection *projection)
{
    const double total = projection ? projected_total(projection) : NAN;
    return total > 0 ? 1 - moose_projection_mse(projection) / total : NAN;
}

double moose_projection_test_r2(const moose_projection *projection)
{
    const double total = projection ? centred_total(projection) : NAN;
    return total > 0 ? 1 - moose_projection_mse(projection) / total : NAN;
}

double moose_projection_part(const moose_projection *projection, moose_part part)
{
    if (projection == NULL) {
        return NAN;
    }
    const struct summary *summary = &projection->summary;
    const double weight = summary->total_weight;
    switch (part) {
    case MOOSE_PART_TRAINING:
        return summary->rss / weight;
    case MOOSE_PART_FORBIDDEN_KNOWLEDGE:
        return 2 * (summary->seen_noise / weight);
    case MOOSE_PART_SPECIALIZED_TRAINING:
        return mean_of(projection,
                       projection->totals->estimation - projection->totals->adaptive.bias) -
               summary->estimation / weight;
    case MOOSE_PART_NOISE_SHIFT:
        return mean_of(projection, projection->totals->noise) - summary->noise / weight;
    case MOOSE_PART_BIAS:
        return mean_of(projection, projection->totals->adaptive.bias);
    }
    return NAN;
}

size_t moose_projection_observations(const moose_projection *projection)
{
    return projection ? (size_t)(projection->totals->count + projection->totals->inestimable) : 0;
}

size_t moose_projection_negative_rows(const moose_projection *projection)
{
    return projection ? (size_t)projection->totals->negative : 0;
}

size_t moose_projection_inestimable_rows(const moose_projection *projection)
{
    return projection ? (size_t)projection->totals->inestimable : 0;
}

size_t moose_projection_extrapolated_rows(const moose_projection *projection)
{
    return projection ? (size_t)projection->totals->extrapolated : 0;
}

size_t moose_projection_rows(const moose_projection *projection)
{
    return projection ? projection->rows : 0;
}

const double *moose_projection_predictions(const moose_projection *projection)
{
    return projection ? projection->arrays.predictions : NULL;
}

const double *moose_projection_leverage(const moose_projection *projection)
{
    return projection ? projection->arrays.leverage : NULL;
}

const double *moose_projection_noise(const moose_projection *projection)
{
    return projection ? projection->arrays.noise : NULL;
}

const bool *moose_projection_extrapolated(const moose_projection *projection)
{
    return projection ? projection->arrays.extrapolated : NULL;
}

const double *moose_projection_bias(const moose_projection *projection)
{
    return projection ? projection->arrays.bias : NULL;
}

const double *moose_projection_estimation(const moose_projection *projection)
{
    return projection ? projection->arrays.estimation : NULL;
}
