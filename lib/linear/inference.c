#include <moose/inference.h>

#include "linalg/distributions.h"
#include "linear/coefficients.h"
#include "linear/same_rows.h"

/* The residual degrees of freedom, or NaN where there is nothing to test against. */
static double testing_df(const moose_model *model)
{
    const uint32_t untestable =
        MOOSE_FLAG_PENALISED | MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_PERFECT_FIT;
    return model == NULL || model->flags & untestable ? NAN : model->summary.residual_df;
}

moose_status moose_model_t_tests(const moose_model *model, double *statistics, double *p_values,
                                 size_t count)
{
    REQUIRE(model);
    TRY(moose__check_output(statistics ? statistics : p_values, count, moose_model_size(model),
                            "the output"));
    const double df = testing_df(model);
    for (size_t i = 0; i < count; i++) {
        const double t = isnan(df) ? NAN : model->coefficients[i] / model->standard_errors[i];
        if (statistics != NULL) {
            statistics[i] = t;
        }
        if (p_values != NULL) {
            p_values[i] = moose__t_p_value(t, df);
        }
    }
    return MOOSE_OK;
}

moose_status moose_model_intervals(const moose_model *model, double level, double *lower,
                                   double *upper, size_t count)
{
    REQUIRE(model);
    TRY(moose__check_level(level));
    TRY(moose__check_output(lower, count, moose_model_size(model), "lower"));
    TRY(moose__check_output(upper, count, moose_model_size(model), "upper"));
    const double quantile =
        is_penalised(&model->basis) ? NAN : moose__t_quantile(level, model->summary.residual_df);
    for (size_t i = 0; i < count; i++) {
        lower[i] = model->coefficients[i] - quantile * model->standard_errors[i];
        upper[i] = model->coefficients[i] + quantile * model->standard_errors[i];
    }
    return MOOSE_OK;
}

static double slopes(const moose_model *model)
{
    return (double)model->basis.rank - model->basis.layout.intercept;
}

double moose_fit_f_statistic(const moose_fit *fit)
{
    const moose_model *model = moose_fit_model(fit);
    if (isnan(testing_df(model)) || model->flags & MOOSE_FLAG_NO_PREDICTORS) {
        return NAN;
    }
    return (model->summary.tss - model->summary.rss) / slopes(model) / model->summary.variance;
}

double moose_fit_f_p_value(const moose_fit *fit)
{
    return fit ? moose__f_p_value(moose_fit_f_statistic(fit), slopes(&fit->model),
                                  testing_df(&fit->model))
               : NAN;
}

double moose_fit_log_likelihood(const moose_fit *fit)
{
    if (isnan(testing_df(moose_fit_model(fit)))) {
        return NAN;
    }
    return summary_log_likelihood(&fit->model.summary);
}

double moose_fit_aic(const moose_fit *fit)
{
    return fit ? -2 * moose_fit_log_likelihood(fit) + 2 * (fit->model.summary.trace + 1) : NAN;
}

double moose_fit_bic(const moose_fit *fit)
{
    if (fit == NULL) {
        return NAN;
    }
    const struct summary *summary = &fit->model.summary;
    return -2 * moose_fit_log_likelihood(fit) + log(summary->count) * (summary->trace + 1);
}

moose_status moose_fit_robust_covariance(const moose_fit *fit, const moose_matrix *x,
                                         const moose_vector *weights, moose_robust kind,
                                         const moose_options *options, double *covariance,
                                         size_t count)
{
    struct sample sample;
    TRY(moose__revisit_sample(fit, x, weights, &sample));
    if (kind < MOOSE_ROBUST_HC0 || kind > MOOSE_ROBUST_HC3) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of robust covariance", (int)kind);
    }
    const struct summary *summary = &fit->model.summary;
    const size_t size = fit->model.basis.layout.outcome;
    TRY(moose__check_output(covariance, count, size * size, "covariance"));

    double factor = kind == MOOSE_ROBUST_HC1 ? 1 / (1 - summary->trace / summary->count) : 1;
    factor = fit->model.flags & MOOSE_FLAG_NO_RESIDUAL_DF ? NAN : factor;
    struct arena arena = {0};
    struct panel sums;
    moose_status status = moose__sum_scores(moose__job(options), fit, &sample, kind, &arena, &sums);
    if (status == MOOSE_OK) {
        status = moose__covariance(&fit->model, &sums, factor, covariance);
    }
    moose__arena_free(&arena);
    return status;
}
