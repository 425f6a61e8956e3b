#include "linear/correlation.h"

#include "base/watch.h"
#include "kernels/vectorised.h"
#include "linalg/cholesky.h"

#include <math.h>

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

struct correlation moose__piece_of_series(const struct correlation *whole, size_t first,
                                          const struct panel *room)
{
    const size_t *index = whole->index + first;
    const double step = whole->step;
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

static moose_status copy_correlation(const moose_matrix *covariance, const size_t *index,
                                     double *deviations, const struct panel *upper)
{
    for (size_t j = 0; j < upper->cols; j++) {
        if (!moose__carry_on(4.0 * FLOPS_PER_STEP * (double)j)) {
            break;
        }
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

moose_status moose__factor_covariance(struct job job, const moose_matrix *covariance, size_t count,
                                      struct arena *arena, struct correlation *dense)
{
    const struct panel upper = take_panel(arena, count, count);
    double *deviations = TAKE(arena, double, count);
    dense->inverse_root = take_panel(arena, count, count);
    dense->precision = TAKE(arena, double, padded(count));
    TRY(moose__arena_status(arena));
    TRY(copy_correlation(covariance, dense->index, deviations, &upper));
    size_t failed = 0;
    TRY(moose__sound_cholesky(job, &upper, &(struct pivot_rule){NULL, LEAST_FRESH_VARIANCE, 0},
                              &dense->inverse_root, &failed));
    if (failed < count) {
        return FAIL(MOOSE_ERROR_VALUE,
                    "covariance is not positive definite: the rows before row %zu leave it no "
                    "variance",
                    dense->index[failed]);
    }
    moose__kernels()->row_products(&dense->inverse_root, &dense->inverse_root, NULL,
                                   dense->precision);
    return MOOSE_OK;
}
