/* Arithmetic on sizes. */
#ifndef MOOSE_BASE_SIZES_H
#define MOOSE_BASE_SIZES_H

#include <stddef.h>
#include <stdint.h>

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t round_up(size_t size, size_t multiple)
{
    return (size + multiple - 1) / multiple * multiple;
}

/* SIZE_MAX on overflow, which no allocation or length check accepts. */
static inline size_t saturating_product(size_t a, size_t b)
{
    size_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* Likewise where size_t is narrower. */
static inline size_t saturating_size(uint64_t size)
{
    return (size_t)size == size ? (size_t)size : SIZE_MAX;
}

#endif
