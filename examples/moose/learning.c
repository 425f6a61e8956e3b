#include "learning.h"

#include "fail.h"
#include "progress.h"
#include "text.h"

#include <string.h>

enum {
    /* A run of the design is short, but long enough to repay a call's threads and its k^2. */
    RUN_CELLS = 1 << 20,
    LEAST_RUN_ROWS = 2048,
    USUAL_PASSES = 7,
    LEAST_RIDGE_ROWS = 10 /* from which to choose a penalty */
};

static size_t run_rows(size_t rows, size_t predictors)
{
    const size_t fitting = RUN_CELLS / (predictors + 1);
    const size_t run = fitting > LEAST_RUN_ROWS ? fitting : LEAST_RUN_ROWS;
    return run < rows ? run : rows;
}

bool takes_tables(const struct learned *learned)
{
    return learned->encoding != NULL || moose_model_names(learned->model) != NULL;
}

bool is_pooled(const moose_encoding *encoding)
{
    bool pooled = false;
    for (size_t j = 0; j < moose_encoding_columns(encoding); j++) {
        pooled |= moose_encoding_role(encoding, j) == MOOSE_ROLE_POOLED;
    }
    return pooled;
}

struct learned learn_encoding(const struct settings *settings, struct sheet *sheet)
{
    struct learned learned = {0};
    const moose_table table = sheet_table(sheet);
    const bool pool = settings->command != COMMAND_MONITOR && settings->command != COMMAND_SELECT;
    const bool adaptive = !settings->estimator || settings->estimator == MOOSE_ESTIMATOR_ADAPTIVE;
    must(moose_options_new(&learned.options), NULL);
    must(moose_encoding_new(&table, MOOSE_MISSING_FILL, pool, NULL, &learned.own_encoding),
         sheet->file.source.name);
    learned.encoding = learned.own_encoding;
    must(moose_options_set_encoding(learned.options, learned.encoding), NULL);
    must(moose_options_set_adaptive(learned.options, adaptive), NULL);
    must(moose_options_set_progress(learned.options, progress_show, NULL), NULL);
    return learned;
}

/* From the last rows to the first, so that the columns shrink as the design grows. */
static void fill_design(const struct learned *learned, struct sheet *sheet, struct design *design,
                        bool release)
{
    const size_t rows = design->x.rows, cols = design->x.cols, run = run_rows(rows, cols);
    double *cells = allocate(run, cols * sizeof *cells);
    for (size_t end = rows; end > 0;) {
        moose_table table = sheet_table(sheet);
        table.rows = end < run ? end : run;
        table.first = end -= table.rows;
        must(moose_encoding_apply(
                 learned->encoding, &table, NULL, design->weights ? design->weights + end : NULL,
                 design->groups ? design->groups + end : NULL, cells, table.rows * cols),
             sheet->file.source.name);
        for (size_t j = 0; j < cols; j++) {
            memcpy(design->cells + j * rows + end, cells + j * table.rows,
                   table.rows * sizeof *cells);
        }
        if (release) {
            sheet_release(sheet, end);
        }
    }
    free(cells);
}

struct design design_new(const struct learned *learned, struct sheet *sheet)
{
    const size_t rows = sheet->rows, cols = moose_encoding_predictors(learned->encoding);
    struct design design = {.cells = allocate(rows, cols * sizeof(double))};
    design.x = (moose_matrix){design.cells, rows, cols, 1, (ptrdiff_t)rows};
    (void)sheet_vector(sheet, MOOSE_KIND_OUTCOME, &design.y);
    if (sheet_column(sheet, MOOSE_KIND_WEIGHTS) != NULL) {
        design.weights = allocate(rows, sizeof *design.weights);
        design.weight_view = (moose_vector){design.weights, rows, 1};
    }
    if (is_pooled(learned->encoding)) {
        design.groups = allocate(rows, sizeof *design.groups);
    }
    fill_design(learned, sheet, &design, sheet->training);
    return design;
}

void design_free(struct design *design)
{
    free(design->cells);
    free(design->weights);
    free(design->groups);
}

static moose_vector part_of(moose_vector whole, const moose_table *run)
{
    return (moose_vector){whole.data ? whole.data + run->first : NULL, run->rows, 1};
}

/* Dummies can take many times the memory of their codes, so the design is made anew for each pass,
 * a run at a time. */
