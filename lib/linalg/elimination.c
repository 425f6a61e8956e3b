#include "linalg/elimination.h"

#include "linalg/triangle.h"

#include <math.h>
#include <string.h>

struct elimination moose__elimination(const struct factor *factor, size_t capacity,
                                      struct arena *arena)
{
    return (struct elimination){.factor = factor,
                                .columns = TAKE(arena, size_t, capacity),
                                .entries = TAKE_UNSET(arena, double, factor->rows *(capacity + 1)),
                                .scratch = TAKE_UNSET(arena, double, factor->rows)};
}

void moose__start_elimination(struct elimination *elimination, size_t count)
{
    const struct factor *factor = elimination->factor;
    elimination->count = count;
    elimination->rank = 0;
    for (size_t position = 0; position <= count; position++) {
        const size_t column = position < count ? elimination->columns[position] : factor->cols;
        memcpy(elimination_column(elimination, position), factor->entries + column * factor->rows,
               factor->rows * sizeof(double));
    }
}

void moose__regress(const struct elimination *elimination, size_t position, size_t rank,
                    double *coefficients)
{
    memcpy(coefficients, elimination_column(elimination, position), rank * sizeof(double));
    moose__solve_triangle(PANEL(elimination->entries, rank, rank, elimination->factor->rows), NULL,
                          coefficients);
}

static double squares_below(const struct elimination *elimination, size_t position, size_t row)
{
    const double *tail = elimination_column(elimination, position) + row;
    return dot(tail, tail, elimination->factor->rows - row);
}

bool moose__is_explained(const struct elimination *elimination, size_t position)
{
    const struct factor *factor = elimination->factor;
    const double left = sqrt(squares_below(elimination, position, elimination->rank));
    if (factor->rows == factor->cols) {
        return left == 0; /* every subset of independent columns is independent */
    }
    double noise = factor->noise[elimination->columns[position]];
    if (left > noise) {
        moose__regress(elimination, position, elimination->rank, elimination->scratch);
        for (size_t j = 0; j < elimination->rank; j++) {
            noise += fabs(elimination->scratch[j]) * factor->noise[elimination->columns[j]];
        }
    }
    return left <= noise;
}

static void swap_columns(struct elimination *elimination, size_t a, size_t b)
{
    const size_t bytes = elimination->factor->rows * sizeof(double);
    const size_t column = elimination->columns[a];
    elimination->columns[a] = elimination->columns[b];
    elimination->columns[b] = column;
    memcpy(elimination->scratch, elimination_column(elimination, a), bytes);
    memmove(elimination_column(elimination, a), elimination_column(elimination, b), bytes);
    memcpy(elimination_column(elimination, b), elimination->scratch, bytes);
}

bool moose__eliminate(struct elimination *elimination, size_t position)
{
    const size_t rank = elimination->rank;
    size_t length = elimination->factor->rows - rank;
    if (moose__is_explained(elimination, position)) {
        memset(elimination_column(elimination, position) + rank, 0, length * sizeof(double));
        return false;
    }
    swap_columns(elimination, rank, position);
    elimination->rank++;

    /* The factor is triangular already, so columns in their own order need no reflection. */
    double *mirror = elimination_column(elimination, rank) + rank;
    while (mirror[length - 1] == 0) {
        length--;
    }
    if (length == 1) {
        return true;
    }
    const double diagonal = -copysign(sqrt(dot(mirror, mirror, length)), mirror[0]);
    mirror[0] -= diagonal;
    const double scale = 1 / (diagonal * mirror[0]);
    for (size_t other = rank + 1; other <= elimination->count; other++) {
        double *tail = elimination_column(elimination, other) + rank;
        const double amount = scale * dot(mirror, tail, length);
        for (size_t i = 0; i < length; i++) {
            tail[i] += amount * mirror[i];
        }
    }
    memset(mirror, 0, length * sizeof(double));
    mirror[0] = diagonal;
    return true;
}

moose_status moose__eliminate_up_to(struct job job, struct elimination *elimination, size_t end)
{
    for (size_t position = elimination->rank; position < end; position++) {
        (void)moose__eliminate(elimination, position);
        TRY(moose__report(job, (double)position / (double)end));
    }
    return MOOSE_OK;
}

void moose__discard_columns(struct elimination *elimination, size_t end)
{
    const size_t rank = elimination->rank;
    const size_t later = elimination->count - end;
    memmove(elimination->columns + rank, elimination->columns + end, later * sizeof(size_t));
    memmove(elimination_column(elimination, rank), elimination_column(elimination, end),
            (later + 1) * elimination->factor->rows * sizeof(double));
    elimination->count = rank + later;
}

double moose__prefix_rss(const struct elimination *elimination, size_t rank)
{
    return elimination->factor->rss + squares_below(elimination, elimination->count, rank);
}

size_t moose__orthonormalise(const struct panel *vectors, double noise)
{
    size_t rank = 0;
    for (size_t j = 0; j < vectors->cols; j++) {
        double *vector = column(vectors, j);
        for (size_t l = 0; l < j; l++) {
            const double *earlier = column(vectors, l);
            const double amount = dot(earlier, vector, vectors->rows);
            for (size_t i = 0; i < vectors->rows; i++) {
                vector[i] -= amount * earlier[i];
            }
        }
        const double length = sqrt(dot(vector, vector, vectors->rows));
        const double scale = length > noise ? 1 / length : 0;
        for (size_t i = 0; i < vectors->rows; i++) {
            vector[i] *= scale;
        }
        rank += length > noise;
    }
    return rank;
}

double moose__squares_along(const struct panel *vectors, const double *y)
{
    double squares = 0;
    for (size_t j = 0; j < vectors->cols; j++) {
        const double amount = dot(column(vectors, j), y, vectors->rows);
        squares += amount * amount;
    }
    return squares;
}
