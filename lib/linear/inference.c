#include <moose/inference.h>

#include "linalg/distributions.h"
#include "linear/model.h"

/* The residual degrees of freedom, or NaN where there is nothing to test against. */
static double testing_df(const moose_model *model)
{
    const uint32_t untestable =
        MOOSE_FLAG_PENALISED | MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_PERFECT_FIT;
    return model == NULL || model->summary.flags & untestable ? NAN : model->summary.residual_df;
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
    if (isnan(testing_df(model)) || model->summary.flags & MOOSE_FLAG_NO_PREDICTORS) {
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
