/** @file
 * Errors, flags and the library's version.
 *
 * A call that cannot be carried out returns an error status, sets its output handle to NULL and
 * leaks nothing. A call that succeeds may still hold quantities that the data leave undefined:
 * those are NaN, and the result's flags say why.
 *
 * Any function that returns a status may return MOOSE_ERROR_ARGUMENT and MOOSE_ERROR_MEMORY, any
 * that takes a view may return MOOSE_ERROR_SHAPE, MOOSE_ERROR_VALUE and MOOSE_ERROR_LIMIT, and any
 * that takes options may return MOOSE_ERROR_CANCELLED. Getters cannot fail: given a NULL handle
 * they return NaN, 0 or NULL. */
#ifndef MOOSE_STATUS_H
#define MOOSE_STATUS_H

#include <moose/api.h>

/** The outcome of a call. Later releases may append values. */
typedef enum {
    MOOSE_OK = 0,              /**< Success. */
    MOOSE_ERROR_ARGUMENT = 1,  /**< A NULL pointer, an unknown enum value, or a bad setting. */
    MOOSE_ERROR_SHAPE = 2,     /**< Sizes that are empty or do not agree. */
    MOOSE_ERROR_VALUE = 3,     /**< NaN, infinity or a negative weight in the data. */
    MOOSE_ERROR_LIMIT = 4,     /**< An input beyond a stated limit. */
    MOOSE_ERROR_RANGE = 5,     /**< Finite data whose results a double cannot hold. */
    MOOSE_ERROR_MEMORY = 6,    /**< An allocation failed. */
    MOOSE_ERROR_CANCELLED = 7, /**< The progress callback asked to stop. */
    MOOSE_ERROR_MISMATCH = 8,  /**< Data or handles that should be the same, and are not. */
    MOOSE_ERROR_FORMAT = 9,    /**< Saved data that is damaged, cut short or too new. */
    MOOSE_ERROR_FILE = 10,     /**< A file could not be read or written. */
    MOOSE_ERROR_STATE = 11     /**< A call that the handle is not ready for. */
} moose_status;

/** Bits of a result's flags. Later releases may append values. */
typedef enum {
    MOOSE_FLAG_DEPENDENT_COLUMNS = 1, /**< Some columns repeat earlier ones and were left out. */
    MOOSE_FLAG_LEVERAGE_ONE = 2,      /**< A row cannot be predicted from the other rows. */
    MOOSE_FLAG_NO_RESIDUAL_DF = 4,    /**< No rows are left over to estimate a variance. */
    MOOSE_FLAG_CONSTANT_OUTCOME = 8,  /**< R2 has no positive denominator. */
    MOOSE_FLAG_NOT_ESTIMABLE = 16,    /**< A row lies outside the span of the training rows. */
    MOOSE_FLAG_NEGATIVE_MSE = 32,     /**< Rohlfs's terms have a negative mean. */
    MOOSE_FLAG_PENALISED = 64,        /**< Quantities that need an unbiased fit are NaN. */
    MOOSE_FLAG_PERFECT_FIT = 128,     /**< The residuals are only rounding error. */
    MOOSE_FLAG_ZERO_WEIGHTS = 256,    /**< Some rows have weight 0 and were not counted. */
    MOOSE_FLAG_NO_PREDICTORS = 512,   /**< There is no slope for an F test to test. */
    MOOSE_FLAG_FEW_GROUPS = 1024      /**< The variance between groups cannot be estimated. */
} moose_flag;

/** Returns the message of this thread's latest error, which names its cause, or "" if there has
 * been none. The string is borrowed until the thread's next failing call. Cost: O(1). */
MOOSE_API const char *moose_last_error(void);

/** Returns a static description of a status, such as "out of memory". Cost: O(1). */
MOOSE_API const char *moose_status_message(moose_status status);

/** Returns a static sentence that explains one flag, or NULL if `flag` is not one. Cost: O(1). */
MOOSE_API const char *moose_flag_message(moose_flag flag);

/** Returns the running library's version as a static string, "major.minor.patch". Cost: O(1). */
MOOSE_API const char *moose_version(void);

#endif
