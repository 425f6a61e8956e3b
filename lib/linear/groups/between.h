/* Sums over the groups' mean rows.
 *
 * With rho = 1 / lambda, a group's mean has the weight m = W / (1 + W rho), and M is the Gram
 * matrix within groups plus sum m z_g' z_g. Its derivatives in rho bring in powers of m. */
#ifndef MOOSE_LINEAR_GROUPS_BETWEEN_H
#define MOOSE_LINEAR_GROUPS_BETWEEN_H

#include "linear/model.h"

enum {
    MOST_POWERS = 5
};

/* For each power p from 0, and r = m / unit: sum r^p m z_g' z_g, and sum r^(p + 1). */
struct between {
    const struct group_table *means;
    double unit; /* the mean of W */
    size_t powers;
    double *sums;
};

/* The caller checks the arena. */
struct between moose__take_between(const struct group_table *means, size_t powers,
                                   struct arena *arena);

moose_status moose__sum_between(struct job job, const struct between *between, double penalty);

static inline double between_total(const struct between *between, size_t power)
{
    return between->sums[power];
}

/* Its upper triangle. */
static inline struct panel between_gram(const struct between *between, size_t power)
{
    const size_t cols = between->means->cols;
    return panel_over(between->sums + ROW_GROUP + power * panel_doubles(cols, cols), cols, cols);
}

/* The trace of a square over the design's kept columns. */
double moose__design_trace(const struct basis *basis, const struct panel *square);

/* Adds to the upper triangle of a sandwich's middle what the variance between groups gives it: the
 * products of the rows under the dummies. Nothing, unless the effects are pooled. */
moose_status moose__add_effects_variance(struct job job, const moose_model *model,
                                         const struct panel *middle);

#endif
