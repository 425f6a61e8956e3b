#include "base/job.h"

#include <math.h>
#include <time.h>

/* Clamped, so that rounding never takes a part past the start of the next. */
static double position(struct job job, double fraction)
{
    const double at = job.from + fraction * (job.to - job.from);
    return fraction >= 1 || at > job.to ? job.to : at;
}

struct job moose__job_part(struct job job, double from, double to)
{
    return (struct job){job.options, position(job, from), position(job, to)};
}

static double now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

moose_status moose__report(struct job job, double fraction)
{
    static _Thread_local double latest = -INFINITY; /* when a spaced report last returned */
    const moose_options *options = job.options;
    const double done = position(job, fraction);
    const bool spaced = options->progress_interval > 0;
    if (options->progress == NULL ||
        (spaced && done < 1 && now() - latest < options->progress_interval)) {
        return MOOSE_OK;
    }
    const bool go_on = options->progress(options->progress_context, done);
    if (spaced) {
        latest = now();
    }
    return go_on ? MOOSE_OK : FAIL(MOOSE_ERROR_CANCELLED, "cancelled by the progress callback");
}
