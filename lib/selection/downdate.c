#include "selection/downdate.h"

#include "numeric/cholesky.h"
#include "numeric/kernels.h"

#include <string.h>

/* Pivots this many times the basis's tolerance keep ten digits. With more columns than rows every
 * leverage is near 1, and a digit less is accepted rather than a refit for each fold. */
static const double PIVOT_TOLERANCES = 1e8;
static const double WIDE_PIVOT_TOLERANCES = 1e7;
static const double MAX_LEAST_PIVOT = 0.01;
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
    for (size_t j = layout->first; j < layout->outcome; j++) {
        double unit = moments->frame.scale[j];
        if (fitter->penalty.standardise) {
            const double norm = moose__uncentred_norm(moments, j);
            const double full = layout->intercept ? column(&moments->gram, j)[j] : norm * norm;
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
    const bool wide = validation->fitter->tally.counted <= outcome;
    const double tolerances = wide ? WIDE_PIVOT_TOLERANCES : PIVOT_TOLERANCES;
    *downdating = (struct downdating){
        .validation = validation,
        .chain = validation->chain,
        .least_pivot = fmin(MAX_LEAST_PIVOT, tolerances * basis->leverage_tolerance),
        .objective = basis->rss};
    if (is_penalised(basis)) {
        double *zeros = TAKE(arena, double, moose__downdate_doubles(validation->chain));
        TRY(moose__arena_status(arena));
        const struct downdate none = moose__downdate_over(validation->chain, zeros);
        (void)find_factors(downdating, &none, none.effects);
        TRY(moose__add_penalty(&validation->fitter->penalty, &basis->layout, none.effects,
                               &basis->map, &none.gram));
        downdating->penalty = none.gram;
        downdating->objective += column(&none.gram, outcome)[outcome];
    }
    const bool perfect = sqrt(downdating->objective) <= basis->slack[outcome];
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
    const struct panel z = moose__chain_rows(downdating->chain, reader);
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
    const size_t outcome = chain->basis.layout.outcome;
    double *effects = downdate->effects;
    for (size_t j = 0; j < outcome; j++) {
        effects[j] = chain->effects[j] - column(&downdate->gram, outcome)[j];
    }
    for (size_t j = outcome; j-- > 0;) {
        const double *map = column(&downdate->gram, j);
        const double effect = effects[j] /= map[j];
        for (size_t i = 0; i < j; i++) {
            effects[i] -= effect * map[i];
        }
    }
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
        TRY(moose__add_penalty(penalty, &basis->layout, downdate->effects, &basis->map, spare));
    }
    TRY(moose__orthogonalise(job, spare, judge, &judging, &downdate->gram));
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
    if (chain->outline.lengths[0] < outcome) {
        moose__apply_triangle(z, &downdate->gram);
    } else {
        const struct panel design = columns(z, 0, outcome);
        moose__kernels()->add_combination(&design, column(&downdate->gram, outcome),
                                          column(z, outcome));
    }
    moose__prefix_residuals(chain, z, downdate->effects, residuals);
}

static void multiply_square(const double *matrix, const double *vector, size_t size,
                            double *restrict out)
{
    for (size_t i = 0; i < size; i++) {
        out[i] = dot(matrix + i * size, vector, size);
    }
}

/* The held-out residuals are (I - H_ff)^-1 e_f. Each column z of the design adds z z' to H_ff, so
 * the inverse follows by Sherman and Morrison's formula. */
void moose__downdate_small(const struct downdating *downdating, size_t fold, const struct panel *z,
                           size_t first, const struct panel *residuals, double *spare)
{
    const struct chain *chain = downdating->chain;
    const size_t size = group_size(downdating->validation->folds, fold);
    double *restrict inverse = spare;
    double *restrict product = spare + size * size;
    memset(inverse, 0, size * size * sizeof(double));
    for (size_t i = 0; i < size; i++) {
        inverse[i * size + i] = 1;
    }
    bool sound = true;
    double removed = 0; /* from the objective */
    for (size_t model = 0, j = 0; model < chain->outline.models; model++) {
        if (model > 0 && chain->outline.lengths[model] == j) {
            continue;
        }
        for (; j < chain->outline.lengths[model]; j++) {
            const double *values = column(z, j) + first;
            if (chain->basis.in_design[j] == 0) {
                continue;
            }
            multiply_square(inverse, values, size, product);
            const double pivot = 1 - dot(values, product, size);
            sound &= pivot > 0;
            const double reciprocal = 1 / pivot;
            for (size_t i = 0; i < size; i++) {
                const double multiple = product[i] * reciprocal;
                for (size_t l = 0; l < size; l++) {
                    inverse[i * size + l] += multiple * product[l];
                }
            }
        }
        double *residual = column(residuals, j) + first;
        multiply_square(inverse, residual, size, product);
        removed = dot(residual, product, size);
        memcpy(residual, product, size * sizeof(double));
    }
    for (size_t i = 0; i < size; i++) {
        sound &= inverse[i * size + i] * downdating->least_pivot < 1;
    }
    downdating->validation->refit[fold] =
        !(sound && downdating->objective - removed >= downdating->least_objective);
}
