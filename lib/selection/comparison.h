/* The rows on which candidates are compared: those that all of them can predict. */
#ifndef MOOSE_SELECTION_COMPARISON_H
#define MOOSE_SELECTION_COMPARISON_H

#include "base/groups.h"
#include "selection/candidates.h"

/* What is kept from the fit that predicts a row. */
enum held_out {
    HELD_OUT_ROW,
    HELD_OUT_FOLD,
    HELD_OUT_SAMPLE /* the rows are new */
};

struct comparison {
    enum held_out kind;
    const struct sample *sample;
    const struct groups *folds;
};

/* Sets `*scored` to the sample's weights, padded and with 0 for each row to pass over; or to NULL
 * if there is no such row, or no other. */
moose_status moose__find_scored(struct job job, const moose_candidates *candidates,
                                const struct comparison *comparison, struct arena *arena,
                                const moose_vector **scored);

#endif
