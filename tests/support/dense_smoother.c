#include "support/dense_smoother.h"

#include "support/check.h"
#include "support/draws.h"

static const double TOLERANCE = 1e-9;

double smoother_df(const moose_smoother *smoother, moose_df kind)
{
    double df = NAN;
    assert_ok(moose_smoother_df(smoother, kind, NULL, &df));
    return df;
}

long double *long_doubles(size_t count)
{
    long double *values = calloc(count + 1, sizeof *values);
    if (values == NULL) {
        abort();
    }
    return values;
}

static void swap_rows(long double *matrix, size_t cols, size_t first, size_t second)
{
    for (size_t c = 0; c < cols; c++) {
        const long double kept = matrix[first * cols + c];
        matrix[first * cols + c] = matrix[second * cols + c];
        matrix[second * cols + c] = kept;
    }
}

void solve_dense(long double *a, size_t size, long double *b, size_t count)
{
    for (size_t j = 0; j < size; j++) {
        size_t pivot = j;
        for (size_t i = j; i < size; i++) {
            pivot = fabsl(a[i * size + j]) > fabsl(a[pivot * size + j]) ? i : pivot;
        }
        swap_rows(a, size, j, pivot);
        swap_rows(b, count, j, pivot);
        for (size_t i = 0; i < size; i++) {
            const long double factor = i == j ? 0 : a[i * size + j] / a[j * size + j];
            for (size_t c = j; c < size; c++) {
                a[i * size + c] -= factor * a[j * size + c];
            }
            for (size_t c = 0; c < count; c++) {
                b[i * count + c] -= factor * b[j * count + c];
            }
        }
    }
    for (size_t i = 0; i < size * count; i++) {
        b[i] /= a[i / count * (size + 1)];
    }
}

static double scaled_hat(const struct dense_smoother *dense, size_t i, size_t j)
{
    return dense->hat[i * dense->rows + j] * sqrt(dense->weights[i] / dense->weights[j]);
}

static double applied(const double *parts, const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += parts[i] * values[i];
    }
    return sum;
}

struct dense_sums {
    double *fitted, *residuals, *leverage, *noise; /* one allocation */
    double rss, total_weight, trace, square, residual_df;
};

static struct dense_sums sums_of(const struct dense_smoother *dense)
{
    const size_t n = dense->rows;
    double *arrays = doubles(4 * n);
    struct dense_sums sums = {.fitted = arrays,
                              .residuals = arrays + n,
                              .leverage = arrays + 2 * n,
                              .noise = arrays + 3 * n};
    for (size_t i = 0; i < n; i++) {
        double share = 0;
        for (size_t j = 0; j < n; j++) {
            sums.square += pow(scaled_hat(dense, i, j), 2);
            share += pow((i == j) - scaled_hat(dense, i, j), 2);
        }
        sums.fitted[i] = applied(dense->hat + i * n, dense->y, n);
        sums.residuals[i] = dense->y[i] - sums.fitted[i];
        sums.leverage[i] = dense->hat[i * n + i];
        sums.noise[i] = dense->weights[i] * pow(sums.residuals[i], 2) / share;
        sums.rss += dense->weights[i] * pow(sums.residuals[i], 2);
        sums.total_weight += dense->weights[i];
        sums.trace += sums.leverage[i];
        sums.residual_df += share;
    }
    return sums;
}

void assert_fit_matches(const moose_smoother *smoother, const struct dense_smoother *dense)
{
    const size_t n = dense->rows;
    const struct dense_sums sums = sums_of(dense);
    double fourth = 0;
    for (size_t pair = 0; pair < n * n; pair++) {
        double element = 0;
        for (size_t i = 0; i < n; i++) {
            element += scaled_hat(dense, i, pair / n) * scaled_hat(dense, i, pair % n);
        }
        fourth += element * element;
    }
    assert_int_equal(moose_smoother_rows(smoother), n);
    assert_all_close(moose_smoother_fitted(smoother), sums.fitted, n, TOLERANCE);
    assert_all_close(moose_smoother_residuals(smoother), sums.residuals, n, TOLERANCE);
    assert_all_close(moose_smoother_leverage(smoother), sums.leverage, n, TOLERANCE);
    assert_close(moose_smoother_rss(smoother), sums.rss, TOLERANCE);
    assert_close(moose_smoother_total_weight(smoother), sums.total_weight, TOLERANCE);
    assert_close(smoother_df(smoother, MOOSE_DF_TRACE), sums.trace, TOLERANCE);
    assert_close(smoother_df(smoother, MOOSE_DF_VARIANCE), sums.square, TOLERANCE);
    assert_close(smoother_df(smoother, MOOSE_DF_ERROR), 2 * sums.trace - sums.square, TOLERANCE);
    assert_close(smoother_df(smoother, MOOSE_DF_SATTERTHWAITE), sums.square * sums.square / fourth,
                 TOLERANCE);
    assert_close(smoother_df(smoother, MOOSE_DF_RESIDUAL_APPROXIMATE),
                 (double)n - 1.25 * sums.trace + 0.5, TOLERANCE);
    free(sums.fitted);
}

