#include "common.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void must(moose_status status)
{
    if (status != MOOSE_OK) {
        die("%s", moose_last_error());
    }
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (memory == NULL) {
        die("out of memory");
    }
    return memory;
}

/* SplitMix64. */
double draw_uniform(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return ((double)((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
}

double draw_normal(uint64_t *seed)
{
    const double radius = sqrt(-2 * log(draw_uniform(seed)));
    return radius * cos(2 * M_PI * draw_uniform(seed));
}

bool show_progress(void *bar, double fraction)
{
    static const char full[] = "########################################";
    const int width = (int)sizeof full - 1;
    const int percent = (int)(100 * fraction);
    struct progress_bar *state = bar;
    if (state->drawn != percent + 1 && isatty(STDERR_FILENO)) {
        (void)fprintf(stderr, "\r%s [%-*.*s] %3d%%%s", state->label, width, width * percent / 100,
                      full, percent, percent == 100 ? "\n" : "");
    }
    state->drawn = percent + 1;
    return true;
}
