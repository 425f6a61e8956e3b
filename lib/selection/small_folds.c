/* Downdating a fold among its own rows, where they are fewer than the columns. */
#include "selection/downdate.h"

#include "kernels/vectorised.h"

#include <string.h>

/* A small fold's symmetric matrix, and one vector. Each is padded to whole groups of rows, and what
 * the padding holds never reaches a result. */
struct small_fold {
    const struct downdating *downdating;
    size_t fold, first, size;
    const struct panel *z, *residuals;
    double *matrix, *vector;
    bool *lossy; /* whether its reach has been set */
};

static inline __attribute__((always_inline)) void
add_multiple(const double *restrict from, double multiple, size_t size, double *restrict to)
{
    for (size_t group = 0; group < size; group += ROW_GROUP) {
#pragma omp simd
        for (size_t i = 0; i < ROW_GROUP; i++) {
            to[group + i] += multiple * from[group + i];
        }
    }
}

/* matrix += scale v v' */
static inline __attribute__((always_inline)) void add_square(const struct small_fold *small,
                                                             const double *v, double scale)
{
    for (size_t i = 0; i < small->size; i++) {
        add_multiple(v, scale * v[i], small->size, small->matrix + i * padded(small->size));
    }
}

/* vector = matrix v. Returns v' matrix v. */
static inline __attribute__((always_inline)) double apply_matrix(const struct small_fold *small,
                                                                 const double *v)
{
    memset(small->vector, 0, padded(small->size) * sizeof(double));
    for (size_t i = 0; i < small->size; i++) {
        add_multiple(small->matrix + i * padded(small->size), v[i], small->size, small->vector);
    }
    return dot(v, small->vector, small->size);
}

/* For a pivot that is not sound, and a vector that I - H_ff of this prefix then takes to 0. The
 * direction is Z_f' times that, and its parts in the rows are that again. */
static bool assume_loss(const struct small_fold *small, double pivot, size_t prefix)
{
    const struct downdating *downdating = small->downdating;
    const struct basis *basis = &downdating->chain->basis;
    const double squares = dot(small->vector, small->vector, small->size);
    double *reach = column(small->residuals, basis->layout.size + AFTER_REACH) + small->first;
    for (size_t i = 0; i < small->size && !*small->lossy; i++) {
        reach[i] = (double)basis->layout.size;
    }
    *small->lossy = true;
    double *direction = may_be_lost(downdating, pivot, squares)
                            ? moose__assume_loss(downdating->losses, small->fold, prefix)
                            : NULL;
    for (size_t j = 0; direction != NULL && j < prefix; j++) {
        direction[j] = basis->in_design[j] / sqrt(squares) *
                       dot(column(small->z, j) + small->first, small->vector, small->size);
    }
    lose_rows(small->vector, small->size, sqrt(squares), prefix, reach);
    return direction != NULL;
}

/* Turns H_ff into (I - H_ff)^-1 by the sweep operator, and says whether every pivot was sound. A
 * row without a pivot gets zeros, which makes that a generalised inverse. */
static inline __attribute__((always_inline)) bool invert_rest(const struct small_fold *small,
                                                              size_t prefix)
{
    const size_t stride = padded(small->size);
    for (size_t i = 0; i < small->size; i++) {
        double *row = small->matrix + i * stride;
        const double pivot = 1 - row[i];
        memcpy(small->vector, row, stride * sizeof(double));
        if (pivot > small->downdating->least_pivot) {
            add_square(small, small->vector, 1 / pivot);
            row[i] += 1;
            continue;
        }
        if (!assume_loss(small, pivot, prefix)) {
            return false;
        }
        for (size_t l = 0; l < small->size; l++) {
            row[l] = small->matrix[l * stride + i] = 0;
        }
    }
    return true;
}

/* The held-out residuals are (I - H_ff)^-1 e_f. Each column z of the design adds z z' to H_ff, so
 * after the first model the inverse follows by Sherman and Morrison's formula. If z makes
 * I - H_ff singular, the old inverse is a generalised one of the new. */
VECTORISED(downdate_small, const struct small_fold *, small)
{
    const struct downdating *downdating = small->downdating;
    const struct chain *chain = downdating->chain;
    memset(small->matrix, 0, small->size * padded(small->size) * sizeof(double));
    size_t j = 0;
    for (; j < chain->outline.lengths[0]; j++) {
        if (chain->basis.in_design[j] != 0) {
            add_square(small, column(small->z, j) + small->first, 1);
        }
    }
    bool sound = invert_rest(small, j);
    double removed = 0; /* from the objective */
    for (size_t model = 0; model < chain->outline.models && sound; model++) {
        if (model > 0 && chain->outline.lengths[model] == j) {
            continue;
        }
        for (; j < chain->outline.lengths[model]; j++) {
            if (chain->basis.in_design[j] != 0) {
                const double pivot = 1 - apply_matrix(small, column(small->z, j) + small->first);
                if (pivot > downdating->least_pivot) {
                    add_square(small, small->vector, 1 / pivot);
                } else {
                    sound = sound && assume_loss(small, pivot, j + 1);
                }
            }
        }
        double *residual = column(small->residuals, j) + small->first;
        removed = apply_matrix(small, residual);
        memcpy(residual, small->vector, small->size * sizeof(double));
    }
    for (size_t i = 0; i < small->size; i++) {
        sound &= small->matrix[i * padded(small->size) + i] * downdating->least_pivot < 1;
    }
    downdating->validation->refit[small->fold] =
        !(sound && downdating->objective - removed >= downdating->least_objective);
}

void moose__downdate_small(const struct downdating *downdating, size_t fold, const struct panel *z,
                           size_t first, const struct panel *residuals, double *spare)
{
    const size_t size = group_size(downdating->validation->folds, fold);
    downdate_small(&(struct small_fold){downdating, fold, first, size, z, residuals, spare,
                                        spare + size * padded(size), &(bool){false}});
}
