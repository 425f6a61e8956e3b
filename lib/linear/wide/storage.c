#include "linear/wide/storage.h"

#include "assessment/saving.h"
#include "linear/wide/loadings.h"

_Static_assert(PANEL_ROWS == 256, "the saved format has strips of this height");

static moose_status take_arrays(moose_model *model, size_t predictors, bool bounded,
                                struct narrowing **narrowing)
{
    const size_t coordinates = model->basis.layout.predictors;
    TRY(moose__narrowing_new(predictors, &model->arena, narrowing));
    struct narrowing *made = *narrowing;
    made->rows = moose__take_strips(&made->arena, predictors, coordinates, true);
    made->bounds = bounded ? TAKE(&made->arena, struct range, predictors) : NULL;
    if (is_penalised(&model->basis)) {
        made->map = take_panel(&made->arena, coordinates, coordinates);
    } else {
        made->kept = TAKE(&made->arena, size_t, coordinates);
        made->strictness = TAKE(&made->arena, double, predictors);
    }
    return moose__arena_status(&made->arena);
}

static void transfer_fields(struct archive *archive, struct narrowing *narrowing)
{
    const size_t predictors = narrowing->predictors;
    TRANSFER_INTEGER(archive, narrowing->rank, predictors + 1);
    for (size_t j = 0; j < predictors; j++) {
        TRANSFER_INTEGER(archive, narrowing->role[j], ROLE_COUNT - 1);
    }
    moose__transfer_doubles(archive, narrowing->scaling.origins, predictors);
    moose__transfer_doubles(archive, narrowing->scaling.means, predictors);
    moose__transfer_doubles(archive, narrowing->scaling.units, predictors);
    if (narrowing->bounds != NULL) {
        moose__transfer_doubles(archive, narrowing->bounds, 2 * predictors);
    }
    for (size_t first = 0; first < predictors; first += PANEL_ROWS) {
        const struct panel strip = strip_at(&narrowing->rows, first);
        moose__transfer_columns(archive, &strip);
    }
    if (is_rotated(narrowing)) {
        moose__transfer_triangle(archive, &narrowing->map);
        TRANSFER(archive, &narrowing->at_means, &narrowing->spare_df);
        return;
    }
    for (size_t c = 0; c + 1 < narrowing->rows.cols; c++) {
        TRANSFER_INTEGER(archive, narrowing->kept[c], predictors - 1);
    }
    moose__transfer_doubles(archive, narrowing->strictness, predictors);
}

moose_status moose__transfer_narrowing(struct archive *archive, moose_model *model)
{
    struct narrowing *narrowing = model->narrowing;
    if (!moose__optional_section(archive, "WIDE", narrowing != NULL)) {
        return MOOSE_OK;
    }
    const size_t coordinates = model->basis.layout.predictors;
    const size_t predictors =
        (size_t)moose__transfer_integer(archive, model_predictors(model), MAX_WIDE_COLUMNS);
    const bool bounded = moose__transfer_integer(archive, narrowing && narrowing->bounds, 1);
    if (narrowing != NULL) { /* so it is being written */
        transfer_fields(archive, narrowing);
        return MOOSE_OK;
    }
    archive->invalid |= predictors == 0 || (coordinates == 0 && !is_penalised(&model->basis));
    TRY(moose__expect_words(archive, saturating_product(predictors, coordinates + 4)));
    TRY(take_arrays(model, predictors, bounded, &narrowing));
    transfer_fields(archive, narrowing);
    return moose__attach_narrowing(model, narrowing);
}
