/* Saved data: little-endian 8-byte words in an envelope with a checksum (docs/saving.md).
 *
 * One function for each kind of object lists its fields. The same function measures, writes or
 * reads them, according to the archive that it is given. */
#ifndef MOOSE_BASE_ARCHIVE_H
#define MOOSE_BASE_ARCHIVE_H

#include "base/arena.h"

enum archive_kind {
    ARCHIVE_MODEL,
    ARCHIVE_STREAM,
    ARCHIVE_PROJECTION,
    ARCHIVE_KINDS
};

enum {
    ARCHIVE_HEADER_BYTES = 24
};

struct archive {
    const uint8_t *in; /* when reading */
    uint8_t *out;      /* when writing */
    size_t position, end;
    bool version_1; /* only when reading */
    bool invalid;   /* a read ran past the end, or a field had an impossible value */
};

/* Returns the value written, or read. One above `limit` is invalid, and reads as 0. */
uint64_t moose__transfer_integer(struct archive *archive, uint64_t value, uint64_t limit);
/* `values` is an array of doubles, or a struct of nothing else. */
void moose__transfer_doubles(struct archive *archive, void *values, size_t count);

/* The same, for the doubles at the addresses given. */
#define TRANSFER(archive, ...)                                                                     \
    moose__transfer_each(archive, (double *const[]){__VA_ARGS__},                                  \
                         sizeof((double *const[]){__VA_ARGS__}) / sizeof(double *))
void moose__transfer_each(struct archive *archive, double *const *fields, size_t count);

typedef void (*transfer_function)(struct archive *archive, void *object);

/* As moose_model_save. Writing changes nothing in the object. */
moose_status moose__save(enum archive_kind kind, transfer_function transfer, const void *object,
                         void *buffer, size_t capacity, size_t *size);
/* The same, into an arena. */
moose_status moose__save_to_arena(enum archive_kind kind, transfer_function transfer,
                                  const void *object, struct arena *arena, void **buffer,
                                  size_t *size);

/* Checks the header of saved data that is `size` bytes long in all. */
moose_status moose__check_header(enum archive_kind kind, const void *header, size_t size);
/* Checks the whole envelope, and starts to read. */
moose_status moose__open_archive(enum archive_kind kind, const void *buffer, size_t size,
                                 struct archive *archive);
/* Refuses the fields read so far if they are invalid, or promise more words than are left. Call it
 * before allocating for them. */
moose_status moose__expect_words(const struct archive *archive, size_t words);
/* Refuses invalid fields, and words left over. */
moose_status moose__close_archive(const struct archive *archive);

#endif
