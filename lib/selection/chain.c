#include "selection/chain.h"

#include "base/watch.h"
#include "kernels/vectorised.h"
#include "linalg/triangle.h"
#include "linear/new_rows.h"

#include <string.h>

/* The factor is the inverse of the map. */
moose_status moose__factor_init(struct factor *factor, const struct fitter *fitter,
                                struct arena *arena)
{
    const moose_model *model = &fitter->fit->model;
    const struct basis *basis = &model->basis;
    const size_t rows = basis->rank;
    const size_t cols = basis->layout.size;
    *factor = (struct factor){rows, cols, TAKE_UNSET(arena, double, rows *(cols + 1)),
                              model->outcome.rss, TAKE(arena, double, cols)};
    SCRATCH(scratch);
    const struct panel design = columns(&basis->map, 0, cols);
    const struct panel inverse = take_panel(scratch, rows + 1, cols);
    const struct panel low = take_panel(scratch, rows + 1, basis->map_low.data ? cols : 0);
    double *effects = TAKE(scratch, double, cols);
    TRY(moose__arena_status(arena));
    TRY(moose__arena_status(scratch));
    moose__invert_triangle(&design, &basis->map_low, basis->in_design, &inverse, &low);
    TRY(moose__find_effects(basis, &model->outcome, effects));
    double *y = factor->entries + cols * rows;
    for (size_t j = 0; j < cols; j++) {
        const double *entries =
            memcpy(factor->entries + j * rows, column(&inverse, j), rows * sizeof(double));
        if (basis->in_design[j] != 0) {
            *y++ = effects[j];
        }
        if (j != basis->layout.constant) {
            /* The data's rounding, and that of the reflections to come. */
            const double noise = ROUNDING * moose__uncentred_norm(&fitter->moments, j) +
                                 DBL_EPSILON * (double)rows * sqrt(dot(entries, entries, rows));
            factor->noise[j] = basis->in_design[j] != 0 ? noise : fmax(noise, basis->rounding[j]);
        }
    }
    return MOOSE_OK;
}

/* Column j of the chain, less its regression on the kept ones before it. */
static void subtract_regression(const struct chain *chain, const struct elimination *elimination,
                                size_t j, double *direction)
{
    moose__regress(elimination, j, elimination->rank, elimination->scratch);
    for (size_t i = 0, kept = 0; i < j; i++) {
        direction[i] = chain->basis.role[i] == ROLE_KEPT ? -elimination->scratch[kept++] : 0;
    }
}

static void eliminate_chain(struct chain *chain, struct elimination *elimination)
{
    struct basis *basis = &chain->basis;
    const size_t size = basis->layout.size;
    memcpy(elimination->columns, chain->sources, size * sizeof(size_t));
    moose__start_elimination(elimination, size);
    double worst = 1; /* the most that cancels in a column of Z */
    const double flops = FLOPS_PER_STEP * (double)(size * elimination->factor->rows) / 4;
    for (size_t j = 0; j < size && moose__carry_on(flops); j++) {
        const size_t rank = elimination->rank;
        double *direction = column(&basis->map, j);
        subtract_regression(chain, elimination, j, direction);
        direction[j] = 1;
        for (size_t i = 0; i <= j; i++) {
            basis->rounding[j] +=
                fabs(direction[i]) * elimination->factor->noise[chain->sources[i]];
        }
        if (!moose__eliminate(elimination, j)) {
            basis->role[j] = ROLE_DEPENDENT;
            continue;
        }
        const double *triangle = elimination_column(elimination, rank);
        chain->effects[j] = elimination_column(elimination, size)[rank];
        worst = fmax(worst, sqrt(dot(triangle, triangle, rank)) / fabs(triangle[rank]));
        for (size_t i = 0; i <= j; i++) {
            direction[i] /= triangle[rank];
        }
    }
    subtract_regression(chain, elimination, size, chain->outcome.direction);
    chain->outcome.direction[basis->layout.outcome] = 1;
    chain->outcome.rss = moose__prefix_rss(elimination, elimination->rank);
    basis->leverage_tolerance =
        fmin(MAX_LEVERAGE_TOLERANCE, chain->model->basis.leverage_tolerance + ROUNDING * worst);
}

