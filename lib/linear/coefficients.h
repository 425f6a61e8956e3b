/* From whitened coordinates back to the caller's coefficients.
 *
 * A change t in the coefficients of z changes coefficient i by unit_i * (C t)_i, where the loadings
 * C are the map T with the intercept's row replaced by z at the origin. */
#ifndef MOOSE_LINEAR_COEFFICIENTS_H
#define MOOSE_LINEAR_COEFFICIENTS_H

#include "linear/model.h"

/* A row for each coefficient and a column for each element of z, with zeros for dependent columns;
 * no data if the arena has failed. */
struct panel moose__take_loadings(const moose_model *model, struct arena *arena);
double moose__coefficient_unit(const moose_model *model, size_t i);

/* Fills the k coefficients, each moved by its correction in the frame unless those are NULL. */
moose_status moose__read_coefficients(const struct basis *basis, const struct outcome *outcome,
                                      const double *corrections, double *coefficients);

/* Sets the coefficients and their standard errors, once the training sums are known. `gradient` is
 * Z'e, which rounding leaves not quite 0; or NULL. */
moose_status moose__set_coefficients(moose_model *model, const double *gradient);

/* out = C M C', for a symmetric M whose upper triangle is `middle`. */
moose_status moose__sandwich(const struct panel *loadings, const struct panel *middle,
                             const struct panel *out);

/* Refuses a k-by-k covariance unless it fits both the caller's array and the memory. */
moose_status moose__check_covariance(const double *covariance, size_t count, size_t size);

/* Applies the k `units` to such a matrix, for the caller. A unit of NaN marks a dependent column.
 */
moose_status moose__publish_covariance(const struct panel *sandwich, const double *units,
                                       double *covariance);

/* The covariance for which moose__sandwich takes `middle`, times `factor`, into the caller's array.
 */
moose_status moose__covariance(const moose_model *model, const struct panel *middle, double factor,
                               double *covariance);

/* The degrees of freedom of a coefficient's classical standard error. NaN under a penalty. */
static inline double coefficient_df(const moose_model *model, size_t j)
{
    const double df = model->grouping ? model->grouping->testing_df[j] : model->summary.residual_df;
    return is_penalised(&model->basis) ? NAN : df;
}

#endif
