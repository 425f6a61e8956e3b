#include "linear/remote_rows.h"

#include <string.h>

/* A row's own element of H is above REMOTE_LEVERAGE, so the others of its row are below 0.1. A
 * stream's rows have no positions, and are known by that. */
static const double OWN_ELEMENT = 0.5;

void moose__copy_rows(const struct sample *sample, size_t first, const struct row_copies *copies)
{
    const size_t predictors = sample->x->cols;
    for (size_t r = first; r < copies->count; r++) {
        const size_t row = sample_row(sample, copies->positions[r]);
        double *values = copies->values + r * (predictors + 2);
        for (size_t j = 0; j < predictors; j++) {
            values[j] = matrix_at(sample->x, row, j);
        }
        values[predictors] = vector_at(sample->y, row);
        values[predictors + 1] = weight_at(sample->weights, row);
    }
}

void moose__append_row_copies(const struct layout *layout, const struct row_copies *part,
                              struct row_copies *total)
{
    const size_t count = min_size(part->count, remote_capacity(layout) - total->count);
    memcpy(total->positions + total->count, part->positions, count * sizeof(size_t));
    memcpy(total->values + total->count * layout->cols, part->values,
           count * layout->cols * sizeof(double));
    total->count += count;
}

const struct sample *moose__copied_sample(const struct layout *layout,
                                          const struct row_copies *copies,
                                          struct copied_sample *room)
{
    const ptrdiff_t stride = (ptrdiff_t)layout->cols;
    const double *y = copies->values + layout->predictors;
    *room = (struct copied_sample){{copies->values, copies->count, layout->predictors, stride, 1},
                                   {y, copies->count, stride},
                                   {y + 1, copies->count, stride},
                                   {&room->x, &room->y, &room->weights, NULL, copies->count}};
    return &room->sample;
}

static moose_status whiten_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const moose_fit *fit = context;
    const struct basis *basis = &fit->model.basis;
    while (read_whitened(basis, &fit->model.outcome, reader)) {
        for (size_t j = 0; j < basis->layout.cols; j++) {
            const bool used = basis->in_design[j] != 0 || j == basis->layout.outcome;
            for (size_t i = 0; used && i < reader->values.rows; i++) {
                column(&fit->remote.z, reader->first + i)[j] =
                    reader->root[i] * column(&reader->values, j)[i];
            }
        }
    }
    return MOOSE_OK;
}

moose_status moose__take_remote_rows(moose_fit *fit, size_t count)
{
    struct arena *arena = &fit->model.arena;
    fit->remote = (struct remote_rows){0, TAKE(arena, struct remote_row, count),
                                       take_panel(arena, fit->model.basis.layout.cols, count)};
    return moose__arena_status(arena);
}

moose_status moose__start_remote_rows(moose_fit *fit, const struct row_copies *copies)
{
    const struct layout *layout = &fit->model.basis.layout;
    TRY(moose__take_remote_rows(fit, copies->count));
    for (size_t r = 0; r < copies->count; r++) {
        fit->remote.rows[r].position = copies->positions[r];
    }
    struct copied_sample rows;
    struct sweep sweep = model_sweep(&fit->model, moose__copied_sample(layout, copies, &rows));
    sweep.context = fit;
    sweep.work = whiten_block;
    return moose__sweep(moose__job(NULL), &sweep);
}

static double leverage_of(const moose_fit *fit, size_t r)
{
    const double *z = column(&fit->remote.z, r);
    return dot(z, z, fit->model.basis.layout.size);
}

static double residual_of(const moose_fit *fit, size_t r)
{
    return column(&fit->remote.z, r)[fit->model.basis.layout.outcome];
}

