#include "sheet.h"

#include "fail.h"
#include "faults.h"
#include "text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_LEVELS = 1 << 24,
    /* A column with this many texts, of which nearly none has come twice, is taken for an id. Its
     * texts could take more memory than all the numbers. */
    LEVELS_OF_AN_ID = 250000,
    ROWS_OF_AN_ID = LEVELS_OF_AN_ID + LEVELS_OF_AN_ID / 100,
    /* Beside the file's: its id may be a predictor too, and so may its groups. */
    EXTRA_COLUMNS = 2
};

struct sheet sheet_new(struct csv_file file, bool training)
{
    return (struct sheet){.file = file,
                          .training = training,
                          .taken = allocate(file.count, sizeof(bool)),
                          .columns = allocate(file.count + EXTRA_COLUMNS, sizeof(struct column)),
                          .views = allocate(file.count + EXTRA_COLUMNS, sizeof(moose_column))};
}

struct column *sheet_add(struct sheet *sheet, const char *name, size_t field, moose_kind kind)
{
    if (sheet->taken[field]) {
        fail(EXIT_INPUT, "%s: column \"%s\" cannot serve for two things",
             shown_whole(sheet->file.source.name), shown(sheet->file.names[field]));
    }
    sheet->taken[field] = true;
    struct column *column = &sheet->columns[sheet->count++];
    *column = (struct column){.name = name, .field = field, .kind = kind};
    return column;
}

struct column *sheet_add_labels(struct sheet *sheet, size_t field)
{
    struct column *column = &sheet->columns[sheet->count++];
    *column = (struct column){.name = sheet->file.names[field],
                              .field = field,
                              .kind = MOOSE_KIND_CATEGORIES,
                              .verbatim = true};
    return column;
}

const struct column *sheet_column(const struct sheet *sheet, moose_kind kind)
{
    for (size_t j = 0; j < sheet->count; j++) {
        if (sheet->columns[j].kind == kind) {
            return &sheet->columns[j];
        }
    }
    return NULL;
}

const moose_vector *sheet_vector(const struct sheet *sheet, moose_kind kind, moose_vector *view)
{
    const struct column *column = sheet_column(sheet, kind);
    *view = (moose_vector){column ? column->numbers : NULL, sheet->rows, 1};
    return column ? view : NULL;
}

moose_table sheet_table(struct sheet *sheet)
{
    moose_table table = {.columns = sheet->views, .rows = sheet->rows};
    for (size_t j = 0; j < sheet->count; j++) {
        const struct column *column = &sheet->columns[j];
        if (!column->verbatim && !column->is_id) {
            sheet->views[table.cols++] =
                (moose_column){.name = column->name,
                               .kind = column->kind,
                               .numbers = column->numbers,
                               .stride = 1,
                               .codes = column->codes,
                               .levels = (const char *const *)column->levels.texts,
                               .level_count = column->levels.count};
        }
    }
    return table;
}

bool sheet_is_missing(const struct sheet *sheet, const char *text)
{
    const struct dictionary *others = &sheet->file.dialect->missing;
    if (others->count > 0 && dictionary_find(others, text) >= 0) {
        return true;
    }
    switch (text[0]) {
    case '\0':
        return true;
    case '?':
        return text[1] == '\0';
    case 'N':
    case 'n': /* "Nan" is a name */
        return strcmp(text, "NA") == 0 || strcmp(text, "NaN") == 0 || strcmp(text, "nan") == 0;
    default:
        return false;
    }
}

unsigned sheet_read_cell(const struct sheet *sheet, const char *text, unsigned forms, double *value,
                         bool *two_ways)
{
    /* Between commas, 1.234 has a decimal point unless we were told otherwise. */
    if (sheet->file.separator == ',' && (forms & FORMS_POINT) && (forms & FORMS_COMMA) &&
        strchr(text, '.') != NULL && strchr(text, ',') == NULL) {
        forms &= ~(unsigned)FORMS_COMMA;
    }
    unsigned fitting = 0;
    for (; forms != 0; forms &= forms - 1) {
        const unsigned form = forms & -forms;
        double read = 0;
        if (read_cell(text, form, &read)) {
            *two_ways |= fitting != 0 && read != *value;
            *value = read;
            fitting |= form;
        }
    }
    return fitting;
}

struct reading {
    struct sheet *sheet;
    const struct column *outcome, *weights, *predictions;
    size_t run_rows, last_line;
    run_reader reader;
    void *context;
    bool faulty, says_total;
};

static double note_fault(struct reading *reading, struct column *column,
                         const struct record *record, enum fault_cause cause)
{
    if (column->fault.count++ == 0) {
        const char *text = record_field(record, column->field);
        column->fault = (struct fault){1, record->line, text_copy(text), cause};
    }
    reading->faulty = true;
    return NAN;
}

static double take_number(struct reading *reading, struct column *column,
                          const struct record *record)
{
    const char *text = record_field(record, column->field);
    if (sheet_is_missing(reading->sheet, text)) {
        return column->complete ? note_fault(reading, column, record, FAULT_MISSING) : NAN;
    }
    double value = NAN;
    bool two_ways = false;
    const unsigned forms = sheet_read_cell(reading->sheet, text, column->forms, &value, &two_ways);
    if (forms == 0 || two_ways) {
        return note_fault(reading, column, record, two_ways ? FAULT_TWO_WAYS : FAULT_FORM);
    }
    if (column->kind == MOOSE_KIND_WEIGHTS && value < 0) {
        return note_fault(reading, column, record, FAULT_NEGATIVE);
    }
    column->forms = forms;
    return value;
}

