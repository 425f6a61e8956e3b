#include "base/sort.h"

#include "base/watch.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    FEW_KEYS = 96 /* for which insertion beats clearing the counts */
};

static void insertion_sort(struct keyed *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct keyed moving = keys[i];
        size_t place = i;
        for (; place > 0 && keys[place - 1].key > moving.key; place--) {
            keys[place] = keys[place - 1];
        }
        keys[place] = moving;
    }
}

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, int shift)
{
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        next[(from[i].key >> shift) % DIGITS + 1]++;
    }
    for (size_t digit = 1; digit < DIGITS; digit++) {
        next[digit] += next[digit - 1];
    }
    for (size_t i = 0; i < count; i++) {
        to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
    }
}

moose_status moose__sort_keys(struct keyed **keys, struct keyed *spare, size_t count,
                              struct job job)
{
    if (count <= FEW_KEYS) {
        insertion_sort(*keys, count);
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= (*keys)[i].key ^ (*keys)[0].key;
        sorted &= (*keys)[i - 1].key <= (*keys)[i].key;
    }
    for (int shift = 0; shift < 64 && !sorted; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS != 0) {
            struct keyed *from = *keys;
            TRY(CARRY_ON(count));
            sort_by_digit(from, spare, count, shift);
            *keys = spare;
            spare = from;
            TRY(moose__report(job, shift / 64.0));
        }
    }
    return MOOSE_OK;
}
