/* Jobs that learn from training rows, and that ask about what was learned. */
#include "call.h"

static const moose_fit *fit_arguments(struct call *call)
{
    const moose_matrix *x = matrix_argument(call, "x");
    const moose_vector *y = vector_argument(call, "y"), *weights = vector_argument(call, "weights");
    const size_t *groups = labels_argument(call, "groups");
    check(call, groups == NULL
                    ? moose_fit_new(x, y, weights, call->options, &call->fit)
                    : moose_fit_new_grouped(x, y, weights, groups, length_of(call, "groups"),
                                            (moose_effects)count_argument(call, "effects"),
                                            call->options, &call->fit));
    return call->fit;
}

static void put_model(struct call *call, const moose_model *model)
{
    size_t size = 0;
    check(call, moose_model_save(model, NULL, 0, &size));
    check(call, moose_model_save(model, RAW(put(call, "saved", RAWSXP, size)), size, &size));
    put_numbers(call, "coefficients", moose_model_coefficients(model), moose_model_size(model));
    put_marks(call, "aliased", moose_model_dependent(model), moose_model_size(model));
    put_number(call, "rank", (double)moose_model_rank(model));
    put_number(call, "nobs", (double)moose_model_observations(model));
    put_number(call, "variance", moose_model_variance(model));
    if (moose_model_groups(model) > 0) {
        put_number(call, "between_variance", moose_model_between_variance(model));
        put_numbers(call, "group_effects", moose_model_group_effects(model),
                    moose_model_groups(model));
    }
}

void fit_job(struct call *call)
{
    const moose_fit *fit = fit_arguments(call);
    const size_t rows = moose_fit_rows(fit);
    put_model(call, moose_fit_model(fit));
    put_numbers(call, "fitted.values", moose_fit_fitted(fit), rows);
    put_numbers(call, "residuals", moose_fit_residuals(fit), rows);
    put_numbers(call, "hat", moose_fit_leverage(fit), rows);
    put_numbers(call, "loo_residuals", moose_fit_loo_residuals(fit), rows);
    size_t loo_rows = 0;
    put_number(call, "loo_mse", moose_fit_partial_loo_mse(fit, &loo_rows));
    put_number(call, "loo_rows", (double)loo_rows);
    put_number(call, "deviance", moose_fit_rss(fit));
    put_number(call, "df", moose_fit_df(fit, MOOSE_DF_TRACE));
    put_number(call, "df.residual", moose_fit_df(fit, MOOSE_DF_RESIDUAL));
    put_number(call, "r.squared", moose_fit_r2(fit));
    put_number(call, "adj.r.squared", moose_fit_adjusted_r2(fit));
    put_number(call, "predicted.r.squared", moose_fit_predicted_r2(fit));
    put_number(call, "f_statistic", moose_fit_f_statistic(fit));
    put_number(call, "f_p_value", moose_fit_f_p_value(fit));
    put_number(call, "log_likelihood", moose_fit_log_likelihood(fit));
    put_number(call, "aic", moose_fit_aic(fit));
    put_notes(call, moose_fit_flags(fit));
}

void influence_job(struct call *call)
{
    static const char *const names[] = {[MOOSE_INFLUENCE_STANDARDISED] = "standardised",
                                        [MOOSE_INFLUENCE_STUDENTISED] = "studentised",
                                        [MOOSE_INFLUENCE_COOKS_DISTANCE] = "cooks_distance"};
    const moose_fit *fit = fit_arguments(call);
    const size_t rows = moose_fit_rows(fit);
    for (moose_influence measure = MOOSE_INFLUENCE_STANDARDISED;
         measure <= MOOSE_INFLUENCE_COOKS_DISTANCE; measure++) {
        check(call, moose_fit_influence(fit, vector_argument(call, "weights"), measure,
                                        put_room(call, names[measure], rows), rows));
    }
}

void tests_job(struct call *call)
{
    const moose_model *model = model_argument(call);
    const size_t size = moose_model_size(model);
    put_numbers(call, "standard_errors", moose_model_standard_errors(model), size);
    check(call,
          moose_model_tests(model, NULL, NULL, number_argument(call, "level"),
                            put_room(call, "statistics", size), put_room(call, "p_values", size),
                            put_room(call, "lower", size), put_room(call, "upper", size), size));
}

void covariance_job(struct call *call)
{
    const moose_model *model = model_argument(call);
    const size_t count = moose_model_size(model) * moose_model_size(model);
    check(call, moose_model_covariance(model, put_room(call, "covariance", count), count));
}

void monitor_job(struct call *call)
{
    check(call, moose_monitor_new(matrix_argument(call, "x"), vector_argument(call, "y"),
                                  vector_argument(call, "predictions"),
                                  vector_argument(call, "weights"), call->options, &call->monitor));
    size_t size = 0;
    check(call, moose_monitor_save(call->monitor, NULL, 0, &size));
    check(call,
          moose_monitor_save(call->monitor, RAW(put(call, "saved", RAWSXP, size)), size, &size));
    score_job(call);
}

void score_job(struct call *call)
{
    check(call,
          moose_scores_new(vector_argument(call, "y"), vector_argument(call, "predictions"),
                           vector_argument(call, "weights"), NULL, call->options, &call->scores));
    put_number(call, "mse", moose_scores_value(call->scores, MOOSE_SCORE_MSE));
    put_number(call, "mae", moose_scores_value(call->scores, MOOSE_SCORE_MAE));
    put_number(call, "r.squared", moose_scores_value(call->scores, MOOSE_SCORE_R2));
}
