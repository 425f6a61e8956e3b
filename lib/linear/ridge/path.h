/* A ridge path from inside.
 *
 * Least squares gives orthonormal coordinates z. Among them lie directions in which the penalty is
 * a sum of squares too, and ridge shrinks each of those by 1 / (1 + penalty * stiffness^2). */
#ifndef MOOSE_LINEAR_RIDGE_PATH_H
#define MOOSE_LINEAR_RIDGE_PATH_H

#include "linear/fitter.h"

#include <moose/ridge.h>

enum {
    DF_KINDS = MOOSE_DF_RESIDUAL_APPROXIMATE
};

struct moose_ridge_path {
    struct arena arena;
    uint32_t flags;
    size_t count, size;
    bool intercept, standardise;
    double *penalty_matrix; /* or NULL */
    double *penalties, *coefficients, *rss, *press, *gcv;
    double *df[DF_KINDS];
    size_t rank, penalised; /* counts of directions; the penalised ones come first */
    double *stiffness;      /* decreasing */
};

struct directions {
    size_t penalised;
    double *stiffness;
    const double *norms;   /* of the predictors, in the frame */
    const double *units;   /* the diagonal of the penalty's root, or NULL under a penalty matrix */
    struct panel rotation; /* from z to the directions: a row a coefficient, and rank columns */
    struct panel loadings; /* from the directions to the slopes, in the frame's units */
};

/* For an unpenalised fitter whose basis is settled. The stiffness goes in `kept`. */
moose_status moose__ridge_directions(const struct fitter *fitter, const struct penalty *penalty,
                                     struct job job, struct arena *arena, struct arena *kept,
                                     struct directions *directions);

/* Fills a path whose arrays are taken, choosing the penalties if `automatic`. */
moose_status moose__fill_ridge_path(moose_ridge_path *path, const struct sample *sample,
                                    bool automatic, struct job job, double *coefficients);

/* The same, without a penalty matrix, in time that is linear in the columns. */
moose_status moose__fill_wide_ridge_path(moose_ridge_path *path, const struct sample *sample,
                                         size_t count, bool automatic, struct job job);

/* The share of a direction that a penalty leaves, and the share that it takes. Each is accurate
 * when it is small. */
static inline double share_left(double stiffness, double penalty)
{
    const double root = sqrt(penalty) * stiffness;
    return 1 / (1 + root * root);
}

static inline double share_taken(double stiffness, double penalty)
{
    const double root = sqrt(penalty) * stiffness;
    return 1 / (1 + 1 / (root * root));
}

#endif
