#include "linear/wide/fit.h"

#include <moose/inference.h>

static const struct summary *summary_of(const moose_fit *fit)
{
    return fit ? &fit->model.summary : NULL;
}

moose_status moose_fit_new(const moose_matrix *x, const moose_vector *y,
                           const moose_vector *weights, const moose_options *options,
                           moose_fit **fit)
{
    CLEAR_OUTPUT(fit);
    struct sample sample;
    TRY(moose__wide_sample(x, y, weights, &sample));
    SCRATCH(scratch);
    TRY(moose__fit_any_shape(moose__job(options), &sample, scratch, fit));
    moose__release(scratch, *fit);
    return MOOSE_OK;
}

void moose_fit_free(moose_fit *fit)
{
    free_handle(fit);
}

const moose_model *moose_fit_model(const moose_fit *fit)
{
    return fit ? &fit->model : NULL;
}

uint32_t moose_fit_flags(const moose_fit *fit)
{
    return fit ? fit->model.summary.flags : 0;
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
    return moose__partial_loo_mse(summary_of(fit), rows);
}

double moose_fit_r2(const moose_fit *fit)
{
    return moose__criterion(summary_of(fit), MOOSE_CRITERION_R2, 0);
}

double moose_fit_adjusted_r2(const moose_fit *fit)
{
    return moose__criterion(summary_of(fit), MOOSE_CRITERION_ADJUSTED_R2, 0);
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
    if (fit == NULL || fit->model.grouping == NULL) {
        return moose__df(summary_of(fit), kind);
    }
    struct summary smoother = fit->model.summary;
    smoother.variance_df = fit->model.grouping->variance_df;
    smoother.satterthwaite_df = fit->model.grouping->satterthwaite_df;
    smoother.residual_df = smoother.count - moose__df(&smoother, MOOSE_DF_ERROR);
    return moose__df(&smoother, kind);
}

double moose_fit_gcv(const moose_fit *fit)
{
    if (fit != NULL && is_rotated(fit->model.narrowing)) {
        return summary_gcv(&fit->model.summary, fit->model.narrowing->spare_df);
    }
    return moose__criterion(summary_of(fit), MOOSE_CRITERION_GCV, 0);
}

double moose_fit_cp(const moose_fit *fit, double variance)
{
    return moose__criterion(summary_of(fit), MOOSE_CRITERION_CP, variance);
}

static bool has_pooled_effects(const moose_fit *fit)
{
    return fit != NULL && is_pooled(fit->model.grouping);
}

double moose_fit_log_likelihood(const moose_fit *fit)
{
    return has_pooled_effects(fit) ? fit->model.grouping->log_likelihood
                                   : moose__log_likelihood(summary_of(fit));
}

/* Pooled effects are integrated out, which leaves the coefficients and two variances. */
static double pooled_criterion(const moose_fit *fit, double cost)
{
    return -2 * moose_fit_log_likelihood(fit) + cost * ((double)fit->model.basis.rank + 2);
}

double moose_fit_aic(const moose_fit *fit)
{
    return has_pooled_effects(fit) ? pooled_criterion(fit, 2)
                                   : moose__criterion(summary_of(fit), MOOSE_CRITERION_AIC, 0);
}

double moose_fit_bic(const moose_fit *fit)
{
    return has_pooled_effects(fit) ? pooled_criterion(fit, log(fit->model.summary.count))
                                   : moose__criterion(summary_of(fit), MOOSE_CRITERION_BIC, 0);
}
