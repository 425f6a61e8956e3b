/* The command line. */
#ifndef MOOSE_COMMAND_SETTINGS_H
#define MOOSE_COMMAND_SETTINGS_H

#include "dictionary.h"

#include <moose/moose.h>

enum command {
    COMMAND_PROJECT,
    COMMAND_FIT,
    COMMAND_SCORE,
    COMMAND_MONITOR,
    COMMAND_SELECT
};

/* How every input file is written. A member that is 0 leaves it to the file. */
struct dialect {
    const char *encoding;
    char separator;
    unsigned barred_forms; /* by --decimal and --dates */
    size_t skip;
    struct dictionary missing; /* beside the usual words */
};

/* Texts are borrowed from the arguments, and are NULL where none was given. */
struct settings {
    enum command command;
    const char *train, *saved, *test;
    const char *outcome, *weights, *group, *predictions, *id;
    struct dictionary ignored, categories;
    struct dialect dialect;
    moose_estimator estimator; /* 0 for the best that the model has */
    moose_strategy strategy;   /* 0 to choose by the number of columns */
    double level, max_mse;
    const char *output, *save;
    bool json;
};

/* The names that the options take, by their values. */
extern const char *const command_names[], *const estimator_names[], *const strategy_names[];

/* Exits after --help and --version, and on a mistake. */
struct settings settings_read(int argc, char **argv);

void settings_free(struct settings *settings);

#endif
