/* A monitor from inside: a fit whose H is 0. */
#ifndef MOOSE_ASSESSMENT_MONITOR_H
#define MOOSE_ASSESSMENT_MONITOR_H

#include "assessment/adaptive/adaptive.h"

#include <moose/monitor.h>

struct moose_monitor {
    struct arena arena;
    size_t predictors;
    struct summary summary;
    struct range *bounds; /* of each predictor */
    struct adaptive *adaptive;
    const char **names;
    struct moose_encoding *encoding; /* or NULL */
};

extern const struct format moose__monitor_format;

#endif
