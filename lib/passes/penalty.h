/* A ridge penalty, as extra rows L under the design: the penalty on b is |L b|^2. */
#ifndef MOOSE_PASSES_PENALTY_H
#define MOOSE_PASSES_PENALTY_H

#include "base/options.h"
#include "passes/moments.h"

struct penalty {
    double ridge;
    bool standardise;
    struct panel root; /* root' root is the caller's matrix; no data for the identity */
};

/* Copies the options' penalty, and refuses a matrix that is not positive semidefinite. */
moose_status moose__penalty_init(struct penalty *penalty, const moose_options *options,
                                 size_t predictors, struct arena *arena);

/* What a column's coefficient in the frame is multiplied by before it is penalised. */
static inline double penalty_unit(const struct moments *moments, size_t j, bool standardise)
{
    return standardise ? column_norm(moments, j) / sqrt(moose__total_weight(moments))
                       : moments->frame.scale[j];
}

/* Adds (L T)' (L T) to the upper triangle of `gram`, where column j of L is that of the root times
 * factors[j], and T is `map` beside y's `direction`. A NULL map makes T the identity. */
moose_status moose__add_penalty(const struct penalty *penalty, const struct layout *layout,
                                const double *factors, const struct panel *map,
                                const double *direction, const struct panel *gram);
/* The same, with the factors that the moments give. */
moose_status moose__add_own_penalty(const struct penalty *penalty, const struct moments *moments,
                                    const struct panel *map, const double *direction,
                                    const struct panel *gram);

#endif
