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
    const moose_model *model; /* of all the columns; only its basis and counts are known */
    const struct basis *full; /* its basis, in whose layout and frame rows are read */
    struct basis basis;       /* of the chain's own columns */
    size_t *sources;          /* the column of the full layout for each of those, or NULL */
    double *effects;          /* y = Z effects + e; NULL if the only model is the full one */
};

/* The part of a job from one of its `count` equal steps to another. */
static inline struct job job_share(struct job job, size_t from, size_t to, size_t count)
{
    return moose__job_part(job, (double)from / (double)count, (double)to / (double)count);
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

/* Z for the panel in hand, in the chain's layout, with each row times the root of its weight. */
struct panel moose__chain_rows(const struct chain *chain, const struct reader *reader);

/* Column j of `out` gets the residuals of the first j columns of z, for j from the shortest model's
 * length to the whole design's. They are summed from the last, where they are least. */
void moose__prefix_residuals(const struct chain *chain, const struct panel *z,
                             const double *effects, const struct panel *out);

/* For the rows of z, which are new: sets first[i] to the first column at which row i leaves the
 * span of the training rows, or to the design's width. Returns false if a row is not finite.
 * `squares` is a spare column. */
bool moose__find_inestimable(const struct chain *chain, const struct panel *z, const double *root,
                             double *squares, double *first);

#endif
