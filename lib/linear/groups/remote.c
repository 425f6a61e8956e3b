#include "linear/groups/remote.h"

#include "linear/groups/centring.h"
#include "linear/groups/clusters.h"

#include <string.h>

/* Of what its group leaves of 1 - h, x leaves a remote row less than this share. Subtraction then
 * keeps under 12 digits. */
static const double REMOTE_SHARE = 1e-3;

struct pass {
    const moose_fit *fit;
    const struct remote_rows *remote; /* whose z are the weighted d */
    double *own; /* each one's 1 / (W + lambda), times the root of its weight */
};

static size_t find_positions(const moose_fit *fit, const moose_vector *weights,
                             struct remote_row *rows)
{
    const struct grouping *grouping = fit->model.grouping;
    const size_t most = remote_capacity(&fit->model.basis.layout);
    size_t count = 0;
    for (size_t i = 0; i < fit->rows && count < most; i++) {
        const double free = 1 - fit->results.leverage[i];
        if (free < REMOTE_SHARE && free > 0) {
            const double own =
                own_leverage(grouping->penalty, table_weights(&grouping->means)[fit->codes[i]]);
            rows[count].position = i;
            count += free < REMOTE_SHARE * (1 - weight_at(weights, i) * own);
        }
    }
    return count;
}

/* `work` has two padded columns. */
static void centre_row(const struct pass *pass, const struct sample *sample, size_t r, double *work)
{
    const moose_model *model = &pass->fit->model;
    const struct basis *basis = &model->basis;
    const size_t i = pass->remote->rows[r].position;
    const moose_matrix *x = sample->x;
    const moose_vector row = {x->cols > 0 ? x->data + (ptrdiff_t)i * x->row_stride : NULL, x->cols,
                              x->col_stride};
    const size_t label = (size_t)model->grouping->labels.values[pass->fit->codes[i]];
    const double root = sqrt(weight_at(sample->weights, i));
    double *z = moose__whiten_row(basis, NULL, &row,
                                  memset(work, 0, 2 * padded(basis->layout.cols) * sizeof *work));
    pass->own[r] = root * moose__centre_row(model, &label, z).own;
    for (size_t j = has_mean_effect(model); j < basis->layout.size; j++) {
        column(&pass->remote->z, r)[j] = basis->in_design[j] != 0 ? root * z[j] : 0;
    }
}

static void add_other_rows(const void *context, const struct reader *reader,
                           const struct panel *hats, double *sums)
{
    const struct pass *pass = context;
    const uint32_t *codes = pass->fit->codes;
    const struct panel design = design_of(&pass->fit->model.basis, reader);
    const double *residuals = column(&reader->values, reader->values.cols - 1);
    moose__place_residuals(pass->fit, reader);
    moose__multiply(&design, &pass->remote->z, hats);
    for (size_t r = 0; r < pass->remote->count; r++, sums += REMOTE_SUMS) {
        const size_t own = pass->remote->rows[r].position;
        for (size_t l = 0, row = reader->first; l < design.rows; l++, row++) {
            const double shared = codes[row] == codes[own] ? pass->own[r] * reader->root[l] : 0;
            const double hat = row != own ? column(hats, r)[l] + shared : 0;
            sums[REMOTE_HAT] += hat * hat;
            sums[REMOTE_PULL] += hat * residuals[l];
        }
    }
}

/* The row under a dummy has the weight lambda, d = -c z_g, and minus the effect as its residual. */
static void add_effect_rows(const struct pass *pass, size_t r, double *sums)
{
    const struct grouping *grouping = pass->fit->model.grouping;
    const size_t code = pass->fit->codes[pass->remote->rows[r].position];
    for (size_t g = 0; g < grouping->labels.count; g++) {
        const double *mean = table_row(&grouping->means, g);
        const double per_share =
            g == code ? 1 + grouping->penalty / table_weights(&grouping->means)[g] : 0;
        const double hat =
            pass->own[r] * per_share - dot(mean, column(&pass->remote->z, r), pass->remote->z.rows);
        const double weight = pooling_weight(grouping, g);
        sums[REMOTE_HAT] += weight > 0 ? weight * hat * hat : 0;
        sums[REMOTE_PULL] -= weight > 0 ? weight * hat * mean[grouping->means.cols - 1] : 0;
    }
}

moose_status moose__find_grouped_remote_rows(struct job job, const moose_fit *fit,
                                             const struct sample *sample, struct arena *arena,
                                             struct remote_rows *remote)
{
    const struct layout *layout = &fit->model.basis.layout;
    remote->rows = TAKE(arena, struct remote_row, remote_capacity(layout));
    TRY(moose__arena_status(arena));
    const size_t count = remote->count = find_positions(fit, sample->weights, remote->rows);
    if (count == 0) {
        return MOOSE_OK;
    }
    remote->z = take_panel(arena, layout->size, count);
    const struct pass pass = {fit, remote, TAKE(arena, double, count)};
    double *work = TAKE(arena, double, 2 * padded(layout->cols));
    double *sums = TAKE(arena, double, remote_doubles(layout));
    TRY(moose__arena_status(arena));
    for (size_t r = 0; r < count; r++) {
        centre_row(&pass, sample, r, work);
    }
    const struct sample rows = {sample->x, NULL, sample->weights, NULL, sample->count};
    TRY(moose__revisit(job, &rows,
                       &(struct revisit){.fit = fit,
                                         .visit = add_other_rows,
                                         .context = &pass,
                                         .spare_columns = count,
                                         .sums = sums,
                                         .sum_doubles = remote_doubles(layout)}));
    for (size_t r = 0; r < count; r++, sums += REMOTE_SUMS) {
        struct remote_row *row = &remote->rows[r];
        const double h = fit->results.leverage[row->position];
        const double root = sqrt(weight_at(sample->weights, row->position));
        add_effect_rows(&pass, r, sums);
        row->residual_variance = fmax(sums[REMOTE_HAT] / h, (1 - h) / 2);
        row->residual = -sums[REMOTE_PULL] / h / root * fit->model.outcome.unit;
        row->loo_residual = row->residual / row->residual_variance;
        TRY(moose__report(job, 1));
    }
    return MOOSE_OK;
}
