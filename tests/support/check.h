/* CMocka, and assertions on statuses and doubles. */
#ifndef MOOSE_TESTS_CHECK_H
#define MOOSE_TESTS_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <moose/moose.h>

#define COUNT(array) (sizeof(array) / sizeof(__typeof__(*(array))))

/* Defines a test, which needs no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

void check_status(moose_status status, moose_status expected, const char *text, const char *file,
                  int line);
void check_arrays(const double *actual, const double *expected, size_t count, double tolerance,
                  const char *file, int line);

#define assert_ok(call) check_status(call, MOOSE_OK, NULL, __FILE__, __LINE__)
/* The message must contain `text`. */
#define assert_fails(call, status, text) check_status(call, status, text, __FILE__, __LINE__)

/* Within `tolerance` times the largest expected magnitude, or absolutely if that is 0. NaN and
 * infinities must match. */
#define assert_all_close(actual, expected, count, tolerance)                                       \
    check_arrays(actual, expected, count, tolerance, __FILE__, __LINE__)
#define assert_close(actual, expected, tolerance)                                                  \
    assert_all_close(&(double){actual}, &(double){expected}, 1, tolerance)
#define assert_nan(value) assert_true(isnan(value) != 0)

#endif
