/* The two kinds of correlated error: a dense covariance, and AR(1). */
#include "linear/gls.h"

#include "kernels/vectorised.h"
#include "linalg/cholesky.h"

/* An error that the earlier ones predict to within this share of its variance leaves results with
 * under four digits. */
static const double LEAST_FRESH_VARIANCE = 1e-12;

struct filtering {
    const struct correlation *series;
    const struct panel *a, *out;
};

VECTORISED(filter_forwards, const struct filtering *, filtering)
{
    const double *carry = filtering->series->carry;
    const double *inverse = filtering->series->inverse_fresh;
    const size_t rows = filtering->a->rows;
    for (size_t j = 0; j < filtering->a->cols; j++) {
        const double *from = column(filtering->a, j);
        double *to = column(filtering->out, j);
        to[0] = from[0];
#pragma omp simd
        for (size_t i = 1; i < rows; i++) {
            to[i] = (from[i] - carry[i] * from[i - 1]) * inverse[i];
        }
    }
}

VECTORISED(filter_backwards, const struct filtering *, filtering)
{
    const double *carry = filtering->series->carry;
    const double *inverse = filtering->series->inverse_fresh;
    const size_t last = filtering->a->rows - 1;
    for (size_t j = 0; j < filtering->a->cols; j++) {
        const double *from = column(filtering->a, j);
        double *to = column(filtering->out, j);
#pragma omp simd
        for (size_t i = 0; i < last; i++) {
            to[i] = from[i] * inverse[i] - carry[i + 1] * inverse[i + 1] * from[i + 1];
        }
        to[last] = from[last] * inverse[last];
    }
}

void moose__decorrelate(const struct correlation *correlation, const struct panel *a,
                        const struct panel *out)
{
    if (correlation->inverse_root.data != NULL) {
        moose__clear_panel(out);
        moose__add_products(&correlation->inverse_root, a, out);
    } else {
        filter_forwards(&(struct filtering){correlation, a, out});
    }
}

void moose__decorrelate_transposed(const struct correlation *correlation, const struct panel *a,
                                   const struct panel *out)
{
    if (correlation->inverse_root.data != NULL) {
        moose__multiply(&correlation->inverse_root, a, out);
    } else {
        filter_backwards(&(struct filtering){correlation, a, out});
    }
}

struct correlation moose__piece_of_series(double step, const size_t *index,
                                          const struct panel *room)
{
    const struct correlation series = {
        .carry = column(room, 0), .inverse_fresh = column(room, 1), .precision = column(room, 2)};
    const double usual = 1 / sqrt((1 - step) * (1 + step));
    series.inverse_fresh[0] = series.precision[0] = 1;
    for (size_t i = 1; i < room->rows; i++) {
        const size_t lag = index[i] - index[i - 1];
        const double carry = lag == 1 ? step : pow(step, (double)lag);
        const double inverse = lag == 1 ? usual : 1 / sqrt((1 - carry) * (1 + carry));
        series.carry[i] = carry;
        series.inverse_fresh[i] = inverse;
        series.precision[i] = inverse * inverse;
        series.precision[i - 1] += (carry * inverse) * (carry * inverse);
    }
    return series;
}

static moose_status make_series(moose_smoother *smoother, const size_t *index, const void *errors,
                                struct job job, struct arena *arena, struct correlation *series)
{
    (void)smoother, (void)index, (void)arena;
    series->step = *(const double *)errors;
    return moose__report(job, 0);
}

static moose_status copy_correlation(const moose_matrix *covariance, const size_t *index,
                                     double *deviations, const struct panel *upper)
{
    for (size_t j = 0; j < upper->cols; j++) {
        const size_t b = index[j];
        deviations[j] = sqrt(matrix_at(covariance, b, b));
        if (!isnormal(deviations[j])) {
            return FAIL(MOOSE_ERROR_VALUE,
                        "covariance[%zu][%zu] is %g, but must be positive and finite", b, b,
                        matrix_at(covariance, b, b));
        }
        for (size_t i = 0; i < j; i++) {
            const double scale = deviations[i] * deviations[j];
            double element = 0;
            TRY(moose__symmetric_element(covariance, index[i], b, scale, "covariance", &element));
            column(upper, j)[i] = element / scale;
        }
        column(upper, j)[j] = 1;
    }
    return MOOSE_OK;
}

/* Records the first column that fails. */
static bool is_fresh(void *context, const struct remainder *remainder)
{
    size_t *failed = context;
    const bool fresh = remainder->square > LEAST_FRESH_VARIANCE;
    *failed = fresh ? *failed : min_size(*failed, remainder->column);
    return fresh;
}

static moose_status make_dense(moose_smoother *smoother, const size_t *index, const void *errors,
                               struct job job, struct arena *arena, struct correlation *dense)
{
    const size_t n = smoother->observations;
    const struct panel upper = take_panel(arena, n, n);
    double *deviations = TAKE(arena, double, n);
    dense->inverse_root = take_panel(arena, n, n);
    dense->precision = TAKE(arena, double, padded(n));
    TRY(moose__arena_status(arena));
    TRY(copy_correlation(errors, index, deviations, &upper));
    size_t failed = n;
    TRY(moose__cholesky(job, &upper, is_fresh, &failed, &dense->inverse_root));
    if (failed < n) {
        return FAIL(MOOSE_ERROR_VALUE,
                    "covariance is not positive definite: the rows before row %zu leave it no "
                    "variance",
                    index[failed]);
    }
    smoother->total_weight = 0;
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i <= j; i++) {
            const double element = column(&dense->inverse_root, j)[i];
            dense->precision[i] += element * element;
        }
        double *weight = &smoother->weights[index[j]];
        *weight /= matrix_at(errors, index[j], index[j]);
        smoother->total_weight += *weight;
        if (!isnormal(*weight)) {
            return FAIL_SCALE("a weight over its variance");
        }
    }
    return MOOSE_OK;
}

moose_status moose_smoother_new_gls(const moose_matrix *x, const moose_vector *y,
                                    const moose_vector *weights, const moose_matrix *covariance,
                                    const moose_options *options, moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    TRY(moose__check_square(covariance, y->size, "covariance"));
    return moose__gls_new(&sample, make_dense, covariance, options, smoother);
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
    return moose__gls_new(&sample, make_series, &correlation, options, smoother);
}
