#include "numeric/distributions.h"

#include "numeric/gsl.h"

#include <float.h>
#include <math.h>

enum {
    MAX_FRACTION_TERMS = 100000,
    BISECTIONS = 64
};

/* Stirling's series for log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2. */
static double stirling_error(double x)
{
    double shifted = 0;
    while (x < 20) {
        shifted += (x + 0.5) * log1p(1 / x) - 1;
        x += 1;
    }
    const double y = 1 / (x * x);
    return shifted + (1.0 / 12 - y * (1.0 / 360 - y * (1.0 / 1260 - y / 1680))) / x;
}

/* I_x(a, b) for x = odds / (1 + odds) at or below the mean, by the continued fraction of DLMF
 * 8.17.22. GSL's own underflows early, and loses digits, once a parameter passes 1e5. */
static double lower_beta_tail(double odds, double a, double b)
{
    const double x = odds / (1 + odds);
    double fraction = 1;
    double upper = 1;
    double lower = 0;
    for (int term = 1; term < MAX_FRACTION_TERMS; term++) {
        const double m = floor(term / 2.0);
        const double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        const double step = x * numerator / ((a + term - 1) * (a + term));
        lower = 1 / (1 + step * lower);
        upper = 1 + step / upper;
        fraction *= upper * lower;
        if (term % 2 && fabs(upper * lower - 1) <= DBL_EPSILON) {
            break;
        }
    }
    const double log_x = odds < 1 ? log(x) : -log1p(1 / odds);
    const double log_density = a * (log_x + log1p(b / a)) + b * (log1p(a / b) - log1p(odds)) +
                               stirling_error(a + b) - stirling_error(a) - stirling_error(b);
    return exp(log_density) * sqrt(a * b / (a + b) / (2 * M_PI)) / (a * fraction);
}

double moose__f_p_value(double statistic, double numerator_df, double denominator_df)
{
    if (!(statistic >= 0 && numerator_df > 0 && denominator_df > 0)) {
        return NAN;
    }
    const double a = denominator_df / 2;
    const double b = numerator_df / 2;
    const double odds = statistic * b / a;
    return odds > (b + 1) / (a + 1) ? lower_beta_tail(1 / odds, a, b)
                                    : 1 - lower_beta_tail(odds, b, a);
}

double moose__t_p_value(double statistic, double df)
{
    return moose__f_p_value(statistic * statistic, 1, df);
}

double moose__t_quantile(double level, double df)
{
    if (!(df > 0 && isfinite(df))) {
        return NAN;
    }
    if (df >= 1) {
        return moose__gsl_t_quantile(level, df);
    }
    /* GSL does not converge on the fraction of a degree of freedom that a penalty can leave. */
    double low = -log(DBL_MAX) / 2;
    double high = -low;
    if (moose__t_p_value(exp(high), df) > 1 - level) {
        return INFINITY;
    }
    for (int step = 0; step < BISECTIONS; step++) {
        const double middle = (low + high) / 2;
        *(moose__t_p_value(exp(middle), df) > 1 - level ? &low : &high) = middle;
    }
    return exp(high);
}