static void stream_regression(struct learned *learned, struct sheet *sheet)
{
    const char *path = sheet->file.source.name;
    const size_t rows = sheet->rows, cols = moose_encoding_predictors(learned->encoding);
    const size_t run = run_rows(rows, cols);
    moose_table table = sheet_table(sheet);
    moose_vector all_y, all_weights;
    (void)sheet_vector(sheet, MOOSE_KIND_OUTCOME, &all_y);
    const bool weighted = sheet_vector(sheet, MOOSE_KIND_WEIGHTS, &all_weights) != NULL;
    double *cells = allocate(run, cols * sizeof *cells);
    must(moose_stream_new(cols, learned->options, &learned->stream), path);
    for (size_t pass = 0; moose_stream_fit(learned->stream) == NULL; pass++) {
        for (table.first = 0; table.first < rows; table.first += table.rows) {
            table.rows = rows - table.first < run ? rows - table.first : run;
            const moose_matrix x = {cells, table.rows, cols, 1, (ptrdiff_t)table.rows};
            const moose_vector y = part_of(all_y, &table), weights = part_of(all_weights, &table);
            must(moose_encoding_apply(learned->encoding, &table, NULL, NULL, NULL, cells,
                                      table.rows * cols),
                 path);
            must(moose_stream_feed(learned->stream, &x, &y, weighted ? &weights : NULL, NULL),
                 path);
            (void)progress_show(NULL,
                                ((double)pass + (double)table.first / (double)rows) / USUAL_PASSES);
        }
        must(moose_stream_end_pass(learned->stream), path);
    }
    free(cells);
    learned->fit = moose_stream_fit(learned->stream);
}

bool has_too_few_rows(const struct learned *learned, const struct sheet *sheet)
{
    return sheet->rows >= LEAST_RIDGE_ROWS &&
           sheet->rows <= moose_encoding_predictors(learned->encoding) + 1;
}

/* Least squares would fit every row, and leave nothing to learn the error from. */
static void fit_ridge(struct learned *learned, struct sheet *sheet)
{
    const char *name = sheet->file.source.name;
    struct design design = design_new(learned, sheet);
    const moose_vector *weights = design_weights(&design);
    moose_ridge_path *path = NULL;
    must(moose_options_set_standardise(learned->options, true), NULL);
    must(moose_ridge_path_new(&design.x, &design.y, weights, NULL, learned->options, &path), name);
    must(moose_ridge_path_choose(path, MOOSE_PENALTY_PRESS, 0, &learned->ridge), name);
    must(moose_ridge_path_fit(path, learned->ridge, &design.x, &design.y, weights, learned->options,
                              &learned->own_fit),
         name);
    learned->fit = learned->own_fit;
    moose_ridge_path_free(path);
    design_free(&design);
}

void learn_regression(struct learned *learned, struct sheet *sheet)
{
    progress_begin("Fitting");
    if (is_pooled(learned->encoding)) {
        struct design design = design_new(learned, sheet);
        must(moose_fit_new_grouped(&design.x, &design.y, design_weights(&design), design.groups,
                                   sheet->rows, MOOSE_EFFECTS_POOLED, learned->options,
                                   &learned->own_fit),
             sheet->file.source.name);
        design_free(&design);
        learned->fit = learned->own_fit;
    } else if (has_too_few_rows(learned, sheet)) {
        fit_ridge(learned, sheet);
    } else {
        stream_regression(learned, sheet);
    }
    learned->model = moose_fit_model(learned->fit);
    progress_end();
}

void learn_monitor(struct learned *learned, struct sheet *sheet)
{
    progress_begin("Learning");
    struct design design = design_new(learned, sheet);
    moose_vector predictions;
    must(moose_monitor_new(&design.x, &design.y,
                           sheet_vector(sheet, MOOSE_KIND_PREDICTIONS, &predictions),
                           design_weights(&design), learned->options, &learned->monitor),
         sheet->file.source.name);
    design_free(&design);
    progress_end();
}

struct learned learned_load(const char *path)
{
    struct learned learned = {0};
    const moose_status status = moose_model_load_file(path, &learned.own_model);
    if (status == MOOSE_ERROR_FORMAT) {
        char *as_a_model = text_copy(moose_last_error());
        if (moose_monitor_load_file(path, &learned.monitor) != MOOSE_OK) {
            fail(EXIT_INPUT, "%s is no saved model (%s) or monitor", shown_whole(path),
                 shown_whole(as_a_model));
        }
        free(as_a_model);
    } else {
        must(status, NULL);
    }
    must(moose_options_new(&learned.options), NULL);
    must(moose_options_set_missing(learned.options, MOOSE_MISSING_FILL), NULL);
    learned.model = learned.own_model;
    learned.encoding = learned.model ? moose_model_encoding(learned.model)
                                     : moose_monitor_encoding(learned.monitor);
    return learned;
}

void learned_save(const struct learned *learned, const char *path)
{
    must(learned->monitor ? moose_monitor_save_file(learned->monitor, path)
                          : moose_model_save_file(learned->model, path),
         NULL);
}

void learned_free(struct learned *learned)
{
    moose_options_free(learned->options);
    moose_encoding_free(learned->own_encoding);
    moose_stream_free(learned->stream);
    moose_fit_free(learned->own_fit);
    moose_model_free(learned->own_model);
    moose_monitor_free(learned->monitor);
}
