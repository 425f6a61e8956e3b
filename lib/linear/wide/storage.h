/* A narrowing, saved (docs/format.md). */
#ifndef MOOSE_LINEAR_WIDE_STORAGE_H
#define MOOSE_LINEAR_WIDE_STORAGE_H

#include "base/archive.h"
#include "linear/model.h"

/* An optional section, which comes straight after the model's shape. */
moose_status moose__transfer_narrowing(struct archive *archive, moose_model *model);

#endif
