/* The report for programs. The manual lists its keys, so none is ever renamed. */
#include "json.h"
#include "report.h"

#include <math.h>

static void write_projection(struct json *json, const struct report *report)
{
    static const char *const parts[] = {[MOOSE_PART_TRAINING] = "training",
                                        [MOOSE_PART_FORBIDDEN_KNOWLEDGE] = "forbidden_knowledge",
                                        [MOOSE_PART_SPECIALIZED_TRAINING] = "specialized_training",
                                        [MOOSE_PART_NOISE_SHIFT] = "noise_shift",
                                        [MOOSE_PART_BIAS] = "bias"};
    const moose_projection *projection = report->scoring->projection;
    json_text(json, "estimator", estimator_names[moose_projection_estimator(projection)]);
    json_count(json, "test_rows", report->scoring->rows);
    json_count(json, "projected_rows", moose_projection_observations(projection));
    json_count(json, "extrapolated_rows", moose_projection_extrapolated_rows(projection));
    json_number(json, "projected_mse", moose_projection_mse(projection));
    json_number(json, "level", report->settings->level);
    json_number(json, "projected_mse_lower", report->lower_mse);
    json_number(json, "projected_mse_upper", report->upper_mse);
    json_number(json, "projected_mae", moose_projection_mae(projection));
    json_number(json, "projected_r2", moose_projection_test_r2(projection));
    json_number(json, "usual_mse", report->usual_mse);
    json_open(json, "parts", '{');
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_BIAS; part++) {
        json_number(json, parts[part], moose_projection_part(projection, part));
    }
    json_close(json, '}');

    const struct actual *actual = &report->scoring->actual;
    json_count(json, "actual_rows", actual->rows);
    json_number(json, "actual_mse", actual->rows ? actual->mse : NAN);
    json_number(json, "actual_mae", actual->rows ? actual->mae : NAN);
    json_number(json, "actual_r2", report->actual_r2);
    json_number(json, "actual_coverage", actual->rows ? actual->coverage : NAN);
}

static void write_least_reliable(struct json *json, const struct scoring *scoring)
{
    json_open(json, "least_reliable", '[');
    for (size_t i = 0; i < scoring->least_reliable_count; i++) {
        const struct scored_row *row = &scoring->least_reliable[i];
        json_open(json, NULL, '{');
        json_count(json, "row", row->number);
        json_text(json, "id", row->id);
        json_number(json, "prediction", row->prediction);
        json_number(json, "projected_rmse", sqrt(row->error));
        json_number(json, "lower", row->lower);
        json_number(json, "upper", row->upper);
        json_truth(json, "extrapolated", row->extrapolated);
        json_number(json, "actual", row->outcome);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_training(struct json *json, const struct report *report)
{
    const struct sheet *sheet = &report->training->sheet;
    json_count(json, "training_rows", sheet->rows);
    json_count(json, "rows_without_outcome", sheet->rows_without_outcome);
    json_count(json, "rows_without_weight", sheet->rows_without_weight);
    json_number(json, "training_mse", report->training_mse);
    json_number(json, "training_r2", moose_fit_r2(report->learned->fit));
    json_number(json, "loo_mse", report->loo_mse);
    json_number(json, "ridge", report->learned->ridge);
}

static void write_columns(struct json *json, const struct report *report)
{
    static const char *const uses[] = {[USE_NUMBER] = "number",
                                       [USE_TIME] = "time",
                                       [USE_CATEGORY] = "category",
                                       [USE_POOLED] = "pooled",
                                       [USE_IGNORED] = "ignored",
                                       [USE_ROW_LABELS] = "row_labels",
                                       [USE_ID] = "id",
                                       [USE_CONSTANT] = "constant",
                                       [USE_EMPTY] = "empty",
                                       [USE_NAMELESS] = "nameless"};
    json_open(json, "columns", '[');
    for (size_t j = 0; j < report->column_count; j++) {
        const struct column_note *note = &report->columns[j];
        json_open(json, NULL, '{');
        json_text(json, "name", note->name);
        json_text(json, "use", uses[note->use]);
        json_count(json, "levels", note->levels);
        json_count(json, "rare_levels", note->rare_levels);
        json_count(json, "missing", note->missing);
        json_count(json, "test_missing", note->test_missing);
        json_count(json, "test_unseen", note->unseen);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_coefficients(struct json *json, const moose_model *model)
{
    json_open(json, "coefficients", '[');
    for (size_t j = 0; j < moose_model_size(model); j++) {
        json_open(json, NULL, '{');
        json_text(json, "name", j == 0 ? "(intercept)" : moose_model_names(model)[j - 1]);
        json_number(json, "estimate", moose_model_coefficients(model)[j]);
        json_number(json, "standard_error", moose_model_standard_errors(model)[j]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_candidates(struct json *json, const struct selection *selection,
                             const moose_encoding *encoding)
{
    json_text(json, "strategy", strategy_names[selection->strategy]);
    json_count(json, "chosen", selection->chosen);
    json_open(json, "candidates", '[');
    for (size_t c = 0; c < selection->count; c++) {
        bool *marks = candidate_columns(selection, encoding, c);
        json_open(json, NULL, '{');
        json_open(json, "columns", '[');
        for (size_t j = 0; j < moose_encoding_columns(encoding); j++) {
            if (marks[j]) {
                json_text(json, NULL, moose_encoding_column(encoding, j)->name);
            }
        }
        json_close(json, ']');
        json_count(json, "rank", moose_candidates_rank(selection->candidates, c));
        json_number(json, "bic",
                    moose_candidates_values(selection->candidates, MOOSE_CRITERION_BIC)[c]);
        json_number(json, "loo_mse", selection->loo_mse[c]);
        json_number(json, "projected_mse",
                    selection->projected_mse ? selection->projected_mse[c] : NAN);
        json_close(json, '}');
        free(marks);
    }
    json_close(json, ']');
}

void report_print_json(const struct report *report, FILE *file)
{
    struct json json = {.file = file};
    json_open(&json, NULL, '{');
    json_text(&json, "outcome", report->outcome);
    if (report->scoring != NULL) {
        write_projection(&json, report);
    }
    if (report->training != NULL) {
        write_training(&json, report);
    }
    if (report->scoring != NULL) {
        write_least_reliable(&json, report->scoring);
    }
    if (report->selection != NULL) {
        write_candidates(&json, report->selection, report->learned->encoding);
    }
    write_columns(&json, report);
    if (report->settings->command == COMMAND_FIT) {
        write_coefficients(&json, report->learned->model);
    }
    json_open(&json, "notes", '[');
    for (uint32_t flag = 1; flag != 0; flag <<= 1) {
        if (report->flags & flag & NOTED_FLAGS) {
            json_text(&json, NULL, moose_flag_message((moose_flag)flag));
        }
    }
    json_close(&json, ']');
    json_close(&json, '}');
}
