#include "base/watch.h"

#include "base/sizes.h"

#include <math.h>
#include <time.h>

static double now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

atomic_size_t moose__report_flops = 1000000000;

static _Thread_local struct watch {
    const moose_options *options; /* NULL unless there is a watch, and a callback */
    size_t depth;
    double done, flops;
    bool cancelled;
} watch;

#define FAIL_CANCELLED() FAIL(MOOSE_ERROR_CANCELLED, "cancelled by the progress callback")

/* The callback may call the library, which must then find no watch. */
static bool call_back(const moose_options *options, double done)
{
    static _Thread_local double latest = -INFINITY; /* when a spaced report last returned */
    const bool spaced = options->progress_interval > 0;
    struct watch outer = watch;
    bool go_on = !outer.cancelled;
    if (go_on && !(spaced && done < 1 && now() - latest < options->progress_interval)) {
        watch = (struct watch){0};
        go_on = options->progress(options->progress_context, done);
        latest = spaced ? now() : latest;
    }
    watch = (struct watch){outer.options, outer.depth, done, 0, !go_on && outer.depth > 0};
    return go_on;
}

moose_status moose__report(struct job job, double fraction)
{
    return job.options->progress == NULL || call_back(job.options, job_position(job, fraction))
               ? MOOSE_OK
               : FAIL_CANCELLED();
}

void moose__start_watch(struct job job)
{
    if (watch.depth++ == 0) {
        watch = (struct watch){job.options->progress ? job.options : NULL, 1, job.from, 0, false};
    }
}

moose_status moose__end_watch(void)
{
    const bool cancelled = watch.cancelled;
    if (--watch.depth == 0) {
        watch = (struct watch){0};
    }
    return cancelled ? FAIL_CANCELLED() : MOOSE_OK;
}

bool moose__carry_on(double flops)
{
    if (watch.options != NULL && (watch.flops += flops) >= report_flops()) {
        return call_back(watch.options, watch.done);
    }
    return !watch.cancelled;
}

bool moose__clear_slowly(void *memory, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += CLEARED_BYTES) {
        if (!moose__carry_on((double)FLOPS_PER_STEP * CLEARED_BYTES)) {
            return false;
        }
        memset((char *)memory + done, 0, min_size(bytes - done, CLEARED_BYTES));
    }
    return true;
}
