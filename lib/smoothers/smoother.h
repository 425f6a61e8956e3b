/* What all smoothers share. Each kind fills the per-row results and answers queries about new rows;
 * the assessment layer derives every score, trace and projection from those. */
#ifndef MOOSE_SMOOTHERS_SMOOTHER_H
#define MOOSE_SMOOTHERS_SMOOTHER_H

#include "linear/gls.h"

#include <moose/smoother.h>

/* Sums over the training rows i, for new rows with weights l_i on the training y. Each output is
 * indexed like the new rows' x. A row that is not finite gets NaN, and one too remote infinity. */
struct query {
    const struct sample *rows;
    double *predictions;  /* sum l_i y_i */
    double *leverage;     /* sum l_i^2 / w_i; or NULL */
    const double *values; /* or NULL */
    double typical;       /* of those */
    double *smoothed;     /* sum l_i values_i */
    const double *noises; /* s_i, only with values; or NULL */
    double *sandwich;     /* sum l_i^2 s_i / w_i */
};

/* These values are saved. */
enum smoother_id {
    SMOOTHER_SPLINE = 1,
    SMOOTHER_NEIGHBOURS = 2,
    SMOOTHER_MATRIX = 3, /* whose x holds weights on the training y, not predictors */
    SMOOTHER_GLS = 4
};

/* H in coordinates scaled by the roots of the weights. */
struct hat {
    const moose_smoother *smoother;
    void *state;
    /* out = H in, or H' in. Both are indexed like the rows, and are 0 in those of weight 0. */
    moose_status (*apply)(const struct hat *hat, struct job job, bool transposed, const double *in,
                          double *out);
};

struct smoother_kind {
    enum smoother_id id;
    /* Sets the four per-row results of the rows of positive weight. */
    moose_status (*fit)(moose_smoother *smoother, const struct sample *sample, const void *settings,
                        struct job job);
    /* Sets tr(S S). */
    moose_status (*fourth_trace)(const moose_smoother *smoother, struct job job, double *trace);
    moose_status (*answer)(const moose_smoother *smoother, const struct query *query,
                           struct job job);
    /* Fills what `borrowed` would hold. Only for a kind whose fit leaves that NULL. */
    moose_status (*borrowing)(const moose_smoother *smoother, struct job job, double *borrowed);
    /* Fills the rest of a hat whose smoother is set. NULL unless the errors are independent. */
    moose_status (*open_hat)(struct hat *hat, struct job job, struct arena *arena);
};

extern const struct smoother_kind moose__spline_kind, moose__neighbours_kind, moose__matrix_kind,
    moose__gls_kind;

struct moose_smoother {
    struct arena arena;
    const struct smoother_kind *kind;
    void *state; /* the kind's own, in the arena */
    size_t rows, observations, predictors;
    double *y, *weights; /* copies; both are 0 in a row of weight 0 */
    moose_matrix x;      /* a copy, with y as it was given after the last column; not for GLS */
    struct row_results results;
    double *borrowed; /* sum over j != i of H_ij^2 w_i / w_j, padded; NULL if it is costly */
    /* Unless `borrowed` is known, what follows from it is only a lower bound here. */
    struct summary summary;
    double rounding; /* of y, as in struct outcome */
    double penalty;
    bool chosen; /* by a score of y, so that the fit is not linear in y */
    size_t knots;
    const char **names; /* of the predictors, or NULL */
    struct gls gls;     /* has no model for independent errors */
};

/* Checks the sample's values, fits, and derives the rest. */
moose_status moose__smoother_new(const struct smoother_kind *kind, const struct sample *sample,
                                 const void *settings, const moose_options *options,
                                 moose_smoother **smoother);

/* Its two steps. The first copies the rows into a smoother that belongs to `owner`. */
moose_status moose__start_smoother(const struct smoother_kind *kind, const struct sample *sample,
                                   const moose_options *options, struct arena *owner,
                                   moose_smoother **smoother);
moose_status moose__fit_smoother(struct job job, moose_smoother *smoother,
                                 const struct sample *sample, const void *settings);

/* A pass over the training rows' results. */
struct smoother_pass {
    const moose_smoother *smoother;
    const double *borrowed; /* may be NULL */
    /* Does one panel, whose y is in the frame, about its mean. `spare` has TERM_COLUMNS. */
    void (*visit)(const void *context, const struct assessed_rows *rows, const struct panel *spare,
                  void *sums);
    const void *context;
    void *total; /* as in sums.h */
    size_t bytes;
};

moose_status moose__sweep_smoother(struct job job, const struct smoother_pass *pass);

/* Sets the smoother's own summary, once its rows' results are known. */
moose_status moose__finish_smoother(struct job job, moose_smoother *smoother);

/* Or the first row, if none is. */
static inline size_t last_counted_row(const moose_smoother *smoother)
{
    size_t last = smoother->rows - 1;
    while (last > 0 && !(smoother->weights[last] > 0)) {
        last--;
    }
    return last;
}

static inline bool has_spare_rows(double trace, double count)
{
    return fabs(count - trace) > SMOOTHER_LEVERAGE_TOLERANCE * count;
}

/* The whole summary. */
struct smoother_noise {
    struct summary summary;
    struct row_totals *totals;
    const double *borrowed;
    double *noises, *deviations; /* each row's s in the frame, and its root; if wanted */
};

moose_status moose__summarise_smoother(struct job job, const moose_smoother *smoother, bool by_row,
                                       struct arena *arena, struct smoother_noise *noise);

static inline double smoother_loo_residual(double residual, double leverage)
{
    return loo_residual(residual, snapped_leverage(leverage, SMOOTHER_LEVERAGE_TOLERANCE));
}

/* Stores the sums that the query wants, for row j of its x. */
static inline void put_answer(const struct query *query, size_t j, double prediction,
                              double leverage, double smoothed, double sandwich)
{
    query->predictions[j] = prediction;
    if (query->leverage != NULL) {
        query->leverage[j] = leverage;
    }
    if (query->values != NULL) {
        query->smoothed[j] = smoothed;
    }
    if (query->noises != NULL) {
        query->sandwich[j] = sandwich;
    }
}

/* Checks, in O(1), a matrix that has a row and a column for each of y's `rows`. */
moose_status moose__check_square(const moose_matrix *matrix, size_t rows, const char *name);

#define FAIL_SCALE(what) FAIL(MOOSE_ERROR_RANGE, "%s is beyond a double: rescale the data", what)

#endif
