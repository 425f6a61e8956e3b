/* All that is asked of a whitened row z is linear in it, or the squared norm of something linear:
 * z M z' = |z root'|^2. So the whitening is folded in, and one affine map does the whole row. Only
 * where z itself is needed, to test the row or for its twofold columns, is it found first. */
#include <moose/scorer.h>

#include "assessment/monitor.h"
#include "linalg/cholesky.h"
#include "linear/groups/centring.h"
#include "linear/new_rows.h"
#include "linear/saving.h"

#include <float.h>
#include <string.h>

/* The outputs of the map. */
enum {
    OUTPUT_Z_Y,
    OUTPUT_FORM,
    OUTPUT_ROOT
};

enum {
    /* Rows of up to this many columns are whitened on the stack, which may be as small as 128 KB.
     */
    STACK_COLUMNS = 2048,
    ROW_VALUES = MOOSE_ROW_BIAS + 1
};

/* What the squares of a map's outputs add up to. */
enum squares {
    SQUARES_VARIANCE, /* z Z'Z z' */
    SQUARES_SANDWICH, /* z Z' diag(s) Z z' */
    SQUARES_KINDS
};

struct moose_scorer {
    struct arena arena;
    size_t predictors;
    const struct kernels *kernels;
    struct row_map maps[SQUARES_KINDS]; /* the sandwich only if the estimator uses it */
    struct estimating estimating;
    double centre, mean; /* of y; the mean is in the frame */
    double extrapolating_leverage;
    struct range *bounds; /* in the predictors' own units, or NULL */
    moose_model *model;   /* a copy, if rows are whitened before the map; otherwise NULL */
    bool monitor;         /* then a row ends in its prediction, and there are no maps */
};

/* Fills a column for each output with its coefficients on z. */
static moose_status set_outputs(const moose_model *model, moose_estimator estimator,
                                enum squares kind, const struct panel *outputs, struct arena *arena)
{
    const struct basis *basis = &model->basis;
    const bool rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS;
    const struct panel root = columns(outputs, OUTPUT_ROOT, basis->layout.size);
    column(outputs, OUTPUT_Z_Y)[basis->layout.outcome] = 1;
    memcpy(column(outputs, OUTPUT_FORM), column(&model->forms, rohlfs ? FORM_NOISE : FORM_TREND),
           basis->layout.width * sizeof(double));
    if (kind == SQUARES_VARIANCE && !is_penalised(basis)) {
        for (size_t j = 0; j < root.cols; j++) {
            column(&root, j)[j] = basis->in_design[j];
        }
        return MOOSE_OK;
    }
    const struct panel matrix = take_panel(arena, root.cols, root.cols);
    const struct panel rows = take_panel(arena, root.cols, root.cols);
    TRY(moose__arena_status(arena));
    moose__expand_quadratic_form(kind == SQUARES_SANDWICH ? &model->sandwich : &basis->overlap,
                                 &matrix);
    TRY(moose__semidefinite_root(&matrix, &rows));
    moose__transpose(&rows, &root);
    return MOOSE_OK;
}

/* Folds the basis into the outputs: they become coefficients on the constant, and on each predictor
 * less its centre. Returns whether they are still in range. */
static bool fold_basis(const moose_model *model, const struct panel *outputs,
                       const struct panel *folded)
{
    const struct basis *basis = &model->basis;
    moose__multiply(&basis->map, outputs, folded);
    memcpy(column(folded, OUTPUT_Z_Y), model->outcome.direction, folded->rows * sizeof(double));
    for (size_t o = 0; o < folded->cols; o++) {
        for (size_t i = 0; i < folded->rows; i++) {
            column(folded, o)[i] *= basis->frame.scale[i];
        }
    }
    return moose__all_finite(folded->data, folded->stride * folded->cols);
}

/* `from` is folded if the map is `direct`. */
static void fill_map(const struct basis *basis, const struct panel *from, bool direct,
                     struct arena *arena, struct row_map *map)
{
    const struct layout *layout = &basis->layout;
    const size_t inputs = direct ? layout->predictors : layout->cols;
    const size_t groups = (from->cols + MAP_GROUP - 1) / MAP_GROUP;
    double *terms = TAKE(arena, double, (groups * (inputs + 1) * MAP_GROUP));
    double *centre = TAKE(arena, double, inputs);
    for (size_t o = 0; o < from->cols && !arena->failed; o++) {
        double *term = terms + o / MAP_GROUP * (inputs + 1) * MAP_GROUP + o % MAP_GROUP;
        term[0] = direct ? column(from, o)[layout->constant] : 0;
        for (size_t j = 0; j < inputs; j++) {
            term[(j + 1) * MAP_GROUP] = column(from, o)[direct ? layout->first + j : j];
        }
    }
    if (direct && !arena->failed) {
        memcpy(centre, basis->frame.centre + layout->first, inputs * sizeof *centre);
    }
    *map = (struct row_map){terms, centre, inputs, groups};
}

