/* A model's predictions and projections for tables (docs/tables.md). */
#include "linear/imputing.h"
#include "linear/new_rows.h"
#include "linear/predict.h"
#include "linear/projection_pass.h"

/* From simulations: the default estimators learn half of a class's extra noise from so many rows.
 */
static const double HALF_LEARNED_ROWS = 20;

/* In y's frame, from that of the reference. */
static double class_effect(const moose_model *model, const struct input *input, size_t index)
{
    const double *coefficients = model->coefficients + model->basis.layout.first + input->first;
    return index < input->has_reference
               ? 0
               : coefficients[index - input->has_reference] / model->summary.unit;
}

/* Of the spread among rare levels. The mean noise has their share of it already, and with more rows
 * an estimator learns the rest from their residuals. */
static double unlearned_share(const moose_model *model, const struct input *input)
{
    const double rows = has_rare_class(input) ? input->rare_share * model->summary.count : 0;
    return (1 - input->rare_share) * HALF_LEARNED_ROWS / (HALF_LEARNED_ROWS + rows);
}

/* The squared error of giving the effect `given` to one more level like the common ones. */
static double new_level_error(const moose_model *model, const struct input *input, double given)
{
    const double count = (double)input->common;
    double mean = 0;
    double squares = 0;
    for (size_t c = 0; c < input->common; c++) {
        mean += class_effect(model, input, c) / count;
    }
    for (size_t c = 0; c < input->common; c++) {
        const double gap = class_effect(model, input, c) - mean;
        squares += gap * gap;
    }
    const double variance = squares / (count - 1);
    /* The leverage has the doubt about the rare class's mean. */
    return has_rare_class(input) ? variance * unlearned_share(model, input)
                                 : variance * (1 + 1 / count) + (given - mean) * (given - mean);
}

static struct penalties category_penalties(const moose_model *model, const struct input *input,
                                           double typical)
{
    double mean = 0;
    double variance = ONLY_MARKED;
    for (size_t c = 0; c < input->classes; c++) {
        mean += input->shares[c] * class_effect(model, input, c);
    }
    for (size_t c = 0; c < input->classes; c++) {
        const double gap = class_effect(model, input, c) - mean;
        variance += input->shares[c] * gap * gap;
    }
    if (input->common < 2) {
        typical = ONLY_MARKED + typical * unlearned_share(model, input);
        return (struct penalties){typical, typical, variance};
    }
    const double rare = class_effect(model, input, input->rare_class);
    return (struct penalties){ONLY_MARKED + new_level_error(model, input, rare),
                              ONLY_MARKED + new_level_error(model, input, mean), variance};
}

/* For a model that was fitted to plain numbers. */
static moose_status pass_numbers_on(const moose_model *model, struct arena *arena,
                                    moose_encoding **encoding)
{
    const size_t predictors = model_predictors(model);
    const struct narrowing *wide = model->narrowing;
    double *means = TAKE_UNSET(arena, double, predictors);
    TRY(moose__arena_status(arena));
    for (size_t j = 0; j < predictors; j++) {
        means[j] = wide ? wide->scaling.origins[j] + wide->scaling.means[j]
                        : model->basis.frame.centre[model->basis.layout.first + j];
    }
    return moose__plain_encoding(model->names, means, predictors, arena, encoding);
}

/* Sets `*groups` to the labels of the pooled column, if there is one. */
static moose_status read_rows(struct job job, const moose_model *model, const moose_table *table,
                              bool weighted, const size_t **groups, struct arena *arena,
                              struct table_rows *rows)
{
    moose_encoding *encoding = model->encoding;
    TRY(encoding ? MOOSE_OK : pass_numbers_on(model, arena, &encoding));
    TRY(moose__start_table_rows(job, encoding, table, &model->summary, arena, rows));
    if (encoding->pooled != NULL && *groups != NULL) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "the model takes its groups from column '%.100s'",
                    encoding->pooled->column.name);
    }
    TRY(moose__check_test_groups(model, encoding->pooled != NULL || *groups != NULL));
    rows->matched.table.predictions = NULL;
    rows->matched.table.weights = weighted ? rows->matched.table.weights : NULL;
    for (size_t c = 0; c < encoding->count; c++) {
        const struct input *input = &encoding->inputs[c];
        if (input->class_of != NULL) {
            rows->penalties[c] = category_penalties(model, input, rows->unknowns.typical);
        } else {
            rows->penalties[c].gap = ONLY_MARKED; /* it marks the row for imputing */
        }
    }
    TRY(moose__read_table_rows(moose__job_part(job, 0, 0.7), &model->summary, arena, rows));
    *groups = encoding->pooled ? rows->design.groups : *groups;
    return moose__impute(moose__job_part(job, 0.7, 1), model, *groups, rows);
}

const moose_encoding *moose_model_encoding(const moose_model *model)
{
    return model ? model->encoding : NULL;
}

moose_status moose_model_predict_table(const moose_model *model, const moose_table *table,
                                       const size_t *groups, const moose_options *options,
                                       double *predictions, size_t count)
{
    REQUIRE(model);
    REQUIRE(table);
    TRY(moose__check_output(predictions, count, table->rows, "predictions"));
    const struct job job = moose__job(options);
    SMALL_SCRATCH(scratch);
    struct table_rows rows;
    TRY(read_rows(moose__job_part(job, 0, 0.6), model, table, false, &groups, scratch, &rows));
    TRY(moose__predict_rows(moose__job_part(job, 0.6, 1), model, &rows.sample, groups,
                            &rows.unknowns, predictions));
    for (size_t i = 0; i < count; i++) {
        predictions[i] = rows.design.weights[i] > 0 ? predictions[i] : NAN;
    }
    return MOOSE_OK;
}

moose_status moose_model_project_table(const moose_model *model, const moose_table *table,
                                       const size_t *groups, moose_estimator estimator,
                                       const moose_options *options, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    REQUIRE(model);
    TRY(moose__check_model_estimator(model, estimator));
    const struct job job = moose__job(options);
    SMALL_SCRATCH(scratch);
    struct table_rows rows;
    moose_projection *made = NULL;
    TRY(read_rows(moose__job_part(job, 0, 0.3), model, table, true, &groups, scratch, &rows));
    TRY(moose__project_rows_of(moose__job_part(job, 0.3, 1), model, rows.sample, groups,
                               &rows.unknowns, estimator, scratch, &made));
    *projection = moose__release(scratch, made);
    return MOOSE_OK;
}
