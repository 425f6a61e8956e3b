/* The training rows, compressed: every subset of the columns has the same least-squares fit here as
 * on the rows themselves, so a search never reads them. */
#ifndef MOOSE_LINALG_ELIMINATION_H
#define MOOSE_LINALG_ELIMINATION_H

#include "base/job.h"
#include "kernels/panel.h"

/* Q'[X, y] for centred columns of about unit length, where Q spans X. */
struct factor {
    size_t rows, cols; /* the rank of X, and its columns */
    double *entries;   /* column-major; y is column `cols` */
    double rss;        /* the squared length of y outside the span */
    double *noise;     /* the rounding error in each column of X */
};

/* Householder QR of some of a factor's columns, one chosen column at a time. The first `rank` of
 * `entries` are the triangle so far; from row `rank` down, the others hold what it leaves of them.
 */
struct elimination {
    const struct factor *factor;
    size_t count, rank;
    size_t *columns; /* which of the factor's each one is */
    double *entries; /* column-major, with the factor's rows; y is column `count` */
    double *scratch;
};

static inline double *elimination_column(const struct elimination *elimination, size_t position)
{
    return elimination->entries + position * elimination->factor->rows;
}

/* Takes room for up to `capacity` columns. The caller checks the arena. */
struct elimination moose__elimination(const struct factor *factor, size_t capacity,
                                      struct arena *arena);

/* Starts afresh on the first `count` of elimination->columns, which the caller has set. */
void moose__start_elimination(struct elimination *elimination, size_t count);

/* Whether the triangle leaves only rounding error of a column beyond it. */
bool moose__is_explained(const struct elimination *elimination, size_t position);

/* Swaps a column beyond the triangle into it. If the triangle explains it, this only zeroes what is
 * left of it, and returns false. Columns after `position` keep their places. */
bool moose__eliminate(struct elimination *elimination, size_t position);

/* Does that for each column beyond the triangle and before `end`, in turn. */
moose_status moose__eliminate_up_to(struct job job, struct elimination *elimination, size_t end);

/* Removes the columns beyond the triangle and before `end`. */
void moose__discard_columns(struct elimination *elimination, size_t end);

/* The RSS of the first `rank` columns of the triangle. */
double moose__prefix_rss(const struct elimination *elimination, size_t rank);

/* The coefficients of a column on the first `rank` of the triangle. */
void moose__regress(const struct elimination *elimination, size_t position, size_t rank,
                    double *coefficients);

/* Gram and Schmidt's method, in place and for any stride. A column of which no more than `noise` is
 * left becomes 0. Returns the number of the others. */
size_t moose__orthonormalise(const struct panel *vectors, double noise);

/* The squared length of y's projection on such columns. */
double moose__squares_along(const struct panel *vectors, const double *y);

#endif
