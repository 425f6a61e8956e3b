/* Saved data in files. */
#ifndef MOOSE_BASE_FILES_H
#define MOOSE_BASE_FILES_H

#include "base/archive.h"

/* Replaces the file atomically and durably, through any symbolic links. Keeps its permissions, and
 * its owner and group where the system allows. */
moose_status moose__save_file(enum archive_kind kind, transfer_function transfer,
                              const void *object, const char *path);

typedef moose_status (*load_function)(const void *buffer, size_t size, void *output);

/* Reads the file, if its header is sound, and passes its bytes to `load`. */
moose_status moose__load_file(enum archive_kind kind, load_function load, const char *path,
                              void *output);

#endif
