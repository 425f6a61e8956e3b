/* Saved data in files. */
#ifndef MOOSE_BASE_FILES_H
#define MOOSE_BASE_FILES_H

#include "base/archive.h"

/* Whole or not at all, as moose__replace_file does. */
moose_status moose__save_file(const struct format *format, const void *handle, const char *path);

/* As moose__load. It reads the whole file only if the header is sound. */
moose_status moose__load_file(const struct format *format, const char *path, void *output);

#endif
