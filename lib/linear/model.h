/* A model and a fit, from inside. Everything about the noise is kept in the units of the outcome's
 * frame, where it is near 1, and as a function of the whitened row z. */
#ifndef MOOSE_LINEAR_MODEL_H
#define MOOSE_LINEAR_MODEL_H

#include "assessment/estimator.h"
#include "assessment/extent.h"
#include "linear/groups/grouping.h"
#include "linear/wide/narrowing.h"
#include "passes/whiten.h"

#include <moose/fit.h>

/* Regressions on z: columns of model->forms. */
enum form {
    FORM_NOISE, /* of s */
    FORM_TOTAL, /* of (y - mean y)^2 */
    FORM_TREND, /* of 2 sqrt(s) / mean sqrt(s) */
    FORM_COUNT
};

struct moose_model {
    struct arena arena;
    struct basis basis;
    struct outcome outcome;
    struct summary summary;
    struct panel forms;
    struct panel sandwich; /* Z' diag(s) Z, as a quadratic form */
    struct shrunk shrunk;
    struct adaptive *adaptive; /* NULL unless it was asked for */
    struct range *bounds;      /* of each predictor, in the frame */
    bool bounded;              /* whether they apply */
    double *coefficients, *standard_errors;
    bool *dependent;
    const char **names;              /* of the predictors, or NULL */
    struct grouping *grouping;       /* or NULL */
    struct moose_encoding *encoding; /* or NULL */
    struct narrowing *narrowing;     /* NULL unless it was fitted among the rows */
};

/* See remote_rows.h. */
struct remote_row {
    size_t position;
    double residual, loo_residual; /* in y's own units */
    double residual_variance;      /* d */
    double rss_without;            /* for least squares, in y's own units */
};

struct remote_rows {
    size_t count;
    struct remote_row *rows;
    struct panel z; /* a column for each: its weighted z, and its residual */
};

struct moose_fit {
    struct moose_model model;
    size_t rows;
    struct row_results results;
    struct remote_rows remote;
    uint32_t *codes; /* of each row's group, if the model has a grouping */
};

/* Makes an empty fit that belongs to `owner`. A model alone is a fit without rows. */
moose_status moose__fit_new(const struct layout *layout, bool penalised, struct arena *owner,
                            moose_fit **fit);

/* Refuses an estimator that does not exist, or that the model lacks. */
moose_status moose__check_model_estimator(const moose_model *model, moose_estimator estimator);

/* These three are of the caller's design, which for a narrowed model is not that of the basis. */
static inline size_t model_predictors(const moose_model *model)
{
    return model->narrowing ? model->narrowing->predictors : model->basis.layout.predictors;
}

static inline size_t model_size(const moose_model *model)
{
    return model_predictors(model) + model->basis.layout.intercept;
}

static inline size_t model_rank(const moose_model *model)
{
    return model->narrowing ? model->narrowing->rank : model->basis.rank;
}

/* The centre of y's frame, and the mean of y as a panel would hold it. */
static inline double outcome_centre(const moose_model *model)
{
    return model->outcome.frame.centre[model->basis.layout.outcome];
}

static inline double framed_mean(const moose_model *model)
{
    return (model->summary.mean - outcome_centre(model)) / model->outcome.unit;
}

static inline double framed_variance(const moose_model *model)
{
    return framed_square(&model->summary, model->summary.variance);
}

/* Whether the intercept is the mean of fixed effects. No row's d then has any of it. */
static inline bool has_mean_effect(const moose_model *model)
{
    return model->grouping != NULL && !is_pooled(model->grouping) && model->basis.layout.intercept;
}

/* A pooled effect's error is in units of the variance within groups, whatever the estimator. */
static inline struct estimating model_estimating(const moose_model *model,
                                                 moose_estimator estimator)
{
    struct estimating e =
        estimating_for(&model->summary, &model->shrunk, model->adaptive, estimator);
    e.shrunk.estimation = is_pooled(model->grouping) ? framed_variance(model) : e.shrunk.estimation;
    return e;
}

static inline const struct range *bounds_of(const moose_model *model)
{
    return model->bounded ? model->bounds : NULL;
}

static inline struct sweep model_sweep(const moose_model *model, const struct sample *sample)
{
    struct sweep sweep = whitening_sweep(&model->basis, &model->outcome, sample);
    sweep.group_columns = model->grouping ? group_columns(&model->basis.layout) : 0;
    return sweep;
}

#endif
