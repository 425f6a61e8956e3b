#include "table.h"

#include "common.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct table table;
    struct table_format format;
    size_t row_capacity;
    size_t line;
    bool after_return; /* so that CR LF counts as one line */
    /* The record in progress: its fields, each ended by a NUL. */
    char *text;
    size_t length, text_capacity, fields;
    bool blank;
};

/* Room for `count` items, by doubling. */
static void *reserve(void *memory, size_t *capacity, size_t count, size_t size)
{
    if (count > *capacity) {
        *capacity = 2 * count;
        memory = reallocarray(memory, *capacity, size);
        if (memory == NULL) {
            die("out of memory");
        }
    }
    return memory;
}

static char *copy_text(const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(allocate(size, 1), text, size);
}

/* NaN unless the whole text is a finite decimal number. The other decimal mark is never accepted,
 * since it may group thousands. */
static double parse_number(char *text, char decimal)
{
    char allowed[] = ".0123456789+-eE";
    allowed[0] = decimal;
    if (text[0] == '\0' || text[strspn(text, allowed)] != '\0') {
        return NAN;
    }
    char *mark = strchr(text, decimal);
    if (mark != NULL) {
        *mark = '.';
    }
    char *end = NULL;
    const double value = strtod(text, &end);
    if (mark != NULL) {
        *mark = decimal;
    }
    return *end == '\0' && isfinite(value) ? value : NAN;
}

static void take_header(struct reader *reader)
{
    struct table *table = &reader->table;
    table->columns = allocate(reader->fields, sizeof *table->columns);
    table->header_line = reader->line;
    bool has_words = false;
    for (char *name = reader->text; table->cols < reader->fields; name += strlen(name) + 1) {
        if (name[0] != '\0' && table_find(table, name) != NULL) {
            die("%s, line %zu: two columns are named \"%s\"; the first line must be a header of "
                "distinct names",
                table->path, reader->line, name);
        }
        has_words |= name[0] != '\0' && isnan(parse_number(name, reader->format.decimal));
        table->columns[table->cols++].name = copy_text(name);
    }
    if (!has_words) {
        die("%s, line %zu: expected a header that names the columns, but found only numbers",
            table->path, reader->line);
    }
    const char *other = strpbrk(reader->text, ",;\t|");
    if (table->cols == 1 && other != NULL) {
        die("%s, line %zu: the header \"%.40s\" is one field; use --separator '%s', or --skip if "
            "it is a title",
            table->path, reader->line, reader->text, *other == '\t' ? "tab" : (char[]){*other, 0});
    }
}

static void take_row(struct reader *reader)
{
    struct table *table = &reader->table;
    if (reader->fields != table->cols) {
        const bool may_be_title = table->rows == 0 && reader->fields > table->cols;
        die("%s, line %zu: %zu field(s), but the header on line %zu, which starts \"%.40s\", has "
            "%zu%s",
            table->path, reader->line, reader->fields, table->header_line, table->columns[0].name,
            table->cols,
            may_be_title ? "; name every column, or use --skip if that line is a title" : "");
    }
    table->cells =
        reserve(table->cells, &reader->row_capacity, table->rows + 1, table->cols * sizeof(double));
    double *row = table->cells + table->rows++ * table->cols;
    char *cell = reader->text;
    for (size_t j = 0; j < table->cols; j++, cell += strlen(cell) + 1) {
        struct table_column *column = &table->columns[j];
        row[j] = parse_number(cell, reader->format.decimal);
        if (!isnan(row[j])) {
            column->numbers++;
        } else if (column->fault == NULL) {
            column->fault = copy_text(cell);
            column->fault_line = reader->line;
        }
    }
}

static void end_field(void *field, size_t length, void *context)
{
    struct reader *reader = context;
    const char *text = field;
    /* libcsv trims only the fields that are not quoted. */
    for (; length > 0 && text[0] == ' '; length--) {
        text++;
    }
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    reader->text = reserve(reader->text, &reader->text_capacity, reader->length + length + 1, 1);
    for (size_t i = 0; i < length; i++) {
        /* Names and faults are printed, so they must not steer the terminal. */
        reader->text[reader->length++] =
            (char)(iscntrl((unsigned char)text[i]) && text[i] != '\t' ? ' ' : text[i]);
        reader->line += text[i] == '\n';
    }
    reader->text[reader->length++] = '\0';
    reader->fields++;
    reader->blank &= length == 0;
}

