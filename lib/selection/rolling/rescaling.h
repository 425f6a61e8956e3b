/* A standardised penalty follows the spread of each column in a moving window. */
#ifndef MOOSE_SELECTION_ROLLING_RESCALING_H
#define MOOSE_SELECTION_ROLLING_RESCALING_H

#include "selection/rolling/recursion.h"

/* For each of the basis's columns, in the anchor's frame. */
struct rescaling {
    double *sums, *squares; /* weighted, over the window */
    double *added;          /* all the squares that have been in it */
    double *variances;      /* behind the penalty that the recursion holds */
    double *next;           /* room for those that follow */
    double *row;
};

/* The caller checks the arena. */
struct rescaling moose__take_rescaling(size_t predictors, struct arena *arena);

void moose__start_rescaling(const struct rescaling *rescaling, const struct fitter *anchor);

/* A negative weight removes the row. */
void moose__rescale_by_row(const struct rescaling *rescaling, const struct fitter *anchor,
                           const moose_matrix *x, size_t row, double weight);

/* Brings the recursion's penalty up to date, in O(k^3), unless it returns false: a spread has then
 * lost digits, or a column has become constant or ceased to be. */
bool moose__rescale_penalty(const struct rescaling *rescaling, const struct fitter *anchor,
                            struct recursion *recursion);

#endif
