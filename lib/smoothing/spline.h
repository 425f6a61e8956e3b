/* The cubic smoothing spline's private parts. Inside, x spans 1, the weights add up to 1, and y is
 * centred and at most about 1, so nothing depends on the data's units. */
#ifndef MOOSE_SMOOTHING_SPLINE_H
#define MOOSE_SMOOTHING_SPLINE_H

#include "smoothing/smoother.h"

#include <complex.h>

/* A piece of the spline is linear in four numbers: f'' at its left knot, and f'', f and f' at its
 * right knot. Piece j ends at knot j, and piece 0 is the straight line before the first knot. */
enum {
    PIECE = 4,
    POINTS_PER_BLOCK = 16384
};

/* Rounding in the heaviest equations acts as a weight of about 1e-32. What fixes the fit must be
 * well above that: the spread of x, and either the penalty or every weight and gap. */
static const double LEAST_HOLD = 1e-22;

struct spline {
    /* The points: the rows of positive weight, in order of x, which keeps its own units. */
    size_t points, distinct;
    double *x, *y, *weights;
    size_t *row;
    double range, y_centre, y_scale;

    size_t knots;
    double *knot_x, widest;
    size_t *first_point;    /* piece j has the points from first_point[j] to first_point[j + 1] */
    size_t *first_equation; /* and room for its equations, likewise */
    double penalty, least_penalty;
    bool uneven; /* the least penalty is then a limit of the solver, and does not stand for 0 */
    struct real_piece *pieces;
};

/* Sorts and scales the smoother's rows. */
moose_status moose__spline_points(struct spline *spline, moose_smoother *smoother,
                                  const moose_matrix *x, struct job job);

/* Makes knots of at most `count` of the distinct x. */
moose_status moose__spline_knots(struct spline *spline, size_t count, struct arena *arena);

/* The first piece that ends at or after x, or else the last. */
static inline size_t spline_piece_of(const struct spline *spline, double x)
{
    size_t first = 0;
    for (size_t count = spline->knots; count > 1; count -= count / 2) {
        first += spline->knot_x[first + count / 2 - 1] < x ? count / 2 : 0;
    }
    return first;
}

/* The multipliers of piece j's four numbers that give f(x). Beyond the ends f is straight. */
static inline void spline_basis(const struct spline *spline, size_t j, double x, double *basis)
{
    const double gap = spline->knot_x[j] - x;
    const double back = gap / spline->range;
    const bool curved = j > 0 && gap > 0;
    basis[0] = curved ? back * back * (gap / (spline->knot_x[j] - spline->knot_x[j - 1])) / 6 : 0;
    basis[1] = curved ? back * back / 2 - basis[0] : 0;
    basis[2] = 1;
    basis[3] = -back;
}

#define SCALAR double
#define NAMED(name) real_##name
#define SHARED(name) moose__real_##name
#include "smoothing/spline_filter.h"
#undef SCALAR
#undef NAMED
#undef SHARED

#define SCALAR double complex
#define NAMED(name) complex_##name
#define SHARED(name) moose__complex_##name
#include "smoothing/spline_filter.h"
#undef SCALAR
#undef NAMED
#undef SHARED

/* Sets spline->penalty, from a given one in the spline's own units. */
moose_status moose__spline_penalty(struct spline *spline, const struct real_system *system,
                                   moose_penalty_rule rule, double value, struct job job);

/* The smoother's operations that need more than the fit. */
moose_status moose__spline_answer(const moose_smoother *smoother, const struct query *query,
                                  struct job job);
moose_status moose__spline_borrowing(const moose_smoother *smoother, struct job job,
                                     double *borrowed);
moose_status moose__spline_fourth_trace(const moose_smoother *smoother, struct job job,
                                        double *trace);

#endif
