/* Compares projected with actual error for ridge and the spline, from much smoothing to little, on
 * new rows like the training rows and on rows that reach beyond them. plots/smoother_simulation.gp
 * draws its output.
 *
 *     smoother_simulation [replications]
 */
#include "support/common.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TRAINING = 100,
    ROWS = TRAINING + 300,
    PREDICTORS = 30
};

struct scenario {
    const char *name;
    bool spline;
    double reach; /* of the new rows, relative to the training rows */
};

/* The training rows come first. */
struct sample {
    double x[ROWS * PREDICTORS], truth[ROWS], y[ROWS];
    moose_matrix train, test;
};

enum measure {
    ACTUAL,
    ROHLFS,
    CLASSICAL,
    PRESS,
    BIAS, /* the squared error of the same smoother on the noiseless outcome */
    MEASURES
};

static void draw_sample(const struct scenario *scenario, uint64_t *seed, struct sample *sample)
{
    const size_t cols = scenario->spline ? 1 : PREDICTORS;
    for (size_t i = 0; i < ROWS; i++) {
        double *row = sample->x + i * cols;
        const double reach = i < TRAINING ? 1 : scenario->reach;
        double sum = 0;
        for (size_t j = 0; j < cols; j++) {
            row[j] = reach * (2 * draw_uniform(seed) - 1);
            sum += row[j] / ((double)j + 1);
        }
        sample->truth[i] = scenario->spline ? sin(5 * row[0]) : sum;
        sample->y[i] = sample->truth[i] + (0.5 + 0.2 * row[0]) * draw_normal(seed);
    }
    sample->train = (moose_matrix){sample->x, TRAINING, cols, (ptrdiff_t)cols, 1};
    sample->test =
        (moose_matrix){sample->x + TRAINING * cols, ROWS - TRAINING, cols, (ptrdiff_t)cols, 1};
}

/* Fits `outcome` with `df` degrees of freedom, and projects by both estimators. Returns PRESS. */
static double project(const struct sample *sample, const double *outcome, double df,
                      moose_projection **projections)
{
    const moose_estimator estimators[] = {MOOSE_ESTIMATOR_ROHLFS, MOOSE_ESTIMATOR_CLASSICAL};
    const moose_vector y = {outcome, TRAINING, 1};
    if (sample->train.cols == 1) {
        moose_smoother *spline = NULL;
        must(moose_smoother_new_spline(&sample->train, &y, NULL, 0, MOOSE_PENALTY_DF, df, NULL,
                                       &spline));
        for (size_t e = 0; e < 2; e++) {
            must(moose_smoother_project(spline, &sample->test, NULL, estimators[e], NULL,
                                        &projections[e]));
        }
        const double press = moose_smoother_press(spline);
        moose_smoother_free(spline);
        return press;
    }
    moose_ridge_path *path = NULL;
    moose_options *options = NULL;
    moose_fit *fit = NULL;
    double penalty = 0;
    must(moose_ridge_path_new(&sample->train, &y, NULL, NULL, NULL, &path));
    must(moose_ridge_path_choose(path, MOOSE_PENALTY_DF, df, &penalty));
    must(moose_options_new(&options));
    must(moose_options_set_ridge(options, penalty));
    must(moose_fit_new(&sample->train, &y, NULL, options, &fit));
    for (size_t e = 0; e < 2; e++) {
        must(moose_projection_new(moose_fit_model(fit), &sample->test, NULL, estimators[e], NULL,
                                  &projections[e]));
    }
    const double press = moose_fit_press(fit);
    moose_fit_free(fit);
    moose_options_free(options);
    moose_ridge_path_free(path);
    return press;
}

static double error_of(const moose_projection *projection, const double *outcome)
{
    double sum = 0;
    for (size_t i = TRAINING; i < ROWS; i++) {
        sum += pow(outcome[i] - moose_projection_predictions(projection)[i - TRAINING], 2);
    }
    return sum / (ROWS - TRAINING);
}

static void add_replication(const struct sample *sample, double df, double *sums)
{
    moose_projection *projections[4];
    sums[PRESS] += project(sample, sample->y, df, projections) / TRAINING;
    sums[ACTUAL] += error_of(projections[0], sample->y);
    sums[ROHLFS] += moose_projection_mse(projections[0]);
    sums[CLASSICAL] += moose_projection_mse(projections[1]);
    project(sample, sample->truth, df, projections + 2);
    sums[BIAS] += error_of(projections[2], sample->truth);
    for (size_t p = 0; p < 4; p++) {
        moose_projection_free(projections[p]);
    }
}

int main(int argc, char **argv)
{
    const long replications = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
    if (replications < 1) {
        die("usage: smoother_simulation [replications]");
    }
    const struct scenario scenarios[] = {{"ridge_like", false, 1},
                                         {"ridge_beyond", false, 1.5},
                                         {"spline_like", true, 1},
                                         {"spline_beyond", true, 1.1}};
    const double dfs[] = {4, 6, 8, 12, 16, 20, 25, 31};
    static struct sample sample;
    puts("scenario        df  actual  Rohlfs classical PRESS/n   bias2");
    for (size_t s = 0; s < sizeof scenarios / sizeof *scenarios; s++) {
        for (size_t d = 0; d < sizeof dfs / sizeof *dfs; d++) {
            uint64_t seed = 1;
            double sums[MEASURES] = {0};
            for (long r = 0; r < replications; r++) {
                draw_sample(&scenarios[s], &seed, &sample);
                add_replication(&sample, dfs[d], sums);
            }
            printf("%-14s %3.0f", scenarios[s].name, dfs[d]);
            for (enum measure m = 0; m < MEASURES; m++) {
                printf(" %*.3f", m == CLASSICAL ? 9 : 7, sums[m] / (double)replications);
            }
            putchar('\n');
        }
    }
    return EXIT_SUCCESS;
}
