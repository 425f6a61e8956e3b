#include "linear/saving.h"

#include "base/files.h"
#include "base/names.h"
#include "linear/format_1.h"
#include "linear/groups/storage.h"
#include "linear/wide/storage.h"
#include "tables/encoding.h"

moose_status moose__transfer_shape(struct archive *archive, const struct basis *basis,
                                   struct shape *shape)
{
    moose__section(archive, "SHAPE");
    shape->predictors =
        (size_t)moose__transfer_integer(archive, basis ? basis->layout.predictors : 0, MAX_COLUMNS);
    shape->intercept = moose__transfer_integer(archive, basis && basis->layout.intercept, 1);
    shape->penalised = moose__transfer_integer(archive, basis && is_penalised(basis), 1);
    return moose__expect_words(archive, shape->predictors * (shape->predictors + 1) / 2);
}

static moose_status transfer_basis(struct archive *archive, struct basis *basis,
                                   struct arena *arena)
{
    const size_t width = basis->layout.width;
    moose__section(archive, "DESIGN");
    TRANSFER_INTEGER(archive, basis->settled, 1);
    for (size_t j = 0; j < width; j++) {
        TRANSFER_INTEGER(archive, basis->role[j], ROLE_COUNT - 1);
        TRANSFER_INTEGER(archive, basis->twofold[j], 1);
    }
    TRY(is_reading(archive) ? moose__index_basis(basis, arena) : MOOSE_OK);
    moose__transfer_doubles(archive, basis->frame.centre, width);
    moose__transfer_doubles(archive, basis->frame.scale, width);
    moose__transfer_doubles(archive, basis->rounding, width);
    TRANSFER(archive, &basis->leverage_tolerance);
    moose__transfer_triangle(archive, &basis->map);
    for (size_t j = 0; j < width; j++) {
        if (basis->twofold[j]) {
            moose__transfer_doubles(archive, column(&basis->map_low, j), j + 1);
        }
    }
    moose__transfer_triangle(archive, &basis->overlap);
    return MOOSE_OK;
}

static void transfer_outcome(struct archive *archive, const struct basis *basis,
                             struct outcome *outcome)
{
    const size_t width = basis->layout.width;
    moose__section(archive, "OUTCOME");
    TRANSFER_INTEGER(archive, outcome->settled, 1);
    TRANSFER_INTEGER(archive, outcome->twofold, 1);
    TRANSFER(archive, outcome->frame.centre + width, outcome->frame.scale + width,
             &outcome->rounding, &outcome->rss);
    moose__transfer_doubles(archive, outcome->direction, width);
    moose__transfer_doubles(archive, outcome->direction_low, width);
    for (size_t j = 0; is_reading(archive) && j < width; j++) {
        outcome->frame.centre[j] = basis->frame.centre[j];
        outcome->frame.scale[j] = basis->frame.scale[j];
    }
}

static moose_status transfer_sections(struct archive *archive, moose_model *model)
{
    const struct layout *layout = &model->basis.layout;
    struct shrunk *s = &model->shrunk;
    moose__transfer_summary(archive, &model->summary);
    moose__section(archive, "COEFFS");
    moose__transfer_doubles(archive, model->coefficients, model_size(model));
    moose__transfer_doubles(archive, (void *)moose_model_standard_errors(model), model_size(model));
    TRY(transfer_basis(archive, &model->basis, &model->arena));
    transfer_outcome(archive, &model->basis, &model->outcome);
    moose__section(archive, "ROHLFS");
    moose__transfer_doubles(archive, column(&model->forms, FORM_NOISE), layout->width);
    moose__transfer_doubles(archive, column(&model->forms, FORM_TOTAL), layout->width);
    moose__transfer_triangle(archive, &model->sandwich);
    moose__section(archive, "SHRUNK");
    moose__transfer_doubles(archive, column(&model->forms, FORM_TREND), layout->width);
    TRANSFER(archive, &s->deviation_scale, &s->trend_mean, &s->least[0], &s->least[1],
             &s->greatest[0], &s->greatest[1], &s->slope[0], &s->slope[1], &s->base, &s->level,
             &s->estimation, &s->growth);
    moose__transfer_doubles(archive, s->quiet.logs, QUIET_KNOTS);
    if (moose__optional_section(archive, "BOUNDS", model->bounded)) {
        moose__transfer_doubles(archive, model->bounds, 2 * layout->predictors);
        if (is_reading(archive)) {
            model->bounded = true;
        }
    }
    return moose__transfer_adaptive(archive, model_predictors(model), &model->arena,
                                    &model->adaptive);
}

moose_status moose__transfer_model(struct archive *archive, moose_model *model)
{
    TRY(archive->version == 1 ? moose__read_first_model(archive, model)
                              : transfer_sections(archive, model));
    if (is_reading(archive)) {
        const struct basis *basis = &model->basis;
        model->outcome.direction[basis->layout.outcome] = 1;
        model->outcome.unit = 1 / model->outcome.frame.scale[basis->layout.outcome];
        for (size_t j = 0; j < basis->layout.size; j++) {
            if (model->narrowing == NULL) {
                model->dependent[j] = basis->role[j] == ROLE_DEPENDENT;
            }
            archive->invalid |= basis->role[j] == ROLE_DOUBTFUL && basis->settled;
        }
        archive->invalid |= model->outcome.settled && !basis->settled;
    }
    return MOOSE_OK;
}

