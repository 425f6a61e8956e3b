/* The rules that decide what is rounding error: in a rank, a leverage and a fit. Every way of
 * fitting takes them from here, so that all give one answer. */
#ifndef MOOSE_LINALG_TOLERANCES_H
#define MOOSE_LINALG_TOLERANCES_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* A column is dependent if what is left of it is within this share of the uncentred columns that
 * explain it. It covers arithmetic on the columns, and text saved with 15 digits. */
static const double ROUNDING = 16 * DBL_EPSILON;

/* Amplification is the ratio of the squares that cancel in a column to the square that is left. */
static inline double amplification(double cancelled, double square)
{
    if (cancelled == 0) {
        return 1;
    }
    return square > 0 ? cancelled / square : INFINITY;
}

/* Cholesky's error is about 2e-16 times the amplification, so this keeps 13 digits of leverage. */
static const double MAX_UNREFINED = 200;
/* Residuals lose the root of the product of the design's amplification and the outcome's. */
static const double MAX_UNREFINED_OUTCOME = 1e6;
/* Past these, a remainder's square is mostly rounding error: in a first pass, and a second. */
static const double MAX_TRUSTED = 1e13;
static const double MAX_RESOLVED = 1 / (32 * DBL_EPSILON);
/* A row's own error is the root of the amplification, and sums average it over the rows. This much
 * for each row keeps 14 digits in the sums; more needs twofold arithmetic. */
static const double MAX_PLAIN_PER_ROW = 1e4;

/* Once columns are scaled to 1, a QR pivot below this is rounding error: far above that of the
 * products that made them, and far below the 1e-8 that the root of a penalty matrix can resolve. */
static const double LEAST_QR_PIVOT = 1e-10;

/* A term this small, relative to a dependent column, is no part of what it depends on. */
static const double NEGLIGIBLE_DEPENDENCE = 1e-11;

/* Above this leverage a row is remote: 1 - h, found by subtraction, would keep under 13 digits. */
static const double REMOTE_LEVERAGE = 0.99;
/* Where least squares fits a row exactly, ridge's 1 - h is a sum of squares, whose rounding error
 * is about 1e-32 of the greatest share that the penalty takes from any direction. */
static const double LEAST_SQUARED_SHARE = 1e-20;
/* No rounding error excuses more than this. */
static const double MAX_LEVERAGE_TOLERANCE = 1 - 0.99;
/* A smoother's leverage is good to about 1e-15, so a smaller 1 - h has under five digits. */
static const double SMOOTHER_LEVERAGE_TOLERANCE = 1e-10;

/* How near to 1 a leverage must be to count as 1, given the greatest amplification in a Cholesky
 * factor, and in a column that is applied in plain arithmetic. */
static inline double leverage_tolerance_for(double rows, double factored, double applied)
{
    return fmin(MAX_LEVERAGE_TOLERANCE,
                DBL_EPSILON * (256 + sqrt(rows)) * factored + ROUNDING * sqrt(applied));
}

/* `rounding` is y's, which allows for text with 15 digits. A perfect fit must be closer than that.
 */
static inline bool is_perfect(double rss, double rounding)
{
    return sqrt(rss) <= rounding / 8;
}

#endif
