/* The test file: its columns, matched to those of a model or a monitor. */
#ifndef MOOSE_COMMAND_BATCH_H
#define MOOSE_COMMAND_BATCH_H

#include "learning.h"
#include "training.h"

/* For a matrix, the sheet's first columns are the model's predictors, in order. */
struct batch {
    struct sheet sheet;
    const struct column *id, *groups; /* or NULL. The groups are those that no encoding knows */
};

/* `training` may be NULL. The batch borrows from `learned`. */
struct batch batch_open(const struct settings *settings, const struct learned *learned,
                        const struct training *training);

#endif
