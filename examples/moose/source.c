#include "source.h"

#include "fail.h"
#include "progress.h"
#include "text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static size_t read_bytes(const struct source *source, char *bytes, size_t capacity)
{
    const size_t size = fread(bytes, 1, capacity, source->file);
    if (ferror(source->file)) {
        fail_on_file(source->name);
    }
    return size;
}

static size_t decode(struct source *source, char *block)
{
    size_t left = source->undecoded_size, room = SOURCE_BLOCK_BYTES;
    left += read_bytes(source, source->undecoded + left, SOURCE_BLOCK_BYTES - left);
    char *next = source->undecoded;
    /* What stops it after some text stops the next call before any. */
    if (iconv(source->decoder, &next, &left, &block, &room) == (size_t)-1 &&
        room == SOURCE_BLOCK_BYTES) {
        fail(EXIT_INPUT, "%s: byte %jd is not %s text; check --encoding", shown_whole(source->name),
             (intmax_t)ftello(source->file) - (intmax_t)left + 1, shown(source->encoding));
    }
    memmove(source->undecoded, next, left);
    source->undecoded_size = left;
    return SOURCE_BLOCK_BYTES - room;
}

size_t source_read(struct source *source, char *block)
{
    const size_t size =
        source->encoding ? decode(source, block) : read_bytes(source, block, SOURCE_BLOCK_BYTES);
    if (memchr(block, '\0', size) != NULL) {
        fail(EXIT_INPUT,
             "%s is not %s text. If it is UTF-16, add --encoding UTF-16; if it is a workbook or "
             "is compressed, save it as CSV",
             shown_whole(source->name), source->encoding ? shown(source->encoding) : "UTF-8");
    }
    if (source->size > 0) {
        (void)progress_show(NULL, (double)ftello(source->file) / (double)source->size);
    }
    source->past_head = true;
    return size;
}

static void read_head(struct source *source)
{
    size_t size = 1;
    for (source->head_size = 0; size > 0 && source->head_size < SOURCE_HEAD_BYTES;) {
        size = source_read(source, source->head + source->head_size);
        source->head_size += size;
    }
    source->head[source->head_size] = '\0';
    source->head_is_all = size == 0;
    source->past_head = false;
}

static void copy_to_temporary_file(struct source *source)
{
    static const char name[] = "a temporary copy of the training data";
    FILE *copy = tmpfile();
    if (copy == NULL) {
        fail_on_file(name);
    }
    for (size_t size; (size = read_bytes(source, source->head, SOURCE_BLOCK_BYTES)) > 0;) {
        if (fwrite(source->head, 1, size, copy) != size) {
            fail_on_file(name);
        }
    }
    source->size = ftello(copy);
    if (fseeko(copy, 0, SEEK_SET) != 0) {
        fail_on_file(name);
    }
    (void)fclose(source->file);
    source->file = copy;
}

struct source source_open(const char *path, const char *encoding, bool again)
{
    const bool standard = strcmp(path, "-") == 0;
    struct source source = {.name = standard ? "standard input" : path, .encoding = encoding};
    struct stat status;
    source.file = standard ? stdin : fopen(path, "rb");
    if (source.file == NULL || fstat(fileno(source.file), &status) != 0) {
        fail_on_file(source.name);
    }
    if (encoding != NULL) {
        source.undecoded = allocate(SOURCE_BLOCK_BYTES, 1);
        source.decoder = iconv_open("UTF-8", encoding);
        if ((intptr_t)source.decoder == -1) {
            fail(EXIT_USAGE, "--encoding %s is not known; `iconv -l` lists those that are",
                 shown(encoding));
        }
    }
    source.head = allocate(SOURCE_HEAD_BYTES + SOURCE_BLOCK_BYTES, 1);
    if (S_ISREG(status.st_mode)) {
        source.size = status.st_size;
        source.start = ftello(source.file);
    } else if (again) {
        copy_to_temporary_file(&source);
    }
    read_head(&source);
    return source;
}

void source_rewind(struct source *source)
{
    if (!source->past_head) {
        return;
    }
    if (fseeko(source->file, source->start, SEEK_SET) != 0) {
        fail_on_file(source->name);
    }
    if (source->encoding != NULL) {
        (void)iconv(source->decoder, NULL, NULL, NULL, NULL);
        source->undecoded_size = 0;
    }
    read_head(source);
}

void source_close(struct source *source)
{
    if (source->encoding != NULL) {
        (void)iconv_close(source->decoder);
    }
    (void)fclose(source->file);
    free(source->undecoded);
    free(source->head);
}
