/* The saved fields of a stream (docs/saving.md). */
#include "assessment/shrunk.h"
#include "base/files.h"
#include "linear/residual_pass.h"
#include "linear/saving.h"
#include "linear/stream.h"

/* Keeps every count exact as a double. */
static const uint64_t MAX_COUNT = UINT64_C(1) << 53;

static struct tally transfer_tally(struct archive *archive, struct tally tally)
{
    tally.rows = moose__transfer_integer(archive, tally.rows, MAX_COUNT);
    tally.counted = moose__transfer_integer(archive, tally.counted, tally.rows);
    tally.fingerprint = moose__transfer_integer(archive, tally.fingerprint, UINT64_MAX);
    return tally;
}

static void transfer_moments(struct archive *archive, const struct moments *moments)
{
    moose__transfer_frame(archive, &moments->frame, moments->layout.cols);
    moose__transfer_triangle(archive, &moments->gram);
}

static void transfer_sums(struct archive *archive, const struct fitter *fitter)
{
    const struct layout *layout = &fitter->moments.layout;
    double *sums = fitter->pass.sums;
    if (fitter->stage == STAGE_MOMENTS) {
        const struct moments moments = moose__moments_over(layout, sums);
        transfer_moments(archive, &moments);
    } else if (fitter->stage == STAGE_REFINE) {
        const struct panel gram = panel_over(sums, layout->cols, layout->cols);
        moose__transfer_triangle(archive, &gram);
    } else if (fitter->stage == STAGE_RESIDUALS) {
        const struct residual_sums parts = moose__residual_sums(layout, sums);
        moose__transfer_doubles(archive, sums, sizeof *parts.totals / sizeof(double));
        if (archive->version_1) {
            struct residual_totals *totals = parts.totals;
            const double weight = mean_weight(&fitter->fit->model.summary);
            totals->free_weight = totals->total_weight - totals->saturated * weight;
            totals->variances =
                (struct range){totals->leverage.least / weight, totals->leverage.greatest / weight};
        }
        moose__transfer_columns(archive, &parts.cross);
        moose__transfer_triangle(archive, &parts.gram);
    } else if (fitter->stage == STAGE_SPREAD) {
        moose__transfer_doubles(archive, sums,
                                archive->version_1
                                    ? offsetof(struct spread_sums, quiet) / sizeof(double)
                                    : spread_doubles(layout));
    }
}

/* Works on a shallow copy, since writing must store nothing in a stream that threads may share. */
static struct fitter transfer_fitter(struct archive *archive, struct fitter fitter)
{
    const size_t predictors = fitter.moments.layout.predictors;
    struct penalty *penalty = &fitter.penalty;
    moose__transfer_doubles(archive, &penalty->ridge, 1);
    penalty->standardise = moose__transfer_integer(archive, penalty->standardise, 1);
    if (moose__transfer_integer(archive, penalty->root.data != NULL, 1) && archive->in != NULL) {
        penalty->root = take_panel(&fitter.arena, predictors, predictors);
    }
    if (fitter.arena.failed) {
        return fitter;
    }
    moose__transfer_columns(archive, &penalty->root);

    fitter.stage = (enum stage)moose__transfer_integer(archive, fitter.stage, STAGE_DONE);
    fitter.passes = moose__transfer_integer(archive, fitter.passes, UINT32_MAX);
    if (fitter.stage > STAGE_MOMENTS) {
        fitter.tally = transfer_tally(archive, fitter.tally);
        transfer_moments(archive, &fitter.moments);
        moose__transfer_model(archive, &fitter.fit->model);
    }
    if (archive->in != NULL) {
        moose__clear_gathered(&fitter, &fitter.pass);
    }
    fitter.pass.tally = transfer_tally(archive, fitter.pass.tally);
    transfer_sums(archive, &fitter);
    return fitter;
}

static void write_fitter(struct archive *archive, void *object)
{
    const struct fitter *fitter = object;
    moose__transfer_shape(archive, &fitter->fit->model.basis);
    transfer_fitter(archive, *fitter);
}

static moose_status read_fitter(const void *buffer, size_t size, struct fitter *fitter)
{
    struct archive archive;
    struct shape shape;
    *fitter = (struct fitter){0};
    TRY(moose__open_archive(ARCHIVE_STREAM, buffer, size, &archive));
    TRY(moose__read_shape(&archive, &shape));
    TRY(moose__fitter_init(
        fitter, shape.predictors,
        &(moose_options){.intercept = shape.intercept, .ridge = shape.penalised}));
    *fitter = transfer_fitter(&archive, *fitter);
    fitter->streamed = fitter->fingerprint = true;
    TRY(moose__arena_status(&fitter->arena));
    TRY(moose__arena_status(&fitter->fit->model.arena));
    archive.invalid |= (fitter->penalty.ridge > 0) != shape.penalised ||
                       fitter->fit->model.basis.settled != (fitter->stage >= STAGE_RESIDUALS);
    return moose__close_archive(&archive);
}

moose_status moose__copy_fitter(const struct fitter *fitter, struct fitter *copy)
{
    struct arena arena = {0};
    void *buffer = NULL;
    size_t size = 0;
    *copy = (struct fitter){0};
    moose_status status =
        moose__save_to_arena(ARCHIVE_STREAM, write_fitter, fitter, &arena, &buffer, &size);
    if (status == MOOSE_OK) {
        status = read_fitter(buffer, size, copy);
    }
    moose__arena_free(&arena);
    return status;
}

moose_status moose_stream_save(const moose_stream *stream, void *buffer, size_t capacity,
                               size_t *size)
{
    REQUIRE(stream);
    return moose__save(ARCHIVE_STREAM, write_fitter, &stream->fitter, buffer, capacity, size);
}

moose_status moose_stream_save_file(const moose_stream *stream, const char *path)
{
    REQUIRE(stream);
    return moose__save_file(ARCHIVE_STREAM, write_fitter, &stream->fitter, path);
}

moose_status moose_stream_load(const void *buffer, size_t size, moose_stream **stream)
{
    CLEAR_OUTPUT(stream);
    struct fitter fitter;
    return moose__adopt_fitter(read_fitter(buffer, size, &fitter), &fitter, stream);
}

static moose_status load_stream(const void *buffer, size_t size, void *stream)
{
    return moose_stream_load(buffer, size, stream);
}

moose_status moose_stream_load_file(const char *path, moose_stream **stream)
{
    CLEAR_OUTPUT(stream);
    return moose__load_file(ARCHIVE_STREAM, load_stream, path, stream);
}
