/* Regions that the data show to be quieter than a noise model dares to say (docs/methods.md).
 *
 * A straight line through the standard deviation goes wrong near 0, so a model stops at a floor.
 * Below that the residuals speak for themselves: rows are binned by their trend, which is their
 * fitted standard deviation over the mean one, and each knot gets an upper bound on its variance.
 */
#ifndef MOOSE_ASSESSMENT_QUIET_H
#define MOOSE_ASSESSMENT_QUIET_H

#include "kernels/elementary.h"
#include "kernels/vectorised.h"

/* The least standard deviation that needs no evidence, relative to the typical one. */
static const double NOISE_FLOOR = 0.5;

/* They are evenly spaced over the trends from minus the floor up to, but not including, it. */
enum {
    QUIET_KNOTS = 16
};

static inline double quiet_knot(size_t knot)
{
    return NOISE_FLOOR * (2 * (double)knot / QUIET_KNOTS - 1);
}

/* The inverse of that, cut off at the first knot, where NaN goes too. */
static inline double quiet_place(double trend)
{
    return trend > -NOISE_FLOOR ? (trend / NOISE_FLOOR + 1) * QUIET_KNOTS / 2 : 0;
}

/* Each row is shared between the two knots beside it, so that nothing jumps. */
struct quiet_sums {
    double rows[QUIET_KNOTS], variances[QUIET_KNOTS];
};

/* For rows whose trend is below the floor. */
void moose__add_quiet_rows(const double *trends, const double *variances, size_t count,
                           struct quiet_sums *sums);

/* The logarithm of each knot's variance over the floor's. They rise, to at most 0. */
struct quiet {
    double logs[QUIET_KNOTS];
};

/* `typical` is the variance of a typical row, in the units of the sums. */
void moose__find_quiet(const struct quiet_sums *sums, double typical, struct quiet *quiet);

static inline bool has_quiet_region(const struct quiet *quiet)
{
    return quiet->logs[0] < 0;
}

/* What the variance of a row is multiplied by: from 0 to 1, which it is at the floor and above. */
static inline double quietness(const struct quiet *quiet, double trend)
{
    const double place = at_most(quiet_place(trend), QUIET_KNOTS);
    double logarithm = 0; /* a sum over every knot, since a look-up would not vectorise */
#pragma GCC unroll 16
    for (int knot = 0; knot < QUIET_KNOTS; knot++) {
        logarithm += at_least(1 - fabs(place - knot), 0) * quiet->logs[knot];
    }
    return plain_exp(logarithm);
}

#endif
