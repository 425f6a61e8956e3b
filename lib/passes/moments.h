/* The first pass: weighted sums of products of the columns [1, x, y], about their means.
 *
 * Each block of rows is centred on its own mean, and merging moves both sides to their joint mean
 * (Chan, Golub and LeVeque 1979), so neither offsets nor outliers cost digits. */
#ifndef MOOSE_PASSES_MOMENTS_H
#define MOOSE_PASSES_MOMENTS_H

#include "linalg/tolerances.h"
#include "passes/sweep.h"

#include <math.h>

/* All zeros stands for no rows. */
struct moments {
    struct layout layout;
    struct frame frame;
    struct panel gram; /* the upper triangle */
    double *work;      /* for merging */
};

/* The parts lie in one array of this many doubles, which starts at frame.centre. */
size_t moose__moments_doubles(const struct layout *layout);
struct moments moose__moments_over(const struct layout *layout, double *data);

static inline struct moments take_moments(struct arena *arena, const struct layout *layout)
{
    double *data = TAKE(arena, double, moose__moments_doubles(layout));
    return data ? moose__moments_over(layout, data) : (struct moments){.layout = *layout};
}

/* Adds the rows of a sample. After an error, some of them may have been added. */
moose_status moose__add_moments(struct job job, const struct layout *layout,
                                const struct sample *sample, struct gathered *gathered);

void moose__merge_moments(struct moments *total, const struct moments *part);

/* Adds to `gram` the part's products as they are in another frame. `work` holds four padded
 * columns. */
void moose__add_reframed(const struct moments *part, const struct frame *frame, double *work,
                         const struct panel *gram);

double moose__total_weight(const struct moments *moments);
/* The weighted mean of a column, less its centre, in the frame's units. */
double moose__mean_offset(const struct moments *moments, size_t j);
/* The weighted norm of a column about zero, in the frame's units. */
double moose__uncentred_norm(const struct moments *moments, size_t j);

/* A column's sum of squares in the frame, about its mean if there is an intercept. */
static inline double column_squares(const struct moments *moments, size_t j)
{
    const double norm = moose__uncentred_norm(moments, j);
    return moments->layout.intercept ? column(&moments->gram, j)[j] : norm * norm;
}

/* The root of that, or 0 for a column that is constant to rounding. */
static inline double column_norm(const struct moments *moments, size_t j)
{
    const double norm = sqrt(column_squares(moments, j));
    return norm > ROUNDING * moose__uncentred_norm(moments, j) ? norm : 0;
}

#endif
