/* What the command projects with: a model or a monitor, learned from a sheet or loaded. */
#ifndef MOOSE_COMMAND_LEARNING_H
#define MOOSE_COMMAND_LEARNING_H

#include "sheet.h"

struct learned {
    /* These borrow from those below. Each may be NULL. */
    const moose_encoding *encoding;
    const moose_fit *fit;
    const moose_model *model;
    double ridge; /* the penalty that was chosen, or 0 */

    moose_options *options;
    moose_encoding *own_encoding;
    moose_stream *stream;
    moose_fit *own_fit;
    moose_model *own_model;
    moose_monitor *monitor;
};

/* All the rows of a sheet as the library's arguments. The last two may be NULL. */
struct design {
    moose_matrix x;
    moose_vector y;
    double *cells, *weights;
    size_t *groups;
    moose_vector weight_view;
};

static inline const moose_vector *design_weights(const struct design *design)
{
    return design->weights ? &design->weight_view : NULL;
}

/* Not so a model of an array, nor a monitor of plain numbers: they take a matrix. */
bool takes_tables(const struct learned *learned);

bool is_pooled(const moose_encoding *encoding);

/* For least squares on the design, though there are enough for ridge. */
bool has_too_few_rows(const struct learned *learned, const struct sheet *sheet);

/* Starts with the encoding alone. */
struct learned learn_encoding(const struct settings *settings, struct sheet *sheet);

/* Each of these may release the sheet's predictors. */
void learn_regression(struct learned *learned, struct sheet *sheet);
void learn_monitor(struct learned *learned, struct sheet *sheet);
struct design design_new(const struct learned *learned, struct sheet *sheet);

void design_free(struct design *design);

struct learned learned_load(const char *path);
void learned_save(const struct learned *learned, const char *path);
void learned_free(struct learned *learned);

#endif
