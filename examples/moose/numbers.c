/* Numbers as programs and spreadsheets write them. strtod alone would take most of a run. */
#include "cells.h"

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_NUMBER_BYTES = 400, /* the largest double, written out in full, takes 309 */
    EXACT_DIGITS = 19,      /* which 64 bits hold */
    EXACT_POWER = 22        /* the last power of ten that a double holds */
};

/* Clinger (1990): one operation on exact operands rounds correctly. Digits that need a long double
 * are rounded twice, which is the same unless the first lands half way between two doubles. */
static bool scale_exactly(uint64_t digits, int exponent, double *value)
{
    static const double powers[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (abs(exponent) > EXACT_POWER) {
        return false;
    }
    const double power = powers[abs(exponent)];
    if (digits >> DBL_MANT_DIG == 0) {
        *value = exponent < 0 ? (double)digits / power : (double)digits * power;
        return true;
    }
    if (LDBL_MANT_DIG != 64) {
        return false;
    }
    const long double wide =
        exponent < 0 ? (long double)digits / power : (long double)digits * power;
    *value = (double)wide;
    const long double mirrored = wide + (wide - *value);
    return wide == *value || mirrored != (double)mirrored;
}

static bool read_by_strtod(const char *text, size_t length, char mark, double *value)
{
    char copy[MAX_NUMBER_BYTES];
    if (length >= sizeof copy) {
        return false;
    }
    memcpy(copy, text, length + 1);
    char *found = strchr(copy, mark);
    if (found != NULL) {
        *found = '.';
    }
    *value = strtod(copy, NULL);
    return isfinite(*value);
}

static const char *gather_digits(const char *next, uint64_t *digits)
{
    for (; is_digit(*next); next++) {
        *digits = 10 * *digits + (uint64_t)(*next - '0');
    }
    return next;
}

/* Such as -12.5 or 1e-3. */
static bool read_plain(const char *text, char mark, double *value)
{
    const char *whole = text + (*text == '-' || *text == '+');
    uint64_t digits = 0;
    const char *next = gather_digits(whole, &digits);
    ptrdiff_t count = next - whole, exponent = 0;
    if (*next == mark) {
        const char *fraction = next + 1;
        next = gather_digits(fraction, &digits);
        exponent = fraction - next;
        count -= exponent;
    }
    bool fast = count <= EXACT_DIGITS;
    if (*next == 'e' || *next == 'E') {
        const bool negative = next[1] == '-';
        const char *first = next + 1 + (negative || next[1] == '+');
        uint64_t power = 0;
        next = gather_digits(first, &power);
        if (next == first) {
            return false;
        }
        fast &= next - first <= 3;
        exponent += !fast ? 0 : negative ? -(ptrdiff_t)power : (ptrdiff_t)power;
    }
    if (count == 0 || *next != '\0') {
        return false;
    }
    if (fast && scale_exactly(digits, (int)exponent, value)) {
        *value = copysign(*value, 0.5 - (*text == '-')); /* a branch here is mispredicted */
        return true;
    }
    return read_by_strtod(text, (size_t)(next - text), mark, value);
}

/* Moves past one of the symbols, which end in NULL. */
static bool skip(const char **next, const char *const *symbols)
{
    for (; *symbols != NULL; symbols++) {
        if (**next == **symbols && strncmp(*next, *symbols, strlen(*symbols)) == 0) {
            *next += strlen(*symbols);
            return true;
        }
    }
    return false;
}

static size_t copy_digits(const char **next, char **end)
{
    size_t count = 0;
    for (; is_digit(**next); count++) {
        *(*end)++ = *(*next)++;
    }
    return count;
}

static const char *const spaces[] = {" ", "\u00A0", "\u202F", NULL};

/* Groups are of three digits, or as in India of two before the last. */
static bool copy_grouped_digits(const char **next, char **end, char mark)
{
    const char *const marks[] = {mark == '.' ? "," : ".", "'", "\u2019", NULL};
    const bool leading_zero = **next == '0';
    size_t digits = copy_digits(next, end);
    if (leading_zero || digits == 0 || digits > 3) {
        return true;
    }
    digits = 3;
    for (const char *after = *next;
         (skip(&after, marks) || skip(&after, spaces)) && is_digit(*after); *next = after) {
        digits = copy_digits(&after, end);
        if (digits != 2 && digits != 3) {
            return false;
        }
    }
    return digits == 3;
}

/* Such as $1,200.50, (12), 12- or 3.5%, which a spreadsheet saves as it shows them. */
static bool read_formatted(const char *text, char mark, bool percent, double *value)
{
    static const char *const minus[] = {"-", "\u2212", NULL}, *const plus[] = {"+", NULL};
    static const char *const currencies[] = {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9", NULL};
    char plain[MAX_NUMBER_BYTES + sizeof "-e-2"], *end = plain + 1;
    if (strnlen(text, MAX_NUMBER_BYTES) == MAX_NUMBER_BYTES) {
        return false;
    }
    bool currency = skip(&text, currencies);
    (void)skip(&text, spaces);
    const bool bracketed = *text == '(';
    text += bracketed;
    const bool positive = !bracketed && skip(&text, plus);
    bool negative = bracketed || (!positive && skip(&text, minus));
    currency = currency || skip(&text, currencies);
    if (!copy_grouped_digits(&text, &end, mark)) {
        return false;
    }
    if (*text == mark) {
        *end++ = *text++;
        (void)copy_digits(&text, &end);
    }
    negative = negative || (!positive && skip(&text, minus));
    (void)skip(&text, spaces);
    if (percent && *text++ != '%') {
        return false;
    }
    if (!currency) {
        (void)skip(&text, currencies);
    }
    *end = '\0';
    if (percent) {
        memcpy(end, "e-2", sizeof "e-2");
    }
    plain[0] = negative ? '-' : '+';
    return strcmp(text, bracketed ? ")" : "") == 0 && read_plain(plain, mark, value);
}

bool read_number(const char *text, enum form form, double *value)
{
    if (form == FORM_TRUTH) {
        *value = strcasecmp(text, "true") == 0;
        return *value != 0 || strcasecmp(text, "false") == 0;
    }
    const char mark = form & FORMS_POINT ? '.' : ',';
    const bool percent = form & (FORM_PERCENT_POINT | FORM_PERCENT_COMMA);
    return (!percent && read_plain(text, mark, value)) ||
           read_formatted(text, mark, percent, value);
}
