#include "fail.h"

#include "output_file.h"
#include "progress.h"
#include "text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_line(const char *format, va_list arguments)
{
    flockfile(stderr);
    progress_end();
    (void)fputs("moose: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    funlockfile(stderr);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void fail(enum exit_code code, const char *format, ...)
{
    flockfile(stderr); /* for good, so that of two threads that fail only one speaks */
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    output_discard();

    _Exit((int)code);
}

void fail_on_file(const char *path)
{
    const char *cause = strerror(errno);
    fail(EXIT_SYSTEM, "%s: %s", shown_whole(path), cause);
}

void must(moose_status status, const char *path)
{
    if (status == MOOSE_OK) {
        return;
    }
    const bool system = status == MOOSE_ERROR_FILE || status == MOOSE_ERROR_MEMORY;
    fail(system ? EXIT_SYSTEM : EXIT_INPUT, "%s%s%s", path ? shown_whole(path) : "",
         path ? ": " : "", shown_whole(moose_last_error()));
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (memory == NULL) {
        fail(EXIT_SYSTEM, "out of memory");
    }
    return memory;
}

void *resize(void *memory, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        (memory = realloc(memory, bytes ? bytes : 1)) == NULL) {
        fail(EXIT_SYSTEM, "out of memory");
    }
    return memory;
}
