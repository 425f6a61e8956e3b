/* The command's readers of numbers and times, against strtod and against known values. */
#include "cells.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void assert_reads(const char *text, enum form form, double expected)
{
    double value = NAN;
    if (!read_cell(text, form, &value) || value != expected) {
        fail_msg("\"%s\" is %.17g, not %.17g", text, expected, value);
    }
}

static void numbers_have_the_bits_of_strtod(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1442695040888963407U;
        char text[64];
        (void)snprintf(text, sizeof text, "%.*g", 1 + i % 21,
                       ldexp((double)(seed >> 11), i % 200 - 150) * (i % 2 ? 1 : -1));
        assert_reads(text, FORM_POINT, strtod(text, NULL));
    }
    assert_reads("9007199254740993", FORM_POINT, 9007199254740992.0); /* a tie */
    assert_reads("1e-00000000000000000000001", FORM_POINT, 0.1);
}

static void formatted_numbers_have_their_plain_values(void **state)
{
    (void)state;
    assert_reads("-$1,234,567.5", FORM_POINT, -1234567.5);
    assert_reads("($12.25)", FORM_POINT, -12.25);
    assert_reads("4,25,000", FORM_POINT, 425000);
    assert_reads("1.234,5\u00A0\u20AC", FORM_COMMA, 1234.5);
    assert_reads("\u22121 234,5", FORM_COMMA, -1234.5);
    assert_reads("1,5-", FORM_COMMA, -1.5);
    assert_reads("1,1 %", FORM_PERCENT_COMMA, 0.011);
    assert_reads("False", FORM_TRUTH, 0);
}

static void other_text_is_no_number(void **state)
{
    (void)state;
    const char *const texts[] = {"",    "-",   ".",    "e5", "1e",    "1e999", "inf",
                                 "0x1", "1,5", "1,23", "$",  "0,123", "1.2.3", "1234,567",
                                 "(1",  "--1", "+1-",  "5%", "1 2",   "1,",    "(-1)"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        double value = 0;
        if (read_number(texts[i], FORM_POINT, &value)) {
            fail_msg("\"%s\" is read as %g", texts[i], value);
        }
    }
}

static void dates_are_seconds_since_1970_in_any_time_zone(void **state)
{
    (void)state;
    assert_int_equal(setenv("TZ", "EST5EDT", 1), 0);
    const double billion = 1e9, midnight = billion - 6400; /* 2001-09-09 01:46:40 */
    assert_reads("2001-09-09 01:46:40.25", FORM_DATE, billion + 0.25);
    assert_reads("20010909T014640", FORM_DATE, billion);
    assert_reads("Sep 9, 2001", FORM_DATE, midnight);
    assert_reads("9-Sep-01", FORM_DATE, midnight);
    assert_reads("10/09/2001", FORM_DMY, midnight + 86400);
    assert_reads("9/10/01 12:30 AM", FORM_MDY, midnight + 86400 + 1800);
    assert_reads("2001-09-09T01:46:40Z", FORM_ZONED, billion);
    assert_reads("2001-09-08 21:46:40-04:00", FORM_ZONED, billion);
    assert_reads("-1 days +23:00:00", FORM_CLOCK, -3600);
    assert_reads("2 days", FORM_CLOCK, 2 * 86400);
    assert_reads("1:02 pm", FORM_CLOCK, 13 * 3600 + 120);
    double value = 0;
    assert_false(read_time("2001-02-29", FORM_DATE, &value));
    assert_false(read_time("01-02-03", FORM_DATE, &value));
    assert_false(read_time("2001-09-09T01:46:40Z", FORM_DATE, &value));
    assert_false(read_time("2001-09-09T01:46:40", FORM_ZONED, &value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_the_bits_of_strtod),
        cmocka_unit_test(formatted_numbers_have_their_plain_values),
        cmocka_unit_test(other_text_is_no_number),
        cmocka_unit_test(dates_are_seconds_since_1970_in_any_time_zone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
