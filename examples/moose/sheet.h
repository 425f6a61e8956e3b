/* Some columns of a CSV file, converted for the library: all their rows, or a run of them. */
#ifndef MOOSE_COMMAND_SHEET_H
#define MOOSE_COMMAND_SHEET_H

#include "cells.h"
#include "csv_file.h"

struct column {
    const char *name; /* as the model knows it; borrowed */
    size_t field;
    moose_kind kind;
    bool inferred; /* its cells decide its kind */
    bool verbatim; /* no text is a missing value */
    bool complete; /* no value may be missing */
    unsigned forms;

    double *numbers;
    int32_t *codes;
    struct dictionary levels;
    bool may_be_id, is_id; /* an id's texts are not kept */

    struct fault {
        size_t count, line;
        char *text;
        enum fault_cause {
            FAULT_FORM,
            FAULT_TWO_WAYS,
            FAULT_MISSING,
            FAULT_NEGATIVE
        } cause;
    } fault; /* the first, and how many there are */

    struct {
        double sum, largest, last; /* the first two are of the rows before the last */
    } total;
};

struct sheet {
    struct csv_file file;
    struct column *columns;
    size_t count;
    bool *taken;   /* for each field */
    bool training; /* rows that cannot be learned from are left out */

    size_t rows, capacity; /* in memory */
    size_t rows_before;    /* in the runs before */
    size_t rows_without_outcome, rows_without_weight;
    moose_column *views;
};

/* Takes over the file. */
struct sheet sheet_new(struct csv_file file, bool training);

/* The result lasts as long as the sheet. */
struct column *sheet_add(struct sheet *sheet, const char *name, size_t field, moose_kind kind);

/* A column of texts as they stand, which the library is not given. */
struct column *sheet_add_labels(struct sheet *sheet, size_t field);

/* The column of this kind, or NULL. */
const struct column *sheet_column(const struct sheet *sheet, moose_kind kind);

/* Its numbers, in `view`, or NULL. */
const moose_vector *sheet_vector(const struct sheet *sheet, moose_kind kind, moose_vector *view);

/* The rows in memory, without the columns that only name them. */
moose_table sheet_table(struct sheet *sheet);

bool sheet_is_missing(const struct sheet *sheet, const char *text);

/* Which of `forms` the text has. Sets `*value`, and sets `*two_ways` if they disagree about it. */
unsigned sheet_read_cell(const struct sheet *sheet, const char *text, unsigned forms, double *value,
                         bool *two_ways);

typedef void (*run_reader)(void *context, struct sheet *sheet);

/* Converts the file. Without a reader, all its rows stay in memory; with one, each run of `rows`
 * goes to it. Returns false if a column has a fault. */
bool sheet_read(struct sheet *sheet, size_t rows, run_reader reader, void *context);

/* Gives back the memory of the predictors from this row on. */
void sheet_release(struct sheet *sheet, size_t first);

void sheet_free(struct sheet *sheet);

static inline bool has_levels(moose_kind kind)
{
    return kind == MOOSE_KIND_CATEGORIES || kind == MOOSE_KIND_GROUPS;
}

static inline bool is_predictor(moose_kind kind)
{
    return kind < MOOSE_KIND_OUTCOME;
}

#endif
