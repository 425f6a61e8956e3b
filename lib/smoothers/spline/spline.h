/* The cubic smoothing spline's private parts. Inside, x spans 1, the weights add up to 1, and y is
 * centred and at most about 1, so nothing depends on the data's units. */
#ifndef MOOSE_SMOOTHERS_SPLINE_SPLINE_H
#define MOOSE_SMOOTHERS_SPLINE_SPLINE_H

#include "smoothers/smoother.h"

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

/* Of a gap's width over the penalty. Up to here, rounding adds at most 1e-24 to a leverage. */
static const double GAP_CUBE = 1e8;

struct spline {
    /* The points: the rows of positive weight, in order of x, which keeps its own units. */
    size_t points, distinct;
    double *x, *y, *weights;
    size_t *row;
    double range, inverse_range, y_centre, y_scale, y_range, lightest;
    bool has_copies; /* the penalty was chosen without them */

    size_t knots;
    double *knot_x;
    double wide;            /* the width from which a piece may be a gap */
    double widest;          /* of the other pieces */
    bool provisional;       /* the knots are automatic, and more can be had */
    size_t *first_point;    /* piece j has the points from first_point[j] to first_point[j + 1] */
    size_t *first_equation; /* and room for its equations, likewise */
    double penalty, least_penalty, trace;
    bool uneven; /* the least penalty is then a limit of the solver, and does not stand for 0 */
    struct real_piece *pieces;
};

struct spline_settings {
    size_t knots;
    moose_penalty_rule rule;
    double value;
    /* A saved spline's knots, or NULL; and then its penalty in its own units. */
    double *knot_x;
    double own_penalty;
    bool chosen; /* whether a score chose that */
};

/* Sorts and scales the smoother's rows. */
moose_status moose__spline_points(struct spline *spline, moose_smoother *smoother,
                                  const moose_matrix *x, struct job job);

/* Sets `originals` to the spline's points, but with each site of copied rows as one point. */
moose_status moose__spline_without_copies(const struct spline *spline, struct arena *arena,
                                          struct spline *originals);

/* Makes knots of at most `count` of the distinct x, and of more where x is sparse: many more if
 * they are `automatic`. Makes room for the pieces. */
moose_status moose__spline_knots(struct spline *spline, size_t count, bool automatic,
                                 struct arena *arena);

/* The same for knots that are given, which must be increasing values of x, its least and greatest
 * among them. */
moose_status moose__spline_given_knots(struct spline *spline, const double *knot_x, size_t count,
                                       struct arena *arena);

/* Whether the solved pieces leave a signal that more knots could fit. */
moose_status moose__spline_misses_signal(const struct spline *spline, struct job job, bool *misses);

/* Whether point p is the last with its x. */
static inline bool ends_tie(const struct spline *spline, size_t p)
{
    return p + 1 == spline->points || spline->x[p + 1] != spline->x[p];
}

static inline double piece_width(const struct spline *spline, size_t j)
{
    return j > 0 ? (spline->knot_x[j] - spline->knot_x[j - 1]) * spline->inverse_range : 0;
}

static inline bool is_wide_and_empty(const struct spline *spline, size_t j, double width)
{
    return width > spline->wide && spline->first_equation[j + 1] - spline->first_equation[j] == 1;
}

/* Across a gap in x that the penalty barely bridges, f at the left knot would be a small difference
 * of huge terms. So there it replaces f'' as the piece's first number. */
static inline bool is_gap(const struct spline *spline, size_t j, double width, double penalty)
{
    return is_wide_and_empty(spline, j, width) && width * width * width > GAP_CUBE * penalty;
}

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
static inline void spline_multipliers(const struct spline *spline, size_t j, double x,
                                      double *basis)
{
    const double gap = spline->knot_x[j] - x;
    const double back = gap * spline->inverse_range;
    const bool curved = j > 0 && gap > 0;
    basis[0] =
        curved ? back * back * (gap / (spline->knot_x[j] - spline->knot_x[j - 1])) * (1.0 / 6) : 0;
    basis[1] = curved ? back * back / 2 - basis[0] : 0;
    basis[2] = 1;
    basis[3] = -back;
}

/* The same for any x once the penalty is set: only at the points are gaps like other pieces. */
static inline void spline_basis_anywhere(const struct spline *spline, size_t j, double x,
                                         double *basis)
{
    spline_multipliers(spline, j, x, basis);
    if (basis[0] > 0 && is_gap(spline, j, piece_width(spline, j), spline->penalty)) {
        const double width = spline->knot_x[j] - spline->knot_x[j - 1];
        const double ahead = (spline->knot_x[j] - x) / width;
        const double behind = (x - spline->knot_x[j - 1]) / width;
        basis[0] = ahead * ahead * ahead;
        basis[1] = basis[3] * basis[3] * behind / 2;
        basis[2] = behind * (1 + ahead + ahead * ahead);
        basis[3] *= behind * (1 + ahead);
    }
}

#define SCALAR double
#define NAMED(name) real_##name
#define SHARED(name) moose__real_##name
#include "smoothers/spline/filter.h"
#undef SCALAR
#undef NAMED
#undef SHARED

#define SCALAR double complex
#define NAMED(name) complex_##name
#define SHARED(name) moose__complex_##name
#include "smoothers/spline/filter.h"
#undef SCALAR
#undef NAMED
#undef SHARED

/* Sets the penalty, the pieces and tr H. A given penalty is in the spline's own units. */
moose_status moose__spline_solve(struct spline *spline, const struct real_system *system,
                                 moose_penalty_rule rule, double value, struct job job);

/* The smoother's operations that need more than the fit. */
moose_status moose__spline_answer(const moose_smoother *smoother, const struct query *query,
                                  struct job job);
moose_status moose__spline_borrowing(const moose_smoother *smoother, struct job job,
                                     double *borrowed);
moose_status moose__spline_open_hat(struct hat *hat, struct job job, struct arena *arena);
moose_status moose__spline_fourth_trace(const moose_smoother *smoother, struct job job,
                                        double *trace);

#endif
