/* An outcome's least squares on a basis, which it leaves unchanged: one basis serves any number.
 *
 * Whitening a row gives it one more element, its columns times the outcome's direction. That is the
 * residual; or, with y absent, the centre of y less the prediction. */
#ifndef MOOSE_PASSES_OUTCOME_H
#define MOOSE_PASSES_OUTCOME_H

#include "passes/basis.h"

struct outcome {
    struct frame frame;                /* the basis's, and then y's own */
    double *direction, *direction_low; /* minus the coefficients in the frame, and then 1; padded */
    bool twofold;                      /* otherwise the low parts are 0 */
    bool settled;                      /* otherwise it awaits a refining pass */
    double unit;                       /* from the frame's units of y to its own */
    double rounding;                   /* the rounding error in the norm of the residuals */
    double rss;                        /* in the frame's units, to ten digits or so */
};

/* Takes the arrays of an outcome. The caller checks the arena. */
void moose__outcome_init(struct outcome *outcome, const struct layout *layout, struct arena *arena);

/* Moves the direction by the map times `effects`, which have an element for each coefficient. */
moose_status moose__move_outcome(const struct basis *basis, const double *effects,
                                 struct outcome *outcome);

/* Fills an element for each coefficient, so that y = Z effects + e without a penalty. */
moose_status moose__find_effects(const struct basis *basis, const struct outcome *outcome,
                                 double *effects);

/* Ends a pass: the first, which gave the moments, if `whitened_gram` is NULL, and otherwise one
 * that gave the upper triangle of the weighted [Z, e]'[Z, e]. Another is needed until both are
 * settled. */
moose_status moose__solve(struct job job, struct evidence evidence,
                          const struct panel *whitened_gram, struct arena *arena,
                          struct basis *basis, struct outcome *outcome);

#endif
