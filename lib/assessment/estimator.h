/* From what a fit says about a new row to its projected error, under each estimator. */
#ifndef MOOSE_ASSESSMENT_ESTIMATOR_H
#define MOOSE_ASSESSMENT_ESTIMATOR_H

#include "assessment/adaptive/adaptive.h"
#include "assessment/shrunk.h"

#include <moose/projection.h>

#include <float.h>

moose_status moose__check_estimator(moose_estimator estimator);

/* For each of a table's rows, the squared error that a fit could not learn, in y's frame. */
struct unknowns {
    double *novel;        /* from new levels and the like, which many rows may share */
    const double *filled; /* from values that are missing */
    double typical;       /* for a row that is not estimable, unless it has some already */
};

/* Any unknown is at least this, so that it marks its row even if it costs nothing. */
static const double ONLY_MARKED = DBL_MIN;

static inline bool has_unknowns(const struct unknowns *unknowns, size_t row)
{
    return unknowns->novel[row] + unknowns->filled[row] > 0;
}

static inline double without_marks(double error)
{
    return error > MAX_COLUMNS * 2 * ONLY_MARKED ? error : 0;
}

/* A fit's constants for one estimator. */
struct estimating {
    double rohlfs; /* 1 or 0; a double so that loops over it vectorise */
    struct shrunk shrunk;
    const struct adaptive *adaptive; /* only for that estimator; borrowed */
    double mean_weight;
    double unit, error_unit;         /* of y; the second is NaN if the noise is unknown */
    const struct unknowns *unknowns; /* borrowed; NULL but for a table */
};

static inline struct estimating estimating_for(const struct summary *summary,
                                               const struct shrunk *shrunk,
                                               const struct adaptive *adaptive,
                                               moose_estimator estimator)
{
    struct estimating e = {.rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS,
                           .shrunk = estimator == MOOSE_ESTIMATOR_SHRUNK ? *shrunk
                                                                         : constant_noise(summary),
                           .adaptive = estimator == MOOSE_ESTIMATOR_ADAPTIVE ? adaptive : NULL,
                           .mean_weight = mean_weight(summary),
                           .unit = summary->unit,
                           .error_unit = isnan(summary->variance) ? NAN : summary->unit};
    e.shrunk.estimation = e.adaptive ? adaptive->mean_noise * e.mean_weight : e.shrunk.estimation;
    return e;
}

static inline bool needs_sandwich(const struct estimating *e)
{
    return e->rohlfs != 0 || has_quiet_region(&e->shrunk.quiet);
}

/* A new row whose prediction has the weights l_i on the training y, in the frame's units. */
struct new_row {
    double signal;   /* its prediction, less the mean of y */
    double form;     /* sum l_i s_i under Rohlfs's estimator, and its trend under the shrunk one */
    double variance; /* sum l_i^2 / w_i */
    double sandwich; /* sum l_i^2 s_i / w_i, if that is needed */
};

/* These two are in y's own units. `quiet` is the row's quietness, which is usually 1. */

static inline double row_noise(const struct estimating *e, struct new_row row, double quiet,
                               double weight)
{
    const double modelled = quiet * shrunk_noise(&e->shrunk, row.signal, row.form);
    return (e->rohlfs != 0 ? row.form : modelled) / weight * e->unit * e->error_unit;
}

/* In a quiet region the coefficients' error comes from quiet rows too, as the sandwich knows. */
static inline double row_estimation(const struct estimating *e, struct new_row row, double quiet)
{
    const double sandwich = at_least(row.sandwich, 0);
    const double plain = e->shrunk.estimation * at_least(row.variance, 0);
    const double modelled = quiet < 1 ? quiet * plain + (1 - quiet) * sandwich : plain;
    return (e->rohlfs != 0 ? sandwich : modelled) * e->unit * e->error_unit;
}

/* A row under the adaptive estimator, in y's own units. The estimation error includes the other
 * two. */
struct adapted_row {
    double noise, estimation, bias, doubt;
};

/* From the columns that moose__evaluate_adaptive sets, and the row's variance as in struct new_row.
 * The part of that which is `between` groups is no smaller where the rows are quiet. */
static inline struct adapted_row adapted_row(const struct estimating *e, double bias, double noise,
                                             double doubt, double quiet, double variance,
                                             double between, double weight)
{
    const double fitting = e->shrunk.estimation * quiet * at_least(variance, 0) +
                           e->shrunk.estimation * (1 - quiet) * between;
    return (struct adapted_row){noise * (e->mean_weight / weight) * e->unit * e->error_unit,
                                (fitting + doubt + bias * bias) * e->unit * e->error_unit,
                                bias * e->error_unit, doubt * e->unit * e->error_unit};
}

#endif
