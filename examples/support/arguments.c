#include "arguments.h"

#include "common.h"

#include <math.h>
#include <stdlib.h>

size_t parse_count(const char *what, const char *text)
{
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || *end != '\0' || !(value >= 0 && value < (double)PTRDIFF_MAX) ||
        value != floor(value)) {
        die("%s must be a whole number, not \"%s\"", what, text);
    }
    return (size_t)value;
}
