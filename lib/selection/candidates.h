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
    uint32_t flags;
    double rss; /* in the frame's units */
};

struct moose_candidates {
    struct arena arena;
    struct fitter *fitter; /* as far as the basis */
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

/* Describes the training rows, handed in again, or refuses them if they are others. Takes the start
 * of the job. */
moose_status moose__training_again(const moose_candidates *candidates, const moose_matrix *x,
                                   const moose_vector *y, const moose_vector *weights,
                                   struct job *job, struct sample *sample);

#endif
