#include "selection/search.h"

#include "base/groups.h"
#include "base/sizes.h"
#include "base/views.h"

#include <math.h>
#include <string.h>

/* Beyond these, hard cases take many minutes. */
enum {
    SUBSETS_LIMIT = 50,
    MODEL_LIMIT = 100
};

/* So many can be searched in seconds even if no bound prunes any. */
static const double FEW_SUBSETS = 1e8;

moose_status moose_search_new(moose_strategy strategy, moose_search **search)
{
    CLEAR_OUTPUT(search);
    if (strategy < MOOSE_STRATEGY_NESTED || strategy > MOOSE_STRATEGY_BEST_MODEL) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a strategy", (int)strategy);
    }
    SCRATCH(scratch);
    moose_search *made = NEW(scratch, moose_search);
    TRY(moose__arena_status(scratch));
    made->strategy = strategy;
    made->max_size = SIZE_MAX;
    made->limit = strategy == MOOSE_STRATEGY_BEST_MODEL ? MODEL_LIMIT : SUBSETS_LIMIT;
    made->criterion = MOOSE_CRITERION_BIC;
    *search = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_search_free(moose_search *search)
{
    free_handle(search);
}

static moose_status copy_columns(const size_t *columns, size_t count, struct arena *arena,
                                 struct column_list *list)
{
    if (count > 0) {
        REQUIRE(columns);
    }
    size_t *copy = TAKE_UNSET(arena, size_t, count);
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < count; i++) {
        if (columns[i] >= MAX_WIDE_COLUMNS) {
            return FAIL(MOOSE_ERROR_LIMIT, "columns[%zu] is %zu, but x has at most %d columns", i,
                        columns[i], MAX_WIDE_COLUMNS);
        }
        copy[i] = columns[i];
    }
    *list = (struct column_list){count, copy, NULL};
    return MOOSE_OK;
}

moose_status moose_search_set_forced(moose_search *search, const size_t *columns, size_t count)
{
    REQUIRE(search);
    SCRATCH(scratch);
    struct arena *room = NEW(scratch, struct arena);
    TRY(moose__arena_status(scratch));
    TRY(copy_columns(columns, count, room, &search->forced));
    search->forced_room = moose__replace(&search->arena, search->forced_room, scratch, room);
    return MOOSE_OK;
}

moose_status moose_search_set_blocks(moose_search *search, const size_t *labels, size_t count)
{
    REQUIRE(search);
    if (count > 0) {
        REQUIRE(labels);
    }
    if (count > MAX_WIDE_COLUMNS) {
        return FAIL(MOOSE_ERROR_LIMIT, "there are %zu block labels, but x has at most %d columns",
                    count, MAX_WIDE_COLUMNS);
    }
    SCRATCH(scratch);
    struct groups groups;
    struct arena *room = NEW(scratch, struct arena);
    TRY(moose__group_rows(labels, NULL, count, scratch, &groups));
    size_t *blocks = TAKE_UNSET(room, size_t, count);
    TRY(moose__arena_status(room));
    for (size_t g = 0; g < groups.count; g++) {
        for (size_t i = groups.starts[g]; i < groups.starts[g + 1]; i++) {
            blocks[groups.rows[i]] = groups.rows[groups.starts[g]];
        }
    }
    search->blocks = count > 0 ? blocks : NULL;
    search->labelled = count;
    search->block_room = moose__replace(&search->arena, search->block_room, scratch, room);
    return MOOSE_OK;
}

moose_status moose_search_set_criterion(moose_search *search, moose_criterion criterion)
{
    REQUIRE(search);
    if (search->strategy != MOOSE_STRATEGY_BEST_MODEL) {
        return FAIL(MOOSE_ERROR_STATE, "only the search for the best model takes a criterion");
    }
    if (criterion != MOOSE_CRITERION_CP &&
        (criterion < MOOSE_CRITERION_CP_MEAN_ERROR || criterion > MOOSE_CRITERION_BIC)) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "the best model is sought by Cp, AIC or BIC; for another criterion, select "
                    "among best subsets");
    }
    search->criterion = criterion;
    return MOOSE_OK;
}

moose_status moose_search_set_max_size(moose_search *search, size_t size)
{
    REQUIRE(search);
    if (search->strategy == MOOSE_STRATEGY_LIST) {
        return FAIL(MOOSE_ERROR_STATE, "a list of candidates takes no largest size");
    }
    search->max_size = size;
    return MOOSE_OK;
}

