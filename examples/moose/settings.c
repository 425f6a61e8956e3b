#include "settings.h"

#include "cells.h"
#include "fail.h"
#include "output_file.h"
#include "text.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: moose project --outcome NAME TRAIN TEST\n"
    "       moose fit     --outcome NAME --save MODEL TRAIN\n"
    "       moose score   MODEL TEST\n"
    "       moose monitor --outcome NAME --predictions NAME REFERENCE [TEST]\n"
    "       moose select  --outcome NAME TRAIN [TEST]\n"
    "\n"
    "  project  fits a regression, and says what error to expect on the rows of TEST\n"
    "  fit      fits one and saves it\n"
    "  score    does what project does, with a saved model or monitor\n"
    "  monitor  does it for another model's predictions, from rows that it was not fitted to\n"
    "  select   compares regressions on subsets of the columns\n"
    "Tables are CSV files, or - for standard input. TEST needs no outcomes.\n"
    "\n"
    "Columns:\n"
    "  --outcome NAME      the column to predict\n"
    "  --predictions NAME  the other model's predictions of it\n"
    "  --weights NAME      each row's precision\n"
    "  --group NAME        the category, such as a store, whose effects are pooled\n"
    "  --id NAME           what names a row in the results\n"
    "  --ignore NAME       not a predictor; may be repeated\n"
    "  --category NAME     a category, though it holds numbers; may be repeated\n"
    "Results:\n"
    "  --json              the report as JSON\n"
    "  --output FILE       each row's prediction, error and interval as CSV; - for standard "
    "output\n"
    "  --save FILE         the model or monitor, for score and for Python\n"
    "  --level P           of the intervals (default: 0.95)\n"
    "  --max-mse X         exit with 4 unless the projected MSE is at most X\n"
    "  --estimator E       adaptive (the default), shrunk, classical or rohlfs\n"
    "  --strategy S        for select: best, forward, backward or nested\n"
    "Files, where they leave it in doubt:\n"
    "  --missing WORD      a missing value, as are empty cells, NA, NaN and ?; may be repeated\n"
    "  --separator C       one of , ; | : a space, or tab\n"
    "  --decimal C         . or ,\n"
    "  --dates ORDER       dmy or mdy\n"
    "  --skip N            lines to pass over before looking for the header\n"
    "  --encoding NAME     such as windows-1252 or UTF-16 (default: UTF-8)\n"
    "  --help, --version\n"
    "\n"
    "Exit codes: 0 done, 1 bad input, 2 bad usage, 3 a file or memory failed, 4 above --max-mse.";

const char *const command_names[] = {
    [COMMAND_PROJECT] = "project", [COMMAND_FIT] = "fit",       [COMMAND_SCORE] = "score",
    [COMMAND_MONITOR] = "monitor", [COMMAND_SELECT] = "select", NULL};
const char *const estimator_names[] = {[MOOSE_ESTIMATOR_ROHLFS] = "rohlfs",
                                       [MOOSE_ESTIMATOR_CLASSICAL] = "classical",
                                       [MOOSE_ESTIMATOR_SHRUNK] = "shrunk",
                                       [MOOSE_ESTIMATOR_ADAPTIVE] = "adaptive",
                                       NULL};
const char *const strategy_names[] = {[MOOSE_STRATEGY_NESTED] = "nested",
                                      [MOOSE_STRATEGY_BEST_SUBSETS] = "best",
                                      [MOOSE_STRATEGY_FORWARD] = "forward",
                                      [MOOSE_STRATEGY_BACKWARD] = "backward",
                                      NULL};

/* The place of the text among the names, which end in NULL. */
static unsigned choose(const char *what, const char *text, const char *const *names)
{
    char choices[100] = "";
    for (unsigned i = 0, length = 0; names[i] != NULL; i++) {
        if (strcmp(text, names[i]) == 0) {
            return i;
        }
        length +=
            (unsigned)snprintf(choices + length, sizeof choices - length, " \"%s\"", names[i]);
    }
    fail(EXIT_USAGE, "%s is one of%s, not \"%s\"", what, choices, shown(text));
}

