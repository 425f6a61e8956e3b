/* Where a regression's columns stand in a panel, and in what units.
 *
 *     with an intercept      1, x..., y
 *     without one            x..., 1, y
 *
 * So the design always comes first. Without an intercept the constant is still needed, for means
 * and for the regression of the noise, and follows the design so as to leave the fit alone. */
#ifndef MOOSE_PASSES_LAYOUT_H
#define MOOSE_PASSES_LAYOUT_H

#include "kernels/panel.h"

struct layout {
    bool intercept;
    size_t predictors;
    size_t first;             /* the first predictor's column */
    size_t size;              /* of the design: the number of coefficients */
    size_t width;             /* of a basis: the predictors and the constant */
    size_t constant, outcome; /* their columns */
    size_t cols;
};

static inline struct layout layout_of(size_t predictors, bool intercept)
{
    return (struct layout){.intercept = intercept,
                           .predictors = predictors,
                           .first = intercept,
                           .size = predictors + intercept,
                           .width = predictors + 1,
                           .constant = intercept ? 0 : predictors,
                           .outcome = predictors + 1,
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
