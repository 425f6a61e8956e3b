#include <moose/inference.h>

#include "linalg/distributions.h"
#include "linear/coefficients.h"

/* Whether there is nothing to test against. */
static bool is_untestable(const moose_model *model)
{
    return model == NULL || is_penalised(&model->basis) || is_noiseless(&model->summary);
}

/* Any of the arrays may be NULL. */
static void test(const moose_model *model, const double *standard_errors, const double *df,
                 double level, double *const out[4])
{
    const double *errors = standard_errors ? standard_errors : moose_model_standard_errors(model);
    for (size_t j = 0; j < model_size(model); j++) {
        const double error = errors[j];
        const double freedom =
            df && !is_penalised(&model->basis) ? df[j] : coefficient_df(model, j);
        const double b = model->coefficients[j];
        const double t = is_untestable(model) ? NAN : b / error;
        const double half_width = out[2] || out[3] ? moose__t_quantile(level, freedom) * error : 0;
        const double values[4] = {t, out[1] ? moose__t_p_value(t, freedom) : 0, b - half_width,
                                  b + half_width};
        for (size_t v = 0; v < 4; v++) {
            if (out[v] != NULL) {
                out[v][j] = values[v];
            }
        }
    }
}

moose_status moose_model_t_tests(const moose_model *model, double *statistics, double *p_values,
                                 size_t count)
{
    REQUIRE(model);
    TRY(moose__check_output(statistics ? statistics : p_values, count, moose_model_size(model),
                            "the output"));
    test(model, NULL, NULL, 0, (double *[]){statistics, p_values, NULL, NULL});
    return MOOSE_OK;
}

moose_status moose_model_intervals(const moose_model *model, double level, double *lower,
                                   double *upper, size_t count)
{
    REQUIRE(model);
    TRY(moose__check_level(level));
    TRY(moose__check_output(lower, count, moose_model_size(model), "lower"));
    TRY(moose__check_output(upper, count, moose_model_size(model), "upper"));
    test(model, NULL, NULL, level, (double *[]){NULL, NULL, lower, upper});
    return MOOSE_OK;
}

moose_status moose_model_tests(const moose_model *model, const double *standard_errors,
                               const double *df, double level, double *statistics, double *p_values,
                               double *lower, double *upper, size_t count)
{
    REQUIRE(model);
    TRY(moose__check_level(level));
    TRY(moose__check_output(model->coefficients, count, moose_model_size(model), "each array"));
    for (size_t j = 0; j < count; j++) {
        if ((standard_errors && standard_errors[j] < 0) || (df && (df[j] < 0 || isinf(df[j])))) {
            return FAIL(MOOSE_ERROR_VALUE,
                        "coefficient %zu has a negative standard error, or df that are negative or "
                        "infinite",
                        j);
        }
    }
    test(model, standard_errors, df, level, (double *[]){statistics, p_values, lower, upper});
    return MOOSE_OK;
}

static double slopes(const moose_model *model)
{
    return (double)model->basis.rank - model->basis.layout.intercept;
}

double moose_fit_f_statistic(const moose_fit *fit)
{
    const moose_model *model = moose_fit_model(fit);
    if (is_untestable(model) || model->summary.flags & MOOSE_FLAG_NO_PREDICTORS) {
        return NAN;
    }
    if (model->grouping != NULL) {
        return model->grouping->f_statistic;
    }
    return (model->summary.tss - model->summary.rss) / slopes(model) / model->summary.variance;
}

/* Where the slopes have different degrees of freedom, the fewest are the safe choice. */
double moose_fit_f_p_value(const moose_fit *fit)
{
    if (fit == NULL) {
        return NAN;
    }
    const struct basis *basis = &fit->model.basis;
    double df = INFINITY;
    for (size_t j = basis->layout.first; j < basis->layout.size; j++) {
        df = basis->in_design[j] != 0 ? fmin(df, coefficient_df(&fit->model, j)) : df;
    }
    return moose__f_p_value(moose_fit_f_statistic(fit), slopes(&fit->model), df);
}
