#include "scoring.h"

#include "fail.h"
#include "output_file.h"
#include "row_output.h"
#include "text.h"

#include <math.h>
#include <string.h>

moose_estimator chosen_estimator(const struct settings *settings, const struct learned *learned)
{
    if (learned->monitor && settings->estimator &&
        settings->estimator != MOOSE_ESTIMATOR_ADAPTIVE) {
        fail(EXIT_USAGE, "a monitor has only the adaptive estimator");
    }
    if (settings->estimator != 0) {
        return settings->estimator;
    }
    return learned->model ? moose_model_estimator(learned->model) : MOOSE_ESTIMATOR_ADAPTIVE;
}

/* A group's label is its place among these, where new groups follow the model's. */
static void name_groups(struct dictionary *names, const moose_model *model)
{
    for (size_t g = 0; g < moose_model_groups(model); g++) {
        char number[sizeof "18446744073709551615"];
        (void)snprintf(number, sizeof number, "%ju", (uintmax_t)moose_model_group_labels(model)[g]);
        const char *const *texts = moose_model_group_names(model);
        (void)dictionary_add(names, texts ? texts[g] : number);
    }
}

struct scoring scoring_begin(const struct settings *settings, const struct learned *learned,
                             struct batch *batch)
{
    const size_t columns = moose_encoding_columns(learned->encoding);
    struct scoring scoring = {.settings = settings,
                              .learned = learned,
                              .batch = batch,
                              .missing = allocate(columns, sizeof(size_t)),
                              .unseen = allocate(columns, sizeof(size_t))};
    if (batch->groups != NULL) {
        name_groups(&scoring.group_names, learned->model);
    }
    if (settings->output != NULL) {
        scoring.output = output_open(settings->output);
        write_row_header(scoring.output, batch);
    }
    return scoring;
}

/* For the caller to free, or NULL. */
static size_t *group_labels(struct scoring *scoring, size_t rows)
{
    const struct column *column = scoring->batch->groups;
    const moose_model *model = scoring->learned->model;
    size_t *labels = column ? allocate(rows, sizeof *labels) : NULL;
    for (size_t i = 0; column != NULL && i < rows; i++) {
        const size_t place =
            (size_t)dictionary_add(&scoring->group_names, column->levels.texts[column->codes[i]]);
        labels[i] = place < moose_model_groups(model)
                        ? (size_t)moose_model_group_labels(model)[place]
                        : SIZE_MAX - place;
    }
    return labels;
}

static moose_status project_numbers(const struct scoring *scoring, const struct sheet *sheet,
                                    const size_t *groups, moose_estimator estimator,
                                    moose_projection **projection)
{
    const struct learned *learned = scoring->learned;
    size_t cols = 0;
    while (cols < sheet->count && sheet->columns[cols].kind == MOOSE_KIND_NUMBERS) {
        cols++;
    }
    double *cells = allocate(sheet->rows, cols * sizeof *cells);
    for (size_t j = 0; j < cols; j++) {
        memcpy(cells + j * sheet->rows, sheet->columns[j].numbers, sheet->rows * sizeof *cells);
    }
    const moose_matrix x = {cells, sheet->rows, cols, 1, (ptrdiff_t)sheet->rows};
    moose_vector views[2];
    const moose_vector *weights = sheet_vector(sheet, MOOSE_KIND_WEIGHTS, &views[0]);
    const moose_vector *predictions = sheet_vector(sheet, MOOSE_KIND_PREDICTIONS, &views[1]);
    const moose_status status =
        learned->monitor
            ? moose_monitor_project(learned->monitor, &x, predictions, weights, NULL, projection)
            : moose_projection_new_grouped(learned->model, &x, weights, groups, sheet->rows,
                                           estimator, NULL, projection);
    free(cells);
    return status;
}

static moose_projection *project_run(struct scoring *scoring, struct sheet *sheet)
{
    const struct learned *learned = scoring->learned;
    const moose_estimator estimator = chosen_estimator(scoring->settings, learned);
    const moose_table table = sheet_table(sheet);
    /* Those of a fit would report each run's progress as the whole. */
    const moose_options *options = scoring->settings->saved ? learned->options : NULL;
    size_t *groups = group_labels(scoring, sheet->rows);
    moose_projection *projection = NULL;
    moose_status status = MOOSE_OK;
    if (!takes_tables(learned)) {
        status = project_numbers(scoring, sheet, groups, estimator, &projection);
    } else if (learned->monitor != NULL) {
        status = moose_monitor_project_table(learned->monitor, &table, options, &projection);
    } else {
        status = moose_model_project_table(learned->model, &table, groups, estimator, options,
                                           &projection);
    }
    if (status != MOOSE_OK && sheet->rows_before > 0) {
        complain("below, row 0 is row %zu of the file", sheet->rows_before + 1);
    }
    must(status, sheet->file.source.name);
    free(groups);
    return projection;
}

