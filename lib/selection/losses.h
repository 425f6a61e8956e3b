/* Folds that hold all of some direction, as a category's only rows do.
 *
 * The other rows then have a lower rank, and the fold's rows that lie along that direction cannot
 * be predicted, but the rest need no refit. A pivot cannot tell that from a very remote row, which
 * can be predicted. So downdating assumes the loss, and one pass then checks every such direction
 * against the rows as they were given. */
#ifndef MOOSE_SELECTION_LOSSES_H
#define MOOSE_SELECTION_LOSSES_H

#include "selection/folds.h"

#include <stdatomic.h>

/* A row or a column has no part in a direction if its share is below this: halfway, in digits,
 * between rounding error and all of it. */
static const double LEAST_PART = 1e-8;

enum loss_state {
    LOSS_NONE,
    LOSS_ASSUMED,
    LOSS_DISPROVED
};

struct loss {
    size_t fold, length; /* of the shortest prefix that has the direction */
};

struct losses {
    atomic_size_t count;
    struct loss *list;
    struct panel directions; /* in Z, with length 1; a column for each that there could be */
    uint8_t *states;         /* by fold */
    double *reach;           /* by row, in folds with a loss: the longest prefix that predicts it */
};

/* The caller checks the arena. */
void moose__take_losses(const struct validation *validation, struct arena *arena,
                        struct losses *losses);

/* Returns zeros for the direction, or NULL if the fold must be refitted. Any thread may call it. */
double *moose__assume_loss(struct losses *losses, size_t fold, size_t length);

/* Disproves the folds whose losses are not real, and says whether there were any. */
moose_status moose__check_losses(struct job job, const struct validation *validation,
                                 const struct losses *losses, bool *disproved);

#endif
