#include "progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double seconds_between_drawings = 0.1;
static const char full[] = "##############################";
enum {
    BAR_WIDTH = sizeof full - 1,
    LABEL_WIDTH = 10,
    LINE_WIDTH = LABEL_WIDTH + BAR_WIDTH + sizeof "[] 100%"
};

static const char *stage;
static double last_drawn;
static bool visible;

static double now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void progress_begin(const char *label)
{
    stage = isatty(STDERR_FILENO) ? label : NULL;
    last_drawn = now();
}

bool progress_show(void *context, double fraction)
{
    (void)context;
    flockfile(stderr);
    if (stage != NULL && now() - last_drawn >= seconds_between_drawings) {
        const int percent = fraction < 1 ? (int)(100 * fraction) : 100;
        (void)fprintf(stderr, "\r%-*s[%-*.*s] %3d%%", LABEL_WIDTH, stage, BAR_WIDTH,
                      BAR_WIDTH * percent / 100, full, percent);
        last_drawn = now();
        visible = true;
    }
    funlockfile(stderr);
    return true;
}

void progress_end(void)
{
    if (visible) {
        (void)fprintf(stderr, "\r%*s\r", (int)LINE_WIDTH, "");
    }
    visible = false;
    stage = NULL;
}
