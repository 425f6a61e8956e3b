/* Searches for columns. Each continues an elimination of the factor's columns, whose triangle holds
 * the forced ones and whose others are free. They take or leave a block as a whole. */
#ifndef MOOSE_SELECTION_STRATEGIES_H
#define MOOSE_SELECTION_STRATEGIES_H

#include "selection/records.h"
#include "selection/traits.h"

#include <math.h>

/* Gains closer than this, relatively, differ by rounding, and the leftmost column is preferred. */
static const double TIED_GAINS = 1e-11;

static inline bool wins(double value, size_t column, double best, size_t best_column)
{
    return fabs(value - best) <= TIED_GAINS * fabs(best) ? column < best_column : value > best;
}

/* Adds to the triangle the block that lowers the RSS most for each coefficient, while one fits
 * within `most` more columns. */
moose_status moose__step_forward(struct job job, struct elimination *elimination,
                                 const struct traits *traits, size_t most);

/* Lists a column of each block that adds to those on its left, so that dropping the last always
 * raises the RSS least for each coefficient. `order` has room for the free columns. */
moose_status moose__step_backward(struct job job, struct elimination *elimination,
                                  struct traits *traits, size_t *order, size_t *count);

moose_status moose__best_subsets(struct job job, struct elimination *elimination,
                                 struct traits *traits, const struct goal *goal,
                                 struct arena *arena, struct records *records);

#endif
