/* Reporting errors: one message a thread. */
#ifndef MOOSE_BASE_ERROR_H
#define MOOSE_BASE_ERROR_H

#include <moose/status.h>

enum {
    MESSAGE_CAPACITY = 320
};

/* To GCC, plain printf means the target's own, which may lack %zu. */
#ifndef __clang__
#define PRINTF_FORMAT gnu_printf
#else
#define PRINTF_FORMAT printf
#endif

void moose__set_message(const char *format, ...) __attribute__((format(PRINTF_FORMAT, 1, 2), cold));

/* Sets this thread's message and yields the status. A macro, so that analysers see the value. */
#define FAIL(status, ...) (moose__set_message(__VA_ARGS__), (moose_status)(status))
#define FAIL_NULL(name) FAIL(MOOSE_ERROR_ARGUMENT, "%s is NULL", name)
#define FAIL_MEMORY() FAIL(MOOSE_ERROR_MEMORY, "out of memory")

/* Where a call takes two samples, says which one a message about bad data speaks of. */
void moose__prefix_message(const char *sample, moose_status status);

static inline moose_status moose__name_error(const char *sample, moose_status status)
{
    moose__prefix_message(sample, status);
    return status;
}

/* Returns early on an error. Only for functions that hold nothing to release. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const moose_status tried = (call);                                                         \
        if (tried != MOOSE_OK) {                                                                   \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* Refuses a NULL argument, by name. */
#define REQUIRE(pointer)                                                                           \
    do {                                                                                           \
        if ((pointer) == NULL) {                                                                   \
            return FAIL_NULL(#pointer);                                                            \
        }                                                                                          \
    } while (0)

/* The first line of a constructor: its output handle must exist, and is NULL until it succeeds. */
#define CLEAR_OUTPUT(handle)                                                                       \
    do {                                                                                           \
        if ((handle) == NULL) {                                                                    \
            return FAIL_NULL("the output " #handle);                                               \
        }                                                                                          \
        *(handle) = NULL;                                                                          \
    } while (0)

#endif
