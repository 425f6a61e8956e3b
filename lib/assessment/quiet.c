#include "assessment/quiet.h"

#include <float.h>
#include <math.h>

/* Fewer residuals than this can all be small by chance. */
static const double LEAST_ROWS = 20;

void moose__add_quiet_rows(const double *trends, const double *variances, size_t count,
                           struct quiet_sums *sums)
{
    for (size_t i = 0; i < count; i++) {
        const double place = quiet_place(trends[i]);
        const int knot = (int)at_most(place, QUIET_KNOTS - 1);
        const double share = place - knot;
        sums->rows[knot] += 1 - share;
        sums->variances[knot] += (1 - share) * variances[i];
        if (knot + 1 < QUIET_KNOTS) {
            sums->rows[knot + 1] += share;
            sums->variances[knot + 1] += share * variances[i];
        }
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
