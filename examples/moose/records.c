#include "records.h"

#include "fail.h"
#include "text.h"

#include <string.h>

static void end_field(void *field, size_t length, void *context)
{
    struct records *records = context;
    struct record *record = &records->record;
    const char *text = field;
    /* libcsv trims only the fields that are not quoted. */
    for (; length > 0 && text[0] == ' '; length--) {
        text++;
    }
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    if (record->count == MAX_COLUMNS) {
        fail(EXIT_INPUT, "%s, line %zu: there are more columns than the limit of %d",
             shown_whole(records->path), record->line, MAX_COLUMNS);
    }
    record->starts =
        reserve(record->starts, &records->field_capacity, record->count + 1, sizeof(size_t));
    record->text = reserve(record->text, &records->text_capacity, record->length + length + 1, 1);
    record->starts[record->count++] = record->length;
    memcpy(record->text + record->length, text, length);
    record->length += length;
    record->text[record->length++] = '\0';
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    struct records *records = context;
    if (records->record.length > records->record.count) {
        records->reader(records->context, &records->record);
    }
    records->record.length = records->record.count = 0;
    records->ended = true;
}

/* libcsv holds a field, and its closing quotation mark, in this memory. */
static void *resize_field(void *field, size_t size)
{
    return size <= MAX_FIELD_BYTES + 2 ? resize(field, size, 1) : NULL;
}

void records_begin(struct records *records, char separator)
{
    (void)csv_init(&records->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&records->parser, (unsigned char)separator);
    csv_set_realloc_func(&records->parser, resize_field);
    csv_set_blk_size(&records->parser, 4096);
    records->record.line = records->line;
}

bool records_feed(struct records *records, const char *text, size_t size)
{
    /* A line at a time, since libcsv does not count them. */
    for (size_t length = 0; size > 0; text += length, size -= length) {
        const char *end = memchr(text, records->line_end, size);
        length = end ? (size_t)(end - text) + 1 : size;
        records->ended = false;
        if (csv_parse(&records->parser, text, length, end_field, end_record, records) != length) {
            return false;
        }
        records->line += end != NULL;
        if (records->ended) {
            records->record.line = records->line;
        }
    }
    return true;
}

bool records_finish(struct records *records)
{
    return csv_fini(&records->parser, end_field, end_record, records) == 0;
}

void records_fail(struct records *records)
{
    const char *path = shown_whole(records->path);
    if (csv_error(&records->parser) == CSV_EPARSE) {
        fail(EXIT_INPUT, "%s, line %zu: a quotation mark is unclosed or out of place", path,
             records->record.line);
    }
    fail(EXIT_INPUT,
         "%s, line %zu: a field is longer than the limit of %d bytes, or a quotation mark is "
         "unclosed",
         path, records->record.line, MAX_FIELD_BYTES);
}

void records_free(struct records *records)
{
    csv_free(&records->parser);
    free(records->record.text);
    free(records->record.starts);
}
