#include "linalg/gsl.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>

double moose__normal_quantile(double level)
{
    return gsl_cdf_ugaussian_Qinv((1 - level) / 2);
}

double moose__gsl_t_quantile(double level, double df)
{
    return gsl_cdf_tdist_Qinv((1 - level) / 2, df);
}

double moose__select(double *values, size_t count, size_t rank)
{
    return gsl_stats_select(values, 1, count, rank);
}
