/* The saved fields of a model and of its parts, which a saved stream includes (docs/saving.md). */
#ifndef MOOSE_LINEAR_SAVING_H
#define MOOSE_LINEAR_SAVING_H

#include "base/archive.h"
#include "linear/model.h"

/* What must be known before anything is allocated. */
struct shape {
    size_t predictors;
    bool intercept, penalised;
};

struct shape moose__transfer_shape(struct archive *archive, const struct basis *basis);
/* Reads a shape, and refuses one whose triangle alone is larger than the archive. */
moose_status moose__read_shape(struct archive *archive, struct shape *shape);

void moose__transfer_triangle(struct archive *archive, const struct panel *triangle);
void moose__transfer_columns(struct archive *archive, const struct panel *panel);
void moose__transfer_frame(struct archive *archive, const struct frame *frame, size_t cols);

/* All of a model but its shape. When reading, check the model's arena afterwards. */
void moose__transfer_model(struct archive *archive, moose_model *model);

/* The caller frees the copy. */
moose_status moose__copy_model(const moose_model *model, moose_model **copy);

#endif
