/* Named columns of numbers from a CSV file. Each function exits on bad input, with a message that
 * names the file, the line and the cause. */
#ifndef MOOSE_EXAMPLES_TABLE_H
#define MOOSE_EXAMPLES_TABLE_H

#include <stdbool.h>
#include <stddef.h>

struct table_format {
    char separator;
    char decimal;
    size_t skip; /* lines above the header */
};

struct table_column {
    char *name;        /* "" if the header leaves it blank */
    size_t numbers;    /* how many of its cells are numbers */
    char *fault;       /* the text of its first cell that is not, or NULL */
    size_t fault_line; /* and where that is */
};

struct table {
    const char *path;
    size_t rows, cols, header_line;
    struct table_column *columns;
    double *cells; /* row-major; NaN where a cell is not a number */
};

/* Reads a UTF-8 file with a header and at least one row. A NULL format means commas and decimal
 * points. A column may hold anything until table_numbers() asks for it. `path` is borrowed. */
struct table table_read(const char *path, const struct table_format *format);

void table_free(struct table *table);

/* The column of this name, or NULL. */
const struct table_column *table_find(const struct table *table, const char *name);

/* The same, but it exits with the header and the advice if there is none. */
const struct table_column *table_require(const struct table *table, const char *name,
                                         const char *advice);

/* A row-major array, for the caller to free, with table->rows rows and the `count` named columns.
 * Every one of their cells must be a finite number. */
double *table_numbers(const struct table *table, const char *const *names, size_t count);

#endif
