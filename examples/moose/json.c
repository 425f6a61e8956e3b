#include "json.h"

#include "text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static void begin_member(struct json *json, const char *key)
{
    if (json->depth > 0) {
        (void)fprintf(json->file, "%s\n%*s", json->follows ? "," : "", 2 * json->depth, "");
    }
    if (key != NULL) {
        (void)fprintf(json->file, "\"%s\": ", key);
    }
    json->follows = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_member(json, key);
    (void)fputc(bracket, json->file);
    json->depth++;
    json->follows = false;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->follows) {
        (void)fprintf(json->file, "\n%*s", 2 * json->depth, "");
    }
    (void)fprintf(json->file, "%c%s", bracket, json->depth == 0 ? "\n" : "");
    json->follows = true;
}

void json_text(struct json *json, const char *key, const char *text)
{
    begin_member(json, key);
    if (text == NULL) {
        (void)fputs("null", json->file);
        return;
    }
    (void)fputc('"', json->file);
    for (size_t size = 0; *text != '\0'; text += size ? size : 1) {
        wchar_t character = 0;
        size = text_next(text, &character);
        if (size == 0 || steers_a_terminal(character)) {
            (void)fprintf(json->file, "\\u%04x", size ? (unsigned)character : 0xFFFD);
        } else {
            (void)fprintf(json->file, "%s%.*s", *text == '"' || *text == '\\' ? "\\" : "",
                          (int)size, text);
        }
    }
    (void)fputc('"', json->file);
}

void json_number(struct json *json, const char *key, double value)
{
    char text[32] = "null";
    for (int digits = DBL_DIG; isfinite(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value) {
            break;
        }
    }
    begin_member(json, key);
    (void)fputs(text, json->file);
}

void json_count(struct json *json, const char *key, size_t count)
{
    begin_member(json, key);
    (void)fprintf(json->file, "%zu", count);
}

void json_truth(struct json *json, const char *key, bool value)
{
    begin_member(json, key);
    (void)fputs(value ? "true" : "false", json->file);
}
