/* Learns an encoding from a training table, a column at a time. */
#include "base/names.h"
#include "base/sizes.h"
#include "base/sort.h"
#include "tables/encoding.h"

#include <float.h>

enum {
    /* An effect that rests on one row gives that row a leverage of 1. From two rows on, it costs
     * them at most half of the noise again, whereas the cost of merging a level has no bound. */
    LEAST_ROWS = 2,
    /* The mean of fewer rows of rare levels would cost over a tenth of their error. */
    LEAST_RARE_ROWS = 10,
    /* Beyond this many levels, dummies cost more than all else in most tables. */
    MOST_UNPOOLED = 100,
    MOST_CLASSES = 500,
    WEIGHED_ROWS = 1 << 16 /* between two reports */
};

struct learning {
    struct table table;
    const moose_table *given;
    moose_encoding *encoding;
    double *weights; /* of each row; once the rows are settled, they add up to 1 */
    size_t counted;  /* rows of positive weight */
    bool spanned;    /* whether the design has a constant yet */
};

struct amount {
    size_t rows;
    double weight;
};

static void add_amount(struct amount part, struct amount *total)
{
    total->rows += part.rows;
    total->weight += part.weight;
}

/* A category's counted rows. The place after the last level is that of the missing values. */
struct census {
    struct dictionary levels;
    struct amount *amounts;
};

static moose_status take_census(struct job job, const struct learning *learning,
                                const moose_column *column, struct arena *arena,
                                struct census *census)
{
    const struct table *table = &learning->table;
    struct amount *by_code = TAKE(arena, struct amount, column->level_count + 1);
    census->amounts = TAKE(arena, struct amount, column->level_count + 1);
    TRY(moose__take_dictionary(column->level_count, arena, &census->levels));
    for (size_t i = 0; i < table->rows; i++) {
        const int32_t code = column->codes[table->first + i];
        if (learning->weights[i] > 0) {
            TRY(is_sound_code(column, code) ? MOOSE_OK
                                            : moose__refuse_value(column, table->first + i));
            add_amount((struct amount){1, learning->weights[i]},
                       &by_code[code < 0 ? column->level_count : (size_t)code]);
        }
        TRY(report_step(job, i, 2 * table->rows));
    }
    for (size_t l = 0; l < column->level_count; l++) {
        if (by_code[l].rows > 0) {
            add_amount(by_code[l],
                       &census->amounts[moose__add_text(&census->levels, column->levels[l])]);
        }
        TRY(report_step(moose__job_part(job, 0.5, 1), l, column->level_count));
    }
    census->amounts[census->levels.count] = by_code[column->level_count];
    return MOOSE_OK;
}

static bool is_id(const struct census *census)
{
    size_t rows = 0;
    size_t lone = 0;
    for (size_t l = 0; l < census->levels.count; l++) {
        rows += census->amounts[l].rows;
        lone += census->amounts[l].rows == 1;
    }
    return lone > 1 && lone > rows / 2;
}

/* Finds the ids and the empty columns, whose gaps must cost no rows. */
static moose_status survey(struct job job, const struct learning *learning,
                           const moose_column *column, struct input *input)
{
    const struct table *table = &learning->table;
    size_t missing = 0;
    bool empty = is_predictor(column->kind) && learning->encoding->missing != MOOSE_MISSING_ERROR;
    for (size_t i = 0; (empty || !is_predictor(column->kind)) && i < table->rows; i++) {
        const bool gap = is_missing(column, table->first + i);
        missing += gap && (!empty || learning->weights[i] > 0);
        empty &= gap || learning->weights[i] == 0;
        TRY(report_step(moose__job_part(job, 0, 0), i, table->rows));
    }
    input->missing = (double)missing;
    input->role = empty ? MOOSE_ROLE_EMPTY : MOOSE_ROLE_USED;
    if (column->kind == MOOSE_KIND_CATEGORIES && !empty) {
        SCRATCH(scratch);
        struct census census;
        TRY(take_census(job, learning, column, scratch, &census));
        input->role = is_id(&census) ? MOOSE_ROLE_ID : MOOSE_ROLE_USED;
        input->missing = (double)census.amounts[census.levels.count].rows;
        input->level_count = (double)census.levels.count;
    }
    return MOOSE_OK;
}

static moose_status drop_gaps(struct job job, const struct learning *learning,
                              const moose_column *column)
{
    const struct table *table = &learning->table;
    for (size_t i = 0; i < table->rows; i++) {
        if (learning->weights[i] > 0 && is_missing(column, table->first + i)) {
            if (learning->encoding->missing == MOOSE_MISSING_ERROR) {
                return moose__refuse_value(column, table->first + i);
            }
            learning->weights[i] = 0;
        }
        TRY(report_step(job, i, table->rows));
    }
    return MOOSE_OK;
}

