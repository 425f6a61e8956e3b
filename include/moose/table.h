/** @file
 * Tables as they are published: named columns of numbers, times and categories, with gaps.
 *
 * An encoding learns from a training table how to make a design, the x of any fit. Given to the fit
 * through its options, it is kept and saved with the model, which then takes later tables by name.
 * Nothing depends on the order of the rows or of the levels. Arrays that getters return are
 * borrowed from the encoding; getters cost O(1). An encoding never changes, so threads may share
 * it. */
#ifndef MOOSE_TABLE_H
#define MOOSE_TABLE_H

#include <moose/monitor.h>

/** What a column holds. The last three are no predictors: a table has at most one of each, which is
 * found by its kind, whatever its name. */
typedef enum {
    MOOSE_KIND_NUMBERS = 1,     /**< Numbers. */
    MOOSE_KIND_DATES = 2,       /**< Seconds since 1970, by a clock of no stated time zone. */
    MOOSE_KIND_ZONED_DATES = 3, /**< Seconds since 1970 in UTC. */
    MOOSE_KIND_DURATIONS = 4,   /**< Seconds. */
    MOOSE_KIND_CATEGORIES = 5,  /**< Categories, or any text. */
    MOOSE_KIND_GROUPS = 6,      /**< The one category to pool, however many levels it has. */
    MOOSE_KIND_OUTCOME = 7,     /**< y. */
    MOOSE_KIND_WEIGHTS = 8,     /**< Precisions. A row of weight 0 may hold anything. */
    MOOSE_KIND_PREDICTIONS = 9  /**< Those of the model that a monitor watches. */
} moose_kind;

/** A view of one column. Categories and groups have `codes` and `levels`, and the others
 * `numbers`. */
typedef struct {
    const char *name;          /**< By which later tables are matched. */
    moose_kind kind;           /**< What it holds. */
    const double *numbers;     /**< Row i is `numbers[i * stride]`; NaN is missing. */
    ptrdiff_t stride;          /**< Doubles from one row to the next. */
    const int32_t *codes;      /**< Row i is `levels[codes[i]]`; a negative code is missing. */
    const char *const *levels; /**< Texts, in any order. Some may be unused, or the same. */
    size_t level_count;        /**< At most 2^24. */
} moose_column;

/** A view of a run of rows of some columns. */
typedef struct {
    const moose_column *columns; /**< In any order. Predictors have distinct names. */
    size_t cols;                 /**< At most 20,000. */
    size_t first;                /**< The first row to read. */
    size_t rows;                 /**< How many to read. */
} moose_table;

/** What becomes of a missing value. */
typedef enum {
    MOOSE_MISSING_ERROR = 1, /**< It is refused. */
    /** A number becomes the training mean, with an indicator, and a category has a level for it. A
     * training row that lacks its outcome, weight or prediction is left out. */
    MOOSE_MISSING_FILL = 2,
    MOOSE_MISSING_DROP = 3 /**< Its row is left out. */
} moose_missing;

/** What an encoding does with a column. */
typedef enum {
    MOOSE_ROLE_USED = 1,     /**< It is in the design, or is no predictor. */
    MOOSE_ROLE_POOLED = 2,   /**< Its levels are the groups of moose_fit_new_grouped(). */
    MOOSE_ROLE_ID = 3,       /**< Left out: most rows have a text of their own. */
    MOOSE_ROLE_CONSTANT = 4, /**< Left out: it has one value. Another one adds to a row's error. */
    MOOSE_ROLE_EMPTY = 5     /**< Left out: it has no value. */
} moose_role;

/** What moose_encoding_fact() tells of a column, over the training rows that were counted. */
typedef enum {
    MOOSE_FACT_MISSING = 1,    /**< How many of its values were missing. */
    MOOSE_FACT_MEAN = 2,       /**< The weighted mean that fills a number. */
    MOOSE_FACT_LEVELS = 3,     /**< How many distinct texts it had. */
    MOOSE_FACT_RARE_LEVELS = 4 /**< How many of them have no effect of their own. */
} moose_fact;

/** How tables become designs. */
typedef struct moose_encoding moose_encoding;

/** Learns from the rows of `table` that have a positive weight and are not left out. If `pool`, the
 * category with the most levels is pooled if it has over 100. The intercept is read from `options`:
 * without one, the first category has a dummy for every level. No input is kept; the caller frees
 * `*encoding`.
 *
 * Errors: MOOSE_ERROR_LIMIT for a design of over 20,000 columns. Cost: O(1) a value, and
 * O(L log L) for L levels. */
MOOSE_API moose_status moose_encoding_new(const moose_table *table, moose_missing missing,
                                          bool pool, const moose_options *options,
                                          moose_encoding **encoding);

/** Frees an encoding. NULL is fine. Never pass a borrowed one. Cost: O(1). */
MOOSE_API void moose_encoding_free(moose_encoding *encoding);

