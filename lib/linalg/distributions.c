#include "linalg/distributions.h"

#include "linalg/gsl.h"

#include <float.h>
#include <math.h>

enum {
    MAX_FRACTION_TERMS = 100000,
    BISECTIONS = 64
};

/* Beyond this a quantile counts as infinite, since its square must stay in range. */
static const double LARGEST_QUANTILE = 1e100;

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

/* I_x(a, b) for x = odds / (1 + odds) at or below the mean, by the continued fraction of DiDonato
 * and Morris (1992), in which nothing cancels as x nears 1. GSL's own underflows early, and loses
 * digits, once a parameter passes 1e5. */
static double lower_beta_tail(double odds, double a, double b)
{
    const double x = odds / (1 + odds);
    const double y = 1 / (1 + odds);
    const double gap = a * y - b * x + 1;
    double fraction = a / (a + 1) * gap;
    double upper = fraction;
    double lower = 0;
    for (int term = 1; term < MAX_FRACTION_TERMS; term++) {
        const double n = term;
        const double shared = n * (b - n) * x / (a + 2 * n - 1);
        const double numerator = (a + n - 1) * (a + b + n - 1) * x * shared / (a + 2 * n - 1);
        const double denominator = n + shared + (a + n) / (a + 2 * n + 1) * (gap + n * (1 + y));
        lower = 1 / (denominator + numerator * lower);
        upper = denominator + numerator / upper;
        fraction *= upper * lower;
        if (!(fabs(upper * lower - 1) > DBL_EPSILON)) {
            break;
        }
    }
    const double log_x = odds < 1 ? log(x) : -log1p(1 / odds);
    const double log_density = a * (log_x + log1p(b / a)) + b * (log1p(a / b) - log1p(odds)) +
                               stirling_error(a + b) - stirling_error(a) - stirling_error(b);
    return exp(log_density) * sqrt(a * b / (a + b) / (2 * M_PI)) / fraction;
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
    double low = -log(LARGEST_QUANTILE);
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
