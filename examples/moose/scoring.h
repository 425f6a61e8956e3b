/* Projects a batch a run of rows at a time, and keeps what the report needs. */
#ifndef MOOSE_COMMAND_SCORING_H
#define MOOSE_COMMAND_SCORING_H

#include "batch.h"

#include <stdio.h>

enum {
    LEAST_RELIABLE_ROWS = 5
};

/* NaN stands for what is not known. */
struct scored_row {
    size_t number;                                   /* the first below the header is 1 */
    char *id;                                        /* or NULL */
    double prediction, error, lower, upper, outcome; /* the error is a projected square */
    bool extrapolated;
};

/* Weighted means over the rows that have both an outcome and a prediction. */
struct actual {
    size_t rows;
    double weight, mse, mae, coverage, projected_mse, mean, variance;
};

struct scoring {
    const struct settings *settings;
    const struct learned *learned;
    struct batch *batch;
    FILE *output;

    size_t rows;
    moose_projection *projection; /* of the rows that can be predicted, once it has ended */
    size_t *missing, *unseen;     /* for each of the encoding's columns */
    struct actual actual;
    struct scored_row least_reliable[LEAST_RELIABLE_ROWS];
    size_t least_reliable_count;

    struct dictionary group_names;
};

/* Opens the output, if there is one. All three are borrowed. */
struct scoring scoring_begin(const struct settings *settings, const struct learned *learned,
                             struct batch *batch);

/* A run_reader. */
void scoring_add(void *context, struct sheet *sheet);

void scoring_end(struct scoring *scoring);

void scoring_free(struct scoring *scoring);

/* The estimator that the settings ask of a model. */
moose_estimator chosen_estimator(const struct settings *settings, const struct learned *learned);

#endif
