/* The names of a sample's predictors. */
#ifndef MOOSE_BASE_NAMES_H
#define MOOSE_BASE_NAMES_H

#include "base/archive.h"
#include "base/options.h"

moose_status moose__copy_text(const char *text, struct arena *arena, const char **copy);

/* Copies `count` names into an arena, and ends them with NULL. */
moose_status moose__copy_names(const char *const *names, size_t count, struct arena *arena,
                               const char ***copy);

/* The same for those of the options, which must number `predictors`. NULL if there are none. */
moose_status moose__take_names(const moose_options *options, size_t predictors, struct arena *arena,
                               const char ***names);

/* An optional section. */
moose_status moose__transfer_texts(struct archive *archive, const char *tag, const char ***names,
                                   size_t count, struct arena *arena);

static inline moose_status moose__transfer_names(struct archive *archive, const char ***names,
                                                 size_t count, struct arena *arena)
{
    return moose__transfer_texts(archive, "NAMES", names, count, arena);
}

#endif
