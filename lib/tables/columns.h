/* Reading and checking the caller's tables. */
#ifndef MOOSE_TABLES_COLUMNS_H
#define MOOSE_TABLES_COLUMNS_H

#include "base/views.h"
#include "tables/dictionary.h"

#include <moose/table.h>

#include <math.h>

enum {
    MAX_LEVELS = 1 << 24
};

static inline bool has_levels(moose_kind kind)
{
    return kind == MOOSE_KIND_CATEGORIES || kind == MOOSE_KIND_GROUPS;
}

static inline bool is_predictor(moose_kind kind)
{
    return kind < MOOSE_KIND_OUTCOME;
}

/* A table whose views are sound. Any of the three columns may be NULL. */
struct table {
    size_t first, rows;
    const moose_column *outcome, *weights, *predictions;
    struct dictionary names; /* of the predictors */
    const moose_column **predictors;
};

moose_status moose__open_table(const moose_table *given, struct arena *arena, struct table *table);

/* Here and below, rows count from the caller's row 0, not from the table's first. */
static inline double number_at(const moose_column *column, size_t row)
{
    return column->numbers[(ptrdiff_t)row * column->stride];
}

static inline bool is_missing(const moose_column *column, size_t row)
{
    return has_levels(column->kind) ? column->codes[row] < 0 : isnan(number_at(column, row));
}

/* Whether a code is missing, or has a text. */
static inline bool is_sound_code(const moose_column *column, int32_t code)
{
    return code < 0 || ((size_t)code < column->level_count && column->levels[code] != NULL);
}

moose_status moose__check_missing(moose_missing missing);

/* Names what is wrong with a value that is missing, infinite, a negative weight or a bad code. */
moose_status moose__refuse_value(const moose_column *column, size_t row);

/* Fills the weights of `count` rows from `first`, which are 0 for those that lack their outcome,
 * weight or prediction. */
moose_status moose__weigh_rows(const struct table *table, moose_missing missing, size_t first,
                               size_t count, double *weights);

/* Such as "dates with a time zone". */
const char *moose__kind_text(moose_kind kind);

#endif
