/* Ridge with more columns than rows. The coefficients lie in the span of the centred rows, and
 * rotating the columns changes neither the fit nor |b|. So with X' = Q R, ridge on X is ridge on
 * R', which is square, and Q takes its coefficients back. */
#ifndef MOOSE_LINEAR_WIDE_ROTATION_H
#define MOOSE_LINEAR_WIDE_ROTATION_H

#include "linalg/qr.h"
#include "linear/wide/strips.h"
#include "passes/sweep.h"

struct rotation {
    /* The caller sets these. */
    struct arena *arena;
    const struct sample *sample;
    size_t count;           /* of its rows of positive weight */
    size_t most_columns;    /* to which Q will be applied at once */
    struct scaling scaling; /* is filled; a constant column gets unit 0 */
    struct strips copy;     /* is filled with X', scaled, unless it has no data */
    struct range *bounds;   /* likewise, with those of extent.h */

    const moose_options *options;
    moose_matrix transposed; /* X', of the rows of positive weight */
    struct layout layout;    /* of a sweep over that */
    double *y, *weights;     /* of those rows */
    double *shares;          /* of their total weight */
    struct panel design;     /* R' */
    struct panel map;        /* Q is X' times this triangle; no data if `qr` holds Q */
    struct pivoted_qr qr;
};

/* Counts the rows of positive weight, but stops at `limit`. */
size_t moose__count_rows(const struct sample *sample, size_t limit);

/* Refuses bad values of y and the weights, and a sample without `count`ed rows. */
moose_status moose__check_outcomes(const struct sample *sample, size_t count);

/* Refuses bad values anywhere in it, in a way that can be cancelled. */
moose_status moose__check_wide_values(const struct sample *sample);

/* The job, on one thread unless its passes over X' repay more. The result borrows `room`. */
struct job moose__rotating_job(struct job job, size_t count, size_t columns, moose_options *room);

/* For a sample whose outcomes are checked. */
moose_status moose__rotate(struct job job, struct rotation *rotation);

/* Sweeps over X', not yet scaled, as the predictors of a sample of its own. */
moose_status moose__sweep_strips(struct job job, const struct rotation *rotation,
                                 struct sweep sweep);

#endif
