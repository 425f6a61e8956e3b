#include "linear/fitter.h"

static moose_status fit_sample(struct fitter *fitter, const struct sample *sample, struct job job)
{
    TRY(moose__fitter_init(fitter, sample->x->cols, job.options));
    moose_fit *fit = fitter->fit;
    struct row_results *results = &fit->results;
    double **arrays[] = {&results->fitted, &results->residuals, &results->leverage,
                         &results->loo_residuals};
    fit->rows = sample->count;
    moose__take_row_arrays(&fit->model.arena, fit->rows, 4, arrays);
    TRY(moose__arena_status(&fit->model.arena));
    return moose__run_fitter(job, fitter, sample, STAGE_DONE);
}

moose_status moose_fit_new(const moose_matrix *x, const moose_vector *y,
                           const moose_vector *weights, const moose_options *options,
                           moose_fit **fit)
{
    CLEAR_OUTPUT(fit);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));

    struct fitter fitter;
    const moose_status status = fit_sample(&fitter, &sample, moose__job(options));
    if (status == MOOSE_OK) {
        *fit = fitter.fit;
        fitter.fit = NULL;
    }
    moose__fitter_free(&fitter);
    return status;
}

void moose_fit_free(moose_fit *fit)
{
    moose_model_free(fit ? &fit->model : NULL);
}

const moose_model *moose_fit_model(const moose_fit *fit)
{
    return fit ? &fit->model : NULL;
}

uint32_t moose_fit_flags(const moose_fit *fit)
{
    return fit ? fit->model.flags : 0;
}

size_t moose_fit_rows(const moose_fit *fit)
{
    return fit ? fit->rows : 0;
}

const double *moose_fit_fitted(const moose_fit *fit)
{
    return fit ? fit->results.fitted : NULL;
}

const double *moose_fit_residuals(const moose_fit *fit)
{
    return fit ? fit->results.residuals : NULL;
}

const double *moose_fit_leverage(const moose_fit *fit)
{
    return fit ? fit->results.leverage : NULL;
}

const double *moose_fit_loo_residuals(const moose_fit *fit)
{
    return fit ? fit->results.loo_residuals : NULL;
}

double moose_fit_total_weight(const moose_fit *fit)
{
    return fit ? fit->model.summary.total_weight : NAN;
}

double moose_fit_rss(const moose_fit *fit)
{
    return fit ? fit->model.summary.rss : NAN;
}

double moose_fit_tss(const moose_fit *fit)
{
    return fit ? fit->model.summary.tss : NAN;
}

double moose_fit_press(const moose_fit *fit)
{
    return fit ? fit->model.summary.press : NAN;
}

double moose_fit_partial_loo_mse(const moose_fit *fit, size_t *rows)
{
    return summary_partial_loo_mse(fit ? &fit->model.summary : NULL, rows);
}

double moose_fit_r2(const moose_fit *fit)
{
    return fit ? summary_r2(&fit->model.summary, fit->model.summary.rss) : NAN;
}

double moose_fit_adjusted_r2(const moose_fit *fit)
{
    if (fit == NULL) {
        return NAN;
    }
    const struct summary *summary = &fit->model.summary;
    const double total_df = summary->count - fit->model.basis.layout.intercept;
    return summary_r2(summary, summary->variance * total_df);
}

double moose_fit_predicted_r2(const moose_fit *fit)
{
    return fit ? summary_r2(&fit->model.summary, fit->model.summary.press) : NAN;
}

double moose_fit_fixed_design_mse(const moose_fit *fit)
{
    if (fit == NULL) {
        return NAN;
    }
    const struct summary *summary = &fit->model.summary;
    return summary->noise / summary->total_weight + summary->estimation / summary->total_weight;
}

double moose_fit_df(const moose_fit *fit, moose_df kind)
{
    return fit ? summary_df(&fit->model.summary, kind) : NAN;
}

double moose_fit_gcv(const moose_fit *fit)
{
    return fit ? summary_gcv(&fit->model.summary) : NAN;
}

double moose_fit_cp(const moose_fit *fit, double variance)
{
    return fit ? summary_cp(&fit->model.summary, variance) : NAN;
}
