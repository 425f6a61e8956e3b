#include <moose/stream.h>

#include "base/files.h"
#include "base/names.h"
#include "linear/adapting.h"
#include "linear/same_rows.h"
#include "linear/saving.h"
#include "linear/training_rows.h"

#include <string.h>

/* A fitter that the caller drives. */
struct moose_stream {
    struct arena arena;
    struct fitter *fitter;
    struct pass_sums chunk; /* a chunk is gathered apart, so that a refused one leaves no trace */
    double *chunk_learning;
};

/* Makes a stream of a fitter that belongs to `scratch`. */
static moose_status start_stream(struct fitter *fitter, struct arena *scratch,
                                 moose_stream **stream)
{
    moose_stream *made = NEW(scratch, moose_stream);
    TRY(moose__arena_status(scratch));
    fitter->pass.gathered.fingerprint = true;
    made->fitter = moose__replace(&made->arena, NULL, scratch, fitter);
    made->chunk = moose__take_pass_sums(fitter, &made->arena);
    made->chunk_learning =
        fitter->learner ? moose__take_learning_sums(fitter->learner, &made->arena) : NULL;
    TRY(moose__arena_status(&made->arena));
    *stream = moose__release(scratch, made);
    return MOOSE_OK;
}

moose_status moose_stream_new(size_t predictors, const moose_options *options,
                              moose_stream **stream)
{
    CLEAR_OUTPUT(stream);
    TRY(moose__check_matrix(&(moose_matrix){.cols = predictors}, "the stream"));
    SCRATCH(scratch);
    struct fitter *fitter = NULL;
    TRY(moose__fitter_new(predictors, moose__options_or_defaults(options), scratch, &fitter));
    if (options != NULL && options->adaptive) {
        TRY(moose__learner_new(predictors, &fitter->arena, &fitter->learner));
    }
    return start_stream(fitter, scratch, stream);
}

void moose_stream_free(moose_stream *stream)
{
    free_handle(stream);
}

static bool is_learning(const struct fitter *fitter)
{
    return fitter->learner != NULL && fitter->stage >= STAGE_SPREAD;
}

static bool is_finished(const struct fitter *fitter)
{
    return fitter->stage == STAGE_DONE && fitter->learner == NULL;
}

static moose_status check_unfinished(const moose_stream *stream)
{
    REQUIRE(stream);
    if (is_finished(stream->fitter)) {
        return FAIL(MOOSE_ERROR_STATE, "the stream has finished, and needs no more passes");
    }
    return MOOSE_OK;
}

static moose_status check_chunk(const moose_stream *stream, const moose_matrix *x,
                                const moose_vector *y, const moose_vector *weights,
                                struct sample *sample)
{
    TRY(moose__sample(x, y, weights, sample));
    REQUIRE(y);
    const size_t predictors = moose_stream_predictors(stream);
    if (x->cols != predictors) {
        return FAIL(MOOSE_ERROR_SHAPE, "x has %zu columns but the stream has %zu predictors",
                    x->cols, predictors);
    }
    return MOOSE_OK;
}

/* A stream takes the first names that it meets, and refuses others. */
static moose_status share_names(moose_stream *stream, const moose_options *source)
{
    moose_model *model = &stream->fitter->fit->model;
    const size_t count = model->basis.layout.predictors;
    if (source == NULL || source->names == NULL) {
        return MOOSE_OK;
    }
    SCRATCH(scratch);
    struct arena *room = NEW(scratch, struct arena);
    const char **names = NULL;
    TRY(moose__arena_status(scratch));
    TRY(moose__take_names(source, count, room, &names));
    for (size_t j = 0; model->names != NULL && j < count; j++) {
        if (strcmp(names[j], model->names[j]) != 0) {
            return FAIL(MOOSE_ERROR_MISMATCH,
                        "column %zu is named %.100s, but %.100s in the stream", j, names[j],
                        model->names[j]);
        }
    }
    if (model->names == NULL) {
        moose__replace(&model->arena, NULL, scratch, room);
        model->names = names;
    }
    return MOOSE_OK;
}

static moose_status gather_learning(struct job job, moose_stream *stream,
                                    const struct sample *sample)
{
    const struct fitter *fitter = stream->fitter;
    const struct learned_model model = moose__learned_model(&fitter->fit->model);
    SCRATCH(scratch);
    const struct honest_rows rows = moose__take_honest_rows(*sample, scratch);
    TRY(moose__arena_status(scratch));
    TRY(moose__measure_honest_rows(moose__job_part(job, 0, 0.3), fitter->fit, &rows,
                                   fitter->stage == STAGE_DONE ? &stream->chunk.gathered
                                                               : &(struct gathered){0}));
    moose__clear_learning_sums(fitter->learner, stream->chunk_learning);
    return moose__gather_learning(moose__job_part(job, 0.3, 1), fitter->learner, &model, &rows,
                                  stream->chunk_learning);
}

