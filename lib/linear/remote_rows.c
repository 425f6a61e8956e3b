#include "linear/remote_rows.h"

#include "linear/predict.h"

/* Below this share, a subtraction keeps 13 digits. Leverage sums to the rank at most, so few rows
 * are above it. */
static const double REMOTE = 0.99;

/* Sums over the other rows l, for each remote row i. */
enum {
    SUM_HAT,       /* of w_l (z_i . z_l)^2 */
    SUM_RESIDUALS, /* of w_l e_l^2, in the fit without row i */
    SUMS
};

struct looking {
    const moose_fit *fit;
    struct panel z; /* a column for each remote row, unweighted */
    double *shifts; /* w_i e_i / (1 - h_i), in the frame */
    double *sums;
};

static void add_panel(const struct looking *looking, const struct reader *reader, double *sums)
{
    const struct basis *basis = &looking->fit->model.basis;
    const struct panel design = design_of(basis, reader);
    const double *residuals = column(&reader->values, basis->layout.outcome);
    moose__whiten(basis, reader);
    moose__weigh(reader);
    moose__multiply(&design, &looking->z, &reader->spare);
    for (size_t r = 0; r < looking->z.cols; r++) {
        const double *hat = column(&reader->spare, r);
        const size_t own = looking->fit->remote.rows[r].row - reader->first;
        double squares = 0;
        double rss = 0;
        for (size_t l = 0; l < design.rows; l++) {
            const double without = residuals[l] + hat[l] * looking->shifts[r];
            squares += l != own ? hat[l] * hat[l] : 0;
            rss += l != own ? without * without : 0;
        }
        sums[SUMS * r + SUM_HAT] += squares;
        sums[SUMS * r + SUM_RESIDUALS] += rss;
    }
}

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct looking *looking = context;
    while (moose__read(reader, &looking->fit->model.basis.frame)) {
        add_panel(looking, reader, sums);
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *sums)
{
    const struct looking *looking = context;
    moose__add_array(sums, padded(SUMS * looking->z.cols), looking->sums);
}

/* Without a penalty H = H H', so the other rows' squares in H sum to h (1 - h). */
static void describe_row(const moose_fit *fit, double w, const double sums[SUMS],
                         struct remote_row *remote)
{
    const double h = fit->results.leverage[remote->row];
    const double others = w * sums[SUM_HAT];
    const double unit = outcome_unit(&fit->model);
    remote->free = 1 - h;
    remote->variance = remote->free * remote->free + others;
    remote->rss_without = sums[SUM_RESIDUALS] * unit * unit;
    if (!is_penalised(&fit->model.basis) && h > REMOTE) {
        remote->free = remote->variance = fmax(others / h, remote->free / 2);
    }
}

/* Counts the remote rows, and lists them unless `index` is NULL. */
static size_t list_rows(const moose_fit *fit, const struct sample *sample, double rss,
                        size_t *index)
{
    const struct row_results *results = &fit->results;
    const double scale = 1 / outcome_unit(&fit->model);
    size_t count = 0;
    size_t outliers = 0;
    for (size_t i = 0; i < fit->rows; i++) {
        const double h = results->leverage[i];
        const double share = results->residuals[i] * scale * results->loo_residuals[i] * scale;
        /* More than a few can hold the RSS only if there are hardly more rows than columns. */
        const bool outlier = weight_at(sample->weights, i) * share > REMOTE * rss &&
                             outliers++ <= fit->model.basis.rank;
        if (h < 1 && (h > REMOTE || outlier)) {
            if (index != NULL) {
                index[count] = i;
            }
            count++;
        }
    }
    return count;
}

static moose_status look(struct job job, moose_fit *fit, const struct sample *sample, double rss,
                         struct arena *arena)
{
    const size_t count = list_rows(fit, sample, rss, NULL);
    if (count == 0) {
        return MOOSE_OK;
    }
    size_t *index = TAKE(arena, size_t, count);
    struct looking looking = {fit, take_panel(arena, fit->model.basis.layout.outcome, count),
                              TAKE(arena, double, count),
                              TAKE(arena, double, padded(SUMS * count))};
    struct remote_row *rows = TAKE(&fit->model.arena, struct remote_row, count);
    TRY(moose__arena_status(arena));
    TRY(moose__arena_status(&fit->model.arena));
    fit->remote = (struct remote_rows){rows, list_rows(fit, sample, rss, index)};
    for (size_t r = 0; r < count; r++) {
        rows[r].row = index[r];
        looking.shifts[r] = weight_at(sample->weights, index[r]) *
                            (fit->results.loo_residuals[index[r]] / outcome_unit(&fit->model));
    }
    const struct sample remote = {.x = sample->x, .index = index, .count = count};
    TRY(moose__whiten_to_columns(moose__job_part(job, 0, 0), &fit->model, &remote, &looking.z));

    struct sweep sweep = whitening_sweep(&fit->model.basis, sample);
    sweep.spare_columns = count;
    sweep.sums_bytes = padded(SUMS * count) * sizeof(double);
    sweep.context = &looking;
    sweep.work = add_block;
    sweep.merge = merge_block;
    TRY(moose__sweep(job, &sweep));
    for (size_t r = 0; r < count; r++) {
        describe_row(fit, weight_at(sample->weights, index[r]), looking.sums + SUMS * r, &rows[r]);
    }
    return MOOSE_OK;
}

moose_status moose__find_remote_rows(struct job job, moose_fit *fit, const struct sample *sample,
                                     const struct residual_totals *totals)
{
    /* Under a penalty the pass gives the greatest q, which is at least h^2. */
    const bool may_hold_rss =
        !is_penalised(&fit->model.basis) && sqrt(totals->noise_squares) > REMOTE * totals->rss;
    if (totals->leverage.greatest <= REMOTE * REMOTE && !may_hold_rss) {
        return MOOSE_OK;
    }
    struct arena arena = {0};
    const moose_status status =
        look(job, fit, sample, may_hold_rss ? totals->rss : INFINITY, &arena);
    moose__arena_free(&arena);
    return status;
}
