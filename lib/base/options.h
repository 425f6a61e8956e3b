#ifndef MOOSE_BASE_OPTIONS_H
#define MOOSE_BASE_OPTIONS_H

#include "base/arena.h"

#include <moose/options.h>

/* Code inside the library may copy this struct to change a setting, and then frees nothing. */
struct moose_options {
    struct arena arena;
    bool intercept;
    size_t threads;
    double ridge;
    bool standardise;
    bool adaptive;
    struct arena *penalty_room;
    const double *penalty_matrix; /* symmetric, of penalty_size rows; NULL for the identity */
    size_t penalty_size;
    struct arena *name_room;
    const char **names; /* or NULL */
    size_t name_count;
    struct arena *group_name_room;
    const char **group_names; /* or NULL */
    size_t group_name_count;
    struct moose_encoding *encoding; /* or NULL */
    int missing;                     /* a moose_missing, or 0 for the encoding's own */
    bool grouped;                    /* whether the fit has groups; only the library sets it */
    const bool *omitted; /* marks the predictors that a fit leaves out; only the library sets it */
    moose_progress progress;
    void *progress_context;
    double progress_interval;
};

/* For a fit of other columns than the caller's. */
static inline moose_options without_names(const moose_options *options)
{
    moose_options nameless = *options;
    nameless.names = NULL;
    nameless.encoding = NULL;
    return nameless;
}

const moose_options *moose__options_or_defaults(const moose_options *options);

#endif
