/* The rows of x, whitened once for all the outcomes. */
#include "linear/many/many.h"

#include "linear/new_rows.h"
#include "linear/training_rows.h"

#include <string.h>

struct whitening {
    const moose_fit *probe;
    struct whitened *rows;
};

static void store(const struct reader *reader, const double *values, double *array)
{
    memcpy(array + reader->first, values, padded(reader->values.rows) * sizeof(double));
}

/* Stores z times `factors`, and returns whether that is finite. */
static bool store_z(const struct whitening *whitening, const struct reader *reader,
                    const double *factors)
{
    const struct basis *basis = &whitening->probe->model.basis;
    const struct panel *z = &whitening->rows->z;
    bool finite = true;
    moose__kernels()->scale_rows(&reader->values, factors);
    for (size_t j = 0; j < round_up(z->cols, COLUMN_GROUP); j++) {
        if (j < z->cols && basis->role[j] == ROLE_KEPT) {
            store(reader, column(&reader->values, j), column(z, j));
            finite &= moose__all_finite(column(&reader->values, j), reader->values.rows);
        } else {
            memset(column(z, j) + reader->first, 0, padded(reader->values.rows) * sizeof(double));
        }
    }
    return finite;
}

static moose_status whiten_training(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct whitening *whitening = context;
    const struct whitened *out = whitening->rows;
    while (moose__read(reader, &whitening->probe->model.outcome.frame)) {
        struct assessed_rows rows;
        const bool any_remote = moose__measure_rows(whitening->probe, reader, NULL, &rows);
        store(reader, reader->weight, out->weight);
        store(reader, reader->root, out->root);
        store(reader, rows.results.leverage, out->leverage);
        store(reader, rows.variance, out->variance);
        store(reader, rows.residual_variance, out->residual_variance);
        double *inflation = out->inflation + reader->first;
        for (size_t i = 0; i < padded(reader->values.rows); i++) {
            const double h = rows.results.leverage[i];
            inflation[i] = h < 1 ? 1 / (1 - h) : 0;
        }
        for (size_t i = 0; any_remote && i < reader->values.rows; i++) {
            /* The probe knows such a row's 1 - h to every digit. */
            const double known = rows.results.loo_residuals[i] / rows.results.residuals[i];
            inflation[i] = isfinite(known) ? known : inflation[i];
        }
        if (!store_z(whitening, reader, reader->root)) {
            return moose__refuse_block(reader);
        }
    }
    return MOOSE_OK;
}

static moose_status whiten_test(void *context, struct reader *reader, void *sums)
{
    const struct whitening *whitening = context;
    const moose_model *model = &whitening->probe->model;
    const struct whitened *out = whitening->rows;
    while (moose__read(reader, &model->outcome.frame)) {
        double *variance = column(&reader->spare, 0);
        double *usable = column(&reader->spare, 1);
        const struct panel design = design_of(&model->basis, reader);
        const size_t inestimable = moose__whiten_new_rows(model, reader, variance);
        moose__whitened_variances(&model->basis, &design, reader->copy, variance);
        const double *z_y = column(&reader->values, model->basis.layout.outcome);
        size_t unusable = 0;
        for (size_t i = 0, row = reader->first; i < padded(design.rows); i++, row++) {
            usable[i] = reader->weight[i] > 0 && isfinite(variance[i] + z_y[i]);
            unusable += reader->weight[i] > 0 && usable[i] == 0;
            out->weight[row] = usable[i] * reader->weight[i];
            out->root[row] = usable[i] * reader->root[i];
            out->variance[row] = usable[i] != 0 ? at_least(variance[i], 0) : 0;
        }
        *(double *)sums += (double)inestimable;
        if (!store_z(whitening, reader, usable) || unusable > inestimable) {
            return moose__refuse_block(reader);
        }
    }
    return MOOSE_OK;
}

