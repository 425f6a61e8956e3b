#include "passes/penalty.h"

#include "linalg/cholesky.h"

#include <math.h>
#include <string.h>

/* How far a root's square may be from the matrix, relative to its diagonal. Rounding in a product
 * such as D'D stays far below this; a negative direction that would matter does not. */
static const double ROOT_TOLERANCE = 1e-9;

static moose_status find_root(const double *matrix, const struct panel *root, struct arena *arena)
{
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

    struct arena temporary = {0};
    const moose_status status = find_root(options->penalty_matrix, &penalty->root, &temporary);
    moose__arena_free(&temporary);
    return status;
}

static void fill_rows(const struct penalty *penalty, const struct layout *layout,
                      const double *factors, const struct panel *map, const struct panel *rows)
{
    if (penalty->root.data == NULL) {
        for (size_t j = 0; j < layout->cols; j++) {
            for (size_t i = 0; i < layout->predictors; i++) {
                column(rows, j)[i] = factors[layout->first + i] * column(map, j)[layout->first + i];
            }
        }
        return;
    }
    for (size_t j = 0; j < layout->predictors; j++) {
        for (size_t i = 0; i < layout->predictors; i++) {
            column(rows, layout->first + j)[i] =
                column(&penalty->root, j)[i] * factors[layout->first + j];
        }
    }
    if (map != NULL) {
        moose__apply_triangle(rows, map);
    }
}

moose_status moose__add_penalty(const struct penalty *penalty, const struct layout *layout,
                                const double *factors, const struct panel *map,
                                const struct panel *gram)
{
    if (penalty->root.data == NULL && map == NULL) {
        for (size_t j = layout->first; j < layout->outcome; j++) {
            column(gram, j)[j] += factors[j] * factors[j];
        }
        return MOOSE_OK;
    }
    struct arena arena = {0};
    const struct panel rows = take_panel(&arena, layout->predictors, layout->cols);
    const moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        fill_rows(penalty, layout, factors, map, &rows);
        moose__add_gram(&rows, gram);
    }
    moose__arena_free(&arena);
    return status;
}
