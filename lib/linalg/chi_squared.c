/* The generalised chi-squared distribution.
 *
 * With K the cumulant generating function, the tail is the integral of exp(K(s)) / (2 pi i s) up a
 * line that passes to the right of 0. Imhof (1961) takes the imaginary axis, where the integrand
 * oscillates and a small tail is lost in the sum. Here the path goes through the saddle of
 * f = K - log s along its steepest descent, f(s) = f(saddle) - t^2 / 2. The integrand is then
 * exp(-t^2 / 2) times a smooth ds/dt, so the trapezoid rule keeps ten digits of any tail. */
#include "linalg/distributions.h"

#include <complex.h>
#include <float.h>
#include <math.h>

enum {
    BISECTIONS = 60,
    MOST_NODES = 160, /* the integrand falls at least as exp(-t^2 / 6) */
    MOST_NEWTON_STEPS = 50
};

static const double NODE_SPACING = 0.125;
/* The error after a Newton step is about its square. */
static const double NEWTON_TOLERANCE = 1e-7;
/* Of the largest eigenvalue in size. Smaller ones are rounding error, and count as 0. */
static const double NEGLIGIBLE = 64 * DBL_EPSILON;

struct sum {
    const double *values, *counts;
    size_t terms;
    double unit, least; /* s is reckoned in units that put the first pole at 1 */
    double saddle;
};

static double rate_of(const struct sum *sum, size_t i)
{
    return fabs(sum->values[i]) > sum->least && sum->counts[i] > 0 ? sum->values[i] / sum->unit : 0;
}

/* log(1 + z), with all the digits of a small z. */
static double complex complex_log1p(double complex z)
{
    const double a = creal(z), b = cimag(z);
    const double modulus = fabs(a) < 0.5 ? log1p(a * (2 + a) + b * b) / 2 : log(hypot(1 + a, b));
    return modulus + I * atan2(b, 1 + a);
}

/* Returns f(saddle + offset) - f(saddle), and sets f' there. */
static double complex rise(const struct sum *sum, double complex offset, double complex *slope)
{
    double complex total = -complex_log1p(offset / sum->saddle);
    *slope = -1 / (sum->saddle + offset);
    for (size_t i = 0; i < sum->terms; i++) {
        const double rate = rate_of(sum, i) / (1 - rate_of(sum, i) * sum->saddle);
        const double complex left = 1 - rate * offset;
        total -= sum->counts[i] / 2 * complex_log1p(-rate * offset);
        *slope += sum->counts[i] / 2 * rate * conj(left) /
                  (creal(left) * creal(left) + cimag(left) * cimag(left));
    }
    return total;
}

/* f' rises from minus infinity at 0 to infinity at 1. The bisection is on the log odds. */
static double find_saddle(const struct sum *sum)
{
    double low = -60, high = 30, saddle = 0;
    for (int step = 0; step < BISECTIONS; step++) {
        saddle = 1 / (1 + exp(-(low + high) / 2));
        double slope = -1 / saddle;
        for (size_t i = 0; i < sum->terms; i++) {
            slope += sum->counts[i] / 2 * rate_of(sum, i) / (1 - rate_of(sum, i) * saddle);
        }
        *(slope < 0 ? &low : &high) = (low + high) / 2;
    }
    return saddle;
}

/* Moves an offset onto the path at t, staying above the real axis, and returns ds/dt there. */
static double complex follow_path(const struct sum *sum, double t, double complex *offset)
{
    double complex slope = 0;
    for (int step = 0; step < MOST_NEWTON_STEPS; step++) {
        double complex change = rise(sum, *offset, &slope) + t * t / 2;
        change /= -slope;
        if (cimag(*offset + change) <= 0) {
            change *= cimag(*offset) / -cimag(change) / 2;
        }
        *offset += change;
        if (!(cabs(change) > NEWTON_TOLERANCE * cimag(*offset))) {
            break;
        }
    }
    (void)rise(sum, *offset, &slope);
    return -t / slope;
}

double moose__chi_squared_sum_tail(const double *values, const double *counts, size_t terms)
{
    double greatest = 0, least = 0;
    for (size_t i = 0; i < terms; i++) {
        if (!isfinite(values[i] * counts[i])) {
            return NAN;
        }
        greatest = counts[i] > 0 ? fmax(greatest, values[i]) : greatest;
        least = counts[i] > 0 ? fmin(least, values[i]) : least;
    }
    struct sum sum = {values, counts, terms, greatest, NEGLIGIBLE * fmax(greatest, -least), 0};
    if (greatest <= sum.least || -least <= sum.least) {
        return -least <= sum.least;
    }
    sum.saddle = find_saddle(&sum);
    double height = -log(sum.saddle);
    double curvature = 1 / (sum.saddle * sum.saddle);
    for (size_t i = 0; i < terms; i++) {
        const double rate = rate_of(&sum, i);
        height -= counts[i] / 2 * log1p(-rate * sum.saddle);
        curvature += counts[i] / 2 * pow(rate / (1 - rate * sum.saddle), 2);
    }
    double complex offset = 0;
    double complex direction = I / sqrt(curvature);
    double integral = cimag(direction) / 2;
    double size = integral;
    for (int node = 1; node <= MOST_NODES && size > NEGLIGIBLE * integral; node++) {
        const double t = node * NODE_SPACING;
        const double complex guess = offset + NODE_SPACING * direction;
        offset = cimag(guess) > 0 ? guess : offset;
        direction = follow_path(&sum, t, &offset);
        integral += exp(-t * t / 2) * cimag(direction);
        size = exp(-t * t / 2) * cabs(direction);
    }
    const double tail = exp(height) * integral * NODE_SPACING / M_PI;
    return tail > 1 ? 1 : tail;
}
