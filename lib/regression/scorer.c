/* All that is asked of a whitened row z is linear in it, or the squared norm of something linear:
 * z M z' = |z root'|^2. So the whitening is folded in, and one affine map does the whole row. Only
 * where z itself is needed, to test the row or for its twofold columns, is it found first. */
#include <moose/scorer.h>

#include "numeric/cholesky.h"
#include "regression/saving.h"
#include "regression/test_rows.h"

#include <float.h>
#include <string.h>

/* The outputs of the map. */
enum {
    OUTPUT_Z_Y,
    OUTPUT_FORM,
    OUTPUT_ROOT
};

struct moose_scorer {
    struct arena arena;
    size_t predictors;
    const struct kernels *kernels;
    struct row_map map;
    struct estimating estimating;
    moose_model *model; /* a copy, if rows are whitened before the map; otherwise NULL */
};

/* Fills a column for each output with its coefficients on z. */
static moose_status set_outputs(const moose_model *model, moose_estimator estimator,
                                const struct panel *outputs, struct arena *arena)
{
    const struct basis *basis = &model->basis;
    const size_t cols = basis->layout.cols;
    const bool rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS;
    const struct panel root = columns(outputs, OUTPUT_ROOT, basis->layout.outcome);
    column(outputs, OUTPUT_Z_Y)[basis->layout.outcome] = 1;
    memcpy(column(outputs, OUTPUT_FORM), column(&model->forms, rohlfs ? FORM_NOISE : FORM_TREND),
           cols * sizeof(double));
    if (!rohlfs && !is_penalised(basis)) {
        for (size_t j = 0; j < root.cols; j++) {
            column(&root, j)[j] = basis->in_design[j];
        }
        return MOOSE_OK;
    }
    const struct panel matrix = take_panel(arena, cols, cols);
    const struct panel design = panel_of(matrix.data, root.cols, root.cols, matrix.stride);
    const struct panel rows = take_panel(arena, root.cols, root.cols);
    TRY(moose__arena_status(arena));
    moose__expand_quadratic_form(rohlfs ? &model->estimation : &basis->overlap, &matrix);
    TRY(moose__semidefinite_root(&design, &rows));
    moose__transpose(&rows, &root);
    return MOOSE_OK;
}

/* Folds the basis into the outputs: they become coefficients on the constant, and on each predictor
 * less its centre. Returns whether they are still in range. */
static bool fold_basis(const struct basis *basis, const struct panel *outputs,
                       const struct panel *folded)
{
    moose__multiply(&basis->map, outputs, folded);
    for (size_t o = 0; o < folded->cols; o++) {
        for (size_t i = 0; i < folded->rows; i++) {
            column(folded, o)[i] *= i == basis->layout.outcome ? 0 : basis->frame.scale[i];
        }
    }
    return moose__all_finite(folded->data, folded->stride * folded->cols);
}

static moose_status arrange(const moose_model *model, moose_estimator estimator,
                            moose_scorer *scorer, struct arena *arena)
{
    const struct basis *basis = &model->basis;
    const struct layout *layout = &basis->layout;
    const struct panel outputs = take_panel(arena, layout->cols, OUTPUT_ROOT + layout->outcome);
    const struct panel folded = take_panel(arena, layout->cols, outputs.cols);
    TRY(moose__arena_status(arena));
    TRY(set_outputs(model, estimator, &outputs, arena));
    const bool direct = !basis->any_twofold && basis->rank == layout->outcome &&
                        fold_basis(basis, &outputs, &folded);
    if (!direct) {
        TRY(moose__copy_model(model, &scorer->model));
    }

    const size_t inputs = direct ? layout->predictors : layout->cols;
    const size_t groups = (outputs.cols + MAP_GROUP - 1) / MAP_GROUP;
    double *terms = TAKE(&scorer->arena, double, (groups * (inputs + 1) * MAP_GROUP));
    double *centre = TAKE(&scorer->arena, double, inputs);
    TRY(moose__arena_status(&scorer->arena));
    for (size_t o = 0; o < outputs.cols; o++) {
        double *term = terms + o / MAP_GROUP * (inputs + 1) * MAP_GROUP + o % MAP_GROUP;
        const double *from = direct ? column(&folded, o) + layout->first : column(&outputs, o);
        term[0] = direct ? column(&folded, o)[layout->constant] : 0;
        for (size_t j = 0; j < inputs; j++) {
            term[(j + 1) * MAP_GROUP] = from[j];
        }
    }
    if (direct) {
        memcpy(centre, basis->frame.centre + layout->first, inputs * sizeof *centre);
    }
    scorer->predictors = layout->predictors;
    scorer->kernels = moose__kernels();
    scorer->map = (struct row_map){terms, centre, inputs, groups};
    scorer->estimating = estimating_for(model, estimator);
    return MOOSE_OK;
}

