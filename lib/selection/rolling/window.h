/* The fit to a window of rows that moves forward (docs/time.md).
 *
 * An ordinary fit anchors it. In that fit's coordinates z the window's Gram matrix starts as I, so
 * its inverse P can be updated a row at a time (Plackett 1950) whatever the units or the condition
 * of x. The window is anchored afresh whenever rounding could show or the rank could change. */
#ifndef MOOSE_SELECTION_ROLLING_WINDOW_H
#define MOOSE_SELECTION_ROLLING_WINDOW_H

#include "selection/rolling/anchor.h"

/* The counted rows in order of time. Period t has the positions from period_start(t) on. */
struct timeline {
    struct sample sample;
    size_t periods;
    const size_t *starts; /* NULL if each period is one row */
    size_t window;        /* its most periods */
    size_t horizon;
};

static inline size_t period_start(const struct timeline *timeline, size_t t)
{
    return timeline->starts ? timeline->starts[t] : t;
}

/* The positions of the rows that predict period t. */
static inline struct extent window_for(const struct timeline *timeline, size_t t)
{
    const size_t end = t + 1 - timeline->horizon;
    return (struct extent){period_start(timeline, end - min_size(end, timeline->window)),
                           period_start(timeline, end)};
}

/* A rough cost of adding, removing or predicting a row. */
static inline double update_nanoseconds(size_t predictors)
{
    return 15 + 0.07 * (double)(predictors + 2) * (double)(predictors + 2);
}

/* Periods that are yet to be predicted, and the flags of the fits so far. */
struct run {
    size_t first, end;
    uint32_t flags;
};

/* Predicts them in turn, until the work has cost about so many nanoseconds. */
moose_status moose__roll_window(struct job job, const struct timeline *timeline,
                                struct held_out_rows rows, double budget, struct run *run);

#endif
