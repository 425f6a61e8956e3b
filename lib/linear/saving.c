#include "linear/saving.h"

#include "assessment/projection.h"
#include "assessment/shrunk.h"
#include "base/files.h"

#define DOUBLES_IN(type) (sizeof(type) / sizeof(double))

/* Below this many rows, the fields of version 1 are no evidence of a quiet region. */
static const double LEAST_QUIET_ROWS = 100;

/* Counts are kept as doubles, which are exact up to this. */
static const double MAX_COUNT = 0x1p53;

static void check_count(struct archive *archive, double count)
{
    archive->invalid |= !(count >= 0 && count <= MAX_COUNT);
}

struct shape moose__transfer_shape(struct archive *archive, const struct basis *basis)
{
    struct shape shape;
    shape.predictors = moose__transfer_integer(archive, basis->layout.predictors, MAX_COLUMNS);
    shape.intercept = moose__transfer_integer(archive, basis->layout.intercept, 1);
    shape.penalised = moose__transfer_integer(archive, is_penalised(basis), 1);
    return shape;
}

moose_status moose__read_shape(struct archive *archive, struct shape *shape)
{
    *shape = moose__transfer_shape(archive, &(struct basis){0});
    return moose__expect_words(archive, shape->predictors * (shape->predictors + 1) / 2);
}

void moose__transfer_triangle(struct archive *archive, const struct panel *triangle)
{
    for (size_t j = 0; j < triangle->cols; j++) {
        moose__transfer_doubles(archive, column(triangle, j), j + 1);
    }
}

void moose__transfer_columns(struct archive *archive, const struct panel *panel)
{
    for (size_t j = 0; j < panel->cols; j++) {
        moose__transfer_doubles(archive, column(panel, j), panel->rows);
    }
}

void moose__transfer_frame(struct archive *archive, const struct frame *frame, size_t cols)
{
    moose__transfer_doubles(archive, frame->centre, cols);
    moose__transfer_doubles(archive, frame->scale, cols);
}

/* Returns the weight that the rows share, which only version 1 holds. */
static double transfer_training(struct archive *archive, struct summary *t, uint32_t *flags)
{
    double common_weight = 0;
    double unused = 0;
    const uint64_t bits = moose__transfer_integer(archive, *flags, UINT32_MAX);
    TRANSFER(archive, &t->count, &t->total_weight,
             archive->version_1 ? &common_weight : &t->partial_rows, &t->log_weights, &t->mean,
             &t->tss, &t->rss, &t->press, &t->variance, &t->trace, &t->variance_df,
             &t->satterthwaite_df, &t->residual_df, &t->noise, &t->seen_noise, &t->estimation,
             &t->dispersion, archive->version_1 ? &unused : &t->partial_loo_mse, &t->max_leverage);
    if (archive->version_1) {
        t->partial_rows = isnan(t->press) ? 0 : t->count;
        t->partial_loo_mse = t->press / t->total_weight;
    }
    if (archive->in != NULL) {
        *flags = (uint32_t)bits;
        check_count(archive, t->count);
        check_count(archive, t->partial_rows);
    }
    return common_weight;
}

/* Writing must store nothing, not even the same value, since threads share what is saved. */
static void transfer_roles(struct archive *archive, struct basis *basis)
{
    const uint64_t settled = moose__transfer_integer(archive, basis->settled, 1);
    for (size_t j = 0; j < basis->layout.cols; j++) {
        const uint64_t role = moose__transfer_integer(archive, basis->role[j], ROLE_COUNT - 1);
        const uint64_t twofold = moose__transfer_integer(archive, basis->twofold[j], 1);
        if (archive->in != NULL) {
            basis->settled = settled;
            basis->role[j] = (uint8_t)role;
            basis->twofold[j] = twofold;
            archive->invalid |= (role == ROLE_OUTCOME) != (j == basis->layout.outcome) ||
                                (role == ROLE_DOUBTFUL && settled);
        }
    }
}

