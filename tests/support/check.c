#include "support/check.h"

void check_status(moose_status status, moose_status expected, const char *text, const char *file,
                  int line)
{
    if (status != expected || (text != NULL && strstr(moose_last_error(), text) == NULL)) {
        print_error("status %d, message \"%s\"; expected status %d, message with \"%s\"\n", status,
                    moose_last_error(), expected, text ? text : "");
        _fail(file, line);
    }
}

void check_arrays(const double *actual, const double *expected, size_t count, double tolerance,
                  const char *file, int line)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = isfinite(expected[i]) ? fmax(largest, fabs(expected[i])) : largest;
    }
    const double allowed = tolerance * (largest > 0 ? largest : 1);
    for (size_t i = 0; i < count; i++) {
        const bool same = actual[i] == expected[i] || (isnan(actual[i]) && isnan(expected[i]));
        if (!same && !(fabs(actual[i] - expected[i]) <= allowed)) {
            print_error("element %zu is %.17g, but %.17g was expected\n", i, actual[i],
                        expected[i]);
            _fail(file, line);
        }
    }
}
