#include "base/job.h"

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

moose_status moose__report(struct job job, double fraction)
{
    const moose_options *options = job.options;
    if (options->progress == NULL ||
        options->progress(options->progress_context, position(job, fraction))) {
        return MOOSE_OK;
    }
    return FAIL(MOOSE_ERROR_CANCELLED, "cancelled by the progress callback");
}
