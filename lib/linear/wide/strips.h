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

/* The strip from predictor `first` of a panel that has a row for each. */
static inline struct panel strip_at(const struct panel *all, size_t first)
{
    return panel_of(all->data + first, min_size(PANEL_ROWS, all->rows - first), all->cols,
                    all->stride);
}

/* Scales a strip whose predictors start at `first`. `to` may be the strip itself. */
void moose__scale_strip(const struct scaling *scaling, size_t first, const struct panel *strip,
                        const struct panel *to);

#endif
