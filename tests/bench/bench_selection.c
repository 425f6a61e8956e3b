/* Cross-validation and searches, in fits of the same data and beside scikit-learn and R's leaps.
 *
 *     bench_selection [FOLDER]
 *
 * FOLDER holds the peers' scripts, as tests/bench does; without it the peers are left out. PYTHON
 * names an interpreter that has scikit-learn. */
#include "harness.h"

#include <math.h>
#include <moose/candidates.h>
#include <moose/cv.h>
#include <moose/splits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct selection {
    struct data data;
    size_t *labels;
    const moose_options *options;
    moose_strategy strategy;
    double result; /* for a peer to confirm */
};

static void run_fit(void *context)
{
    const struct selection *s = context;
    moose_fit *fit = NULL;
    must(moose_fit_new(&s->data.x, &s->data.y, NULL, s->options, &fit));
    moose_fit_free(fit);
}

static void run_cv(void *context)
{
    struct selection *s = context;
    moose_cv *cv = NULL;
    must(moose_cv_new(&s->data.x, &s->data.y, NULL, s->labels, s->data.x.rows, s->options, &cv));
    s->result = moose_cv_mse(cv);
    moose_cv_free(cv);
}

/* Nested models get their PRESS too. */
static void run_search(void *context)
{
    struct selection *s = context;
    moose_search *search = NULL;
    moose_candidates *candidates = NULL;
    must(moose_search_new(s->strategy, &search));
    must(moose_candidates_new(&s->data.x, &s->data.y, NULL, search, NULL, &candidates));
    const size_t count = moose_candidates_count(candidates);
    double *press = allocate(count);
    if (s->strategy != MOOSE_STRATEGY_BEST_SUBSETS) {
        must(moose_candidates_press(candidates, &s->data.x, &s->data.y, NULL, NULL, press, count));
    }
    s->result = 0;
    for (size_t c = 1; c < count; c++) {
        s->result += moose_candidates_values(candidates, MOOSE_CRITERION_RSS)[c];
    }
    free(press);
    moose_candidates_free(candidates);
    moose_search_free(search);
}

/* A peer reads doubles from its standard input: the numbers of rows and columns, x by rows, y, and
 * any labels. It writes its seconds and its result. */
static void write_data(const struct selection *s, FILE *file)
{
    const moose_matrix *x = &s->data.x;
    (void)fwrite((double[]){(double)x->rows, (double)x->cols}, sizeof(double), 2, file);
    (void)fwrite(s->data.xs, sizeof(double), x->rows * x->cols, file);
    (void)fwrite(s->data.ys, sizeof(double), x->rows, file);
    for (size_t i = 0; s->labels != NULL && i < x->rows; i++) {
        (void)fwrite(&(double){(double)s->labels[i]}, sizeof(double), 1, file);
    }
    (void)fseek(file, 0, SEEK_SET);
}

static void compare(const struct selection *s, double seconds, const char *name,
                    const char *program, const char *folder, const char *script)
{
    char path[4096];
    char line[128] = "";
    FILE *input = tmpfile();
    FILE *output = tmpfile();
    if (input == NULL || output == NULL) {
        perror("tmpfile");
        exit(EXIT_FAILURE);
    }
    write_data(s, input);
    (void)snprintf(path, sizeof path, "%s/%s", folder, script);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    pid_t child = 0;
    int status = 1;
    if (posix_spawnp(&child, program, &actions, NULL, (char *[]){(char *)program, path, NULL},
                     environ) == 0) {
        (void)waitpid(child, &status, 0);
    }
    if (status == 0 && fseek(output, 0, SEEK_SET) == 0 && fgets(line, sizeof line, output)) {
        char *rest = NULL;
        const double peer = strtod(line, &rest);
        printf("    %s: %.0f ms, so %.1fx; the results differ by %.0e\n", name, 1e3 * peer,
               peer / seconds, fabs(strtod(rest, NULL) / s->result - 1));
    } else {
        printf("    %s: could not run %s %s\n", name, program, path);
    }
    posix_spawn_file_actions_destroy(&actions);
    (void)fclose(input);
    (void)fclose(output);
}

