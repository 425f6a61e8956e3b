/* A chain is an order of some of the columns, and a list of its prefixes that are models.
 *
 * Its whitening map is a triangle, so the first j columns of Z = A T are an orthonormal basis of
 * the first j of A. Leverage, residuals and projected errors of every prefix are then running sums
 * over the columns of Z, and one pass serves all the models. */
#ifndef MOOSE_SELECTION_CHAIN_H
#define MOOSE_SELECTION_CHAIN_H

#include "linalg/elimination.h"
#include "linear/fitter.h"

struct outline {
    size_t size;
    const size_t *order; /* `size` columns of x; NULL for all of them as they stand */
    size_t models;
    const size_t *lengths; /* each model's coefficients, the intercept included; never decreasing */
};

struct chain {
    struct outline outline;
    const moose_model
        *model;         /* of all the columns, as far as its basis; rows are read in its frame */
    struct basis basis; /* these two are of the chain's own columns */
    struct outcome outcome;
    size_t *sources; /* the column of the model's layout for each of those, or NULL */
    double *effects; /* y = Z effects + e; NULL if the only model is the full one */
};

/* Below this 1 - h, or a pivot like it, a subtraction has left fewer than ten digits. */
static inline double least_pivot(const struct chain *chain)
{
    return fmin(MAX_LEVERAGE_TOLERANCE, 1e8 * chain->basis.leverage_tolerance);
}

/* The factor of an unpenalised fitter that has its basis. Its columns are those of the design, the
 * intercept too. */
moose_status moose__factor_init(struct factor *factor, const struct fitter *fitter,
                                struct arena *arena);

/* The factor may be NULL for the full model alone. The fitter and the outline's arrays are
 * borrowed. */
moose_status moose__chain_init(struct chain *chain, const struct outline *outline,
                               const struct fitter *fitter, const struct factor *factor,
                               struct arena *arena);

/* The start of a sweep whose first `spare` spare columns are free for its own use. */
struct sweep moose__chain_sweep(const struct chain *chain, const struct sample *sample,
                                size_t spare);

static inline bool read_for_chain(const struct chain *chain, struct reader *reader)
{
    return moose__read(reader, &chain->model->outcome.frame);
}

/* Z for the panel in hand, in the chain's layout, and then the residual of its longest prefix. */
struct panel moose__whiten_chain(const struct chain *chain, const struct reader *reader);

/* Multiplies each row of z by the root of its weight. */
static inline struct panel weighed(struct panel z, const struct reader *reader)
{
    if (reader->sample.weights != NULL) {
        moose__kernels()->scale_rows(&z, reader->root);
    }
    return z;
}

static inline struct panel weighted_chain_rows(const struct chain *chain,
                                               const struct reader *reader)
{
    return weighed(moose__whiten_chain(chain, reader), reader);
}

/* Column j of `out` gets the residuals of the first j columns of z, for j from the shortest model's
 * length to the whole design's. They are summed from the last, where they are least. */
void moose__prefix_residuals(const struct chain *chain, const struct panel *z,
                             const double *effects, const struct panel *out);

/* For the rows of z, which are new and not yet weighted: sets reach[i] to the longest prefix that
 * can predict row i. Returns false if a row of positive weight is not finite. `squares` is a spare
 * column. */
bool moose__find_reach(const struct chain *chain, const struct panel *z, const double *weight,
                       double *squares, double *reach);

/* Adds to `leverage` the squares of z's kept columns, from one length to another. */
static inline __attribute__((always_inline)) void add_leverage(const struct chain *chain,
                                                               const struct panel *z, size_t from,
                                                               size_t to, double *leverage)
{
    const size_t rows = padded(z->rows);
    for (size_t j = from; j < to; j++) {
        const double *values = column(z, j);
        const double kept = chain->basis.in_design[j];
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            leverage[i] += kept * values[i] * values[i];
        }
    }
}

#endif