/** Returns what becomes of missing values. */
MOOSE_API moose_missing moose_encoding_missing(const moose_encoding *encoding);

/** Returns the number of the training table's columns. */
MOOSE_API size_t moose_encoding_columns(const moose_encoding *encoding);

/** Returns a training column without its rows, or NULL if there is none. Its levels are in the
 * order of their bytes; an id has none. */
MOOSE_API const moose_column *moose_encoding_column(const moose_encoding *encoding, size_t column);

/** Returns what is done with a training column. Later tables need the predictors that are used or
 * pooled. */
MOOSE_API moose_role moose_encoding_role(const moose_encoding *encoding, size_t column);

/** Returns one fact about a training column, or NaN if it has none such. */
MOOSE_API double moose_encoding_fact(const moose_encoding *encoding, size_t column,
                                     moose_fact fact);

/** Returns p, the number of the design's columns. */
MOOSE_API size_t moose_encoding_predictors(const moose_encoding *encoding);

/** Returns their p names, such as `age`, `age (missing)` and `region=north`, and then NULL. */
MOOSE_API const char *const *moose_encoding_names(const moose_encoding *encoding);

/** Returns the training column of each of the p: the labels for moose_search_set_blocks(). */
MOOSE_API const size_t *moose_encoding_blocks(const moose_encoding *encoding);

/** Makes the design of the m rows of `table`, whose other columns are ignored. Fills the caller's
 * `x`, of `count` = m * p doubles, column by column. `weights` and `groups` have m elements, or are
 * NULL. The first gets the table's weights, or 1, and 0 for a row that is left out. The second gets
 * the labels of the pooled column, if any; that of a new level depends on its text alone.
 *
 * Errors: MOOSE_ERROR_MISMATCH for a column that is absent, or of another kind. Cost: O(m p). */
MOOSE_API moose_status moose_encoding_apply(const moose_encoding *encoding,
                                            const moose_table *table, const moose_options *options,
                                            double *weights, size_t *groups, double *x,
                                            size_t count);

/** Fills the caller's arrays, each with `count` = moose_encoding_columns() elements, with how many
 * of each predictor's values in `table` are missing, and how many are levels, or departures from a
 * constant, that training lacked. Cost: O(1) a value. */
MOOSE_API moose_status moose_encoding_count(const moose_encoding *encoding,
                                            const moose_table *table, const moose_options *options,
                                            size_t *missing, size_t *unseen, size_t count);

/** Makes a fit, a stream or a monitor keep and save a copy of `encoding`, and sets the names of the
 * predictors and of the pooled groups to its own. NULL removes all three.
 *
 * Errors: a fit refuses an x with another number of columns, and a pooled column unless it has
 * groups. Cost: O(p) and O(1) a level. */
MOOSE_API moose_status moose_options_set_encoding(moose_options *options,
                                                  const moose_encoding *encoding);

/** Sets what becomes of the missing values of tables that an encoding is applied to. Default: what
 * it was made with. Cost: O(1). */
MOOSE_API moose_status moose_options_set_missing(moose_options *options, moose_missing missing);

/** Returns the encoding, borrowed from the model, or NULL if it has none. */
MOOSE_API const moose_encoding *moose_model_encoding(const moose_model *model);

/** As moose_model_encoding(). */
MOOSE_API const moose_encoding *moose_monitor_encoding(const moose_monitor *monitor);

/** As moose_model_predict_grouped(), for the rows of a table. A row that breaks a relation
 * between dependent columns is predicted too, and one that is left out gets NaN. `groups` is NULL,
 * unless the model has groups that are no column of its table. A model without an encoding takes
 * numbers, by its names or else as `x0`, `x1` and so on.
 *
 * Errors: those of moose_encoding_apply(). It takes O(m p) memory, so pass a long table in runs. */
MOOSE_API moose_status moose_model_predict_table(const moose_model *model, const moose_table *table,
                                                 const size_t *groups, const moose_options *options,
                                                 double *predictions, size_t count);

/** As moose_projection_new_grouped(), likewise. The weights are the table's, and its outcome is
 * ignored. A row with something that the model could not learn, such as a new level, has that added
 * to its estimation error, and is marked as extrapolated. */
MOOSE_API moose_status moose_model_project_table(const moose_model *model, const moose_table *table,
                                                 const size_t *groups, moose_estimator estimator,
                                                 const moose_options *options,
                                                 moose_projection **projection);

/** As moose_monitor_project(), likewise. The table must have the predictions.
 *
 * Errors: MOOSE_ERROR_STATE for a monitor without an encoding. */
MOOSE_API moose_status moose_monitor_project_table(const moose_monitor *monitor,
                                                   const moose_table *table,
                                                   const moose_options *options,
                                                   moose_projection **projection);

#endif