/* So that no weighted sum can overflow. */
static moose_status normalise_weights(struct learning *learning)
{
    const size_t rows = learning->table.rows;
    double *weights = learning->weights;
    double greatest = 0;
    double total = 0;
    for (size_t i = 0; i < rows; i++) {
        greatest = weights[i] > greatest ? weights[i] : greatest;
        learning->counted += weights[i] > 0;
    }
    if (learning->counted == 0) {
        return FAIL(MOOSE_ERROR_SHAPE,
                    "every row has a weight of 0, or lacks a value that it needs");
    }
    for (size_t i = 0; i < rows; i++) {
        total += weights[i] / greatest;
    }
    for (size_t i = 0; i < rows; i++) {
        weights[i] = weights[i] > 0 ? weights[i] / greatest / total + DBL_MIN : 0;
    }
    return MOOSE_OK;
}

static moose_status learn_numbers(struct job job, struct learning *learning,
                                  const moose_column *column, struct input *input)
{
    const struct table *table = &learning->table;
    struct amount present = {0};
    double sum = 0;
    double least = INFINITY;
    double greatest = -INFINITY;
    for (size_t i = 0; i < table->rows; i++) {
        const double value = number_at(column, table->first + i);
        const double weight = learning->weights[i];
        if (weight > 0 && !isnan(value)) {
            TRY(isinf(value) ? moose__refuse_value(column, table->first + i) : MOOSE_OK);
            add_amount((struct amount){1, weight}, &present);
            sum += weight * value;
            least = value < least ? value : least;
            greatest = value > greatest ? value : greatest;
        }
        TRY(report_step(job, i, table->rows));
    }
    const size_t missing = learning->counted - present.rows;
    input->missing = (double)missing;
    input->mean = fmin(fmax(sum / present.weight, least), greatest);
    /* Without an intercept, a constant is the user's own. */
    input->varies = least < greatest || (!learning->spanned && input->mean != 0);
    learning->spanned |= input->varies && least == greatest;
    input->has_indicator = missing >= LEAST_ROWS && present.rows >= LEAST_ROWS;
    input->role = input->varies || input->has_indicator ? MOOSE_ROLE_USED : MOOSE_ROLE_CONSTANT;
    return MOOSE_OK;
}

/* Copies the levels into the input in order, and puts the amounts in that order. */
static moose_status keep_levels(struct job job, struct census *census, struct arena *scratch,
                                struct arena *kept, struct input *input)
{
    const size_t count = census->levels.count;
    uint32_t *order = TAKE_UNSET(scratch, uint32_t, count);
    struct amount *amounts = TAKE_UNSET(scratch, struct amount, count + 1);
    TRY(moose__arena_status(scratch));
    TRY(moose__order_texts(job, &census->levels, order));
    TRY(moose__take_dictionary(count, kept, &input->levels));
    for (size_t l = 0; l < count; l++) {
        const char *copy = NULL;
        TRY(moose__copy_text(census->levels.texts[order[l]], kept, &copy));
        moose__add_text(&input->levels, copy);
        amounts[l] = census->amounts[order[l]];
        TRY(report_step(job, l, count));
    }
    amounts[count] = census->amounts[count];
    census->amounts = amounts;
    input->level_count = (double)count;
    input->missing = (double)amounts[count].rows;
    return MOOSE_OK;
}

/* Marks the commonest values with class 0, and the others as rare. Ties go by the texts. */
static moose_status mark_common(struct job job, const struct amount *amounts, size_t places,
                                uint32_t *class_of)
{
    SCRATCH(scratch);
    struct keyed *keys = TAKE_UNSET(scratch, struct keyed, places);
    struct keyed *spare = TAKE_UNSET(scratch, struct keyed, places);
    TRY(moose__arena_status(scratch));
    for (size_t l = 0; l < places; l++) {
        keys[l] = (struct keyed){UINT64_MAX - amounts[l].rows, l};
    }
    TRY(places > MOST_CLASSES ? moose__sort_keys(&keys, spare, places, job) : MOOSE_OK);
    for (size_t rank = 0; rank < places; rank++) {
        const size_t rows = amounts[keys[rank].row].rows;
        const bool common = rank < MOST_CLASSES && rows >= LEAST_ROWS;
        class_of[keys[rank].row] = common ? 0 : rows > 0 ? CLASS_RARE : CLASS_UNSEEN;
    }
    return MOOSE_OK;
}

static moose_status form_classes(struct job job, const struct amount *amounts, struct arena *kept,
                                 struct input *input)
{
    const size_t places = input->levels.count + 1;
    input->class_of = TAKE_UNSET(kept, uint32_t, places);
    input->shares = TAKE(kept, double, min_size(places, MOST_CLASSES) + 1);
    TRY(moose__arena_status(kept));
    TRY(mark_common(job, amounts, places, input->class_of));
    struct amount rare = {0};
    size_t most_rows = 0;
    for (size_t l = 0; l < places; l++) {
        if (input->class_of[l] >= CLASS_RARE) {
            add_amount(amounts[l], &rare);
            input->rare_levels += l < input->levels.count;
            continue;
        }
        input->rare_class = amounts[l].rows > most_rows ? input->common : input->rare_class;
        most_rows = max_size(most_rows, amounts[l].rows);
        input->shares[input->common] = amounts[l].weight;
        input->class_of[l] = (uint32_t)input->common++;
    }
    input->classes = input->common;
    if (rare.rows >= LEAST_RARE_ROWS || input->common == 0) {
        input->rare_class = input->classes++;
    }
    input->shares[input->rare_class] += rare.weight;
    input->rare_share = fmin(rare.weight, 1);
    return MOOSE_OK;
}

