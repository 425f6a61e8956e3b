/* Leverage and residuals of the training rows in a panel. */
#ifndef MOOSE_REGRESSION_ROWS_H
#define MOOSE_REGRESSION_ROWS_H

#include "regression/model.h"

/* The first of a reader's spare columns; a sweep may add its own after these. */
enum row_column {
    ROW_OUTCOME,  /* y in the frame */
    ROW_SQUARES,  /* |z|^2 */
    ROW_VARIANCE, /* z Z'Z z' */
    ROW_FITTED,   /* these four stand in for a fit's arrays where there are none */
    ROW_RESIDUAL,
    ROW_LEVERAGE,
    ROW_LOO_RESIDUAL,
    ROW_COLUMNS
};

/* The panel's part of the arrays, or spare columns if `arrays` is NULL. */
struct row_results moose__panel_results(const struct reader *reader,
                                        const struct row_results *arrays);

/* Whitens the reader's values and fills the panel's results. Returns q / w for each row. */
const double *moose__measure_rows(const struct basis *basis, const struct reader *reader,
                                  const struct row_results *results);

/* The leverage of a row of weight w and |z|^2 `square`, which is exactly 1 if it is nearly so. */
static inline double row_leverage(double weight, double square, double tolerance)
{
    const double leverage = weight > 0 ? weight * square : 0;
    return leverage >= 1 - tolerance ? 1 : leverage;
}

/* 1 - 2h + q: the variance of a residual, relative to the noise's. It is 1 - h for least squares,
 * and otherwise at least (1 - h)^2, which stands in where rounding hides the rest. */
static inline double residual_variance(double h, double q, double tolerance)
{
    const double variance = (1 - h) + (q - h);
    const double least = (1 - h) * (1 - h);
    return variance > tolerance && variance > least ? variance : least;
}

#endif