/* Takes z and the first `count` arrays, and makes the sweep. */
static moose_status whiten(struct job job, struct sweep *sweep, size_t count, struct arena *arena)
{
    struct whitened *rows = ((struct whitening *)sweep->context)->rows;
    const size_t n = sweep->sample->count;
    const size_t width = sweep->layout->width;
    *rows = (struct whitened){
        .z = panel_of(moose__take_unset(arena, panel_stride(n),
                                        round_up(width, COLUMN_GROUP) * sizeof(double)),
                      n, width, panel_stride(n))};
    moose__take_row_arrays(arena, n, count,
                           (double **[]){&rows->weight, &rows->root, &rows->variance,
                                         &rows->leverage, &rows->residual_variance,
                                         &rows->inflation});
    TRY(moose__arena_status(arena));
    TRY(moose__sweep(job, sweep));
    rows->counted = (size_t)sweep->tally.counted;
    return rows->counted > 0 ? MOOSE_OK : FAIL_NO_WEIGHT();
}

static bool is_remote(const struct whitened *rows, size_t i)
{
    return rows->leverage[i] > REMOTE_LEVERAGE && rows->leverage[i] < 1;
}

/* Fills c, row i of I - H. Rounding in Z'c would be multiplied by the whole signal, so that is then
 * corrected to its true value: 0, or the `penalty` times z_i. */
static void find_complement(const struct whitened *rows, size_t i, const struct panel *penalty,
                            const struct panel *work, double *complement)
{
    const struct kernels *kernels = moose__kernels();
    const struct panel design = columns(&rows->z, 0, work->rows);
    double *own = column(work, 0);
    double *excess = column(work, 1);
    moose__clear_panel(work);
    for (size_t j = 0; j < design.cols; j++) {
        own[j] = -column(&design, j)[i];
    }
    kernels->add_combination(&design, own, complement);
    complement[i] = 1 / rows->inflation[i];
    kernels->add_dots(&design, complement, excess);
    for (size_t j = 0; j < design.cols; j++) {
        excess[j] =
            -excess[j] - (penalty->cols > 0 ? dot(column(penalty, j), own, design.cols) : 0);
    }
    kernels->add_combination(&design, excess, complement);
}

static moose_status find_remote_rows(struct job job, const struct fitter *probe,
                                     struct arena *arena, struct whitened *rows)
{
    const size_t count = rows->z.rows;
    const size_t most = probe->fit->remote.count;
    if (most == 0) {
        return MOOSE_OK;
    }
    struct panel penalty;
    const struct panel work = take_panel(arena, probe->moments.layout.size, 2);
    rows->remote = take_panel(arena, count, most);
    rows->remote_rows = TAKE(arena, size_t, most);
    TRY(moose__whitened_penalty(probe, arena, &penalty));
    rows->remote.cols = 0;
    for (size_t i = 0; i < count && rows->remote.cols < most; i++) {
        if (is_remote(rows, i)) {
            find_complement(rows, i, &penalty, &work, column(&rows->remote, rows->remote.cols));
            rows->remote_rows[rows->remote.cols++] = i;
            TRY(moose__report(job, (double)i / (double)count));
        }
    }
    return MOOSE_OK;
}

moose_status moose__whiten_training(struct job job, const struct fitter *probe,
                                    const struct sample *sample, struct arena *arena,
                                    struct whitened *rows)
{
    struct sweep sweep = model_sweep(&probe->fit->model, sample);
    sweep.spare_columns = ROW_COLUMNS;
    sweep.context = &(struct whitening){probe->fit, rows};
    sweep.work = whiten_training;
    TRY(whiten(moose__job_part(job, 0, 0.9), &sweep, 6, arena));
    rows->weighted = sample->weights != NULL;
    return find_remote_rows(moose__job_part(job, 0.9, 1), probe, arena, rows);
}

moose_status moose__whiten_test(struct job job, const struct fitter *probe,
                                const struct sample *sample, struct arena *arena,
                                struct whitened *rows)
{
    _Alignas(ALIGNMENT) double inestimable[ROW_GROUP] = {0};
    struct sweep sweep = model_sweep(&probe->fit->model, sample);
    sweep.spare_columns = 2;
    sweep.sums_bytes = sizeof inestimable;
    sweep.total = inestimable;
    sweep.context = &(struct whitening){probe->fit, rows};
    sweep.work = whiten_test;
    TRY(whiten(job, &sweep, 3, arena));
    rows->inestimable = (size_t)inestimable[0];
    return MOOSE_OK;
}