static void transfer_basis(struct archive *archive, struct basis *basis, struct arena *arena)
{
    const size_t cols = basis->layout.cols;
    transfer_roles(archive, basis);
    if (archive->in != NULL && moose__index_basis(basis, arena) != MOOSE_OK) {
        return;
    }
    moose__transfer_frame(archive, &basis->frame, cols);
    moose__transfer_doubles(archive, basis->slack, cols);
    moose__transfer_doubles(archive, &basis->rss, 1);
    moose__transfer_doubles(archive, &basis->leverage_tolerance, 1);
    moose__transfer_triangle(archive, &basis->map);
    for (size_t j = 0; j < cols; j++) {
        if (basis->twofold[j]) {
            moose__transfer_doubles(archive, column(&basis->map_low, j), j + 1);
        }
    }
    moose__transfer_triangle(archive, &basis->overlap);
}

/* Version 1 has no residuals by trend, so the trend's own line stands in for them, as far down as
 * its standard error and its overshoot below 0 allow. */
static void infer_quiet(moose_model *model)
{
    struct shrunk *shrunk = &model->shrunk;
    const struct summary *summary = &model->summary;
    const double least = (shrunk->least[1] + shrunk->trend_mean) / 2;
    const double doubt = deviation_dispersion(model) / 4 * (summary->trace + 2) / summary->count;
    for (size_t knot = 0; knot < QUIET_KNOTS; knot++) {
        const double deviation = fmax(quiet_knot(knot), fabs(least));
        const double share = (deviation * deviation + doubt) / (NOISE_FLOOR * NOISE_FLOOR);
        shrunk->quiet.logs[knot] = share < 1 ? log(share) : 0;
    }
}

/* A standardised ridge fit ignores a constant column, which version 1 marked as dependent. */
static void ignore_constant_columns(struct basis *basis)
{
    for (size_t j = basis->layout.first; j < basis->layout.outcome; j++) {
        bool constant = basis->role[j] == ROLE_DEPENDENT;
        for (size_t i = basis->layout.first; i < j; i++) {
            constant &= column(&basis->map, j)[i] == 0;
        }
        basis->slack[j] = constant ? INFINITY : basis->slack[j];
    }
}

static void transfer_noise_and_extent(struct archive *archive, moose_model *model)
{
    struct shrunk *s = &model->shrunk;
    TRANSFER(archive, &s->deviation_scale, &s->trend_mean, &s->least[0], &s->least[1],
             &s->greatest[0], &s->greatest[1], &s->slope[0], &s->slope[1], &s->base, &s->level,
             &s->estimation);
    if (archive->version_1) {
        const bool sloped = s->slope[0] != 0 || s->slope[1] != 0;
        moose__set_growth(model);
        if (sloped && model->summary.count >= LEAST_QUIET_ROWS) {
            infer_quiet(model);
        }
        if (is_penalised(&model->basis)) {
            ignore_constant_columns(&model->basis);
        }
        return;
    }
    TRANSFER(archive, &s->growth);
    moose__transfer_doubles(archive, s->quiet.logs, QUIET_KNOTS);
    if (moose__transfer_integer(archive, model->bounded, 1)) {
        moose__transfer_doubles(archive, model->bounds, 2 * model->basis.layout.predictors);
        if (archive->in != NULL) {
            model->bounded = true;
        }
    }
}

void moose__transfer_model(struct archive *archive, moose_model *model)
{
    const size_t size = model->basis.layout.outcome;
    moose__transfer_doubles(archive, model->coefficients, size);
    moose__transfer_doubles(archive, model->standard_errors, size);
    transfer_training(archive, &model->summary, &model->flags);
    transfer_basis(archive, &model->basis, &model->arena);
    moose__transfer_columns(archive, &model->forms);
    moose__transfer_triangle(archive, &model->estimation);
    transfer_noise_and_extent(archive, model);
    for (size_t j = 0; archive->in != NULL && j < size; j++) {
        model->dependent[j] = model->basis.role[j] != ROLE_KEPT;
    }
}

static void write_model(struct archive *archive, void *model)
{
    moose__transfer_shape(archive, &((moose_model *)model)->basis);
    moose__transfer_model(archive, model);
}

moose_status moose_model_save(const moose_model *model, void *buffer, size_t capacity, size_t *size)
{
    REQUIRE(model);
    return moose__save(ARCHIVE_MODEL, write_model, model, buffer, capacity, size);
}

moose_status moose_model_save_file(const moose_model *model, const char *path)
{
    REQUIRE(model);
    return moose__save_file(ARCHIVE_MODEL, write_model, model, path);
}

