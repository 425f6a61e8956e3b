/* One public call, or a part of one: its options, and its span of the progress bar. */
#ifndef MOOSE_BASE_JOB_H
#define MOOSE_BASE_JOB_H

#include "base/options.h"

struct job {
    const moose_options *options; /* never NULL */
    double from, to;
};

static inline struct job moose__job(const moose_options *options)
{
    return (struct job){moose__options_or_defaults(options), 0, 1};
}

/* Clamped, so that rounding never takes a part past the start of the next. */
static inline double job_position(struct job job, double fraction)
{
    const double at = job.from + fraction * (job.to - job.from);
    return fraction >= 1 || at > job.to ? job.to : at;
}

/* The part of a job between two fractions of it. */
static inline struct job moose__job_part(struct job job, double from, double to)
{
    return (struct job){job.options, job_position(job, from), job_position(job, to)};
}

/* The part from one of its `count` equal steps to another. */
static inline struct job job_share(struct job job, size_t from, size_t to, size_t count)
{
    return moose__job_part(job, (double)from / (double)count, (double)to / (double)count);
}

/* Tells the callback that a fraction of the job is done. On the caller's thread only. */
moose_status moose__report(struct job job, double fraction);

/* The same, from a loop over `count` quick steps, of which only a few report. */
static inline moose_status report_step(struct job job, size_t step, size_t count)
{
    const uint16_t low_bits = (uint16_t)step;
    return low_bits == UINT16_MAX ? moose__report(job, (double)step / (double)count) : MOOSE_OK;
}

/* The job, kept on the caller's thread. The result borrows `room`. */
static inline struct job on_one_thread(struct job job, moose_options *room)
{
    *room = *job.options;
    room->threads = 1;
    return (struct job){room, job.from, job.to};
}

#endif
