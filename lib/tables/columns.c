#include "tables/columns.h"

#include <float.h>

const char *moose__kind_text(moose_kind kind)
{
    static const char *const texts[] = {"numbers",
                                        "dates without a time zone",
                                        "dates with a time zone",
                                        "durations",
                                        "categories",
                                        "groups",
                                        "outcomes",
                                        "weights",
                                        "predictions"};
    return texts[kind - MOOSE_KIND_NUMBERS];
}

static moose_status check_column(const moose_column *column, size_t j, size_t end)
{
    if (column->name == NULL) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "column %zu has no name", j);
    }
    if (column->kind < MOOSE_KIND_NUMBERS || column->kind > MOOSE_KIND_PREDICTIONS) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of column", (int)column->kind);
    }
    const bool coded = has_levels(column->kind);
    if (coded && column->level_count > MAX_LEVELS) {
        return FAIL(MOOSE_ERROR_LIMIT, "column '%.100s' has %zu levels, but the limit is %d",
                    column->name, column->level_count, MAX_LEVELS);
    }
    if ((end > 0 && (coded ? column->codes == NULL : column->numbers == NULL)) ||
        (coded && column->level_count > 0 && column->levels == NULL)) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "column '%.100s' has NULL for its %s", column->name,
                    coded ? "codes or levels" : "numbers");
    }
    return coded ? MOOSE_OK
                 : moose__check_vector(&(moose_vector){column->numbers, end, column->stride},
                                       "a column");
}

moose_status moose__open_table(const moose_table *given, struct arena *arena, struct table *table)
{
    if (given == NULL || (given->columns == NULL && given->cols > 0)) {
        return FAIL_NULL(given ? "table->columns" : "table");
    }
    const size_t end = given->first + given->rows;
    TRY(moose__check_matrix(&(moose_matrix){.cols = given->cols}, "the table"));
    TRY(moose__check_matrix(&(moose_matrix){.rows = end < given->rows ? SIZE_MAX : end},
                            "the table"));
    *table = (struct table){.first = given->first,
                            .rows = given->rows,
                            .predictors = TAKE(arena, const moose_column *, given->cols + 1)};
    TRY(moose__take_dictionary(given->cols, arena, &table->names));
    const moose_column *single[MOOSE_KIND_PREDICTIONS + 1] = {0};
    for (size_t j = 0; j < given->cols; j++) {
        const moose_column *column = &given->columns[j];
        TRY(check_column(column, j, end));
        if (column->kind >= MOOSE_KIND_GROUPS && single[column->kind] != NULL) {
            return FAIL(MOOSE_ERROR_ARGUMENT, "the table has two columns of %s",
                        moose__kind_text(column->kind));
        }
        single[column->kind] = column;
        if (is_predictor(column->kind)) {
            const size_t place = moose__add_text(&table->names, column->name);
            if (table->predictors[place] != NULL) {
                return FAIL(MOOSE_ERROR_ARGUMENT, "two columns are named '%.100s'", column->name);
            }
            table->predictors[place] = column;
        }
    }
    table->outcome = single[MOOSE_KIND_OUTCOME];
    table->weights = single[MOOSE_KIND_WEIGHTS];
    table->predictions = single[MOOSE_KIND_PREDICTIONS];
    return MOOSE_OK;
}

moose_status moose__check_missing(moose_missing missing)
{
    if (missing < MOOSE_MISSING_ERROR || missing > MOOSE_MISSING_DROP) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a rule for missing values", (int)missing);
    }
    return MOOSE_OK;
}

moose_status moose_options_set_missing(moose_options *options, moose_missing missing)
{
    REQUIRE(options);
    TRY(moose__check_missing(missing));
    options->missing = (int)missing;
    return MOOSE_OK;
}

moose_status moose__refuse_value(const moose_column *column, size_t row)
{
    if (has_levels(column->kind) && column->codes[row] >= 0) {
        return FAIL(MOOSE_ERROR_VALUE, "column '%.100s' has the code %d in row %zu, with no text",
                    column->name, (int)column->codes[row], row);
    }
    const char *fault = is_missing(column, row)         ? "missing"
                        : isinf(number_at(column, row)) ? "infinite"
                                                        : "negative";
    if (column->name[0] == '\0' && !is_predictor(column->kind)) {
        return FAIL(MOOSE_ERROR_VALUE, "row %zu of the %s is %s", row,
                    moose__kind_text(column->kind), fault);
    }
    return FAIL(MOOSE_ERROR_VALUE, "row %zu of column '%.100s' is %s", row, column->name, fault);
}

moose_status moose__weigh_rows(const struct table *table, moose_missing missing, size_t first,
                               size_t count, double *weights)
{
    for (size_t i = 0; i < count; i++) {
        weights[i] = 1;
    }
    const moose_column *const needed[] = {table->weights, table->outcome, table->predictions};
    for (size_t c = 0; c < sizeof needed / sizeof needed[0]; c++) {
        const double least = c == 0 ? 0 : -DBL_MAX;
        for (size_t i = 0; needed[c] != NULL && i < count; i++) {
            const double value = number_at(needed[c], first + i);
            if (value >= least && value <= DBL_MAX) {
                weights[i] = c == 0 ? value : weights[i];
            } else if (weights[i] > 0 && (missing == MOOSE_MISSING_ERROR || !isnan(value))) {
                return moose__refuse_value(needed[c], first + i);
            } else {
                weights[i] = 0;
            }
        }
    }
    return MOOSE_OK;
}
