/* Brute force for the tests of searches: a fit of every subset. Sets of columns are masks. */
#ifndef MOOSE_TESTS_ENUMERATION_H
#define MOOSE_TESTS_ENUMERATION_H

#include "support/check.h"
#include "support/refits.h"

struct enumeration {
    size_t cols;
    double *rss, *rank;
};

/* With the problem's weights. Given `blocks`, a subset that splits one has the RSS NaN. */
struct enumeration enumerate(const struct problem *p, const size_t *blocks,
                             const moose_options *options);
void enumeration_free(const struct enumeration *all);

static inline size_t size_of(size_t mask)
{
    return (size_t)__builtin_popcountll(mask);
}

size_t mask_of(const moose_candidates *candidates, size_t c);

/* Zeros leave the defaults. */
struct request {
    moose_strategy strategy;
    size_t forced, most;
    const size_t *blocks;
    moose_criterion criterion;
    double variance;
    const moose_options *options;
};

moose_status try_search(const struct problem *p, struct request request,
                        moose_candidates **candidates);
moose_candidates *find(const struct problem *p, struct request request);

/* Checks that the best model by each criterion is that of the enumeration. */
void check_best_model(const struct problem *p, const struct enumeration *all,
                      struct request request);

/* Columns that matter only in pairs, which a greedy search misses. */
struct problem paired_problem(uint64_t seed, size_t rows, size_t cols);

/* Makes `levels` columns from `first` the dummies of a random category, which bears on y. */
void add_category(const struct problem *p, uint64_t *seed, size_t first, size_t levels);

#endif
