/* Paragraphs that wrap, and numbers as people read them. */
#ifndef MOOSE_COMMAND_PROSE_H
#define MOOSE_COMMAND_PROSE_H

#include <stdio.h>

struct paragraph {
    FILE *file;
    int indent; /* of the lines after the first */
    int column;
};

/* Adds words, which are at most a few shown() texts. Spaces part them, and none is put first. */
void say(struct paragraph *paragraph, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Ends the line, if it has been begun. */
void paragraph_end(struct paragraph *paragraph);

/* With that many significant digits, or all those before the point; "-" for NaN. Each result lasts
 * until eight more have been made. */
const char *figure(double value, int digits);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
