#include "linear/model.h"

#include "linear/wide/loadings.h"

moose_status moose__fit_new(const struct layout *layout, bool penalised, struct arena *owner,
                            moose_fit **fit)
{
    *fit = NEW(owner, moose_fit);
    TRY(moose__arena_status(owner));
    moose_model *model = &(*fit)->model;
    struct arena *arena = &model->arena;
    moose__basis_init(&model->basis, layout, penalised, arena);
    moose__outcome_init(&model->outcome, layout, arena);
    model->forms = take_panel(arena, layout->width, FORM_COUNT);
    model->sandwich = take_panel(arena, layout->size, layout->size);
    model->bounds = TAKE(arena, struct range, layout->predictors);
    model->coefficients = TAKE(arena, double, layout->size);
    model->standard_errors = TAKE(arena, double, layout->size);
    model->dependent = TAKE(arena, bool, layout->size);
    return moose__arena_status(arena);
}

moose_status moose__check_model_estimator(const moose_model *model, moose_estimator estimator)
{
    if (estimator == MOOSE_ESTIMATOR_ADAPTIVE && model->adaptive == NULL) {
        return FAIL(
            MOOSE_ERROR_STATE,
            "the model has not learned the adaptive estimator; fit it with the adaptive option");
    }
    return moose__check_estimator(estimator);
}

moose_estimator moose_model_estimator(const moose_model *model)
{
    return model == NULL ? 0 : model->adaptive ? MOOSE_ESTIMATOR_ADAPTIVE : MOOSE_ESTIMATOR_SHRUNK;
}

void moose_model_free(moose_model *model)
{
    free_handle(model);
}

size_t moose_model_predictors(const moose_model *model)
{
    return model ? model_predictors(model) : 0;
}

bool moose_model_has_intercept(const moose_model *model)
{
    return model && model->basis.layout.intercept;
}

size_t moose_model_size(const moose_model *model)
{
    return model ? model_size(model) : 0;
}

size_t moose_model_rank(const moose_model *model)
{
    return model ? model_rank(model) : 0;
}

size_t moose_model_observations(const moose_model *model)
{
    return model ? (size_t)model->summary.count : 0;
}

uint32_t moose_model_flags(const moose_model *model)
{
    return model ? model->summary.flags : 0;
}

const double *moose_model_coefficients(const moose_model *model)
{
    return model ? model->coefficients : NULL;
}

const double *moose_model_standard_errors(const moose_model *model)
{
    if (model == NULL) {
        return NULL;
    }
    moose__find_standard_errors(model);
    return model->standard_errors;
}

const bool *moose_model_dependent(const moose_model *model)
{
    return model ? model->dependent : NULL;
}

const char *const *moose_model_names(const moose_model *model)
{
    return model ? model->names : NULL;
}

double moose_model_variance(const moose_model *model)
{
    return model ? model->summary.variance : NAN;
}
