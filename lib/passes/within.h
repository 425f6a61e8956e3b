/* The pass that finds each group's mean row, and the products of the rows about those means.
 *
 * Each row is taken about the running mean of its group (Welford 1962). So one pass serves for rows
 * in any order, nothing cancels, and a column that is constant in a group leaves exactly 0. */
#ifndef MOOSE_PASSES_WITHIN_H
#define MOOSE_PASSES_WITHIN_H

#include "passes/group_table.h"
#include "passes/outcome.h"

struct within {
    const struct sample *sample;
    const uint32_t *codes;
    struct group_table means; /* with the groups' weights */
    struct panel gram;        /* the upper triangle */
};

/* Replaces the means and the Gram matrix by those of the rows in a frame; or, if `frame` is NULL,
 * of the whitened rows. */
moose_status moose__gather_within(struct job job, const struct basis *basis,
                                  const struct outcome *outcome, const struct frame *frame,
                                  const struct within *within);

#endif
