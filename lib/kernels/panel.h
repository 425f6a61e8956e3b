/* Panels: column-major matrices, padded so that kernels need no edge cases. A few hundred rows of
 * data make a panel, and so does every k-by-k matrix.
 *
 * A column starts on a cache line and is padded with zeros to a multiple of ROW_GROUP rows. Memory
 * goes on to a multiple of COLUMN_GROUP columns. A triangle is upper, and zero below its diagonal.
 *
 * From WIDE_COLUMNS on, products go through BLAS, so they belong on the caller's thread. A
 * large product gives up, with anything in its result, once a watch (base/watch.h) is cancelled. */
#ifndef MOOSE_KERNELS_PANEL_H
#define MOOSE_KERNELS_PANEL_H

#include "base/arena.h"
#include "base/sizes.h"
#include "base/views.h"

enum {
    ROW_GROUP = 8,
    COLUMN_GROUP = 4,
    PANEL_ROWS = 256,   /* the most of a sweep that is not wide */
    WIDE_COLUMNS = 2048 /* where a well-tuned BLAS overtakes the kernels */
};

bool moose__is_wide(size_t cols);
/* For tests, which cannot afford that width. */
void moose__force_wide_from(size_t cols);

struct panel {
    double *data;
    size_t rows, cols, stride;
    struct lookahead *ahead; /* what kernels fetch while they work on this panel, or NULL */
    bool on_blas;            /* it is part of a wide sweep, however few its own columns */
};

static inline struct panel panel_of(const double *data, size_t rows, size_t cols, size_t stride)
{
    return (struct panel){(double *)data, rows, cols, stride, NULL, false};
}

/* The same, as an argument. */
#define PANEL(start, height, width, step)                                                          \
    (&(const struct panel){(double *)(start), height, width, step, NULL, false})

static inline size_t padded(size_t rows)
{
    return round_up(rows, ROW_GROUP);
}

/* An odd number of cache lines, so that columns do not compete for the same cache sets. */
static inline size_t panel_stride(size_t rows)
{
    return padded(rows) | ROW_GROUP;
}

static inline size_t panel_doubles(size_t rows, size_t cols)
{
    return panel_stride(rows) * round_up(cols, COLUMN_GROUP);
}

/* A panel over aligned memory of panel_doubles(rows, cols). */
static inline struct panel panel_over(double *data, size_t rows, size_t cols)
{
    return panel_of(data, rows, cols, panel_stride(rows));
}

/* A panel of zeros. */
static inline struct panel take_panel(struct arena *arena, size_t rows, size_t cols)
{
    return panel_over(TAKE(arena, double, panel_doubles(rows, cols)), rows, cols);
}

static inline double *column(const struct panel *panel, size_t j)
{
    return panel->data + j * panel->stride;
}

static inline struct panel columns(const struct panel *panel, size_t first, size_t count)
{
    return (struct panel){column(panel, first), panel->rows,  count,
                          panel->stride,        panel->ahead, panel->on_blas};
}

/* Element (i, j) of a symmetric matrix whose upper triangle is stored. */
static inline double symmetric_at(const struct panel *upper, size_t i, size_t j)
{
    return column(upper, max_size(i, j))[min_size(i, j)];
}

/* These two take whole panels of one shape. */
void moose__copy_panel(const struct panel *from, const struct panel *to);
void moose__clear_panel(const struct panel *panel);

/* Fills the upper triangle of `to` from that of a panel at least as large. */
void moose__copy_triangle(const struct panel *from, const struct panel *to);
void moose__transpose(const struct panel *from, const struct panel *to);
/* Copies the upper triangle over the lower. */
void moose__mirror(const struct panel *square);

static inline double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* The sum of the squares of a symmetric matrix, given its upper triangle, times `scale`. */
double moose__symmetric_squares(const struct panel *upper, double scale);

/* total += part, for aligned arrays whose length is a multiple of ROW_GROUP. */
void moose__add_array(const double *part, size_t count, double *total);

/* The upper triangle of out += a'a. */
void moose__add_gram(const struct panel *a, const struct panel *out);
/* out += a'b. The rows of out that pad a's columns to a whole group may change too. */
void moose__add_products(const struct panel *a, const struct panel *b, const struct panel *out);
/* out = triangle' M triangle, whole, for a symmetric M given by its upper triangle, which is
 * spoilt. */
void moose__congruence(const struct panel *matrix, const struct panel *triangle,
                       const struct panel *out);
/* a = a triangle, in place, over a's columns. */
void moose__apply_triangle(const struct panel *a, const struct panel *triangle);
/* The same for a triangle with one column fewer, and a last column `border` that ends in 1. */
void moose__apply_bordered(const struct panel *a, const struct panel *triangle,
                           const double *border);
/* out = a b, which has b's columns. */
void moose__multiply(const struct panel *a, const struct panel *b, const struct panel *out);

/* Turns a symmetric M, given by its upper triangle, into the triangle U for which z M z' is
 * 2 z U z'. Rows and columns whose mask is 0 are dropped. */
void moose__make_quadratic_form(const struct panel *matrix, const double *mask);
/* The whole symmetric matrix that such a form stands for. */
void moose__expand_quadratic_form(const struct panel *form, const struct panel *out);
/* out[i] = z M z' for each row z of a. Only a wide panel needs `spare`, with room for a copy. */
void moose__quadratic(const struct panel *a, const struct panel *form, double *spare, double *out);

#endif
