#include "linear/wide/loadings.h"

#include "base/watch.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

/* For the loadings of a rotation, a strip at a time. */
struct room {
    struct panel strip;
    double *origin; /* see moose__whiten_row */
    double *values; /* one for each row of the strip */
};

enum errors_state {
    ERRORS_WANTING,
    ERRORS_BEING_FOUND,
    ERRORS_FOUND
};

struct unfound_errors {
    atomic_int state;
    struct room room;
};

/* The strip has a group of columns to spare, since its coordinates start at its second. */
static struct room take_room(const struct layout *layout, struct arena *arena)
{
    double *strip =
        TAKE_UNSET(arena, double, panel_doubles(PANEL_ROWS, layout->size + COLUMN_GROUP));
    return (struct room){panel_over(strip, PANEL_ROWS, layout->size),
                         TAKE(arena, double, 2 * padded(layout->cols)),
                         TAKE(arena, double, PANEL_ROWS)};
}

/* What all of a rotation's loadings are divided by, to keep their squares in range. */
static double common_unit(const struct basis *basis)
{
    double unit = DBL_MIN;
    for (size_t j = basis->layout.first; j < basis->layout.size; j++) {
        unit = at_least(unit, basis->frame.scale[j]);
    }
    return unit;
}

double moose__wide_unit(const moose_model *model, size_t predictor)
{
    const struct narrowing *narrowing = model->narrowing;
    if (narrowing->role[predictor] != ROLE_KEPT) {
        return NAN;
    }
    if (is_rotated(narrowing)) {
        return narrowing->scaling.units[predictor] * common_unit(&model->basis);
    }
    size_t c = 0;
    while (c + 1 < narrowing->rows.cols && narrowing->kept[c] != predictor) {
        c++;
    }
    return model->basis.frame.scale[model->basis.layout.first + c];
}

/* Fills the strip with the loadings of the slopes from `start` on, and moves the intercept's by
 * what they add between the means and the origin. */
static void load_slopes(const moose_model *model, size_t start, struct room *room, double *origin)
{
    const struct kernels *kernels = moose__kernels();
    const struct narrowing *narrowing = model->narrowing;
    const struct basis *basis = &model->basis;
    const struct layout *layout = &basis->layout;
    const struct panel known = strip_at(&narrowing->rows, start);
    const struct scaling s = scaling_from(&narrowing->scaling, start);
    const double unit = common_unit(basis);
    room->strip.rows = known.rows;
    const struct panel slopes = columns(&room->strip, layout->first, layout->predictors);
    memset(room->strip.data, 0,
           panel_doubles(PANEL_ROWS, layout->size + COLUMN_GROUP) * sizeof(double));
    for (size_t c = 0; c < known.cols; c++) {
        memcpy(column(&slopes, c), column(&known, c), known.rows * sizeof(double));
    }
    kernels->apply_triangle(&slopes, &narrowing->map, NULL);
    for (size_t c = 0; c < known.cols; c++) {
        const double scale = basis->frame.scale[layout->first + c] / unit;
        for (size_t j = 0; j < known.rows; j++) {
            column(&slopes, c)[j] *= scale;
        }
    }
    kernels->apply_triangle(&room->strip, &basis->map, NULL);
    for (size_t j = 0; j < padded(known.rows); j++) {
        room->values[j] = -(s.origins[j] + s.means[j]) * s.units[j] * unit;
    }
    kernels->add_dots(&room->strip, room->values, origin);
}

moose_status moose__widen_loadings(const moose_model *model, const struct panel *narrow,
                                   struct arena *arena, const struct panel *wide)
{
    const struct narrowing *narrowing = model->narrowing;
    const struct basis *basis = &model->basis;
    const size_t first = basis->layout.first;
    if (!is_rotated(narrowing)) {
        for (size_t c = 0; c < narrow->cols; c++) {
            for (size_t i = 0; i + 1 < narrow->rows; i++) {
                column(wide, c)[i < first ? 0 : first + narrowing->kept[i - first]] =
                    column(narrow, c)[i];
            }
        }
        return MOOSE_OK;
    }
    struct room room = take_room(&basis->layout, arena);
    TRY(moose__arena_status(arena));
    double *origin = moose__whiten_row(basis, NULL, NULL, room.origin);
    for (size_t start = 0; start < narrowing->predictors; start += PANEL_ROWS) {
        (void)moose__carry_on(2.0 * PANEL_ROWS * (double)wide->cols * (double)wide->cols);
        load_slopes(model, start, &room, origin);
        for (size_t c = 0; c < wide->cols; c++) {
            memcpy(column(wide, c) + first + start, column(&room.strip, c),
                   (basis->role[c] == ROLE_KEPT ? room.strip.rows : 0) * sizeof(double));
        }
    }
    for (size_t c = 0; first > 0 && c < wide->cols; c++) {
        column(wide, c)[0] = basis->role[c] == ROLE_KEPT ? origin[c] : 0;
    }
    return MOOSE_OK;
}

static double standard_error(const moose_model *model, double unit, double variance)
{
    return unit * model->outcome.unit * sqrt(framed_variance(model) * fmax(variance, 0));
}

