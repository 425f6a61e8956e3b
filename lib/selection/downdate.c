#include "selection/downdate.h"

#include "kernels/vectorised.h"
#include "linalg/cholesky.h"
#include "linalg/triangle.h"

#include <string.h>

/* With more columns than rows every leverage is near 1, and a digit less is accepted rather than a
 * refit for each fold. */
static const double WIDE_PIVOT_SHARE = 0.1;
/* If the other rows hold less of the RSS than this, the fold's outliers have swamped three digits
 * of every residual. */
static const double LEAST_OBJECTIVE_SHARE = 1e-6;

size_t moose__downdate_doubles(const struct chain *chain)
{
    const size_t cols = chain->basis.layout.cols;
    return panel_doubles(cols, cols) + 3 * padded(cols);
}

struct downdate moose__downdate_over(const struct chain *chain, double *data)
{
    const size_t cols = chain->basis.layout.cols;
    double *vectors = data + panel_doubles(cols, cols);
    return (struct downdate){panel_over(data, cols, cols), vectors, vectors + padded(cols),
                             vectors + 2 * padded(cols)};
}

/* The penalty's factor for each column once a fold's sums are taken away, or false if little is
 * left of a column's spread. */
static bool find_factors(const struct downdating *downdating, const struct downdate *fold,
                         double *factors)
{
    const struct fitter *fitter = downdating->validation->fitter;
    const struct moments *moments = &fitter->moments;
    const struct layout *layout = &moments->layout;
    const double one = moments->frame.scale[layout->constant];
    const double full_weight = column(&moments->gram, layout->constant)[layout->constant];
    const double weight = full_weight - fold->squares[layout->constant];
    bool sound = weight > downdating->least_pivot * full_weight;
    for (size_t j = layout->first; j < layout->size; j++) {
        double unit = moments->frame.scale[j];
        if (fitter->penalty.standardise) {
            const double full = column_squares(moments, j);
            double squares = full - fold->squares[j];
            if (layout->intercept) {
                const double sum = column(&moments->gram, j)[0] - fold->sums[j] * one;
                squares -= sum / weight * sum;
            }
            const bool kept = downdating->chain->basis.role[j] == ROLE_KEPT;
            sound &= !kept || squares > downdating->least_pivot * full;
            unit = kept ? sqrt(squares / weight) * one : 0;
        }
        factors[j] = sqrt(fitter->penalty.ridge) * unit;
    }
    return sound;
}

moose_status moose__start_downdating(const struct validation *validation, struct arena *arena,
                                     struct downdating *downdating)
{
    const struct basis *basis = &validation->chain->basis;
    const size_t outcome = basis->layout.outcome;
    const bool wide = validation->fitter->tally.counted <= basis->layout.size;
    *downdating = (struct downdating){.validation = validation,
                                      .chain = validation->chain,
                                      .least_pivot = least_pivot(validation->chain) *
                                                     (wide ? WIDE_PIVOT_SHARE : 1),
                                      .objective = validation->chain->outcome.rss};
    if (is_penalised(basis)) {
        downdating->penalty = take_panel(arena, basis->layout.cols, basis->layout.cols);
        TRY(moose__arena_status(arena));
        TRY(moose__add_own_penalty(&validation->fitter->penalty, &validation->fitter->moments,
                                   &basis->map, validation->chain->outcome.direction,
                                   &downdating->penalty));
        downdating->objective += column(&downdating->penalty, outcome)[outcome];
    }
    const bool perfect = sqrt(downdating->objective) <= validation->chain->outcome.rounding;
    downdating->least_objective =
        perfect ? -INFINITY : LEAST_OBJECTIVE_SHARE * downdating->objective;
    return MOOSE_OK;
}

struct panel moose__add_to_downdate(const struct downdating *downdating,
                                    const struct reader *reader, const struct downdate *downdate)
{
    const struct panel *values = &reader->values;
    for (size_t j = 0; downdating->validation->fitter->penalty.standardise && j < values->cols;
         j++) {
        const double *value = column(values, j);
        double sum = 0;
        double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
        for (size_t i = 0; i < values->rows; i++) {
            sum += reader->weight[i] * value[i];
            squares += reader->weight[i] * value[i] * value[i];
        }
        downdate->sums[j] += sum;
        downdate->squares[j] += squares;
    }
    const struct panel z = weighted_chain_rows(downdating->chain, reader);
    moose__add_gram(&z, &downdate->gram);
    return z;
}

struct judging {
    const struct downdating *downdating;
    bool sound;
};