moose_status moose_model_load(const void *buffer, size_t size, moose_model **model)
{
    CLEAR_OUTPUT(model);
    struct archive archive;
    struct shape shape;
    TRY(moose__open_archive(ARCHIVE_MODEL, buffer, size, &archive));
    TRY(moose__read_shape(&archive, &shape));
    const struct layout layout = layout_of(shape.predictors, shape.intercept);
    moose_model *made = moose__model_new(sizeof *made, &layout, shape.penalised);
    if (made == NULL) {
        return FAIL_MEMORY();
    }
    moose__transfer_model(&archive, made);
    archive.invalid |= !made->basis.settled;
    const moose_status status = made->arena.failed ? FAIL_MEMORY() : moose__close_archive(&archive);
    if (status == MOOSE_OK) {
        *model = made;
    } else {
        moose_model_free(made);
    }
    return status;
}

moose_status moose__copy_model(const moose_model *model, moose_model **copy)
{
    struct arena arena = {0};
    void *buffer = NULL;
    size_t size = 0;
    moose_status status =
        moose__save_to_arena(ARCHIVE_MODEL, write_model, model, &arena, &buffer, &size);
    if (status == MOOSE_OK) {
        status = moose_model_load(buffer, size, copy);
    }
    moose__arena_free(&arena);
    return status;
}

static moose_status load_model(const void *buffer, size_t size, void *model)
{
    return moose_model_load(buffer, size, model);
}

moose_status moose_model_load_file(const char *path, moose_model **model)
{
    CLEAR_OUTPUT(model);
    return moose__load_file(ARCHIVE_MODEL, load_model, path, model);
}

static void transfer_projection(struct archive *archive, moose_projection *projection)
{
    struct projection_totals *totals = projection->totals;
    const double common_weight =
        transfer_training(archive, &projection->summary, &projection->summary_flags);
    double weights[2 * SUM_RANGES];
    moose__transfer_doubles(archive, weights, archive->version_1 ? DOUBLES_IN(weights) : 0);
    moose__transfer_doubles(archive, totals, DOUBLES_IN(*totals));
    if (archive->version_1) {
        if (weights[0] != common_weight || weights[1] != common_weight) {
            totals->total = totals->noise + fmax(0, totals->signal - totals->estimation);
        }
        totals->total_weight *= 1 - totals->inestimable / totals->count;
        totals->count -= totals->inestimable;
        totals->gap = NAN;
    }
    moose__transfer_doubles(archive, projection->z_sum, projection->size);
    moose__transfer_doubles(archive, projection->z_image, projection->size);
}

static void write_projection(struct archive *archive, void *object)
{
    moose_projection *projection = object;
    moose__transfer_integer(archive, projection->size, UINT64_MAX);
    moose__transfer_integer(archive, projection->estimator, UINT64_MAX);
    transfer_projection(archive, projection);
}

moose_status moose_projection_save(const moose_projection *projection, void *buffer,
                                   size_t capacity, size_t *size)
{
    REQUIRE(projection);
    return moose__save(ARCHIVE_PROJECTION, write_projection, projection, buffer, capacity, size);
}

moose_status moose_projection_load(const void *buffer, size_t size, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    struct archive archive;
    TRY(moose__open_archive(ARCHIVE_PROJECTION, buffer, size, &archive));
    const size_t coefficients = moose__transfer_integer(&archive, 0, MAX_COLUMNS + 1);
    const uint64_t estimator = moose__transfer_integer(&archive, 0, MOOSE_ESTIMATOR_SHRUNK);
    archive.invalid |= estimator < MOOSE_ESTIMATOR_ROHLFS;
    TRY(moose__expect_words(&archive, 2 * coefficients));
    moose_projection *made =
        moose__projection_new(&(struct summary){0}, 0, (moose_estimator)estimator, coefficients, 0);
    if (made == NULL) {
        return FAIL_MEMORY();
    }
    transfer_projection(&archive, made);
    check_count(&archive, made->totals->count);
    check_count(&archive, made->totals->negative);
    check_count(&archive, made->totals->inestimable);
    check_count(&archive, made->totals->extrapolated);
    const moose_status status = moose__close_archive(&archive);
    if (status == MOOSE_OK) {
        *projection = made;
    } else {
        moose_projection_free(made);
    }
    return status;
}
