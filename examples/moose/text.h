/* Users' text, which is UTF-8 inside the command. main() sets a locale in which libc reads that. */
#ifndef MOOSE_COMMAND_TEXT_H
#define MOOSE_COMMAND_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Reads the first character, and returns its bytes, or 0 if they are not UTF-8. */
size_t text_next(const char *text, wchar_t *character);

/* Whether it is a control character, or reorders the text around it. */
bool steers_a_terminal(wchar_t character);

/* The caller frees each. */
char *text_copy(const char *text);
char *text_in_lower_case(const char *text);

/* Fails unless the text, which is on that line of a file, is UTF-8. */
void text_check(const char *text, const char *path, size_t line);

/* Whether the text is one of the words, which end in NULL, in any letter case. */
bool text_is_among(const char *text, const char *const *words);

/* The text as a terminal may be given it: what is not printable is escaped, and shown() cuts it to
 * the length of a name. Each result lasts until eight more have been made. */
const char *shown(const char *text);
const char *shown_whole(const char *text);

/* The columns of a terminal that shown() text takes. */
int text_width(const char *text);

#endif
