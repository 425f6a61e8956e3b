#include "tables/design.h"

#include "base/blocks.h"
#include "base/sizes.h"

#include <float.h>
#include <string.h>

enum {
    BLOCK_ROWS = 4096,
    BLOCK_VALUES = 1 << 22 /* at most, so that a wide block is soon done too */
};

/* A rough cost of one value of the design, most of it in touching fresh memory. */
static const double VALUE_NANOSECONDS = 2;

static const uint32_t UNSEEN_PLACE = UINT32_MAX;

static uint32_t find_level(const struct input *input, const char *text)
{
    const size_t place = text ? moose__find_text(&input->levels, text) : input->levels.count;
    return place < input->levels.count ? (uint32_t)place : UNSEEN_PLACE;
}

static moose_status match_column(struct job job, const struct table *table,
                                 const struct input *input, struct arena *arena,
                                 struct match *match)
{
    const char *name = input->column.name;
    const moose_column *column = table->predictors[moose__find_text(&table->names, name)];
    const bool coded = has_levels(input->column.kind);
    match->column = column;
    if (column == NULL) {
        return input->role == MOOSE_ROLE_CONSTANT
                   ? MOOSE_OK
                   : FAIL(MOOSE_ERROR_MISMATCH, "the table lacks the training column '%.100s'",
                          name);
    }
    match->blank = coded ? !has_levels(column->kind) : column->kind != input->column.kind;
    for (size_t i = 0; match->blank && i < table->rows; i++) {
        if (!is_missing(column, table->first + i)) {
            return FAIL(MOOSE_ERROR_MISMATCH, "column '%.100s' holds %s, but held %s in training",
                        name, moose__kind_text(column->kind), moose__kind_text(input->column.kind));
        }
    }
    if (coded && !match->blank && column->level_count < table->rows) {
        match->places = TAKE_UNSET(arena, uint32_t, column->level_count);
        TRY(moose__arena_status(arena));
        for (size_t l = 0; l < column->level_count; l++) {
            match->places[l] = find_level(input, column->levels[l]);
            TRY(report_step(job, l, column->level_count));
        }
    }
    return MOOSE_OK;
}

moose_status moose__match_table(struct job job, const moose_encoding *encoding,
                                const moose_table *given, struct arena *arena,
                                struct matched_table *matched)
{
    REQUIRE(encoding);
    matched->encoding = encoding;
    matched->missing =
        job.options->missing ? (moose_missing)job.options->missing : encoding->missing;
    matched->matches = TAKE(arena, struct match, encoding->count);
    TRY(moose__open_table(given, arena, &matched->table));
    for (size_t c = 0; c < encoding->count; c++) {
        if (is_read(&encoding->inputs[c])) {
            TRY(match_column(moose__job_part(job, 0, 0), &matched->table, &encoding->inputs[c],
                             arena, &matched->matches[c]));
        }
    }
    return MOOSE_OK;
}

/* One input, over one block of rows. */
struct strip {
    const struct input *input;
    const struct match *match;
    size_t first, count; /* among the caller's rows */
    const double *weights;
    moose_missing missing;
    bool *dropped;
    struct design design; /* from the block's first row on, and for this input alone */
    size_t stride;        /* of x */
};

static inline double number_of(const struct match *match, size_t row)
{
    return match->blank ? NAN : number_at(match->column, row);
}

static inline int32_t code_of(const struct match *match, size_t row)
{
    return match->blank ? -1 : match->column->codes[row];
}

/* For a sound code. */
static inline uint32_t place_of(const struct input *input, const struct match *match, int32_t code)
{
    return code < 0        ? (uint32_t)input->levels.count
           : match->places ? match->places[code]
                           : find_level(input, match->column->levels[code]);
}

/* Refuses, drops or lets pass the row of a value that is missing, or else unsound. */
static moose_status handle_fault(const struct strip *strip, size_t i, bool missing)
{
    if (!missing || strip->missing != MOOSE_MISSING_FILL) {
        if (strip->weights[i] > 0 && (!missing || strip->missing == MOOSE_MISSING_ERROR)) {
            return moose__refuse_value(strip->match->column, strip->first + i);
        }
        strip->dropped[i] = true;
    }
    return MOOSE_OK;
}

