/* A model and a fit, from inside. Everything about the noise is kept in the units of the basis's
 * frame, where it is near 1, and as a function of the whitened row z. */
#ifndef MOOSE_LINEAR_MODEL_H
#define MOOSE_LINEAR_MODEL_H

#include "assessment/extent.h"
#include "assessment/quiet.h"
#include "passes/whiten.h"

#include <moose/fit.h>

/* Regressions on z: columns of model->forms. */
enum form {
    FORM_NOISE, /* of s */
    FORM_TOTAL, /* of (y - mean y)^2 */
    FORM_TREND, /* of 2 sqrt(s) / mean sqrt(s) */
    FORM_COUNT
};

/* The features: the prediction less the mean of y, and the trend less its mean. */
enum {
    FEATURES = 2
};

/* A row's standard deviation, relative to the typical one, is base + slope . features. */
struct shrunk {
    double deviation_scale; /* 2 / mean sqrt(s) */
    double trend_mean;
    double least[FEATURES], greatest[FEATURES]; /* of the training rows' features */
    double slope[FEATURES], base;
    double level;      /* the variance of a typical row */
    double estimation; /* the variance behind the coefficients */
    double growth;     /* how far a rising slope goes on beyond the training rows */
    struct quiet quiet;
};

struct moose_model {
    struct arena arena;
    struct basis basis;
    struct summary summary;
    uint32_t flags;
    struct panel forms;
    struct panel estimation; /* Z' diag(s) Z, as a quadratic form */
    struct shrunk shrunk;
    struct range *bounds; /* of each predictor, in the frame */
    bool bounded;         /* whether they apply */
    double *coefficients, *standard_errors;
    bool *dependent;
};

struct row_results {
    double *fitted, *residuals, *leverage, *loo_residuals; /* each padded and aligned */
};

/* See remote_rows.h. */
struct remote_row {
    size_t row;
    double free;        /* 1 - h */
    double variance;    /* 1 - 2h + q */
    double rss_without; /* for least squares, in y's own units */
};

struct remote_rows {
    const struct remote_row *rows; /* in order */
    size_t count;
};

struct moose_fit {
    struct moose_model model;
    size_t rows;
    struct row_results results;
    struct remote_rows remote;
};

/* Makes an empty model, or one at the head of a fit if `size` is a fit's. NULL if memory is short.
 */
moose_model *moose__model_new(size_t size, const struct layout *layout, bool penalised);

/* From the frame's units of y to its own. */
static inline double outcome_unit(const moose_model *model)
{
    return 1 / model->basis.frame.scale[model->basis.layout.outcome];
}

/* A sum of squares in the frame's units. */
static inline double framed_square(const moose_model *model, double square)
{
    const double scale = model->basis.frame.scale[model->basis.layout.outcome];
    return square * scale * scale;
}

/* The mean of y, as a panel would hold it. */
static inline double framed_mean(const moose_model *model)
{
    const struct frame *frame = &model->basis.frame;
    const size_t outcome = model->basis.layout.outcome;
    return (model->summary.mean - frame->centre[outcome]) * frame->scale[outcome];
}

static inline const struct range *bounds_of(const moose_model *model)
{
    return model->bounded ? model->bounds : NULL;
}

/* Takes `count` per-row arrays as one allocation. They are NULL if the arena has failed. */
void moose__take_row_arrays(struct arena *arena, size_t rows, size_t count, double **arrays[]);

#endif
