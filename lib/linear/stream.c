#include "linear/stream.h"

#include "linear/training_rows.h"

#include <inttypes.h>
#include <string.h>

moose_status moose__adopt_fitter(moose_status status, const struct fitter *fitter,
                                 moose_stream **stream)
{
    moose_stream *made = status == MOOSE_OK ? moose__new_handle(sizeof *made) : NULL;
    if (made == NULL) {
        moose__fitter_free(fitter);
        return status == MOOSE_OK ? FAIL_MEMORY() : status;
    }
    made->fitter = *fitter;

    made->chunk = moose__take_gathered(fitter, &made->arena);
    if (made->arena.failed) {
        moose_stream_free(made);
        return FAIL_MEMORY();
    }
    *stream = made;
    return MOOSE_OK;
}

moose_status moose_stream_new(size_t predictors, const moose_options *options,
                              moose_stream **stream)
{
    CLEAR_OUTPUT(stream);
    TRY(moose__check_matrix(&(moose_matrix){.cols = predictors}, "the stream"));
    struct fitter fitter;
    const moose_status status =
        moose__fitter_init(&fitter, predictors, moose__options_or_defaults(options));
    fitter.streamed = fitter.fingerprint = true;
    return moose__adopt_fitter(status, &fitter, stream);
}

void moose_stream_free(moose_stream *stream)
{
    if (stream != NULL) {
        moose__fitter_free(&stream->fitter);
        moose__arena_free(&stream->arena);
    }
}

static moose_status check_unfinished(const moose_stream *stream)
{
    REQUIRE(stream);
    if (stream->fitter.stage == STAGE_DONE) {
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

moose_status moose_stream_feed(moose_stream *stream, const moose_matrix *x, const moose_vector *y,
                               const moose_vector *weights, const moose_options *options)
{
    struct sample sample;
    TRY(check_unfinished(stream));
    TRY(check_chunk(stream, x, y, weights, &sample));
    moose__clear_gathered(&stream->fitter, &stream->chunk);
    TRY(moose__gather(moose__job(options), &stream->fitter, &sample, &stream->chunk));
    moose__merge_gathered(&stream->fitter, &stream->chunk, &stream->fitter.pass);
    return MOOSE_OK;
}

static moose_status check_same_rows(const struct fitter *fitter)
{
    const struct tally *first = &fitter->tally;
    const struct tally *latest = &fitter->pass.tally;
    if (fitter->stage != STAGE_MOMENTS && latest->counted != first->counted) {
        return FAIL(MOOSE_ERROR_MISMATCH,
                    "pass %zu was fed %" PRIu64 " rows of positive weight, but the first was fed "
                    "%" PRIu64,
                    fitter->passes + 1, latest->counted, first->counted);
    }
    if (fitter->stage != STAGE_MOMENTS && latest->fingerprint != first->fingerprint) {
        return FAIL(MOOSE_ERROR_MISMATCH, "pass %zu was fed other values than the first",
                    fitter->passes + 1);
    }
    return MOOSE_OK;
}

moose_status moose_stream_end_pass(moose_stream *stream)
{
    TRY(check_unfinished(stream));
    TRY(check_same_rows(&stream->fitter));
    /* A fitter that fails to advance is spoilt, so a copy goes ahead. */
    struct fitter next;
    moose_status status = moose__copy_fitter(&stream->fitter, &next);
    if (status == MOOSE_OK) {
        status = moose__advance(moose__job(NULL), &next);
    }
    moose__fitter_free(status == MOOSE_OK ? &stream->fitter : &next);
    if (status == MOOSE_OK) {
        stream->fitter = next;
    }
    return status;
}

moose_status moose_stream_restart_pass(moose_stream *stream)
{
    TRY(check_unfinished(stream));
    moose__clear_gathered(&stream->fitter, &stream->fitter.pass);
    return MOOSE_OK;
}

size_t moose_stream_predictors(const moose_stream *stream)
{
    return stream ? stream->fitter.moments.layout.predictors : 0;
}

size_t moose_stream_passes(const moose_stream *stream)
{
    return stream ? stream->fitter.passes : 0;
}

uint64_t moose_stream_rows(const moose_stream *stream)
{
    return stream ? stream->fitter.pass.tally.rows : 0;
}

const moose_fit *moose_stream_fit(const moose_stream *stream)
{
    return stream && stream->fitter.stage == STAGE_DONE ? stream->fitter.fit : NULL;
}

bool moose_stream_has_residuals(const moose_stream *stream)
{
    return stream && stream->fitter.stage >= STAGE_RESIDUALS;
}

struct measuring {
    const moose_fit *fit;
    double *leverage, *residuals;
};

static moose_status measure_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct measuring *m = context;
    while (moose__read(reader, &m->fit->model.basis.frame)) {
        const size_t rows = reader->values.rows;
        const struct row_results results = moose__panel_results(reader, NULL);
        moose__measure_rows(m->fit, reader, &results);
        for (size_t i = 0; i < rows; i++) {
            if (reader->weight[i] > 0 && !isfinite(results.residuals[i] + results.leverage[i])) {
                return moose__refuse_block(reader);
            }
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
    const struct basis *basis = &stream->fitter.fit->model.basis;
    struct sweep sweep = whitening_sweep(basis, &sample);
    sweep.spare_columns = ROW_COLUMNS;
    sweep.context = &(struct measuring){stream->fitter.fit, leverage, residuals};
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
        !same_bits(&a->penalty.root, &b->penalty.root)) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the streams differ in predictors, intercept or penalty");
    }
    if (a->passes != b->passes || a->stage != b->stage) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the streams are in different passes: %zu and %zu",
                    a->passes + 1, b->passes + 1);
    }
    if (a->tally.fingerprint != b->tally.fingerprint ||
        !same_bits(&first->basis.map, &second->basis.map) ||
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
    TRY(check_mergeable(&stream->fitter, &other->fitter));
    moose__merge_gathered(&stream->fitter, &other->fitter.pass, &stream->fitter.pass);
    return MOOSE_OK;
}