moose_status moose__transfer_naming(struct archive *archive, moose_model *model)
{
    const size_t predictors = model_predictors(model);
    TRY(moose__transfer_names(archive, &model->names, predictors, &model->arena));
    return moose__transfer_encoding(archive, predictors, &model->arena, &model->encoding);
}

static moose_status write_model(struct archive *archive, void *handle)
{
    moose_model *model = handle;
    TRY(moose__transfer_shape(archive, &model->basis, &(struct shape){0}));
    TRY(moose__transfer_narrowing(archive, model));
    TRY(moose__transfer_model(archive, model));
    TRY(moose__transfer_naming(archive, model));
    return moose__transfer_grouping(archive, model);
}

static moose_status read_model(struct archive *archive, struct arena *owner, void **handle)
{
    struct shape shape;
    moose_fit *fit = NULL;
    TRY(moose__transfer_shape(archive, NULL, &shape));
    const struct layout layout = layout_of(shape.predictors, shape.intercept);
    TRY(moose__fit_new(&layout, shape.penalised, owner, &fit));
    *handle = fit;
    TRY(moose__transfer_narrowing(archive, &fit->model));
    TRY(moose__transfer_model(archive, &fit->model));
    archive->invalid |= !fit->model.outcome.settled;
    TRY(moose__transfer_naming(archive, &fit->model));
    return fit->model.narrowing ? MOOSE_OK : moose__transfer_grouping(archive, &fit->model);
}

const struct format moose__model_format = {ARCHIVE_MODEL, write_model, read_model};

moose_status moose_model_save(const moose_model *model, void *buffer, size_t capacity, size_t *size)
{
    REQUIRE(model);
    return moose__save(&moose__model_format, model, buffer, capacity, size);
}

moose_status moose_model_save_file(const moose_model *model, const char *path)
{
    REQUIRE(model);
    return moose__save_file(&moose__model_format, model, path);
}

moose_status moose_model_load(const void *buffer, size_t size, moose_model **model)
{
    CLEAR_OUTPUT(model);
    return moose__load(&moose__model_format, buffer, size, model);
}

moose_status moose_model_load_file(const char *path, moose_model **model)
{
    CLEAR_OUTPUT(model);
    return moose__load_file(&moose__model_format, path, model);
}

/* Fits */

moose_status moose__transfer_remote_rows(struct archive *archive, moose_fit *fit)
{
    const struct layout *layout = &fit->model.basis.layout;
    struct remote_rows *remote = &fit->remote;
    if (!moose__optional_section(archive, "REMOTE", remote->z.cols > 0)) {
        return MOOSE_OK;
    }
    const size_t count = moose__transfer_count(archive, remote->z.cols, layout->cols);
    archive->invalid |= count == 0 || count > remote_capacity(layout);
    TRY(is_reading(archive) ? moose__take_remote_rows(fit, count) : MOOSE_OK);
    TRANSFER_INTEGER(archive, remote->count, count);
    for (size_t r = 0; r < count; r++) {
        struct remote_row *row = &remote->rows[r];
        TRANSFER_INTEGER(archive, row->position, fit->rows > 0 ? fit->rows - 1 : UINT64_MAX);
        TRANSFER(archive, &row->residual, &row->loo_residual, &row->residual_variance,
                 &row->rss_without);
    }
    moose__transfer_columns(archive, &remote->z);
    return MOOSE_OK;
}

static moose_status transfer_rows(struct archive *archive, moose_fit *fit)
{
    moose__section(archive, "ROWS");
    const size_t rows = moose__transfer_count(archive, fit->rows, 4);
    if (is_reading(archive) && rows > 0) {
        fit->rows = rows;
        moose__take_row_results(&fit->model.arena, rows, &fit->results);
        TRY(moose__arena_status(&fit->model.arena));
        archive->invalid |= fit->model.summary.count > (double)rows;
    }
    moose__transfer_results(archive, &fit->results, rows);
    TRY(moose__transfer_members(archive, fit));
    return moose__transfer_remote_rows(archive, fit);
}

static moose_status write_fit(struct archive *archive, void *fit)
{
    TRY(write_model(archive, fit));
    return transfer_rows(archive, fit);
}

static moose_status read_fit(struct archive *archive, struct arena *owner, void **fit)
{
    TRY(read_model(archive, owner, fit));
    return transfer_rows(archive, *fit);
}

static const struct format FIT = {ARCHIVE_FIT, write_fit, read_fit};

moose_status moose_fit_save(const moose_fit *fit, void *buffer, size_t capacity, size_t *size)
{
    REQUIRE(fit);
    return moose__save(&FIT, fit, buffer, capacity, size);
}

moose_status moose_fit_load(const void *buffer, size_t size, moose_fit **fit)
{
    CLEAR_OUTPUT(fit);
    return moose__load(&FIT, buffer, size, fit);
}
