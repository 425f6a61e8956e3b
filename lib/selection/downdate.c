#include "selection/downdate.h"

#include "kernels/kernels.h"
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
    return panel_doubles(cols, cols) + 4 * padded(cols);
}

struct downdate moose__downdate_over(const struct chain *chain, double *data)
{
    const size_t cols = chain->basis.layout.cols;
    double *vectors = data + panel_doubles(cols, cols);
    return (struct downdate){panel_over(data, cols, cols), vectors, vectors + padded(cols),
                             vectors + 2 * padded(cols), vectors + 3 * padded(cols)};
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

moose_status moose__start_downdating(const struct validation *validation, struct losses *losses,
                                     struct arena *arena, struct downdating *downdating)
{
    const struct basis *basis = &validation->chain->basis;
    const size_t outcome = basis->layout.outcome;
    const bool wide = validation->fitter->tally.counted <= basis->layout.size;
    *downdating = (struct downdating){.validation = validation,
                                      .chain = validation->chain,
                                      .least_pivot = least_pivot(validation->chain) *
                                                     (wide ? WIDE_PIVOT_SHARE : 1),
                                      .losses = losses,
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
    size_t fold;
    double *lost;
    bool sound;
};

static bool assume_loss(const struct judging *judging, const struct remainder *left, double length)
{
    double *direction =
        moose__assume_loss(judging->downdating->losses, judging->fold, left->column + 1);
    for (size_t i = 0; direction != NULL && i <= left->column; i++) {
        direction[i] = left->direction[i] / length;
    }
    judging->lost[left->column] = length;
    return direction != NULL;
}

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
    if (judging->sound && may_be_lost(downdating, left->square, length)) {
        judging->sound = assume_loss(judging, left, sqrt(length));
        return false;
    }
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

/* An outlier that a lost direction fits exactly is in no RSS of the longest model, but the shorter
 * ones' residuals are summed through it. */
static bool hides_outlier(const struct downdating *downdating, const struct downdate *downdate)
{
    double lost = 0;
    double rest = downdating->objective;
    for (size_t j = 0; j < downdating->chain->basis.layout.size; j++) {
        *(downdate->lost[j] > 0 ? &lost : &rest) += downdate->effects[j] * downdate->effects[j];
    }
    return LEAST_OBJECTIVE_SHARE * lost > rest;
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
    struct judging judging = {downdating, fold, downdate->lost, true};
    if (penalty->standardise) {
        judging.sound = find_factors(downdating, downdate, downdate->effects);
        TRY(moose__add_penalty(penalty, &basis->layout, downdate->effects, &basis->map,
                               downdating->chain->outcome.direction, spare));
    }
    TRY(moose__cholesky(job, spare, judge, &judging, &downdate->gram));
    if (downdating->chain->effects != NULL) {
        find_effects(downdating->chain, downdate);
        judging.sound &= !hides_outlier(downdating, downdate);
    }
    downdating->validation->refit[fold] = !judging.sound;
    return MOOSE_OK;
}

static void find_lost_rows(const struct downdate *downdate, const struct panel *z, size_t size,
                           const struct panel *residuals)
{
    double *parts = column(residuals, size + AFTER_WORK);
    double *reach = column(residuals, size + AFTER_REACH);
    for (size_t i = 0; i < z->rows; i++) {
        reach[i] = (double)size;
    }
    for (size_t j = 0; j < size; j++) {
        if (downdate->lost[j] > 0) {
            const struct panel prefix = columns(z, 0, j + 1);
            memset(parts, 0, padded(z->rows) * sizeof(double));
            moose__kernels()->add_combination(&prefix, column(&downdate->gram, j), parts);
            lose_rows(parts, z->rows, downdate->lost[j], j + 1, reach);
        }
    }
}

void moose__apply_downdate(const struct downdating *downdating, size_t fold,
                           const struct downdate *downdate, const struct panel *z,
                           const struct panel *residuals)
{
    const struct chain *chain = downdating->chain;
    const size_t outcome = chain->basis.layout.outcome;
    if (downdating->losses->states[fold] == LOSS_ASSUMED) {
        find_lost_rows(downdate, z, chain->basis.layout.size, residuals);
    }
    if (chain->outline.lengths[0] < chain->basis.layout.size) {
        moose__apply_triangle(z, &downdate->gram);
    } else {
        const struct panel design = columns(z, 0, chain->basis.layout.size);
        moose__kernels()->add_combination(&design, column(&downdate->gram, outcome),
                                          column(z, outcome));
    }
    moose__prefix_residuals(chain, z, downdate->effects, residuals);
}

void moose__erase_lost_rows(const struct downdating *downdating, const struct reader *reader,
                            size_t first, size_t count)
{
    const struct validation *validation = downdating->validation;
    const struct outline *outline = &validation->chain->outline;
    const double *reach =
        column(&reader->spare, validation->chain->basis.layout.size + AFTER_REACH);
    for (size_t i = first; i < first + count; i++) {
        const size_t row = reader->sample.index[reader->first + i];
        downdating->losses->reach[row] = reach[i];
        if (validation->rows.reach != NULL) {
            validation->rows.reach[row] = reach[i];
        }
        for (size_t model = outline->models;
             model-- > 0 && (double)outline->lengths[model] > reach[i];) {
            column(&reader->spare, outline->lengths[model])[i] = NAN;
        }
    }
}