static double number_within(const char *rule, const char *text, double least, double most)
{
    double value = NAN;
    if (!read_number(text, FORM_POINT, &value) || value < least || value > most) {
        fail(EXIT_USAGE, "%s, not \"%s\"", rule, shown(text));
    }
    return value;
}

static void take_dialect_option(struct dialect *dialect, int option, const char *text)
{
    static const char *const separators[] = {",", ";", "|", ":", " ", "tab", NULL};
    static const char *const marks[] = {".", ",", NULL}, *const orders[] = {"dmy", "mdy", NULL};
    static const char skip_rule[] = "--skip must be a whole number";
    switch (option) {
    case 'S':
        dialect->separator =
            ",;|: \t"[choose("--separator", strcmp(text, "\t") == 0 ? "tab" : text, separators)];
        break;
    case 'D':
        dialect->barred_forms &= ~(unsigned)(FORMS_POINT | FORMS_COMMA);
        dialect->barred_forms |= choose("--decimal", text, marks) ? FORMS_POINT : FORMS_COMMA;
        break;
    case 'T':
        dialect->barred_forms &= ~(unsigned)(FORM_DMY | FORM_MDY);
        dialect->barred_forms |= choose("--dates", text, orders) ? FORM_DMY : FORM_MDY;
        break;
    case 'K': {
        const double lines = number_within(skip_rule, text, 0, INT32_MAX);
        dialect->skip = (size_t)number_within(skip_rule, text, 0, floor(lines));
        break;
    }
    case 'M':
        (void)dictionary_add(&dialect->missing, text);
        break;
    default:
        dialect->encoding = text;
    }
}

static void take_option(struct settings *settings, int option, const char *text)
{
    switch (option) {
    case 'y':
        settings->outcome = text;
        break;
    case 'p':
        settings->predictions = text;
        break;
    case 'w':
        settings->weights = text;
        break;
    case 'g':
        settings->group = text;
        break;
    case 'n':
        settings->id = text;
        break;
    case 'i':
        (void)dictionary_add(&settings->ignored, text);
        break;
    case 'c':
        (void)dictionary_add(&settings->categories, text);
        break;
    case 'j':
        settings->json = true;
        break;
    case 'o':
        settings->output = text;
        break;
    case 's':
        settings->save = text;
        break;
    case 'l':
        settings->level = number_within("--level must be between 0 and 1", text, 1e-9, 1 - 1e-9);
        break;
    case 'm':
        settings->max_mse = number_within("--max-mse must be 0 or more", text, 0, INFINITY);
        break;
    case 'e':
        settings->estimator = 1 + choose("--estimator", text, estimator_names + 1);
        break;
    case 't':
        settings->strategy = 1 + choose("--strategy", text, strategy_names + 1);
        break;
    default:
        take_dialect_option(&settings->dialect, option, text);
    }
}

static void take_files(struct settings *settings, char *const *files, int count)
{
    static const char *const wanted[] = {
        [COMMAND_PROJECT] = "a training file and a test file",
        [COMMAND_FIT] = "one training file, and --save with a name for the model",
        [COMMAND_SCORE] = "a saved model and a test file",
        [COMMAND_MONITOR] = "a reference file, and a test file or --save",
        [COMMAND_SELECT] = "a training file, and perhaps a test file"};
    const enum command command = settings->command;
    if (command == COMMAND_FIT && settings->save == NULL) { /* its only output is the model */
        settings->save = settings->output;
        settings->output = NULL;
    }
    const bool saves = settings->save && (command == COMMAND_FIT || command == COMMAND_MONITOR);
    if (!(count == 2 && command != COMMAND_FIT) &&
        !(count == 1 && (saves || command == COMMAND_SELECT))) {
        fail(EXIT_USAGE, "%s takes %s; see moose --help", command_names[command], wanted[command]);
    }
    *(command == COMMAND_SCORE ? &settings->saved : &settings->train) = files[0];
    settings->test = count == 2 ? files[1] : NULL;
}

