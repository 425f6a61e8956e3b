#include "report.h"

#include "fail.h"

#include <math.h>

static enum use use_of(const moose_encoding *encoding, size_t column)
{
    const moose_kind kind = moose_encoding_column(encoding, column)->kind;
    switch (moose_encoding_role(encoding, column)) {
    case MOOSE_ROLE_POOLED:
        return USE_POOLED;
    case MOOSE_ROLE_ID:
        return USE_ID;
    case MOOSE_ROLE_CONSTANT:
        return USE_CONSTANT;
    case MOOSE_ROLE_EMPTY:
        return USE_EMPTY;
    default:
        return has_levels(kind) ? USE_CATEGORY : kind == MOOSE_KIND_NUMBERS ? USE_NUMBER : USE_TIME;
    }
}

static size_t count_of(const moose_encoding *encoding, size_t column, moose_fact fact)
{
    const double count = moose_encoding_fact(encoding, column, fact);
    return isnan(count) ? 0 : (size_t)count;
}

static void note_columns(struct report *report)
{
    static const enum use uses[] = {[OMITTED_BY_OPTION] = USE_IGNORED,
                                    [OMITTED_AS_ROW_LABELS] = USE_ROW_LABELS,
                                    [OMITTED_AS_ID] = USE_ID,
                                    [OMITTED_AS_NAMELESS] = USE_NAMELESS};
    const moose_encoding *encoding = report->learned->encoding;
    const struct training *training = report->training;
    const size_t encoded = moose_encoding_columns(encoding);
    const size_t fields = training ? training->sheet.file.count : 0;
    report->columns = allocate(encoded + fields, sizeof *report->columns);
    for (size_t j = 0; j < encoded; j++) {
        const moose_column *column = moose_encoding_column(encoding, j);
        if (is_predictor(column->kind)) {
            report->columns[report->column_count++] =
                (struct column_note){column->name,
                                     use_of(encoding, j),
                                     count_of(encoding, j, MOOSE_FACT_LEVELS),
                                     count_of(encoding, j, MOOSE_FACT_RARE_LEVELS),
                                     count_of(encoding, j, MOOSE_FACT_MISSING),
                                     report->scoring ? report->scoring->missing[j] : 0,
                                     report->scoring ? report->scoring->unseen[j] : 0};
        } else if (column->kind == MOOSE_KIND_OUTCOME && column->name && column->name[0]) {
            report->outcome = column->name;
        }
    }
    for (size_t field = 0; field < fields; field++) {
        const enum omission omitted = training->omitted[field];
        if (omitted != OMITTED_NOT && omitted != OMITTED_AS_BLANK) {
            report->columns[report->column_count++] = (struct column_note){
                .name = training->sheet.file.names[field], .use = uses[omitted]};
        }
    }
}

void report_complete(struct report *report)
{
    const moose_fit *fit = report->learned->fit;
    report->outcome = report->settings->outcome;
    report->training_mse = moose_fit_rss(fit) / moose_fit_total_weight(fit);
    report->usual_mse = report->loo_mse = moose_fit_partial_loo_mse(fit, &report->loo_rows);
    report->lower_mse = report->upper_mse = report->actual_r2 = NAN;
    report->flags = moose_model_flags(report->learned->model);
    note_columns(report);
    if (report->scoring == NULL) {
        return;
    }
    const moose_projection *projection = report->scoring->projection;
    const struct actual *actual = &report->scoring->actual;
    must(moose_projection_mse_interval(projection, report->settings->level, &report->lower_mse,
                                       &report->upper_mse),
         NULL);
    report->flags |= moose_projection_flags(projection);
    report->actual_r2 = actual->variance > 0 ? 1 - actual->mse / actual->variance : NAN;
    if (fit == NULL) {
        report->training_mse = moose_projection_part(projection, MOOSE_PART_TRAINING);
        report->usual_mse = report->training_mse +
                            moose_projection_part(projection, MOOSE_PART_FORBIDDEN_KNOWLEDGE);
    }
}

void report_free(struct report *report)
{
    free(report->columns);
}