static void count_gaps(struct scoring *scoring, struct sheet *sheet)
{
    const size_t columns = moose_encoding_columns(scoring->learned->encoding);
    const moose_table table = sheet_table(sheet);
    size_t *counts = allocate(2 * columns, sizeof *counts);
    must(moose_encoding_count(scoring->learned->encoding, &table, NULL, counts, counts + columns,
                              columns),
         sheet->file.source.name);
    for (size_t j = 0; j < columns; j++) {
        scoring->missing[j] += counts[j];
        scoring->unseen[j] += counts[columns + j];
    }
    free(counts);
}

/* Running means, and West's update of the variance. */
static void add_actual(struct actual *actual, const struct scored_row *row, double weight)
{
    const double error = row->outcome - row->prediction, deviation = row->outcome - actual->mean;
    if (isnan(error) || !(weight > 0)) {
        return;
    }
    actual->rows++;
    actual->weight += weight;
    const double share = weight / actual->weight;
    const bool covered = row->lower <= row->outcome && row->outcome <= row->upper;
    actual->mse += share * (error * error - actual->mse);
    actual->mae += share * (fabs(error) - actual->mae);
    actual->coverage += share * (covered - actual->coverage);
    actual->projected_mse += share * (row->error - actual->projected_mse);
    actual->mean += share * deviation;
    actual->variance = (1 - share) * (actual->variance + share * deviation * deviation);
}

/* A row that cannot be predicted at all is the least reliable. */
static double unreliability(const struct scored_row *row)
{
    return isnan(row->prediction) ? INFINITY : row->error;
}

static void rank_row(struct scoring *scoring, const struct scored_row *row)
{
    struct scored_row *rows = scoring->least_reliable;
    size_t place = scoring->least_reliable_count;
    while (place > 0 && unreliability(row) > unreliability(&rows[place - 1])) {
        place--;
    }
    if (place == LEAST_RELIABLE_ROWS || isnan(unreliability(row))) {
        return;
    }
    if (scoring->least_reliable_count == LEAST_RELIABLE_ROWS) {
        free(rows[--scoring->least_reliable_count].id);
    }
    memmove(rows + place + 1, rows + place,
            (scoring->least_reliable_count++ - place) * sizeof *rows);
    rows[place] = *row;
    rows[place].id = row->id ? text_copy(row->id) : NULL;
}

static void take_rows(struct scoring *scoring, const struct sheet *sheet,
                      const moose_projection *projection)
{
    const struct column *id = scoring->batch->id,
                        *outcome = sheet_column(sheet, MOOSE_KIND_OUTCOME);
    const struct column *weights = sheet_column(sheet, MOOSE_KIND_WEIGHTS);
    double *lower = allocate(2 * sheet->rows, sizeof *lower), *upper = lower + sheet->rows;
    must(moose_projection_intervals(projection, MOOSE_INTERVAL_PREDICTION, scoring->settings->level,
                                    lower, upper, sheet->rows),
         sheet->file.source.name);
    for (size_t i = 0; i < sheet->rows; i++) {
        const struct scored_row row = {.number = ++scoring->rows,
                                       .id = id ? id->levels.texts[id->codes[i]] : NULL,
                                       .prediction = moose_projection_predictions(projection)[i],
                                       .error = moose_projection_noise(projection)[i] +
                                                moose_projection_estimation(projection)[i],
                                       .lower = lower[i],
                                       .upper = upper[i],
                                       .outcome = outcome ? outcome->numbers[i] : NAN,
                                       .extrapolated =
                                           moose_projection_extrapolated(projection)[i]};
        add_actual(&scoring->actual, &row, weights ? weights->numbers[i] : 1);
        rank_row(scoring, &row);
        if (scoring->output != NULL) {
            write_row(scoring->output, &row, outcome != NULL);
        }
    }
    free(lower);
}

void scoring_add(void *context, struct sheet *sheet)
{
    struct scoring *scoring = context;
    moose_projection *run = project_run(scoring, sheet), *before = scoring->projection;
    take_rows(scoring, sheet, run);
    if (scoring->learned->encoding != NULL) {
        count_gaps(scoring, sheet);
    }
    if (scoring->output != NULL) {
        output_check();
    }
    scoring->projection = run;
    if (before != NULL) {
        must(moose_projection_merge(before, run, &scoring->projection), sheet->file.source.name);
        moose_projection_free(before);
        moose_projection_free(run);
    }
}

void scoring_end(struct scoring *scoring)
{
    moose_projection *whole = scoring->projection;
    must(moose_projection_partial(whole, &scoring->projection), NULL);
    moose_projection_free(whole);
}

void scoring_free(struct scoring *scoring)
{
    for (size_t i = 0; i < scoring->least_reliable_count; i++) {
        free(scoring->least_reliable[i].id);
    }
    moose_projection_free(scoring->projection);
    dictionary_clear(&scoring->group_names);
    free(scoring->missing);
    free(scoring->unseen);
}
