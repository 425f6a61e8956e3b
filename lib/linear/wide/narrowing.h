/* A model of wide data is fitted in a few coordinates, no more than it has rows, and its basis, its
 * forms and its outcome all speak of those. A narrowing takes a row of x to them.
 *
 * Under a penalty they are the row's place in the span of the training rows (rotation.h). What lies
 * outside has no covariance with any training row, so it moves neither a prediction nor its error.
 *
 * Without one they are the kept columns, and one more that is 0 in the training rows, and so
 * dependent. There a new row has the most by which it breaks any dependent column's relation, in
 * units of that one's rounding error: so the model's usual test finds whether it is estimable. */
#ifndef MOOSE_LINEAR_WIDE_NARROWING_H
#define MOOSE_LINEAR_WIDE_NARROWING_H

#include "base/job.h"
#include "linear/wide/strips.h"

struct narrowing {
    struct arena arena;
    size_t predictors; /* of x */
    size_t rank;       /* of x's design */
    uint8_t *role;     /* of each predictor */
    struct scaling scaling;
    struct range *bounds; /* in the predictors' own units, or NULL */
    /* A row for each predictor, and a column for each coordinate. Under a penalty, Q is this times
     * the map. Without one, a scaled predictor's remainder is itself plus its row times the scaled
     * kept columns and 1. */
    struct strips rows;

    /* Only under a penalty. */
    struct panel map;
    double at_means;               /* the prediction where every coordinate is 0 */
    double spare_df;               /* n - tr H, whose digits that subtraction may lose */
    struct unfound_errors *errors; /* see loadings.h */

    /* Only without one. */
    size_t *kept;       /* a predictor for each coordinate but the last */
    double *strictness; /* 1 over each remainder's rounding error; 0 if it sets no condition */
};

static inline bool is_rotated(const struct narrowing *narrowing)
{
    return narrowing != NULL && narrowing->kept == NULL;
}

/* With its roles and its scaling. It belongs to `owner`. */
moose_status moose__narrowing_new(size_t predictors, struct arena *owner,
                                  struct narrowing **narrowing);

/* Gives a sample, which has no index, its coordinates in place of its x, and refuses bad values in
 * rows of positive weight. Takes the start of the job. Unless it is NULL, `*outside` gets 1 for
 * each row that leaves the bounds, and is padded. All of this does nothing for a NULL narrowing. */
moose_status moose__narrow(struct job *job, const struct narrowing *narrowing, struct arena *arena,
                           struct sample *sample, double **outside);

/* Fills the column-major coordinates of `count` rows of x from `first`, at those same rows. A row's
 * are not all finite if it is not. `outside` may be NULL. */
moose_status moose__find_coordinates(struct job job, const struct narrowing *narrowing,
                                     const moose_matrix *x, size_t first, size_t count,
                                     double *coordinates, double *outside);

/* Predicts from a rotation's slopes alone. */
moose_status moose__predict_wide(struct job job, const struct narrowing *narrowing,
                                 const double *slopes, const struct sample *sample,
                                 double *predictions);

#endif