static void refuse(bool mistaken, const char *message)
{
    if (mistaken) {
        fail(EXIT_USAGE, "%s; see moose --help", message);
    }
}

static void check_options(const struct settings *s)
{
    const bool scores = s->command == COMMAND_SCORE, monitors = s->command == COMMAND_MONITOR;
    const bool selects = s->command == COMMAND_SELECT;
    refuse(!scores && !s->outcome, "name the column to predict with --outcome");
    refuse(monitors && !s->predictions, "name the other model's column with --predictions");
    refuse(!monitors && !scores && s->predictions, "--predictions is for monitor and score");
    refuse(s->group && (monitors || selects), "--group is for project, fit and score");
    refuse(scores && (s->save || s->ignored.count || s->categories.count),
           "a saved model is settled, so score takes no --ignore, --category or --save");
    refuse(s->strategy && !selects, "--strategy is for select");
    refuse(!s->test && (s->output || !isnan(s->max_mse)),
           "--output and --max-mse need a test file");
    refuse(s->save && output_is_standard(s->save), "--save needs the name of a file");
    refuse(s->train && s->test && strcmp(s->train, "-") == 0 && strcmp(s->test, "-") == 0,
           "only one file can be standard input");
}

static void protect_files(const struct settings *s)
{
    const char *const files[] = {s->output, s->save, s->train, s->saved, s->test};
    for (size_t written = 0; written < 2; written++) {
        for (size_t other = written + 1; other < sizeof files / sizeof *files; other++) {
            if (files[written] && files[other] &&
                output_would_replace(files[written], files[other])) {
                fail(EXIT_USAGE, "writing %s would overwrite %s, which this run %s",
                     shown_whole(files[written]), shown_whole(files[other]),
                     other == 1 ? "also writes" : "reads");
            }
        }
    }
}

struct settings settings_read(int argc, char **argv)
{
    static const struct option known[] = {
        {"outcome", 1, NULL, 'y'},   {"predictions", 1, NULL, 'p'},
        {"weights", 1, NULL, 'w'},   {"group", 1, NULL, 'g'},
        {"id", 1, NULL, 'n'},        {"ignore", 1, NULL, 'i'},
        {"category", 1, NULL, 'c'},  {"json", 0, NULL, 'j'},
        {"output", 1, NULL, 'o'},    {"save", 1, NULL, 's'},
        {"level", 1, NULL, 'l'},     {"max-mse", 1, NULL, 'm'},
        {"estimator", 1, NULL, 'e'}, {"strategy", 1, NULL, 't'},
        {"missing", 1, NULL, 'M'},   {"separator", 1, NULL, 'S'},
        {"decimal", 1, NULL, 'D'},   {"dates", 1, NULL, 'T'},
        {"skip", 1, NULL, 'K'},      {"encoding", 1, NULL, 'E'},
        {"help", 0, NULL, 'h'},      {"version", 0, NULL, 'V'},
        {NULL, 0, NULL, 0}};
    struct settings settings = {.level = 0.95, .max_mse = NAN};
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (option == 'h' || option == 'V') {
            printf("%s%s\n", option == 'h' ? usage : "moose ",
                   option == 'h' ? "" : moose_version());
            _Exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_SYSTEM);
        }
        if (option == ':' || option == '?') {
            fail(EXIT_USAGE, "%s %s; see moose --help", shown(argv[optind - 1]),
                 option == ':' ? "needs a value" : "is not an option");
        }
        take_option(&settings, option, optarg);
    }
    if (optind == argc) {
        fail(EXIT_USAGE, "no command was given\n%s", usage);
    }
    settings.command = choose("the command", argv[optind], command_names);
    take_files(&settings, argv + optind + 1, argc - optind - 1);
    check_options(&settings);
    protect_files(&settings);
    return settings;
}

void settings_free(struct settings *settings)
{
    dictionary_clear(&settings->ignored);
    dictionary_clear(&settings->categories);
    dictionary_clear(&settings->dialect.missing);
}
