#include "selection/rolling/rescaling.h"

#include <string.h>

struct rescaling moose__take_rescaling(size_t predictors, struct arena *arena)
{
    struct rescaling r;
    moose__take_row_arrays(
        arena, predictors + 2, 6,
        (double **[]){&r.sums, &r.squares, &r.added, &r.variances, &r.next, &r.row});
    return r;
}

void moose__start_rescaling(const struct rescaling *rescaling, const struct fitter *anchor)
{
    const struct moments *moments = &anchor->moments;
    const struct layout *layout = &moments->layout;
    const double weight = moose__total_weight(moments);
    for (size_t j = 0; j < layout->width; j++) {
        rescaling->sums[j] = layout->intercept ? weight * moose__mean_offset(moments, j) : 0;
        rescaling->squares[j] = rescaling->added[j] = column_squares(moments, j);
        rescaling->variances[j] = pow(penalty_unit(moments, j, true), 2);
    }
}

void moose__rescale_by_row(const struct rescaling *rescaling, const struct fitter *anchor,
                           const moose_matrix *x, size_t row, double weight)
{
    const struct basis *basis = &anchor->fit->model.basis;
    for (size_t j = 0; j < basis->layout.width; j++) {
        const double raw =
            j == basis->layout.constant ? 1 : matrix_at(x, row, j - basis->layout.first);
        const double value = (raw - basis->frame.centre[j]) * basis->frame.scale[j];
        rescaling->sums[j] += basis->layout.intercept ? weight * value : 0;
        rescaling->squares[j] += weight * value * value;
        rescaling->added[j] += at_least(weight, 0) * value * value;
        if (isinf(basis->rounding[j]) &&
            fabs(raw - basis->frame.centre[j]) > ROUNDING * fabs(basis->frame.centre[j])) {
            rescaling->added[j] =
                NAN; /* a constant has begun to vary, perhaps too little to square */
        }
    }
}

static bool find_variances(const struct rescaling *rescaling, const struct basis *basis)
{
    const size_t constant = basis->layout.constant;
    const double one = basis->frame.scale[constant];
    const double weight = rescaling->squares[constant] / one / one;
    bool sound = rescaling->added[constant] <= MAX_GROWTH * rescaling->squares[constant];
    for (size_t j = basis->layout.first; j < basis->layout.size; j++) {
        const double mean = rescaling->sums[j] / weight;
        const double variance = rescaling->squares[j] / weight - mean * mean;
        const double rounding = ROUNDING * basis->frame.centre[j] * basis->frame.scale[j];
        const bool ignored = isinf(basis->rounding[j]);
        sound &= ignored ? !isnan(rescaling->added[j])
                         : variance > rounding * rounding &&
                               rescaling->added[j] <= MAX_GROWTH * weight * variance;
        rescaling->next[j] = ignored ? 0 : variance;
    }
    return sound;
}

struct changing {
    const struct rescaling *rescaling;
    const struct fitter *anchor;
    struct recursion *recursion;
};

/* Adds to the row in hand a multiple of the whitened penalty on coefficient j. */
INLINED void add_term(const struct changing *c, size_t j, double factor)
{
    const moose_model *model = &c->anchor->fit->model;
    const size_t size = c->recursion->size;
    for (size_t l = j; l < size; l++) {
        c->rescaling->row[l] +=
            factor * column(&model->basis.map, l)[j] * model->basis.in_design[l];
    }
    c->rescaling->row[size] += factor * model->outcome.direction[j];
}

INLINED void add_row_in_hand(const struct changing *c, double weight)
{
    double *row = c->rescaling->row;
    add_row(c->recursion, row, row[c->recursion->size], c->anchor->penalty.ridge * weight);
    memset(row, 0, padded(c->recursion->size + 1) * sizeof(double));
}

/* The identity's rows only change their weights. Those of a matrix's root are added at the new
 * scales, and then removed at the old. */
VECTORISED(change_penalty, const struct changing *, c)
{
    const struct layout *layout = &c->anchor->moments.layout;
    const struct panel *root = &c->anchor->penalty.root;
    const double *variances[] = {c->rescaling->next, c->rescaling->variances};
    memset(c->rescaling->row, 0, padded(layout->size + 1) * sizeof(double));
    for (size_t j = layout->first; root->data == NULL && j < layout->size; j++) {
        add_term(c, j, 1);
        add_row_in_hand(c, variances[0][j] - variances[1][j]);
    }
    for (size_t old = 0; root->data != NULL && old < 2; old++) {
        for (size_t i = 0; i < layout->predictors; i++) {
            for (size_t j = layout->first; j < layout->size; j++) {
                add_term(c, j, column(root, j - layout->first)[i] * sqrt(variances[old][j]));
            }
            add_row_in_hand(c, old ? -1 : 1);
        }
    }
}

bool moose__rescale_penalty(const struct rescaling *rescaling, const struct fitter *anchor,
                            struct recursion *recursion)
{
    const struct layout *layout = &anchor->moments.layout;
    if (!find_variances(rescaling, &anchor->fit->model.basis)) {
        return false;
    }
    change_penalty(&(struct changing){rescaling, anchor, recursion});
    memcpy(rescaling->variances + layout->first, rescaling->next + layout->first,
           layout->predictors * sizeof(double));
    return true;
}
