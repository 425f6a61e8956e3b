#include "linear/new_rows.h"

#include "linear/groups/centring.h"

moose_status moose__check_test_groups(const moose_model *model, bool given)
{
    if (given && model->grouping == NULL) {
        return FAIL_NO_GROUPS();
    }
    if (!given && model->grouping != NULL && !is_pooled(model->grouping)) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "the model has fixed effects, so it needs each row's group");
    }
    return MOOSE_OK;
}

moose_status moose__refuse_groups(const moose_model *model, const char *what)
{
    return model->grouping ? FAIL(MOOSE_ERROR_STATE, "a fit with groups has no %s", what)
                           : MOOSE_OK;
}

bool moose__is_estimable(const moose_model *model, const double *z, size_t stride, double square)
{
    const struct basis *basis = &model->basis;
    const double allowed = estimable_margin(model, square);
    for (size_t j = 0; j < basis->layout.size; j++) {
        if (basis->role[j] == ROLE_DEPENDENT &&
            fabs(z[j * stride]) > basis->rounding[j] * allowed) {
            return false;
        }
    }
    return true;
}

static bool all_surely_estimable(const moose_model *model, const struct panel *z)
{
    const struct basis *basis = &model->basis;
    for (size_t j = 0; basis->rank < basis->layout.size && j < basis->layout.size; j++) {
        if (basis->role[j] == ROLE_DEPENDENT) {
            struct range range = {0, 0};
            moose__kernels()->widen(column(z, j), column(z, j), z->rows, &range);
            if (fmax(-range.least, range.greatest) >
                basis->rounding[j] * estimable_margin(model, 0)) {
                return false;
            }
        }
    }
    return true;
}

size_t moose__whiten_new_rows(const moose_model *model, const struct reader *reader,
                              double *squares)
{
    return moose__whiten_leniently(model, reader, NULL, squares);
}

size_t moose__whiten_leniently(const moose_model *model, const struct reader *reader,
                               const struct unknowns *unknowns, double *squares)
{
    const struct panel *z = &reader->values;
    const struct panel design = design_of(&model->basis, reader);
    moose__whiten(&model->basis, &model->outcome, reader);
    if (model->grouping != NULL) {
        moose__centre_rows(model, NULL, reader, squares);
    } else {
        moose__whitened_squares(&model->basis, &design, squares);
    }
    if ((model->grouping == NULL || predicts_new_groups(model->grouping)) &&
        all_surely_estimable(model, z)) {
        return 0;
    }
    size_t erased = 0;
    for (size_t i = 0; i < z->rows; i++) {
        const bool stranger = has_unknown_effect(model, reader, i) && isfinite(squares[i]);
        if (!stranger && moose__is_estimable(model, z->data + i, z->stride, squares[i])) {
            continue;
        }
        if (unknowns != NULL && (!stranger || is_pooled(model->grouping))) {
            const size_t row = reader->first + i;
            const bool explained = !stranger && has_unknowns(unknowns, row);
            unknowns->novel[row] += explained ? 0 : unknowns->typical;
        } else {
            for (size_t j = 0; j < z->cols; j++) {
                column(z, j)[i] = NAN;
            }
            squares[i] = NAN;
            erased += reader->weight[i] > 0;
        }
    }
    return erased;
}
