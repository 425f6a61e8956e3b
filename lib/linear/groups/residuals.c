#include "linear/groups/residuals.h"

#include "linear/coefficients.h"
#include "linear/groups/between.h"
#include "linear/groups/remote.h"
#include "linear/residual_pass.h"

#include <string.h>

struct pass {
    const moose_fit *fit;
    struct noise_rule rule;
    double *sums;
};

/* The residual pass has left sqrt(w s) d in the design, and sqrt(w) times each form's outcome. */
VECTORISED(fill_noise_rows, const struct reader *, reader)
{
    const struct panel out = groups_of(reader).sums;
    const size_t size = reader->sweep->layout->size;
    const size_t rows = padded(out.rows);
    for (size_t j = 0; j < size + FORM_COUNT; j++) {
        const double *from = j < size ? column(&reader->values, j)
                                      : column(&reader->spare, RESIDUAL_CROSS + j - size);
        const double *factors =
            j < size ? column(&reader->spare, RESIDUAL_CROSS + FORM_TREND) : reader->root;
        double *to = column(&out, j);
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            to[i] = from[i] * factors[i];
        }
    }
}

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct pass *pass = context;
    const moose_model *model = &pass->fit->model;
    const struct group_table noise = block_table(
        &model->grouping->noise, (double *)sums + residual_doubles(&model->basis.layout));
    struct row_totals *totals = sums;
    start_sums(sums);
    while (moose__read(reader, &model->outcome.frame)) {
        const struct row_groups groups = groups_of(reader);
        const struct panel rows = columns(&groups.sums, 0, noise.cols);
        moose__add_residual_panel(pass->fit, &pass->rule, *reader, true, NULL, sums);
        fill_noise_rows(reader);
        scatter_rows(&rows, groups.index, &noise);

        const struct assessed_rows placed = {
            reader, results_from(&pass->fit->results, reader->first), groups.position, NULL};
        moose__widen_leverage(&model->summary, &placed, rows.data, &totals->bulk_variances);
        moose__kernels()->widen(groups.position, reader->weight, rows.rows, &totals->unused[0]);
    }
    return isfinite(totals->rss + totals->trace) ? MOOSE_OK : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    const struct pass *pass = context;
    const struct group_table *noise = &pass->fit->model.grouping->noise;
    const size_t doubles = residual_doubles(&pass->fit->model.basis.layout);
    merge_sums(sums, doubles, pass->sums);
    if (!noise->in_place) {
        moose__add_array((const double *)sums + doubles, noise->count * noise->stride, noise->data);
    }
}

static moose_status sweep_rows(struct job job, const struct sample *sample, struct pass *pass)
{
    const moose_model *model = &pass->fit->model;
    struct sweep sweep = model_sweep(model, sample);
    sweep.products += 1;
    sweep.spare_columns = RESIDUAL_COLUMNS;
    sweep.sums_bytes = residual_doubles(&model->basis.layout) * sizeof(double);
    sweep.context = pass;
    sweep.work = add_block;
    sweep.merge = merge_block;
    start_sums(memset(pass->sums, 0, sweep.sums_bytes));
    return moose__scatter_sweep(job, &sweep, &model->grouping->noise);
}

/* Scales the trend as the model's form is, and adds each group's row under its dummy. */
static void finish_noise(const moose_model *model)
{
    const struct grouping *grouping = model->grouping;
    const size_t size = model->basis.layout.size;
    const double variance = is_pooled(grouping) ? framed_variance(model) : 0;
    for (size_t g = 0; g < grouping->labels.count; g++) {
        const double weight = table_weights(&grouping->means)[g];
        const double pull = variance * weight *
                            kept_share(grouping->penalty, own_leverage(grouping->penalty, weight));
        double *sums = table_row(&grouping->noise, g);
        for (size_t j = 0; j < size; j++) {
            sums[j] -= pull * table_row(&grouping->means, g)[j];
        }
        sums[size + FORM_TREND] *= model->shrunk.deviation_scale;
    }
}

/* An analysis of variance of sqrt(s), whose logarithm is half that of the noise. */
static double noise_spread(const moose_model *model)
{
    const struct summary *summary = &model->summary;
    const struct grouping *grouping = model->grouping;
    const double groups = grouping->doubts.groups;
    double between = 0;
    double shares = 0;
    for (size_t g = 0; g < grouping->labels.count; g++) {
        const double weight = table_weights(&grouping->means)[g];
        const double share = weight / summary->total_weight;
        const double total = table_row(&grouping->noise, g)[model->basis.layout.size + FORM_TREND];
        const double gap = total / weight / model->shrunk.trend_mean - 1;
        between += share * gap * gap;
        shares += share * share;
    }
    const double all = deviation_doubt(summary, &model->shrunk) * summary->count / 4;
    const double chance = (groups - 1) * fmax(all - between, 0) / (summary->count - groups);
    const double excess = (between - chance) / (1 - shares);
    return excess > 0 && isfinite(excess) && !is_noiseless(summary) ? 4 * log1p(excess) : 0;
}

moose_status moose__fit_group_residuals(struct job job, moose_fit *fit, const struct sample *sample,
                                        double variance)
{
    moose_model *model = &fit->model;
    struct summary *summary = &model->summary;
    const struct layout *layout = &model->basis.layout;
    const bool pooled = is_pooled(model->grouping);
    const double average = pooled ? variance : model->outcome.rss / summary->residual_df;
    SMALL_SCRATCH(scratch);
    struct pass pass = {fit,
                        {model->outcome.unit, 0, summary->residual_df > 0 ? average : 0},
                        TAKE(scratch, double, residual_doubles(layout))};
    TRY(moose__arena_status(scratch));
    TRY(sweep_rows(moose__job_part(job, 0, 0.8), sample, &pass));
    struct remote_rows remote = {0};
    TRY(moose__find_grouped_remote_rows(moose__job_part(job, 0.8, 0.85), fit, sample, scratch,
                                        &remote));
    if (remote.count > 0) { /* the fit borrows them for one more pass */
        fit->remote = remote;
        const moose_status status = sweep_rows(moose__job_part(job, 0.85, 0.95), sample, &pass);
        fit->remote = (struct remote_rows){0};
        TRY(status);
    }

    const struct residual_sums sums = residual_sums(layout, pass.sums);
    for (size_t j = 0; pooled && j < layout->width; j++) {
        column(&sums.cross, CROSS_GRADIENT)[j] = 0; /* it is not meant to be 0 */
    }
    TRY(moose__finish_residuals(model, pass.sums));
    if (pooled && summary->residual_df > 0) {
        summary->variance = variance * summary->unit * summary->unit;
        TRY(moose__add_effects_variance(moose__job_part(job, 0.95, 1), model, &sums.gram));
        moose__copy_panel(&sums.gram, &model->sandwich);
        moose__make_quadratic_form(&model->sandwich, model->basis.in_design);
        TRY(moose__set_coefficients(model, NULL));
    }
    model->bounded = true;
    summary->max_leverage = sums.totals->unused[0].greatest * mean_weight(summary);
    set_max_leverage(summary, sums.totals->bulk_variances);
    finish_noise(model);
    model->grouping->doubts.variance = framed_variance(model);
    model->grouping->doubts.noise_spread = noise_spread(model);
    return MOOSE_OK;
}
