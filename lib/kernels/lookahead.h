/* Fetches the next panel's rows into the cache, a few lines at a time, while kernels work on this
 * one. Otherwise memory would idle during the arithmetic, and the arithmetic during the copy. */
#ifndef MOOSE_KERNELS_LOOKAHEAD_H
#define MOOSE_KERNELS_LOOKAHEAD_H

#include "base/arena.h"
#include "base/views.h"

/* The rows lie in runs of adjacent memory: the columns of x or its rows, then y and the weights. */
struct lookahead {
    const struct sample *sample;
    size_t first, rows; /* positions in the sample */
    size_t run, runs;
    const char *at;
    size_t lines; /* left in this run */
};

void moose__look_ahead(struct lookahead *ahead, const struct sample *sample, size_t first,
                       size_t rows);
void moose__next_run(struct lookahead *ahead);

/* `ahead` may be NULL. */
static inline void fetch_lines(struct lookahead *ahead, size_t wanted)
{
    while (ahead != NULL && ahead->lines > 0 && wanted > 0) {
        const size_t lines = wanted < ahead->lines ? wanted : ahead->lines;
        for (size_t line = 0; line < lines; line++) {
            __builtin_prefetch(ahead->at + line * ALIGNMENT, 0, 2);
        }
        wanted -= lines;
        ahead->lines -= lines;
        if (ahead->lines > 0) {
            ahead->at += lines * ALIGNMENT;
        } else {
            moose__next_run(ahead);
        }
    }
}

#endif
