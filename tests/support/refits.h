/* Brute force for the tests of selection: every model and every fold is fitted afresh. */
#ifndef MOOSE_TESTS_REFITS_H
#define MOOSE_TESTS_REFITS_H

#include "support/draws.h"

#include <moose/options.h>

/* Some of a problem's columns, with its outcome and weights. */
struct problem pick_columns(const struct problem *problem, const size_t *columns, size_t count);

/* Makes column `to` a times column `first` plus b times column `second`. */
void combine_columns(const struct problem *problem, size_t to, double a, size_t first, double b,
                     size_t second);

/* Labels for a test to free. */
size_t *shuffled_folds(size_t folds, size_t count);

struct pooled {
    double sum, mse, standard_error;
};

/* The squared errors of the rows of positive weight, with their standard error over the folds.
 * Labels must be below `count`; NULL makes each row a fold. */
struct pooled pool_errors(const double *errors, const double *weights, const size_t *labels,
                          size_t count);

struct refitted {
    double *predictions; /* NaN for weight 0; the test frees them */
    double mse, standard_error;
};

/* Labels must be below the number of rows. */
struct refitted refit_folds(const moose_matrix *x, const moose_vector *y,
                            const moose_vector *weights, const size_t *labels,
                            const moose_options *options);

/* A progress callback's context. It checks that the fractions never fall. */
struct countdown {
    size_t left; /* reports before it cancels */
    double last;
};

bool count_down(void *countdown, double fraction);

#endif
