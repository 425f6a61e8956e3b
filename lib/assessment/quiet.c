#include "assessment/quiet.h"

#include <float.h>
#include <math.h>

/* Fewer residuals than this can all be small by chance. */
static const double LEAST_ROWS = 20;

/* Returns the knot at or below a trend that is under the floor, and sets the share of the next. */
static size_t locate(double trend, double *share)
{
    const double place = trend > -NOISE_FLOOR ? (trend / NOISE_FLOOR + 1) * QUIET_KNOTS / 2 : 0;
    const size_t knot = place < QUIET_KNOTS ? (size_t)place : QUIET_KNOTS - 1;
    *share = place - (double)knot;
    return knot;
}

void moose__add_quiet_row(struct quiet_sums *sums, double trend, double variance)
{
    double share = 0;
    const size_t knot = locate(trend, &share);
    sums->rows[knot] += 1 - share;
    sums->variances[knot] += (1 - share) * variance;
    if (knot + 1 < QUIET_KNOTS) {
        sums->rows[knot + 1] += share;
        sums->variances[knot + 1] += share * variance;
    }
}

/* Noise rises with the trend, so the mean over any run of knots bounds that at its first. The bound
 * is one standard error of a variance above the mean. */
static double least_bound(const struct quiet_sums *sums, size_t first)
{
    double bound = INFINITY;
    double rows = 0;
    double total = 0;
    for (size_t knot = first; knot < QUIET_KNOTS; knot++) {
        rows += sums->rows[knot];
        total += sums->variances[knot];
        if (rows >= LEAST_ROWS) {
            bound = fmin(bound, total / rows / (1 - sqrt(2 / rows)));
        }
    }
    return bound;
}

void moose__find_quiet(const struct quiet_sums *sums, double typical, struct quiet *quiet)
{
    double share = DBL_EPSILON; /* a region without noise still gets a positive error */
    for (size_t knot = 0; knot < QUIET_KNOTS; knot++) {
        share = fmax(share, least_bound(sums, knot) / (typical * NOISE_FLOOR * NOISE_FLOOR));
        quiet->logs[knot] = share < 1 ? log(share) : 0;
    }
}

double moose__quietness(const struct quiet *quiet, double trend)
{
    if (!(trend < NOISE_FLOOR)) {
        return 1;
    }
    double share = 0;
    const size_t knot = locate(trend, &share);
    const double next = knot + 1 < QUIET_KNOTS ? quiet->logs[knot + 1] : 0;
    return exp((1 - share) * quiet->logs[knot] + share * next);
}
