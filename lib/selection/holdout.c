/* Rows are read without y, and predictions are summed from the first column on, so that neither a
 * wild outcome nor a wild value in a later column can round a prediction away. */
#include "selection/holdout.h"

#include "kernels/vectorised.h"

#include <float.h>
#include <string.h>

enum {
    OUTCOME, /* in the frame, as the predictions are */
    PREDICTION,
    REACH,
    ERROR,
    WEIGHT,
    SPARE_COLUMNS
};

struct holding {
    const struct chain *chain;
    const struct sample *sample;
    struct units units;
    struct held_out_rows rows;
    struct mean_error *means;
};

moose_status moose__unscale(double value, double scale, double *out)
{
    *out = value / scale / scale;
    if (isinf(*out) || (value != 0 && fabs(*out) < DBL_MIN)) {
        return FAIL(MOOSE_ERROR_RANGE, "a squared error is beyond a double; rescale y");
    }
    return MOOSE_OK;
}

moose_status moose__summarise(const struct mean_error *mean_error, struct units units, double *mse,
                              double *standard_error)
{
    if (mse != NULL) {
        TRY(moose__unscale(mean_error->mean, units.outcome, mse));
    }
    if (standard_error != NULL) {
        const double variance = mean_error->count > 1 ? mean_error->squares / mean_error->weight /
                                                            (mean_error->count - 1)
                                                      : NAN;
        TRY(moose__unscale(sqrt(variance), units.outcome, standard_error));
    }
    return MOOSE_OK;
}

struct scoring {
    const struct panel *spare;
    const double *root;
    double length, conversion;
    struct mean_error mean_error;
    bool overflowed;
};

VECTORISED(score_rows, struct scoring *, scoring)
{
    const size_t rows = padded(scoring->spare->rows);
    const double *outcome = column(scoring->spare, OUTCOME);
    const double *prediction = column(scoring->spare, PREDICTION);
    const double *reach = column(scoring->spare, REACH);
    const double *weight = column(scoring->spare, WEIGHT);
    const double *root = scoring->root;
    double *error = column(scoring->spare, ERROR);
    const double length = scoring->length;
    const double conversion = scoring->conversion;
    double sum = 0;
    double missing = 0;
#pragma omp simd reduction(+ : sum, missing)
    for (size_t i = 0; i < rows; i++) {
        const double residual = (outcome[i] - prediction[i]) * root[i] * conversion;
        error[i] = root[i] > 0 ? residual * residual : 0;
        sum += error[i];
        missing += ((root[i] > 0) & (reach[i] < length)) ? 1 : 0;
    }
    const double mean = sum / scoring->mean_error.weight;
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (size_t i = 0; i < rows; i++) {
        const double gap = error[i] - weight[i] * mean;
        squares += weight[i] > 0 ? gap / weight[i] * gap : 0;
    }
    scoring->overflowed |= !isfinite(squares);
    scoring->mean_error.mean = missing > 0 ? NAN : mean;
    scoring->mean_error.squares = missing > 0 ? NAN : squares;
}

static size_t row_at(const struct reader *reader, size_t i)
{
    return sample_row(&reader->sample, reader->first + i);
}

/* Returns a mean_error with the rows' count and weight. */
static struct mean_error load_outcomes(const struct holding *holding, const struct reader *reader)
{
    const double centre = outcome_centre(holding->chain->model);
    const double scale = 1 / holding->chain->outcome.unit;
    struct mean_error mean_error = {0};
    for (size_t i = 0; i < padded(reader->values.rows); i++) {
        const double root = reader->root[i];
        const double weight = reader->weight[i] * holding->units.root * holding->units.root;
        const double y = root > 0 ? vector_at(holding->sample->y, row_at(reader, i)) : centre;
        column(&reader->spare, OUTCOME)[i] = (y - centre) * scale;
        column(&reader->spare, PREDICTION)[i] = 0;
        column(&reader->spare, WEIGHT)[i] = weight;
        mean_error.count += root > 0;
        mean_error.weight += weight;
    }
    return mean_error;
}

static void store_rows(const struct holding *holding, const struct reader *reader)
{
    const struct chain *chain = holding->chain;
    const double centre = outcome_centre(chain->model);
    for (size_t i = 0; i < reader->values.rows; i++) {
        const size_t row = row_at(reader, i);
        const double offset = column(&reader->spare, REACH)[i] < (double)chain->basis.layout.size
                                  ? NAN
                                  : column(&reader->spare, PREDICTION)[i] * chain->outcome.unit;
        holding->rows.predictions[row] = centre + offset;
        holding->rows.residuals[row] = vector_at(holding->sample->y, row) - centre - offset;
    }
}

static bool score_panel(const struct holding *holding, const struct reader *reader,
                        struct mean_error *means)
{
    const struct chain *chain = holding->chain;
    const struct panel z = moose__whiten_chain(chain, reader);
    double *prediction = column(&reader->spare, PREDICTION);
    struct scoring scoring = {.spare = &reader->spare,
                              .root = reader->root,
                              .conversion = holding->units.outcome * holding->units.root *
                                            chain->outcome.unit,
                              .mean_error = load_outcomes(holding, reader)};
    scoring.overflowed = !moose__find_reach(
        chain, &z, reader->weight, column(&reader->spare, ERROR), column(&reader->spare, REACH));
    if (scoring.mean_error.count == 0) {
        return true;
    }
    for (size_t model = 0, done = 0; model < chain->outline.models; model++) {
        const size_t length = chain->outline.lengths[model];
        if (length == chain->basis.layout.size) {
            for (size_t i = 0; i < padded(z.rows); i++) {
                prediction[i] = -column(&z, chain->basis.layout.outcome)[i];
            }
        } else {
            const struct panel added = columns(&z, done, length - done);
            moose__kernels()->add_combination(&added, chain->effects + done, prediction);
        }
        done = length;
        scoring.length = (double)length;
        score_rows(&scoring);
        merge_mean_error(&means[model], &scoring.mean_error);
    }
    for (size_t i = 0; holding->rows.reach != NULL && i < z.rows; i++) {
        holding->rows.reach[row_at(reader, i)] = column(&reader->spare, REACH)[i];
    }
    if (holding->rows.predictions != NULL) {
        store_rows(holding, reader);
    }
    return !scoring.overflowed;
}

static moose_status score_block(void *context, struct reader *reader, void *sums)
{
    const struct holding *holding = context;
    while (read_for_chain(holding->chain, reader)) {
        if (!score_panel(holding, reader, sums)) {
            reader->sample = *holding->sample;
            return moose__refuse_block(reader);
        }
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *sums)
{
    const struct holding *holding = context;
    merge_mean_errors(holding->means, sums, holding->chain->outline.models);
}

moose_status moose__hold_out(struct job job, const struct chain *chain, const struct sample *sample,
                             struct units units, struct held_out_rows rows,
                             struct mean_error *means)
{
    struct sample predictors = *sample;
    predictors.y = NULL;
    struct sweep sweep = moose__chain_sweep(chain, &predictors, SPARE_COLUMNS);
    sweep.sums_bytes = chain->outline.models * sizeof *means;
    sweep.context = &(struct holding){chain, sample, units, rows, means};
    sweep.work = score_block;
    sweep.merge = merge_block;
    return moose__sweep(job, &sweep);
}
