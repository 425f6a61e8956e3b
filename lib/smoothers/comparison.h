/* The test of a smoother against a simpler fit to the same rows. */
#ifndef MOOSE_SMOOTHERS_COMPARISON_H
#define MOOSE_SMOOTHERS_COMPARISON_H

#include "smoothers/smoother.h"

/* A smoother, or else a regression. */
struct simpler {
    struct hat hat;
    struct panel z; /* a regression's weighted rows */
    const double *residuals;
    struct summary summary;
};

/* For one whose kind has a hat, which lives in the arena. Sets its whole summary. */
moose_status moose__open_smoother(struct job job, const moose_smoother *smoother,
                                  struct arena *arena, struct hat *hat, struct summary *summary);

moose_status moose__test_smoother(struct job job, const moose_smoother *smoother,
                                  const struct simpler *simpler, double *statistic, double *df,
                                  double *p_value);

#endif
