/** @file
 * Which candidate models to compare: the settings for moose_candidates_new().
 *
 * Columns are numbered from 0, and a candidate's size counts its columns but not the intercept.
 * Without further settings, and at full rank, candidate j has size j, from 0 to all the columns.
 * Setters copy their arrays, and one that fails changes nothing. Threads may share a search while
 * none of them changes it. */
#ifndef MOOSE_SEARCH_H
#define MOOSE_SEARCH_H

#include <moose/status.h>

/** Ways to find candidates. The three that choose columns stop at the rank of x, and never choose
 * one that depends on the candidate's others. */
typedef enum {
    MOOSE_STRATEGY_NESTED = 1,       /**< The first j columns, for every j. */
    MOOSE_STRATEGY_BEST_SUBSETS = 2, /**< The least RSS of each size, by branch and bound. */
    MOOSE_STRATEGY_FORWARD = 3,      /**< Adds the column that lowers the RSS most. */
    MOOSE_STRATEGY_BACKWARD = 4,     /**< Drops the column that raises the RSS least. */
    MOOSE_STRATEGY_LIST = 5          /**< Those given to moose_search_add_candidate(), in order. */
} moose_strategy;

/** A strategy and its settings. */
typedef struct moose_search moose_search;

/** Makes a search. The caller frees `*search`. Cost: O(1). */
MOOSE_API moose_status moose_search_new(moose_strategy strategy, moose_search **search);

/** Frees a search. NULL is fine. Cost: O(1). */
MOOSE_API void moose_search_free(moose_search *search);

/** Sets the `count` columns that every candidate has. Default: none. A repeat counts once.
 *
 * Errors: MOOSE_ERROR_LIMIT for a column that no x can have. Cost: O(count). */
MOOSE_API moose_status moose_search_set_forced(moose_search *search, const size_t *columns,
                                               size_t count);

/** Sets the size of the largest candidate, forced columns included. Default: no limit.
 *
 * Errors: MOOSE_ERROR_STATE for a list. Cost: O(1). */
MOOSE_API moose_status moose_search_set_max_size(moose_search *search, size_t size);

/** Appends a candidate with `count` columns, which may be 0, to a list. A repeat counts once.
 *
 * Errors: MOOSE_ERROR_STATE unless the strategy is MOOSE_STRATEGY_LIST; MOOSE_ERROR_LIMIT for a
 * column that no x can have. Cost: O(count). */
MOOSE_API moose_status moose_search_add_candidate(moose_search *search, const size_t *columns,
                                                  size_t count);

/** Sets the noise variance, of a row of weight 1, for Mallows's Cp. The default, 0, takes it from
 * the fit to all the columns of x.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless it is finite and not negative. Cost: O(1). */
MOOSE_API moose_status moose_search_set_variance(moose_search *search, double variance);

/** Sets the most columns, forced ones aside, among which best subsets are sought, since the time
 * can grow exponentially with them. Default: 50. A search whose largest size leaves no more than
 * 1e8 subsets is never refused. Cost: O(1). */
MOOSE_API moose_status moose_search_set_limit(moose_search *search, size_t columns);

#endif
