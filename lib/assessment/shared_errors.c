#include "assessment/shared_errors.h"

#include <string.h>

enum {
    GROUP_WORDS = 6
};

moose_status moose__new_shared_errors(const struct group_doubts *doubts, size_t count,
                                      struct arena *arena, struct shared_errors **errors)
{
    *errors = TAKE(arena, struct shared_errors, 1);
    struct test_group *groups = TAKE(arena, struct test_group, count);
    TRY(moose__arena_status(arena));
    **errors = (struct shared_errors){.doubts = *doubts, .count = count, .groups = groups};
    return MOOSE_OK;
}

void moose__total_shared_errors(struct shared_errors *errors)
{
    errors->all = errors->lone;
    for (size_t g = 0; g < errors->count; g++) {
        add_test_group(&errors->doubts, &errors->groups[g], &errors->all);
    }
}

moose_status moose__merge_shared_errors(const struct shared_errors *first,
                                        const struct shared_errors *second, struct arena *arena,
                                        struct shared_errors **merged)
{
    if (first == NULL) {
        return MOOSE_OK;
    }
    const struct shared_errors a = *first;
    const struct shared_errors b = second ? *second : (struct shared_errors){0};
    TRY(moose__new_shared_errors(&a.doubts, a.count + b.count, arena, merged));
    struct shared_errors *made = *merged;
    double lone[2][SHARED_SUMS];
    memcpy(lone[0], &a.lone, sizeof a.lone);
    memcpy(lone[1], &b.lone, sizeof b.lone);
    for (size_t s = 0; s < SHARED_SUMS; s++) {
        lone[0][s] += lone[1][s];
    }
    memcpy(&made->lone, lone[0], sizeof made->lone);
    made->count = 0;
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        const bool from_a = j == b.count || (i < a.count && a.groups[i].label <= b.groups[j].label);
        struct test_group next = from_a ? a.groups[i++] : b.groups[j++];
        if (from_a && j < b.count && b.groups[j].label == next.label) {
            next.rows += b.groups[j].rows;
            next.weight += b.groups[j].weight;
            next.noise += b.groups[j++].noise;
        }
        made->groups[made->count++] = next;
    }
    moose__total_shared_errors(made);
    return MOOSE_OK;
}

void moose__transfer_group_doubts(struct archive *archive, struct group_doubts *d)
{
    TRANSFER(archive, &d->pooled, &d->groups, &d->rank, &d->variance, &d->between_scale,
             &d->between_df, &d->noise_spread, &d->within_leverage, &d->between_leverage);
}

moose_status moose__transfer_shared_errors(struct archive *archive, struct shared_errors **errors,
                                           struct arena *arena)
{
    if (!moose__optional_section(archive, "SHARED", *errors != NULL)) {
        return MOOSE_OK;
    }
    const size_t count =
        moose__transfer_count(archive, *errors ? (*errors)->count : 0, GROUP_WORDS);
    if (*errors == NULL) {
        TRY(moose__new_shared_errors(&(struct group_doubts){0}, count, arena, errors));
    }
    struct shared_sums *lone = &(*errors)->lone;
    moose__transfer_group_doubts(archive, &(*errors)->doubts);
    TRANSFER(archive, &lone->own, &lone->mean_own, &lone->exposure, &lone->means,
             &lone->mean_squares, &lone->weighted_error, &lone->error_squares, &lone->noise_squares,
             &lone->within_squares);
    for (size_t g = 0; g < count; g++) {
        struct test_group *group = &(*errors)->groups[g];
        TRANSFER_INTEGER(archive, group->label, UINT64_MAX);
        TRANSFER(archive, &group->rows, &group->weight, &group->noise, &group->own, &group->keep);
        archive->invalid |= g > 0 && group->label <= group[-1].label;
    }
    if (is_reading(archive)) {
        moose__total_shared_errors(*errors);
    }
    return MOOSE_OK;
}
