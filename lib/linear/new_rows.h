/* What a model says about a row that it has not seen. */
#ifndef MOOSE_LINEAR_NEW_ROWS_H
#define MOOSE_LINEAR_NEW_ROWS_H

#include "assessment/shrunk.h"

#include <moose/projection.h>

moose_status moose__check_estimator(moose_estimator estimator);

/* How many times its slack a dependent column's remainder may be, in a row that has been multiplied
 * by `root` and then has |z|^2 `square`. The slack bounds the remainder's norm over the training
 * rows, so it bounds any one of them. The relation itself is no more exact, and its error grows
 * with |z|. */
static inline double estimable_reach(const moose_model *model, double root, double square)
{
    return 2 * (root * sqrt(model->summary.count / model->summary.total_weight) + sqrt(square));
}

/* Whether a whitened row, with its elements `stride` apart and |z|^2 `square`, keeps the relations
 * between dependent columns. A row of NaN does. */
bool moose__is_estimable(const moose_model *model, const double *z, size_t stride, double square);

/* Whitens the reader's test rows and fills `squares` with |z|^2. A row that is not estimable
 * becomes NaN throughout. Returns how many of those have a positive weight. */
size_t moose__whiten_new_rows(const moose_model *model, const struct reader *reader,
                              double *squares);

/* A model's constants for one estimator. */
struct estimating {
    double rohlfs; /* 1 or 0; a double so that loops over it vectorise */
    struct shrunk shrunk;
    double centre, mean, unit; /* of y; the mean is in the frame */
    double error_unit;         /* the unit, or NaN if the noise is unknown */
};

static inline struct estimating estimating_for(const moose_model *model, moose_estimator estimator)
{
    const double variance = framed_square(model, model->summary.variance);
    return (struct estimating){
        .rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS,
        .shrunk = estimator == MOOSE_ESTIMATOR_SHRUNK ? model->shrunk : constant_noise(variance),
        .centre = model->basis.frame.centre[model->basis.layout.outcome],
        .mean = framed_mean(model),
        .unit = outcome_unit(model),
        .error_unit = isnan(variance) ? NAN : outcome_unit(model)};
}

/* Below, `z_y` is the whitened row's element for y, and `form` is its noise form under Rohlfs's
 * estimator and its trend under the others. */

static inline double row_prediction(const struct estimating *e, double z_y)
{
    return e->centre - z_y * e->unit;
}

static inline double row_noise(const struct estimating *e, double z_y, double form, double weight)
{
    const double modelled = shrunk_noise(&e->shrunk, -z_y - e->mean, form);
    return (e->rohlfs != 0 ? form : modelled) / weight * e->unit * e->error_unit;
}

/* `quadratic` is z Z' diag(s) Z z' under Rohlfs's estimator, and z Z'Z z' under the others. */
static inline double row_estimation(const struct estimating *e, double quadratic)
{
    const double variance = e->rohlfs != 0 ? 1 : e->shrunk.estimation;
    return variance * at_least(quadratic, 0) * e->unit * e->error_unit;
}

/* In a quiet region the coefficients' error comes from quiet rows too, as Rohlfs's `quadratic`
 * knows. */
static inline double quiet_estimation(const struct estimating *e, double quietness,
                                      double estimation, double quadratic)
{
    return quietness * estimation +
           (1 - quietness) * at_least(quadratic, 0) * e->unit * e->error_unit;
}

#endif
