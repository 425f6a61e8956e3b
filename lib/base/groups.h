/* Rows gathered by their labels. */
#ifndef MOOSE_BASE_GROUPS_H
#define MOOSE_BASE_GROUPS_H

#include "base/arena.h"
#include "base/views.h"

/* Group g is rows[starts[g]] to rows[starts[g + 1] - 1]. Groups are in the order of their labels,
 * and the rows of each in their own. */
struct groups {
    size_t count;
    size_t *starts;
    size_t *rows;
};

static inline size_t group_size(const struct groups *groups, size_t g)
{
    return groups->starts[g + 1] - groups->starts[g];
}

/* Leaves out the rows of weight 0; weights may be NULL. The arrays live in the arena. O(count). */
moose_status moose__group_rows(const size_t *labels, const moose_vector *weights, size_t count,
                               struct arena *arena, struct groups *groups);

#endif