static void copy_bounds(const moose_model *model, moose_scorer *scorer)
{
    const struct basis *basis = &model->basis;
    scorer->bounds = TAKE(&scorer->arena, struct range, scorer->predictors);
    for (size_t j = 0; j < scorer->predictors && scorer->bounds != NULL; j++) {
        const double centre = basis->frame.centre[basis->layout.first + j];
        const double scale = basis->frame.scale[basis->layout.first + j];
        scorer->bounds[j] = (struct range){centre + model->bounds[j].least / scale,
                                           centre + model->bounds[j].greatest / scale};
    }
}

static moose_status arrange(const moose_model *model, moose_estimator estimator,
                            moose_scorer *scorer, struct arena *arena)
{
    const struct basis *basis = &model->basis;
    const struct layout *layout = &basis->layout;
    scorer->predictors = model_predictors(model);
    scorer->kernels = moose__kernels();
    scorer->estimating = model_estimating(model, estimator);
    scorer->centre = outcome_centre(model);
    scorer->mean = framed_mean(model);
    scorer->extrapolating_leverage =
        model->grouping ? INFINITY : extrapolating_leverage(&model->summary);
    if (model->bounded && model->narrowing == NULL) {
        copy_bounds(model, scorer);
    }

    const enum squares last =
        needs_sandwich(&scorer->estimating) ? SQUARES_SANDWICH : SQUARES_VARIANCE;
    bool direct = !basis->any_twofold && !model->outcome.twofold && basis->rank == layout->size &&
                  model->grouping == NULL && model->narrowing == NULL;
    struct panel outputs[SQUARES_KINDS];
    struct panel folded[SQUARES_KINDS];
    for (enum squares kind = 0; kind <= last; kind++) {
        outputs[kind] = take_panel(arena, layout->cols, OUTPUT_ROOT + layout->size);
        folded[kind] = take_panel(arena, layout->width, outputs[kind].cols);
        TRY(moose__arena_status(arena));
        TRY(set_outputs(model, estimator, kind, &outputs[kind], arena));
        direct = direct && fold_basis(model, &outputs[kind], &folded[kind]);
    }
    for (enum squares kind = 0; kind <= last; kind++) {
        fill_map(basis, direct ? &folded[kind] : &outputs[kind], direct, &scorer->arena,
                 &scorer->maps[kind]);
    }
    TRY(moose__arena_status(&scorer->arena));
    moose_model *copy = NULL;
    if (!direct || estimator == MOOSE_ESTIMATOR_ADAPTIVE) {
        TRY(moose__copy_saved(&moose__model_format, model, &scorer->arena, &copy));
        scorer->estimating.adaptive = scorer->estimating.adaptive ? copy->adaptive : NULL;
        scorer->model = direct ? NULL : copy;
        scorer->bounds = copy->narrowing ? copy->narrowing->bounds : scorer->bounds;
    }
    return MOOSE_OK;
}

moose_status moose_scorer_new(const moose_model *model, moose_estimator estimator,
                              moose_scorer **scorer)
{
    CLEAR_OUTPUT(scorer);
    REQUIRE(model);
    TRY(moose__check_model_estimator(model, estimator));
    SCRATCH(scratch);
    moose_scorer *made = NEW(scratch, moose_scorer);
    TRY(moose__arena_status(scratch));
    TRY(arrange(model, estimator, made, scratch));
    *scorer = moose__release(scratch, made);
    return MOOSE_OK;
}

