/* The ratio of the variances between and within groups, by restricted maximum likelihood. */
#ifndef MOOSE_LINEAR_GROUPS_VARIANCES_H
#define MOOSE_LINEAR_GROUPS_VARIANCES_H

#include "linear/model.h"
#include "passes/within.h"

/* The search runs on the reach, log(1 + W / lambda) for the heaviest group. In one set of
 * coordinates it can go only so far, and is then taken up again in better ones. */
struct pooling {
    size_t rounds;
    double reach, most_reach, penalty;
    double variance;                    /* within groups, in the frame */
    bool has_between_df, has_within_df; /* each variance needs some of its own */
    bool cut_short;  /* the likelihood still rose at the end of the round's range */
    bool settled;    /* otherwise the rows must be gathered again, for another round */
    double worst;    /* the amplification of the design in this round */
    double deviance; /* the least, not restricted: n log(RSS) + sum log(1 + W / lambda) */
    bool deviance_known;
    /* Whitens M. Its last column takes from y what the design explains. */
    struct panel correction;
};

/* One round, on sums of the model's whitened rows. `pooling` starts as zeros, with a correction. */
moose_status moose__pool(struct job job, const moose_model *model, const struct within *within,
                         double count, struct pooling *pooling);

#endif
