/* A ridge penalty, as extra rows L under the design: the penalty on b is |L b|^2. */
#ifndef MOOSE_PASSES_PENALTY_H
#define MOOSE_PASSES_PENALTY_H

#include "base/options.h"
#include "passes/layout.h"

struct penalty {
    double ridge;
    bool standardise;
    struct panel root; /* root' root is the caller's matrix; no data for the identity */
};

/* Copies the options' penalty, and refuses a matrix that is not positive semidefinite. */
moose_status moose__penalty_init(struct penalty *penalty, const moose_options *options,
                                 size_t predictors, struct arena *arena);

/* Adds (L map)' (L map) to the upper triangle of `gram`, where column j of L is that of the root
 * times factors[j]. A NULL map is the identity. */
moose_status moose__add_penalty(const struct penalty *penalty, const struct layout *layout,
                                const double *factors, const struct panel *map,
                                const struct panel *gram);

#endif