moose_status moose_search_add_candidate(moose_search *search, const size_t *columns, size_t count)
{
    REQUIRE(search);
    if (search->strategy != MOOSE_STRATEGY_LIST) {
        return FAIL(MOOSE_ERROR_STATE, "only MOOSE_STRATEGY_LIST takes candidates");
    }
    search->arena.failed = false; /* an earlier failure must not outlast its call */
    struct column_list *list = TAKE(&search->arena, struct column_list, 1);
    TRY(moose__arena_status(&search->arena));
    TRY(copy_columns(columns, count, &search->arena, list));
    *(search->last ? &search->last->next : &search->first) = list;
    search->last = list;
    search->listed++;
    return MOOSE_OK;
}

moose_status moose_search_set_variance(moose_search *search, double variance)
{
    REQUIRE(search);
    if (!(variance >= 0 && isfinite(variance))) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "variance is %g, but must be finite and not negative",
                    variance);
    }
    search->variance = variance;
    return MOOSE_OK;
}

moose_status moose_search_set_limit(moose_search *search, size_t columns)
{
    REQUIRE(search);
    search->limit = columns;
    return MOOSE_OK;
}

void moose__mark_columns(const struct column_list *list, bool *marks)
{
    for (size_t i = 0; i < list->count; i++) {
        marks[list->columns[i]] = true;
    }
}

static size_t block_of(const moose_search *search, size_t column)
{
    return search->blocks ? search->blocks[column] : column;
}

size_t moose__mark_blocks(const moose_search *search, size_t columns, bool *marks)
{
    size_t count = 0;
    for (size_t j = 0; j < columns && search->blocks != NULL; j++) {
        marks[search->blocks[j]] |= marks[j];
    }
    for (size_t j = 0; j < columns; j++) {
        marks[j] = marks[block_of(search, j)];
        count += marks[j];
    }
    return count;
}

static moose_status check_columns(const struct column_list *list, size_t columns)
{
    for (; list != NULL; list = list->next) {
        for (size_t i = 0; i < list->count; i++) {
            if (list->columns[i] >= columns) {
                return FAIL(MOOSE_ERROR_ARGUMENT,
                            "the search names column %zu, but x has %zu, numbered from 0",
                            list->columns[i], columns);
            }
        }
    }
    return MOOSE_OK;
}

static bool few_subsets(size_t columns, size_t max_size)
{
    double total = 1;
    double of_size = 1;
    for (size_t size = 1; size <= min_size(max_size, columns) && total <= FEW_SUBSETS; size++) {
        of_size *= (double)(columns - size + 1) / (double)size;
        total += of_size;
    }
    return total <= FEW_SUBSETS;
}

moose_status moose__check_search(const moose_search *search, size_t columns)
{
    REQUIRE(search);
    TRY(check_columns(&search->forced, columns));
    TRY(check_columns(search->first, columns));
    if (search->strategy == MOOSE_STRATEGY_LIST && search->listed == 0) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "the list has no candidates");
    }
    if (search->blocks != NULL && search->labelled != columns) {
        return FAIL(MOOSE_ERROR_SHAPE, "the search has %zu block labels, but x has %zu columns",
                    search->labelled, columns);
    }
    SMALL_SCRATCH(scratch);
    bool *marks = TAKE(scratch, bool, columns);
    TRY(moose__arena_status(scratch));
    moose__mark_columns(&search->forced, marks);
    const size_t forced = moose__mark_blocks(search, columns, marks);
    if (forced > search->max_size) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%zu columns are forced in, but the largest size is %zu",
                    forced, search->max_size);
    }
    size_t free = 0;
    for (size_t j = 0; j < columns; j++) {
        free += !marks[j] && block_of(search, j) == j;
    }
    if (is_exhaustive(search) && free > search->limit &&
        !few_subsets(free, search->max_size - forced)) {
        return FAIL(MOOSE_ERROR_LIMIT,
                    "an exact search of %zu %s is beyond the limit of %zu: cap the size, search "
                    "stepwise, or raise it with moose_search_set_limit()",
                    free, search->blocks ? "blocks" : "columns", search->limit);
    }
    return MOOSE_OK;
}
