/* Least squares a row at a time, in an anchor's coordinates.
 *
 * One symmetric matrix holds P, bordered by the change in the coefficients and by minus the RSS. So
 * a row changes all three by one outer product, which keeps the symmetry exact. Each element's
 * error is that of the largest values that it has held, so the sums that bound those are kept. */
#ifndef MOOSE_SELECTION_ROLLING_RECURSION_H
#define MOOSE_SELECTION_ROLLING_RECURSION_H

#include "selection/rolling/anchor.h"

/* The traces of P and of all that was ever added, each over the rank, bound the condition number
 * that rounding errors have met. This leaves eleven digits or so. */
static const double MAX_GROWTH = 1e3;
/* Squares that have left the window, over those in it. Coefficients lose the root of this. */
static const double MAX_DEPARTED = 1e6;

struct recursion {
    size_t size;
    struct panel bordered;
    double *border; /* 1 in the border's place, and 0 in the others */
    double *image;  /* of the row in hand */
    double added, widest, squares;
    double rank, rounding;
};

#define INLINED static inline __attribute__((always_inline))

/* Columns are a few cache lines long, where a loop's set-up would cost more than its work. */
typedef double cache_line __attribute__((vector_size(ALIGNMENT), may_alias));

#define LINE_SUM(v)                                                                                \
    ((((v)[0] + (v)[1]) + ((v)[2] + (v)[3])) + (((v)[4] + (v)[5]) + ((v)[6] + (v)[7])))

/* Of a batch's row, less the frame's centre. */
INLINED double recursive_prediction(const struct recursion *r, const double *z)
{
    const double *change = column(&r->bordered, r->size);
    double even = -z[r->size], odd = 0;
    for (size_t l = 0; l + 1 < r->size; l += 2) {
        even += change[l] * z[l];
        odd += change[l + 1] * z[l + 1];
    }
    return even + odd + (r->size % 2 ? change[r->size - 1] * z[r->size - 1] : 0);
}

/* Adds a row whose residual under the anchor is e, or removes it if the weight is negative. */
INLINED void add_row(struct recursion *r, const double *z, double e, double weight)
{
    const size_t size = r->size;
    const size_t stride = r->bordered.stride;
    double *matrix = r->bordered.data;
    double *image = r->image;
    cache_line quadratic = {0}, square = {0};
    for (size_t i = 0; i <= size; i += ROW_GROUP) {
        const cache_line border = *(const cache_line *)(r->border + i);
        const cache_line own = *(const cache_line *)(z + i) * (1 - border);
        cache_line even = -e * border, odd = {0};
        size_t l = 0;
        for (; l + 1 < size; l += 2) {
            even += *(const cache_line *)(matrix + l * stride + i) * z[l];
            odd += *(const cache_line *)(matrix + (l + 1) * stride + i) * z[l + 1];
        }
        if (l < size) {
            even += *(const cache_line *)(matrix + l * stride + i) * z[l];
        }
        *(cache_line *)(image + i) = even + odd;
        quadratic += (even + odd) * own;
        square += own * own;
    }
    const double pivot = 1 + weight * LINE_SUM(quadratic);
    const double share = pivot > 0 ? weight / pivot : NAN;
    for (size_t l = 0; l <= size; l++) {
        const double factor = image[l];
        for (size_t i = 0; i <= size; i += ROW_GROUP) {
            *(cache_line *)(matrix + l * stride + i) -=
                *(const cache_line *)(image + i) * factor * share;
        }
    }
    if (weight > 0) {
        r->added += weight * LINE_SUM(square);
        r->squares += weight * e * e;
    }
}

/* Whether it still has all its digits. */
INLINED bool is_sound(struct recursion *r)
{
    double trace = 0;
    for (size_t l = 0; l < r->size; l++) {
        trace += column(&r->bordered, l)[l];
    }
    r->widest = at_least(trace, r->widest);
    const double rss = -column(&r->bordered, r->size)[r->size];
    return r->widest * r->added <= MAX_GROWTH * r->rank * r->rank &&
           r->squares <= MAX_DEPARTED * (rss + r->rounding * r->rounding) && rss <= DBL_MAX;
}

#endif
