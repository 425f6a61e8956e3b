/* What several examples need: stopping on errors, seeded random numbers and a progress bar. */
#ifndef MOOSE_EXAMPLES_COMMON_H
#define MOOSE_EXAMPLES_COMMON_H

#include <moose/moose.h>

/* Prints a message and a newline on standard error, and exits. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Exits with the library's message on an error. */
void must(moose_status status);

/* Zeroed memory, for the caller to free. Exits if there is none. */
void *allocate(size_t count, size_t size);

/* Each advances the seed. */
double draw_uniform(uint64_t *seed);
double draw_normal(uint64_t *seed);

/* Draws on standard error, if that is a terminal. Its address is show_progress's context. */
struct progress_bar {
    const char *label;
    int drawn; /* the percentage on show, plus one */
};

/* A moose_progress callback. */
bool show_progress(void *bar, double fraction);

#endif
