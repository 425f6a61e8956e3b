#include "csv_file.h"

#include "fail.h"
#include "relay.h"
#include "text.h"

#include <string.h>

enum {
    LINES_SEARCHED = 200,
    NAMES_SHOWN = 30
};
static const size_t several_fields = SIZE_MAX - 1;

/* One line, read under one separator, as a candidate for the header. */
struct trial {
    const struct dictionary *wanted;
    size_t matches, fields, line, offset;
    char separator;
    bool broken;
};

static void count_matches(void *context, const struct record *record)
{
    struct trial *trial = context;
    if (trial->fields > 0) {
        return;
    }
    bool *found = allocate(trial->wanted->count, sizeof *found);
    for (size_t j = 0; j < record->count; j++) {
        char *name = text_in_lower_case(record_field(record, j));
        const int32_t number = dictionary_find(trial->wanted, name);
        if (number >= 0 && !found[number]) {
            found[number] = true;
            trial->matches++;
        }
        free(name);
    }
    trial->fields = record->count;
    free(found);
}

static size_t line_length(const char *text)
{
    const size_t length = strcspn(text, "\r\n");
    return length + (text[length] != '\0') + (text[length] == '\r' && text[length + 1] == '\n');
}

static struct records begin_at_header(const struct csv_file *file, record_reader reader,
                                      void *context)
{
    struct records records = {.path = file->source.name,
                              .line_end = file->line_end,
                              .line = file->header_line,
                              .reader = reader,
                              .context = context};
    records_begin(&records, file->separator);
    return records;
}

/* Reads the one record that starts where the header is taken to. */
static bool read_header(const struct csv_file *file, record_reader reader, void *context,
                        bool or_fail)
{
    struct records records = begin_at_header(file, reader, context);
    const char *text = file->source.head + file->header_offset;
    bool parsed = true;
    for (size_t length = 0; parsed && !records.ended && *text != '\0'; text += length) {
        length = line_length(text);
        parsed = records_feed(&records, text, length);
    }
    if (parsed && !records.ended && !file->source.head_is_all && or_fail) {
        fail(EXIT_INPUT, "%s: the header does not end within the limit of %d bytes",
             shown_whole(file->source.name), SOURCE_HEAD_BYTES);
    }
    parsed = parsed && records_finish(&records);
    if (!parsed && or_fail) {
        records_fail(&records);
    }
    records_free(&records);
    return parsed;
}

static void place_header(struct csv_file *file, const struct trial *trial)
{
    const char *text = file->source.head + trial->offset;
    file->separator = trial->separator;
    file->header_line = trial->line;
    file->header_offset = trial->offset;
    file->line_end = text[strcspn(text, "\r\n")] == '\r' && !strchr(text, '\n') ? '\r' : '\n';
}

static bool is_better(const struct trial *trial, const struct trial *best)
{
    if (trial->matches != best->matches) {
        return trial->matches > best->matches;
    }
    return trial->fields > best->fields && (trial->matches == 0 || trial->line == best->line);
}

static void find_header(struct csv_file *file, const struct dictionary *wanted)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char *head = file->source.head, given[] = {file->dialect->separator, '\0'};
    const char *separators = given[0] ? given : ",;\t";
    const size_t skip = file->dialect->skip;
    struct trial best = {0}, first_broken = {0};
    size_t offset = strncmp(head, byte_order_mark, 3) == 0 ? 3 : 0;
    for (size_t line = 1;
         head[offset] != '\0' && line <= skip + LINES_SEARCHED && best.matches < wanted->count;
         line++, offset += line_length(head + offset)) {
        for (const char *separator = separators; *separator && line > skip; separator++) {
            struct trial trial = {wanted, .line = line, .offset = offset, .separator = *separator};
            place_header(file, &trial);
            trial.broken = !read_header(file, count_matches, &trial, false);
            best = is_better(&trial, &best) ? trial : best;
            first_broken = trial.broken && !first_broken.broken ? trial : first_broken;
        }
    }
    if (best.fields == 0 && !first_broken.broken) {
        fail(EXIT_INPUT, "%s is empty%s", shown_whole(file->source.name),
             skip ? " below the lines that --skip passes over" : "");
    }
    place_header(file, best.fields ? &best : &first_broken);
}

static void index_name(struct name_index *index, const char *name, size_t field)
{
    const size_t known = index->names.count, number = (size_t)dictionary_add(&index->names, name);
    index->fields[number] = number < known ? several_fields : field;
}

static void take_names(void *context, const struct record *record)
{
    struct csv_file *file = context;
    file->count = record->count;
    file->names = allocate(record->count, sizeof(char *));
    file->exact.fields = allocate(record->count, sizeof(size_t));
    file->folded.fields = allocate(record->count, sizeof(size_t));
    for (size_t j = 0; j < record->count; j++) {
        text_check(record_field(record, j), file->source.name, record->line);
        file->names[j] = text_copy(record_field(record, j));
        char *folded = text_in_lower_case(file->names[j]);
        index_name(&file->exact, file->names[j], j);
        index_name(&file->folded, folded, j);
        free(folded);
    }
}

