/* The text of an input file. Its head stays in memory, so that even a pipe can be looked over
 * before it is read. */
#ifndef MOOSE_COMMAND_SOURCE_H
#define MOOSE_COMMAND_SOURCE_H

#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

enum {
    SOURCE_HEAD_BYTES = 2 << 20,
    SOURCE_BLOCK_BYTES = 1 << 16
};

struct source {
    const char *name;
    char *head; /* ends in a NUL, and has no other */
    size_t head_size;
    bool head_is_all;
    off_t size; /* 0 for a pipe */

    FILE *file;
    off_t start;
    const char *encoding;
    iconv_t decoder;
    char *undecoded;
    size_t undecoded_size;
    bool past_head;
};

/* "-" is standard input, and a NULL encoding UTF-8. Both are borrowed. If the text will be read
 * `again`, a pipe is first copied to a temporary file. */
struct source source_open(const char *path, const char *encoding, bool again);

/* Makes source_read() go on from the end of the head. */
void source_rewind(struct source *source);

/* The next text after the head, at most SOURCE_BLOCK_BYTES of it. Returns 0 at the end. */
size_t source_read(struct source *source, char *block);

void source_close(struct source *source);

#endif