static int32_t take_level(const struct sheet *sheet, struct column *column,
                          const struct record *record)
{
    const char *text = record_field(record, column->field);
    if (!column->verbatim && sheet_is_missing(sheet, text)) {
        return -1;
    }
    const size_t known = column->levels.count;
    const int32_t code = dictionary_add(&column->levels, text);
    if (column->levels.count == known) {
        return code;
    }
    text_check(text, sheet->file.source.name, record->line);
    if (known == MAX_LEVELS) {
        fail(EXIT_INPUT, "%s, line %zu: column \"%s\" has more levels than the limit of %d",
             shown_whole(sheet->file.source.name), record->line, shown(column->name), MAX_LEVELS);
    }
    if (column->may_be_id && known == LEVELS_OF_AN_ID && sheet->rows < ROWS_OF_AN_ID) {
        column->is_id = true;
        dictionary_clear(&column->levels);
    }
    return code;
}

static bool lacks(const struct sheet *sheet, const struct column *column,
                  const struct record *record)
{
    return column != NULL && sheet_is_missing(sheet, record_field(record, column->field));
}

static void make_room(struct sheet *sheet)
{
    sheet->capacity = sheet->capacity ? 2 * sheet->capacity : 16;
    for (size_t j = 0; j < sheet->count; j++) {
        struct column *column = &sheet->columns[j];
        if (has_levels(column->kind)) {
            column->codes = resize(column->codes, sheet->capacity, sizeof *column->codes);
        } else {
            column->numbers = resize(column->numbers, sheet->capacity, sizeof *column->numbers);
        }
    }
}

static void end_run(struct reading *reading)
{
    struct sheet *sheet = reading->sheet;
    if (!reading->faulty) {
        reading->reader(reading->context, sheet);
    } else if (sheet->file.source.size == 0) { /* a pipe may never end */
        fail_on_faults(sheet);
    }
    sheet->rows_before += sheet->rows;
    sheet->rows = 0;
    for (size_t j = 0; j < sheet->count; j++) {
        dictionary_clear(&sheet->columns[j].levels);
    }
}

static void add_to_total(struct column *column, double value)
{
    const double before = column->total.last;
    column->total.sum += before;
    column->total.largest =
        fabs(before) > column->total.largest ? fabs(before) : column->total.largest;
    column->total.last = isnan(value) ? 0 : value;
}

static void take_row(void *context, const struct record *record)
{
    struct reading *reading = context;
    struct sheet *sheet = reading->sheet;
    if (sheet->training &&
        (lacks(sheet, reading->outcome, record) || lacks(sheet, reading->predictions, record))) {
        sheet->rows_without_outcome++;
        return;
    }
    if (reading->reader != NULL && sheet->rows == reading->run_rows) {
        end_run(reading);
    }
    if (sheet->rows == sheet->capacity) {
        make_room(sheet);
    }
    for (struct column *column = sheet->columns; column < sheet->columns + sheet->count; column++) {
        if (!has_levels(column->kind)) {
            column->numbers[sheet->rows] = take_number(reading, column, record);
            add_to_total(column, column->numbers[sheet->rows]);
        } else if (!column->is_id) {
            column->codes[sheet->rows] = take_level(sheet, column, record);
        }
    }
    reading->last_line = record->line;
    const char *first = record_field(record, 0);
    reading->says_total =
        (*first == 'T' || *first == 't') && strncasecmp(first, "total", strlen("total")) == 0;
    if (sheet->training && reading->weights && !(reading->weights->numbers[sheet->rows] > 0)) {
        sheet->rows_without_weight++;
    } else {
        sheet->rows++;
    }
}

static void forget_rows(struct sheet *sheet)
{
    for (size_t j = 0; j < sheet->count; j++) {
        struct column *column = &sheet->columns[j];
        free(column->numbers);
        free(column->codes);
        free(column->fault.text);
        dictionary_clear(&column->levels);
        column->numbers = NULL;
        column->codes = NULL;
        column->fault = (struct fault){0};
        column->is_id = false;
        memset(&column->total, 0, sizeof column->total);
    }
    sheet->rows = sheet->capacity = sheet->rows_without_outcome = sheet->rows_without_weight = 0;
}

bool sheet_read(struct sheet *sheet, size_t rows, run_reader reader, void *context)
{
    struct reading reading = {.sheet = sheet,
                              .outcome = sheet_column(sheet, MOOSE_KIND_OUTCOME),
                              .weights = sheet_column(sheet, MOOSE_KIND_WEIGHTS),
                              .predictions = sheet_column(sheet, MOOSE_KIND_PREDICTIONS),
                              .run_rows = rows,
                              .reader = reader,
                              .context = context};
    forget_rows(sheet);
    csv_file_read(&sheet->file, false, take_row, &reading);
    if (reading.faulty) {
        return false;
    }
    refuse_no_rows(sheet);
    refuse_totals(sheet, reading.last_line, reading.says_total);
    if (reader != NULL) {
        end_run(&reading);
    }
    return true;
}

void sheet_release(struct sheet *sheet, size_t first)
{
    for (size_t j = 0; j < sheet->count; j++) {
        struct column *column = &sheet->columns[j];
        if (has_levels(column->kind)) {
            column->codes = resize(column->codes, first, sizeof *column->codes);
        } else if (is_predictor(column->kind)) {
            column->numbers = resize(column->numbers, first, sizeof *column->numbers);
        }
    }
}

void sheet_free(struct sheet *sheet)
{
    forget_rows(sheet);
    free(sheet->columns);
    free(sheet->views);
    free(sheet->taken);
    csv_file_close(&sheet->file);
}
