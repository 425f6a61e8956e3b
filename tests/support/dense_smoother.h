/* Checks a smoother against its dense H, from the definitions. */
#ifndef MOOSE_TESTS_DENSE_SMOOTHER_H
#define MOOSE_TESTS_DENSE_SMOOTHER_H

#include <moose/smoother.h>

/* Row-major. */
struct dense_smoother {
    size_t rows;
    const double *hat, *y, *weights; /* all the weights are positive */
};

/* Fitted values, residuals, leverage, RSS, and the degrees of freedom that correlation leaves. */
void assert_fit_matches(const moose_smoother *smoother, const struct dense_smoother *dense);

/* The same, and all that follows for independent errors. */
void assert_scores_match(const moose_smoother *smoother, const struct dense_smoother *dense);

/* Predictions and both projections of new rows, whose weights on y are the rows of `parts`. */
void assert_projection_matches(const moose_smoother *smoother, const struct dense_smoother *dense,
                               const moose_matrix *x, const double *parts);

double smoother_df(const moose_smoother *smoother, moose_df kind);

/* Solves a x = b in extended precision, for a square `a` and `count` right-hand columns, both
 * row-major. Overwrites `a`, and leaves the solution in `b`. */
void solve_dense(long double *a, size_t size, long double *b, size_t count);

/* Zeroed, for the test to free. */
long double *long_doubles(size_t count);

#endif