static double time_cv(struct selection *s, const char *name, moose_folds kind, size_t folds,
                      double fit)
{
    must(moose_split_folds(NULL, kind, folds, 1, s->labels, s->data.x.rows));
    const double seconds = best_seconds(run_cv, s);
    printf("  %-28s %8.3f ms, %.2f fits\n", name, 1e3 * seconds, seconds / fit);
    return seconds;
}

static void time_validation(struct design design, const char *folder)
{
    struct selection s = {.data = data_new(design, 1), .labels = (size_t *)allocate(design.rows)};
    const double fit = best_seconds(run_fit, &s);
    printf("%zu x %zu, %s, condition %g: a fit takes %.3f ms\n", design.rows, design.cols,
           design.column_major ? "column-major" : "row-major", fmax(design.condition, 1),
           1e3 * fit);
    const double cv = time_cv(&s, "10 shuffled folds", MOOSE_FOLDS_SHUFFLED, 10, fit);
    if (folder != NULL) {
        const char *python = getenv("PYTHON");
        compare(&s, cv, "cross_val_score", python ? python : "python3", folder, "peer_cv.py");
    }
    (void)time_cv(&s, "10 contiguous folds", MOOSE_FOLDS_CONTIGUOUS, 10, fit);
    (void)time_cv(&s, "shuffled folds of 8 rows", MOOSE_FOLDS_SHUFFLED, design.rows / 8, fit);
    (void)time_cv(&s, "shuffled folds of 40 rows", MOOSE_FOLDS_SHUFFLED, design.rows / 40, fit);
    (void)time_cv(&s, "leave-one-out", MOOSE_FOLDS_CONTIGUOUS, design.rows, fit);
    for (int forward = 0; forward < 2; forward++) {
        s.strategy = forward ? MOOSE_STRATEGY_FORWARD : MOOSE_STRATEGY_NESTED;
        const double seconds = best_seconds(run_search, &s);
        printf("  %-28s %8.3f ms, %.2f fits\n",
               forward ? "forward steps with PRESS" : "nested models with PRESS", 1e3 * seconds,
               seconds / fit);
    }
    free(s.labels);
    data_free(&s.data);
}

/* Only the first `useful` columns bear on y. The fewer do, the less a bound can prune. */
static void time_subsets(size_t cols, size_t useful, const char *folder)
{
    struct selection s = {.data = data_new((struct design){1000, cols, false, 30}, 1),
                          .strategy = MOOSE_STRATEGY_BEST_SUBSETS};
    for (size_t i = 0; i < s.data.x.rows; i++) {
        for (size_t j = useful; j < cols; j++) {
            s.data.ys[i] -= s.data.xs[i * cols + j] * cos((double)j);
        }
    }
    const double seconds = best_seconds(run_search, &s);
    printf("best subsets of %zu correlated columns, %zu of them useful: %.1f ms\n", cols, useful,
           1e3 * seconds);
    if (folder != NULL) {
        compare(&s, seconds, "leaps", "Rscript", folder, "peer_subsets.R");
    }
    data_free(&s.data);
}

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : NULL;
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    time_validation((struct design){.rows = 300000, .cols = 32}, folder);
    time_validation((struct design){.rows = 300000, .cols = 32, .column_major = true}, NULL);
    time_validation((struct design){.rows = 20011, .cols = 101, .condition = 1e4}, NULL);
    time_validation((struct design){.rows = 1000, .cols = 10}, NULL);
    time_subsets(33, 33, folder);
    time_subsets(40, 10, folder);
    time_subsets(40, 0, folder);
    time_subsets(40, 40, NULL);
    return 0;
}
