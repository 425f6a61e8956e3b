/* Each of a search's candidates, against a fit of its own. */
#ifndef MOOSE_TESTS_CANDIDATE_CHECKS_H
#define MOOSE_TESTS_CANDIDATE_CHECKS_H

#include "support/refits.h"
#include "support/shorthand.h"

static const double TOLERANCE = 1e-9;

struct trial {
    struct problem train, test;
    bool weighted;
    const moose_options *options;
    moose_candidates *candidates;
    size_t count;
};

/* One candidate's own data and fit. */
struct alone {
    struct problem train, test;
    moose_fit *fit;
};

static inline const moose_vector *weights_of(const struct trial *t, const struct problem *p)
{
    return t->weighted ? &p->weights : NULL;
}

#define TRAINING(t) (t)->candidates, &(t)->train.x, &(t)->train.y, weights_of(t, &(t)->train)
#define TESTING(t) &(t)->test.x, weights_of(t, &(t)->test)

moose_candidates *search_by(moose_strategy strategy, const moose_matrix *x, const moose_vector *y,
                            const moose_vector *weights);

struct alone fit_alone(const struct trial *t, const size_t *columns, size_t size);
void free_alone(struct alone *own);

/* The weights of the rows over which errors are taken, given a row of `errors` for each candidate.
 * It checks that the library names the same rows. The caller frees them. */
double *compared_weights(const struct trial *t, const struct problem *p, const size_t *labels,
                         const double *errors);

/* `predictions` has a row a candidate, and becomes the errors. NULL `labels` mean a test sample. */
void check_held_out(const struct trial *t, const size_t *labels, double *predictions,
                    const double *mse, const double *standard_errors);

/* Validation and projection. `alone` has each candidate's fit. */
void check_test_sample(const struct trial *t, const struct alone *alone, moose_estimator estimator);

#endif
