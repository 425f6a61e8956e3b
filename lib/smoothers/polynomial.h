/* With t for x mapped to [-1, 1] and P_0 = 1, both kinds of basis obey one recurrence:
 *
 *     P_(j+1) = ((t - shift_j) P_j - lag_j P_(j-1)) / norm_j
 *
 * Powers have shift 0, lag 0 and norm 1; orthogonal polynomials get theirs by Stieltjes's
 * procedure. If the training x has only r distinct values, P_r is the product of t less each. */
#ifndef MOOSE_SMOOTHERS_POLYNOMIAL_H
#define MOOSE_SMOOTHERS_POLYNOMIAL_H

#include "base/blocks.h"
#include "base/views.h"

#include <moose/polynomial.h>

enum {
    MAX_DEGREE = 100
};

struct step {
    double shift, lag, norm;
};

struct moose_polynomial {
    struct arena arena;
    size_t degree, rank;
    double centre, radius;
    double resolution; /* the rounding error of a training value of t */
    struct step steps[MAX_DEGREE];
    double nodes[MAX_DEGREE + 1]; /* `rank` distinct training values of t */
    /* The training values of t at which the recurrence is unstable, in order. Each has a row of
     * `rank` numbers: t, and then P_1 onwards. */
    size_t stored;
    double *stored_rows;
};

static inline double mapped(const moose_polynomial *polynomial, double x)
{
    return (x - polynomial->centre) / polynomial->radius;
}

static inline double advance(const struct step *step, double t, double current, double previous)
{
    return ((t - step->shift) * current - step->lag * previous) / step->norm;
}

/* Whether rounding may have cost the first `count` steps their orthogonality. */
bool moose__polynomial_is_unstable(const struct step *steps, size_t count);

/* Finds the orthogonal steps stably, and the rows to store. Cost: O(n d^2). */
moose_status moose__polynomial_stabilise(moose_polynomial *polynomial, const moose_vector *x,
                                         const moose_vector *weights, struct job job,
                                         struct arena *scratch);

/* Replaces P_1 onwards in `row`, if t is among the stored values, of which there must be some. */
void moose__polynomial_recall(const moose_polynomial *polynomial, double t, double *row);

#define FAIL_DEGREE(degree)                                                                        \
    FAIL(MOOSE_ERROR_RANGE, "the weights put degree %zu beyond a double", degree)

#endif
