/* Lets formulas over rows stay plain loops and still run on the widest vectors.
 *
 *     VECTORISED(add_terms, struct terms *, terms) { ...a loop marked `#pragma omp simd`... }
 *
 * defines add_terms(terms), built for each instruction set and following the choice of kernels. */
#ifndef MOOSE_KERNELS_VECTORISED_H
#define MOOSE_KERNELS_VECTORISED_H

#include "kernels/kernels.h"

#ifdef __x86_64__
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses */
#define VECTORISED(name, type, argument)                                                           \
    static inline __attribute__((always_inline)) void name##_body(type argument);                  \
    __attribute__((target("avx512f,avx512dq,avx512vl"))) static void name##_avx512(type argument)  \
    {                                                                                              \
        name##_body(argument);                                                                     \
    }                                                                                              \
    __attribute__((target("avx2,fma"))) static void name##_avx2(type argument)                     \
    {                                                                                              \
        name##_body(argument);                                                                     \
    }                                                                                              \
    static void name(type argument)                                                                \
    {                                                                                              \
        const enum instruction_set isa = moose__kernels()->isa;                                    \
        if (isa == ISA_AVX512) {                                                                   \
            name##_avx512(argument);                                                               \
        } else if (isa == ISA_AVX2) {                                                              \
            name##_avx2(argument);                                                                 \
        } else {                                                                                   \
            name##_body(argument);                                                                 \
        }                                                                                          \
    }                                                                                              \
    static inline __attribute__((always_inline)) void name##_body(type argument)
#else
#define VECTORISED(name, type, argument) static void name(type argument)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* fmin and fmax do not vectorise. These pass NaN on from their first argument. */
static inline double at_most(double value, double limit)
{
    return value > limit ? limit : value;
}

static inline double at_least(double value, double limit)
{
    return value < limit ? limit : value;
}

#endif