static void add_panel(const moose_fit *fit, const struct reader *reader, double *sums)
{
    const struct panel design = design_of(&fit->model.basis, reader);
    const double *residuals = column(&reader->values, fit->model.basis.layout.outcome);
    moose__weigh(reader);
    moose__multiply(&design, &fit->remote.z, &reader->spare);
    for (size_t r = 0; r < fit->remote.z.cols; r++, sums += REMOTE_SUMS) {
        const double *hat = column(&reader->spare, r);
        const double loo = residual_of(fit, r) / (1 - leverage_of(fit, r));
        const size_t own = fit->remote.rows[r].position - reader->first;
        for (size_t l = 0; l < design.rows; l++) {
            const double without = residuals[l] + hat[l] * loo;
            if (fit->rows > 0 ? l != own : !(hat[l] > OWN_ELEMENT)) {
                sums[REMOTE_HAT] += hat[l] * hat[l];
                sums[REMOTE_PULL] += hat[l] * residuals[l];
                sums[REMOTE_RSS] += without * without;
            }
        }
    }
}

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const moose_fit *fit = context;
    while (read_whitened(&fit->model.basis, &fit->model.outcome, reader)) {
        add_panel(fit, reader, sums);
    }
    return isfinite(((double *)sums)[REMOTE_PULL]) ? MOOSE_OK : moose__refuse_block(reader);
}

moose_status moose__add_remote_sums(struct job job, const moose_fit *fit,
                                    const struct sample *sample, struct gathered *gathered)
{
    struct sweep sweep = model_sweep(&fit->model, sample);
    sweep.spare_columns = fit->remote.z.cols;
    sweep.sums_bytes = remote_doubles(&fit->model.basis.layout) * sizeof(double);
    sweep.context = (void *)fit;
    sweep.work = add_block;
    return moose__gather_sweep(job, &sweep, gathered);
}

/* With the penalty's rows counted, H = H H' and H e = 0. So the other rows' squares in H add up to
 * h (1 - h), and their pull to -h e. */
void moose__describe_remote_rows(moose_fit *fit, const struct row_copies *copies,
                                 const double *sums, const struct panel *penalty)
{
    const size_t size = fit->model.basis.layout.size;
    const size_t cols = fit->model.basis.layout.cols;
    const double unit = fit->model.outcome.unit;
    fit->remote.count = copies->count;
    for (size_t r = 0; r < copies->count; r++, sums += REMOTE_SUMS) {
        struct remote_row *row = &fit->remote.rows[r];
        const double h = leverage_of(fit, r);
        const double *z = column(&fit->remote.z, r);
        double squares = sums[REMOTE_HAT];
        double pull = sums[REMOTE_PULL];
        for (size_t j = 0; penalty->cols > 0 && j < size; j++) {
            squares += z[j] * dot(column(penalty, j), z, size);
            pull += z[j] * column(penalty, cols - 1)[j];
        }
        const bool exact = h > REMOTE_LEVERAGE;
        const double free = exact ? fmax(squares / h, (1 - h) / 2) : 1 - h;
        const double root = sqrt(copies->values[r * cols + cols - 1]);
        row->residual = (exact ? -pull / h : residual_of(fit, r)) / root * unit;
        row->loo_residual = row->residual / free;
        row->residual_variance = free * free + sums[REMOTE_HAT];
        row->rss_without = sums[REMOTE_RSS] * unit * unit;
        if (fit->rows > 0) {
            fit->results.residuals[row->position] = row->residual;
            fit->results.loo_residuals[row->position] = row->loo_residual;
        }
    }
}

const struct remote_row *moose__find_remote_row(const moose_fit *fit, const double *z,
                                                size_t stride, double root)
{
    for (size_t r = 0; r < fit->remote.count && r < fit->remote.z.cols; r++) {
        double element = 0;
        for (size_t j = 0; j < fit->model.basis.layout.size; j++) {
            element += z[j * stride] * column(&fit->remote.z, r)[j];
        }
        if (element * root > OWN_ELEMENT) {
            return &fit->remote.rows[r];
        }
    }
    return NULL;
}
