#include "batch.h"

#include "fail.h"
#include "labels.h"
#include "survey.h"
#include "text.h"

/* The predictors that the file must have. */
struct needs {
    const char **names;
    moose_kind *kinds;
    size_t count;
    bool by_position;
};

static struct needs list_needs(const struct learned *learned)
{
    const char *const *names = learned->monitor ? moose_monitor_names(learned->monitor)
                                                : moose_model_names(learned->model);
    size_t most = moose_encoding_columns(learned->encoding);
    while (learned->encoding == NULL && names != NULL && names[most] != NULL) {
        most++;
    }
    struct needs needs = {allocate(most, sizeof(char *)), allocate(most, sizeof(moose_kind)), 0,
                          learned->encoding == NULL && names == NULL};
    for (size_t j = 0; j < most; j++) {
        const moose_column *column = moose_encoding_column(learned->encoding, j);
        const moose_role role = moose_encoding_role(learned->encoding, j);
        if (column == NULL && names != NULL) {
            needs.names[needs.count] = names[j];
            needs.kinds[needs.count++] = MOOSE_KIND_NUMBERS;
        } else if (column != NULL && is_predictor(column->kind) &&
                   (role == MOOSE_ROLE_USED || role == MOOSE_ROLE_POOLED)) {
            needs.names[needs.count] = column->name;
            needs.kinds[needs.count++] = column->kind;
        }
    }
    return needs;
}

static void add_by_name(struct sheet *sheet, const struct needs *needs)
{
    size_t lacking = 0;
    for (size_t j = 0; j < needs->count; j++) {
        const size_t field = csv_file_find(&sheet->file, needs->names[j]);
        if (field == NO_FIELD) {
            complain("%s has no column \"%s\"", shown_whole(sheet->file.source.name),
                     shown(needs->names[j]));
            lacking++;
        } else {
            (void)sheet_add(sheet, needs->names[j], field, needs->kinds[j]);
        }
    }
    if (lacking > 0) {
        csv_file_show_header(&sheet->file);
        fail(EXIT_INPUT, "the model needs %s, unless it is fitted with --ignore",
             lacking == 1 ? "that column" : "those columns");
    }
}

/* For a model that was fitted to an array. */
static void add_by_position(struct sheet *sheet, const struct settings *settings,
                            const struct learned *learned)
{
    const struct csv_file *file = &sheet->file;
    const size_t others[] = {
        csv_file_find(file, settings->outcome), csv_file_find(file, settings->weights),
        csv_file_find(file, settings->predictions), csv_file_find(file, settings->group),
        csv_file_find(file, settings->id)};
    double number = 0;
    if (read_number(file->names[file->count - 1], FORM_POINT, &number) &&
        number != (double)(sheet->file.count - 1 - names_row_labels(file->names[0]))) {
        fail(EXIT_INPUT, "%s, line %zu: the header must name the columns, but holds numbers",
             shown_whole(file->source.name), file->header_line);
    }
    for (size_t field = 0; field < file->count; field++) {
        bool other = names_row_labels(file->names[field]);
        for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
            other |= others[i] == field;
        }
        if (!other) {
            (void)sheet_add(sheet, file->names[field], field, MOOSE_KIND_NUMBERS);
        }
    }
    if (learned->model != NULL && sheet->count != moose_model_predictors(learned->model)) {
        fail(EXIT_INPUT,
             "the model has no names, so it takes its %zu predictors by position, but %s has %zu; "
             "name the other columns with --outcome, --weights or --id",
             moose_model_predictors(learned->model), shown_whole(file->source.name), sheet->count);
    }
}

/* The name that an option gives, or else the one that was saved, or NULL. */
static const char *name_for(const char *given, const moose_encoding *encoding, moose_kind kind)
{
    for (size_t j = 0; given == NULL && j < moose_encoding_columns(encoding); j++) {
        const moose_column *column = moose_encoding_column(encoding, j);
        given = column->kind == kind && column->name && column->name[0] ? column->name : NULL;
    }
    return given;
}

/* `option` is NULL if the file may lack the column. */
static void add(struct sheet *sheet, const char *name, moose_kind kind, const char *option)
{
    const size_t field =
        option ? csv_file_require(&sheet->file, name, option) : csv_file_find(&sheet->file, name);
    if (field != NO_FIELD) {
        (void)sheet_add(sheet, name, field, kind);
    }
}

