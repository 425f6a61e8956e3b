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
    size_t lines;   /* left in this run */
    bool scattered; /* each row is a run */
};

void moose__look_ahead(struct lookahead *ahead, const struct sample *sample, size_t first,
                       size_t rows);
void moose__next_run(struct lookahead *ahead);

/* A prefetch may name any address, but a pointer may not. */
static inline __attribute__((always_inline)) void fetch_address(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* `ahead` may be NULL. */
static inline void fetch_lines(struct lookahead *ahead, size_t wanted)
{
    while (ahead != NULL && ahead->lines > 0 && wanted > 0) {
        const size_t lines = wanted < ahead->lines ? wanted : ahead->lines;
        for (size_t line = 0; line < lines; line++) {
            fetch_address((uintptr_t)ahead->at + line * ALIGNMENT);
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

/* A line for each turn of a kernel's loop. That hides more than a burst, which fills the queue of
 * misses and stalls. Going past the end of a run is harmless: those rows come next. */
struct fetch {
    uintptr_t at;
    size_t step;
};

/* For a loop of so many turns, each of which fetches `step` bytes. With nothing to fetch, the loop
 * is given the stack, which is in the cache already. */
static inline struct fetch take_lines(struct lookahead *ahead, size_t turns, size_t step)
{
    const size_t wanted = turns * step / ALIGNMENT;
    if (ahead == NULL || ahead->lines == 0 || ahead->scattered) {
        fetch_lines(ahead, wanted);
        return (struct fetch){(uintptr_t)__builtin_frame_address(0), 0};
    }
    const struct fetch fetch = {(uintptr_t)ahead->at, step};
    if (ahead->lines > wanted) {
        ahead->lines -= wanted;
        ahead->at += wanted * ALIGNMENT;
    } else {
        ahead->lines = 0;
        moose__next_run(ahead);
    }
    return fetch;
}

static inline void fetch_turn(struct fetch *fetch)
{
    fetch_address(fetch->at);
    fetch->at += fetch->step;
}

#endif
