/* Leverage and residuals of the training rows in a panel. */
#ifndef MOOSE_LINEAR_TRAINING_ROWS_H
#define MOOSE_LINEAR_TRAINING_ROWS_H

#include "linear/model.h"

/* The first of a reader's spare columns; a sweep may add its own after these. */
enum row_column {
    ROW_OUTCOME,           /* y in the frame */
    ROW_SQUARES,           /* |z|^2 */
    ROW_VARIANCE,          /* z Z'Z z' */
    ROW_RESIDUAL_VARIANCE, /* 1 - 2h + q: relative to the noise's, and 1 - h for least squares */
    ROW_FITTED,            /* these four stand in for a fit's arrays where there are none */
    ROW_RESIDUAL,
    ROW_LEVERAGE,
    ROW_LOO_RESIDUAL,
    ROW_COLUMNS
};

/* The panel's part of the fit's arrays, or spare columns if `fit` is NULL or has none. */
struct row_results moose__panel_results(const struct reader *reader, const moose_fit *fit);

/* Whitens the reader's values and fills the panel's results and those columns. Returns q / w for
 * each row. */
const double *moose__measure_rows(const moose_fit *fit, const struct reader *reader,
                                  const struct row_results *results);

/* The leverage of a row of weight w and |z|^2 `square`, which is exactly 1 if it is nearly so. */
static inline double row_leverage(double weight, double square, double tolerance)
{
    const double leverage = weight > 0 ? weight * square : 0;
    return leverage >= 1 - tolerance ? 1 : leverage;
}

#endif
