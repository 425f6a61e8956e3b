#include "output.h"

#include "common.h"

#include <errno.h>
#include <string.h>

FILE *create_file(const char *path)
{
    FILE *file = fopen(path, "w");
    if (file == NULL) {
        die("%s: %s", path, strerror(errno));
    }
    return file;
}

void close_file(FILE *file, const char *path)
{
    const bool failed = ferror(file);
    if (fclose(file) != 0 || failed) {
        die("%s: %s", path, strerror(errno));
    }
}
