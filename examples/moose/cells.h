/* The ways in which the text of a cell may spell a number or a time. */
#ifndef MOOSE_COMMAND_CELLS_H
#define MOOSE_COMMAND_CELLS_H

#include <stdbool.h>

/* Bits of a set. All the cells of a column must share one form. */
enum form {
    FORM_POINT = 1,         /* 1,234.5 or -$12 */
    FORM_COMMA = 2,         /* 1.234,5 */
    FORM_PERCENT_POINT = 4, /* 12.5% */
    FORM_PERCENT_COMMA = 8, /* 12,5 % */
    FORM_TRUTH = 16,        /* TRUE, which is 1 */
    FORM_DATE = 32,         /* 2024-01-31 or 31 Jan 2024. Any date may have a time of day */
    FORM_DMY = 64,          /* 31/01/2024 */
    FORM_MDY = 128,         /* 1/31/2024 */
    FORM_ZONED = 256,       /* 2024-01-31T09:30+01:00 */
    FORM_CLOCK = 512,       /* 09:30, or 2 days 09:30:00 */

    FORM_COUNT = 10,
    FORMS_POINT = FORM_POINT | FORM_PERCENT_POINT,
    FORMS_COMMA = FORM_COMMA | FORM_PERCENT_COMMA,
    FORMS_NUMBER = FORMS_POINT | FORMS_COMMA | FORM_TRUTH,
    FORMS_DATE = FORM_DATE | FORM_DMY | FORM_MDY,
    FORMS_ALL = (1 << FORM_COUNT) - 1
};

/* Each takes one form, and returns whether the whole text has it. A number is finite and correctly
 * rounded. A time is in seconds, and a date in seconds since 1970. */
bool read_number(const char *text, enum form form, double *value);
bool read_time(const char *text, enum form form, double *seconds);

static inline bool read_cell(const char *text, enum form form, double *value)
{
    return form & FORMS_NUMBER ? read_number(text, form, value) : read_time(text, form, value);
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

#endif
