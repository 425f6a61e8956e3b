#include "selection/chain.h"

#include "linear/new_rows.h"

#include <float.h>
#include <string.h>

/* U T = I, column by column, for the rows of U that belong to the design's kept columns. Where T
 * needs twofold arithmetic, so does its inverse. */
static void invert_column(const struct basis *basis, size_t j, size_t rank,
                          const struct panel *high, const struct panel *low)
{
    const double *map = column(&basis->map, j);
    const double *map_low = basis->twofold[j] ? column(&basis->map_low, j) : NULL;
    const struct panel earlier = {
        .data = high->data, .rows = rank, .cols = j, .stride = high->stride};
    double *out = column(high, j);
    if (!basis->any_twofold) {
        moose__kernels()->add_combination(&earlier, map, out);
        out[rank] -= basis->in_design[j];
        for (size_t i = 0; i <= rank; i++) {
            out[i] /= -map[j];
        }
        return;
    }
    double *out_low = column(low, j);
    moose__kernels()->combine_twofold(&earlier, low, map, map_low, out, out_low);
    out[rank] -= basis->in_design[j];
    const struct twofold diagonal = {map[j], map_low ? map_low[j] : 0};
    for (size_t i = 0; i <= rank; i++) {
        const struct twofold sum = {out[i], out_low[i]};
        out[i] /= -map[j];
        out_low[i] =
            twofold_value(twofold_add_product(sum, diagonal, (struct twofold){out[i], 0})) /
            -map[j];
    }
}

moose_status moose__factor_init(struct factor *factor, const struct fitter *fitter,
                                struct arena *arena)
{
    const struct basis *basis = &fitter->fit->model.basis;
    const size_t rows = basis->rank;
    const size_t cols = basis->layout.outcome;
    *factor = (struct factor){rows, cols, TAKE_UNSET(arena, double, rows *(cols + 1)), basis->rss,
                              TAKE(arena, double, cols)};
    TRY(moose__arena_status(arena));
    struct arena temporary = {0};
    const struct panel high = take_panel(&temporary, rows + 1, cols + 1);
    const struct panel low = take_panel(&temporary, rows + 1, basis->any_twofold ? cols + 1 : 0);
    const moose_status status = moose__arena_status(&temporary);
    for (size_t j = 0, rank = 0; j <= cols && status == MOOSE_OK; j++) {
        double *entries = factor->entries + j * rows;
        invert_column(basis, j, rank, &high, &low);
        memcpy(entries, column(&high, j), rows * sizeof(double));
        rank += basis->in_design[j] != 0;
        if (j < cols && j != basis->layout.constant) {
            /* The data's rounding, and that of the reflections to come. */
            const double noise = ROUNDING * moose__uncentred_norm(&fitter->moments, j) +
                                 DBL_EPSILON * (double)rows * sqrt(dot(entries, entries, rows));
            factor->noise[j] = basis->in_design[j] != 0 ? noise : fmax(noise, basis->slack[j]);
        }
    }
    moose__arena_free(&temporary);
    return status;
}

/* Column j of the map: column j of the chain, less its regression on the kept ones before it. */
static void add_direction(struct chain *chain, const struct elimination *elimination, size_t j)
{
    double *direction = column(&chain->basis.map, j);
    moose__regress(elimination, j, elimination->rank, elimination->scratch);
    for (size_t i = 0, kept = 0; i < j; i++) {
        direction[i] = chain->basis.role[i] == ROLE_KEPT ? -elimination->scratch[kept++] : 0;
    }
    direction[j] = 1;
}

static void eliminate_chain(struct chain *chain, struct elimination *elimination)
{
    const struct factor *factor = elimination->factor;
    struct basis *basis = &chain->basis;
    const size_t outcome = basis->layout.outcome;
    memcpy(elimination->columns, chain->sources, outcome * sizeof(size_t));
    moose__start_elimination(elimination, outcome);
    double worst = 1; /* the most that cancels in a column of Z */
    for (size_t j = 0; j < outcome; j++) {
        const size_t rank = elimination->rank;
        double *direction = column(&basis->map, j);
        add_direction(chain, elimination, j);
        for (size_t i = 0; i <= j; i++) {
            basis->slack[j] += fabs(direction[i]) * factor->noise[chain->sources[i]];
        }
        if (!moose__eliminate(elimination, j)) {
            basis->role[j] = ROLE_DEPENDENT;
            continue;
        }
        const double *triangle = elimination_column(elimination, rank);
        chain->effects[j] = elimination_column(elimination, outcome)[rank];
        worst = fmax(worst, sqrt(dot(triangle, triangle, rank)) / fabs(triangle[rank]));
        for (size_t i = 0; i <= j; i++) {
            direction[i] /= triangle[rank];
        }
    }
    add_direction(chain, elimination, outcome);
    basis->role[outcome] = ROLE_OUTCOME;
    basis->rss = moose__prefix_rss(elimination, elimination->rank);
    basis->slack[outcome] = chain->full->slack[chain->full->layout.outcome];
    basis->leverage_tolerance = fmin(0.01, chain->full->leverage_tolerance + ROUNDING * worst);
}