static void merge_sums_into(struct fitter *fitter, const struct pass_sums *sums,
                            const double *learning)
{
    moose__merge_pass_sums(fitter, sums, &fitter->pass);
    if (is_learning(fitter)) {
        moose__merge_learning_sums(fitter->learner, learning, fitter->learner->sums);
    }
}

moose_status moose_stream_feed(moose_stream *stream, const moose_matrix *x, const moose_vector *y,
                               const moose_vector *weights, const moose_options *options)
{
    struct sample sample;
    TRY(check_unfinished(stream));
    TRY(check_chunk(stream, x, y, weights, &sample));
    moose__clear_pass_sums(stream->fitter, &stream->chunk);
    const struct job job = moose__job(options);
    const bool learning = is_learning(stream->fitter);
    if (stream->fitter->stage != STAGE_DONE) {
        TRY(moose__gather(moose__job_part(job, 0, learning ? 0.3 : 1), stream->fitter, &sample,
                          &stream->chunk));
    }
    TRY(learning ? gather_learning(moose__job_part(job, 0.3, 1), stream, &sample) : MOOSE_OK);
    TRY(share_names(stream, options));
    merge_sums_into(stream->fitter, &stream->chunk, stream->chunk_learning);
    return MOOSE_OK;
}

static moose_status advance(struct fitter *fitter)
{
    moose_model *model = &fitter->fit->model;
    const bool learning = is_learning(fitter);
    TRY(moose__advance(moose__job(NULL), fitter));
    if (learning) {
        const struct learned_model learned = moose__learned_model(model);
        TRY(moose__advance_learner(fitter->learner, &learned));
        if (fitter->learner->step == STEP_DONE) {
            model->adaptive = fitter->learner->adaptive;
            fitter->learner = NULL;
        }
    }
    return MOOSE_OK;
}

moose_status moose_stream_end_pass(moose_stream *stream)
{
    TRY(check_unfinished(stream));
    if (stream->fitter->stage != STAGE_MOMENTS) {
        TRY(moose__check_same_tally(stream->fitter, &stream->fitter->pass.gathered.tally));
    }
    /* A fitter that fails to advance is spoilt, so a copy goes ahead. */
    SCRATCH(scratch);
    struct fitter *next = NULL;
    TRY(moose__copy_saved(&moose__fitter_format, stream->fitter, scratch, &next));
    TRY(advance(next));
    stream->fitter = moose__replace(&stream->arena, stream->fitter, scratch, next);
    return MOOSE_OK;
}

moose_status moose_stream_restart_pass(moose_stream *stream)
{
    TRY(check_unfinished(stream));
    moose__clear_pass_sums(stream->fitter, &stream->fitter->pass);
    if (stream->fitter->learner != NULL) {
        moose__clear_learning_sums(stream->fitter->learner, stream->fitter->learner->sums);
    }
    return MOOSE_OK;
}

size_t moose_stream_predictors(const moose_stream *stream)
{
    return stream ? stream->fitter->moments.layout.predictors : 0;
}

const char *const *moose_stream_names(const moose_stream *stream)
{
    return stream ? stream->fitter->fit->model.names : NULL;
}

size_t moose_stream_passes(const moose_stream *stream)
{
    return stream ? stream->fitter->passes : 0;
}

uint64_t moose_stream_rows(const moose_stream *stream)
{
    return stream ? stream->fitter->pass.gathered.tally.rows : 0;
}

const moose_fit *moose_stream_fit(const moose_stream *stream)
{
    return stream && is_finished(stream->fitter) ? stream->fitter->fit : NULL;
}

bool moose_stream_has_residuals(const moose_stream *stream)
{
    return stream && stream->fitter->stage >= STAGE_RESIDUALS;
}

struct measuring {
    const moose_fit *fit;
    double *leverage, *residuals;
};

static moose_status measure_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct measuring *m = context;
    while (moose__read(reader, &m->fit->model.outcome.frame)) {
        const size_t rows = reader->values.rows;
        struct assessed_rows measured;
        moose__measure_rows(m->fit, reader, NULL, &measured);
        const struct row_results results = measured.results;
        if (!moose__rows_are_finite(&measured)) {
            return moose__refuse_block(reader);
        }
        if (m->leverage != NULL) {
            memcpy(m->leverage + reader->first, results.leverage, rows * sizeof(double));
        }
        if (m->residuals != NULL) {
            memcpy(m->residuals + reader->first, results.residuals, rows * sizeof(double));
        }
    }
    return MOOSE_OK;
}

