#include "linear/adapting.h"

#include "linear/training_rows.h"

/* A penalty leaves a linear bias, as far as it has shrunk the slopes. So may a missing intercept.
 */
struct learned_model moose__learned_model(const moose_model *model)
{
    const struct basis *basis = &model->basis;
    const double slopes = (double)model_rank(model) - 1;
    const double shrunk =
        is_penalised(basis) && slopes > 0 ? 1 - (model->summary.trace - 1) / slopes : 0;
    return (struct learned_model){
        .summary = &model->summary,
        .predictors = model_predictors(model),
        .unusable = model->narrowing ? model->narrowing->role : basis->role + basis->layout.first,
        .linear = true,
        .constant_prior = !basis->layout.intercept,
        .linear_prior = basis->layout.intercept ? sqrt(fmax(shrunk, 0)) : 1,
        .design_effect = 1};
}

struct measuring {
    const moose_fit *fit;
    const struct honest_rows *rows;
};

static moose_status measure_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct measuring *measuring = context;
    while (moose__read(reader, &measuring->fit->model.outcome.frame)) {
        struct assessed_rows rows;
        moose__measure_rows(measuring->fit, reader, NULL, &rows);
        if (!moose__rows_are_finite(&rows)) {
            return moose__refuse_block(reader);
        }
        moose__set_honest_rows(&rows, measuring->rows);
    }
    return MOOSE_OK;
}

moose_status moose__measure_honest_rows(struct job job, const moose_fit *fit,
                                        const struct honest_rows *rows, struct gathered *gathered)
{
    struct sweep sweep = model_sweep(&fit->model, &rows->sample);
    sweep.spare_columns = ROW_COLUMNS;
    sweep.context = &(struct measuring){fit, rows};
    sweep.work = measure_block;
    return moose__gather_sweep(job, &sweep, gathered);
}

moose_status moose__adapt_fit(struct job job, moose_fit *fit, const struct sample *narrowed,
                              const struct sample *sample)
{
    SCRATCH(scratch);
    struct honest_rows rows = {*sample, fit->results.fitted, fit->results.residuals,
                               fit->results.leverage, NULL};
    if (is_penalised(&fit->model.basis)) {
        rows = moose__take_honest_rows(*narrowed, scratch);
        TRY(moose__arena_status(scratch));
        TRY(moose__measure_honest_rows(moose__job_part(job, 0, 0.1), fit, &rows,
                                       &(struct gathered){0}));
        rows.sample = *sample;
    }
    const struct learned_model model = moose__learned_model(&fit->model);
    return moose__learn(moose__job_part(job, 0.1, 1), &model, rows, &fit->model.arena,
                        &fit->model.adaptive);
}
