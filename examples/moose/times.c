/* Dates and times, by strptime. None depends on the machine's time zone. */
#include "cells.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *const *patterns_of(enum form form)
{
    static const char *const plain[] = {"%Y-%m-%d",      "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y",
                                        "%d-%b-%Y",      "%d-%b-%y", "%b %d %Y", "%b %d, %Y",
                                        "%Y%m%dT%H%M%S", NULL};
    static const char *const dmy[] = {"%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", NULL};
    static const char *const mdy[] = {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", NULL};
    return form == FORM_DMY ? dmy : form == FORM_MDY ? mdy : plain;
}

static double seconds_of_day(const struct tm *time)
{
    return 3600.0 * time->tm_hour + 60.0 * time->tm_min + time->tm_sec;
}

/* Each of these returns the rest of the text, or NULL. */
static const char *read_clock(const char *text, double *seconds)
{
    static const char *const patterns[] = {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"};
    const size_t first = strpbrk(text, "Mm") != NULL ? 2 : 0;
    struct tm time = {0};
    const char *rest = strptime(text, patterns[first], &time);
    const bool has_seconds = rest != NULL;
    if (!has_seconds && (rest = strptime(text, patterns[first + 1], &time)) == NULL) {
        return NULL;
    }
    *seconds = seconds_of_day(&time);
    if (has_seconds && rest[0] == '.' && is_digit(rest[1])) {
        char *end = NULL;
        const double fraction = strtod(rest, &end);
        *seconds += fraction;
        return fraction <= 1 ? end : NULL;
    }
    return rest;
}

/* As pandas writes a duration: 3 days, or -1 days +23:00:00. */
static const char *read_days(const char *text, double *seconds)
{
    char *end = NULL;
    *seconds = 86400 * (double)strtoll(text, &end, 10);
    const size_t length = strlen(" days");
    return end > text && strncmp(end, " days", length) == 0 ? end + length : NULL;
}

static const char *read_date(const char *text, enum form form, double *seconds)
{
    for (const char *const *pattern = patterns_of(form); *pattern != NULL; pattern++) {
        struct tm time = {0};
        const char *rest = strptime(text, *pattern, &time);
        /* %Y takes a year of two digits too, and timegm moves 30 February into March. */
        if (rest != NULL && time.tm_year + 1900 >= 1000 && !is_digit(*rest)) {
            const int day = time.tm_mday;
            *seconds = (double)timegm(&time);
            return time.tm_mday == day ? rest : NULL;
        }
    }
    return NULL;
}

static const char *read_zone(const char *text, double *offset)
{
    struct tm time = {0};
    const char *rest = strcmp(text, " UTC") == 0 ? "" : strptime(text, " %z", &time);
    *offset = (double)time.tm_gmtoff;
    return rest;
}

bool read_time(const char *text, enum form form, double *seconds)
{
    /* Only a month's name starts with a letter, and trying each is slow. */
    if (!is_digit(text[0]) && strchr(text, ' ') == NULL) {
        return false;
    }
    double clock = 0, offset = 0;
    const char *rest =
        form == FORM_CLOCK ? read_days(text, seconds) : read_date(text, form, seconds);
    if (rest != NULL && (*rest == 'T' || *rest == ' ')) {
        rest = read_clock(rest + 1 + (form == FORM_CLOCK && rest[1] == '+'), &clock);
    } else if (rest == NULL && form == FORM_CLOCK) {
        rest = read_clock(text, seconds);
    }
    if (rest != NULL && form == FORM_ZONED) {
        rest = read_zone(rest, &offset);
    }
    if (rest == NULL || *rest != '\0') {
        return false;
    }
    *seconds += clock - offset;
    return true;
}
