#include "selection/strategies.h"

#include "linalg/triangle.h"

#include <math.h>
#include <string.h>

/* Gains closer than this, relatively, differ by rounding, and the leftmost column is preferred. */
static const double TIE = 1e-11;

static bool wins(double value, size_t column, double best, size_t best_column)
{
    return fabs(value - best) <= TIE * fabs(best) ? column < best_column : value > best;
}

/* Returns elimination->count if nothing is left of any column. */
static size_t most_useful(const struct elimination *elimination)
{
    const size_t rank = elimination->rank;
    const size_t length = elimination->factor->rows - rank;
    const double *y = elimination_column(elimination, elimination->count) + rank;
    size_t best = elimination->count;
    double best_gain = 0;
    for (size_t position = rank; position < elimination->count; position++) {
        const double *tail = elimination_column(elimination, position) + rank;
        const double squares = dot(tail, tail, length);
        const double product = dot(tail, y, length);
        const double gain = product / squares * product;
        if (squares > 0 &&
            (best == elimination->count ||
             wins(gain, elimination->columns[position], best_gain, elimination->columns[best]))) {
            best = position;
            best_gain = gain;
        }
    }
    return best;
}

moose_status moose__step_forward(struct elimination *elimination, size_t most, struct job job)
{
    const size_t start = elimination->rank;
    const size_t steps = min_size(most, elimination->factor->rows - start);
    while (elimination->rank < start + steps) {
        TRY(moose__report(job, (double)(elimination->rank - start) / (double)steps));
        const size_t position = most_useful(elimination);
        if (position == elimination->count) {
            break;
        }
        (void)moose__eliminate(elimination, position);
    }
    return MOOSE_OK;
}

/* With V for the inverse of the triangle and t for Q'y, the coefficients are V t, and dropping
 * column j raises the RSS by (v_j t)^2 / |v_j|^2. Rotating V and t together changes neither. */
struct inverse {
    size_t size, stride;
    double *rows; /* those of V, then t as row `stride` */
    size_t *columns;
};

static moose_status invert(const struct elimination *elimination, size_t forced,
                           struct inverse *inverse)
{
    const size_t size = inverse->size;
    SCRATCH(scratch);
    const struct panel triangle = panel_of(elimination_column(elimination, forced) + forced, size,
                                           size, elimination->factor->rows);
    const struct panel by_columns = take_panel(scratch, size + 1, size);
    TRY(moose__arena_status(scratch));
    moose__invert_triangle(&triangle, &(struct panel){0}, NULL, &by_columns, NULL);
    moose__transpose(PANEL(by_columns.data, size, size, by_columns.stride),
                     PANEL(inverse->rows, size, size, size));
    memcpy(inverse->rows + size * size,
           elimination_column(elimination, elimination->count) + forced, size * sizeof(double));
    return MOOSE_OK;
}

static size_t least_useful(const struct inverse *inverse)
{
    const double *t = inverse->rows + inverse->stride * inverse->stride;
    size_t worst = 0;
    double least = 0;
    for (size_t j = 0; j < inverse->size; j++) {
        const double *row = inverse->rows + j * inverse->stride;
        const double coefficient = dot(row, t, inverse->size);
        const double loss = coefficient / dot(row, row, inverse->size) * coefficient;
        if (j == 0 || wins(least, inverse->columns[worst], loss, inverse->columns[j])) {
            worst = j;
            least = loss;
        }
    }
    return worst;
}

/* Reflects row j onto the last axis, which then leaves with it. */
static void drop(struct inverse *inverse, size_t j, double *mirror)
{
    const size_t last = --inverse->size;
    const size_t bytes = (last + 1) * sizeof(double);
    const size_t column = inverse->columns[j];
    inverse->columns[j] = inverse->columns[last];
    inverse->columns[last] = column;
    memcpy(mirror, inverse->rows + j * inverse->stride, bytes);
    memmove(inverse->rows + j * inverse->stride, inverse->rows + last * inverse->stride, bytes);

    const double image = -copysign(sqrt(dot(mirror, mirror, last + 1)), mirror[last]);
    mirror[last] -= image;
    for (size_t i = 0; i <= last; i++) {
        double *row = inverse->rows + (i < last ? i : inverse->stride) * inverse->stride;
        const double amount = dot(mirror, row, last + 1) / (image * mirror[last]);
        for (size_t l = 0; l < last; l++) {
            row[l] += amount * mirror[l];
        }
    }
}

moose_status moose__step_backward(struct elimination *elimination, struct job job,
                                  struct arena *arena)
{
    const size_t forced = elimination->rank;
    for (size_t position = forced; position < elimination->count; position++) {
        (void)moose__eliminate(elimination, position);
    }
    const size_t size = elimination->rank - forced;
    struct inverse inverse = {size, size, TAKE(arena, double, (size + 1) * size),
                              elimination->columns + forced};
    TRY(moose__arena_status(arena));
    TRY(invert(elimination, forced, &inverse));
    while (inverse.size > 1) {
        TRY(moose__report(job, 1 - (double)inverse.size / (double)size));
        drop(&inverse, least_useful(&inverse), elimination->scratch);
    }
    return MOOSE_OK;
}
