#include "table.h"

#include "common.h"

#include <csv.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct table table;
    size_t records, cells;
};

static void *checked(void *memory)
{
    if (memory == NULL) {
        die("out of memory");
    }
    return memory;
}

static void end_field(void *field, size_t length, void *context)
{
    struct reader *reader = context;
    struct table *table = &reader->table;
    if (reader->records == 0) {
        table->names = checked(reallocarray(table->names, table->cols + 1, sizeof(char *)));
        table->names[table->cols++] = checked(strdup(field));
        return;
    }
    char *end = NULL;
    table->cells = checked(reallocarray(table->cells, reader->cells + 1, sizeof(double)));
    table->cells[reader->cells++] = strtod(field, &end);
    if (length == 0 || *end != '\0') {
        die("%s, row %zu: a cell is not a number", table->path, reader->records);
    }
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    struct reader *reader = context;
    reader->table.rows = reader->records++;
    if (reader->cells != reader->table.rows * reader->table.cols) {
        die("%s, row %zu: it is not as long as the header", reader->table.path, reader->table.rows);
    }
}

struct table table_read(const char *path)
{
    struct reader reader = {.table.path = path};
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        die("%s: %s", path, strerror(errno));
    }
    struct csv_parser parser;
    (void)csv_init(&parser, CSV_APPEND_NULL);
    char block[BUFSIZ];
    bool parsed = true;
    while (parsed && !feof(file) && !ferror(file)) {
        const size_t size = fread(block, 1, sizeof block, file);
        parsed = csv_parse(&parser, block, size, end_field, end_record, &reader) == size;
    }
    if (!parsed || ferror(file) || csv_fini(&parser, end_field, end_record, &reader) != 0) {
        die("%s could not be read", path);
    }
    csv_free(&parser);
    (void)fclose(file);
    return reader.table;
}

void table_free(struct table *table)
{
    for (size_t j = 0; j < table->cols; j++) {
        free(table->names[j]);
    }
    free(table->names);
    free(table->cells);
}

double *table_numbers(const struct table *table, const char *const *names, size_t count)
{
    double *numbers = allocate(table->rows * count, sizeof *numbers);
    for (size_t j = 0; j < count; j++) {
        size_t column = 0;
        while (column < table->cols && strcmp(table->names[column], names[j]) != 0) {
            column++;
        }
        if (column == table->cols) {
            die("%s has no column \"%s\"", table->path, names[j]);
        }
        for (size_t i = 0; i < table->rows; i++) {
            numbers[i * count + j] = table->cells[i * table->cols + column];
        }
    }
    return numbers;
}
