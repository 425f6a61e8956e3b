/* Making and saving a model's grouping. */
#ifndef MOOSE_LINEAR_GROUPS_STORAGE_H
#define MOOSE_LINEAR_GROUPS_STORAGE_H

#include "linear/model.h"

/* Gives the model a grouping with tables still to be cleared, for sweeps of so many rows. */
moose_status moose__take_grouping(moose_model *model, moose_effects kind, size_t count,
                                  size_t rows);

/* Derives the groups' effects from their means. */
void moose__set_group_effects(const moose_model *model);

/* The optional sections of a model, and of a fit whose rows are known. */
moose_status moose__transfer_grouping(struct archive *archive, moose_model *model);
moose_status moose__transfer_members(struct archive *archive, moose_fit *fit);

#endif
