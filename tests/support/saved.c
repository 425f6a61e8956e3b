#include "support/saved.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 3,
    MOST_COLUMNS = 256
};

static const double NUMBERS[MOST_COLUMNS + ROWS] = {1, -2, 0.5, 3, 7, 0, 1e3};

void put_word(uint8_t *bytes, size_t index, uint64_t word)
{
    for (size_t i = 0; i < 8; i++) {
        bytes[8 * index + i] = (uint8_t)(word >> (8 * i));
    }
}

/* CRC-32 a bit at a time, as its standard defines it. */
void reseal(uint8_t *bytes, size_t size)
{
    put_word(bytes, 2, size);
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * (size - 8); bit++) {
        const uint32_t feedback = (crc ^ (uint32_t)(bytes[bit / 8] >> (bit % 8))) & 1;
        crc = (crc >> 1) ^ (feedback ? UINT32_C(0xEDB88320) : 0);
    }
    put_word(bytes + size - 8, 0, ~crc);
}

static void use_projection(const moose_projection *projection)
{
    double ends[2 * ROWS];
    moose_projection *merged = NULL;
    (void)moose_projection_mse_interval(projection, 0.9, ends, ends + 1);
    (void)moose_projection_intervals(projection, MOOSE_INTERVAL_PREDICTION, 0.9, ends, ends + ROWS,
                                     ROWS);
    (void)moose_projection_merge(projection, projection, &merged);
    (void)moose_projection_flags(merged);
    (void)moose_projection_observations(merged);
    (void)moose_projection_negative_rows(merged);
    moose_projection_free(merged);
}

/* Any status will do, since the numbers may be nonsense; the sanitizers are the judge. */
static void use_model(const moose_model *model)
{
    const size_t k = moose_model_size(model);
    const moose_matrix x = {NUMBERS, ROWS, moose_model_predictors(model), 1, 1};
    double *out =
        k <= MOST_COLUMNS ? malloc((k * k + 2 * k + (size_t)ROWS * ROWS) * sizeof *out) : NULL;
    if (out == NULL) {
        return;
    }
    (void)moose_model_observations(model);
    (void)moose_model_covariance(model, out, k * k);
    (void)moose_model_t_tests(model, out, out + k, k);
    (void)moose_model_intervals(model, 0.95, out, out + k, k);
    (void)moose_model_predict(model, &x, NULL, out, ROWS);
    (void)moose_model_hat(model, &x, &x, NULL, NULL, out, (size_t)ROWS * ROWS);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        moose_projection *projection = NULL;
        moose_scorer *scorer = NULL;
        (void)moose_projection_new(model, &x, NULL, e, NULL, &projection);
        use_projection(projection);
        (void)moose_scorer_new(model, e, &scorer);
        (void)moose_scorer_score(scorer, &(moose_vector){NUMBERS, x.cols, 1}, 1, out, out + 1);
        moose_scorer_free(scorer);
        moose_projection_free(projection);
    }
    free(out);
}

/* `predictors` is the first field after the header. Ending a pass comes first, since the fuzzer
 * cannot guess the rows that a later pass must be fed. */
static void use_stream(moose_stream *stream, size_t predictors)
{
    const moose_matrix x = {NUMBERS, predictors <= MOST_COLUMNS ? ROWS : 0, predictors, 1, 1};
    const moose_vector y = {NUMBERS + 2, x.rows, 1};
    double out[2 * ROWS];
    for (int pass = 0; pass < 4; pass++) {
        (void)moose_stream_end_pass(stream);
        (void)moose_stream_feed(stream, &x, &y, NULL, NULL);
        (void)moose_stream_residuals(stream, &x, &y, NULL, NULL, out, out + ROWS, x.rows);
    }
    (void)moose_fit_f_p_value(moose_stream_fit(stream));
    use_model(moose_fit_model(moose_stream_fit(stream)));
}

moose_status load_and_use(enum saved_kind kind, const uint8_t *bytes, size_t size)
{
    moose_model *model = NULL;
    moose_stream *stream = NULL;
    moose_projection *projection = NULL;
    const moose_status status = kind == SAVED_MODEL ? moose_model_load(bytes, size, &model)
                                : kind == SAVED_STREAM
                                    ? moose_stream_load(bytes, size, &stream)
                                    : moose_projection_load(bytes, size, &projection);
    if (status != MOOSE_OK) {
        return status;
    }
    uint8_t *again = malloc(size);
    size_t written = 0;
    const moose_status saved = model    ? moose_model_save(model, again, size, &written)
                               : stream ? moose_stream_save(stream, again, size, &written)
                                        : moose_projection_save(projection, again, size, &written);
    if (again == NULL || saved != MOOSE_OK || written != size || memcmp(again, bytes, size) != 0) {
        abort();
    }
    free(again);
    use_model(model);
    use_stream(stream, bytes[24] + 256U * bytes[25]);
    use_projection(projection);
    moose_model_free(model);
    moose_stream_free(stream);
    moose_projection_free(projection);
    return MOOSE_OK;
}
