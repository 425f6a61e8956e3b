/* Generalised least squares as a smoother: its rows' results, beside a model that does the rest. */
#include "smoothers/smoother.h"

#include "linear/predict.h"

struct errors {
    const moose_matrix *covariance; /* NULL for a series */
    double step;                    /* NaN to estimate it */
};

static moose_status divide_weights(moose_smoother *smoother, const moose_matrix *covariance,
                                   const struct sample *counted)
{
    for (size_t p = 0; p < counted->count; p++) {
        const size_t i = sample_row(counted, p);
        smoother->weights[i] /= matrix_at(covariance, i, i);
        if (!isnormal(smoother->weights[i])) {
            return FAIL_SCALE("a weight over its variance");
        }
    }
    return MOOSE_OK;
}

static moose_status keep_last_x(moose_smoother *smoother, const moose_matrix *x)
{
    double *last_x = smoother->gls.series.last_x = TAKE(&smoother->arena, double, x->cols);
    TRY(moose__arena_status(&smoother->arena));
    const size_t last = last_counted_row(smoother);
    for (size_t j = 0; j < x->cols; j++) {
        last_x[j] = matrix_at(x, last, j);
    }
    return MOOSE_OK;
}

static moose_status fit_gls(moose_smoother *smoother, const struct sample *given,
                            const void *settings, struct job job)
{
    const struct errors *errors = settings;
    const size_t count = smoother->observations;
    SCRATCH(scratch);
    size_t *index = TAKE_UNSET(scratch, size_t, smoother->rows);
    moose__take_row_arrays(&smoother->arena, smoother->rows, 1, (double **[]){&smoother->borrowed});
    TRY(moose__arena_status(scratch));
    TRY(moose__arena_status(&smoother->arena));
    for (size_t i = 0, listed = 0; i < smoother->rows; i++) {
        index[listed] = i;
        listed += smoother->weights[i] > 0;
    }
    const moose_vector weights = {smoother->weights, smoother->rows, 1};
    const struct sample sample = {given->x, given->y,
                                  given->weights || errors->covariance ? &weights : NULL,
                                  count < smoother->rows ? index : NULL, count};
    struct correlation correlation = {.index = index, .step = errors->step};
    if (errors->covariance != NULL) {
        TRY(moose__factor_covariance(moose__job_part(job, 0, 0.4), errors->covariance, count,
                                     scratch, &correlation));
        TRY(divide_weights(smoother, errors->covariance, &sample));
    }
    TRY(moose__fit_gls(moose__job_part(job, errors->covariance ? 0.4 : 0, 1), &sample, &correlation,
                       &(struct gls_rows){smoother->results, smoother->borrowed}, &smoother->arena,
                       &smoother->gls));
    smoother->gls.model->summary.flags |= count < smoother->rows ? MOOSE_FLAG_ZERO_WEIGHTS : 0U;
    return errors->covariance ? MOOSE_OK : keep_last_x(smoother, given->x);
}

static moose_status fourth_trace(const moose_smoother *smoother, struct job job, double *trace)
{
    *trace = smoother->gls.fourth_trace;
    return moose__report(job, 1);
}

static moose_status answer(const moose_smoother *smoother, const struct query *query,
                           struct job job)
{
    return moose__predict(job, smoother->gls.model, query->rows, query->predictions);
}

const struct smoother_kind moose__gls_kind = {
    .id = SMOOTHER_GLS, .fit = fit_gls, .fourth_trace = fourth_trace, .answer = answer};

static moose_status new_gls(const struct sample *sample, struct errors errors,
                            const moose_options *options, moose_smoother **smoother)
{
    if (options != NULL && options->ridge > 0) {
        return FAIL(
            MOOSE_ERROR_ARGUMENT,
            "the options hold a ridge penalty, which generalised least squares does not take");
    }
    return moose__smoother_new(&moose__gls_kind, sample, &errors, options, smoother);
}

moose_status moose_smoother_new_gls(const moose_matrix *x, const moose_vector *y,
                                    const moose_vector *weights, const moose_matrix *covariance,
                                    const moose_options *options, moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    TRY(moose__check_square(covariance, y->size, "covariance"));
    return new_gls(&sample, (struct errors){covariance, 0}, options, smoother);
}

moose_status moose_smoother_new_ar1(const moose_matrix *x, const moose_vector *y,
                                    const moose_vector *weights, double correlation,
                                    const moose_options *options, moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    if (!(fabs(correlation) < 1)) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "the correlation is %g, but must be above -1 and below 1",
                    correlation);
    }
    return new_gls(&sample, (struct errors){NULL, correlation}, options, smoother);
}

moose_status moose_smoother_new_ar1_estimated(const moose_matrix *x, const moose_vector *y,
                                              const moose_vector *weights,
                                              const moose_options *options,
                                              moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    return new_gls(&sample, (struct errors){NULL, NAN}, options, smoother);
}

double moose_smoother_correlation(const moose_smoother *smoother)
{
    return smoother && smoother->gls.series.last_x ? smoother->gls.series.step : NAN;
}
