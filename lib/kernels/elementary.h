/* Elementary functions that vectorise, where the C library's would stop a loop. */
#ifndef MOOSE_KERNELS_ELEMENTARY_H
#define MOOSE_KERNELS_ELEMENTARY_H

#include <math.h>
#include <stdint.h>

union bits {
    double value;
    uint64_t word;
};

/* A positive, normal x as a mantissa between the roots of a half and of two, which is returned, and
 * its exponent, biased by 1,023. */
static inline double split_exponent(double x, uint64_t *exponent)
{
    const uint64_t one = (union bits){1.0}.word;
    const uint64_t word = (union bits){x}.word;
    *exponent = (word + (one - (union bits){M_SQRT1_2}.word)) >> 52;
    return (union bits){.word = word - (*exponent << 52) + one}.value;
}

/* The first half of a logarithm: returns s, where x = 2^power (1 + s) / (1 - s). */
static inline double reduce_log(double x, double *power)
{
    uint64_t exponent = 0;
    const double mantissa = split_exponent(x, &exponent);
    *power = (union bits){.word = (union bits){0x1p52}.word + exponent}.value - (0x1p52 + 1023);
    return (mantissa - 1) / (mantissa + 1);
}

static inline double finish_log(double s, double power)
{
    const double t = s * s;
    const double square = t * t;
    const double low = 2 + t * (2.0 / 3) + square * (2.0 / 5 + t * (2.0 / 7));
    const double high = 2.0 / 9 + t * (2.0 / 11) + square * (2.0 / 13 + t * (2.0 / 15));
    return power * M_LN2 + s * (low + square * square * high);
}

/* log x to 13 digits, for a positive, normal x. */
static inline double plain_log(double x)
{
    double power = 0;
    const double s = reduce_log(x, &power);
    return finish_log(s, power);
}

/* e^x to 13 digits, for |x| below 700. */
static inline double plain_exp(double x)
{
    const double shifted = x * M_LOG2E + 0x1.8p52; /* whose low bits are the nearest integer */
    const double r = x - (shifted - 0x1.8p52) * M_LN2;
    const double square = r * r;
    const double even = 30240 + square * (3360 + square * 30); /* Pade's approximant of order 5 */
    const double odd = r * (15120 + square * (420 + square));
    const uint64_t power = ((union bits){shifted}.word << 52) + (union bits){1.0}.word;
    return (even + odd) / (even - odd) * (union bits){.word = power}.value;
}

#endif
