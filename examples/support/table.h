/* Named columns from the examples' own CSV files, which hold a header and plain numbers. Each
 * function exits on bad input. For tables as people publish them, see moose/. */
#ifndef MOOSE_EXAMPLES_TABLE_H
#define MOOSE_EXAMPLES_TABLE_H

#include <stddef.h>

struct table {
    const char *path;
    size_t rows, cols;
    char **names;
    double *cells; /* row-major */
};

/* `path` is borrowed. */
struct table table_read(const char *path);

void table_free(struct table *table);

/* A row-major array, for the caller to free, with table->rows rows and the `count` named columns.
 */
double *table_numbers(const struct table *table, const char *const *names, size_t count);

#endif
