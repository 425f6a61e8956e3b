/* A projection from inside: per-row arrays, and mergeable sums from which every getter derives. */
#ifndef MOOSE_ASSESSMENT_PROJECTION_H
#define MOOSE_ASSESSMENT_PROJECTION_H

#include "assessment/estimator.h"
#include "assessment/extent.h"
#include "assessment/shared_errors.h"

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
    double serial; /* for forecasts, the Frobenius norm of the weighted errors' covariance */
    double novel,
        filled; /* the weighted sums of the unknowns, which are part of the estimation error */
    struct adaptive_totals adaptive;
};

struct projected_rows {
    double *predictions, *leverage, *noise, *estimation; /* each padded and aligned */
    double *bias; /* likewise; only for the adaptive estimator */
    bool *extrapolated;
};

struct moose_projection {
    struct arena arena;
    moose_estimator estimator;
    struct summary summary;
    size_t size; /* of z; 0 for a fit that has no such coordinates */
    /* One array of sums: the totals, the weighted sum of z, and that times Z'Z. */
    struct projection_totals *totals;
    double *z_sum, *z_image;
    struct shared_errors *shared; /* NULL unless the model has groups */
    size_t rows;
    struct projected_rows arrays;
    const struct residual_shape *shape; /* with the bias */
};

/* With empty sums, and `rows` to be filled. It belongs to `owner`. */
moose_status moose__projection_new(const struct summary *summary, moose_estimator estimator,
                                   size_t size, size_t rows, struct arena *owner,
                                   moose_projection **projection);

static inline size_t projection_doubles(const moose_projection *projection)
{
    return sizeof(struct projection_totals) / sizeof(double) + 2 * padded(projection->size);
}

/* The leverage that the mean test row would have at weight 1. */
double moose__mean_row_leverage(const moose_projection *projection);
/* The share of the estimation error that moves every prediction together. */
double moose__shared_estimation(const moose_projection *projection);

/* The panel in a reader's hand, whose predictions are in the projection already. A row whose
 * prediction is not finite counts as not estimable. */
struct new_rows {
    const struct reader *reader;
    const double *signal, *form, *variance, *sandwich; /* as in struct new_row */
    const double *total; /* the regression of (y - mean y)^2 in the frame, or NULL */
    double *marks;       /* from moose__mark_outside; overwritten */
    double *spare;
    const double *between; /* the part of the variance that is between groups, or NULL */
    const moose_matrix *x; /* the caller's, of which the reader may have only coordinates */
};

/* Fills the rest of the projection's arrays for them, and adds them to `totals`. */
void moose__project_rows(const moose_projection *projection, const struct estimating *estimating,
                         const struct new_rows *rows, struct projection_totals *totals);

/* The first half of that for the adaptive estimator, whose features are the reader's last spare
 * columns. */
void moose__adapt_rows(const moose_projection *projection, const struct estimating *estimating,
                       const struct new_rows *rows, struct projection_totals *totals);

/* Whether the totals are numbers, as they should be if the training variance is. */
bool moose__totals_are_finite(const moose_projection *projection,
                              const struct projection_totals *totals);

/* Makes the sweep that calls moose__project_rows, with the projection's sums as its total. */
moose_status moose__sweep_projection(struct job job, struct sweep *sweep,
                                     const struct estimating *estimating,
                                     moose_projection *projection);

/* Makes that sweep for a fit that has left in the projection's arrays each row's prediction, its
 * variance as the leverage, its form as the noise, and its sandwich as the estimation error.
 * `bounds` may be NULL. */
moose_status moose__project_arrays(struct job job, const struct sample *sample,
                                   const struct estimating *estimating, const struct range *bounds,
                                   moose_projection *projection);

#endif