static void end_record(int terminator, void *context)
{
    struct reader *reader = context;
    if (!reader->blank && reader->line > reader->format.skip) {
        if (reader->table.columns == NULL) {
            take_header(reader);
        } else {
            take_row(reader);
        }
    }
    reader->line += !(terminator == '\n' && reader->after_return && reader->fields == 0);
    reader->after_return = terminator == '\r';
    reader->length = reader->fields = 0;
    reader->blank = true;
}

static void parse(struct reader *reader, FILE *file)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char *path = reader->table.path;
    struct csv_parser parser;
    (void)csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)reader->format.separator);

    char block[BUFSIZ];
    bool parsed = true;
    for (bool first = true; parsed && !feof(file); first = false) {
        const size_t size = fread(block, 1, sizeof block, file);
        if (ferror(file)) {
            die("%s: %s", path, strerror(errno));
        }
        if (memchr(block, '\0', size) != NULL) {
            die("%s is not UTF-8 text (UTF-16, or a workbook?); save it as CSV in UTF-8", path);
        }
        const size_t start = first && size >= 3 && memcmp(block, byte_order_mark, 3) == 0 ? 3 : 0;
        parsed = csv_parse(&parser, block + start, size - start, end_field, end_record, reader) ==
                 size - start;
    }
    if (!parsed || csv_fini(&parser, end_field, end_record, reader) != 0) {
        die("%s, line %zu: %s", path, reader->line,
            csv_error(&parser) == CSV_EPARSE
                ? "a quotation mark is unclosed or out of place, or the separator is another"
                : csv_strerror(csv_error(&parser)));
    }
    csv_free(&parser);
}

struct table table_read(const char *path, const struct table_format *format)
{
    struct reader reader = {.table.path = path, .format = {',', '.', 0}, .line = 1, .blank = true};
    if (format != NULL) {
        reader.format = *format;
    }
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        die("%s: %s", path, strerror(errno));
    }
    parse(&reader, file);
    (void)fclose(file);
    free(reader.text);
    if (reader.table.rows == 0) {
        die("%s has no rows of data", path);
    }
    return reader.table;
}

void table_free(struct table *table)
{
    for (size_t j = 0; j < table->cols; j++) {
        free(table->columns[j].name);
        free(table->columns[j].fault);
    }
    free(table->columns);
    free(table->cells);
}

const struct table_column *table_find(const struct table *table, const char *name)
{
    for (size_t j = 0; j < table->cols; j++) {
        if (strcmp(table->columns[j].name, name) == 0) {
            return &table->columns[j];
        }
    }
    return NULL;
}

const struct table_column *table_require(const struct table *table, const char *name,
                                         const char *advice)
{
    const struct table_column *column = table_find(table, name);
    if (column == NULL) {
        (void)fprintf(stderr, "%s, line %zu: no column \"%s\" among", table->path,
                      table->header_line, name);
        for (size_t j = 0; j < table->cols; j++) {
            (void)fprintf(stderr, "%s \"%s\"", j > 0 ? "," : "", table->columns[j].name);
        }
        die("; %s", advice);
    }
    return column;
}

static size_t numeric_column(const struct table *table, const char *name)
{
    const struct table_column *column = table_require(table, name, "names must match exactly");
    if (column->fault != NULL && column->fault[0] == '\0') {
        die("%s, line %zu, column \"%s\": the cell is empty", table->path, column->fault_line,
            name);
    }
    if (column->fault != NULL) {
        const bool only_marks = column->fault[strspn(column->fault, "0123456789+-,.' ")] == '\0' &&
                                strpbrk(column->fault, ",.' ") != NULL;
        die("%s, line %zu, column \"%s\": \"%.40s\" is not a plain, finite number%s", table->path,
            column->fault_line, name, column->fault,
            only_marks ? "; check --decimal, and do not group digits" : "");
    }
    return (size_t)(column - table->columns);
}

double *table_numbers(const struct table *table, const char *const *names, size_t count)
{
    double *numbers = allocate(table->rows * count, sizeof *numbers);
    for (size_t j = 0; j < count; j++) {
        const double *cells = table->cells + numeric_column(table, names[j]);
        for (size_t i = 0; i < table->rows; i++) {
            numbers[i * count + j] = cells[i * table->cols];
        }
    }
    return numbers;
}
