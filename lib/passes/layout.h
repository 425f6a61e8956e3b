/* Where a regression's columns stand in a panel, and in what units.
 *
 *     with an intercept      1, x..., y
 *     without one            x..., y, 1
 *
 * So the design is always the columns before y. Without an intercept the constant is still needed,
 * for means and for the regression of the noise, and comes last so as to leave the fit alone. */
#ifndef MOOSE_PASSES_LAYOUT_H
#define MOOSE_PASSES_LAYOUT_H

#include "kernels/panel.h"

struct layout {
    bool intercept;
    size_t predictors;
    size_t first;   /* the first predictor's column */
    size_t outcome; /* y's column, and so the number of coefficients */
    size_t constant;
    size_t cols;
};

static inline struct layout layout_of(size_t predictors, bool intercept)
{
    return (struct layout){.intercept = intercept,
                           .predictors = predictors,
                           .first = intercept,
                           .outcome = predictors + intercept,
                           .constant = intercept ? 0 : predictors + 1,
                           .cols = predictors + 2};
}

/* A panel holds (value - centre) * scale. Scales are powers of two, so they round nothing, and keep
 * squares in range. The constant's centre is 0. */
struct frame {
    double *centre, *scale;
};

static inline struct frame take_frame(struct arena *arena, size_t cols)
{
    double *both = TAKE(arena, double, 2 * padded(cols));
    return (struct frame){both, both ? both + padded(cols) : NULL};
}

#endif
