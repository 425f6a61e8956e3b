#include "linear/coefficients.h"

#include "base/memory.h"
#include "kernels/kernels.h"
#include "linear/wide/loadings.h"

#include <float.h>
#include <string.h>

static struct panel take_own_loadings(const moose_model *model, struct arena *arena)
{
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.size;
    const struct panel loadings = take_panel(arena, size, size);
    double *work = TAKE(arena, double, 2 * padded(basis->layout.cols));
    const double *origin = arena->failed ? NULL : moose__whiten_row(basis, NULL, NULL, work);
    for (size_t j = 0; j < size && origin != NULL; j++) {
        if (basis->role[j] == ROLE_KEPT) {
            memcpy(column(&loadings, j), column(&basis->map, j), (j + 1) * sizeof(double));
            column(&loadings, j)[0] = basis->layout.intercept ? origin[j] : column(&loadings, j)[0];
        }
    }
    return loadings;
}

struct panel moose__take_loadings(const moose_model *model, struct arena *arena)
{
    const struct panel own = take_own_loadings(model, arena);
    if (model->narrowing == NULL) {
        return own;
    }
    const struct panel wide = take_panel(arena, model_size(model), own.cols);
    const bool found =
        !arena->failed && moose__widen_loadings(model, &own, arena, &wide) == MOOSE_OK;
    return found ? wide : (struct panel){0};
}

static double unit_of(const struct basis *basis, const struct outcome *outcome, size_t i)
{
    const double scale = i == basis->layout.constant ? 1 : basis->frame.scale[i];
    return basis->role[i] == ROLE_KEPT ? scale * outcome->unit : NAN;
}

double moose__coefficient_unit(const moose_model *model, size_t i)
{
    const size_t first = model->basis.layout.first;
    return model->narrowing && i >= first ? moose__wide_unit(model, i - first) * model->outcome.unit
                                          : unit_of(&model->basis, &model->outcome, i);
}

/* The direction holds minus the coefficients, and the intercept is the prediction at the origin. */
static double framed_coefficient(const struct basis *basis, const struct outcome *outcome, size_t i,
                                 double correction)
{
    if (i == basis->layout.constant) {
        const struct twofold z =
            moose__whiten_element(basis, NULL, outcome->direction, outcome->direction_low);
        const double centre = outcome->frame.centre[basis->layout.outcome] / outcome->unit;
        return (centre - z.high) + (correction - z.low);
    }
    return (correction - outcome->direction_low[i]) - outcome->direction[i];
}

static bool is_representable(double value)
{
    return fabs(value) >= DBL_MIN && fabs(value) <= DBL_MAX;
}

static moose_status refuse_coefficient(size_t i)
{
    return FAIL(MOOSE_ERROR_RANGE, "coefficient %zu is beyond a double; rescale x or y", i);
}

moose_status moose__read_coefficients(const struct basis *basis, const struct outcome *outcome,
                                      const double *corrections, double *coefficients)
{
    for (size_t i = 0; i < basis->layout.size; i++) {
        const double unit = unit_of(basis, outcome, i);
        const double correction = corrections ? corrections[i] : 0;
        coefficients[i] =
            isnan(unit) ? 0 : unit * framed_coefficient(basis, outcome, i, correction);
        if (!isnan(unit) && (!is_representable(unit) || !isfinite(coefficients[i]))) {
            return refuse_coefficient(i);
        }
    }
    return MOOSE_OK;
}

moose_status moose__set_coefficients(moose_model *model, const double *gradient)
{
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.size;
    SMALL_SCRATCH(scratch);
    const struct panel loadings = take_own_loadings(model, scratch);
    double *spare = is_penalised(basis) ? take_panel(scratch, size, size).data : NULL;
    double *corrections = TAKE(scratch, double, padded(size));
    double *variances = TAKE(scratch, double, padded(size));
    TRY(moose__arena_status(scratch));

    /* One step of iterative refinement. Under a penalty, Z'e is not meant to be 0. */
    if (gradient != NULL && !is_penalised(basis)) {
        moose__kernels()->add_combination(&loadings, gradient, corrections);
    }
    TRY(moose__read_coefficients(basis, &model->outcome, corrections, model->coefficients));
    moose__whitened_variances(basis, &loadings, spare, variances);
    const double variance = framed_variance(model);
    for (size_t i = 0; i < size; i++) {
        const double unit = unit_of(basis, &model->outcome, i);
        model->dependent[i] = basis->role[i] == ROLE_DEPENDENT;
        model->standard_errors[i] = unit * sqrt(variance * fmax(variances[i], 0));
        TRY(isinf(model->standard_errors[i]) ? refuse_coefficient(i) : MOOSE_OK);
    }
    return MOOSE_OK;
}

moose_status moose__sandwich(const struct panel *loadings, const struct panel *middle,
                             const struct panel *out)
{
    SCRATCH(scratch);
    const struct panel turned = take_panel(scratch, loadings->cols, loadings->rows);
    const struct panel whole = take_panel(scratch, loadings->cols, loadings->cols);
    const struct panel half = take_panel(scratch, loadings->rows, loadings->cols);
    TRY(moose__arena_status(scratch));
    moose__copy_triangle(middle, &whole);
    moose__mirror(&whole);
    moose__multiply(loadings, &whole, &half);
    moose__transpose(loadings, &turned);
    moose__multiply(&half, &turned, out);
    return MOOSE_OK;
}

moose_status moose__check_covariance(const double *covariance, size_t count, size_t size)
{
    TRY(moose__check_output(covariance, count, saturating_product(size, size), "covariance"));
    if (size > MAX_COLUMNS + 1) {
        return FAIL(MOOSE_ERROR_LIMIT,
                    "a covariance matrix of %zu coefficients is beyond the limit of %d", size,
                    MAX_COLUMNS + 1);
    }
    return moose__check_memory(2 * (double)count);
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
    const size_t size = model_size(model);
    SCRATCH(scratch);
    const struct panel loadings = moose__take_loadings(model, scratch);
    const struct panel sandwich = take_panel(scratch, size, size);
    double *units = TAKE(scratch, double, size);
    TRY(moose__arena_status(scratch));
    TRY(moose__sandwich(&loadings, middle, &sandwich));
    for (size_t i = 0; i < size; i++) {
        units[i] = moose__coefficient_unit(model, i) * sqrt(factor);
    }
    return moose__publish_covariance(&sandwich, units, covariance);
}

moose_status moose_model_covariance(const moose_model *model, double *covariance, size_t count)
{
    REQUIRE(model);
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.size;
    TRY(moose__check_covariance(covariance, count, model_size(model)));

    SCRATCH(scratch);
    const struct panel overlap = take_panel(scratch, size, size);
    TRY(moose__arena_status(scratch));
    const double variance = framed_variance(model);
    for (size_t j = 0; j < size; j++) {
        column(&overlap, j)[j] = variance != 0;
    }
    if (is_penalised(basis) && variance != 0) {
        moose__expand_quadratic_form(&basis->overlap, &overlap);
    }
    return moose__covariance(model, &overlap, variance, covariance);
}
