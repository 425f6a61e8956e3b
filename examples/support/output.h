/* Text files that an example writes. Each function exits on an error. */
#ifndef MOOSE_EXAMPLES_OUTPUT_H
#define MOOSE_EXAMPLES_OUTPUT_H

#include <stdio.h>

FILE *create_file(const char *path);

/* Also reports any write that failed. */
void close_file(FILE *file, const char *path);

#endif
