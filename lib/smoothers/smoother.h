/* What all smoothers share. Each kind fills the per-row arrays and answers three questions; every
 * score, trace and projection is derived from those, once. */
#ifndef MOOSE_SMOOTHERS_SMOOTHER_H
#define MOOSE_SMOOTHERS_SMOOTHER_H

#include "assessment/extent.h"
#include "base/blocks.h"
#include "base/views.h"

#include <moose/fit.h>
#include <moose/smoother.h>

#include <math.h>

/* Sums over the training rows i, for new rows with weights l_i on the training y. Each output is
 * indexed like the new rows' x. A row that is not finite gets NaN, and one too remote infinity. */
struct query {
    const struct sample *rows;
    double *predictions; /* sum l_i y_i */
    double *leverage;    /* sum l_i^2 / w_i; NULL to predict only */
    /* The rest is for Rohlfs's estimator. Otherwise `variances` is NULL. */
    const double *variances; /* s_i */
    double typical_variance;
    double *noise;      /* sum l_i s_i */
    double *estimation; /* sum l_i^2 s_i / w_i */
};

struct smoother_kind {
    /* Sets the four per-row results of the rows of positive weight. */
    moose_status (*fit)(moose_smoother *smoother, const struct sample *sample, const void *settings,
                        struct job job);
    /* Sets tr(S S). */
    moose_status (*fourth_trace)(const moose_smoother *smoother, struct job job, double *trace);
    moose_status (*answer)(const moose_smoother *smoother, const struct query *query,
                           struct job job);
    /* Fills what `borrowed` would hold. Only for a kind whose fit leaves that NULL. */
    moose_status (*borrowing)(const moose_smoother *smoother, struct job job, double *borrowed);
    bool lacks_predictors; /* x holds weights on the training y instead */
};

/* What correlated errors change. */
struct correlated {
    double rss;          /* e' C^-1 e */
    double residual_df;  /* tr((I-H) C (I-H)') */
    double max_leverage; /* as in struct summary */
    size_t rank, size;
    double *coefficients, *standard_errors;
    moose_fit *ordinary; /* least squares on the same rows; freed with the smoother */
};

struct moose_smoother {
    struct arena arena;
    const struct smoother_kind *kind;
    void *state; /* the kind's own, in the arena */
    size_t rows, observations, predictors;
    uint32_t flags;
    double *y, *weights; /* copies; both are 0 in a row of weight 0 */
    double *fitted, *residuals, *leverage, *loo_residuals;
    double *borrowed; /* sum over j != i of H_ij^2 w_i / w_j; NULL if it is costly */
    double total_weight, rss, press, trace;
    double partial_rows, partial_loo_mse;
    struct range *bounds; /* of each predictor, or NULL */
    double penalty;
    size_t knots;
    struct correlated *correlated; /* NULL for independent errors */
};

/* Checks the sample's values, fits, and derives the rest. */
moose_status moose__smoother_new(const struct smoother_kind *kind, const struct sample *sample,
                                 const void *settings, const moose_options *options,
                                 moose_smoother **smoother);

/* Sets `*shares` to ((I-H)(I-H)')_ii, in the caller's arena, and the training summary's counts,
 * sums of squares, traces and variance. */
moose_status moose__smoother_training(const moose_smoother *smoother, struct job job,
                                      struct arena *arena, double **shares,
                                      struct summary *summary);

/* Leverage is good to about 1e-15, so a smaller 1 - h, or share of it, has under five digits. */
static const double LEAST_SHARE = 1e-10;

static inline bool has_spare_rows(double trace, double count)
{
    return fabs(count - trace) > LEAST_SHARE * count;
}

static inline double loo_residual(double residual, double leverage)
{
    return fabs(1 - leverage) > LEAST_SHARE ? residual / (1 - leverage) : NAN;
}

/* Which row of x stands at a position of a sample. */
static inline size_t query_row(const struct query *query, size_t position)
{
    return query->rows->index ? query->rows->index[position] : position;
}

/* Stores the sums that the query wants, for row j of its x. */
static inline void put_answer(const struct query *query, size_t j, double prediction,
                              double leverage, double noise, double estimation)
{
    query->predictions[j] = prediction;
    if (query->leverage != NULL) {
        query->leverage[j] = leverage;
    }
    if (query->variances != NULL) {
        query->noise[j] = noise;
        query->estimation[j] = estimation;
    }
}

/* Checks, in O(1), a matrix that has a row and a column for each of y's `rows`. */
moose_status moose__check_square(const moose_matrix *matrix, size_t rows, const char *name);

#define FAIL_SCALE(what) FAIL(MOOSE_ERROR_RANGE, "%s is beyond a double: rescale the data", what)

#endif
