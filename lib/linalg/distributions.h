/* The t, F and generalised chi-squared distributions, for any degrees of freedom. NaN in gives NaN
 * out. */
#ifndef MOOSE_LINALG_DISTRIBUTIONS_H
#define MOOSE_LINALG_DISTRIBUTIONS_H

#include <stddef.h>

/* The half-width of a central interval, for a level that moose__check_level accepts. */
double moose__t_quantile(double level, double df);

/* P(|T| > |statistic|) and P(F > statistic). */
double moose__t_p_value(double statistic, double df);
double moose__f_p_value(double statistic, double numerator_df, double denominator_df);

/* P(sum values[i] X_i >= 0), for independent chi-squared X_i on counts[i] degrees of freedom. */
double moose__chi_squared_sum_tail(const double *values, const double *counts, size_t terms);

#endif
