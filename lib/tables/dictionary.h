/* Distinct texts, numbered from 0 in the order of their arrival. The texts are borrowed. */
#ifndef MOOSE_TABLES_DICTIONARY_H
#define MOOSE_TABLES_DICTIONARY_H

#include "base/job.h"

struct dictionary {
    size_t count;
    const char **texts;
    uint32_t *slots; /* a place plus 1, or 0; at most half are taken */
    size_t mask;
};

/* The labels of new groups come from this, and saved projections hold them. It can never change. */
uint64_t moose__hash_text(const char *text);

/* An empty one, with room for `most` texts and one more, which is not indexed. */
moose_status moose__take_dictionary(size_t most, struct arena *arena,
                                    struct dictionary *dictionary);

/* A text's place. That of an unknown one is the count. */
size_t moose__find_text(const struct dictionary *dictionary, const char *text);
/* The same, having added an unknown one. */
size_t moose__add_text(struct dictionary *dictionary, const char *text);

/* Fills `order` with the texts' places, in the order of their bytes. */
moose_status moose__order_texts(struct job job, const struct dictionary *dictionary,
                                uint32_t *order);

#endif
