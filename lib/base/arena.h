/* All of the library's memory. An arena starts as {0}, hands out arrays and frees them together.
 * Take everything, then check once:
 *
 *     double *a = TAKE(&arena, double, n), *b = TAKE(&arena, double, m);
 *     TRY(moose__arena_status(&arena));
 */
#ifndef MOOSE_BASE_ARENA_H
#define MOOSE_BASE_ARENA_H

#include "base/error.h"

/* A cache line, and the widest vector. */
enum {
    ALIGNMENT = 64
};

struct arena {
    struct chunk *chunks;
    char *next; /* the unused end of the chunk that small arrays share */
    size_t left;
    bool failed;
};

/* Aligned room for count items, or NULL, which marks the arena failed. A count of 0 is fine. */
void *moose__take_unset(struct arena *arena, size_t count, size_t size);
void *moose__take_zeroed(struct arena *arena, size_t count, size_t size);

#define TAKE(arena, type, count) ((type *)moose__take_zeroed(arena, count, sizeof(type)))
/* For large arrays that are about to be filled, whose pages are best touched only once. */
#define TAKE_UNSET(arena, type, count) ((type *)moose__take_unset(arena, count, sizeof(type)))

/* A zeroed handle that lives in its own arena, which must be its first member, or NULL. */
void *moose__new_handle(size_t size);

/* Frees every array, and the arena itself if it is a handle's; otherwise reset it before reuse. */
void moose__arena_free(const struct arena *arena);

static inline moose_status moose__arena_status(const struct arena *arena)
{
    return arena->failed ? FAIL_MEMORY() : MOOSE_OK;
}

#endif
