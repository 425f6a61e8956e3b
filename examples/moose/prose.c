#include "prose.h"

#include "text.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    LINE_WIDTH = 80,
    RESULTS_KEPT = 8
};

void say(struct paragraph *paragraph, const char *format, ...)
{
    char text[4096], *rest = NULL;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const int width = text_width(word);
        if (paragraph->column > paragraph->indent && paragraph->column + 1 + width > LINE_WIDTH) {
            (void)fprintf(paragraph->file, "\n%*s", paragraph->indent, "");
            paragraph->column = paragraph->indent;
        } else if (paragraph->column > 0) {
            (void)fputc(' ', paragraph->file);
            paragraph->column++;
        }
        (void)fputs(word, paragraph->file);
        paragraph->column += width;
    }
}

void paragraph_end(struct paragraph *paragraph)
{
    if (paragraph->column > 0) {
        (void)fputc('\n', paragraph->file);
    }
    paragraph->column = 0;
}

const char *figure(double value, int digits)
{
    static char results[RESULTS_KEPT][40];
    static size_t made;
    char *result = results[made++ % RESULTS_KEPT];
    const bool whole = fabs(value) >= pow(10, digits - 1) && fabs(value) < 1e9;
    (void)snprintf(result, sizeof *results, whole ? "%.*f" : "%.*g", whole ? 0 : digits, value);
    return isnan(value) ? "-" : result;
}
