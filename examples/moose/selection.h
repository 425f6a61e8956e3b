/* Regressions on subsets of the columns, compared. */
#ifndef MOOSE_COMMAND_SELECTION_H
#define MOOSE_COMMAND_SELECTION_H

#include "batch.h"

struct selection {
    moose_strategy strategy;
    moose_candidates *candidates;
    size_t count, chosen;
    /* For each candidate. The last is NULL without a test sample. */
    double *loo_mse, *projected_mse;
};

/* Chooses by the error projected on `test`, whose rows are all in memory, or if that is NULL by the
 * leave-one-out error. Gives `learned` the chosen fit. */
struct selection select_model(const struct settings *settings, struct learned *learned,
                              struct sheet *training, struct sheet *test);

/* Marks which of the encoding's columns a candidate has. The caller frees the marks. */
bool *candidate_columns(const struct selection *selection, const moose_encoding *encoding,
                        size_t candidate);

void selection_free(struct selection *selection);

#endif
