/** @file
 * Seeded splits of the rows. A seed gives the same labels on every platform and in every release.
 *
 * Each function fills the caller's `labels`, of `count` = n elements. `groups` is NULL, or holds n
 * numbers: rows with the same number stay together, and what is said of rows below then holds for
 * groups, in the order of their numbers. No input is kept. */
#ifndef MOOSE_SPLITS_H
#define MOOSE_SPLITS_H

#include <moose/status.h>
#include <moose/views.h>

/** Ways to deal rows into folds. */
typedef enum {
    MOOSE_FOLDS_SHUFFLED = 1,   /**< At random. */
    MOOSE_FOLDS_CONTIGUOUS = 2, /**< In runs, the longer ones first: 0, 0, 0, 1, 1, 2, 2. */
    MOOSE_FOLDS_INTERLEAVED = 3 /**< In turn: 0, 1, 2, 0, 1, 2, 0. */
} moose_folds;

/** Labels the rows from 0 to `folds` - 1, so that the folds' sizes differ by at most one. Only
 * shuffled folds read `seed`.
 *
 * Errors: MOOSE_ERROR_ARGUMENT unless there are from 2 folds to one a row. Cost: O(n) time, and
 * O(n) memory with groups. */
MOOSE_API moose_status moose_split_folds(const size_t *groups, moose_folds kind, size_t folds,
                                         uint64_t seed, size_t *labels, size_t count);

/** Deals the rows at random into parts whose sizes are in proportion to `shares`, to within a row.
 * Shares of 0.6, 0.2 and 0.2 label training rows 0, validation rows 1 and test rows 2. To use a
 * part without copying it, give the other rows weight 0.
 *
 * Errors: MOOSE_ERROR_VALUE unless the shares are finite, not negative and not all 0;
 * MOOSE_ERROR_SHAPE if a positive share would get no row. Cost: as for moose_split_folds(). */
MOOSE_API moose_status moose_split_parts(const size_t *groups, const moose_vector *shares,
                                         uint64_t seed, size_t *labels, size_t count);

#endif
