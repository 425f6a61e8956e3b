#include "tables/dictionary.h"

#include "base/sizes.h"

#include <string.h>

/* FNV-1a, whose low bits are weak until the high ones are folded in. */
uint64_t moose__hash_text(const char *text)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *text != '\0'; text++) {
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001B3);
    }
    return hash ^ hash >> 32;
}

moose_status moose__take_dictionary(size_t most, struct arena *arena, struct dictionary *dictionary)
{
    size_t slots = 2;
    while (slots < 2 * most) {
        slots *= 2;
    }
    *dictionary = (struct dictionary){0, TAKE(arena, const char *, most + 1),
                                      TAKE(arena, uint32_t, slots), slots - 1};
    return moose__arena_status(arena);
}

static size_t slot_of(const struct dictionary *dictionary, const char *text)
{
    const uint64_t hash = moose__hash_text(text);
    size_t slot = (size_t)hash & dictionary->mask;
    while (dictionary->slots[slot] != 0 &&
           strcmp(dictionary->texts[dictionary->slots[slot] - 1], text) != 0) {
        slot = (slot + ((size_t)(hash >> 32) | 1)) & dictionary->mask;
    }
    return slot;
}

size_t moose__find_text(const struct dictionary *dictionary, const char *text)
{
    const size_t found = dictionary->slots[slot_of(dictionary, text)];
    return found > 0 ? found - 1 : dictionary->count;
}

size_t moose__add_text(struct dictionary *dictionary, const char *text)
{
    uint32_t *slot = &dictionary->slots[slot_of(dictionary, text)];
    if (*slot == 0) {
        dictionary->texts[dictionary->count++] = text;
        *slot = (uint32_t)dictionary->count;
    }
    return *slot - 1;
}

/* Merges each two neighbouring runs. */
static moose_status merge_runs(struct job job, const struct dictionary *dictionary, size_t run,
                               const uint32_t *from, uint32_t *to)
{
    const char *const *texts = dictionary->texts;
    for (size_t start = 0; start < dictionary->count; start += 2 * run) {
        const size_t middle = min_size(start + run, dictionary->count);
        const size_t end = min_size(middle + run, dictionary->count);
        for (size_t i = start, left = start, right = middle; i < end; i++) {
            const bool first = right == end ||
                               (left < middle && strcmp(texts[from[left]], texts[from[right]]) < 0);
            to[i] = from[first ? left++ : right++];
            TRY(report_step(job, i, dictionary->count));
        }
    }
    return MOOSE_OK;
}

moose_status moose__order_texts(struct job job, const struct dictionary *dictionary,
                                uint32_t *order)
{
    SCRATCH(scratch);
    uint32_t *spare = TAKE_UNSET(scratch, uint32_t, dictionary->count);
    TRY(moose__arena_status(scratch));
    for (size_t i = 0; i < dictionary->count; i++) {
        order[i] = (uint32_t)i;
    }
    job = moose__job_part(job, 0, 0);
    for (size_t run = 1; run < dictionary->count; run *= 4) {
        TRY(merge_runs(job, dictionary, run, order, spare));
        TRY(merge_runs(job, dictionary, 2 * run, spare, order));
    }
    return MOOSE_OK;
}
