/* Writes JSON. A key is NULL inside an array. */
#ifndef MOOSE_COMMAND_JSON_H
#define MOOSE_COMMAND_JSON_H

#include <stdbool.h>
#include <stdio.h>

struct json {
    FILE *file;
    int depth;
    bool follows; /* whether the open object or array has a member */
};

/* `bracket` is one of { [ and then } ]. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void json_text(struct json *json, const char *key, const char *text);

/* What is not finite is null. */
void json_number(struct json *json, const char *key, double value);
void json_count(struct json *json, const char *key, size_t count);
void json_truth(struct json *json, const char *key, bool value);

#endif