struct csv_file csv_file_open(const char *path, const struct dialect *dialect,
                              const char *const *wanted, size_t count, bool again)
{
    struct csv_file file = {.source = source_open(path, dialect->encoding, again),
                            .dialect = dialect};
    struct dictionary names = {0};
    for (size_t i = 0; i < count; i++) {
        char *name = text_in_lower_case(wanted[i]);
        (void)dictionary_add(&names, name);
        free(name);
    }
    if (count == 0) { /* no line has this, so the widest is taken */
        (void)dictionary_add(&names, " ");
    }
    find_header(&file, &names);
    dictionary_clear(&names);
    (void)read_header(&file, take_names, &file, true);
    return file;
}

size_t csv_file_find(const struct csv_file *file, const char *name)
{
    if (name == NULL) {
        return NO_FIELD;
    }
    const struct name_index *index = &file->exact;
    int32_t number = dictionary_find(&index->names, name);
    if (number < 0) {
        char *folded = text_in_lower_case(name);
        index = &file->folded;
        number = dictionary_find(&index->names, folded);
        free(folded);
    }
    if (number >= 0 && index->fields[number] == several_fields) {
        fail(EXIT_INPUT, "%s, line %zu: two columns are named \"%s\"",
             shown_whole(file->source.name), file->header_line, shown(name));
    }
    return number < 0 ? NO_FIELD : index->fields[number];
}

void csv_file_show_header(const struct csv_file *file)
{
    (void)fprintf(stderr, "moose: %s, line %zu has", shown_whole(file->source.name),
                  file->header_line);
    for (size_t j = 0; j < file->count && j < NAMES_SHOWN; j++) {
        (void)fprintf(stderr, "%s \"%s\"", j > 0 ? "," : "", shown(file->names[j]));
    }
    if (file->count > NAMES_SHOWN) {
        (void)fprintf(stderr, " and %zu more", file->count - NAMES_SHOWN);
    }
    (void)fputs(file->count == 1 ? "; if that is several names, give their --separator\n" : "\n",
                stderr);
}

size_t csv_file_require(const struct csv_file *file, const char *name, const char *option)
{
    const size_t field = csv_file_find(file, name);
    if (field == NO_FIELD && name != NULL) {
        csv_file_show_header(file);
        fail(EXIT_INPUT, "%s has no column \"%s\"; check %s", shown_whole(file->source.name),
             shown(name), option);
    }
    return field;
}

struct rows {
    const struct csv_file *file;
    struct relay relay;
    size_t records;
};

static void check_width(const struct rows *rows, const struct record *record)
{
    const struct csv_file *file = rows->file;
    size_t count = record->count;
    while (count > file->count && *record_field(record, count - 1) == '\0') {
        count--;
    }
    if (count == file->count) {
        return;
    }
    const char *advice = "";
    if (rows->records == 2 && count == file->count + 1) {
        advice = "; if the first is a row label, as R's write.table saves it, give it a name";
    } else if (rows->records == 2) {
        advice = "; if that line is a title, use --skip";
    }
    fail(EXIT_INPUT,
         "%s, line %zu, which starts \"%s\", has %zu field%s, but the header on line %zu has %zu%s",
         shown_whole(file->source.name), record->line, shown(record_field(record, 0)), count,
         count == 1 ? "" : "s", file->header_line, file->count, advice);
}

static void take_row(void *context, const struct record *record)
{
    struct rows *rows = context;
    if (rows->records++ > 0) {
        check_width(rows, record);
        relay_add(&rows->relay, record);
    }
}

void csv_file_read(struct csv_file *file, bool head_only, record_reader reader, void *context)
{
    struct source *source = &file->source;
    struct rows rows = {file, {.reader = reader, .context = context}, 0};
    struct records records = begin_at_header(file, take_row, &rows);
    source_rewind(source);
    bool parsed = records_feed(&records, source->head + file->header_offset,
                               source->head_size - file->header_offset);
    if (!head_only && !source->head_is_all) {
        char *block = allocate(SOURCE_BLOCK_BYTES, 1);
        for (size_t size; parsed && (size = source_read(source, block)) > 0;) {
            parsed = records_feed(&records, block, size);
        }
        free(block);
    }
    if (!parsed || ((!head_only || source->head_is_all) && !records_finish(&records))) {
        records_fail(&records);
    }
    relay_finish(&rows.relay);
    records_free(&records);
}

void csv_file_close(struct csv_file *file)
{
    for (size_t j = 0; j < file->count; j++) {
        free(file->names[j]);
    }
    free(file->names);
    free(file->exact.fields);
    free(file->folded.fields);
    dictionary_clear(&file->exact.names);
    dictionary_clear(&file->folded.names);
    source_close(&file->source);
}
