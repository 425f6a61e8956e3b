/* The mergeable results of a pass, as one aligned array of doubles: a cache line of ranges, which
 * merge by widening, and then sums, which add. Its length is a multiple of ROW_GROUP. */
#ifndef MOOSE_PASSES_SUMS_H
#define MOOSE_PASSES_SUMS_H

#include "kernels/kernels.h"

#include <math.h>

enum {
    SUM_RANGES = ROW_GROUP / 2
};

/* Empties the ranges of an array of zeros. */
static inline void start_sums(void *sums)
{
    for (size_t r = 0; r < SUM_RANGES; r++) {
        ((struct range *)sums)[r] = (struct range){INFINITY, -INFINITY};
    }
}

static inline void merge_sums(const void *part, size_t doubles, void *total)
{
    for (size_t r = 0; r < SUM_RANGES; r++) {
        const struct range from = ((const struct range *)part)[r];
        struct range *to = (struct range *)total + r;
        *to = (struct range){fmin(to->least, from.least), fmax(to->greatest, from.greatest)};
    }
    moose__add_array((const double *)part + ROW_GROUP, doubles - ROW_GROUP,
                     (double *)total + ROW_GROUP);
}

#endif
