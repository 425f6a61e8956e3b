/* Open addressing with linear probing, in a table that is at most half full. */
#include "dictionary.h"

#include "fail.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

struct dictionary_slot {
    uint32_t hash;
    int32_t number; /* plus one, so that 0 is a free slot */
};

/* FNV-1a, whose high bits are its best. */
static uint32_t hash_of(const char *text)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *text != '\0'; text++) {
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001B3);
    }
    return (uint32_t)((hash * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
}

/* The text's slot, or the free one where it belongs. */
static struct dictionary_slot *probe(const struct dictionary *dictionary, const char *text,
                                     uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct dictionary_slot *slot = &dictionary->slots[at & (dictionary->slot_count - 1)];
        if (slot->number == 0 ||
            (slot->hash == hash && strcmp(dictionary->texts[slot->number - 1], text) == 0)) {
            return slot;
        }
    }
}

static void grow(struct dictionary *dictionary)
{
    struct dictionary_slot *old = dictionary->slots;
    const size_t old_count = dictionary->slot_count;
    dictionary->slot_count = old_count ? 2 * old_count : 64;
    dictionary->slots = allocate(dictionary->slot_count, sizeof *old);
    dictionary->texts = resize(dictionary->texts, dictionary->slot_count / 2, sizeof(char *));
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].number != 0) {
            *probe(dictionary, dictionary->texts[old[i].number - 1], old[i].hash) = old[i];
        }
    }
    free(old);
}

int32_t dictionary_find(const struct dictionary *dictionary, const char *text)
{
    return dictionary->count ? probe(dictionary, text, hash_of(text))->number - 1 : -1;
}

int32_t dictionary_add(struct dictionary *dictionary, const char *text)
{
    if (2 * dictionary->count == dictionary->slot_count) {
        grow(dictionary);
    }
    const uint32_t hash = hash_of(text);
    struct dictionary_slot *slot = probe(dictionary, text, hash);
    if (slot->number == 0) {
        dictionary->texts[dictionary->count++] = text_copy(text);
        *slot = (struct dictionary_slot){hash, (int32_t)dictionary->count};
    }
    return slot->number - 1;
}

void dictionary_clear(struct dictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->count; i++) {
        free(dictionary->texts[i]);
    }
    free(dictionary->texts);
    free(dictionary->slots);
    *dictionary = (struct dictionary){0};
}
