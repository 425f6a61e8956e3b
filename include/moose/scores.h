/** @file
 * Scores for predictions from any source.
 *
 * Sums and means are weighted, over the n rows of positive weight. Getters cost O(1). Scores never
 * change, so threads may share them. */
#ifndef MOOSE_SCORES_H
#define MOOSE_SCORES_H

#include <moose/options.h>

/** Measures of predictions p of outcomes y, against a baseline b. */
typedef enum {
    MOOSE_SCORE_SSE = 1,  /**< The sum of (y - p)^2. */
    MOOSE_SCORE_SST = 2,  /**< The sum of (y - b)^2. */
    MOOSE_SCORE_SSR = 3,  /**< The sum of (p - b)^2. Out of sample it is not SST - SSE. */
    MOOSE_SCORE_MSE = 4,  /**< The mean of (y - p)^2. */
    MOOSE_SCORE_RMSE = 5, /**< The square root of the MSE. */
    MOOSE_SCORE_MAE = 6,  /**< The mean of |y - p|. */
    MOOSE_SCORE_R2 = 7    /**< 1 - SSE / SST: negative if the baseline predicts better. */
} moose_score;

/** The scores of one set of predictions. */
typedef struct moose_scores moose_scores;

/** Scores `predictions` of `y`. NULL `weights` mean all ones; a row of weight 0 is not counted and
 * may hold NaN. A NULL `baseline` means the mean of `y`; otherwise it holds one value, such as the
 * training mean, or one for each row, such as a rival's predictions. No input is kept; the caller
 * frees `*scores`.
 *
 * Errors: MOOSE_ERROR_RANGE if a score is beyond a double. Cost: O(n) time and O(1) memory. */
MOOSE_API moose_status moose_scores_new(const moose_vector *y, const moose_vector *predictions,
                                        const moose_vector *weights, const moose_vector *baseline,
                                        const moose_options *options, moose_scores **scores);

/** Frees scores. NULL is fine. Cost: O(1). */
MOOSE_API void moose_scores_free(moose_scores *scores);

/** Returns the #moose_flag bits that explain any NaN. */
MOOSE_API uint32_t moose_scores_flags(const moose_scores *scores);

/** Returns one score, or NaN for an unknown `score`. R2 is NaN if SST is 0. */
MOOSE_API double moose_scores_value(const moose_scores *scores, moose_score score);

/** Returns 1 - (SSE / (n - k)) / (SST / (n - 1)) for a model with k = `coefficients`, its intercept
 * included; n replaces n - 1 if the baseline was given. It is NaN unless 0 <= k < n. */
MOOSE_API double moose_scores_adjusted_r2(const moose_scores *scores, double coefficients);

#endif
