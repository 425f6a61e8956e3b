#include "base/arena.h"

#include "base/sizes.h"
#include "base/system.h"
#include "base/watch.h"

#include <stdlib.h>
#include <string.h>

/* Fresh memory is ten times cheaper to fault in through huge pages. */
static const size_t HUGE_PAGE = (size_t)2 << 20;

struct chunk {
    struct chunk *next;
};

static char *add_chunk(struct arena *arena, size_t bytes)
{
    const bool huge = bytes >= HUGE_PAGE / 4;
    const size_t alignment = huge ? HUGE_PAGE : ALIGNMENT;
    const size_t usable = round_up(bytes, alignment);
    struct chunk *chunk = malloc(sizeof *chunk + alignment + usable);
    if (chunk == NULL) {
        arena->failed = true;
        return NULL;
    }
    chunk->next = arena->chunks;
    arena->chunks = chunk;

    char *start = (char *)(chunk + 1);
    start += alignment - (uintptr_t)start % alignment;
    if (huge) {
        moose__prefer_huge_pages(start, usable);
    }
    return start;
}

void *moose__take_unset(struct arena *arena, size_t count, size_t size)
{
    const size_t wanted = saturating_product(count, size);
    if (arena->failed || wanted > PTRDIFF_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    const size_t bytes = round_up(max_size(wanted, 1), ALIGNMENT);
    if (bytes > arena->left) {
        if (bytes > SHARED_CHUNK / 2) {
            return add_chunk(arena, bytes);
        }
        arena->next = add_chunk(arena, SHARED_CHUNK);
        if (arena->next == NULL) {
            return NULL;
        }
        arena->left = SHARED_CHUNK;
    }
    char *array = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return array;
}

void *moose__take_zeroed(struct arena *arena, size_t count, size_t size)
{
    void *array = moose__take_unset(arena, count, size);
    /* A cancelled call takes the same way out as one that has no memory. */
    arena->failed = array == NULL || !moose__clear(array, count * size);
    return arena->failed ? NULL : array;
}

void *moose__new_handle(struct arena *owner, size_t size)
{
    struct arena arena = {0};
    struct arena *handle = moose__take_zeroed(&arena, 1, size);
    if (handle == NULL) {
        owner->failed = true;
        return NULL;
    }
    *handle = arena;
    return moose__adopt(owner, handle);
}

void *moose__adopt(struct arena *owner, void *handle)
{
    ((struct arena *)handle)->sibling = owner->child;
    return owner->child = handle;
}

void *moose__release(struct arena *owner, void *handle)
{
    struct arena **link = &owner->child;
    while (*link != handle) {
        link = &(*link)->sibling;
    }
    *link = (*link)->sibling;
    return handle;
}

void *moose__replace(struct arena *owner, void *old, struct arena *scratch, void *handle)
{
    if (old != NULL) {
        moose__adopt(scratch, moose__release(owner, old));
    }
    return moose__adopt(owner, moose__release(scratch, handle));
}

void moose__arena_free(const struct arena *arena)
{
    if (arena == NULL) {
        return;
    }
    for (const struct arena *child = arena->child, *next = NULL; child != NULL; child = next) {
        next = child->sibling;
        moose__arena_free(child);
    }
    for (struct chunk *chunk = arena->chunks, *next = NULL; chunk != NULL; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}
