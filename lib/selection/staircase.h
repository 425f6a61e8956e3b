/* The triangular factor of some columns and y, in which a column that depends on those before it
 * has no row. So the rank and the RSS of every prefix can be read off. */
#ifndef MOOSE_SELECTION_STAIRCASE_H
#define MOOSE_SELECTION_STAIRCASE_H

#include "selection/traits.h"

struct staircase {
    const struct trait *traits;
    size_t cols, stride;
    double *entries; /* by rows, each from its own column on; y follows the columns */
    size_t *columns; /* which of the factor's each one is */
    size_t *tops;    /* the rank of the first j columns, for j up to `cols` */
    double rss;      /* with all the columns */
};

/* Rows are read and written in whole groups, so what lies around them must be set, to anything. */
static inline size_t staircase_stride(size_t cols)
{
    return padded(cols + 1) + ROW_GROUP;
}

static inline double *row_of(const struct staircase *stairs, size_t i)
{
    return stairs->entries + i * stairs->stride;
}

static inline size_t rank_of(const struct staircase *stairs)
{
    return stairs->tops[stairs->cols];
}

static inline bool has_row(const struct staircase *stairs, size_t j)
{
    return stairs->tops[j + 1] > stairs->tops[j];
}

static inline const struct trait *trait_at(const struct staircase *stairs, size_t j)
{
    return &stairs->traits[stairs->columns[j]];
}

/* A unit's columns stand together. These give its ends, from one of them. */
static inline size_t unit_start(const struct staircase *stairs, size_t j)
{
    const size_t unit = trait_at(stairs, j)->unit;
    while (j > 0 && trait_at(stairs, j - 1)->unit == unit) {
        j--;
    }
    return j;
}

static inline size_t unit_end(const struct staircase *stairs, size_t j)
{
    const size_t unit = trait_at(stairs, j)->unit;
    while (++j < stairs->cols && trait_at(stairs, j)->unit == unit) {
    }
    return j;
}

static inline size_t block_end(const struct staircase *stairs, size_t j)
{
    return trait_at(stairs, j)->width == 1 ? j + 1 : unit_end(stairs, j);
}

/* Makes `to` the factor of the columns after j, given those before it. The two may be one if those
 * have rank 0. `spare` holds a padded row. */
void moose__drop_column(const struct staircase *from, size_t j, double *spare,
                        struct staircase *to);

/* Sorts the columns, stably, by decreasing keys. There is a key for each of the factor's. */
void moose__sort_columns(struct staircase *stairs, const double *keys);

/* Fills y's coefficient on each column, by position. It is 0 for a dependent one. */
void moose__solve_staircase(const struct staircase *stairs, double *coefficients);

/* The inverse V of the triangle that the independent columns make. Dropping column i loses the part
 * of y that lies along row i of V. */
struct inverse {
    double *rows; /* padded(rank) apart; each is set from the group of its diagonal on */
    double *y;    /* padded */
    double *coefficients, *squares; /* V y, and the squared length of each row */
    size_t *positions;              /* of the independent columns */
};

struct inverse moose__take_inverse(size_t rank, struct arena *arena);
void moose__invert_staircase(const struct staircase *stairs, const struct inverse *inverse);

/* Some rows of V, as columns, from element `from` on. */
struct panel moose__inverse_rows(const struct staircase *stairs, const struct inverse *inverse,
                                 size_t first, size_t end, size_t from);

#endif
