#include "passes/penalty.h"

#include "linalg/cholesky.h"

#include <math.h>
#include <string.h>

/* How far a root's square may be from the matrix, relative to its diagonal. Rounding in a product
 * such as D'D stays far below this; a negative direction that would matter does not. */
static const double ROOT_TOLERANCE = 1e-9;

static moose_status find_root(const double *matrix, const struct panel *root)
{
    SCRATCH(arena);
    const size_t size = root->cols;
    const struct panel work = take_panel(arena, size, size);
    TRY(moose__arena_status(arena));
    for (size_t j = 0; j < size; j++) {
        memcpy(column(&work, j), matrix + j * size, size * sizeof(double));
    }
    TRY(moose__semidefinite_root(&work, root));

    moose__clear_panel(&work);
    moose__add_gram(root, &work);
    for (size_t j = 0; j < size; j++) {
        for (size_t i = 0; i <= j; i++) {
            const double scale = sqrt(matrix[i * size + i]) * sqrt(matrix[j * size + j]);
            if (!(fabs(column(&work, j)[i] - matrix[j * size + i]) <= ROOT_TOLERANCE * scale)) {
                return FAIL(MOOSE_ERROR_VALUE, "the penalty matrix is not positive semidefinite");
            }
        }
    }
    return MOOSE_OK;
}

moose_status moose__penalty_init(struct penalty *penalty, const moose_options *options,
                                 size_t predictors, struct arena *arena)
{
    *penalty = (struct penalty){options->ridge, options->standardise && options->ridge > 0, {0}};
    if (options->penalty_matrix == NULL || options->ridge == 0) {
        return MOOSE_OK;
    }
    if (options->penalty_size != predictors) {
        return FAIL(MOOSE_ERROR_SHAPE, "the penalty matrix has %zu columns but x has %zu",
                    options->penalty_size, predictors);
    }
    penalty->root = take_panel(arena, predictors, predictors);
    TRY(moose__arena_status(arena));
    return find_root(options->penalty_matrix, &penalty->root);
}

moose_status moose__add_penalty(const struct penalty *penalty, const struct layout *layout,
                                const double *factors, const struct panel *map,
                                const double *direction, const struct panel *gram)
{
    const bool diagonal = penalty->root.data == NULL;
    if (diagonal && map == NULL) {
        for (size_t j = layout->first; j < layout->size; j++) {
            column(gram, j)[j] += factors[j] * factors[j];
        }
        return MOOSE_OK;
    }
    SCRATCH(scratch);
    const struct panel rows = take_panel(scratch, layout->predictors, layout->cols);
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; diagonal && j < layout->cols; j++) {
        const double *from = j < layout->width ? column(map, j) : direction;
        for (size_t i = layout->first; i < layout->size; i++) {
            column(&rows, j)[i - layout->first] = factors[i] * from[i];
        }
    }
    for (size_t j = layout->first; !diagonal && j < layout->size; j++) {
        for (size_t i = 0; i < layout->predictors; i++) {
            column(&rows, j)[i] = column(&penalty->root, j - layout->first)[i] * factors[j];
        }
    }
    if (!diagonal && map != NULL) {
        moose__apply_bordered(&rows, map, direction);
    }
    moose__add_gram(&rows, gram);
    return MOOSE_OK;
}

moose_status moose__add_own_penalty(const struct penalty *penalty, const struct moments *moments,
                                    const struct panel *map, const double *direction,
                                    const struct panel *gram)
{
    SMALL_SCRATCH(scratch);
    double *factors = TAKE(scratch, double, moments->layout.size);
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < moments->layout.size; j++) {
        factors[j] = sqrt(penalty->ridge) * penalty_unit(moments, j, penalty->standardise);
    }
    return moose__add_penalty(penalty, &moments->layout, factors, map, direction, gram);
}
