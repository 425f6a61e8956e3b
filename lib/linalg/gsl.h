/* All that the library asks of GSL. Its error handler aborts and belongs to the host, so each
 * function here states the arguments for which GSL raises no error. */
#ifndef MOOSE_LINALG_GSL_H
#define MOOSE_LINALG_GSL_H

#include <stddef.h>

/* The half-widths of central intervals, for a level that moose__check_level accepts. */
double moose__normal_quantile(double level);
double moose__gsl_t_quantile(double level, double df); /* for finite df >= 1 */

/* The value that would be at `rank`, from 0, if sorted. Reorders the values, none of them NaN. */
double moose__select(double *values, size_t count, size_t rank);

#endif
