/* A CSV file with a header, which is found by the names that it should hold. */
#ifndef MOOSE_COMMAND_CSV_FILE_H
#define MOOSE_COMMAND_CSV_FILE_H

#include "records.h"
#include "settings.h"
#include "source.h"

#define NO_FIELD SIZE_MAX

struct csv_file {
    struct source source;
    const struct dialect *dialect;
    char separator, line_end;
    size_t header_line, header_offset;
    char **names; /* "" where the header has none */
    size_t count;

    /* The distinct names, as written and in lower case, and the field of each. */
    struct name_index {
        struct dictionary names;
        size_t *fields;
    } exact, folded;
};

/* The header is the first line with the most of the `count` wanted names. If none has any, it is
 * the first with the most fields, for csv_file_require() to show. `again` is as for source_open().
 */
struct csv_file csv_file_open(const char *path, const struct dialect *dialect,
                              const char *const *wanted, size_t count, bool again);

/* The field of this name, or failing that of this name in another letter case, or NO_FIELD, as for
 * a NULL name. Fails if there are two. */
size_t csv_file_find(const struct csv_file *file, const char *name);

/* The same, but where there is none it fails, with the header and the option that gave the name. */
size_t csv_file_require(const struct csv_file *file, const char *name, const char *option);

/* Prints the names, to go with a complaint that one is lacking. */
void csv_file_show_header(const struct csv_file *file);

/* Gives the reader each row below the header, or only those in the source's head. Each has at least
 * `count` fields. The reader may run on another thread. */
void csv_file_read(struct csv_file *file, bool head_only, record_reader reader, void *context);

void csv_file_close(struct csv_file *file);

#endif
