/* Numbers of twice a double's precision, as an unevaluated sum (Knuth; Dekker 1971). */
#ifndef MOOSE_KERNELS_TWOFOLD_H
#define MOOSE_KERNELS_TWOFOLD_H

#include <math.h>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) ||             \
    defined(__RECIPROCAL_MATH__)
#error "libmoose needs NaN and exact rounding: put -fno-fast-math after -ffast-math and its parts"
#elif __FLT_EVAL_METHOD__ == 2 || __FLT_EVAL_METHOD__ < 0
#error "libmoose needs each double rounded as it is made, unlike the x87: add -msse2 -mfpmath=sse"
#elif defined(__clang__) && __clang_major__ >= 12 && defined(__x86_64__)
/* Clang has no macro for the other parts, but refuses this pragma under them. */
#pragma float_control(except, on, push) /* libmoose needs exact rounding: add -fno-fast-math */
#pragma float_control(pop)
#endif

struct twofold {
    double high, low;
};

/* a + b, exactly. */
static inline struct twofold twofold_sum(double a, double b)
{
    const double sum = a + b;
    const double from_b = sum - a;
    return (struct twofold){sum, (a - (sum - from_b)) + (b - from_b)};
}

/* total + a b. */
static inline struct twofold twofold_add_product(struct twofold total, struct twofold a,
                                                 struct twofold b)
{
    const double product = a.high * b.high;
    struct twofold sum = twofold_sum(total.high, product);
    sum.low += total.low + fma(a.high, b.high, -product) + a.high * b.low + a.low * b.high;
    return sum;
}

static inline double twofold_value(struct twofold number)
{
    return number.high + number.low;
}

#endif
