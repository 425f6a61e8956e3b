/* Where the training rows lie, so that a test row beyond them can be marked (docs/projection.md).
 *
 * A row is extrapolated if its leverage exceeds that of every training row. A few training rows,
 * such as those of a rare category, could raise that limit far enough to hide anything. So those
 * that stand apart do not count, and each predictor also has bounds of its own. */
#ifndef MOOSE_ASSESSMENT_EXTENT_H
#define MOOSE_ASSESSMENT_EXTENT_H

#include "assessment/summary.h"
#include "kernels/kernels.h"
#include "passes/sweep.h"

/* Here leverage is always taken at the mean weight, so that it depends on position alone. */

/* The leverage above which a training row stands apart. */
double moose__apart_leverage(double variance_df, double rows);

/* Whether the greatest leverage is more than normal predictors would give. If not, it hides little,
 * and a fit need not look for bounds. */
bool moose__has_long_tail(const struct summary *summary);

/* Widens `variances` by the q / w of the panel's rows that do not stand apart. If the rows have no
 * variance, they are from least squares. `spare` is a column. */
void moose__widen_leverage(const struct summary *summary, const struct assessed_rows *rows,
                           double *spare, struct range *variances);

/* Takes the limit from such a range, unless that is empty. */
static inline void set_max_leverage(struct summary *summary, struct range variances)
{
    if (variances.greatest > 0) {
        summary->max_leverage = variances.greatest * mean_weight(summary);
    }
}

/* The two outermost values at each end of a predictor. */
struct extremes {
    struct range outer, inner;
};

void moose__start_extremes(struct extremes *extremes, size_t count);
/* For each column of x, over the rows of positive weight. */
void moose__track_extremes(const struct panel *x, const double *weight, struct extremes *extremes);
void moose__merge_extremes(const struct extremes *part, size_t count, struct extremes *total);

/* The values of a predictor that are not extrapolations. */
struct range moose__bounds_of(const struct extremes *extremes, double rows);
/* The same for each predictor of a sample, in its own units. */
moose_status moose__find_bounds(struct job job, const struct sample *sample, struct range *bounds);

/* The same for predictors that are the rows of a panel. */
void moose__bounds_across(const struct panel *strip, struct range *bounds);

/* marks[i] is 1 if row i of x leaves the bounds, of which there may be none, and otherwise 0. */
void moose__mark_outside(const struct panel *x, const struct range *bounds, double *marks);

static inline bool is_outside(struct range bounds, double value)
{
    return (value < bounds.least) | (value > bounds.greatest);
}

/* The leverage at weight 1 above which a row is extrapolated. A training row, seen again, must not
 * exceed its own by rounding. */
static inline double extrapolating_leverage(const struct summary *summary)
{
    return summary->max_leverage / mean_weight(summary) * (1 + 1e-9);
}

#endif
