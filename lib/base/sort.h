/* Sorting by an integer or a double, in O(n). */
#ifndef MOOSE_BASE_SORT_H
#define MOOSE_BASE_SORT_H

#include "base/job.h"

#include <string.h>

struct keyed {
    uint64_t key;
    size_t row;
};

/* An integer that sorts as x does. Adding 0 makes the two zeros one. */
static inline uint64_t key_of(double x)
{
    uint64_t bits = 0;
    x += 0.0;
    memcpy(&bits, &x, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static inline double value_of(uint64_t key)
{
    const uint64_t bits = key >> 63 ? key ^ UINT64_C(1) << 63 : ~key;
    double x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* A stable radix sort. The result is in *keys, which may have changed places with `spare`. */
moose_status moose__sort_keys(struct keyed **keys, struct keyed *spare, size_t count,
                              struct job job);

#endif