moose_status moose_stream_residuals(const moose_stream *stream, const moose_matrix *x,
                                    const moose_vector *y, const moose_vector *weights,
                                    const moose_options *options, double *leverage,
                                    double *residuals, size_t count)
{
    REQUIRE(stream);
    if (!moose_stream_has_residuals(stream)) {
        return FAIL(MOOSE_ERROR_STATE, "the stream needs another pass before it has residuals");
    }
    struct sample sample;
    TRY(check_chunk(stream, x, y, weights, &sample));
    TRY(moose__check_output(leverage ? leverage : residuals, count, sample.count, "the output"));
    struct sweep sweep = model_sweep(&stream->fitter->fit->model, &sample);
    sweep.spare_columns = ROW_COLUMNS;
    sweep.context = &(struct measuring){stream->fitter->fit, leverage, residuals};
    sweep.work = measure_block;
    return moose__sweep(moose__job(options), &sweep);
}

static bool same_bits(const struct panel *a, const struct panel *b)
{
    return a->cols == b->cols &&
           (a->cols == 0 || memcmp(a->data, b->data, a->stride * a->cols * sizeof(double)) == 0);
}

static moose_status check_mergeable(const struct fitter *a, const struct fitter *b)
{
    const moose_model *first = &a->fit->model;
    const moose_model *second = &b->fit->model;
    if (first->basis.layout.predictors != second->basis.layout.predictors ||
        first->basis.layout.intercept != second->basis.layout.intercept ||
        a->penalty.ridge != b->penalty.ridge || a->penalty.standardise != b->penalty.standardise ||
        !same_bits(&a->penalty.root, &b->penalty.root) ||
        (a->learner == NULL) != (b->learner == NULL)) {
        return FAIL(MOOSE_ERROR_MISMATCH,
                    "the streams differ in predictors, intercept, penalty or estimator");
    }
    if (a->passes != b->passes || a->stage != b->stage ||
        (a->learner && a->learner->step != b->learner->step)) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the streams are in different passes: %zu and %zu",
                    a->passes + 1, b->passes + 1);
    }
    if (a->tally.fingerprint != b->tally.fingerprint ||
        !same_bits(&first->basis.map, &second->basis.map) ||
        !same_bits(PANEL(first->outcome.direction, 1, first->basis.layout.cols, 1),
                   PANEL(second->outcome.direction, 1, first->basis.layout.cols, 1)) ||
        !same_bits(&a->fit->remote.z, &b->fit->remote.z) ||
        !same_bits(&first->forms, &second->forms)) {
        return FAIL(MOOSE_ERROR_MISMATCH, "after the first pass, only copies of one stream merge; "
                                          "end each pass in one stream and share that");
    }
    return MOOSE_OK;
}

moose_status moose_stream_merge(moose_stream *stream, const moose_stream *other)
{
    TRY(check_unfinished(stream));
    REQUIRE(other);
    if (stream == other) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "a stream cannot be merged into itself");
    }
    TRY(check_mergeable(stream->fitter, other->fitter));
    TRY(share_names(stream, &(moose_options){.names = other->fitter->fit->model.names,
                                             .name_count = moose_stream_predictors(other)}));
    merge_sums_into(stream->fitter, &other->fitter->pass,
                    other->fitter->learner ? other->fitter->learner->sums : NULL);
    return MOOSE_OK;
}

moose_status moose_stream_save(const moose_stream *stream, void *buffer, size_t capacity,
                               size_t *size)
{
    REQUIRE(stream);
    return moose__save(&moose__fitter_format, stream->fitter, buffer, capacity, size);
}

moose_status moose_stream_save_file(const moose_stream *stream, const char *path)
{
    REQUIRE(stream);
    return moose__save_file(&moose__fitter_format, stream->fitter, path);
}

static moose_status read_stream(struct archive *archive, struct arena *owner, void **stream)
{
    void *fitter = NULL;
    TRY(moose__fitter_format.read(archive, owner, &fitter));
    moose_stream *made = NULL;
    TRY(start_stream(fitter, owner, &made));
    *stream = moose__adopt(owner, made);
    return MOOSE_OK;
}

static const struct format STREAM = {.kind = ARCHIVE_STREAM, .read = read_stream};

moose_status moose_stream_load(const void *buffer, size_t size, moose_stream **stream)
{
    CLEAR_OUTPUT(stream);
    return moose__load(&STREAM, buffer, size, stream);
}

moose_status moose_stream_load_file(const char *path, moose_stream **stream)
{
    CLEAR_OUTPUT(stream);
    return moose__load_file(&STREAM, path, stream);
}