/* The usual case. Returns false if some value needs more than that. */
static bool copy_numbers(const struct strip *strip)
{
    const moose_column *column = strip->match->column;
    if (!strip->input->varies || strip->match->blank || column->stride != 1) {
        return false;
    }
    memcpy(strip->design.x, column->numbers + strip->first, strip->count * sizeof(double));
    return moose__all_finite(strip->design.x, strip->count);
}

static moose_status encode_numbers(const struct strip *strip)
{
    if (copy_numbers(strip)) {
        return MOOSE_OK;
    }
    const struct input *input = strip->input;
    const struct design *design = &strip->design;
    for (size_t i = 0; i < strip->count; i++) {
        double value = number_of(strip->match, strip->first + i);
        if (!(fabs(value) <= DBL_MAX)) {
            TRY(handle_fault(strip, i, isnan(value)));
            value = input->mean;
            if (input->has_indicator) {
                design->x[input->varies * strip->stride + i] = 1;
            } else if (input->varies && design->penalties != NULL) {
                design->filled[i] += design->penalties->gap;
            }
        }
        if (input->varies) {
            design->x[i] = value;
        } else if (value != input->mean && design->penalties != NULL) {
            design->novel[i] += design->penalties->unseen;
        }
    }
    return MOOSE_OK;
}

static void set_dummies(const struct strip *strip, size_t i, uint32_t place)
{
    const struct input *input = strip->input;
    const struct design *design = &strip->design;
    const bool missing = place == input->levels.count;
    size_t effect = place == UNSEEN_PLACE ? CLASS_UNSEEN : input->class_of[place];
    if (effect >= CLASS_RARE) {
        const bool gap = missing && effect == CLASS_UNSEEN;
        if (design->penalties != NULL && gap) {
            design->filled[i] += design->penalties->gap;
        } else if (design->penalties != NULL) {
            design->novel[i] +=
                effect == CLASS_RARE ? design->penalties->rare : design->penalties->unseen;
        }
        if (effect == CLASS_UNSEEN && (gap || !has_rare_class(input))) {
            for (size_t j = 0; j < input->width; j++) {
                design->x[j * strip->stride + i] = input->shares[j + input->has_reference];
            }
            return;
        }
        effect = input->rare_class;
    }
    if (effect >= input->has_reference) {
        design->x[(effect - input->has_reference) * strip->stride + i] = 1;
    }
}

static size_t new_label(const char *text)
{
    return (size_t)moose__hash_text(text) | ~(SIZE_MAX >> 1);
}

static moose_status encode_levels(const struct strip *strip)
{
    const moose_column *column = strip->match->column;
    for (size_t i = 0; i < strip->count; i++) {
        int32_t code = code_of(strip->match, strip->first + i);
        if (code < 0 || !is_sound_code(column, code)) {
            TRY(handle_fault(strip, i, code < 0));
            code = -1;
        }
        const uint32_t place = place_of(strip->input, strip->match, code);
        if (strip->input->role != MOOSE_ROLE_POOLED) {
            set_dummies(strip, i, place);
        } else if (strip->design.groups != NULL) {
            strip->design.groups[i] =
                place == UNSEEN_PLACE ? new_label(column->levels[code]) : place;
        }
    }
    return MOOSE_OK;
}

struct designing {
    const struct matched_table *matched;
    const struct design *design;
};

struct block_rows {
    double weights[BLOCK_ROWS];
    bool dropped[BLOCK_ROWS];
};

static moose_status encode_input(const struct designing *designing, const struct block *block,
                                 size_t c)
{
    const struct matched_table *matched = designing->matched;
    const struct design *whole = designing->design;
    const struct input *input = &matched->encoding->inputs[c];
    struct block_rows *rows = block->scratch;
    const size_t stride = matched->table.rows;
    struct design design = {.x = whole->x + input->first * stride + block->first,
                            .groups = whole->groups ? whole->groups + block->first : NULL};
    if (whole->penalties != NULL) {
        design.penalties = &whole->penalties[c];
        design.novel = whole->novel + block->first;
        design.filled = whole->filled + block->first;
    }
    for (size_t j = input->varies; j < input->width; j++) {
        memset(design.x + j * stride, 0, block->count * sizeof(double));
    }
    const struct strip strip = {.input = input,
                                .match = &matched->matches[c],
                                .first = matched->table.first + block->first,
                                .count = block->count,
                                .weights = rows->weights,
                                .missing = matched->missing,
                                .dropped = rows->dropped,
                                .design = design,
                                .stride = stride};
    return has_levels(input->column.kind) ? encode_levels(&strip) : encode_numbers(&strip);
}

