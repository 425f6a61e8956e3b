/* The moose command. Every form of it learns or loads a model, then perhaps scores a test file, and
 * reports. docs/command.md is its manual. */
#include "fail.h"
#include "faults.h"
#include "output_file.h"
#include "progress.h"
#include "report.h"

#include <locale.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A run of test rows holds about this many cells of the design, within these bounds. */
    RUN_CELLS = 1 << 19,
    LEAST_RUN_ROWS = 256,
    MOST_RUN_ROWS = 16384
};

/* What a run has made so far. */
struct run {
    struct settings settings;
    struct training training;
    struct learned learned;
    struct batch batch;
    struct selection selection;
    struct scoring scoring;
};

static void learn(struct run *run)
{
    const struct settings *settings = &run->settings;
    struct sheet *training = &run->training.sheet,
                 *test = settings->test ? &run->batch.sheet : NULL;
    if (settings->command == COMMAND_MONITOR) {
        learn_monitor(&run->learned, training);
    } else if (settings->command != COMMAND_SELECT) {
        learn_regression(&run->learned, training);
    } else {
        if (test != NULL && !sheet_read(test, 0, NULL, NULL)) {
            fail_on_faults(test);
        }
        run->selection = select_model(settings, &run->learned, training, test);
    }
}

static void score(struct run *run)
{
    struct sheet *sheet = &run->batch.sheet;
    const size_t fitting =
        RUN_CELLS / (sheet->count + moose_encoding_predictors(run->learned.encoding) + 1);
    const size_t rows = fitting < LEAST_RUN_ROWS  ? LEAST_RUN_ROWS
                        : fitting > MOST_RUN_ROWS ? MOST_RUN_ROWS
                                                  : fitting;
    if (run->scoring.output != stdout || !isatty(STDOUT_FILENO)) {
        progress_begin("Scoring");
    }
    if (run->settings.command == COMMAND_SELECT) { /* which has read it */
        scoring_add(&run->scoring, sheet);
    } else if (!sheet_read(sheet, rows, scoring_add, &run->scoring)) {
        fail_on_faults(sheet);
    }
    scoring_end(&run->scoring);
    progress_end();
}

static void tell(const struct run *run)
{
    const struct settings *settings = &run->settings;
    struct report report = {.settings = settings,
                            .learned = &run->learned,
                            .training = settings->train ? &run->training : NULL,
                            .scoring = settings->test ? &run->scoring : NULL,
                            .selection = run->selection.candidates ? &run->selection : NULL};
    FILE *file = run->scoring.output == stdout ? stderr : stdout;
    report_complete(&report);
    (settings->json ? report_print_json : report_print_text)(&report, file);
    report_free(&report);
    if (fflush(file) != 0 || ferror(file)) {
        fail_on_file("the report");
    }
}

static void run_free(struct run *run)
{
    scoring_free(&run->scoring);
    selection_free(&run->selection);
    if (run->settings.test != NULL) {
        sheet_free(&run->batch.sheet);
    }
    learned_free(&run->learned);
    if (run->settings.train != NULL) {
        training_free(&run->training);
    }
    settings_free(&run->settings);
}

int main(int argc, char **argv)
{
    /* For UTF-8 alone: numbers and messages are the same under any user's locale. */
    if (setlocale(LC_CTYPE, "C.UTF-8") == NULL) {
        (void)setlocale(LC_CTYPE, "en_US.UTF-8");
    }
    struct run run = {.settings = settings_read(argc, argv)};
    const struct settings *settings = &run.settings;
    if (settings->test && strcmp(settings->test, "-") != 0 && access(settings->test, R_OK) != 0) {
        fail_on_file(settings->test);
    }
    if (settings->train != NULL) {
        run.training = training_read(settings);
        run.learned = learn_encoding(settings, &run.training.sheet);
    } else {
        run.learned = learned_load(settings->saved);
    }
    /* Before the fit, so that a mistake in the test file's header costs no time. */
    if (settings->test != NULL) {
        run.batch = batch_open(settings, &run.learned, settings->train ? &run.training : NULL);
        run.scoring = scoring_begin(settings, &run.learned, &run.batch);
    }
    if (settings->train != NULL) {
        learn(&run);
    }
    if (settings->test != NULL) {
        score(&run);
    }
    if (settings->save != NULL) {
        learned_save(&run.learned, settings->save);
    }
    output_commit();
    tell(&run);

    const double mse = moose_projection_mse(run.scoring.projection);
    const bool within = isnan(settings->max_mse) || mse <= settings->max_mse;
    if (!within) {
        complain("the projected MSE, %g, is not within --max-mse %g", mse, settings->max_mse);
    }
    run_free(&run);
    return within ? EXIT_SUCCESS : EXIT_ABOVE_MAX_MSE;
}
