/* Labels of any size, numbered from 0 in their own order. A label's number is its code. */
#ifndef MOOSE_BASE_LABELS_H
#define MOOSE_BASE_LABELS_H

#include "base/groups.h"
#include "base/job.h"

/* So that a code takes four bytes a row. */
static const size_t MAX_LABELS = INT32_MAX;

/* Distinct labels, and a hash table of them. */
struct labels {
    size_t count;
    uint64_t *values;
    uint32_t *slots; /* a code plus 1, or 0; at most half are taken */
    size_t mask;
};

/* Small labels, which are usual, find their slots at once. The others step on by their hash. */
static inline size_t label_slot(const struct labels *labels, uint64_t label)
{
    size_t slot = (size_t)label & labels->mask;
    while (labels->slots[slot] != 0 && labels->values[labels->slots[slot] - 1] != label) {
        const uint64_t hash = (label ^ label >> 32) * UINT64_C(0x9E3779B97F4A7C15);
        slot = (slot + ((size_t)(hash >> 32) | 1)) & labels->mask;
    }
    return slot;
}

/* That of an unknown label is the count. */
static inline size_t label_code(const struct labels *labels, uint64_t label)
{
    const size_t found = labels->slots[label_slot(labels, label)];
    return found > 0 ? found - 1 : labels->count;
}

/* Makes the hash table of the values, with room for `most` of them. */
moose_status moose__index_labels(struct job job, size_t most, struct arena *arena,
                                 struct labels *labels);

/* Each row's code. Only rows of positive weight make a label known. */
struct coding {
    struct labels labels;
    uint32_t *codes;
    size_t rows;
};

/* Refuses the caller's `count` labels unless there is one for each row. */
moose_status moose__check_labels(const size_t *labels, size_t count, size_t rows);

/* In these three, the result lives in the arena. They take O(rows) time. */
moose_status moose__code_labels(struct job job, const size_t *labels, const moose_vector *weights,
                                size_t rows, struct arena *arena, struct coding *coding);
/* Codes the cells of two codings. A cell's label is pair_label() of its two codes. */
moose_status moose__code_pairs(struct job job, const struct coding *first,
                               const struct coding *second, const moose_vector *weights,
                               struct arena *arena, struct coding *coding);
/* The last of the groups has the rows whose label is unknown, and may be empty. */
moose_status moose__group_by_code(struct job job, const struct coding *coding, struct arena *arena,
                                  struct groups *groups);

static inline uint64_t pair_label(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

#endif
