#include "regression/remote_rows.h"

#include "regression/predict.h"
#include "regression/residual_pass.h"

/* Below this, 1 - h keeps 13 digits as it is. Leverage sums to the rank, so few rows are above. */
static const double REMOTE = 0.99;

struct remote {
    const struct basis *basis;
    size_t *rows;
    struct panel z;  /* a column for each row, unweighted */
    double *squares; /* sum over the other rows l of w_l (z . z_l)^2 */
};

static moose_status add_squares(void *context, struct reader *reader, void *sums)
{
    const struct remote *remote = context;
    while (moose__read(reader, &remote->basis->frame)) {
        const struct panel design = design_of(remote->basis, reader);
        moose__whiten(remote->basis, reader);
        moose__weigh(reader);
        moose__multiply(&design, &remote->z, &reader->spare);
        for (size_t r = 0; r < remote->z.cols; r++) {
            const struct panel hat = columns(&reader->spare, r, 1);
            if (remote->rows[r] >= reader->first && remote->rows[r] < reader->next) {
                hat.data[remote->rows[r] - reader->first] = 0;
            }
            moose__kernels()->add_dots(&hat, hat.data, (double *)sums + r);
        }
    }
    return MOOSE_OK;
}

static void merge_squares(void *context, const void *sums)
{
    const struct remote *remote = context;
    moose__add_array(sums, padded(remote->z.cols), remote->squares);
}

static void correct_row(const moose_fit *fit, size_t i, double w, const double *z, double squares,
                        const struct residual_sums *sums)
{
    const struct basis *basis = &fit->model.basis;
    const double h = fit->results.leverage[i];
    const double before = 1 - h;
    const double after = fmax(w * squares / h, before / 2);
    const double e = fit->results.residuals[i] / outcome_unit(&fit->model);
    const double change = w * e * e * (1 / after - 1 / before); /* in s */
    fit->results.loo_residuals[i] = fit->results.residuals[i] / after;
    sums->totals->press += change * (1 / after + 1 / before);
    sums->totals->noise += change;
    sums->totals->seen_noise += h * change;
    sums->totals->estimation += h * change;
    for (size_t j = 0; j < basis->layout.cols; j++) {
        column(&sums->cross, FORM_NOISE)[j] += w * change * z[j];
        for (size_t l = 0; l <= j; l++) {
            column(&sums->gram, j)[l] += w * change * z[j] * z[l];
        }
    }
}

static moose_status correct(struct job job, const moose_fit *fit, const struct sample *sample,
                            const struct residual_sums *sums, struct arena *arena)
{
    const struct basis *basis = &fit->model.basis;
    const size_t most = 2 * basis->rank;
    struct remote remote = {basis, .rows = TAKE(arena, size_t, most)};
    TRY(moose__arena_status(arena));
    size_t count = 0;
    for (size_t i = 0; i < fit->rows && count < most; i++) {
        if (fit->results.leverage[i] > REMOTE && fit->results.leverage[i] < 1) {
            remote.rows[count++] = i;
        }
    }
    remote.z = take_panel(arena, basis->layout.cols, count);
    remote.squares = TAKE(arena, double, padded(count));
    if (count == 0 || arena->failed) {
        return moose__arena_status(arena);
    }
    const struct sample rows = {.x = sample->x, .index = remote.rows, .count = count};
    TRY(moose__whiten_to_columns(moose__job_part(job, 0, 0), &fit->model, &rows, &remote.z));

    struct sweep sweep = whitening_sweep(basis, sample);
    sweep.spare_columns = count;
    sweep.sums_bytes = padded(count) * sizeof(double);
    sweep.context = &remote;
    sweep.work = add_squares;
    sweep.merge = merge_squares;
    TRY(moose__sweep(job, &sweep));
    for (size_t r = 0; r < count; r++) {
        correct_row(fit, remote.rows[r], weight_at(sample->weights, remote.rows[r]),
                    column(&remote.z, r), remote.squares[r], sums);
    }
    return MOOSE_OK;
}

moose_status moose__correct_remote_rows(struct job job, const moose_fit *fit,
                                        const struct sample *sample, double *sums)
{
    const struct residual_sums parts = moose__residual_sums(&fit->model.basis.layout, sums);
    if (is_penalised(&fit->model.basis) || parts.totals->leverage.greatest <= REMOTE) {
        return MOOSE_OK;
    }
    struct arena arena = {0};
    const moose_status status = correct(job, fit, sample, &parts, &arena);
    moose__arena_free(&arena);
    return status;
}
