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

/** Ways to find candidates. The four that choose columns stop at the rank of x, and never choose
 * one that depends on the candidate's others. */
typedef enum {
    MOOSE_STRATEGY_NESTED = 1,       /**< The first j columns, for every j. */
    MOOSE_STRATEGY_BEST_SUBSETS = 2, /**< The least RSS of each size, by branch and bound. */
    MOOSE_STRATEGY_FORWARD = 3,      /**< Adds the column that lowers the RSS most. */
    MOOSE_STRATEGY_BACKWARD = 4,     /**< Drops the column that raises the RSS least. */
    MOOSE_STRATEGY_LIST = 5,         /**< Those given to moose_search_add_candidate(), in order. */
    MOOSE_STRATEGY_BEST_MODEL = 6    /**< The one subset that is best by Cp, AIC or BIC. */
} moose_strategy;

/** Criteria that need no further look at the rows. Here r is a candidate's rank, the intercept
 * included, and s2 is moose_candidates_variance(). Less is better, except for the two R2. */
typedef enum {
    MOOSE_CRITERION_RSS = 1,         /**< The residual sum of squares. */
    MOOSE_CRITERION_CP = 2,          /**< Mallows's Cp: RSS / s2 - n + 2 r. */
    MOOSE_CRITERION_R2 = 3,          /**< As moose_fit_r2(). */
    MOOSE_CRITERION_ADJUSTED_R2 = 4, /**< As moose_fit_adjusted_r2(). */
    /** RSS - n s2 + 2 r s2: estimates the summed squared error of the fitted means. */
    MOOSE_CRITERION_CP_MEAN_ERROR = 5,
    /** RSS + 2 r s2: estimates the summed squared error on new outcomes at the training rows. */
    MOOSE_CRITERION_CP_PREDICTION_ERROR = 6,
    MOOSE_CRITERION_AIC = 7, /**< As moose_fit_aic(). */
    MOOSE_CRITERION_BIC = 8, /**< As moose_fit_bic(). */
    MOOSE_CRITERION_GCV = 9  /**< As moose_fit_gcv(). */
} moose_criterion;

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

/** Gives each of the `count` columns of x a label, and makes those with equal labels a block that
 * every candidate has whole or not at all, as a category's dummies should be. Any numbers will do.
 * A count of 0 restores the default, in which each column is a block.
 *
 * A forced or listed column brings its block. Sizes still count columns, and criteria the rank.
 * Nested candidates add blocks in the order of their first columns. A step takes the block with the
 * greatest gain, or the least loss, for each coefficient. Best subsets are the least RSS of each
 * rank, where that is below the RSS of every lower rank.
 *
 * Errors: moose_candidates_new() refuses an x with another number of columns; MOOSE_ERROR_LIMIT for
 * more than any x can have. Cost: O(count). */
MOOSE_API moose_status moose_search_set_blocks(moose_search *search, const size_t *labels,
                                               size_t count);

/** Sets what the best model has least of: AIC, BIC or any form of Cp. Default: BIC. Where some
 * subsets fit y exactly, as AIC and BIC then cannot tell them apart, it is one of the lowest rank.
 *
 * Errors: MOOSE_ERROR_STATE unless the strategy is MOOSE_STRATEGY_BEST_MODEL; MOOSE_ERROR_ARGUMENT
 * for another criterion. Cost: O(1). */
MOOSE_API moose_status moose_search_set_criterion(moose_search *search, moose_criterion criterion);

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

/** Sets the most columns, forced ones aside and a block counting as one, among which an exact
 * search is made, since the time can grow exponentially with them. Default: 50 for best subsets,
 * and 100 for the best model. A search whose largest size leaves no more than 1e8 subsets is never
 * refused. Cost: O(1). */
MOOSE_API moose_status moose_search_set_limit(moose_search *search, size_t columns);

#endif
