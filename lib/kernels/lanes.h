/* A vector of LANES doubles, and the few operations that differ between instruction sets. */
#ifndef MOOSE_KERNELS_LANES_H
#define MOOSE_KERNELS_LANES_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#if LANES > 2
#include <immintrin.h>
#endif

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define INSTRUMENTED
#endif
#endif

/* Tiles must be inlined and unrolled to live in registers. Where they cannot, that would only take
 * minutes to compile. */
#if defined(__OPTIMIZE__) && !defined(INSTRUMENTED)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8") for
#else
#define INLINE static inline
#define UNROLLED for
#endif

typedef double lanes __attribute__((vector_size(LANES * 8), may_alias));
typedef uint64_t lane_bits __attribute__((vector_size(LANES * 8)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (lane_bits){__VA_ARGS__})
#endif

#if LANES == 8
#define LANE_NUMBERS ((lanes){0, 1, 2, 3, 4, 5, 6, 7})
#elif LANES == 4
#define LANE_NUMBERS ((lanes){0, 1, 2, 3})
#else
#define LANE_NUMBERS ((lanes){0, 1})
#endif

INLINE lanes *lanes_at(const double *aligned)
{
    return (lanes *)aligned;
}

INLINE lanes load_unaligned(const double *values)
{
    lanes loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

/* Touches no memory beyond the first `count` values. */
INLINE lanes load_first(const double *values, size_t count)
{
#if LANES == 8
    return _mm512_maskz_loadu_pd((__mmask8)((1U << count) - 1), values);
#elif LANES == 4
    return _mm256_maskload_pd(values, (__m256i)((lane_bits){0, 1, 2, 3} < count));
#else
    return (lanes){values[0], count > 1 ? values[1] : 0};
#endif
}

/* GCC would load a value again for each use, and loads are scarcer than registers. */
INLINE lanes in_register(lanes value)
{
#if LANES > 2
    __asm__("" : "+v"(value));
#endif
    return value;
}

INLINE lanes broadcast(double value)
{
    return value - (lanes){0};
}

INLINE lanes choose(lane_bits condition, lanes yes, lanes no)
{
    return (lanes)((condition & (lane_bits)yes) | (~condition & (lane_bits)no));
}

/* b where a is NaN. */
INLINE lanes lesser(lanes a, lanes b)
{
#if LANES == 8
    return _mm512_min_pd(a, b);
#elif LANES == 4
    return _mm256_min_pd(a, b);
#else
    return choose((lane_bits)(a < b), a, b);
#endif
}

/* a b + c, rounded once. Slow where the processor has no such instruction. */
INLINE lanes fused(lanes a, lanes b, lanes c)
{
#if LANES == 8
    return _mm512_fmadd_pd(a, b, c);
#elif LANES == 4
    return _mm256_fmadd_pd(a, b, c);
#else
    return (lanes){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
#endif
}

/* a b + c, whichever way is faster. */
INLINE lanes multiply_add(lanes a, lanes b, lanes c)
{
#if LANES > 2 || defined(FP_FAST_FMA) || defined(__aarch64__)
    return fused(a, b, c);
#else
    return a * b + c;
#endif
}

/* Treats a and b as 2-by-2 matrices of runs of `run` lanes, and transposes each. */
INLINE void swap_runs(lanes *a, lanes *b, size_t run)
{
    const lanes x = *a;
    const lanes y = *b;
#if LANES == 8
    if (run == 1) {
        *a = SHUFFLE(x, y, 0, 8, 2, 10, 4, 12, 6, 14);
        *b = SHUFFLE(x, y, 1, 9, 3, 11, 5, 13, 7, 15);
    } else if (run == 2) {
        *a = SHUFFLE(x, y, 0, 1, 8, 9, 4, 5, 12, 13);
        *b = SHUFFLE(x, y, 2, 3, 10, 11, 6, 7, 14, 15);
    } else {
        *a = SHUFFLE(x, y, 0, 1, 2, 3, 8, 9, 10, 11);
        *b = SHUFFLE(x, y, 4, 5, 6, 7, 12, 13, 14, 15);
    }
#elif LANES == 4
    *a = run == 1 ? SHUFFLE(x, y, 0, 4, 2, 6) : SHUFFLE(x, y, 0, 1, 4, 5);
    *b = run == 1 ? SHUFFLE(x, y, 1, 5, 3, 7) : SHUFFLE(x, y, 2, 3, 6, 7);
#else
    (void)run;
    *a = SHUFFLE(x, y, 0, 2);
    *b = SHUFFLE(x, y, 1, 3);
#endif
}

INLINE void transpose_stage(lanes square[LANES], size_t run)
{
    UNROLLED (size_t i = 0; i < LANES; i++) {
        if (run < LANES && (i & run) == 0) {
            swap_runs(&square[i], &square[(i + run) % LANES], run);
        }
    }
}

INLINE void transpose(lanes square[LANES])
{
    transpose_stage(square, 1);
    transpose_stage(square, 2);
    transpose_stage(square, 4);
}

INLINE lanes fold(lanes a, lanes b, size_t run)
{
    swap_runs(&a, &b, run);
    return a + b;
}

INLINE double lane_sum(lanes a)
{
#if LANES == 8
    return _mm512_reduce_add_pd(a);
#elif LANES == 4
    return (a[0] + a[2]) + (a[1] + a[3]);
#else
    return a[0] + a[1];
#endif
}

/* Adds the sum of the lanes of each of four vectors to out[0] to out[3]. */
INLINE void add_lane_sums(lanes a, lanes b, lanes c, lanes d, double *out)
{
    const lanes ab = fold(a, b, 1);
    const lanes cd = fold(c, d, 1);
#if LANES == 8
    const lanes all = fold(ab, cd, 2);
    const __m256d sums = _mm512_castpd512_pd256(all) + _mm512_extractf64x4_pd(all, 1);
    _mm256_storeu_pd(out, _mm256_loadu_pd(out) + sums);
#elif LANES == 4
    _mm256_storeu_pd(out, _mm256_loadu_pd(out) + fold(ab, cd, 2));
#else
    out[0] += ab[0];
    out[1] += ab[1];
    out[2] += cd[0];
    out[3] += cd[1];
#endif
}

#endif
