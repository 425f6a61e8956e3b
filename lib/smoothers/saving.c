/* The saved sections of a smoother (docs/format.md). Its rows and its choices are saved, and
 * loading fits them again, so no tree or filter is part of the format. */
#include "linear/saving.h"
#include "base/files.h"
#include "base/names.h"
#include "smoothers/neighbours/neighbours.h"
#include "smoothers/spline/spline.h"

static const struct smoother_kind *const KINDS[] = {[SMOOTHER_SPLINE] = &moose__spline_kind,
                                                    [SMOOTHER_NEIGHBOURS] = &moose__neighbours_kind,
                                                    [SMOOTHER_MATRIX] = &moose__matrix_kind,
                                                    [SMOOTHER_GLS] = &moose__gls_kind};

struct saved {
    enum smoother_id id;
    size_t rows, predictors;
    double *values, *weights; /* each row's x, unless under GLS, and then its y */
    const char **names;
    size_t neighbours;
    struct spline_settings spline;
};

static size_t kept_columns(const struct saved *saved)
{
    return saved->id == SMOOTHER_GLS ? 0 : saved->predictors;
}

static moose_status transfer_data(struct archive *archive, struct saved *saved,
                                  struct arena *scratch)
{
    moose__section(archive, "DATA");
    TRANSFER_INTEGER(archive, saved->id, SMOOTHER_GLS);
    TRANSFER_INTEGER(archive, saved->predictors, MAX_COLUMNS);
    saved->rows = moose__transfer_count(archive, saved->rows, kept_columns(saved) + 2);
    archive->invalid |= saved->id == 0 || saved->rows == 0 ||
                        (saved->id == SMOOTHER_SPLINE && saved->predictors != 1) ||
                        (saved->id == SMOOTHER_NEIGHBOURS && saved->rows > INT32_MAX) ||
                        (saved->id == SMOOTHER_MATRIX && saved->predictors != saved->rows);
    TRY(moose__expect_words(archive, 0));
    const size_t count = saved->rows * (kept_columns(saved) + 1);
    if (is_reading(archive)) {
        saved->values = TAKE_UNSET(scratch, double, count);
        saved->weights = TAKE_UNSET(scratch, double, saved->rows);
        TRY(moose__arena_status(scratch));
    }
    moose__transfer_doubles(archive, saved->values, count);
    moose__transfer_doubles(archive, saved->weights, saved->rows);
    return moose__transfer_names(archive, &saved->names, saved->predictors, scratch);
}

static moose_status transfer_choices(struct archive *archive, struct saved *saved,
                                     struct arena *scratch)
{
    struct spline_settings *spline = &saved->spline;
    if (saved->id == SMOOTHER_NEIGHBOURS) {
        moose__section(archive, "NEAREST");
        TRANSFER_INTEGER(archive, saved->neighbours, saved->rows);
    } else if (saved->id == SMOOTHER_SPLINE) {
        moose__section(archive, "SPLINE");
        TRANSFER(archive, &spline->value, &spline->own_penalty);
        spline->knots = moose__transfer_count(archive, spline->knots, 1);
        archive->invalid |= spline->knots < 2 || !(spline->own_penalty >= 0);
        if (is_reading(archive)) {
            spline->knot_x = TAKE_UNSET(scratch, double, spline->knots);
            TRY(moose__arena_status(scratch));
        }
        moose__transfer_doubles(archive, spline->knot_x, spline->knots);
        spline->chosen = moose__optional_section(archive, "CHOSEN", spline->chosen);
    }
    return moose__expect_words(archive, 0);
}

static moose_status transfer_gls_rows(struct archive *archive, moose_smoother *smoother)
{
    moose__section(archive, "GLS");
    TRANSFER(archive, &smoother->gls.rss, &smoother->gls.residual_df, &smoother->gls.fourth_trace);
    moose__transfer_results(archive, &smoother->results, smoother->rows);
    moose__transfer_doubles(archive, smoother->borrowed, smoother->rows);
    struct series *series = &smoother->gls.series;
    if (!moose__optional_section(archive, "SERIES", series->last_x != NULL)) {
        return MOOSE_OK;
    }
    if (is_reading(archive)) {
        series->last_x = TAKE(&smoother->arena, double, smoother->predictors);
        TRY(moose__arena_status(&smoother->arena));
    }
    TRANSFER(archive, &series->step, &series->step_variance);
    moose__transfer_doubles(archive, series->last_x, smoother->predictors);
    archive->invalid |= !(fabs(series->step) < 1 && series->step_variance >= 0);
    return MOOSE_OK;
}

