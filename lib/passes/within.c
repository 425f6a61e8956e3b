#include "passes/within.h"

#include "kernels/vectorised.h"
#include "passes/whiten.h"

#include <string.h>

/* Spare columns. */
enum {
    SHARES,
    FACTORS,
    INDEX,
    SPARE_COLUMNS
};

struct pass {
    const struct basis *basis;
    const struct outcome *outcome;
    const struct frame *frame;
    const struct within *within;
    struct panel merging; /* room for a panel of a block's means, and the spare columns */
};

struct sharing {
    const double *weight;
    double *shares, *factors; /* the second holds each group's weight before the row */
    size_t rows;
};

VECTORISED(find_shares, const struct sharing *, sharing)
{
    const struct sharing s = *sharing;
#pragma omp simd
    for (size_t i = 0; i < padded(s.rows); i++) {
        const double share = s.weight[i] / (s.weight[i] + s.factors[i]);
        s.shares[i] = s.weight[i] > 0 ? share : 0;
        s.factors[i] = sqrt(s.shares[i] * s.factors[i]);
    }
}

/* The rows' groups are in the spare index. Those of weight 0 may hold NaN, and go to none. */
static void add_rows(const struct panel *rows, const double *weight, const struct panel *spare,
                     const struct group_table *means, const struct panel *gram)
{
    size_t *index = (size_t *)column(spare, INDEX);
    double *totals = table_weights(means);
    const size_t none = means->count;
    const struct sharing s = {weight, column(spare, SHARES), column(spare, FACTORS), rows->rows};
    for (size_t i = 0; i < padded(s.rows); i++) {
        const size_t g = index[i] = weight[i] > 0 ? index[i] : none;
        s.factors[i] = totals[g];
        totals[g] += weight[i];
    }
    find_shares(&s);
    moose__kernels()->scatter(rows, &(struct scatter){means->data, means->stride, index, s.shares});
    moose__kernels()->scale_rows(rows, s.factors);
    moose__add_gram(rows, gram);
}

static size_t gram_doubles(const struct within *within)
{
    return panel_doubles(within->gram.cols, within->gram.cols);
}

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct pass *pass = context;
    const struct within *within = pass->within;
    const struct panel gram = panel_over(sums, within->gram.cols, within->gram.cols);
    const struct group_table means = block_table(&within->means, gram.data + gram_doubles(within));
    while (moose__read(reader, pass->frame ? pass->frame : &pass->outcome->frame)) {
        moose__index_rows(&means, within->codes, reader, (size_t *)column(&reader->spare, INDEX));
        if (pass->frame == NULL) {
            moose__whiten(pass->basis, pass->outcome, reader);
        }
        add_rows(&reader->values, reader->weight, &reader->spare, &means, &gram);
    }
    double trace = 0;
    for (size_t j = 0; j < gram.cols; j++) {
        trace += column(&gram, j)[j];
    }
    return isfinite(trace) ? MOOSE_OK : moose__refuse_block(reader);
}

/* A block's means join the others as rows would. */
static void merge_block(void *context, const void *sums)
{
    const struct pass *pass = context;
    const struct within *within = pass->within;
    const struct group_table part =
        block_table(&within->means, (const double *)sums + gram_doubles(within));
    const struct panel spare = columns(&pass->merging, part.cols, SPARE_COLUMNS);
    size_t *index = (size_t *)column(&spare, INDEX);
    moose__add_array(sums, gram_doubles(within), within->gram.data);
    for (size_t first = 0; !part.in_place && first < part.count; first += spare.rows) {
        struct panel rows = columns(&pass->merging, 0, part.cols);
        rows.rows = min_size(spare.rows, part.count - first);
        for (size_t i = 0; i < padded(rows.rows); i++) {
            index[i] = first + i;
        }
        load_table_rows(&part, NULL, first, &rows);
        add_rows(&rows, table_weights(&part) + first, &spare, &within->means, &within->gram);
    }
}

moose_status moose__gather_within(struct job job, const struct basis *basis,
                                  const struct outcome *outcome, const struct frame *frame,
                                  const struct within *within)
{
    const struct group_table *means = &within->means;
    SMALL_SCRATCH(scratch);
    const size_t height = means->in_place ? 0 : min_size(padded(means->count), PANEL_ROWS);
    struct pass pass = {basis, outcome, frame, within,
                        take_panel(scratch, height, means->cols + SPARE_COLUMNS)};
    TRY(moose__arena_status(scratch));
    memset(within->gram.data, 0, gram_doubles(within) * sizeof(double));

    struct sweep sweep = whitening_sweep(basis, outcome, within->sample);
    sweep.products = 2;
    sweep.spare_columns = SPARE_COLUMNS;
    sweep.sums_bytes = gram_doubles(within) * sizeof(double);
    sweep.context = &pass;
    sweep.work = add_block;
    sweep.merge = merge_block;
    TRY(moose__scatter_sweep(job, &sweep, means));
    memset(table_row(means, means->count), 0, means->stride * sizeof(double));
    return MOOSE_OK;
}
