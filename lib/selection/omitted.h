/* A candidate's projected error, with the bias from the columns that it omits.
 *
 * The fullest model is taken to be unbiased, once any bias that its estimator finds is added. The
 * squared gap between its prediction and a candidate's is then the candidate's squared bias, plus
 * the gap's own variance, which is the difference of their estimation errors. On the training rows
 * this is Mallows's Cp. */
#ifndef MOOSE_SELECTION_OMITTED_H
#define MOOSE_SELECTION_OMITTED_H

#include "selection/candidates.h"

struct omitted {
    const struct sample *test;
    const moose_projection *fullest;
    double *mse, *predictions, *leverage, *errors; /* as the public calls fill them; may be NULL */
};

/* A visitor, whose context is that. */
moose_status moose__count_omitted(struct visit *visit, void *context);

#endif
