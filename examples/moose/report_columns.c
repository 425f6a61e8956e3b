/* The report's account of what was done with the rows and the columns, and of the candidates. */
#include "prose.h"
#include "report.h"
#include "text.h"

#include <math.h>

enum {
    NAMES_SHOWN = 12, /* JSON has them all */
    INDENT = 4
};

/* What a line lists of a column: 0 leaves it out. */
typedef size_t (*measure)(const struct column_note *note, enum use use);

static size_t has_use(const struct column_note *note, enum use use)
{
    return note->use != use ? 0 : use == USE_CATEGORY || use == USE_POOLED ? note->levels : 1;
}

static size_t gaps(const struct column_note *note, enum use use)
{
    return note->use < use ? note->missing + note->test_missing : 0;
}

static size_t new_levels(const struct column_note *note, enum use use)
{
    (void)use;
    return note->unseen;
}

static void list_columns(const struct report *report, FILE *file, const char *heading,
                         measure count, enum use use, bool with_counts)
{
    size_t total = 0, listed = 0;
    for (size_t j = 0; j < report->column_count; j++) {
        total += count(&report->columns[j], use) > 0;
    }
    if (total == 0) {
        return;
    }
    struct paragraph text = {file, INDENT, fprintf(file, "  %s:", heading)};
    /* Every column that is left out is named. */
    const size_t limit = count == has_use && use >= USE_IGNORED ? total : NAMES_SHOWN;
    for (size_t j = 0; j < report->column_count && listed < limit; j++) {
        const struct column_note *note = &report->columns[j];
        if (count(note, use) == 0) {
            continue;
        }
        const char *name = note->name[0] ? shown(note->name) : "(unnamed)";
        const char *comma = ++listed < total ? "," : "";
        if (with_counts) {
            say(&text, "%s (%zu)%s", name, count(note, use), comma);
        } else {
            say(&text, "%s%s", name, comma);
        }
    }
    if (listed < total) {
        say(&text, "and %zu more", total - listed);
    }
    paragraph_end(&text);
}

static void tell_rows(const struct report *report, FILE *file)
{
    struct paragraph text = {.file = file};
    if (report->training == NULL) {
        say(&text, "The saved %s", report->learned->monitor ? "monitor" : "model");
        if (report->learned->model != NULL) {
            say(&text, "was fitted to %zu rows.", moose_model_observations(report->learned->model));
        } else {
            say(&text, "is of another model's predictions.");
        }
    } else {
        const struct sheet *sheet = &report->training->sheet;
        say(&text, "Learned from %zu row%s.", sheet->rows, plural(sheet->rows));
        if (sheet->rows_without_outcome > 0) {
            say(&text, "Left out %zu without an outcome%s.", sheet->rows_without_outcome,
                report->learned->monitor ? " or a prediction" : "");
        }
        if (sheet->rows_without_weight > 0) {
            say(&text, "Left out %zu without a positive weight.", sheet->rows_without_weight);
        }
    }
    const struct batch *batch = report->scoring ? report->scoring->batch : NULL;
    if (batch && report->settings->weights && !sheet_column(&batch->sheet, MOOSE_KIND_WEIGHTS)) {
        say(&text, "The test file has no weights, so each row has their mean.");
    }
    if (batch && moose_model_groups(report->learned->model) > 0 && batch->groups == NULL &&
        !is_pooled(report->learned->encoding)) {
        say(&text, "Without --group, each test row is taken for a new group.");
    }
    paragraph_end(&text);
}

void print_columns(const struct report *report, FILE *file)
{
    static const char *const headings[] = {[USE_NUMBER] = "Numbers",
                                           [USE_TIME] = "Dates and times",
                                           [USE_CATEGORY] = "Categories (levels)",
                                           [USE_POOLED] = "Pooled category (levels)",
                                           [USE_IGNORED] = "Left out by --ignore",
                                           [USE_ROW_LABELS] = "Left out as row labels",
                                           [USE_ID] = "Left out as ids or free text",
                                           [USE_CONSTANT] = "Left out as constant",
                                           [USE_EMPTY] = "Left out as empty",
                                           [USE_NAMELESS] = "Left out for want of a name"};
    tell_rows(report, file);
    for (enum use use = 0; use < USE_COUNT; use++) {
        list_columns(report, file, headings[use], has_use, use,
                     use == USE_CATEGORY || use == USE_POOLED);
    }
    list_columns(report, file, "Missing values (cells)", gaps, USE_IGNORED, true);
    list_columns(report, file, "Values new in the test file (cells)", new_levels, 0, true);
}

/* Names the columns whose marks differ, after the sign of the change. `before` may be NULL. */
static void say_changes(struct paragraph *text, const moose_encoding *encoding, const bool *before,
                        const bool *after)
{
    for (size_t j = 0; j < moose_encoding_columns(encoding); j++) {
        if (after[j] != (before != NULL && before[j])) {
            say(text, "%c%s", after[j] ? '+' : '-',
                shown(moose_encoding_column(encoding, j)->name));
        }
    }
}

void print_candidates(const struct report *report, FILE *file)
{
    const struct selection *selection = report->selection;
    const moose_encoding *encoding = report->learned->encoding;
    const double *bic = moose_candidates_values(selection->candidates, MOOSE_CRITERION_BIC);
    const bool projected = selection->projected_mse != NULL;
    struct paragraph text = {.file = file};
    bool *marks = candidate_columns(selection, encoding, selection->chosen), *before = NULL;
    say(&text, "Of %zu candidate%s (--strategy %s), the least %s error is that of: an intercept",
        selection->count, plural(selection->count), strategy_names[selection->strategy],
        projected ? "projected" : "leave-one-out");
    say_changes(&text, encoding, NULL, marks);
    paragraph_end(&text);
    free(marks);
    (void)fprintf(file, "As the winner's, that error is somewhat optimistic.\n\n");
    (void)fprintf(file, "  coefficients %10s %13s%s  columns, against the line above\n", "BIC",
                  "left-out RMSE", projected ? "  projected" : "");
    for (size_t c = 0; c < selection->count; c++) {
        text.column = fprintf(file, "%c %12zu %10s %13s", c == selection->chosen ? '*' : ' ',
                              moose_candidates_rank(selection->candidates, c), figure(bic[c], 5),
                              figure(sqrt(selection->loo_mse[c]), 4));
        if (projected) {
            text.column += fprintf(file, " %10s", figure(sqrt(selection->projected_mse[c]), 4));
        }
        marks = candidate_columns(selection, encoding, c);
        text.column += moose_candidates_size(selection->candidates, c) ? fprintf(file, " ") : 0;
        text.indent = text.column + 1;
        say_changes(&text, encoding, before, marks);
        paragraph_end(&text);
        free(before);
        before = marks;
    }
    free(before);
}
