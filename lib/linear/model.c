#include "linear/model.h"

moose_model *moose__model_new(size_t size, const struct layout *layout, bool penalised)
{
    moose_model *model = moose__new_handle(size);
    if (model == NULL) {
        return NULL;
    }
    struct arena *arena = &model->arena;
    moose__basis_init(&model->basis, layout, penalised, arena);
    model->forms = take_panel(arena, layout->cols, FORM_COUNT);
    model->estimation = take_panel(arena, layout->cols, layout->cols);
    model->bounds = TAKE(arena, struct range, layout->predictors);
    model->coefficients = TAKE(arena, double, layout->outcome);
    model->standard_errors = TAKE(arena, double, layout->outcome);
    model->dependent = TAKE(arena, bool, layout->outcome);
    if (arena->failed) {
        moose__arena_free(arena);
        return NULL;
    }
    return model;
}

void moose__take_row_arrays(struct arena *arena, size_t rows, size_t count, double **arrays[])
{
    double *all = moose__take_unset(arena, panel_stride(rows), count * sizeof(double));
    for (size_t a = 0; a < count; a++) {
        *arrays[a] = all ? all + a * panel_stride(rows) : NULL;
    }
}

void moose_model_free(moose_model *model)
{
    if (model != NULL) {
        moose__arena_free(&model->arena);
    }
}

size_t moose_model_predictors(const moose_model *model)
{
    return model ? model->basis.layout.predictors : 0;
}

bool moose_model_has_intercept(const moose_model *model)
{
    return model && model->basis.layout.intercept;
}

size_t moose_model_size(const moose_model *model)
{
    return model ? model->basis.layout.outcome : 0;
}

size_t moose_model_rank(const moose_model *model)
{
    return model ? model->basis.rank : 0;
}

size_t moose_model_observations(const moose_model *model)
{
    return model ? (size_t)model->summary.count : 0;
}

uint32_t moose_model_flags(const moose_model *model)
{
    return model ? model->flags : 0;
}

const double *moose_model_coefficients(const moose_model *model)
{
    return model ? model->coefficients : NULL;
}

const double *moose_model_standard_errors(const moose_model *model)
{
    return model ? model->standard_errors : NULL;
}

const bool *moose_model_dependent(const moose_model *model)
{
    return model ? model->dependent : NULL;
}

double moose_model_variance(const moose_model *model)
{
    return model ? model->summary.variance : NAN;
}
