/* Searches for columns. Each continues an elimination of all the factor's columns, whose triangle
 * holds the forced ones, and finds from 0 to `most` more. */
#ifndef MOOSE_SELECTION_STRATEGIES_H
#define MOOSE_SELECTION_STRATEGIES_H

#include "base/job.h"
#include "linalg/elimination.h"

/* Adds to the triangle the column that lowers the RSS most, up to `most` times. */
moose_status moose__step_forward(struct elimination *elimination, size_t most, struct job job);

/* Adds every column to the triangle that can be, then reorders elimination->columns so that
 * dropping the last of the triangle's always raises the RSS least. The entries are then stale. */
moose_status moose__step_backward(struct elimination *elimination, struct job job,
                                  struct arena *arena);

/* The best `size` columns, for each size from 1 to `most`, start at columns[size * (size - 1) / 2].
 */
struct subsets {
    size_t most;
    size_t *columns;
};

moose_status moose__best_subsets(struct elimination *elimination, size_t most, struct job job,
                                 struct arena *arena, struct subsets *subsets);

#endif
