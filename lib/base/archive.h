/* Saved data: tagged sections of little-endian 8-byte words, in an envelope with a checksum
 * (docs/format.md).
 *
 * One function for each kind of object lists its fields. The same function measures, writes or
 * reads them, according to the archive that it is given. Writing stores nothing in the object, not
 * even the same value, since threads share what is saved. */
#ifndef MOOSE_BASE_ARCHIVE_H
#define MOOSE_BASE_ARCHIVE_H

#include "base/arena.h"

enum archive_kind {
    ARCHIVE_MODEL,
    ARCHIVE_STREAM,
    ARCHIVE_PROJECTION,
    ARCHIVE_FIT,
    ARCHIVE_SMOOTHER,
    ARCHIVE_MONITOR,
    ARCHIVE_KINDS
};

enum {
    ARCHIVE_HEADER_BYTES = 24
};

/* Counts are kept as doubles, which are exact up to this. */
static const uint64_t MAX_COUNT = UINT64_C(1) << 53;

struct archive {
    const uint8_t *in; /* when reading */
    uint8_t *out;      /* when writing */
    size_t position;
    size_t section; /* where the open section's fields start, or 0 */
    size_t end;     /* when reading: of that section, or else of them all */
    size_t last;    /* likewise, always of them all */
    uint64_t version;
    bool invalid;           /* a read ran past the end, or a field had an impossible value */
    const uint8_t *unknown; /* a tag that stood where another was needed */
};

static inline bool is_reading(const struct archive *archive)
{
    return archive->in != NULL;
}

/* Ends a section and starts the next, whose tag has up to eight letters. */
void moose__section(struct archive *archive, const char *tag);
/* The same for one that is written only if `present`. Returns whether it is there. */
bool moose__optional_section(struct archive *archive, const char *tag, bool present);

/* Returns the value written, or read. One above `limit` is invalid, and reads as 0. */
uint64_t moose__transfer_integer(struct archive *archive, uint64_t value, uint64_t limit);
/* The same for a count of items that follow, each of at least `words`. So it is safe to allocate.
 */
size_t moose__transfer_count(struct archive *archive, size_t count, size_t words);

/* For an integer, enum or bool that is stored in a field. */
#define TRANSFER_INTEGER(archive, field, limit)                                                    \
    do {                                                                                           \
        const uint64_t transferred = moose__transfer_integer(archive, field, limit);               \
        if (is_reading(archive)) {                                                                 \
            (field) = (__typeof__(field))transferred;                                              \
        }                                                                                          \
    } while (0)

void moose__transfer_doubles(struct archive *archive, void *values, size_t count);
/* The same, for the doubles at the addresses given. */
#define TRANSFER(archive, ...)                                                                     \
    moose__transfer_each(archive, (double *const[]){__VA_ARGS__},                                  \
                         sizeof((double *const[]){__VA_ARGS__}) / sizeof(double *))
void moose__transfer_each(struct archive *archive, double *const *fields, size_t count);

/* Text without a null byte. What is read goes in the arena. */
moose_status moose__transfer_text(struct archive *archive, const char **text, struct arena *arena);

/* Refuses the fields read so far if they are invalid, or promise more words than are left in all.
 * Call it before allocating for them. */
moose_status moose__expect_words(const struct archive *archive, size_t words);

static inline void check_count(struct archive *archive, double count)
{
    archive->invalid |= !(count >= 0 && count <= (double)MAX_COUNT);
}

/* How one kind of handle is saved. What `read` makes belongs to `owner`. */
struct format {
    enum archive_kind kind;
    moose_status (*write)(struct archive *archive, void *handle);
    moose_status (*read)(struct archive *archive, struct arena *owner, void **handle);
};

/* As moose_model_save. */
moose_status moose__save(const struct format *format, const void *handle, void *buffer,
                         size_t capacity, size_t *size);
/* The same, into an arena. */
moose_status moose__save_to_arena(const struct format *format, const void *handle,
                                  struct arena *arena, void **buffer, size_t *size);

/* Checks the header of saved data that is `size` bytes long in all. */
moose_status moose__check_header(enum archive_kind kind, const void *header, size_t size);

/* In these two, `output` is the address of a handle. */

/* As moose_model_load. */
moose_status moose__load(const struct format *format, const void *buffer, size_t size,
                         void *output);
/* Copies a handle, by saving and loading it. The copy belongs to `owner`. */
moose_status moose__copy_saved(const struct format *format, const void *handle, struct arena *owner,
                               void *output);

#endif
