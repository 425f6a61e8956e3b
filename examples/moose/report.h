/* What a run found, as its two reports tell it. */
#ifndef MOOSE_COMMAND_REPORT_H
#define MOOSE_COMMAND_REPORT_H

#include "scoring.h"
#include "selection.h"

enum use {
    USE_NUMBER,
    USE_TIME,
    USE_CATEGORY,
    USE_POOLED,
    USE_IGNORED, /* from here on, the column is left out */
    USE_ROW_LABELS,
    USE_ID,
    USE_CONSTANT,
    USE_EMPTY,
    USE_NAMELESS,
    USE_COUNT
};

/* The reports tell of the others in their own words, or have no use for them. */
#define NOTED_FLAGS                                                                                \
    (~(uint32_t)(MOOSE_FLAG_LEVERAGE_ONE | MOOSE_FLAG_ZERO_WEIGHTS | MOOSE_FLAG_NO_PREDICTORS |    \
                 MOOSE_FLAG_PENALISED))

struct column_note {
    const char *name;
    enum use use;
    size_t levels, rare_levels, missing, test_missing, unseen;
};

/* The last three pointers may be NULL. A figure that the run does not have is NaN. */
struct report {
    const struct settings *settings;
    const struct learned *learned;
    const struct training *training;
    const struct scoring *scoring;
    const struct selection *selection;

    const char *outcome; /* or NULL */
    double training_mse, loo_mse, usual_mse, lower_mse, upper_mse, actual_r2;
    size_t loo_rows;
    uint32_t flags;
    struct column_note *columns;
    size_t column_count;
};

/* Given the first five members, works out the rest. */
void report_complete(struct report *report);

void report_print_text(const struct report *report, FILE *file);
void report_print_json(const struct report *report, FILE *file);

/* Parts of the text. */
void print_answer(const struct report *report, FILE *file);
void print_columns(const struct report *report, FILE *file);
void print_candidates(const struct report *report, FILE *file);

void report_free(struct report *report);

#endif
