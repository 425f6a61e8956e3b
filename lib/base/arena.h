/* All of the library's memory. An arena hands out arrays and frees them together, with the handles
 * that it holds. Take everything, then check once. A handle is born in its constructor's scratch,
 * and released on success, so an early return leaks nothing:
 *
 *     SCRATCH(scratch);
 *     moose_cv *made = NEW(scratch, moose_cv);
 *     double *work = TAKE(scratch, double, n);
 *     TRY(moose__arena_status(scratch));
 *     ...
 *     *cv = moose__release(scratch, made);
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
    struct arena *child, *sibling; /* the handles that it holds */
};

/* Frees all that it holds, and the arena itself if it is a handle's. NULL is fine. */
void moose__arena_free(const struct arena *arena);

/* Declares a pointer to an arena that is freed when its scope ends. */
#define SCRATCH(name)                                                                              \
    __attribute__((cleanup(moose__arena_free))) struct arena name##_own = {0};                     \
    struct arena *const name = &name##_own

/* The same, with its first chunk on the stack, for work that every small job does. */
#define SMALL_SCRATCH(name)                                                                        \
    _Alignas(ALIGNMENT) char name##_chunk[SHARED_CHUNK + 1];                                       \
    SCRATCH(name);                                                                                 \
    *(name) = (struct arena)                                                                       \
    {                                                                                              \
        .next = name##_chunk, .left = SHARED_CHUNK                                                 \
    }

/* Aligned room for count items, or NULL, which marks the arena failed. A count of 0 is fine. */
void *moose__take_unset(struct arena *arena, size_t count, size_t size);
void *moose__take_zeroed(struct arena *arena, size_t count, size_t size);

#define TAKE(arena, type, count) ((type *)moose__take_zeroed(arena, count, sizeof(type)))
/* For large arrays that are about to be filled, whose pages are best touched only once. */
#define TAKE_UNSET(arena, type, count) ((type *)moose__take_unset(arena, count, sizeof(type)))

/* A zeroed handle that lives in its own arena, which must be its first member; or NULL, which marks
 * the owner failed. */
void *moose__new_handle(struct arena *owner, size_t size);
#define NEW(owner, type) ((type *)moose__new_handle(owner, sizeof(type)))

/* These move a handle into an owner, and out of it. Each returns the handle. */
void *moose__adopt(struct arena *owner, void *handle);
void *moose__release(struct arena *owner, void *handle);
/* Moves a handle from `scratch` to `owner`, and the `old` one, which may be NULL, the other way. */
void *moose__replace(struct arena *owner, void *old, struct arena *scratch, void *handle);

static inline void free_handle(const void *handle)
{
    moose__arena_free(handle);
}

static inline moose_status moose__arena_status(const struct arena *arena)
{
    return arena->failed ? FAIL_MEMORY() : MOOSE_OK;
}

#endif
