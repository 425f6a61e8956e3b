/* The labels that a seed gives are a promise, so the generator and the shuffle are written here, in
 * 64-bit integers: SplitMix64 (Steele, Lea and Flood 2014) and Fisher-Yates. */
#include "base/groups.h"

#include "base/sizes.h"

#include <math.h>
#include <moose/splits.h>

/* How units, which are rows or groups, get their labels. */
struct deal {
    moose_folds kind;
    size_t folds;
    const moose_vector *shares; /* NULL for folds */
    uint64_t seed;
    const char *units; /* their name, for messages */
};

static uint64_t next_bits(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

/* With at most 2^40 rows, the remainder's bias is below 2^-24. */
static void shuffle(size_t *labels, size_t count, uint64_t seed)
{
    for (size_t i = count; i > 1; i--) {
        const size_t other = (size_t)(next_bits(&seed) % i);
        const size_t label = labels[other];
        labels[other] = labels[i - 1];
        labels[i - 1] = label;
    }
}

static moose_status deal_folds(const struct deal *deal, size_t *labels, size_t count)
{
    if (deal->folds < 2 || deal->folds > count) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "folds is %zu, but must be from 2 to the %zu %s",
                    deal->folds, count, deal->units);
    }
    size_t at = 0;
    for (size_t fold = 0; fold < deal->folds; fold++) {
        const size_t size = count / deal->folds + (fold < count % deal->folds);
        for (size_t i = 0; i < size; i++, at++) {
            labels[at] = deal->kind == MOOSE_FOLDS_INTERLEAVED ? at % deal->folds : fold;
        }
    }
    return MOOSE_OK;
}

/* A part ends where its running share rounds to, so the sizes add up. */
static moose_status deal_parts(const struct deal *deal, size_t *labels, size_t count)
{
    const moose_vector *shares = deal->shares;
    double total = 0;
    for (size_t part = 0; part < shares->size; part++) {
        if (vector_at(shares, part) < 0) {
            return FAIL(MOOSE_ERROR_VALUE, "shares[%zu] is negative", part);
        }
        total += vector_at(shares, part);
    }
    if (!(total > 0 && isfinite(total))) {
        return FAIL(MOOSE_ERROR_VALUE, "the shares add up to %g", total);
    }
    double running = 0;
    size_t at = 0;
    for (size_t part = 0; part < shares->size; part++) {
        running += vector_at(shares, part);
        const size_t end = min_size((size_t)round(running / total * (double)count), count);
        if (end == at && vector_at(shares, part) > 0) {
            return FAIL(MOOSE_ERROR_SHAPE, "part %zu would get none of the %zu %s", part, count,
                        deal->units);
        }
        while (at < end) {
            labels[at++] = part;
        }
    }
    return MOOSE_OK;
}

static moose_status deal_units(const struct deal *deal, size_t *labels, size_t count)
{
    TRY(deal->shares ? deal_parts(deal, labels, count) : deal_folds(deal, labels, count));
    if (deal->kind == MOOSE_FOLDS_SHUFFLED) {
        shuffle(labels, count, deal->seed);
    }
    return MOOSE_OK;
}

static moose_status deal_groups(const struct deal *deal, const size_t *numbers, size_t *labels,
                                size_t count, struct arena *arena)
{
    struct groups groups;
    TRY(moose__group_rows(numbers, NULL, count, arena, &groups));
    size_t *group_labels = TAKE(arena, size_t, groups.count);
    TRY(moose__arena_status(arena));
    TRY(deal_units(deal, group_labels, groups.count));
    for (size_t g = 0; g < groups.count; g++) {
        for (size_t i = groups.starts[g]; i < groups.starts[g + 1]; i++) {
            labels[groups.rows[i]] = group_labels[g];
        }
    }
    return MOOSE_OK;
}

static moose_status split(struct deal deal, const size_t *groups, size_t *labels, size_t count)
{
    TRY(moose__check_output(labels, count, count, "labels"));
    if (count == 0) {
        return FAIL(MOOSE_ERROR_SHAPE, "there are no rows to split");
    }
    deal.units = groups ? "groups" : "rows";
    if (groups == NULL) {
        return deal_units(&deal, labels, count);
    }
    SCRATCH(arena);
    return deal_groups(&deal, groups, labels, count, arena);
}

moose_status moose_split_folds(const size_t *groups, moose_folds kind, size_t folds, uint64_t seed,
                               size_t *labels, size_t count)
{
    if (kind < MOOSE_FOLDS_SHUFFLED || kind > MOOSE_FOLDS_INTERLEAVED) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of folds", (int)kind);
    }
    return split((struct deal){.kind = kind, .folds = folds, .seed = seed}, groups, labels, count);
}

moose_status moose_split_parts(const size_t *groups, const moose_vector *shares, uint64_t seed,
                               size_t *labels, size_t count)
{
    TRY(moose__check_vector(shares, "shares"));
    TRY(moose__check_finite_vector(shares, "shares"));
    const struct deal deal = {.kind = MOOSE_FOLDS_SHUFFLED, .shares = shares, .seed = seed};
    return split(deal, groups, labels, count);
}
