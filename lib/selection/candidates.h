/* Candidates from inside: a fit to all the columns, its factor, and the models as chains. */
#ifndef MOOSE_SELECTION_CANDIDATES_H
#define MOOSE_SELECTION_CANDIDATES_H

#include "selection/chain.h"

#include <moose/candidates.h>

enum {
    CRITERIA = MOOSE_CRITERION_GCV + 1
};

struct candidate {
    size_t size, rank;
    size_t *columns; /* increasing */
    size_t *given;   /* the same, as the caller counts them */
    uint32_t flags;
    double rss; /* in the frame's units */
};

/* The columns of a wide x that a search may take (screening.h). All else counts only these. */
struct screened {
    size_t predictors; /* of x */
    size_t count;
    const size_t *columns; /* increasing; NULL if there was no screening */
};

struct moose_candidates {
    struct arena arena;
    struct fitter *fitter; /* as far as the basis */
    struct screened screened;
    struct factor factor;
    size_t count, chains;
    struct candidate *list;
    struct outline *outlines; /* their models are the candidates, in order */
    double variance;
    double *values[CRITERIA];
};

/* Work on one chain, whose models are the candidates from `first` on. */
struct visit {
    const moose_candidates *candidates;
    struct job job;
    struct chain chain;
    size_t first;
    struct arena *scratch; /* freed after the visit */
};

typedef moose_status (*visitor)(struct visit *visit, void *context);

moose_status moose__visit_chains(struct job job, const moose_candidates *candidates, visitor work,
                                 void *context);

moose_status moose__check_unpenalised(const moose_options *options);

/* A view of some increasing columns if they are neighbours, and otherwise of a copy. The caller
 * checks the arena. */
moose_matrix moose__pick_columns(const moose_matrix *x, const size_t *columns, size_t size,
                                 struct arena *arena);

/* In these two, the sample has only the screened columns, which lie in the arena. */

/* Describes rows to predict. y may be NULL. */
moose_status moose__candidate_sample(const moose_candidates *candidates, const moose_matrix *x,
                                     const moose_vector *y, const moose_vector *weights,
                                     struct arena *arena, struct sample *sample);

/* Describes the training rows, handed in again, or refuses them if they are others. Takes the start
 * of the job. */
moose_status moose__training_again(const moose_candidates *candidates, const moose_matrix *x,
                                   const moose_vector *y, const moose_vector *weights,
                                   struct job *job, struct arena *arena, struct sample *sample);

#endif