static void add_other_columns(struct sheet *sheet, const struct settings *settings,
                              const struct learned *learned)
{
    const moose_encoding *encoding = learned->encoding;
    const char *predictions = name_for(settings->predictions, encoding, MOOSE_KIND_PREDICTIONS);
    const bool monitors = settings->command == COMMAND_MONITOR || learned->monitor != NULL;
    if (monitors != (predictions != NULL)) {
        fail(EXIT_USAGE, predictions ? "--predictions is for a monitor, and this is a model"
                                     : "name the monitored model's column with --predictions");
    }
    add(sheet, predictions, MOOSE_KIND_PREDICTIONS, "--predictions");
    add(sheet, name_for(settings->weights, encoding, MOOSE_KIND_WEIGHTS), MOOSE_KIND_WEIGHTS,
        settings->saved && settings->weights ? "--weights" : NULL);
    for (size_t j = 0; j < sheet->count; j++) {
        sheet->columns[j].complete = !takes_tables(learned);
    }
    add(sheet, name_for(settings->outcome, encoding, MOOSE_KIND_OUTCOME), MOOSE_KIND_OUTCOME, NULL);
    for (size_t j = 0; j < moose_encoding_columns(encoding); j++) {
        const moose_column *column = moose_encoding_column(encoding, j);
        if (moose_encoding_role(encoding, j) == MOOSE_ROLE_CONSTANT) {
            add(sheet, column->name, column->kind, NULL);
        }
    }
}

/* The first that is named as an id, or else row labels, or else text that named the training rows.
 */
static size_t find_id(const struct sheet *sheet, const struct learned *learned)
{
    const struct csv_file *file = &sheet->file;
    for (size_t field = 0; field < file->count; field++) {
        if (!sheet->taken[field] && names_an_id(file->names[field])) {
            return field;
        }
    }
    if (!sheet->taken[0] && names_row_labels(file->names[0])) {
        return 0;
    }
    size_t field = NO_FIELD;
    for (size_t j = 0; j < moose_encoding_columns(learned->encoding) && field == NO_FIELD; j++) {
        if (moose_encoding_role(learned->encoding, j) == MOOSE_ROLE_ID) {
            field = csv_file_find(file, moose_encoding_column(learned->encoding, j)->name);
        }
    }
    return field;
}

static const struct column *add_groups(struct sheet *sheet, const struct settings *settings,
                                       const struct learned *learned)
{
    if (settings->saved == NULL || settings->group == NULL) {
        return NULL;
    }
    if (moose_model_groups(learned->model) == 0 || is_pooled(learned->encoding)) {
        fail(EXIT_USAGE, "score takes --group only for a model whose groups were no column");
    }
    return sheet_add_labels(sheet, csv_file_require(&sheet->file, settings->group, "--group"));
}

/* Where the test file leaves a convention open, it is that of a training file like it. */
static void follow_training(struct sheet *sheet, const struct sheet *training)
{
    unsigned *forms = allocate(training->file.count, sizeof *forms);
    for (size_t j = 0; j < training->count; j++) {
        forms[training->columns[j].field] = training->columns[j].forms;
    }
    for (struct column *column = sheet->columns; column < sheet->columns + sheet->count; column++) {
        const size_t field =
            column->forms ? csv_file_find(&training->file, column->name) : NO_FIELD;
        if (field != NO_FIELD && (column->forms & forms[field])) {
            column->forms &= forms[field];
        }
    }
    free(forms);
}

struct batch batch_open(const struct settings *settings, const struct learned *learned,
                        const struct training *training)
{
    struct needs needs = list_needs(learned);
    struct batch batch = {.sheet = sheet_new(csv_file_open(settings->test, &settings->dialect,
                                                           needs.names, needs.count, false),
                                             false)};
    struct sheet *sheet = &batch.sheet;
    if (needs.by_position) {
        add_by_position(sheet, settings, learned);
    } else {
        add_by_name(sheet, &needs);
    }
    free(needs.names);
    free(needs.kinds);
    add_other_columns(sheet, settings, learned);
    batch.groups = add_groups(sheet, settings, learned);
    const size_t id = settings->id ? csv_file_require(&sheet->file, settings->id, "--id")
                                   : find_id(sheet, learned);
    batch.id = id == NO_FIELD ? NULL : sheet_add_labels(sheet, id);
    survey(sheet, true);
    if (training != NULL && training->sheet.file.separator == sheet->file.separator) {
        follow_training(sheet, &training->sheet);
    }
    return batch;
}
