#include "assessment/monitor.h"

#include "assessment/adaptive/learner.h"
#include "assessment/projection.h"
#include "assessment/saving.h"
#include "assessment/table_rows.h"
#include "base/files.h"
#include "base/names.h"

#include <string.h>

static moose_status copy_predictions(const struct sample *sample, const moose_vector *predictions,
                                     double *copy)
{
    TRY(moose__check_vector(predictions, "predictions"));
    if (predictions->size != sample->count) {
        return FAIL(MOOSE_ERROR_SHAPE, "predictions has %zu rows but x has %zu", predictions->size,
                    sample->count);
    }
    for (size_t i = 0; i < sample->count; i++) {
        copy[i] = vector_at(predictions, i);
        if (!isfinite(copy[i]) && weight_at(sample->weights, i) > 0) {
            return FAIL(MOOSE_ERROR_VALUE, "predictions[%zu] is %s", i,
                        isnan(copy[i]) ? "NaN" : "infinite");
        }
    }
    return MOOSE_OK;
}

enum {
    SPARE_ZEROS,
    SPARE_ONES,
    SPARE_NOISE,
    SPARE_DEVIATION,
    SPARE_COLUMNS
};

struct totalling {
    const struct honest_rows *rows;
    double unit;
    struct row_totals *totals;
};

static moose_status total_block(void *context, struct reader *reader, void *sums)
{
    const struct totalling *totalling = context;
    double *zeros = column(&reader->spare, SPARE_ZEROS);
    double *ones = column(&reader->spare, SPARE_ONES);
    start_sums(sums);
    while (moose__read(reader, NULL)) {
        double *residuals = totalling->rows->residuals + reader->first;
        double *predictions = totalling->rows->predictions + reader->first;
        const double *y = column(&reader->values, reader->sweep->layout->outcome);
        for (size_t i = 0; i < padded(reader->values.rows); i++) {
            residuals[i] = y[i] - predictions[i];
            ones[i] = 1;
        }
        moose__add_row_totals(
            &(struct assessed_rows){
                reader, {predictions, residuals, zeros, residuals}, zeros, ones},
            &(struct noise_rule){.unit = totalling->unit}, column(&reader->spare, SPARE_NOISE),
            column(&reader->spare, SPARE_DEVIATION), sums);
    }
    return MOOSE_OK;
}

static void merge_totals(void *context, const void *sums)
{
    merge_sums(sums, sizeof(struct row_totals) / sizeof(double),
               ((struct totalling *)context)->totals);
}

/* Fills the residuals too. */
static moose_status summarise(struct job job, const struct honest_rows *rows,
                              struct summary *summary)
{
    double rounding = 0;
    TRY(moose__summarise_outcome(&rows->sample, summary, &rounding));
    _Alignas(ALIGNMENT) struct row_totals totals = {0};
    moose_matrix none;
    const struct sample outcomes = without_predictors(rows->sample, &none);
    const struct layout layout = layout_of(0, true);
    TRY(moose__sweep(job,
                     &(struct sweep){.sample = &outcomes,
                                     .layout = &layout,
                                     .spare_columns = SPARE_COLUMNS,
                                     .sums_bytes = sizeof totals,
                                     .context = &(struct totalling){rows, summary->unit, &totals},
                                     .work = total_block,
                                     .merge = merge_totals}));
    if (!isfinite(totals.noise_squares)) {
        return FAIL(MOOSE_ERROR_RANGE,
                    "the errors exceed the spread of y by more than a double can hold");
    }
    return moose__finish_summary(summary, &totals, rounding);
}

/* Weights would say that the variance is not a probability's. */
static bool predicts_probabilities(const struct honest_rows *rows)
{
    const moose_vector *weights = rows->sample.weights;
    double shared = 0;
    for (size_t i = 0; i < rows->sample.count; i++) {
        const double y = vector_at(rows->sample.y, i);
        const double weight = weight_at(weights, i);
        shared = shared > 0 ? shared : weight;
        if (weight > 0 &&
            (weight != shared || y * (1 - y) != 0 || fabs(rows->predictions[i] - 0.5) > 0.5)) {
            return false;
        }
    }
    return true;
}

static moose_status start_monitor(size_t predictors, struct arena *owner, moose_monitor **monitor)
{
    *monitor = NEW(owner, moose_monitor);
    TRY(moose__arena_status(owner));
    (*monitor)->predictors = predictors;
    (*monitor)->bounds = TAKE(&(*monitor)->arena, struct range, predictors);
    return moose__arena_status(&(*monitor)->arena);
}