static void set_standard_errors(const moose_model *model, struct room room)
{
    const struct basis *basis = &model->basis;
    const struct narrowing *narrowing = model->narrowing;
    const double common = common_unit(basis);
    double *origin = moose__whiten_row(basis, NULL, NULL, room.origin);
    double *errors = model->standard_errors + basis->layout.first;
    for (size_t start = 0; start < narrowing->predictors; start += PANEL_ROWS) {
        load_slopes(model, start, &room, origin);
        moose__kernels()->quadratic(&room.strip, &basis->overlap, room.values);
        for (size_t i = 0, j = start; i < room.strip.rows; i++, j++) {
            const double unit = narrowing->role[j] == ROLE_KEPT ? narrowing->scaling.units[j] : NAN;
            errors[j] = standard_error(model, unit * common, room.values[i]);
        }
    }
    if (basis->layout.intercept) {
        for (size_t c = 0; c < room.strip.cols; c++) {
            column(&room.strip, c)[0] = origin[c];
        }
        moose__kernels()->quadratic(&room.strip, &basis->overlap, room.values);
        model->standard_errors[0] = standard_error(model, 1, room.values[0]);
    }
}

void moose__find_standard_errors(const moose_model *model)
{
    struct unfound_errors *errors = model->narrowing ? model->narrowing->errors : NULL;
    if (errors == NULL) {
        return;
    }
    if (atomic_compare_exchange_strong(&errors->state, &(int){ERRORS_WANTING},
                                       ERRORS_BEING_FOUND)) {
        set_standard_errors(model, errors->room);
        atomic_store(&errors->state, ERRORS_FOUND);
    }
    while (atomic_load(&errors->state) != ERRORS_FOUND) {
        (void)sched_yield();
    }
}

moose_status moose__attach_narrowing(moose_model *model, struct narrowing *narrowing)
{
    model->narrowing = narrowing;
    model->bounded = false;
    const size_t size = model_size(model);
    model->coefficients = TAKE(&model->arena, double, size);
    model->standard_errors = TAKE(&model->arena, double, size);
    model->dependent = TAKE(&model->arena, bool, size);
    TRY(moose__arena_status(&model->arena));
    for (size_t j = 0; j < narrowing->predictors; j++) {
        model->dependent[model->basis.layout.first + j] = narrowing->role[j] == ROLE_DEPENDENT;
    }
    return MOOSE_OK;
}

struct widening {
    const moose_model *model;
    const double *by_row; /* the scaled slopes are the narrowing's rows times this, in y's frame */
    double at_means;      /* what the slopes add to the prediction there */
};

static moose_status widen_strip(void *context, const struct block *block)
{
    const struct widening *widening = context;
    const moose_model *model = widening->model;
    const struct narrowing *narrowing = model->narrowing;
    const struct scaling s = scaling_from(&narrowing->scaling, block->first);
    double *scaled = memset(block->scratch, 0, padded(block->count) * sizeof(double));
    double *slopes = model->coefficients + model->basis.layout.first + block->first;
    const struct panel strip = strip_at(&narrowing->rows, block->first);
    moose__kernels()->add_combination(&strip, widening->by_row, scaled);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < block->count; j++) {
        /* Predictions come from the slopes, so these must not underflow either. */
        const double unit = s.units[j] * model->outcome.unit;
        slopes[j] = ((s.units[j] == 0) | (unit > DBL_MIN / DBL_EPSILON)) ? scaled[j] * unit : NAN;
        sum += slopes[j] * (s.origins[j] + s.means[j]);
    }
    *(double *)block->sums = sum;
    return MOOSE_OK;
}

static void add_strip(void *context, const void *sums)
{
    ((struct widening *)context)->at_means += *(const double *)sums;
}

static moose_status widen_rotation(struct job job, moose_model *model, double *narrow)
{
    struct narrowing *narrowing = model->narrowing;
    const struct layout *layout = &model->basis.layout;
    SCRATCH(scratch);
    double *by_row = TAKE(scratch, double, padded(layout->predictors));
    narrowing->errors = TAKE(&narrowing->arena, struct unfound_errors, 1);
    const struct room room = take_room(layout, &narrowing->arena);
    TRY(moose__arena_status(scratch));
    TRY(moose__arena_status(&narrowing->arena));
    narrowing->errors->room = room;
    narrowing->at_means = layout->intercept ? narrow[0] : 0;
    for (size_t c = layout->first; c < layout->size; c++) {
        narrow[c] /= model->outcome.unit;
    }
    moose__kernels()->add_combination(&narrowing->map, narrow + layout->first, by_row);
    struct widening widening = {model, by_row, 0};
    TRY(moose__run(job, &(struct task){.count = narrowing->predictors,
                                       .block_size = PANEL_ROWS,
                                       .nanoseconds = 0.4 * (double)layout->size,
                                       .scratch_bytes = PANEL_ROWS * sizeof(double),
                                       .sums_bytes = sizeof(double),
                                       .context = &widening,
                                       .work = widen_strip,
                                       .merge = add_strip}));
    if (layout->intercept) {
        model->coefficients[0] = narrowing->at_means - widening.at_means;
    }
    return moose__all_finite(model->coefficients, model_size(model))
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_RANGE, "a coefficient is beyond a double; rescale x or y");
}

moose_status moose__widen_model(struct job job, moose_model *model, struct narrowing *narrowing)
{
    const struct layout *layout = &model->basis.layout;
    double *coefficients = model->coefficients;
    const double *errors = model->standard_errors;
    TRY(moose__attach_narrowing(model, narrowing));
    if (is_rotated(narrowing)) {
        return widen_rotation(job, model, coefficients);
    }
    for (size_t j = 0; j < model_size(model); j++) {
        model->standard_errors[j] = NAN;
    }
    for (size_t c = 0; c + 1 < layout->size; c++) {
        const size_t j = c < layout->first ? 0 : layout->first + narrowing->kept[c - layout->first];
        model->coefficients[j] = coefficients[c];
        model->standard_errors[j] = errors[c];
    }
    return moose__report(job, 1);
}
