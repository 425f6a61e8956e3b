#include "selection/rolling/anchor.h"

#include "linear/new_rows.h"

#include <string.h>

enum {
    FIRST_BATCH_ROWS = 32,
    MOST_BATCH_ROWS = 1024
};

struct sample *moose__excerpt(const struct sample *whole, struct extent extent,
                              struct excerpt *room)
{
    struct sample *sample = &room->sample;
    const ptrdiff_t first = (ptrdiff_t)extent.first;
    *sample = *whole;
    sample->count = extent.end - extent.first;
    if (whole->index != NULL) {
        sample->index += first;
        return sample;
    }
    room->x = *whole->x;
    room->x.data = room->x.cols > 0 ? room->x.data + first * room->x.row_stride : NULL;
    room->y =
        (moose_vector){whole->y->data + first * whole->y->stride, sample->count, whole->y->stride};
    room->x.rows = sample->count;
    sample->x = &room->x;
    sample->y = &room->y;
    if (whole->weights != NULL) {
        room->weights = (moose_vector){whole->weights->data + first * whole->weights->stride,
                                       sample->count, whole->weights->stride};
        sample->weights = &room->weights;
    }
    return sample;
}

struct anchor moose__start_anchor(const struct sample *sample, bool intercept, struct arena *arena)
{
    struct anchor anchor = {.sample = sample, .arena = arena};
    const size_t length = sample->x->cols + intercept + 1;
    const size_t count = min_size(sample->count, MOST_BATCH_ROWS);
    for (size_t use = 0; use < USE_COUNT; use++) {
        anchor.batches[use].rows = panel_of(TAKE_UNSET(arena, double, padded(length) * count),
                                            length, count, padded(length));
    }
    return anchor;
}

moose_status moose__drop_anchor(struct job job, struct anchor *anchor, struct extent extent)
{
    SCRATCH(scratch);
    struct fitter *fitter = NULL;
    struct excerpt room;
    TRY(moose__fitter_new(anchor->sample->x->cols, job.options, scratch, &fitter));
    const moose_status status = moose__run_fitter(
        job, fitter, moose__excerpt(anchor->sample, extent, &room), STAGE_RESIDUALS);
    if (status == MOOSE_ERROR_VALUE) { /* its message counts from the excerpt's first row */
        TRY(moose__check_values(anchor->sample, extent.first, extent.end - extent.first));
    }
    TRY(status);
    anchor->fitter = moose__replace(anchor->arena, anchor->fitter, scratch, fitter);
    anchor->batch_rows = FIRST_BATCH_ROWS;
    for (size_t use = 0; use < USE_COUNT; use++) {
        anchor->batches[use].extent = (struct extent){0};
    }
    return MOOSE_OK;
}

struct filling {
    const moose_model *model;
    const struct batch *batch;
};

static moose_status fill_rows(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct filling *filling = context;
    const struct basis *basis = &filling->model->basis;
    const struct panel *z = &reader->values;
    const size_t size = basis->layout.size;
    while (moose__read(reader, &filling->model->outcome.frame)) {
        moose__whiten_new_rows(filling->model, reader, reader->spare.data);
        for (size_t j = 0; j < size; j++) {
            if (basis->in_design[j] == 0) {
                memset(column(z, j), 0, z->rows * sizeof(double));
            }
        }
        memmove(column(z, size), column(z, basis->layout.outcome), z->rows * sizeof(double));
        const struct source transposed = {
            .matrix = {z->data, size + 1, z->rows, (ptrdiff_t)z->stride, 1}};
        const struct panel rows = columns(&filling->batch->rows, reader->first, z->rows);
        moose__kernels()->load(&transposed, &rows);
    }
    return MOOSE_OK;
}

moose_status moose__fill_batch(struct anchor *anchor, enum row_use use, size_t position,
                               struct extent window)
{
    struct batch *batch = &anchor->batches[use];
    const size_t rows = anchor->batch_rows;
    const size_t first = position - window.first < rows / 2 ? window.first
                         : position - window.end < rows / 2 ? window.end
                                                            : position;
    batch->extent = (struct extent){first, min_size(first + rows, anchor->sample->count)};
    anchor->batch_rows = min_size(2 * rows, MOST_BATCH_ROWS);

    struct excerpt room;
    struct sample *sample = moose__excerpt(anchor->sample, batch->extent, &room);
    sample->y = sample->weights = NULL;
    const moose_model *model = &anchor->fitter->fit->model;
    struct sweep sweep = model_sweep(model, sample);
    sweep.spare_columns = 1;
    sweep.context = &(struct filling){model, batch};
    sweep.work = fill_rows;
    return moose__sweep(moose__job(&(moose_options){.threads = 1}), &sweep);
}
