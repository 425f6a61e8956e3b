/* The one file of rows that a run may write. It appears whole, or not at all. */
#ifndef MOOSE_COMMAND_OUTPUT_FILE_H
#define MOOSE_COMMAND_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* Whether writing to `output` would destroy `other`, by whatever name or link. Each may be "-", for
 * standard output and standard input. */
bool output_would_replace(const char *output, const char *other);

/* Whether the path is "-", or another name for standard output. */
bool output_is_standard(const char *path);

/* `path` is borrowed. A pipe, a device and standard output are written directly. */
FILE *output_open(const char *path);

/* Fails if any write so far has. */
void output_check(void);

/* Puts the file in its place, if one is open. */
void output_commit(void);

/* Removes an unfinished file. A signal handler may call it. */
void output_discard(void);

#endif
