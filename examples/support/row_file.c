#include "row_file.h"

#include "common.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    CHUNK_ROWS = 10000
};

struct row_file row_file_open(const char *path, size_t predictors)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (file == NULL || fstat(fileno(file), &status) != 0) {
        die("%s: %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        die("%s is not a regular file, so it cannot be read once for each pass", path);
    }
    const size_t width = predictors + 1, row_bytes = width * sizeof(double);
    if ((size_t)status.st_size % row_bytes != 0) {
        die("%s has %jd bytes, which is not a whole number of rows of y and %zu predictors", path,
            (intmax_t)status.st_size, predictors);
    }
    double *buffer = allocate(CHUNK_ROWS, row_bytes);
    return (struct row_file){.x = {buffer + 1, 0, predictors, (ptrdiff_t)width, 1},
                             .y = {buffer, 0, (ptrdiff_t)width},
                             .rows = (size_t)status.st_size / row_bytes,
                             .path = path,
                             .file = file,
                             .buffer = buffer};
}

bool row_file_next(struct row_file *file)
{
    const size_t rows =
        fread(file->buffer, (file->x.cols + 1) * sizeof(double), CHUNK_ROWS, file->file);
    if (ferror(file->file)) {
        die("%s: %s", file->path, strerror(errno));
    }
    file->x.rows = file->y.size = rows;
    file->rows_read += rows;
    if (rows == 0) {
        (void)fclose(file->file);
        free(file->buffer);
    }
    return rows > 0;
}

void row_file_feed(const struct row_file *file, moose_stream *stream)
{
    if (moose_stream_feed(stream, &file->x, &file->y, NULL, NULL) != MOOSE_OK) {
        die("%s, counting from row %zu: %s", file->path, file->rows_read - file->x.rows,
            moose_last_error());
    }
}
