/* Loads saved data of any kind and puts it to use, for the tests and the fuzzer. */
#ifndef MOOSE_TESTS_SAVED_H
#define MOOSE_TESTS_SAVED_H

#include <moose/moose.h>

enum saved_kind {
    SAVED_MODEL,
    SAVED_STREAM,
    SAVED_PROJECTION,
    SAVED_FIT,
    SAVED_SMOOTHER,
    SAVED_MONITOR,
    SAVED_KINDS
};

/* Returns the loader's status. Aborts unless what loaded saves to bytes that load and save to
 * themselves; in the current version, those are the bytes given, unless a smoother has been fitted
 * again. */
moose_status load_and_use(enum saved_kind kind, const uint8_t *bytes, size_t size);

/* Reads a file of tests/data/saved, after trying load_and_use() on damaged copies. Returns its
 * size. */
size_t read_saved(const char *name, enum saved_kind kind, uint8_t *bytes, size_t capacity);

void put_word(uint8_t *bytes, size_t index, uint64_t word);

/* Makes the length and the checksum right for whatever the bytes now hold. Needs 32 or more. */
void reseal(uint8_t *bytes, size_t size);

#endif
