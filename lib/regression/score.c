/* One test row, on the stack. The formulas are those of a projection; only the products differ,
 * since a single row has its vectors along the columns. */
#include "regression/test_rows.h"

#include <float.h>

static void whiten_row(const struct basis *basis, const moose_vector *row, double *framed,
                       double *z)
{
    const struct layout *layout = &basis->layout;
    for (size_t j = layout->first; j < layout->outcome; j++) {
        framed[j] =
            (vector_at(row, j - layout->first) - basis->frame.centre[j]) * basis->frame.scale[j];
    }
    framed[layout->constant] = basis->frame.scale[layout->constant];
    moose__kernels()->add_dots(&basis->map, framed, z);
    for (size_t j = 0; basis->any_twofold && j < layout->cols; j++) {
        if (basis->twofold[j]) {
            z[j] = twofold_value(moose__whiten_element(basis, row, j));
        }
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    moose__kernels()->add_dots(&(struct panel){(double *)a, count, 1, 0, NULL}, b, &sum);
    return sum;
}

static double squares(const struct basis *basis, const double *z)
{
    double sum = 0;
    for (size_t j = 0; j < basis->layout.outcome; j++) {
        sum += basis->in_design[j] * z[j] * z[j];
    }
    return sum;
}

static double row_error(const moose_model *model, moose_estimator estimator,
                        const struct estimating *e, const double *z, double weight, double *work)
{
    const struct basis *basis = &model->basis;
    const size_t cols = basis->layout.cols;
    const bool rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS;
    double quadratic = 0;
    if (rohlfs || is_penalised(basis)) {
        for (size_t j = 0; j < padded(cols); j++) {
            work[j] = 0;
        }
        moose__kernels()->add_dots(rohlfs ? &model->estimation : &basis->overlap, z, work);
        quadratic = 2 * dot(work, z, cols);
    } else {
        quadratic = squares(basis, z);
    }
    const double form = dot(column(&model->forms, rohlfs ? FORM_NOISE : FORM_TREND), z, cols);
    return row_noise(e, z[basis->layout.outcome], form, weight) + row_estimation(e, quadratic);
}

static moose_status check_row(const moose_model *model, const moose_vector *row, double weight)
{
    REQUIRE(model);
    TRY(moose__check_vector(row, "row"));
    if (row->size != model->basis.layout.predictors) {
        return FAIL(MOOSE_ERROR_SHAPE, "row has %zu values but the model has %zu predictors",
                    row->size, model->basis.layout.predictors);
    }
    if (!(weight > 0 && weight <= DBL_MAX)) {
        return FAIL(MOOSE_ERROR_VALUE, "the weight is %g, but must be positive and finite", weight);
    }
    return MOOSE_OK;
}

moose_status moose_model_score(const moose_model *model, const moose_vector *row, double weight,
                               moose_estimator estimator, double *prediction, double *error)
{
    TRY(check_row(model, row, weight));
    TRY(moose__check_estimator(estimator));
    REQUIRE(prediction);

    const struct basis *basis = &model->basis;
    const size_t size = padded(basis->layout.cols);
    _Alignas(ALIGNMENT) double framed[2 * size];
    for (size_t j = 0; j < 2 * size; j++) {
        framed[j] = 0;
    }
    double *z = framed + size;
    whiten_row(basis, row, framed, z);

    const struct estimating e = estimating_for(model, estimator);
    double predicted = row_prediction(&e, z[basis->layout.outcome]);
    double projected = error ? row_error(model, estimator, &e, z, weight, framed) : 0;
    if (!isfinite(predicted) || !(isfinite(projected) || isnan(e.error_unit))) {
        TRY(moose__check_finite_vector(row, "row"));
        return FAIL(MOOSE_ERROR_RANGE, "the row is so remote that its error is beyond a double");
    }
    if (basis->rank < basis->layout.outcome &&
        !moose__is_estimable(model, z, 1, squares(basis, z))) {
        predicted = projected = NAN;
    }
    *prediction = predicted;
    if (error != NULL) {
        *error = projected;
    }
    return MOOSE_OK;
}