static moose_status learn_category(struct job job, struct learning *learning,
                                   const moose_column *column, struct input *input)
{
    struct arena *kept = &learning->encoding->arena;
    SCRATCH(scratch);
    struct census census;
    TRY(take_census(moose__job_part(job, 0, 0.8), learning, column, scratch, &census));
    TRY(keep_levels(moose__job_part(job, 0.8, 0.9), &census, scratch, kept, input));
    if (input->role == MOOSE_ROLE_POOLED) {
        return MOOSE_OK;
    }
    TRY(form_classes(moose__job_part(job, 0.9, 1), census.amounts, kept, input));
    input->has_reference = learning->spanned;
    learning->spanned = true;
    if (input->has_reference && input->levels.count == 1 && input->missing == 0) {
        input->role = MOOSE_ROLE_CONSTANT;
    }
    return MOOSE_OK;
}

/* Ties go by the names, so that the order of the columns does not matter. */
static void choose_pooled(const moose_encoding *encoding, bool pool)
{
    struct input *chosen = NULL;
    for (size_t c = 0; c < encoding->count; c++) {
        struct input *input = &encoding->inputs[c];
        if (is_read(input) && input->column.kind == MOOSE_KIND_GROUPS) {
            chosen = input;
            break;
        }
        if (pool && is_read(input) && input->level_count > MOST_UNPOOLED &&
            (chosen == NULL || input->level_count > chosen->level_count ||
             (input->level_count == chosen->level_count &&
              strcmp(input->column.name, chosen->column.name) < 0))) {
            chosen = input;
        }
    }
    if (chosen != NULL) {
        chosen->role = MOOSE_ROLE_POOLED;
    }
}

static moose_status settle_rows(struct job job, struct learning *learning)
{
    const struct table *table = &learning->table;
    moose_encoding *encoding = learning->encoding;
    const moose_column *columns = learning->given->columns;
    const size_t count = encoding->count;
    for (size_t i = 0; i < table->rows; i += WEIGHED_ROWS) {
        TRY(moose__weigh_rows(table, encoding->missing, table->first + i,
                              min_size(WEIGHED_ROWS, table->rows - i), learning->weights + i));
        TRY(moose__report(job, 0));
    }
    for (size_t c = 0; c < count; c++) {
        struct input *input = &encoding->inputs[c];
        input->column.kind = columns[c].kind;
        TRY(moose__copy_text(columns[c].name, &encoding->arena, &input->column.name));
        TRY(survey(job_share(job, c, c + 1, 2 * count), learning, &columns[c], input));
    }
    for (size_t c = 0; encoding->missing != MOOSE_MISSING_FILL && c < count; c++) {
        const struct job part = job_share(job, count + c, count + c + 1, 2 * count);
        TRY(is_read(&encoding->inputs[c]) ? drop_gaps(part, learning, &columns[c]) : MOOSE_OK);
    }
    return normalise_weights(learning);
}

/* Numbers come first, since one of them may be the constant that a category would otherwise span.
 */
static moose_status learn_inputs(struct job job, struct learning *learning)
{
    const size_t count = learning->encoding->count;
    for (size_t step = 0; step < 2 * count; step++) {
        const struct job part = job_share(job, step, step + 1, 2 * count);
        const moose_column *column = &learning->given->columns[step % count];
        struct input *input = &learning->encoding->inputs[step % count];
        if (is_read(input) && has_levels(column->kind) == (step >= count)) {
            TRY((step < count ? learn_numbers : learn_category)(part, learning, column, input));
            TRY(moose__report(part, 1));
        }
    }
    return MOOSE_OK;
}

moose_status moose_encoding_new(const moose_table *table, moose_missing missing, bool pool,
                                const moose_options *options, moose_encoding **encoding)
{
    CLEAR_OUTPUT(encoding);
    TRY(moose__check_missing(missing));
    const struct job job = moose__job(options);
    SCRATCH(scratch);
    struct learning learning = {.given = table, .spanned = job.options->intercept};
    TRY(moose__open_table(table, scratch, &learning.table));
    if (table->rows == 0) {
        return FAIL(MOOSE_ERROR_SHAPE, "the table has no rows");
    }
    learning.weights = TAKE_UNSET(scratch, double, table->rows);
    TRY(moose__start_encoding(table->cols, scratch, &learning.encoding));
    learning.encoding->missing = missing;
    TRY(settle_rows(moose__job_part(job, 0, 0.4), &learning));
    choose_pooled(learning.encoding, pool);
    TRY(learn_inputs(moose__job_part(job, 0.4, 1), &learning));
    TRY(moose__finish_encoding(learning.encoding));
    TRY(moose__report(job, 1));
    *encoding = moose__release(scratch, learning.encoding);
    return MOOSE_OK;
}
