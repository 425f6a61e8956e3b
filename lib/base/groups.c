#include "base/groups.h"

#include "base/sort.h"
#include "base/watch.h"

moose_status moose__group_rows(const size_t *labels, const moose_vector *weights, size_t count,
                               struct arena *arena, struct groups *groups)
{
    SCRATCH(scratch);
    struct keyed *keys = TAKE_UNSET(scratch, struct keyed, 2 * count);
    *groups = (struct groups){.starts = TAKE_UNSET(arena, size_t, count + 1),
                              .rows = TAKE_UNSET(arena, size_t, count)};
    TRY(moose__arena_status(scratch));
    TRY(moose__arena_status(arena));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        keys[kept] = (struct keyed){labels[i], i};
        kept += weight_at(weights, i) != 0;
    }
    TRY(moose__sort_keys(&keys, keys + count, kept, moose__job(NULL)));
    TRY(CARRY_ON(count));
    for (size_t i = 0; i < kept; i++) {
        groups->rows[i] = keys[i].row;
        if (i == 0 || keys[i].key != keys[i - 1].key) {
            groups->starts[groups->count++] = i;
        }
    }
    groups->starts[groups->count] = kept;
    return MOOSE_OK;
}