static bool judge(void *context, const struct remainder *left)
{
    struct judging *judging = context;
    const struct downdating *downdating = judging->downdating;
    const struct basis *basis = &downdating->chain->basis;
    if (left->column == basis->layout.outcome) {
        judging->sound &= left->square >= downdating->least_objective;
    }
    if (basis->in_design[left->column] == 0) {
        return false;
    }
    const double length = dot(left->direction, left->direction, left->column + 1);
    judging->sound &= left->square > downdating->least_pivot * fmax(length, left->cancelled);
    return judging->sound;
}

/* c = C^-1 (effects - C's column for y), where C is the fold's map: y = (Z C) c + residual. */
static void find_effects(const struct chain *chain, const struct downdate *downdate)
{
    const struct layout *layout = &chain->basis.layout;
    const struct panel map = columns(&downdate->gram, 0, layout->size);
    for (size_t j = 0; j < layout->size; j++) {
        downdate->effects[j] = chain->effects[j] - column(&downdate->gram, layout->outcome)[j];
    }
    moose__solve_triangle(&map, NULL, downdate->effects);
}

moose_status moose__solve_downdate(struct job job, const struct downdating *downdating, size_t fold,
                                   const struct downdate *downdate, const struct panel *spare)
{
    const struct basis *basis = &downdating->chain->basis;
    const struct penalty *penalty = &downdating->validation->fitter->penalty;
    for (size_t j = 0; j < spare->cols; j++) {
        double *others = column(spare, j);
        for (size_t i = 0; i <= j; i++) {
            others[i] = -column(&downdate->gram, j)[i];
        }
        for (size_t i = 0; penalty->standardise && i <= j; i++) {
            others[i] -= column(&downdating->penalty, j)[i];
        }
        others[j] += j == basis->layout.outcome ? downdating->objective : basis->in_design[j];
    }
    struct judging judging = {downdating, true};
    if (penalty->standardise) {
        judging.sound = find_factors(downdating, downdate, downdate->effects);
        TRY(moose__add_penalty(penalty, &basis->layout, downdate->effects, &basis->map,
                               downdating->chain->outcome.direction, spare));
    }
    TRY(moose__cholesky(job, spare, judge, &judging, &downdate->gram));
    downdating->validation->refit[fold] = !judging.sound;
    if (downdating->chain->effects != NULL) {
        find_effects(downdating->chain, downdate);
    }
    return MOOSE_OK;
}

void moose__apply_downdate(const struct downdating *downdating, const struct downdate *downdate,
                           const struct panel *z, const struct panel *residuals)
{
    const struct chain *chain = downdating->chain;
    const size_t outcome = chain->basis.layout.outcome;
    if (chain->outline.lengths[0] < chain->basis.layout.size) {
        moose__apply_triangle(z, &downdate->gram);
    } else {
        const struct panel design = columns(z, 0, chain->basis.layout.size);
        moose__kernels()->add_combination(&design, column(&downdate->gram, outcome),
                                          column(z, outcome));
    }
    moose__prefix_residuals(chain, z, downdate->effects, residuals);
}

/* A small fold's symmetric matrix, and one vector. Each is padded to whole groups of rows, and what
 * the padding holds never reaches a result. */
struct small_fold {
    const struct downdating *downdating;
    size_t fold, first, size;
    const struct panel *z, *residuals;
    double *matrix, *vector;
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

/* Turns H_ff into (I - H_ff)^-1 by the sweep operator, and says whether every pivot was positive.
 */
static inline __attribute__((always_inline)) bool invert_rest(const struct small_fold *small)
{
    bool positive = true;
    for (size_t i = 0; i < small->size; i++) {
        double *row = small->matrix + i * padded(small->size);
        const double pivot = 1 - row[i];
        positive &= pivot > 0;
        memcpy(small->vector, row, padded(small->size) * sizeof(double));
        add_square(small, small->vector, 1 / pivot);
        row[i] += 1;
    }
    return positive;
}

/* The held-out residuals are (I - H_ff)^-1 e_f. Each column z of the design adds z z' to H_ff, so
 * after the first model the inverse follows by Sherman and Morrison's formula. */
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
    bool sound = invert_rest(small);
    double removed = 0; /* from the objective */
    for (size_t model = 0; model < chain->outline.models; model++) {
        if (model > 0 && chain->outline.lengths[model] == j) {
            continue;
        }
        for (; j < chain->outline.lengths[model]; j++) {
            if (chain->basis.in_design[j] != 0) {
                const double pivot = 1 - apply_matrix(small, column(small->z, j) + small->first);
                sound &= pivot > 0;
                add_square(small, small->vector, 1 / pivot);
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
                                        spare + size * padded(size)});
}
