/* A projection's intervals: for its MSE, and for each row. */
#include "assessment/projection.h"

#include "assessment/shared_interval.h"
#include "linalg/distributions.h"
#include "linalg/gsl.h"

/* The allowance for model error in the MSE's interval, per unit of log departure. Past the limit,
 * a factor of 20 at 95%, the training rows say nothing more by being further away. */
static const double DRIFT = 0.3;
static const double MAX_DRIFT = 1.5;
/* The dispersion of squared normal errors, which small samples underestimate. */
static const double NORMAL_DISPERSION = 2;

/* The adaptive estimator's interval, fitted to real data (docs/methods.md): a third of each
 * departure. */
static const double ADAPTIVE_DRIFT = 1.0 / 3;
static const double ADAPTIVE_LOWER_DRIFT = 0.1;
static const double ADAPTIVE_DISPERSION = 6;
static const double MAX_CHANGE = 0.5;
/* A rise over the usual error may be all mistaken, so at 95% the lower end nearly undoes it. */
static const double FALSE_RISE = 0.45;
/* In a row's interval, this share of its squared bias counts as doubt: on real data a large bias is
 * a rough one. */
static const double BIAS_DOUBT = 0.1;
/* With n - tr H under this share of n, it is mostly rounding error. The eigenvalues of I - H are
 * then taken to be so uneven that a tenth of the rows count. */
static const double LEAST_KNOWN_SHARE = 1e-12;
static const double UNKNOWN_EVENNESS = 0.56;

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

/* The degrees of freedom with which the noise is known: (sum a^2)^2 / sum a^4, for the eigenvalues
 * a of I - H. That is at least the residual df, sum a^2, and far more for a ridge that nearly
 * interpolates, whose a are all small. The fourth powers are those of lognormal a. */
static double noise_df(const struct summary *summary)
{
    if (!(summary->flags & MOOSE_FLAG_PENALISED)) {
        return summary->residual_df;
    }
    const double most = summary->count - summary->about_mean;
    const double sum = summary->count - summary->trace;
    const double evenness = sum > LEAST_KNOWN_SHARE * summary->count
                                ? fmin(sum * sum / (most * summary->residual_df), 1)
                                : UNKNOWN_EVENNESS;
    return fmax(summary->residual_df, most * pow(evenness, 4));
}

/* Wilson and Hilferty's quantile of a chi-squared variable over its mean, at `z` deviations. */
static double chi_squared_ratio(double inverse_df, double z)
{
    const double variance = 2 * inverse_df / 9;
    const double root = fmax(0, 1 - variance + z * sqrt(variance));
    return root * root * root;
}

/* Of the coefficients' real error, which is chi-squared. */
static double estimation_inverse_df(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    const double shared = moose__shared_estimation(projection);
    const double directions = fmax(1, fmin(projection->summary.variance_df - 1, totals->count));
    const double inverse_df = shared * shared + (1 - shared) * (1 - shared) / directions;
    if (!(totals->novel + totals->filled > 0)) {
        return inverse_df;
    }
    /* One new level may be behind every novel row, whereas each gap is a draw of its own. */
    const double unknown =
        fmax(totals->estimation - totals->adaptive.bias, totals->novel + totals->filled);
    const double novel = totals->novel / unknown;
    const double filled = totals->filled / unknown;
    const double rest = 1 - novel - filled;
    return rest * rest * inverse_df + novel * novel + filled * filled / totals->count;
}

/* The inverse of the number of equally noisy rows that the test rows are worth. */
static double inverse_rows(const moose_projection *projection)
{
    const struct summary *summary = &projection->summary;
    const struct projection_totals *totals = projection->totals;
    const double relative = (totals->noise + totals->estimation) *
                            (summary->tss > 0 ? summary->count / summary->tss : 1);
    return totals->squares / relative / relative;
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
    const double centre = moose__mean_row_leverage(projection);

    /* Variances on the log scale. */
    const double level = dispersion / noise_df(summary);
    const double offset = fmax(0, centre * summary->total_weight - 1) / summary->count;
    const double slope = log1p(dispersion * offset);
    const double drift = pow(fmin(DRIFT * log_departure(projection, centre), MAX_DRIFT), 2);
    const double outcomes = dispersion * inverse_rows(projection);

    const double inverse_df = estimation_inverse_df(projection);

    const double below = hypot(noise * expm1(-z * sqrt(slope + drift + outcomes)),
                               estimation * (1 - chi_squared_ratio(inverse_df, -z)));
    const double above = hypot(noise * expm1(z * sqrt(slope)),
                               estimation * fmax(0, chi_squared_ratio(inverse_df, z) - 1));
    return (struct range){-hypot(log1p(-fmin(below, 1)), z * sqrt(level)),
                          hypot(log1p(above), z * sqrt(level + drift + outcomes))};
}

