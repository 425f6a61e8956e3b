/* Cancelling from inside arithmetic that has no status to return, such as one large product.
 *
 *     TRY(WATCHED(job, call));
 *
 * While the call runs, such arithmetic asks moose__carry_on between its slices, which now and then
 * repeats the job's last report. Once that has cancelled, all of it is skipped, and the call's
 * results and status give way to the error. So the call must stay within its arrays whatever they
 * hold. The outermost watch on a thread is the one that counts. Every task is watched. */
#ifndef MOOSE_BASE_WATCH_H
#define MOOSE_BASE_WATCH_H

#include "base/job.h"

#include <stdatomic.h>
#include <string.h>

enum {
    FLOPS_PER_STEP = 100,   /* of a plain loop that waits for memory */
    CLEARED_BYTES = 1 << 23 /* at a time */
};

void moose__start_watch(struct job job);
moose_status moose__end_watch(void);

/* Cancellation comes first, since it may be why the call failed. */
static inline moose_status end_watch_after(moose_status call)
{
    const moose_status watched = moose__end_watch();
    return watched != MOOSE_OK ? watched : call;
}

#define WATCHED(job, call)                                                                         \
    ((job).options->progress == NULL ? (call) : (moose__start_watch(job), end_watch_after(call)))

/* Whether to do the next slice, which takes as long as so many flops of a large product. */
bool moose__carry_on(double flops);

/* The same for so many steps of a plain loop, as a status. */
#define CARRY_ON(steps)                                                                            \
    (moose__carry_on(FLOPS_PER_STEP * (double)(steps)) ? MOOSE_OK : MOOSE_ERROR_CANCELLED)

/* Zeroes memory, which is slow where that is fresh. Returns false if it has given up. */
bool moose__clear_slowly(void *memory, size_t bytes);

static inline bool moose__clear(void *memory, size_t bytes)
{
    return bytes <= CLEARED_BYTES ? memset(memory, 0, bytes) != NULL
                                  : moose__clear_slowly(memory, bytes);
}

/* The flops between two such reports. Tests lower it. */
extern atomic_size_t moose__report_flops;

static inline double report_flops(void)
{
    return (double)atomic_load_explicit(&moose__report_flops, memory_order_relaxed);
}

#endif
