#include "base/archive.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

enum {
    WORD = 8,
    FORMAT_VERSION = 2
};

static const char *const MAGIC[ARCHIVE_KINDS] = {"MOOSEMDL", "MOOSESTR", "MOOSEPRJ",
                                                 "MOOSEFIT", "MOOSESMO", "MOOSEMON"};
static const char *const NAMES[ARCHIVE_KINDS] = {"model", "stream",   "projection",
                                                 "fit",   "smoother", "monitor"};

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

/* What a byte adds to the CRC, when so many others follow it. */
static uint32_t crc_terms[WORD][256];

static void fill_crc_terms(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8 * WORD; bit++) {
            crc_terms[bit / 8][byte] = crc = (crc >> 1) ^ (crc & 1) * UINT32_C(0xEDB88320);
        }
    }
}

/* The CRC-32 of zlib and PNG, a word at a time. */
static uint64_t checksum(const uint8_t *bytes, size_t size)
{
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    (void)pthread_once(&filled, fill_crc_terms);
    uint32_t crc = UINT32_MAX;
    size_t i = 0;
    for (; i + WORD <= size; i += WORD) {
        const uint64_t word = get_word(bytes + i) ^ crc;
        crc = 0;
        for (int b = 0; b < WORD; b++) {
            crc ^= crc_terms[WORD - 1 - b][(word >> (8 * b)) & 0xFF];
        }
    }
    for (; i < size; i++) {
        crc = (crc >> 8) ^ crc_terms[0][(crc ^ bytes[i]) & 0xFF];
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

size_t moose__transfer_count(struct archive *archive, size_t count, size_t words)
{
    const size_t left = (archive->end - archive->position) / WORD;
    return (size_t)moose__transfer_integer(archive, count, left / words);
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

moose_status moose__transfer_text(struct archive *archive, const char **text, struct arena *arena)
{
    const size_t length = (size_t)moose__transfer_integer(
        archive, is_reading(archive) ? 0 : strlen(*text), archive->end - archive->position);
    const size_t bytes = round_up(length, WORD);
    if (is_reading(archive)) {
        archive->invalid |= bytes > archive->end - archive->position;
        TRY(moose__expect_words(archive, 0));
        char *copy = TAKE(arena, char, bytes + 1);
        TRY(moose__arena_status(arena));
        *text = memcpy(copy, archive->in + archive->position, bytes);
        for (size_t i = 0; i < bytes; i++) {
            archive->invalid |= (copy[i] == 0) != (i >= length);
        }
    } else if (archive->out != NULL) {
        memcpy(memset(archive->out + archive->position, 0, bytes), *text, length);
    }
    archive->position += bytes;
    return MOOSE_OK;
}

static void end_section(struct archive *archive)
{
    if (archive->section > 0 && is_reading(archive)) {
        archive->invalid |= archive->position != archive->end;
        archive->end = archive->last;
    } else if (archive->section > 0 && archive->out != NULL) {
        put_word(archive->out + archive->section - WORD, archive->position - archive->section);
    }
    archive->section = 0;
}

bool moose__optional_section(struct archive *archive, const char *tag, bool present)
{
    uint8_t letters[WORD] = {0};
    memcpy(letters, tag, strnlen(tag, WORD));
    end_section(archive);
    if (is_reading(archive)) {
        present = archive->version > 1 && archive->end - archive->position >= (size_t)2 * WORD &&
                  memcmp(archive->in + archive->position, letters, WORD) == 0;
    }
    if (present) {
        moose__transfer_integer(archive, get_word(letters), UINT64_MAX);
        const uint64_t length =
            moose__transfer_integer(archive, 0, archive->end - archive->position - WORD);
        archive->section = archive->position;
        archive->end = is_reading(archive) ? archive->position + (size_t)length : 0;
    }
    return present;
}

/* Sections have one order, so a tag out of place is from a later release. */
static void note_unknown(struct archive *archive)
{
    if (!archive->invalid && archive->version > 1 &&
        archive->end - archive->position >= (size_t)2 * WORD) {
        archive->unknown = archive->in + archive->position;
    }
    archive->invalid = true;
}

void moose__section(struct archive *archive, const char *tag)
{
    if (!moose__optional_section(archive, tag, true) && archive->version > 1) {
        note_unknown(archive);
    }
}

moose_status moose__save(const struct format *format, const void *handle, void *buffer,
                         size_t capacity, size_t *size)
{
    REQUIRE(size);
    struct archive measure = {.position = ARCHIVE_HEADER_BYTES, .version = FORMAT_VERSION};
    TRY(format->write(&measure, (void *)handle));
    *size = measure.position + WORD;
    if (buffer == NULL) {
        return MOOSE_OK;
    }
    if (capacity < *size) {
        return FAIL(MOOSE_ERROR_SHAPE, "the buffer has %zu bytes but the %s needs %zu", capacity,
                    NAMES[format->kind], *size);
    }
    struct archive archive = {.out = buffer, .position = WORD, .version = FORMAT_VERSION};
    memcpy(buffer, MAGIC[format->kind], WORD);
    moose__transfer_integer(&archive, FORMAT_VERSION, UINT64_MAX);
    moose__transfer_integer(&archive, *size, UINT64_MAX);
    TRY(format->write(&archive, (void *)handle));
    end_section(&archive);
    moose__transfer_integer(&archive, checksum(buffer, archive.position), UINT64_MAX);
    return MOOSE_OK;
}

moose_status moose__save_to_arena(const struct format *format, const void *handle,
                                  struct arena *arena, void **buffer, size_t *size)
{
    TRY(moose__save(format, handle, NULL, 0, size));
    *buffer = TAKE_UNSET(arena, char, *size);
    TRY(moose__arena_status(arena));
    return moose__save(format, handle, *buffer, *size, size);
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

moose_status moose__expect_words(const struct archive *archive, size_t words)
{
    if (!is_reading(archive) ||
        (!archive->invalid && (archive->last - archive->position) / WORD >= words)) {
        return MOOSE_OK;
    }
    if (archive->unknown == NULL) {
        return FAIL(MOOSE_ERROR_FORMAT,
                    "the saved data is damaged: its fields do not fit its size, "
                    "or each other");
    }
    char tag[WORD + 1] = {0};
    memcpy(tag, archive->unknown, WORD);
    tag[strspn(tag, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] = '\0';
    return FAIL(
        MOOSE_ERROR_FORMAT,
        "the saved data has a section %s where this libmoose knows none; it needs a newer release",
        tag);
}

static moose_status load(const struct format *format, const uint8_t *bytes, size_t size,
                         struct arena *owner, void **handle)
{
    TRY(moose__check_header(format->kind, bytes, size));
    const size_t end = size - WORD;
    if (get_word(bytes + end) != checksum(bytes, end)) {
        return FAIL(MOOSE_ERROR_FORMAT, "the saved %s is damaged: its checksum is wrong",
                    NAMES[format->kind]);
    }
    struct archive archive = {.in = bytes,
                              .position = ARCHIVE_HEADER_BYTES,
                              .end = end,
                              .last = end,
                              .version = get_word(bytes + WORD)};
    archive.invalid = archive.version == 1 && format->kind > ARCHIVE_PROJECTION;
    /* What was saved was once sound, so only damage makes a reader refuse its values. */
    const moose_status status = format->read(&archive, owner, handle);
    TRY(status == MOOSE_ERROR_MEMORY ? status : MOOSE_OK);
    archive.invalid |= status != MOOSE_OK;
    end_section(&archive);
    if (archive.position != end) {
        note_unknown(&archive);
    }
    return moose__expect_words(&archive, 0);
}

moose_status moose__load(const struct format *format, const void *buffer, size_t size, void *output)
{
    REQUIRE(buffer);
    SCRATCH(scratch);
    void *handle = NULL;
    TRY(load(format, buffer, size, scratch, &handle));
    memcpy(output, &handle, sizeof handle);
    moose__release(scratch, handle);
    return MOOSE_OK;
}

moose_status moose__copy_saved(const struct format *format, const void *handle, struct arena *owner,
                               void *output)
{
    SCRATCH(scratch);
    void *bytes = NULL;
    void *copy = NULL;
    size_t size = 0;
    TRY(moose__save_to_arena(format, handle, scratch, &bytes, &size));
    TRY(load(format, bytes, size, owner, &copy));
    memcpy(output, &copy, sizeof copy);
    return MOOSE_OK;
}
