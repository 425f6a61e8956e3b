/* The errors that the test rows of one group share: the doubt about the group's effect, and about
 * the level of its noise. They do not average out over its rows, so the MSE's interval needs sums
 * over groups (docs/groups.md). A group may come in several pieces, so each is kept. */
#ifndef MOOSE_ASSESSMENT_SHARED_ERRORS_H
#define MOOSE_ASSESSMENT_SHARED_ERRORS_H

#include "base/archive.h"

/* What a fit has learned of groups as a whole. Variances are relative to the noise's, and
 * leverages are at weight 1. */
struct group_doubts {
    double pooled; /* 1 or 0 */
    double groups, rank;
    double variance; /* the noise's own, in the frame */
    /* The variance of a typical group's mean is estimated with these degrees of freedom. */
    double between_scale, between_df;
    double noise_spread; /* the variance, over groups, of the logarithm of their noise */
    /* The mean |z|^2 of the rows about their groups' means, and of those means. */
    double within_leverage, between_leverage;
};

struct test_group {
    uint64_t label;
    double rows, weight;
    double noise; /* their weighted sum, in the frame */
    double own;   /* the leverage of its effect: 1 / (W + lambda) */
    double keep;  /* the share of that effect that is not learned: lambda / (W + lambda) */
};

/* Over groups. A group's mean has one row's worth of its noise. Its error is that and its effect's.
 */
struct shared_sums {
    double own, mean_own; /* of weight * own, and of weight times that */
    double exposure;      /* of weight keep^2: how the error grows with the variance between */
    double means, mean_squares;
    double weighted_error, error_squares;
    double noise_squares;
    double within_squares; /* of each row's noise, but for that one row's worth */
};

enum {
    SHARED_SUMS = sizeof(struct shared_sums) / sizeof(double)
};

struct shared_errors {
    struct group_doubts doubts;
    struct shared_sums lone; /* of the rows that are each a group */
    size_t count;
    struct test_group *groups; /* in the order of their labels */
    struct shared_sums all;
};

static inline void add_test_group(const struct group_doubts *doubts, const struct test_group *group,
                                  struct shared_sums *sums)
{
    const double own = group->weight * group->own;
    const double mean = group->noise > 0 ? group->noise / group->rows : 0;
    const double error = doubts->variance * own + mean;
    sums->own += own;
    sums->mean_own += own * group->weight;
    sums->exposure += group->weight * group->keep * group->keep;
    sums->means += mean;
    sums->mean_squares += mean * mean;
    sums->weighted_error += group->weight * error;
    sums->error_squares += error * error;
    sums->noise_squares += group->noise * group->noise;
    sums->within_squares += (group->rows - 1) * mean * mean;
}

/* With room for `count` groups, which are zeros. */
moose_status moose__new_shared_errors(const struct group_doubts *doubts, size_t count,
                                      struct arena *arena, struct shared_errors **errors);
/* Sets `all`, once the rest is filled. */
void moose__total_shared_errors(struct shared_errors *errors);

/* `second` may be NULL. So may `first`, and then so is the result. */
moose_status moose__merge_shared_errors(const struct shared_errors *first,
                                        const struct shared_errors *second, struct arena *arena,
                                        struct shared_errors **merged);

void moose__transfer_group_doubts(struct archive *archive, struct group_doubts *doubts);
/* An optional section. */
moose_status moose__transfer_shared_errors(struct archive *archive, struct shared_errors **errors,
                                           struct arena *arena);

#endif
