/* Times the ridge path, the spline and neighbours beside scikit-learn and R, on the same data, and
 * times each with a tenth of the rows.
 *
 *     bench_smoothing tests/bench [ridge|spline|neighbours|ar1]
 *
 * The first argument is the folder of the peers' scripts. PYTHON names the interpreter. */
#include "harness.h"

#include <moose/ridge.h>
#include <moose/smoother.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct trial {
    const char *job;
    size_t rows, cols;
    size_t setting; /* the number of penalties, knots or neighbours */
};

struct timing {
    struct trial trial;
    struct data data;
};

static bool is_job(const struct trial *trial, const char *job)
{
    return strcmp(trial->job, job) == 0;
}

static void run(void *context)
{
    const struct trial *trial = &((const struct timing *)context)->trial;
    const moose_matrix *x = &((const struct timing *)context)->data.x;
    const moose_vector *y = &((const struct timing *)context)->data.y;
    moose_smoother *smoother = NULL;
    if (is_job(trial, "ridge")) {
        double *penalties = allocate(trial->setting);
        for (size_t l = 0; l < trial->setting; l++) {
            penalties[l] = pow(10, -2 + 8 * (double)l / (double)(trial->setting - 1));
        }
        moose_ridge_path *path = NULL;
        must(moose_ridge_path_new(x, y, NULL, &(moose_vector){penalties, trial->setting, 1}, NULL,
                                  &path));
        moose_ridge_path_free(path);
        free(penalties);
    } else if (is_job(trial, "spline")) {
        must(moose_smoother_new_spline(x, y, NULL, trial->setting, MOOSE_PENALTY_GCV, 0, NULL,
                                       &smoother));
    } else if (is_job(trial, "neighbours")) {
        must(moose_smoother_new_neighbours(x, y, NULL, trial->setting, NULL, &smoother));
    } else {
        must(moose_smoother_new_ar1(x, y, NULL, 0.5, NULL, &smoother));
    }
    moose_smoother_free(smoother);
}

/* NaN if the peer is not installed. */
static double peer_seconds(const struct timing *timing, const char *folder)
{
    const struct trial *trial = &timing->trial;
    FILE *file = tmpfile(); /* the peer inherits it, and reads it by its descriptor */
    if (file == NULL) {
        return NAN;
    }
    (void)fwrite(timing->data.xs, sizeof(double), trial->rows * trial->cols, file);
    (void)fwrite(timing->data.ys, sizeof(double), trial->rows, file);
    rewind(file);

    const bool r = is_job(trial, "spline");
    char command[256];
    setenv("PEERS", folder, 1);
    (void)snprintf(command, sizeof command, "%s \"$PEERS\"/smoothing_peers.%s %s %zu %zu %zu <&%d",
                   r ? "Rscript" : "\"${PYTHON:-python3}\"", r ? "R" : "py", trial->job,
                   trial->rows, trial->cols, trial->setting, fileno(file));
    FILE *peer = popen(command, "r");
    char line[64];
    const double seconds = peer && fgets(line, sizeof line, peer) ? strtod(line, NULL) : NAN;
    if (peer != NULL) {
        pclose(peer);
    }
    (void)fclose(file);
    return seconds;
}

static void measure(struct trial trial, const char *folder)
{
    struct timing timing = {trial,
                            data_new((struct design){.rows = trial.rows, .cols = trial.cols}, 1)};
    for (size_t i = 0; i < trial.rows && is_job(&trial, "spline"); i++) {
        timing.data.ys[i] += sin(4 * timing.data.xs[i]);
    }
    const double ours = best_seconds(run, &timing);
    const double theirs = is_job(&trial, "ar1") ? NAN : peer_seconds(&timing, folder);
    timing.data.x.rows = timing.data.y.size = trial.rows / 10;
    const double tenth = best_seconds(run, &timing);
    printf("%-10s %8zu %7zu %7zu %9.2f %9.2f %7.1f %8.1f\n", trial.job, trial.rows, trial.cols,
           trial.setting, 1e3 * ours, 1e3 * theirs, theirs / ours, ours / tenth);
    (void)fflush(stdout);
    data_free(&timing.data);
}

int main(int argc, char **argv)
{
    const struct trial trials[] = {{"ridge", 300000, 32, 50},      {"ridge", 1000, 10, 50},
                                   {"ridge", 5000, 500, 50},       {"ridge", 200, 20000, 50},
                                   {"ridge", 100, 3000, 50},       {"spline", 100000, 1, 200},
                                   {"spline", 100000, 1, 100000},  {"spline", 100000, 1, 0},
                                   {"spline", 1000, 1, 0},         {"spline", 1000000, 1, 200},
                                   {"neighbours", 100000, 3, 10},  {"neighbours", 1000000, 3, 10},
                                   {"neighbours", 20000, 2, 500},  {"neighbours", 20000, 10, 10},
                                   {"neighbours", 20000, 100, 10}, {"ar1", 1000000, 8, 0}};
    if (argc < 2) {
        (void)fputs("usage: bench_smoothing tests/bench [ridge|spline|neighbours|ar1]\n", stderr);
        return EXIT_FAILURE;
    }
    printf("%-10s %8s %7s %7s %9s %9s %7s %8s\n", "job", "rows", "columns", "setting", "ours, ms",
           "peer, ms", "ratio", "10x rows");
    for (size_t t = 0; t < sizeof trials / sizeof *trials; t++) {
        if (argc < 3 || is_job(&trials[t], argv[2])) {
            measure(trials[t], argv[1]);
        }
    }
    return EXIT_SUCCESS;
}
