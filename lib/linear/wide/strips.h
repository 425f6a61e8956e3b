/* Wide data are read transposed, a strip at a time: a panel with a row for each of a few hundred
 * predictors, and a column for each row of x. */
#ifndef MOOSE_LINEAR_WIDE_STRIPS_H
#define MOOSE_LINEAR_WIDE_STRIPS_H

#include "base/views.h"
#include "kernels/kernels.h"

/* A predictor is used as (x - origin - mean) * unit. Differences from the origin, one of the rows,
 * are exact where an offset dwarfs the spread. The arrays are padded. */
struct scaling {
    double *origins, *means, *units;
};

static inline struct scaling take_scaling(struct arena *arena, size_t predictors)
{
    const size_t length = padded(predictors);
    double *all = TAKE(arena, double, 3 * length);
    return all ? (struct scaling){all, all + length, all + 2 * length} : (struct scaling){0};
}

static inline struct scaling scaling_from(const struct scaling *all, size_t first)
{
    return (struct scaling){all->origins + first, all->means + first, all->units + first};
}

static inline moose_matrix transposed(const moose_matrix *x)
{
    return (moose_matrix){x->data, x->cols, x->rows, x->col_stride, x->row_stride};
}

/* A matrix with a row for each predictor, kept as panels of PANEL_ROWS rows, one after another. So
 * a pass reads it in order, and each thread faults in pages of its own. */
struct strips {
    double *data;
    size_t rows, cols;
    size_t stride, room; /* doubles, in a column of a strip and in the whole of one */
};

/* Unless it is `zeroed`, whoever fills a strip must zero the columns that pad it. */
struct strips moose__take_strips(struct arena *arena, size_t rows, size_t cols, bool zeroed);

/* The rows from `first` to the end of their strip. */
static inline struct panel strip_at(const struct strips *all, size_t first)
{
    const size_t within = first % PANEL_ROWS;
    return panel_of(all->data + first / PANEL_ROWS * all->room + within,
                    min_size(PANEL_ROWS - within, all->rows - first), all->cols, all->stride);
}

static inline double *strips_element(const struct strips *all, size_t row, size_t col)
{
    const struct panel strip = strip_at(all, row);
    return column(&strip, col);
}

/* Fills `to`, which may be the strip itself, with as many of its rows, scaled. The first is for
 * predictor `first`. */
void moose__scale_strip(const struct scaling *scaling, size_t first, const struct panel *strip,
                        const struct panel *to);

#endif
