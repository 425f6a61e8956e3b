/* One fold's held-out residuals, from its own rows of Z. Any thread may call these. */
#ifndef MOOSE_SELECTION_DOWNDATE_H
#define MOOSE_SELECTION_DOWNDATE_H

#include "selection/losses.h"

/* What every fold shares. */
struct downdating {
    const struct validation *validation;
    const struct chain *chain;
    double least_pivot; /* below this share of the full fit's, a pivot has lost too many digits */
    struct losses *losses;
    double objective; /* the RSS, and the penalty */
    double least_objective;
    struct panel penalty; /* the full fit's, in whitened coordinates; no data without one */
};

/* A fold's sums, and the fit to the other rows that they give. It lies over one array. */
struct downdate {
    struct panel gram;      /* Z_f'Z_f; then the map from Z to the other rows' orthonormal basis */
    double *sums, *squares; /* of the columns before whitening, to standardise the penalty */
    double *effects;
    double *lost; /* the length of each column of the map that the other rows lack, or else 0 */
};

/* Of the spare columns that hold residuals, these follow the longest model's. */
enum {
    AFTER_WORK = 1,
    AFTER_REACH, /* set for a fold with a loss */
    AFTER_COUNT
};

moose_status moose__start_downdating(const struct validation *validation, struct losses *losses,
                                     struct arena *arena, struct downdating *downdating);

size_t moose__downdate_doubles(const struct chain *chain);
struct downdate moose__downdate_over(const struct chain *chain, double *data);

/* Adds the panel in hand to the sums, and returns its rows of Z. */
struct panel moose__add_to_downdate(const struct downdating *downdating,
                                    const struct reader *reader, const struct downdate *downdate);

/* Turns the sums into the fit, or marks the fold for a refit. `spare` is a square like the Gram. */
moose_status moose__solve_downdate(struct job job, const struct downdating *downdating, size_t fold,
                                   const struct downdate *downdate, const struct panel *spare);

/* Column j of `residuals` gets the held-out residuals of z's rows for each model's length j. */
void moose__apply_downdate(const struct downdating *downdating, size_t fold,
                           const struct downdate *downdate, const struct panel *z,
                           const struct panel *residuals);

/* For some rows of the panel in hand, of a fold with a loss: notes their reach, and makes NaN the
 * residuals of the models beyond it. */
void moose__erase_lost_rows(const struct downdating *downdating, const struct reader *reader,
                            size_t first, size_t count);

/* As moose__apply_downdate, but without a k-by-k matrix, for a small fold at rows `first` to
 * `first` + m of z. On entry `residuals` holds those of the full fit. `spare` has room for
 * padded(m) (m + 1) doubles. */
void moose__downdate_small(const struct downdating *downdating, size_t fold, const struct panel *z,
                           size_t first, const struct panel *residuals, double *spare);

/* The same for a row that is a fold, and the full model alone, whose leverage is known. Returns
 * false, having done nothing, if that is nearly 1. */
static inline bool downdate_row(const struct downdating *downdating, size_t fold, double leverage,
                                double *residual)
{
    if (!(1 - leverage > downdating->least_pivot)) {
        return false;
    }
    const double held_out = *residual / (1 - leverage);
    downdating->validation->refit[fold] =
        !(downdating->objective - *residual * held_out >= downdating->least_objective);
    *residual = held_out;
    return true;
}

/* Whether a pivot may be 0, given the squared length of its direction. Under a penalty none is. */
static inline bool may_be_lost(const struct downdating *downdating, double pivot, double squares)
{
    const struct basis *basis = &downdating->chain->basis;
    return !is_penalised(basis) && fabs(pivot) <= basis->leverage_tolerance * squares;
}

/* Shortens the reach of the rows that have a part in a lost direction of this length. */
static inline void lose_rows(const double *parts, size_t count, double length, size_t prefix,
                             double *reach)
{
    for (size_t i = 0; i < count; i++) {
        if (fabs(parts[i]) > LEAST_PART * length && reach[i] >= (double)prefix) {
            reach[i] = (double)prefix - 1;
        }
    }
}

/* The first of the two steps of cross-validation. It marks the folds that need the second. */
moose_status moose__downdate_folds(struct job job, const struct validation *validation,
                                   struct losses *losses);

#endif