static moose_status encode_block(void *context, const struct block *block)
{
    const struct designing *designing = context;
    const struct table *table = &designing->matched->table;
    const moose_encoding *encoding = designing->matched->encoding;
    const struct design *design = designing->design;
    struct block_rows *rows = block->scratch;
    memset(rows->dropped, 0, block->count);
    TRY(moose__weigh_rows(table, designing->matched->missing, table->first + block->first,
                          block->count, rows->weights));
    for (size_t c = 0; c < encoding->count; c++) {
        TRY(designing->matched->matches[c].column ? encode_input(designing, block, c) : MOOSE_OK);
    }
    for (size_t i = 0; i < block->count; i++) {
        for (size_t j = 0; rows->dropped[i] && j < encoding->predictors; j++) {
            design->x[j * table->rows + block->first + i] = NAN;
        }
        if (design->weights != NULL) {
            design->weights[block->first + i] = rows->dropped[i] ? 0 : rows->weights[i];
        }
    }
    return MOOSE_OK;
}

moose_status moose__make_design(struct job job, const struct matched_table *matched,
                                const struct design *design)
{
    const size_t values = matched->encoding->predictors + matched->encoding->count + 1;
    return moose__run(job,
                      &(struct task){.count = matched->table.rows,
                                     .block_size = min_size(BLOCK_ROWS, BLOCK_VALUES / values + 1),
                                     .nanoseconds = VALUE_NANOSECONDS * (double)values,
                                     .scratch_bytes = sizeof(struct block_rows),
                                     .context = &(struct designing){matched, design},
                                     .work = encode_block});
}

moose_status moose_encoding_apply(const moose_encoding *encoding, const moose_table *table,
                                  const moose_options *options, double *weights, size_t *groups,
                                  double *x, size_t count)
{
    const struct job job = moose__job(options);
    SMALL_SCRATCH(scratch);
    struct matched_table matched;
    double none = 0;
    TRY(moose__match_table(job, encoding, table, scratch, &matched));
    TRY(moose__check_output(x, count, saturating_product(table->rows, encoding->predictors), "x"));
    x = count > 0 ? x : &none;
    return moose__make_design(job, &matched,
                              &(struct design){.x = x, .weights = weights, .groups = groups});
}

static moose_status count_input(struct job job, const struct matched_table *matched, size_t c,
                                size_t *missing, size_t *unseen)
{
    const struct table *table = &matched->table;
    const struct input *input = &matched->encoding->inputs[c];
    const struct match *match = &matched->matches[c];
    *missing = *unseen = 0;
    for (size_t i = 0; match->column != NULL && i < table->rows; i++) {
        const size_t row = table->first + i;
        if (is_missing(match->column, row)) {
            ++*missing;
        } else if (!has_levels(input->column.kind)) {
            *unseen += !input->varies && number_of(match, row) != input->mean;
        } else if (is_sound_code(match->column, code_of(match, row))) {
            *unseen += place_of(input, match, code_of(match, row)) == UNSEEN_PLACE;
        } else {
            return moose__refuse_value(match->column, row);
        }
        TRY(report_step(job, i, table->rows));
    }
    return moose__report(job, 1);
}

moose_status moose_encoding_count(const moose_encoding *encoding, const moose_table *table,
                                  const moose_options *options, size_t *missing, size_t *unseen,
                                  size_t count)
{
    const struct job job = moose__job(options);
    SMALL_SCRATCH(scratch);
    struct matched_table matched;
    TRY(moose__match_table(job, encoding, table, scratch, &matched));
    TRY(moose__check_output(missing, count, encoding->count, "missing"));
    TRY(moose__check_output(unseen, count, encoding->count, "unseen"));
    for (size_t c = 0; c < count; c++) {
        TRY(count_input(job_share(job, c, c + 1, count), &matched, c, &missing[c], &unseen[c]));
    }
    return MOOSE_OK;
}