moose_status moose_monitor_new(const moose_matrix *x, const moose_vector *y,
                               const moose_vector *predictions, const moose_vector *weights,
                               const moose_options *options, moose_monitor **monitor)
{
    CLEAR_OUTPUT(monitor);
    const struct job job = moose__job(options);
    struct honest_rows rows = {0};
    TRY(moose__training_sample(x, y, weights, &rows.sample));
    SCRATCH(scratch);
    moose_monitor *made = NULL;
    moose__take_row_arrays(scratch, x->rows, 2, (double **[]){&rows.predictions, &rows.residuals});
    TRY(start_monitor(x->cols, scratch, &made));
    TRY(moose__take_encoding(job.options, x->cols, &made->arena, &made->encoding));
    TRY(moose__take_names(job.options, x->cols, &made->arena, &made->names));
    TRY(copy_predictions(&rows.sample, predictions, rows.predictions));
    TRY(summarise(moose__job_part(job, 0, 0.05), &rows, &made->summary));
    TRY(moose__find_bounds(moose__job_part(job, 0.05, 0.1), &rows.sample, made->bounds));
    const struct learned_model model = unknown_model(&made->summary, x->cols);
    const moose_status status =
        moose__learn(moose__job_part(job, 0.1, 1), &model, rows, &made->arena, &made->adaptive);
    /* The survey counts columns from the start of its slice. */
    TRY(status == MOOSE_ERROR_VALUE ? moose__check_values(&rows.sample, 0, x->rows) : MOOSE_OK);
    TRY(status);
    made->adaptive->probability_unit =
        !is_noiseless(&made->summary) && predicts_probabilities(&rows) ? made->summary.unit : 0;
    *monitor = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_monitor_free(moose_monitor *monitor)
{
    free_handle(monitor);
}

const char *const *moose_monitor_names(const moose_monitor *monitor)
{
    return monitor ? monitor->names : NULL;
}

const moose_encoding *moose_monitor_encoding(const moose_monitor *monitor)
{
    return monitor ? monitor->encoding : NULL;
}

static moose_status project(struct job job, const moose_monitor *monitor, struct sample sample,
                            const moose_vector *predictions, const struct unknowns *unknowns,
                            moose_projection **projection)
{
    struct default_weights room;
    weigh_by_default(&monitor->summary, &sample, &room);
    SCRATCH(scratch);
    moose_projection *made = NULL;
    TRY(moose__projection_new(&monitor->summary, MOOSE_ESTIMATOR_ADAPTIVE, 0, sample.count, scratch,
                              &made));
    TRY(copy_predictions(&sample, predictions, made->arrays.predictions));
    memset(made->arrays.leverage, 0, sample.count * sizeof(double));
    memset(made->arrays.noise, 0, sample.count * sizeof(double));
    memset(made->arrays.estimation, 0, sample.count * sizeof(double));
    struct estimating estimating =
        estimating_for(&monitor->summary, NULL, monitor->adaptive, MOOSE_ESTIMATOR_ADAPTIVE);
    estimating.unknowns = unknowns;
    TRY(moose__project_arrays(job, &sample, &estimating, monitor->bounds, made));
    *projection = moose__release(scratch, made);
    return MOOSE_OK;
}

moose_status moose_monitor_project(const moose_monitor *monitor, const moose_matrix *x,
                                   const moose_vector *predictions, const moose_vector *weights,
                                   const moose_options *options, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    REQUIRE(monitor);
    struct sample sample;
    TRY(moose__test_sample(x, weights, monitor->predictors, &sample));
    return project(moose__job(options), monitor, sample, predictions, NULL, projection);
}

moose_status moose_monitor_project_table(const moose_monitor *monitor, const moose_table *table,
                                         const moose_options *options,
                                         moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    REQUIRE(monitor);
    if (monitor->encoding == NULL) {
        return FAIL(MOOSE_ERROR_STATE, "the monitor was given no encoding, so it takes no table");
    }
    const struct job job = moose__job(options);
    SMALL_SCRATCH(scratch);
    struct table_rows rows;
    TRY(moose__start_table_rows(job, monitor->encoding, table, &monitor->summary, scratch, &rows));
    const moose_column *given = rows.matched.table.predictions;
    if (given == NULL) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the table has no column of predictions");
    }
    TRY(moose__read_table_rows(moose__job_part(job, 0, 0.3), &monitor->summary, scratch, &rows));
    const moose_vector predictions = {given->numbers + (ptrdiff_t)table->first * given->stride,
                                      table->rows, given->stride};
    return project(moose__job_part(job, 0.3, 1), monitor, rows.sample, &predictions, &rows.unknowns,
                   projection);
}

static moose_status transfer_monitor(struct archive *archive, moose_monitor *monitor)
{
    moose__transfer_doubles(archive, monitor->bounds, 2 * monitor->predictors);
    moose__transfer_summary(archive, &monitor->summary);
    TRY(moose__transfer_adaptive(archive, monitor->predictors, &monitor->arena,
                                 &monitor->adaptive));
    archive->invalid |= monitor->adaptive == NULL;
    TRY(moose__transfer_names(archive, &monitor->names, monitor->predictors, &monitor->arena));
    return moose__transfer_encoding(archive, monitor->predictors, &monitor->arena,
                                    &monitor->encoding);
}

static moose_status write_monitor(struct archive *archive, void *monitor)
{
    moose__section(archive, "MONITOR");
    moose__transfer_count(archive, ((const moose_monitor *)monitor)->predictors, 2);
    return transfer_monitor(archive, monitor);
}

static moose_status read_monitor(struct archive *archive, struct arena *owner, void **handle)
{
    moose_monitor *made = NULL;
    moose__section(archive, "MONITOR");
    const size_t predictors = moose__transfer_count(archive, 0, 2);
    TRY(moose__expect_words(archive, 0));
    TRY(start_monitor(predictors, owner, &made));
    *handle = made;
    return transfer_monitor(archive, made);
}

const struct format moose__monitor_format = {ARCHIVE_MONITOR, write_monitor, read_monitor};

moose_status moose_monitor_save(const moose_monitor *monitor, void *buffer, size_t capacity,
                                size_t *size)
{
    REQUIRE(monitor);
    return moose__save(&moose__monitor_format, monitor, buffer, capacity, size);
}

moose_status moose_monitor_load(const void *buffer, size_t size, moose_monitor **monitor)
{
    CLEAR_OUTPUT(monitor);
    return moose__load(&moose__monitor_format, buffer, size, monitor);
}

moose_status moose_monitor_save_file(const moose_monitor *monitor, const char *path)
{
    REQUIRE(monitor);
    return moose__save_file(&moose__monitor_format, monitor, path);
}

moose_status moose_monitor_load_file(const char *path, moose_monitor **monitor)
{
    CLEAR_OUTPUT(monitor);
    return moose__load_file(&moose__monitor_format, path, monitor);
}
