/* All of the library's memory. An arena starts as {0}, hands out arrays and frees them together.
 * Take everything, then check once:
 *
 *     double *a = TAKE(&arena, double, n), *b = TAKE(&arena, double, m);
 *     TRY(moose__arena_status(&arena));
 */
#ifndef MOOSE_BASE_ARENA_H
#define MOOSE_BASE_ARENA_H

#include "base/error.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ADDRESS_SANITIZER
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define ADDRESS_SANITIZER
#endif

enum {
    ALIGNMENT = 64, /* a cache line, and the widest vector */
/* Small arrays share a chunk, which keeps a small job to a few calls of malloc. Under
 * AddressSanitizer each has its own, so that overruns are seen. */
#ifdef ADDRESS_SANITIZER
    SHARED_CHUNK = 0
#else
    SHARED_CHUNK = 8 << 10
#endif
};

struct arena {
    struct chunk *chunks;
    char *next; /* the unused end of the chunk that small arrays share */
    size_t left;
    bool failed;
};

/* Declares an arena whose first chunk is on the stack, for work that every small job does. */
#define LOCAL_ARENA(name)                                                                          \
    _Alignas(ALIGNMENT) char name##_chunk[SHARED_CHUNK + 1];                                       \
    struct arena name = {.next = name##_chunk, .left = SHARED_CHUNK}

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