/* Forecast errors move together, so their MSE is chi-squared on a few degrees of freedom. So is the
 * training rows' evidence of how far they wander. */
static struct range serial_log_interval(const moose_projection *projection, double z)
{
    const struct summary *summary = &projection->summary;
    const struct projection_totals *totals = projection->totals;
    const double inverse_df =
        pow(fmin(1, totals->serial / (totals->noise + totals->estimation)), 2);
    const double dispersion = fmax(NORMAL_DISPERSION, summary->dispersion);
    const double level = z * sqrt(dispersion * inverse_df * totals->count / summary->residual_df);
    const double chance = inverse_df * dispersion / NORMAL_DISPERSION;
    return (struct range){-hypot(log(chi_squared_ratio(chance, -z)), level),
                          hypot(log(fmax(1, chi_squared_ratio(fmin(chance, 1), z))), level)};
}

static struct range adaptive_log_interval(const moose_projection *projection, double z)
{
    const struct summary *summary = &projection->summary;
    const struct projection_totals *totals = projection->totals;
    const double known = totals->noise + totals->adaptive.bias;
    const double unknown = 1 - known / (totals->noise + totals->estimation);
    const double dispersion = ADAPTIVE_DISPERSION * fmax(NORMAL_DISPERSION, summary->dispersion);
    const double chance =
        ADAPTIVE_DRIFT * log1p(dispersion * (1 / noise_df(summary) + inverse_rows(projection)));
    const double rise = log(known / totals->count / (summary->noise / summary->count));
    const double change = fmin(ADAPTIVE_DRIFT * fabs(rise), MAX_CHANGE);
    const double fall = fmax(change, FALSE_RISE * rise);
    double shift = 0;
    for (size_t j = 0; j <= MOST_PICKED; j++) {
        shift = fmax(shift, fabs(totals->adaptive.means[j]) / totals->total_weight);
    }
    shift = sqrt(log1p(shift * shift));
    const double inverse_df = estimation_inverse_df(projection);
    return (struct range){log1p(unknown * (chi_squared_ratio(inverse_df, -z) - 1)) -
                              z * sqrt(chance + fall * fall + pow(ADAPTIVE_LOWER_DRIFT * shift, 2)),
                          hypot(z * sqrt(chance + change * change + pow(ADAPTIVE_DRIFT * shift, 2)),
                                log1p(unknown * fmax(0, chi_squared_ratio(inverse_df, z) - 1)))};
}

static struct range any_log_interval(const moose_projection *projection, double level)
{
    if (projection->shared != NULL) {
        const double drift = fmin(DRIFT * moose__shared_departure(projection), MAX_DRIFT);
        const double dispersion = fmax(NORMAL_DISPERSION, projection->summary.dispersion);
        return moose__shared_interval(projection, level, dispersion, drift * drift);
    }
    const double z = moose__normal_quantile(level);
    if (projection->estimator == MOOSE_ESTIMATOR_ADAPTIVE) {
        return adaptive_log_interval(projection, z);
    }
    return projection->totals->serial > 0 ? serial_log_interval(projection, z)
                                          : log_interval(projection, z);
}

moose_status moose_projection_mse_interval(const moose_projection *projection, double level,
                                           double *lower, double *upper)
{
    REQUIRE(projection);
    REQUIRE(lower);
    REQUIRE(upper);
    TRY(moose__check_level(level));
    const double mse = moose_projection_mse(projection);
    const struct range logs = mse > 0 ? any_log_interval(projection, level) : (struct range){0, 0};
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
    const double df = noise_df(&projection->summary);
    const double quantile = moose__t_quantile(level, df);
    const struct range z = projection->shape ? moose__shape_interval(projection->shape, level, df)
                                             : (struct range){-quantile, quantile};
    const double fitting =
        projection->shared ? moose__t_quantile(level, moose__shared_df(projection)) : quantile;
    const double middle = (z.greatest + z.least) / 2;
    const double half = (z.greatest - z.least) / 2;
    for (size_t i = 0; i < count; i++) {
        const double noise = kind == MOOSE_INTERVAL_PREDICTION ? rows->noise[i] : 0;
        const double bias = rows->bias ? rows->bias[i] : 0;
        const double unknown = rows->estimation[i] - (1 - BIAS_DOUBT) * bias * bias;
        const double centre =
            rows->predictions[i] + bias + (middle != 0 ? middle * sqrt(noise) : 0);
        const double half_width = sqrt(half * half * noise + fitting * fitting * unknown);
        lower[i] = centre - half_width;
        upper[i] = centre + half_width;
    }
    return MOOSE_OK;
}
