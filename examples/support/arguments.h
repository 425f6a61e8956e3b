/* Reading the command line. */
#ifndef MOOSE_EXAMPLES_ARGUMENTS_H
#define MOOSE_EXAMPLES_ARGUMENTS_H

#include <stddef.h>

/* A whole number, such as 250 or 1e8. Exits, naming `what`, if the text is anything else. */
size_t parse_count(const char *what, const char *text);

#endif
