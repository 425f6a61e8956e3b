/* Leverage and residuals of the training rows in a panel. */
#ifndef MOOSE_LINEAR_TRAINING_ROWS_H
#define MOOSE_LINEAR_TRAINING_ROWS_H

#include "linear/model.h"

/* The first of a reader's spare columns; a sweep may add its own after these. */
enum row_column {
    ROW_OUTCOME,           /* y in the frame */
    ROW_SQUARES,           /* |z|^2 */
    ROW_VARIANCE,          /* z Z'Z z' */
    ROW_RESIDUAL_VARIANCE, /* d */
    ROW_REMOTE,            /* 1 for a remote row */
    ROW_RESULTS,           /* four that stand in for a fit's arrays where there are none */
    ROW_COLUMNS = ROW_RESULTS + 4
};

/* Whitens the reader's values, and fills those columns and `arrays`, which may be NULL. Returns
 * whether any row is remote. */
bool moose__measure_rows(const moose_fit *fit, const struct reader *reader,
                         const struct row_results *arrays, struct assessed_rows *rows);

/* The leverage of a row of weight w and |z|^2 `square`. Only rounding takes it past 1. */
static inline double row_leverage(double weight, double square, double tolerance)
{
    return snapped_leverage(weight > 0 ? at_most(weight * square, 1) : 0, tolerance);
}

#endif