static moose_status reorder(struct chain *chain, const struct factor *factor, struct arena *arena)
{
    const struct layout *full = &chain->full->layout;
    const struct layout layout = layout_of(chain->outline.size, full->intercept);
    moose__basis_init(&chain->basis, &layout, false, arena);
    chain->sources = TAKE(arena, size_t, layout.cols);
    chain->effects = TAKE(arena, double, layout.outcome);
    struct elimination elimination = moose__elimination(factor, layout.outcome, arena);
    TRY(moose__arena_status(arena));

    chain->sources[layout.constant] = full->constant;
    chain->sources[layout.outcome] = full->outcome;
    for (size_t j = 0; j < layout.predictors; j++) {
        chain->sources[layout.first + j] = full->first + chain->outline.order[j];
    }
    for (size_t j = 0; j < layout.cols; j++) {
        chain->basis.frame.centre[j] = chain->full->frame.centre[chain->sources[j]];
        chain->basis.frame.scale[j] = chain->full->frame.scale[chain->sources[j]];
    }
    eliminate_chain(chain, &elimination);
    return moose__index_basis(&chain->basis, arena);
}

moose_status moose__chain_init(struct chain *chain, const struct outline *outline,
                               const struct fitter *fitter, const struct factor *factor,
                               struct arena *arena)
{
    const moose_model *model = &fitter->fit->model;
    const struct basis *full = &model->basis;
    *chain = (struct chain){.outline = *outline, .model = model, .full = full, .basis = *full};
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
        chain->effects[j] = full->in_design[j] != 0 ? *y++ : 0;
    }
    return MOOSE_OK;
}

struct sweep moose__chain_sweep(const struct chain *chain, const struct sample *sample,
                                size_t spare)
{
    const size_t gathered = chain->sources ? round_up(chain->basis.layout.cols, COLUMN_GROUP) : 0;
    return (struct sweep){.sample = sample,
                          .layout = &chain->full->layout,
                          .keep_raw = chain->basis.any_twofold,
                          .spare_columns = round_up(spare, COLUMN_GROUP) + gathered,
                          .products = 1};
}

struct panel moose__chain_rows(const struct chain *chain, const struct reader *reader)
{
    struct panel z = reader->values;
    if (chain->sources == NULL) {
        moose__whiten(&chain->basis, reader);
    } else {
        const size_t cols = chain->basis.layout.cols;
        z = columns(&reader->spare, reader->spare.cols - round_up(cols, COLUMN_GROUP), cols);
        for (size_t j = 0; j < cols; j++) {
            memcpy(column(&z, j), column(&reader->values, chain->sources[j]),
                   padded(z.rows) * sizeof(double));
        }
        moose__apply_triangle(&z, &chain->basis.map);
    }
    if (reader->sample.weights != NULL) {
        moose__kernels()->scale_rows(&z, reader->root);
    }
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
    const size_t width = chain->basis.layout.outcome;
    memcpy(column(out, width), column(z, width), padded(z->rows) * sizeof(double));
    sum_suffixes(&(struct suffixes){z, out, effects, chain->outline.lengths[0], width});
}

/* The test is moose__is_estimable's, for weighted rows and for each prefix. */
bool moose__find_inestimable(const struct chain *chain, const struct panel *z, const double *root,
                             double *squares, double *first)
{
    const struct basis *basis = &chain->basis;
    const size_t width = basis->layout.outcome;
    const struct panel design = columns(z, 0, width + 1);
    moose__kernels()->row_products(&design, &design, NULL, squares);
    const bool finite = moose__all_finite(squares, z->rows);
    for (size_t i = 0; i < padded(z->rows); i++) {
        first[i] = (double)width;
        squares[i] = 0;
    }
    for (size_t j = 0; j < width && basis->rank < width; j++) {
        const double *values = column(z, j);
        for (size_t i = 0; i < z->rows; i++) {
            if (basis->in_design[j] != 0) {
                squares[i] += values[i] * values[i];
            } else if (fabs(values[i]) >
                       basis->slack[j] * estimable_reach(chain->model, root[i], squares[i])) {
                first[i] = at_most(first[i], (double)j);
            }
        }
    }
    return finite;
}