moose_status moose_monitor_scorer(const moose_monitor *monitor, moose_scorer **scorer)
{
    CLEAR_OUTPUT(scorer);
    REQUIRE(monitor);
    SCRATCH(scratch);
    moose_scorer *made = NEW(scratch, moose_scorer);
    TRY(moose__arena_status(scratch));
    moose_monitor *copy = NULL;
    TRY(moose__copy_saved(&moose__monitor_format, monitor, &made->arena, &copy));
    made->monitor = true;
    made->predictors = copy->predictors + 1;
    made->estimating =
        estimating_for(&copy->summary, NULL, copy->adaptive, MOOSE_ESTIMATOR_ADAPTIVE);
    made->bounds = copy->bounds;
    *scorer = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_scorer_free(moose_scorer *scorer)
{
    free_handle(scorer);
}

/* `input` is the row, or its z. Sets the first four values, and the leverage if it is `wanted`.
 * `group` may be NULL. */
static inline __attribute__((always_inline)) void
evaluate(const moose_scorer *scorer, const moose_vector *input, const struct group_terms *group,
         double weight, bool wanted, double values[ROW_VALUES])
{
    const struct estimating *e = &scorer->estimating;
    const enum squares first = e->rohlfs != 0 ? SQUARES_SANDWICH : SQUARES_VARIANCE;
    struct mapped_row own;
    scorer->kernels->apply_row(&scorer->maps[first], input->data, input->stride, &own);
    if (group != NULL) {
        own.second += group->forms[e->rohlfs != 0 ? FORM_NOISE : FORM_TREND];
    }
    const double quiet =
        has_quiet_region(&e->shrunk.quiet) ? shrunk_quietness(&e->shrunk, own.second) : 1;
    struct new_row row = {-own.first - scorer->mean, own.second, own.squares, own.squares};
    if (quiet < 1 || (wanted && e->rohlfs != 0)) {
        struct mapped_row other;
        scorer->kernels->apply_row(&scorer->maps[1 - first], input->data, input->stride, &other);
        *(quiet < 1 ? &row.sandwich : &row.variance) = other.squares;
    }
    if (group != NULL) {
        row.variance += group->own;
        row.sandwich += group->sandwich;
    }
    values[MOOSE_ROW_PREDICTION] = row_prediction(scorer->centre, e->unit, own.first);
    values[MOOSE_ROW_NOISE] = row_noise(e, row, quiet, weight);
    values[MOOSE_ROW_ESTIMATION] = row_estimation(e, row, quiet);
    values[MOOSE_ROW_ERROR] = values[MOOSE_ROW_NOISE] + values[MOOSE_ROW_ESTIMATION];
    values[MOOSE_ROW_LEVERAGE] = weight * row.variance;
}

static moose_status narrow_row(const struct narrowing *narrowing, struct arena *arena,
                               moose_vector *row)
{
    double *coordinates = TAKE_UNSET(arena, double, narrowing->rows.cols);
    TRY(moose__arena_status(arena));
    TRY(narrowing->rows.cols == 0 ? moose__check_finite_vector(row, "row") : MOOSE_OK);
    TRY(moose__find_coordinates(moose__job(&(moose_options){.threads = 1}), narrowing,
                                &(moose_matrix){row->data, 1, row->size, 0, row->stride}, 0, 1,
                                coordinates, NULL));
    *row = (moose_vector){coordinates, narrowing->rows.cols, 1};
    return MOOSE_OK;
}

__attribute__((noinline)) static moose_status
whiten_and_evaluate(const moose_scorer *scorer, const moose_vector *row, const size_t *label,
                    double weight, bool wanted, double *values, struct group_terms *group)
{
    const struct basis *basis = &scorer->model->basis;
    const size_t doubles = 2 * padded(basis->layout.cols);
    _Alignas(ALIGNMENT) double local[2 * STACK_COLUMNS];
    SCRATCH(scratch);
    double *work = basis->layout.cols <= STACK_COLUMNS ? local : TAKE(scratch, double, doubles);
    TRY(moose__arena_status(scratch));
    moose_vector input = *row;
    TRY(scorer->model->narrowing ? narrow_row(scorer->model->narrowing, scratch, &input)
                                 : MOOSE_OK);
    double *z = moose__whiten_row(basis, &scorer->model->outcome, &input,
                                  memset(work, 0, doubles * sizeof *work));
    const bool grouped = scorer->model->grouping != NULL;
    if (grouped) {
        TRY(moose__check_test_groups(scorer->model, label != NULL));
        *group = moose__centre_row(scorer->model, label, z);
    }
    double square = group->own;
    for (size_t j = 0; j < basis->layout.size; j++) {
        square += basis->in_design[j] * z[j] * z[j];
    }
    evaluate(scorer, &(moose_vector){z, basis->layout.cols, 1}, grouped ? group : NULL, weight,
             wanted, values);
    group->estimable &= moose__is_estimable(scorer->model, z, 1, square);
    return MOOSE_OK;
}

/* Given the prediction and the leverage, sets the other values. The row is a panel of one. */
__attribute__((noinline)) static void adapt(const moose_scorer *scorer, const moose_vector *row,
                                            double weight, double between,
                                            double values[ROW_VALUES])
{
    const struct estimating *e = &scorer->estimating;
    _Alignas(ALIGNMENT) double room[ROW_GROUP * MOST_FEATURE_COLUMNS];
    const struct feature_rows features = {e->adaptive,
                                          panel_over(room, 1, e->adaptive->layout.cols)};
    moose__load_features(&features, &(moose_matrix){row->data, 1, row->size, 0, row->stride}, 0,
                         &values[MOOSE_ROW_PREDICTION], true);
    moose__evaluate_adaptive(&features);
    const struct adapted_row found = adapted_row(
        e, *adaptive_column(&features, ADAPTIVE_BIAS), *adaptive_column(&features, ADAPTIVE_NOISE),
        *adaptive_column(&features, ADAPTIVE_DOUBT),
        *adaptive_column(&features, ADAPTIVE_QUIETNESS), values[MOOSE_ROW_LEVERAGE] / weight,
        between, weight);
    values[MOOSE_ROW_NOISE] = found.noise;
    values[MOOSE_ROW_ESTIMATION] = found.estimation;
    values[MOOSE_ROW_ERROR] = found.noise + found.estimation;
    values[MOOSE_ROW_BIAS] = found.bias;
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

static inline __attribute__((always_inline)) moose_status
score(const moose_scorer *scorer, const moose_vector *row, const size_t *label, double weight,
      bool wanted, double values[ROW_VALUES])
{
    REQUIRE(row);
    /* The full check would cost a third of the call, so a plainly sound row skips it. */
    if (row->data == NULL || row->size != scorer->predictors || (size_t)row->stride > UINT32_MAX ||
        !(weight > 0 && weight <= DBL_MAX)) {
        TRY(check_row(scorer, row, weight));
    }
    struct group_terms group = {.estimable = true};
    values[MOOSE_ROW_BIAS] = 0;
    if (scorer->monitor) {
        TRY(moose__check_finite_vector(row, "row"));
        values[MOOSE_ROW_PREDICTION] = vector_at(row, row->size - 1);
        values[MOOSE_ROW_LEVERAGE] = 0;
    } else if (scorer->model == NULL) {
        evaluate(scorer, row, NULL, weight, wanted, values);
    } else {
        TRY(whiten_and_evaluate(scorer, row, label, weight, wanted, values, &group));
    }
    if (scorer->estimating.adaptive != NULL) {
        adapt(scorer, row, weight, group.between, values);
    }
    const double predicted = values[MOOSE_ROW_PREDICTION];
    if ((!isfinite(predicted + values[MOOSE_ROW_ERROR]) &&
         !(isfinite(predicted) && isnan(scorer->estimating.error_unit))) ||
        (wanted && !isfinite(values[MOOSE_ROW_LEVERAGE]))) {
        TRY(moose__check_finite_vector(row, "row"));
        return FAIL(MOOSE_ERROR_RANGE, "the row is so remote that its error is beyond a double");
    }
    values[MOOSE_ROW_EXTRAPOLATED] = group.extrapolated;
    for (size_t v = 0; !group.estimable && v < ROW_VALUES; v++) {
        values[v] = NAN;
    }
    return MOOSE_OK;
}

moose_status moose_scorer_score(const moose_scorer *scorer, const moose_vector *row, double weight,
                                double *prediction, double *error)
{
    REQUIRE(scorer);
    REQUIRE(prediction);
    REQUIRE(error);
    double values[ROW_VALUES];
    TRY(score(scorer, row, NULL, weight, false, values));
    *prediction = values[MOOSE_ROW_PREDICTION];
    *error = values[MOOSE_ROW_ERROR];
    return MOOSE_OK;
}

moose_status moose_scorer_values_grouped(const moose_scorer *scorer, const moose_vector *row,
                                         const double *weight, const size_t *group, double *values,
                                         size_t count)
{
    REQUIRE(scorer);
    if (group != NULL && (scorer->model == NULL || scorer->model->grouping == NULL)) {
        return FAIL_NO_GROUPS();
    }
    TRY(moose__check_output(values, count, min_size(count, ROW_VALUES), "values"));
    const double own_weight = weight ? *weight : scorer->estimating.mean_weight;
    double all[ROW_VALUES];
    TRY(score(scorer, row, group, own_weight, count > MOOSE_ROW_LEVERAGE, all));
    bool beyond = all[MOOSE_ROW_EXTRAPOLATED] > 0 ||
                  all[MOOSE_ROW_LEVERAGE] > own_weight * scorer->extrapolating_leverage;
    for (size_t j = 0; scorer->bounds != NULL && j < scorer->predictors - scorer->monitor; j++) {
        beyond |= is_outside(scorer->bounds[j], vector_at(row, j));
    }
    all[MOOSE_ROW_EXTRAPOLATED] = beyond && !isnan(all[MOOSE_ROW_PREDICTION]);
    for (size_t v = 0; v < count; v++) {
        values[v] = all[v];
    }
    return MOOSE_OK;
}

moose_status moose_scorer_values(const moose_scorer *scorer, const moose_vector *row,
                                 const double *weight, double *values, size_t count)
{
    return moose_scorer_values_grouped(scorer, row, weight, NULL, values, count);
}
