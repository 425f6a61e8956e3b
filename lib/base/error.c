#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MESSAGE_CAPACITY];

void moose__set_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

void moose__prefix_message(const char *sample, moose_status status)
{
    if (status != MOOSE_OK && status != MOOSE_ERROR_MEMORY && status != MOOSE_ERROR_CANCELLED) {
        char cause[MESSAGE_CAPACITY];
        memcpy(cause, message, sizeof cause);
        moose__set_message("in %s, %s", sample, cause);
    }
}

const char *moose_last_error(void)
{
    return message;
}

const char *moose_status_message(moose_status status)
{
    static const char *const messages[] = {
        [MOOSE_OK] = "success",
        [MOOSE_ERROR_ARGUMENT] = "invalid argument",
        [MOOSE_ERROR_SHAPE] = "sizes are empty or do not agree",
        [MOOSE_ERROR_VALUE] = "invalid value in the data",
        [MOOSE_ERROR_LIMIT] = "input beyond a limit",
        [MOOSE_ERROR_RANGE] = "result beyond the range of a double",
        [MOOSE_ERROR_MEMORY] = "out of memory",
        [MOOSE_ERROR_CANCELLED] = "cancelled",
        [MOOSE_ERROR_MISMATCH] = "inputs do not belong together",
        [MOOSE_ERROR_FORMAT] = "unreadable saved data",
        [MOOSE_ERROR_FILE] = "file error",
        [MOOSE_ERROR_STATE] = "the handle is not ready for this call",
    };
    const size_t index = (size_t)status;
    return index < sizeof messages / sizeof *messages ? messages[index] : "unknown status";
}