static moose_status write_smoother(struct archive *archive, void *handle)
{
    moose_smoother *smoother = handle;
    struct saved saved = {smoother->kind->id,
                          smoother->rows,
                          smoother->predictors,
                          (double *)smoother->x.data,
                          smoother->weights,
                          smoother->names,
                          0,
                          {0}};
    if (saved.id == SMOOTHER_NEIGHBOURS) {
        saved.neighbours = ((const struct neighbours *)smoother->state)->wanted;
    } else if (saved.id == SMOOTHER_SPLINE) {
        const struct spline *spline = smoother->state;
        saved.spline = (struct spline_settings){.knots = spline->knots,
                                                .value = smoother->penalty,
                                                .knot_x = spline->knot_x,
                                                .own_penalty = spline->penalty,
                                                .chosen = smoother->chosen};
    }
    SCRATCH(unused);
    TRY(transfer_data(archive, &saved, unused));
    if (saved.id != SMOOTHER_GLS) {
        return transfer_choices(archive, &saved, unused);
    }
    TRY(transfer_gls_rows(archive, smoother));
    return moose__model_format.write(archive, smoother->gls.model);
}

static moose_status read_gls(struct archive *archive, moose_smoother *smoother)
{
    void *model = NULL;
    moose__take_row_arrays(&smoother->arena, smoother->rows, 1, (double **[]){&smoother->borrowed});
    TRY(moose__arena_status(&smoother->arena));
    TRY(transfer_gls_rows(archive, smoother));
    TRY(moose__model_format.read(archive, &smoother->arena, &model));
    smoother->gls.model = model;
    archive->invalid |= moose_model_predictors(model) != smoother->predictors ||
                        smoother->gls.model->narrowing != NULL;
    TRY(moose__expect_words(archive, 0));
    return moose__finish_smoother(moose__job(NULL), smoother);
}

static moose_status read_smoother(struct archive *archive, struct arena *owner, void **handle)
{
    SCRATCH(scratch);
    struct saved saved = {.spline.rule = MOOSE_PENALTY_GIVEN};
    TRY(transfer_data(archive, &saved, scratch));
    TRY(transfer_choices(archive, &saved, scratch));
    const ptrdiff_t stride = (ptrdiff_t)kept_columns(&saved) + 1;
    const struct sample sample = {
        &(moose_matrix){saved.values, saved.rows, saved.predictors, stride, stride > 1},
        &(moose_vector){saved.values + stride - 1, saved.rows, stride},
        &(moose_vector){saved.weights, saved.rows, 1}, NULL, saved.rows};
    const moose_options options = {.names = saved.names, .name_count = saved.predictors};
    moose_smoother *made = NULL;
    TRY(moose__start_smoother(KINDS[saved.id], &sample, &options, owner, &made));
    *handle = made;
    const void *settings = saved.id == SMOOTHER_SPLINE ? (void *)&saved.spline : &saved.neighbours;
    return saved.id == SMOOTHER_GLS
               ? read_gls(archive, made)
               : moose__fit_smoother(moose__job(NULL), made, &sample, settings);
}

static const struct format SMOOTHER = {ARCHIVE_SMOOTHER, write_smoother, read_smoother};

moose_status moose_smoother_save(const moose_smoother *smoother, void *buffer, size_t capacity,
                                 size_t *size)
{
    REQUIRE(smoother);
    return moose__save(&SMOOTHER, smoother, buffer, capacity, size);
}

moose_status moose_smoother_save_file(const moose_smoother *smoother, const char *path)
{
    REQUIRE(smoother);
    return moose__save_file(&SMOOTHER, smoother, path);
}

moose_status moose_smoother_load(const void *buffer, size_t size, moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    return moose__load(&SMOOTHER, buffer, size, smoother);
}

moose_status moose_smoother_load_file(const char *path, moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    return moose__load_file(&SMOOTHER, path, smoother);
}
