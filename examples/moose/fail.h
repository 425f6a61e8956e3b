/* Ending the command with a message, and memory that ends it if there is none. */
#ifndef MOOSE_COMMAND_FAIL_H
#define MOOSE_COMMAND_FAIL_H

#include <moose/moose.h>

/* The manual lists these, so their values never change. */
enum exit_code {
    EXIT_INPUT = 1,
    EXIT_USAGE = 2,
    EXIT_SYSTEM = 3,
    EXIT_ABOVE_MAX_MSE = 4
};

/* Prints a line on standard error. Pass users' text through shown(). */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Complains, removes any unfinished output, and exits. */
_Noreturn void fail(enum exit_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fails with what errno says of a file. */
_Noreturn void fail_on_file(const char *path);

/* Fails with the library's message, after the file that it concerns unless that is NULL. */
void must(moose_status status, const char *path);

/* Zeroed memory. */
void *allocate(size_t count, size_t size);

void *resize(void *memory, size_t count, size_t size);

/* Room for `count` items, by doubling. */
static inline void *reserve(void *memory, size_t *capacity, size_t count, size_t size)
{
    if (count <= *capacity) {
        return memory;
    }
    *capacity = 2 * count;
    return resize(memory, *capacity, size);
}

#endif