static moose_status reorder(struct chain *chain, const struct factor *factor, struct arena *arena)
{
    const struct outcome *outcome = &chain->model->outcome;
    const struct layout *full = &chain->model->basis.layout;
    const struct layout layout = layout_of(chain->outline.size, full->intercept);
    moose__basis_init(&chain->basis, &layout, false, arena);
    moose__outcome_init(&chain->outcome, &layout, arena);
    chain->sources = TAKE(arena, size_t, layout.cols);
    chain->effects = TAKE(arena, double, layout.size);
    struct elimination elimination = moose__elimination(factor, layout.size, arena);
    TRY(moose__arena_status(arena));

    chain->sources[layout.constant] = full->constant;
    chain->sources[layout.outcome] = full->outcome;
    for (size_t j = 0; j < layout.predictors; j++) {
        chain->sources[layout.first + j] = full->first + chain->outline.order[j];
    }
    for (size_t j = 0; j < layout.cols; j++) {
        chain->outcome.frame.centre[j] = outcome->frame.centre[chain->sources[j]];
        chain->outcome.frame.scale[j] = outcome->frame.scale[chain->sources[j]];
    }
    chain->basis.frame = chain->outcome.frame;
    chain->outcome.unit = outcome->unit;
    chain->outcome.rounding = outcome->rounding;
    eliminate_chain(chain, &elimination);
    return moose__index_basis(&chain->basis, arena);
}

moose_status moose__chain_init(struct chain *chain, const struct outline *outline,
                               const struct fitter *fitter, const struct factor *factor,
                               struct arena *arena)
{
    const moose_model *model = &fitter->fit->model;
    *chain = (struct chain){*outline, model, model->basis, model->outcome, NULL, NULL};
    if (factor == NULL) {
        return MOOSE_OK;
    }
    if (outline->order != NULL) {
        return reorder(chain, factor, arena);
    }
    chain->effects = TAKE(arena, double, factor->cols);
    TRY(moose__arena_status(arena));
    const double *y = factor->entries + factor->cols * factor->rows;
    for (size_t j = 0; j < factor->cols; j++) {
        chain->effects[j] = model->basis.in_design[j] != 0 ? *y++ : 0;
    }
    return MOOSE_OK;
}

struct sweep moose__chain_sweep(const struct chain *chain, const struct sample *sample,
                                size_t spare)
{
    const size_t gathered = chain->sources ? round_up(chain->basis.layout.cols, COLUMN_GROUP) : 0;
    return (struct sweep){.sample = sample,
                          .layout = &chain->model->basis.layout,
                          .keep_raw = chain->basis.any_twofold || chain->outcome.twofold,
                          .spare_columns = round_up(spare, COLUMN_GROUP) + gathered,
                          .products = 2};
}

struct panel moose__whiten_chain(const struct chain *chain, const struct reader *reader)
{
    if (chain->sources == NULL) {
        moose__whiten(&chain->basis, &chain->outcome, reader);
        return reader->values;
    }
    const size_t cols = chain->basis.layout.cols;
    const struct panel z =
        columns(&reader->spare, reader->spare.cols - round_up(cols, COLUMN_GROUP), cols);
    for (size_t j = 0; j < cols; j++) {
        memcpy(column(&z, j), column(&reader->values, chain->sources[j]),
               padded(z.rows) * sizeof(double));
    }
    moose__apply_bordered(&z, &chain->basis.map, chain->outcome.direction);
    return z;
}

struct suffixes {
    const struct panel *z, *out;
    const double *effects;
    size_t shortest, width;
};

VECTORISED(sum_suffixes, const struct suffixes *, suffixes)
{
    const size_t rows = padded(suffixes->z->rows);
    for (size_t j = suffixes->width; j-- > suffixes->shortest;) {
        const double *z = column(suffixes->z, j);
        const double *longer = column(suffixes->out, j + 1);
        double *out = column(suffixes->out, j);
        const double effect = suffixes->effects[j];
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            out[i] = longer[i] + effect * z[i];
        }
    }
}

void moose__prefix_residuals(const struct chain *chain, const struct panel *z,
                             const double *effects, const struct panel *out)
{
    const struct layout *layout = &chain->basis.layout;
    memcpy(column(out, layout->size), column(z, layout->outcome), padded(z->rows) * sizeof(double));
    sum_suffixes(&(struct suffixes){z, out, effects, chain->outline.lengths[0], layout->size});
}

/* The test is moose__is_estimable's, for each prefix. */
bool moose__find_reach(const struct chain *chain, const struct panel *z, const double *weight,
                       double *squares, double *reach)
{
    const struct basis *basis = &chain->basis;
    const size_t size = basis->layout.size;
    moose__kernels()->row_products(z, z, NULL, squares);
    for (size_t i = 0; i < padded(z->rows); i++) {
        squares[i] = weight[i] > 0 ? weight[i] * squares[i] : 0;
        reach[i] = (double)size;
    }
    const bool finite = moose__all_finite(squares, z->rows);
    memset(squares, 0, padded(z->rows) * sizeof(double));
    for (size_t j = 0; j < size && basis->rank < size; j++) {
        add_leverage(chain, z, j, j + 1, squares);
        for (size_t i = 0; basis->in_design[j] == 0 && i < z->rows; i++) {
            if (fabs(column(z, j)[i]) >
                basis->rounding[j] * estimable_margin(chain->model, squares[i])) {
                reach[i] = at_most(reach[i], (double)j);
            }
        }
    }
    return finite;
}
