/* Many outcomes on one design (docs/many.md).
 *
 * A fit to a made-up outcome, the probe, settles all that depends on x alone: the basis, the
 * leverage and most flags. With Z the weighted, whitened rows, the effects are then Z'Y and the
 * residuals Y - Z Z'Y, a tile of Y at a time. An outcome that those products would leave with too
 * few digits is fitted alone. */
#ifndef MOOSE_LINEAR_MANY_MANY_H
#define MOOSE_LINEAR_MANY_MANY_H

#include "linear/fitter.h"

#include <moose/many.h>

/* Arrays have an element for each outcome. Its frame has a centre, but the scale 1. */
struct moose_many {
    struct arena arena;
    size_t rows, outcomes;
    moose_options settings; /* the intercept, the penalty and the names */
    const struct fitter *probe;
    struct panel
        effects; /* a column each: Z'y, and beyond its padding the remote rows' residuals */
    double *centres, *offsets; /* the mean is their sum */
    double *coefficients, *standard_errors;
    double *rss, *tss, *variance, *r2, *press, *partial_loo_mse;
    uint32_t *flags;
    bool *alone;
};

static inline const moose_model *probe_of(const moose_many *many)
{
    return &many->probe->fit->model;
}

/* The training data. */
struct outcomes {
    struct sample design; /* without y */
    const moose_matrix *y;
};

/* Rows in the probe's basis. Arrays are padded, and 0 in a row that is not counted. */
struct whitened {
    struct panel z;        /* as wide as the basis, with zeros for columns that are not kept */
    double *weight, *root; /* a test row that is not estimable has 0 */
    double *variance;      /* z Z'Z z' */
    size_t counted, inestimable;
    /* The rest is for training rows, whose z is multiplied by the root. */
    bool weighted;
    double *leverage, *residual_variance;
    double *inflation; /* 1 / (1 - h), or 0 for a leverage of 1 */
    /* Subtraction would leave a remote row's residual few digits. So each has a column here, its
     * row of I - H, whose product with y is that residual. */
    struct panel remote;
    size_t *remote_rows;
};

moose_status moose__whiten_training(struct job job, const struct fitter *probe,
                                    const struct sample *sample, struct arena *arena,
                                    struct whitened *rows);
moose_status moose__whiten_test(struct job job, const struct fitter *probe,
                                const struct sample *sample, struct arena *arena,
                                struct whitened *rows);

enum {
    TILE_HEIGHT = 128,
    TILE_WIDTH = 64
};

/* Some consecutive rows and outcomes. */
struct tile {
    const struct whitened *rows;
    size_t first_row, first_outcome;
    struct panel z, design; /* of its rows */
    struct panel effects;   /* of its outcomes, once they are known */
    struct panel sums;      /* a column for each outcome */
    struct source source;   /* of its centred y */
    const double *factors;  /* by which to weigh that, or NULL */
    struct panel y;         /* that, loaded and weighted; spare for test rows */
    struct panel fitted;    /* Z effects */
    struct panel spare;
};

/* Remote row r's residual for outcome j. */
static inline double remote_residual(const struct panel *effects, size_t j, size_t r)
{
    return column(effects, j)[padded(effects->rows) + r];
}

/* A pass over every row and outcome. */
struct tiling {
    const moose_many *many;
    const struct whitened *rows;
    const moose_matrix *y; /* NULL for test rows */
    bool streams;          /* tiles are then as large as blocks, and lack their last three panels */
    size_t spare_columns;
    void (*visit)(const void *context, const struct tile *tile);
    const void *context;
    size_t doubles; /* of each outcome's sums */
    bool ranges;    /* they start with some, as in sums.h */
};

/* Sets `sums`, in the arena, to a column for each outcome. */
moose_status moose__visit_tiles(struct job job, const struct tiling *tiling, struct arena *arena,
                                struct panel *sums);

/* Sets each outcome's sums of enum residual_sum. `inflation` is spoilt. */
moose_status moose__sum_squares(struct job job, const moose_many *many, const struct whitened *rows,
                                const moose_matrix *y, double *inflation, struct arena *arena,
                                struct panel *sums);

/* Checks the views in O(1); and, given `many`, that they have its shape. */
moose_status moose__outcomes(const moose_many *many, const moose_matrix *x, const moose_matrix *y,
                             const moose_vector *weights, struct outcomes *data);

/* Refuses data that gave an outcome another RSS. */
moose_status moose__check_same_rss(const moose_many *many, size_t outcome, double rss);

/* May run on any thread. */
typedef moose_status (*single_visitor)(struct job job, void *context, size_t outcome,
                                       const moose_fit *fit);

/* Fits each marked outcome alone, and learns the adaptive estimator if asked. */
moose_status moose__visit_singles(struct job job, const moose_many *many,
                                  const struct outcomes *data, const bool *marks, bool adaptive,
                                  single_visitor visit, void *context);

/* Sets each outcome's sum of weighted errors under the shrunk estimator, or else marks it. */
moose_status moose__sum_shrunk_errors(struct job job, const moose_many *many,
                                      const struct whitened *training, const moose_matrix *y,
                                      const struct whitened *test, double *errors, bool *alone);

#endif
