/* Text into records of fields, by libcsv, with the line on which each record starts. */
#ifndef MOOSE_COMMAND_RECORDS_H
#define MOOSE_COMMAND_RECORDS_H

#include <csv.h>
#include <stdbool.h>

enum {
    MAX_COLUMNS = 20000,
    MAX_FIELD_BYTES = 1 << 20
};

/* Fields have no spaces around them. A record whose fields are all empty is passed over. */
struct record {
    char *text; /* the fields, each ended by a NUL */
    size_t *starts;
    size_t length, count, line;
};

static inline const char *record_field(const struct record *record, size_t index)
{
    return record->text + record->starts[index];
}

typedef void (*record_reader)(void *context, const struct record *record);

struct records {
    const char *path;
    char line_end;
    size_t line;
    record_reader reader;
    void *context;

    struct csv_parser parser;
    struct record record;
    size_t text_capacity, field_capacity;
    bool ended; /* whether the text so far ends with a whole record */
};

/* Set the first five members, and zero the rest. */
void records_begin(struct records *records, char separator);

/* Each returns false if the text is not CSV, for records_fail() to explain. */
bool records_feed(struct records *records, const char *text, size_t size);
bool records_finish(struct records *records);

_Noreturn void records_fail(struct records *records);

void records_free(struct records *records);

#endif
