/* The saved sections of a model, a fit and a fitter (docs/format.md). */
#ifndef MOOSE_LINEAR_SAVING_H
#define MOOSE_LINEAR_SAVING_H

#include "assessment/saving.h"
#include "linear/fitter.h"

extern const struct format moose__model_format;
extern const struct format moose__fitter_format;

/* What must be known before anything is allocated. */
struct shape {
    size_t predictors;
    bool intercept, penalised;
};

/* When reading, `basis` is NULL, and a shape that is too large for the archive is refused. */
moose_status moose__transfer_shape(struct archive *archive, const struct basis *basis,
                                   struct shape *shape);

/* All of a model but its shape and names. */
moose_status moose__transfer_model(struct archive *archive, moose_model *model);

/* Its names and its encoding. */
moose_status moose__transfer_naming(struct archive *archive, moose_model *model);

/* A section. */
moose_status moose__transfer_remote_rows(struct archive *archive, moose_fit *fit);

#endif
