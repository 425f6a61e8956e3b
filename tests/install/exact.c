/* Results that fast math spoils. This file may itself be built with it, so it tests NaN by its
 * bits. With an argument, it also checks that the process keeps numbers below DBL_MIN. */
#include <float.h>
#include <moose/moose.h>
#include <stdio.h>
#include <string.h>

static bool is_nan(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const volatile uint64_t magnitude = bits << 1;
    return magnitude > UINT64_C(0x7FF) << 53;
}

static int expect(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "expected that %s\n", what);
    }
    return !holds;
}

static moose_fit *fit_of(const double *xs, const double *ys, size_t rows, size_t cols)
{
    const moose_matrix x = {xs, rows, cols, (ptrdiff_t)cols, 1};
    const moose_vector y = {ys, rows, 1};
    moose_fit *fit = NULL;
    moose_fit_new(&x, &y, NULL, NULL, &fit);
    return fit;
}

int main(int argc, char **argv)
{
    (void)argv;
    double ys[] = {1, 3, 2, 5, 4};
    const double lone[] = {0, 0, 0, 0, 1};
    moose_fit *fit = fit_of(lone, ys, 5, 1);
    int failures = expect(fit && is_nan(moose_fit_press(fit)), "a lone row makes PRESS NaN");
    moose_fit_free(fit);

    /* These columns span 0..4 and a dummy of rows 0 and 3, on which the RSS is 166/55. */
    const double step = 1.0 / (1 << 30);
    const double close[] = {0, step, 1, 1, 2, 2, 3, 3 + step, 4, 4};
    fit = fit_of(close, ys, 5, 2);
    const double error = moose_fit_rss(fit) - 166.0 / 55;
    failures += expect(fit && error * error < 1e-24, "nearly equal columns lose no digits");
    moose_fit_free(fit);

    memset(&ys[2], 0xFF, sizeof ys[2]);
    fit = fit_of(lone, ys, 5, 1);
    failures += expect(!fit && strstr(moose_last_error(), "NaN"), "NaN is refused by name");
    moose_fit_free(fit);

    volatile double tiny = DBL_MIN;
    tiny /= 2;
    return failures + expect(argc < 2 || tiny > 0, "the floating-point mode is unchanged");
}
