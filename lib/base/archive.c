#include "base/archive.h"

#include <inttypes.h>
#include <string.h>

enum {
    WORD = 8,
    FORMAT_VERSION = 2
};

static const char *const MAGIC[ARCHIVE_KINDS] = {"MOOSEMDL", "MOOSESTR", "MOOSEPRJ"};
static const char *const NAMES[ARCHIVE_KINDS] = {"model", "stream", "projection"};

static uint64_t get_word(const uint8_t *bytes)
{
    uint64_t word = 0;
    for (int i = 0; i < WORD; i++) {
        word |= (uint64_t)bytes[i] << (8 * i);
    }
    return word;
}

static void put_word(uint8_t *bytes, uint64_t word)
{
    for (int i = 0; i < WORD; i++) {
        bytes[i] = (uint8_t)(word >> (8 * i));
    }
}

/* The CRC-32 of zlib and PNG. */
static uint64_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++) {
            table[byte] = (table[byte] >> 1) ^ (table[byte] & 1) * UINT32_C(0xEDB88320);
        }
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc = (crc >> 8) ^ table[(crc ^ bytes[i]) & 0xFF];
    }
    return crc ^ UINT32_MAX;
}

uint64_t moose__transfer_integer(struct archive *archive, uint64_t value, uint64_t limit)
{
    if (archive->in != NULL) {
        const bool present = archive->end - archive->position >= WORD;
        value = present ? get_word(archive->in + archive->position) : 0;
        if (!present || value > limit) {
            archive->invalid = true;
            return 0;
        }
    } else if (archive->out != NULL) {
        put_word(archive->out + archive->position, value);
    }
    archive->position += WORD;
    return value;
}

void moose__transfer_doubles(struct archive *archive, void *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (char *)values + i * WORD, WORD);
        bits = moose__transfer_integer(archive, bits, UINT64_MAX);
        if (archive->in != NULL) {
            memcpy((char *)values + i * WORD, &bits, WORD);
        }
    }
}

void moose__transfer_each(struct archive *archive, double *const *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        moose__transfer_doubles(archive, fields[i], 1);
    }
}

moose_status moose__save(enum archive_kind kind, transfer_function transfer, const void *object,
                         void *buffer, size_t capacity, size_t *size)
{
    REQUIRE(size);
    struct archive measure = {.position = ARCHIVE_HEADER_BYTES};
    transfer(&measure, (void *)object);
    *size = measure.position + WORD;
    if (buffer == NULL) {
        return MOOSE_OK;
    }
    if (capacity < *size) {
        return FAIL(MOOSE_ERROR_SHAPE, "the buffer has %zu bytes but the %s needs %zu", capacity,
                    NAMES[kind], *size);
    }
    struct archive archive = {.out = buffer, .position = WORD};
    memcpy(buffer, MAGIC[kind], WORD);
    moose__transfer_integer(&archive, FORMAT_VERSION, UINT64_MAX);
    moose__transfer_integer(&archive, *size, UINT64_MAX);
    transfer(&archive, (void *)object);
    moose__transfer_integer(&archive, checksum(buffer, archive.position), UINT64_MAX);
    return MOOSE_OK;
}

moose_status moose__save_to_arena(enum archive_kind kind, transfer_function transfer,
                                  const void *object, struct arena *arena, void **buffer,
                                  size_t *size)
{
    TRY(moose__save(kind, transfer, object, NULL, 0, size));
    *buffer = TAKE_UNSET(arena, char, *size);
    TRY(moose__arena_status(arena));
    return moose__save(kind, transfer, object, *buffer, *size, size);
}

moose_status moose__check_header(enum archive_kind kind, const void *header, size_t size)
{
    const char *name = NAMES[kind];
    if (size < ARCHIVE_HEADER_BYTES + WORD) {
        return FAIL(MOOSE_ERROR_FORMAT, "%zu bytes are too few for a saved %s", size, name);
    }
    if (memcmp(header, MAGIC[kind], WORD) != 0) {
        for (size_t other = 0; other < ARCHIVE_KINDS; other++) {
            if (memcmp(header, MAGIC[other], WORD) == 0) {
                return FAIL(MOOSE_ERROR_FORMAT, "this is a saved %s, not a %s", NAMES[other], name);
            }
        }
        return FAIL(MOOSE_ERROR_FORMAT, "this is not a saved libmoose %s", name);
    }
    const uint8_t *words = (const uint8_t *)header + WORD;
    const uint64_t version = get_word(words);
    const uint64_t stated = get_word(words + WORD);
    if (version < 1 || version > FORMAT_VERSION) {
        return FAIL(MOOSE_ERROR_FORMAT,
                    "the saved %s has format version %" PRIu64 ", but this libmoose reads up to "
                    "%d; it is damaged, or needs a newer release",
                    name, version, FORMAT_VERSION);
    }
    if (stated != size) {
        return FAIL(MOOSE_ERROR_FORMAT,
                    "the saved %s is %s: it has %zu bytes, but its header says %" PRIu64, name,
                    stated > size ? "cut short" : "damaged", size, stated);
    }
    return MOOSE_OK;
}

moose_status moose__open_archive(enum archive_kind kind, const void *buffer, size_t size,
                                 struct archive *archive)
{
    REQUIRE(buffer);
    TRY(moose__check_header(kind, buffer, size));
    *archive = (struct archive){.in = buffer, .position = ARCHIVE_HEADER_BYTES, .end = size - WORD};
    archive->version_1 = get_word(archive->in + WORD) == 1;
    if (get_word(archive->in + archive->end) != checksum(archive->in, archive->end)) {
        return FAIL(MOOSE_ERROR_FORMAT, "the saved %s is damaged: its checksum is wrong",
                    NAMES[kind]);
    }
    return MOOSE_OK;
}

static moose_status refuse_fields(void)
{
    return FAIL(MOOSE_ERROR_FORMAT, "the saved data is damaged: its fields do not fit its size, "
                                    "or each other");
}

moose_status moose__expect_words(const struct archive *archive, size_t words)
{
    const bool sound = !archive->invalid && (archive->end - archive->position) / WORD >= words;
    return sound ? MOOSE_OK : refuse_fields();
}

moose_status moose__close_archive(const struct archive *archive)
{
    return !archive->invalid && archive->position == archive->end ? MOOSE_OK : refuse_fields();
}
