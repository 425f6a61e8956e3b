/* Distinct texts, numbered in order of first appearance. A zeroed dictionary is empty. */
#ifndef MOOSE_COMMAND_DICTIONARY_H
#define MOOSE_COMMAND_DICTIONARY_H

#include <stddef.h>
#include <stdint.h>

struct dictionary {
    char **texts;
    size_t count;
    struct dictionary_slot *slots;
    size_t slot_count;
};

/* The text's number, or -1. */
int32_t dictionary_find(const struct dictionary *dictionary, const char *text);

/* The text's number. A new one is copied. */
int32_t dictionary_add(struct dictionary *dictionary, const char *text);

/* Frees all, and leaves it empty. */
void dictionary_clear(struct dictionary *dictionary);

#endif
