#include "linear/coefficients.h"

#include "kernels/kernels.h"

#include <float.h>
#include <string.h>

struct panel moose__take_loadings(const moose_model *model, struct arena *arena)
{
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.outcome;
    const struct panel loadings = take_panel(arena, size, size);
    double *work = TAKE(arena, double, 2 * padded(basis->layout.cols));
    const double *origin = arena->failed ? NULL : moose__whiten_row(basis, NULL, work);
    for (size_t j = 0; j < size && origin != NULL; j++) {
        if (basis->role[j] == ROLE_KEPT) {
            memcpy(column(&loadings, j), column(&basis->map, j), (j + 1) * sizeof(double));
            column(&loadings, j)[0] = basis->layout.intercept ? origin[j] : column(&loadings, j)[0];
        }
    }
    return loadings;
}

double moose__coefficient_unit(const moose_model *model, size_t i)
{
    const struct basis *basis = &model->basis;
    if (basis->role[i] != ROLE_KEPT) {
        return NAN;
    }
    return (i == basis->layout.constant ? 1 : basis->frame.scale[i]) * outcome_unit(model);
}

/* The map's column for y holds minus the coefficients, and the intercept is the prediction at the
 * origin. */
static double framed_coefficient(const struct basis *basis, size_t i, double correction)
{
    const size_t outcome = basis->layout.outcome;
    if (i == basis->layout.constant) {
        const struct twofold z = moose__whiten_element(basis, NULL, outcome);
        const double centre = basis->frame.centre[outcome] * basis->frame.scale[outcome];
        return (centre - z.high) + (correction - z.low);
    }
    const double low = basis->twofold[outcome] ? column(&basis->map_low, outcome)[i] : 0;
    return (correction - low) - column(&basis->map, outcome)[i];
}

static bool is_representable(double value)
{
    return fabs(value) >= DBL_MIN && fabs(value) <= DBL_MAX;
}

static moose_status set_coefficients(moose_model *model, const double *gradient,
                                     struct arena *arena)
{
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.outcome;
    const struct panel loadings = moose__take_loadings(model, arena);
    double *spare = is_penalised(basis) ? take_panel(arena, size, size).data : NULL;
    double *corrections = TAKE(arena, double, padded(size));
    double *variances = TAKE(arena, double, padded(size));
    TRY(moose__arena_status(arena));

    /* One step of iterative refinement. Under a penalty, Z'e is not meant to be 0. */
    if (!is_penalised(basis)) {
        moose__kernels()->add_combination(&loadings, gradient, corrections);
    }
    moose__whitened_variances(basis, &loadings, spare, variances);
    const double variance = framed_square(model, model->summary.variance);
    for (size_t i = 0; i < size; i++) {
        const double unit = moose__coefficient_unit(model, i);
        model->dependent[i] = isnan(unit);
        model->coefficients[i] =
            isnan(unit) ? 0 : unit * framed_coefficient(basis, i, corrections[i]);
        model->standard_errors[i] = unit * sqrt(variance * fmax(variances[i], 0));
        if (!isnan(unit) && (!is_representable(unit) || !isfinite(model->coefficients[i]) ||
                             isinf(model->standard_errors[i]))) {
            return FAIL(MOOSE_ERROR_RANGE, "coefficient %zu is beyond a double; rescale x or y", i);
        }
    }
    return MOOSE_OK;
}

moose_status moose__set_coefficients(moose_model *model, const double *gradient)
{
    LOCAL_ARENA(arena);
    const moose_status status = set_coefficients(model, gradient, &arena);
    moose__arena_free(&arena);
    return status;
}

moose_status moose__sandwich(const moose_model *model, const struct panel *middle,
                             const struct panel *out)
{
    const size_t size = model->basis.layout.outcome;
    struct arena arena = {0};
    const struct panel loadings = moose__take_loadings(model, &arena);
    const struct panel right = take_panel(&arena, size, size);
    const struct panel half = take_panel(&arena, size, size);
    const moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        for (size_t j = 0; j < size; j++) {
            for (size_t i = 0; i < size; i++) {
                column(&right, j)[i] = symmetric_at(middle, i, j);
            }
        }
        moose__multiply(&loadings, &right, &half);
        moose__transpose(&loadings, &right);
        moose__multiply(&half, &right, out);
    }
    moose__arena_free(&arena);
    return status;
}

moose_status moose__publish_covariance(const struct panel *sandwich, const double *units,
                                       double *covariance)
{
    const size_t size = sandwich->cols;
    for (size_t j = 0; j < size; j++) {
        for (size_t i = 0; i <= j; i++) {
            const double framed = column(sandwich, j)[i];
            covariance[i * size + j] = covariance[j * size + i] =
                (i == j && framed < 0 ? 0 : framed) * units[i] * units[j];
        }
        const double variance = covariance[j * size + j];
        if (column(sandwich, j)[j] > 0 && !isnan(variance) && !is_representable(variance)) {
            return FAIL(MOOSE_ERROR_RANGE,
                        "the variance of coefficient %zu is beyond a double; rescale x or y", j);
        }
    }
    return MOOSE_OK;
}

moose_status moose__covariance(const moose_model *model, const struct panel *middle, double factor,
                               double *covariance)
{
    const size_t size = model->basis.layout.outcome;
    struct arena arena = {0};
    const struct panel sandwich = take_panel(&arena, size, size);
    double *units = TAKE(&arena, double, size);
    moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        status = moose__sandwich(model, middle, &sandwich);
    }
    if (status == MOOSE_OK) {
        for (size_t i = 0; i < size; i++) {
            units[i] = moose__coefficient_unit(model, i) * sqrt(factor);
        }
        status = moose__publish_covariance(&sandwich, units, covariance);
    }
    moose__arena_free(&arena);
    return status;
}

moose_status moose_model_covariance(const moose_model *model, double *covariance, size_t count)
{
    REQUIRE(model);
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.outcome;
    TRY(moose__check_output(covariance, count, size * size, "covariance"));

    struct arena arena = {0};
    const struct panel overlap = take_panel(&arena, basis->layout.cols, basis->layout.cols);
    moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        const double variance = framed_square(model, model->summary.variance);
        for (size_t j = 0; j < size; j++) {
            column(&overlap, j)[j] = variance != 0;
        }
        if (is_penalised(basis) && variance != 0) {
            moose__expand_quadratic_form(&basis->overlap, &overlap);
        }
        status = moose__covariance(model, &overlap, variance, covariance);
    }
    moose__arena_free(&arena);
    return status;
}
