/* A projection from inside: per-row arrays, and mergeable sums from which every getter derives. */
#ifndef MOOSE_ASSESSMENT_PROJECTION_H
#define MOOSE_ASSESSMENT_PROJECTION_H

#include "assessment/extent.h"
#include "passes/sums.h"
#include "passes/sweep.h"

#include <moose/projection.h>

/* Over the estimable rows of positive weight, in y's own units. */
struct projection_totals {
    double count, total_weight;
    double noise, estimation; /* weighted */
    double signal;            /* weighted squares of the predictions, about the training mean */
    double total;             /* the regression of (y - mean y)^2, weighted */
    double leverage;
    double squares; /* of w (noise + estimation), relative to TSS / n */
    double negative, inestimable, extrapolated, uncounted; /* numbers of rows */
    double gap;                                            /* the weighted sum behind the signal */
    double padding[3];
};

struct projected_rows {
    double *predictions, *leverage, *noise, *estimation; /* each padded and aligned */
    bool *extrapolated;
};

struct moose_projection {
    struct arena arena;
    moose_estimator estimator;
    struct summary summary;
    uint32_t summary_flags;
    size_t size; /* of z; 0 for a fit that has no such coordinates */
    /* One array of sums: the totals, the weighted sum of z, and that times Z'Z. */
    struct projection_totals *totals;
    double *z_sum, *z_image;
    size_t rows;
    struct projected_rows arrays;
};

/* With empty sums, and `rows` to be filled; or NULL if memory is short. */
moose_projection *moose__projection_new(const struct summary *summary, uint32_t summary_flags,
                                        moose_estimator estimator, size_t size, size_t rows);

static inline size_t projection_doubles(const moose_projection *projection)
{
    return sizeof(struct projection_totals) / sizeof(double) + 2 * padded(projection->size);
}

/* Adds the reader's panel of the arrays to `totals`. `total` holds the regression of
 * (y - mean y)^2 for the panel, or is NULL. `marks` come from moose__mark_outside, and are
 * overwritten. A row whose prediction is not finite counts as not estimable. */
void moose__add_projected_rows(const moose_projection *projection, const struct reader *reader,
                               const double *total, double *marks,
                               struct projection_totals *totals);

/* Whether the totals are numbers, as they should be if the training variance is. */
bool moose__totals_are_finite(const moose_projection *projection,
                              const struct projection_totals *totals);

/* For a linear smoother, which has filled the arrays itself: sums them. `bounds` may be NULL. */
moose_status moose__sum_projection(struct job job, moose_projection *projection,
                                   const struct sample *sample, const struct range *bounds);

#endif
