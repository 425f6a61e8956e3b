/* A radix sort, least digit first. Labels below 2,048 take one round, and sorted ones none. */
#include "base/groups.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

static void sort_by_digit(const size_t *labels, unsigned shift, const size_t *from, size_t count,
                          size_t *to)
{
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        next[(labels[from[i]] >> shift) % DIGITS + 1]++;
    }
    for (size_t digit = 1; digit < DIGITS; digit++) {
        next[digit] += next[digit - 1];
    }
    for (size_t i = 0; i < count; i++) {
        to[next[(labels[from[i]] >> shift) % DIGITS]++] = from[i];
    }
}

moose_status moose__group_rows(const size_t *labels, const moose_vector *weights, size_t count,
                               struct arena *arena, struct groups *groups)
{
    size_t *rows = TAKE_UNSET(arena, size_t, count + 1);
    size_t *spare = TAKE_UNSET(arena, size_t, count + 1);
    TRY(moose__arena_status(arena));

    size_t kept = 0;
    size_t varying_bits = 0;
    size_t previous = 0;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        if (weight_at(weights, i) != 0) {
            rows[kept++] = i;
            varying_bits |= labels[i] ^ labels[rows[0]];
            sorted &= labels[i] >= previous;
            previous = labels[i];
        }
    }
    for (unsigned shift = 0; !sorted && varying_bits != 0; shift += DIGIT_BITS) {
        if (varying_bits % DIGITS != 0) {
            sort_by_digit(labels, shift, rows, kept, spare);
            size_t *const unsorted = rows;
            rows = spare;
            spare = unsorted;
        }
        varying_bits >>= DIGIT_BITS;
    }

    *groups = (struct groups){.starts = spare, .rows = rows};
    for (size_t i = 0; i < kept; i++) {
        if (i == 0 || labels[rows[i]] != labels[rows[i - 1]]) {
            groups->starts[groups->count++] = i;
        }
    }
    groups->starts[groups->count] = kept;
    return MOOSE_OK;
}
