#include "linear/stretches.h"

#include <string.h>

struct pass {
    const struct stretching *stretching;
    struct stretch_visit visit;
};

struct stretching moose__start_stretching(const moose_model *ordinary, const struct sample *sample,
                                          const struct correlation *correlation,
                                          struct arena *arena)
{
    const size_t cols = ordinary->basis.layout.cols;
    struct stretch whole = {.to = sample->count, .correlation = *correlation};
    if (correlation->inverse_root.data != NULL) {
        whole.u = take_panel(arena, whole.to, cols);
        whole.q = take_panel(arena, whole.to, cols);
        whole.v = take_panel(arena, whole.to, cols);
        whole.arrays = take_panel(arena, whole.to, STRETCH_ARRAYS);
    }
    return (struct stretching){ordinary, sample, whole, take_panel(arena, cols, cols), true};
}

/* Leaves the next rows of U in the reader's values. */
static bool read_rows(const struct stretching *stretching, struct reader *reader)
{
    const struct basis *basis = &stretching->ordinary->basis;
    if (!read_whitened(basis, &stretching->ordinary->outcome, reader)) {
        return false;
    }
    moose__weigh(reader);
    for (size_t j = 0; j < basis->layout.width; j++) {
        if (basis->in_design[j] == 0) {
            memset(column(&reader->values, j), 0, reader->values.rows * sizeof(double));
        }
    }
    if (!stretching->plain) {
        moose__apply_triangle(&reader->values, &stretching->triangle);
    }
    return true;
}

static void clear_margins(const struct stretch *stretch, const struct panel *panel)
{
    for (size_t j = 0; j < panel->cols; j++) {
        double *values = column(panel, j);
        values[0] = stretch->from > 0 ? 0 : values[0];
        for (size_t i = stretch->to; i < padded(panel->rows); i++) {
            values[i] = 0;
        }
    }
}

static void visit_stretch(const struct pass *pass, const struct stretch *stretch, double *sums)
{
    moose__decorrelate(&stretch->correlation, &stretch->u, &stretch->q);
    if (!pass->stretching->plain) {
        moose__decorrelate_transposed(&stretch->correlation, &stretch->q, &stretch->v);
        clear_margins(stretch, &stretch->u);
        clear_margins(stretch, &stretch->v);
    }
    clear_margins(stretch, &stretch->q);
    pass->visit.visit(pass->visit.context, stretch, sums);
}

static moose_status visit_series(void *context, struct reader *reader, void *sums)
{
    const struct pass *pass = context;
    const size_t cols = reader->values.cols;
    const size_t room = round_up(cols, COLUMN_GROUP);
    const size_t end = reader->end;
    reader->end = min_size(end + 1, reader->sample.count);
    for (size_t next = reader->begin; next < end;) {
        const size_t first = reader->begin = reader->next = next - (next > 0);
        (void)read_rows(pass->stretching, reader);
        const size_t beyond = first + reader->values.rows;
        const size_t stop = beyond == reader->sample.count ? end : beyond - 1;
        const struct panel series = columns(&reader->spare, 2 * room + STRETCH_ARRAYS, 3);
        const struct stretch stretch = {
            first,
            next - first,
            stop - first,
            moose__piece_of_series(&pass->stretching->whole.correlation, first, &series),
            reader->values,
            columns(&reader->spare, 0, cols),
            columns(&reader->spare, room, cols),
            columns(&reader->spare, 2 * room, STRETCH_ARRAYS)};
        visit_stretch(pass, &stretch, sums);
        next = stop;
    }
    return MOOSE_OK;
}

static moose_status store_rows(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct stretching *stretching = ((const struct pass *)context)->stretching;
    while (read_rows(stretching, reader)) {
        for (size_t j = 0; j < reader->values.cols; j++) {
            memcpy(column(&stretching->whole.u, j) + reader->first, column(&reader->values, j),
                   reader->values.rows * sizeof(double));
        }
    }
    return MOOSE_OK;
}

static void merge_ranges(void *context, const void *sums)
{
    const struct stretch_visit *visit = &((const struct pass *)context)->visit;
    merge_sums(sums, visit->doubles, visit->total);
}

moose_status moose__visit_stretches(struct job job, const struct stretching *stretching,
                                    struct stretch_visit visit)
{
    struct pass pass = {stretching, visit};
    struct sweep sweep = model_sweep(stretching->ordinary, stretching->sample);
    sweep.context = &pass;
    sweep.products = 3;
    if (stretching->whole.u.data != NULL) {
        sweep.work = store_rows;
        TRY(moose__sweep(job, &sweep));
        visit_stretch(&pass, &stretching->whole, visit.total);
        return MOOSE_OK;
    }
    sweep.spare_columns = 2 * round_up(sweep.layout->cols, COLUMN_GROUP) + STRETCH_ARRAYS + 3;
    sweep.sums_bytes = visit.doubles * sizeof(double);
    sweep.work = visit_series;
    sweep.merge = visit.ranges ? merge_ranges : NULL;
    sweep.total = visit.total;
    return moose__sweep(job, &sweep);
}
