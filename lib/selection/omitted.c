#include "selection/omitted.h"

#include "assessment/projection.h"
#include "kernels/vectorised.h"

enum {
    PREDICTION, /* these two are running sums over the columns of z */
    SQUARES,
    REACH,
    GAP, /* squared */
    ESTIMATION,
    SPARE_COLUMNS
};

/* For one model, weighted, over the rows that it can predict. */
struct sums {
    double gaps, estimation, saved; /* the last is what the fullest model's estimation exceeds */
    double missing;
};

struct pass {
    const struct omitted *omitted;
    const struct chain *chain;
    size_t first; /* the chain's first candidate */
    struct sums *sums;
    bool summed;
};

struct step {
    const struct pass *pass;
    const struct reader *reader;
    struct panel z;
    size_t from, length;
    struct sums *sums;
};

VECTORISED(add_model, const struct step *, step)
{
    const struct chain *chain = step->pass->chain;
    const struct panel *spare = &step->reader->spare;
    const size_t rows = padded(step->z.rows);
    double *prediction = column(spare, PREDICTION);
    double *squares = column(spare, SQUARES);
    const struct panel added = columns(&step->z, step->from, step->length - step->from);
    moose__kernels()->add_combination(&added, chain->effects + step->from, prediction);
    add_leverage(chain, &step->z, step->from, step->length, squares);
    const struct projected_rows *fullest = &step->pass->omitted->fullest->arrays;
    const double *full_prediction = fullest->predictions + step->reader->first;
    const double *full_leverage = fullest->leverage + step->reader->first;
    const double *full_estimation = fullest->estimation + step->reader->first;
    const double biased = fullest->bias != NULL;
    const double *full_bias =
        fullest->bias ? fullest->bias + step->reader->first : step->reader->weight;
    const double centre = outcome_centre(chain->model);
    const double unit = chain->model->outcome.unit;
    const double length = (double)step->length;
    const double *weight = step->reader->weight;
    const double *reach = column(spare, REACH);
    double *gap = column(spare, GAP);
    double *own = column(spare, ESTIMATION);
    double gaps = 0, estimation = 0, saved = 0, missing = 0;
#pragma omp simd reduction(+ : gaps, estimation, saved, missing)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const bool used = (w > 0) & (reach[i] >= length);
        const double bias = biased * full_bias[i];
        const double variance = full_estimation[i] - bias * bias;
        const double difference = prediction[i] * unit - (full_prediction[i] - centre) - bias;
        const double share = w * squares[i] / full_leverage[i];
        gap[i] = difference * difference;
        own[i] = variance * (full_leverage[i] > 0 ? share : 0);
        gaps += used ? w * gap[i] : 0;
        estimation += used ? w * own[i] : 0;
        saved += used ? w * (variance - own[i]) : 0;
        missing += ((w > 0) & !used) ? 1 : 0;
    }
    step->sums->gaps += gaps;
    step->sums->estimation += estimation;
    step->sums->saved += saved;
    step->sums->missing += missing;
}

/* It is cut off at 0 for the sample as a whole, since doing so for each row would inflate it. */
static double squared_bias(const struct sums *sums)
{
    return at_least(sums->gaps - at_least(sums->saved, 0), 0);
}

static void store_rows(const struct step *step, size_t model)
{
    const struct pass *pass = step->pass;
    const struct omitted *out = pass->omitted;
    const struct reader *reader = step->reader;
    const moose_model *full = pass->chain->model;
    const struct sums *sums = &pass->sums[model];
    const double real = sums->gaps > 0 ? squared_bias(sums) / sums->gaps : 0;
    const size_t at = (pass->first + model) * reader->sample.count + reader->first;
    for (size_t i = 0; i < step->z.rows; i++) {
        const double defined = column(&reader->spare, REACH)[i] >= (double)step->length ? 1 : NAN;
        if (out->predictions != NULL) {
            const double offset = column(&reader->spare, PREDICTION)[i] * full->outcome.unit;
            out->predictions[at + i] =
                isfinite(offset) ? outcome_centre(full) + defined * offset : NAN;
        }
        if (out->leverage != NULL) {
            const double w = reader->weight[i];
            out->leverage[at + i] = w > 0 ? defined * w * column(&reader->spare, SQUARES)[i] : 0;
        }
        if (out->errors != NULL) {
            out->errors[at + i] = defined * out->fullest->arrays.noise[reader->first + i] +
                                  column(&reader->spare, ESTIMATION)[i] +
                                  real * column(&reader->spare, GAP)[i];
        }
    }
}

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct pass *pass = context;
    const struct chain *chain = pass->chain;
    while (read_for_chain(chain, reader)) {
        struct step step = {
            .pass = pass, .reader = reader, .z = moose__whiten_chain(chain, reader)};
        const struct panel running = columns(&reader->spare, PREDICTION, 2);
        moose__clear_panel(&running);
        if (!moose__find_reach(chain, &step.z, reader->weight, column(&reader->spare, GAP),
                               column(&reader->spare, REACH))) {
            return moose__refuse_block(reader);
        }
        for (size_t model = 0; model < chain->outline.models; model++, step.from = step.length) {
            step.length = chain->outline.lengths[model];
            step.sums = (struct sums *)sums + model;
            add_model(&step);
            if (pass->summed) {
                store_rows(&step, model);
            }
        }
    }
    return MOOSE_OK;
}

moose_status moose__count_omitted(struct visit *visit, void *context)
{
    const struct omitted *omitted = context;
    const struct chain *chain = &visit->chain;
    const size_t bytes = round_up(chain->outline.models * sizeof(struct sums), ALIGNMENT);
    struct pass pass = {omitted, chain, visit->first, moose__take_zeroed(visit->scratch, 1, bytes),
                        false};
    TRY(moose__arena_status(visit->scratch));
    struct sweep sweep = moose__chain_sweep(chain, omitted->test, SPARE_COLUMNS);
    sweep.sums_bytes = bytes;
    sweep.context = &pass;
    sweep.work = add_block;
    sweep.total = (double *)pass.sums;
    TRY(moose__name_error("test", moose__sweep(moose__job_part(visit->job, 0, 0.5), &sweep)));

    const struct projection_totals *fullest = omitted->fullest->totals;
    for (size_t model = 0; model < chain->outline.models; model++) {
        const struct sums *sums = &pass.sums[model];
        const double sum = fullest->noise + sums->estimation + squared_bias(sums);
        if (isinf(sum)) {
            return FAIL(MOOSE_ERROR_RANGE, "the test rows' projected error is beyond a double");
        }
        if (omitted->mse != NULL) {
            omitted->mse[visit->first + model] =
                sums->missing > 0 ? NAN : sum / fullest->total_weight;
        }
    }
    pass.summed = true;
    sweep.total = NULL;
    return omitted->mse ? MOOSE_OK : moose__sweep(moose__job_part(visit->job, 0.5, 1), &sweep);
}