void assert_scores_match(const moose_smoother *smoother, const struct dense_smoother *dense)
{
    assert_fit_matches(smoother, dense);
    const double n = (double)dense->rows;
    const struct dense_sums sums = sums_of(dense);
    double variance = NAN;
    assert_ok(moose_smoother_variance(smoother, NULL, &variance));
    assert_close(variance, sums.rss / sums.residual_df, TOLERANCE);
    assert_close(smoother_df(smoother, MOOSE_DF_RESIDUAL), sums.residual_df, TOLERANCE);
    assert_close(moose_smoother_gcv(smoother),
                 sums.rss / sums.total_weight / pow(1 - sums.trace / n, 2), TOLERANCE);
    assert_close(moose_smoother_cp(smoother, 0.01), sums.rss / 0.01 - n + 2 * sums.trace,
                 TOLERANCE);
    double press = 0;
    for (size_t i = 0; i < dense->rows; i++) {
        press += dense->weights[i] * pow(moose_smoother_loo_residuals(smoother)[i], 2);
    }
    assert_close(moose_smoother_press(smoother), press, TOLERANCE);
    free(sums.fitted);
}

static void assert_row_matches(const moose_projection *projection, size_t j, double weight,
                               const struct dense_smoother *dense, const double *parts,
                               const double *noise, double typical)
{
    double leverage = 0;
    double estimation = 0;
    double level = typical;
    for (size_t i = 0; i < dense->rows; i++) {
        leverage += weight * parts[i] * parts[i] / dense->weights[i];
        estimation += parts[i] * parts[i] * noise[i] / dense->weights[i];
        level += parts[i] * (noise[i] - typical);
    }
    assert_close(moose_projection_leverage(projection)[j], leverage, TOLERANCE);
    assert_close(moose_projection_noise(projection)[j], level / weight, TOLERANCE);
    assert_close(moose_projection_estimation(projection)[j], estimation, TOLERANCE);
}

void assert_projection_matches(const moose_smoother *smoother, const struct dense_smoother *dense,
                               const moose_matrix *x, const double *parts)
{
    const size_t n = dense->rows;
    const size_t m = x->rows;
    const struct dense_sums sums = sums_of(dense);
    const double variance = sums.rss / sums.residual_df;
    double *expected = doubles(3 * m), *predictions = expected + m, *weights = expected + 2 * m;
    for (size_t j = 0; j < m; j++) {
        expected[j] = applied(parts + j * n, dense->y, n);
        weights[j] = 0.5 + (double)(j % 3);
    }
    assert_ok(moose_smoother_predict(smoother, x, NULL, predictions, m));
    assert_all_close(predictions, expected, m, TOLERANCE);

    for (moose_estimator kind = MOOSE_ESTIMATOR_ROHLFS; kind <= MOOSE_ESTIMATOR_CLASSICAL; kind++) {
        moose_projection *projection = NULL;
        assert_ok(moose_smoother_project(smoother, x, &(moose_vector){weights, m, 1}, kind, NULL,
                                         &projection));
        assert_all_close(moose_projection_predictions(projection), expected, m, TOLERANCE);
        for (size_t i = 0; i < n && kind == MOOSE_ESTIMATOR_CLASSICAL; i++) {
            sums.noise[i] = variance;
        }
        double mse = 0;
        double total = 0;
        for (size_t j = 0; j < m; j++) {
            assert_row_matches(projection, j, weights[j], dense, parts + j * n, sums.noise,
                               variance);
            mse += weights[j] * (moose_projection_noise(projection)[j] +
                                 moose_projection_estimation(projection)[j]);
            total += weights[j];
        }
        double added = 0;
        for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_NOISE_SHIFT; part++) {
            added += moose_projection_part(projection, part);
        }
        assert_close(moose_projection_mse(projection), mse >= 0 ? mse / total : NAN, TOLERANCE);
        assert_close(added, mse / total, TOLERANCE);
        moose_projection_free(projection);
    }
    free(expected);
    free(sums.fitted);
}
