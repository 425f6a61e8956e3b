/* What a projection reports, from its sums. */
#include "assessment/projection.h"

#include "kernels/vectorised.h"
#include "linalg/distributions.h"
#include "linalg/gsl.h"

#include <float.h>

/* A denominator of R2 below this share of the training noise is 0, to rounding. */
static const double LEAST_TOTAL = 1e-10;
/* The allowance for model error in the MSE's interval, per unit of log departure. Past the limit,
 * a factor of 20 at 95%, the training rows say nothing more by being further away. */
static const double DRIFT = 0.3;
static const double MAX_DRIFT = 1.5;
/* The dispersion of squared normal errors, which small samples underestimate. */
static const double NORMAL_DISPERSION = 2;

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

/* The leverage that the mean test row would have at weight 1. */
static double mean_row_leverage(const moose_projection *projection)
{
    const double weight = projection->totals->total_weight;
    double leverage = 0;
    for (size_t j = 0; j < projection->size; j++) {
        leverage += projection->z_sum[j] / weight * (projection->z_image[j] / weight);
    }
    return fmax(leverage, 1 / projection->summary.total_weight);
}

/* The share of the estimation error that moves every prediction together. */
static double shared_estimation(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    return fmin(1, mean_row_leverage(projection) * totals->total_weight / totals->leverage);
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
    const bool regressed = projection->estimator == MOOSE_ESTIMATOR_ROHLFS && projection->size > 0;
    const double modelled = totals->noise + fmax(0, totals->signal - totals->estimation);
    return mean_square(projection, regressed ? totals->total : modelled);
}

/* The same about their own mean, which takes up one row's worth of the noise, and is never more. */
static double centred_total(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    const double varying = totals->signal - totals->gap / totals->total_weight * totals->gap -
                           totals->estimation * (1 - shared_estimation(projection));
    const double signal = totals->count > 1 ? at_least(varying, 0) : 0;
    const double total = mean_square(projection, totals->noise * (1 - 1 / totals->count) + signal);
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
        return mean_of(projection, projection->totals->estimation) - summary->estimation / weight;
    case MOOSE_PART_NOISE_SHIFT:
        return mean_of(projection, projection->totals->noise) - summary->noise / weight;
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

const double *moose_projection_estimation(const moose_projection *projection)
{
    return projection ? projection->arrays.estimation : NULL;
}

/* How far the test rows are from the training rows, on a log scale: by their mean leverage, or by
 * the shift in their mean, which leverage dilutes when there are many columns. The usual leverage
 * is that of a left-out row of the mean leverage, which no one remote row can move. */
static double log_departure(const moose_projection *projection, double centre)
{
    const struct summary *summary = &projection->summary;
    const struct projection_totals *totals = projection->totals;
    const double leverage = totals->leverage / totals->total_weight;
    const double ratio =
        leverage * mean_weight(summary) / (summary->variance_df / summary->residual_df);
    const double shift = fmax(1, (centre - leverage / totals->count) * summary->total_weight);
    return fmax(ratio > 0 && isfinite(ratio) ? fabs(log(ratio)) : 0, log(shift) / 2);
}

/* Wilson and Hilferty's quantile of a chi-squared variable over its mean, at `z` deviations. */
static double chi_squared_ratio(double inverse_df, double z)
{
    const double variance = 2 * inverse_df / 9;
    const double root = fmax(0, 1 - variance + z * sqrt(variance));
    return root * root * root;
}

/* The logarithm of each end of the MSE's interval, over the MSE (docs/methods.md). The doubts about
 * the noise and about the coefficients add in quadrature, so that where the second is large, the
 * lower end is still the noise. The doubts that scale both then add on the log scale. */
static struct range log_interval(const moose_projection *projection, double z)
{
    const struct summary *summary = &projection->summary;
    const struct projection_totals *totals = projection->totals;
    const double sum = totals->noise + totals->estimation;
    const double noise = fmax(0, totals->noise / sum);
    const double estimation = 1 - noise;
    const double dispersion = fmax(NORMAL_DISPERSION, summary->dispersion);
    const double centre = mean_row_leverage(projection);

    /* Variances on the log scale. */
    const double level = dispersion / summary->residual_df;
    const double offset = fmax(0, centre * summary->total_weight - 1) / summary->count;
    const double slope = log1p(dispersion * offset);
    const double drift = pow(fmin(DRIFT * log_departure(projection, centre), MAX_DRIFT), 2);
    const double relative = sum * (summary->tss > 0 ? summary->count / summary->tss : 1);
    const double outcomes = dispersion * totals->squares / relative / relative;

    const double shared = shared_estimation(projection);
    const double directions = fmax(1, fmin(summary->variance_df - 1, totals->count));
    const double inverse_df = shared * shared + (1 - shared) * (1 - shared) / directions;

    const double below = hypot(noise * expm1(-z * sqrt(slope + drift + outcomes)),
                               estimation * (1 - chi_squared_ratio(inverse_df, -z)));
    const double above = hypot(noise * expm1(z * sqrt(slope)),
                               estimation * fmax(0, chi_squared_ratio(inverse_df, z) - 1));
    return (struct range){-hypot(log1p(-fmin(below, 1)), z * sqrt(level)),
                          hypot(log1p(above), z * sqrt(level + drift + outcomes))};
}

moose_status moose_projection_mse_interval(const moose_projection *projection, double level,
                                           double *lower, double *upper)
{
    REQUIRE(projection);
    REQUIRE(lower);
    REQUIRE(upper);
    TRY(moose__check_level(level));
    const double mse = moose_projection_mse(projection);
    const struct range logs =
        mse > 0 ? log_interval(projection, moose__normal_quantile(level)) : (struct range){0, 0};
    *lower = mse * exp(logs.least);
    *upper = mse * exp(logs.greatest);
    return MOOSE_OK;
}

moose_status moose_projection_intervals(const moose_projection *projection, moose_interval kind,
                                        double level, double *lower, double *upper, size_t count)
{
    REQUIRE(projection);
    if (kind != MOOSE_INTERVAL_CONFIDENCE && kind != MOOSE_INTERVAL_PREDICTION) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of interval", (int)kind);
    }
    if (projection->rows == 0) {
        return FAIL(MOOSE_ERROR_STATE, "a merged or loaded projection has no rows");
    }
    TRY(moose__check_level(level));
    TRY(moose__check_output(lower, count, projection->rows, "lower"));
    TRY(moose__check_output(upper, count, projection->rows, "upper"));

    const struct projected_rows *rows = &projection->arrays;
    const double quantile = moose__t_quantile(level, projection->summary.residual_df);
    for (size_t i = 0; i < count; i++) {
        const double noise = kind == MOOSE_INTERVAL_PREDICTION ? rows->noise[i] : 0;
        const double half_width = quantile * sqrt(noise + rows->estimation[i]);
        lower[i] = rows->predictions[i] - half_width;
        upper[i] = rows->predictions[i] + half_width;
    }
    return MOOSE_OK;
}
