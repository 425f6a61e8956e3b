/* What a model knows of its groups (docs/groups.md).
 *
 * The fit is least squares on x and the groups' dummies, with a row of weight lambda under each
 * dummy. Eliminating the dummies leaves the matrix M, which the basis whitens. With W a group's
 * weight and z_g its mean whitened row, all that least squares says of z then holds for
 *
 *     d = (z - z_g) + keep z_g,    with the leverage w (own + |d|^2),
 *
 * where own = 1 / (W + lambda) and keep = lambda own. A new group has W = 0. */
#ifndef MOOSE_LINEAR_GROUPS_GROUPING_H
#define MOOSE_LINEAR_GROUPS_GROUPING_H

#include "assessment/shared_errors.h"
#include "base/labels.h"
#include "passes/group_table.h"

#include <moose/groups.h>

struct grouping {
    moose_effects kind;
    struct labels labels;
    const char **names; /* or NULL */
    double penalty;     /* lambda: 0 for fixed effects, and infinite if groups do not differ */
    struct group_table means; /* of z and of y less x b, with the weights W */
    struct group_table noise; /* the sums of w s d, and then of w times each form's outcome */
    double *effects;          /* and then that of a new group */
    double *testing_df;       /* of each coefficient */
    double variance_df, satterthwaite_df;
    double f_statistic, log_likelihood;
    double position_scale; /* see struct row_groups */
    struct group_doubts doubts;
};

static inline double own_leverage(double penalty, double weight)
{
    const double own = 1 / (weight + penalty);
    return weight + penalty > 0 ? own : 0;
}

static inline double kept_share(double penalty, double own)
{
    return penalty < INFINITY ? penalty * own : 1;
}

/* The weight with which the row under a group's dummy acts as z_g: lambda (1 - keep)^2. */
static inline double pooling_weight(const struct grouping *grouping, size_t g)
{
    const double weight = table_weights(&grouping->means)[g];
    const double own = own_leverage(grouping->penalty, weight);
    return weight * kept_share(grouping->penalty, own) * (weight * own);
}

static inline bool is_pooled(const struct grouping *grouping)
{
    return grouping != NULL && grouping->kind == MOOSE_EFFECTS_POOLED;
}

/* Otherwise nothing says how far a new group's effect may be from 0. */
static inline bool predicts_new_groups(const struct grouping *grouping)
{
    return is_pooled(grouping) && grouping->doubts.between_df > 0;
}

/* The groups of the panel in a reader's hand, in the reader's group columns. */
struct row_groups {
    struct panel sums; /* a row of a table for each row; at first the means */
    double *weight, *own, *keep;
    double *between; /* own keep: the part of own that is the variance between groups */
    /* What marks extrapolation: |d|^2 under fixed effects. Pooled it is |z|^2, so that a new group
     * is not marked for being new, scaled so that its mean is that of a leverage. */
    double *position;
    size_t *index;
};

static inline size_t group_columns(const struct layout *layout)
{
    return layout->cols + 8;
}

static inline struct row_groups groups_of(const struct reader *reader)
{
    struct panel all = reader->groups;
    const size_t cols = reader->values.cols;
    all.rows = reader->values.rows;
    return (struct row_groups){columns(&all, 0, cols),          column(&all, cols + 2),
                               column(&all, cols + 3),          column(&all, cols + 4),
                               column(&all, cols + 5),          column(&all, cols + 6),
                               (size_t *)column(&all, cols + 7)};
}

#endif