moose_status moose_scorer_new(const moose_model *model, moose_estimator estimator,
                              moose_scorer **scorer)
{
    CLEAR_OUTPUT(scorer);
    REQUIRE(model);
    TRY(moose__check_estimator(estimator));
    struct arena arena = {0};
    moose_scorer *made = moose__new_handle(sizeof *made);
    const moose_status status = made ? arrange(model, estimator, made, &arena) : FAIL_MEMORY();
    moose__arena_free(&arena);
    if (status == MOOSE_OK) {
        *scorer = made;
    } else {
        moose_scorer_free(made);
    }
    return status;
}

void moose_scorer_free(moose_scorer *scorer)
{
    if (scorer != NULL) {
        moose_model_free(scorer->model);
        moose__arena_free(&scorer->arena);
    }
}

/* Returns whether the row is estimable. */
__attribute__((noinline)) static bool
whiten_and_map(const moose_scorer *scorer, const moose_vector *row, struct mapped_row *out)
{
    const struct basis *basis = &scorer->model->basis;
    _Alignas(ALIGNMENT) double work[2 * padded(basis->layout.cols)];
    const double *z = moose__whiten_row(basis, row, memset(work, 0, sizeof work));
    double square = 0;
    for (size_t j = 0; j < basis->layout.outcome; j++) {
        square += basis->in_design[j] * z[j] * z[j];
    }
    scorer->kernels->apply_row(&scorer->map, z, 1, out);
    return moose__is_estimable(scorer->model, z, 1, square);
}

__attribute__((cold, noinline)) static moose_status
check_row(const moose_scorer *scorer, const moose_vector *row, double weight)
{
    TRY(moose__check_vector(row, "row"));
    if (row->size != scorer->predictors) {
        return FAIL(MOOSE_ERROR_SHAPE, "row has %zu values but the model has %zu predictors",
                    row->size, scorer->predictors);
    }
    if (!(weight > 0 && weight <= DBL_MAX)) {
        return FAIL(MOOSE_ERROR_VALUE, "the weight is %g, but must be positive and finite", weight);
    }
    return MOOSE_OK;
}

moose_status moose_scorer_score(const moose_scorer *scorer, const moose_vector *row, double weight,
                                double *prediction, double *error)
{
    REQUIRE(scorer);
    REQUIRE(prediction);
    REQUIRE(error);
    REQUIRE(row);
    /* The full check would cost a third of the call, so a plainly sound row skips it. */
    if (row->data == NULL || row->size != scorer->predictors || (size_t)row->stride > UINT32_MAX ||
        !(weight > 0 && weight <= DBL_MAX)) {
        TRY(check_row(scorer, row, weight));
    }

    struct mapped_row mapped;
    bool estimable = true;
    if (scorer->model == NULL) {
        scorer->kernels->apply_row(&scorer->map, row->data, row->stride, &mapped);
    } else {
        estimable = whiten_and_map(scorer, row, &mapped);
    }
    const struct estimating *e = &scorer->estimating;
    const double predicted = row_prediction(e, mapped.first);
    const double projected =
        row_noise(e, mapped.first, mapped.second, weight) + row_estimation(e, mapped.squares);
    if (!isfinite(predicted + projected) && !(isfinite(predicted) && isnan(e->error_unit))) {
        TRY(moose__check_finite_vector(row, "row"));
        return FAIL(MOOSE_ERROR_RANGE, "the row is so remote that its error is beyond a double");
    }
    *prediction = estimable ? predicted : NAN;
    *error = estimable ? projected : NAN;
    return MOOSE_OK;
}
