/* Runs a task over fixed blocks of rows (or of any items), on threads if it is large enough.
 *
 * Each block writes its own sums, which are merged in block order. So the result has the same bits
 * for any thread count, and memory does not grow with the number of blocks. */
#ifndef MOOSE_BASE_BLOCKS_H
#define MOOSE_BASE_BLOCKS_H

#include "base/job.h"

struct block {
    size_t first, count;
    void *scratch; /* this thread's: aligned, zero at first, and kept from block to block */
    void *sums;    /* this block's: aligned and zero */
};

struct task {
    size_t count;       /* of items; may be 0 */
    size_t block_size;  /* at least 1 */
    double nanoseconds; /* a rough cost of one item; 0 keeps the task on the caller's thread */
    size_t scratch_bytes, sums_bytes;
    void *context;
    /* May run on any thread, so it must not report progress or call BLAS, unless the task is kept
     * on the caller's thread. The earliest block that fails gives the status and the message. */
    moose_status (*work)(void *context, const struct block *block);
    /* Called for one block at a time, in order. May be NULL. */
    void (*merge)(void *context, const void *sums);
};

/* Reports progress after each block that the caller's thread does. If a thread cannot be started,
 * the others do its share. */
moose_status moose__run(struct job job, const struct task *task);

#endif
