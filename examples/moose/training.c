#include "training.h"

#include "fail.h"
#include "faults.h"
#include "labels.h"
#include "progress.h"
#include "survey.h"
#include "text.h"

static void assign(const struct csv_file *file, moose_kind *kinds, const char *name,
                   const char *option, moose_kind kind)
{
    const size_t field = csv_file_require(file, name, option);
    if (field == NO_FIELD) {
        return;
    }
    if (kinds[field] != 0 && !(has_levels(kind) && has_levels(kinds[field]))) {
        fail(EXIT_USAGE, "%s names \"%s\", which another option does too", option, shown(name));
    }
    kinds[field] = kind;
}

static void omit(struct training *training, const moose_kind *kinds, const char *name,
                 const char *option, enum omission why)
{
    const size_t field = csv_file_require(&training->sheet.file, name, option);
    if (field != NO_FIELD && kinds[field] != 0 && why == OMITTED_BY_OPTION) {
        fail(EXIT_USAGE, "%s names \"%s\", which another option does too", option, shown(name));
    }
    if (field != NO_FIELD && kinds[field] == 0) {
        training->omitted[field] = why;
    }
}

/* The kind that the options give each field, or 0. */
static moose_kind *apply_options(struct training *training, const struct settings *settings)
{
    const struct csv_file *file = &training->sheet.file;
    moose_kind *kinds = allocate(file->count, sizeof *kinds);
    assign(file, kinds, settings->outcome, "--outcome", MOOSE_KIND_OUTCOME);
    assign(file, kinds, settings->predictions, "--predictions", MOOSE_KIND_PREDICTIONS);
    assign(file, kinds, settings->weights, "--weights", MOOSE_KIND_WEIGHTS);
    for (size_t i = 0; i < settings->categories.count; i++) {
        assign(file, kinds, settings->categories.texts[i], "--category", MOOSE_KIND_CATEGORIES);
    }
    assign(file, kinds, settings->group, "--group", MOOSE_KIND_GROUPS);
    if (csv_file_find(file, settings->id) != NO_FIELD) { /* only the test file must have it */
        omit(training, kinds, settings->id, "--id", OMITTED_AS_ID);
    }
    for (size_t i = 0; i < settings->ignored.count; i++) {
        omit(training, kinds, settings->ignored.texts[i], "--ignore", OMITTED_BY_OPTION);
    }
    return kinds;
}

static void look_under_blanks(void *context, const struct record *record)
{
    struct training *training = context;
    for (size_t field = 0; field < training->sheet.file.count; field++) {
        if (training->omitted[field] == OMITTED_AS_BLANK && *record_field(record, field) != '\0') {
            training->omitted[field] = field == 0 ? OMITTED_AS_ROW_LABELS : OMITTED_AS_NAMELESS;
        }
    }
}

static void choose_columns(struct training *training, const moose_kind *kinds)
{
    struct sheet *sheet = &training->sheet;
    bool blanks = false;
    for (size_t field = 0; field < sheet->file.count; field++) {
        const char *name = sheet->file.names[field];
        if (kinds[field] == 0 && !training->omitted[field] && names_row_labels(name)) {
            training->omitted[field] = name[0] ? OMITTED_AS_ROW_LABELS : OMITTED_AS_BLANK;
            blanks |= !name[0];
        }
        if (training->omitted[field]) {
            continue;
        }
        (void)csv_file_find(&sheet->file, name); /* which refuses a name that comes twice */
        struct column *column = sheet_add(sheet, name, field, kinds[field]);
        if (kinds[field] == 0) {
            column->kind = MOOSE_KIND_CATEGORIES;
            column->inferred = !names_an_id(name);
            column->may_be_id = true;
        }
    }
    if (blanks) {
        csv_file_read(&sheet->file, true, look_under_blanks, training);
    }
}

static void read_rows(struct sheet *sheet)
{
    progress_begin("Reading");
    survey(sheet, true);
    bool read = sheet_read(sheet, 0, NULL, NULL);
    if (!read && !sheet->file.source.head_is_all) { /* the head may have misled */
        survey(sheet, false);
        read = sheet_read(sheet, 0, NULL, NULL);
    }
    if (!read) {
        fail_on_faults(sheet);
    }
    progress_end();
}

struct training training_read(const struct settings *settings)
{
    const struct csv_file file =
        csv_file_open(settings->train, &settings->dialect, &settings->outcome, 1, true);
    struct training training = {sheet_new(file, true), allocate(file.count, sizeof(enum omission))};
    moose_kind *kinds = apply_options(&training, settings);
    choose_columns(&training, kinds);
    free(kinds);
    read_rows(&training.sheet);
    for (size_t j = 0; j < training.sheet.count; j++) {
        struct column *column = &training.sheet.columns[j];
        column->is_id |= column->inferred && counts_rows(&training.sheet, column);
        training.omitted[column->field] = column->is_id ? OMITTED_AS_ID : OMITTED_NOT;
    }
    return training;
}

void training_free(struct training *training)
{
    sheet_free(&training->sheet);
    free(training->omitted);
}
