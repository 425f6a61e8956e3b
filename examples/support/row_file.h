/* Reads a binary file a chunk at a time. A row is y and then the predictors, as this machine's
 * doubles, with no header. Each function exits on an error. */
#ifndef MOOSE_EXAMPLES_ROW_FILE_H
#define MOOSE_EXAMPLES_ROW_FILE_H

#include <moose/moose.h>
#include <stdio.h>

struct row_file {
    moose_matrix x; /* the current chunk */
    moose_vector y;
    size_t rows, rows_read;
    const char *path;
    FILE *file;
    double *buffer;
};

/* `path` is borrowed. */
struct row_file row_file_open(const char *path, size_t predictors);

/* Reads the next chunk, or closes the file and returns false if there is none. */
bool row_file_next(struct row_file *file);

/* Feeds the current chunk to a stream. */
void row_file_feed(const struct row_file *file, moose_stream *stream);

#endif
