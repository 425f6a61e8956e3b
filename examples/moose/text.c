#include "text.h"

#include "fail.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

enum {
    NAME_BYTES = 60,
    WHOLE_BYTES = 1000,
    RESULTS_KEPT = 8
};

size_t text_next(const char *text, wchar_t *character)
{
    if ((unsigned char)*text < 0x80) {
        *character = (unsigned char)*text;
        return 1;
    }
    const size_t size = mbrtowc(character, text, strnlen(text, 4), &(mbstate_t){0});
    return size > 4 || *character > 0x10FFFF ? 0 : size;
}

char *text_copy(const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(allocate(size, 1), text, size);
}

char *text_in_lower_case(const char *text)
{
    /* No character's lower case takes twice its bytes. */
    char *lower = allocate(2 * strlen(text) + MB_LEN_MAX, 1), *end = lower;
    while (*text != '\0') {
        wchar_t character = 0;
        const size_t size = text_next(text, &character);
        if (size == 0) {
            *end++ = *text++;
        } else {
            end += wcrtomb(end, (wchar_t)towlower((wint_t)character), &(mbstate_t){0});
            text += size;
        }
    }
    return lower;
}

void text_check(const char *text, const char *path, size_t line)
{
    wchar_t character = 0;
    for (size_t at = 0, size = 0; text[at] != '\0'; at += size) {
        size = text_next(text + at, &character);
        if (size == 0) {
            fail(EXIT_INPUT,
                 "%s, line %zu: \"%s\" is not UTF-8; name the file's encoding, as in "
                 "--encoding windows-1252",
                 shown_whole(path), line, shown(text));
        }
    }
}

bool text_is_among(const char *text, const char *const *words)
{
    while (*words != NULL && strcasecmp(text, *words) != 0) {
        words++;
    }
    return *words != NULL;
}

bool steers_a_terminal(wchar_t character)
{
    return iswcntrl((wint_t)character) || (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

static const char *escaped(const char *text, size_t limit)
{
    static _Thread_local char results[RESULTS_KEPT][WHOLE_BYTES + sizeof "\\x00..."];
    static _Thread_local size_t made;
    char *result = results[made++ % RESULTS_KEPT];
    size_t length = 0;
    while (*text != '\0' && length < limit) {
        wchar_t character = 0;
        const size_t size = text_next(text, &character);
        if (size == 0 || steers_a_terminal(character)) {
            length += (size_t)sprintf(result + length, "\\x%02X", (unsigned char)*text++);
        } else {
            memcpy(result + length, text, size);
            length += size;
            text += size;
        }
    }
    (void)sprintf(result + length, "%s", *text != '\0' ? "..." : "");
    return result;
}

const char *shown(const char *text)
{
    return escaped(text, NAME_BYTES);
}

const char *shown_whole(const char *text)
{
    return escaped(text, WHOLE_BYTES);
}

int text_width(const char *text)
{
    wchar_t wide[WHOLE_BYTES];
    const size_t count = mbstowcs(wide, text, WHOLE_BYTES);
    const int width = count <= WHOLE_BYTES ? wcswidth(wide, count) : -1;
    return width >= 0 ? width : (int)strlen(text);
}
