/* Reruns the simulation of Rohlfs (2023, The American Statistician 77, 160-168): 45 nested models,
 * with heteroskedastic and with homoskedastic noise.
 *
 *     simulation [REPLICATIONS]
 *
 * The paper has 1,000 replications, and the default is 100. The tables are printed in part, and
 * written whole to DESIGN_by_size.csv and DESIGN_by_leverage.csv. */
#include "support/arguments.h"
#include "support/common.h"
#include "support/output.h"

#include <math.h>
#include <moose/candidates.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PREDICTORS = 45,
    MODELS = PREDICTORS + 1, /* the first has only an intercept, and is not in the tables */
    TEST_ROWS = 10000,
    BINS = 6 /* of leverage: fifths up to 1, and then the rest */
};

enum measure {
    TEST,
    PROJECTED,
    PRESS,
    TRAINING,
    FIXED_TEST,
    FIXED_PROJECTED,
    MEASURES,
    ROW_MEASURES = TRAINING /* the first three are also pooled by leverage */
};

static const char *const names[MEASURES] = {"test",     "projected",  "press",
                                            "training", "fixed_test", "fixed_projected"};

struct design {
    const char *name;
    size_t rows;
    double sigma, alpha; /* the noise is sigma + alpha t, where t is the sum of the predictors */
};

struct mean {
    double count, sum, squares;
};

struct tables {
    struct mean by_size[MODELS][MEASURES], by_leverage[BINS][ROW_MEASURES];
};

struct sample {
    double *xs, *ys;
    moose_matrix x;
    moose_vector y;
};

struct study {
    struct design design;
    uint64_t seed;
    struct sample train, test;
    moose_candidates *models;
    double *leverage, *values, *errors; /* for each model, a value for each row */
    struct tables tables;
};

static void add(struct mean *mean, double value)
{
    if (!isnan(value)) {
        mean->count++;
        mean->sum += value;
        mean->squares += value * value;
    }
}

static double value_of(const struct mean *mean)
{
    return mean->count > 0 ? mean->sum / mean->count : NAN;
}

static double standard_error(const struct mean *mean)
{
    return sqrt((mean->squares / mean->count - pow(value_of(mean), 2)) / (mean->count - 1));
}

static struct sample sample_new(size_t rows)
{
    double *xs = allocate(rows * (PREDICTORS + 1), sizeof *xs);
    double *ys = xs + rows * PREDICTORS;
    return (struct sample){xs, ys, {xs, rows, PREDICTORS, PREDICTORS, 1}, {ys, rows, 1}};
}

static double draw_predictor(struct study *study, size_t l)
{
    return (double)(PREDICTORS - l) * draw_normal(&study->seed);
}

/* It is scaled to variance 1. That of t is 1^2 + ... + 45^2. */
static double outcome(const struct design *d, double t, double noise)
{
    const double variance = 31395 * (1 + d->alpha * d->alpha) + d->sigma * d->sigma;
    return (t + (d->sigma + d->alpha * t) * noise) / sqrt(variance);
}

static void draw_sample(struct study *study, const struct sample *sample)
{
    for (size_t i = 0; i < sample->x.rows; i++) {
        double t = 0;
        for (size_t l = 0; l < PREDICTORS; l++) {
            t += sample->xs[i * PREDICTORS + l] = draw_predictor(study, l);
        }
        sample->ys[i] = outcome(&study->design, t, draw_normal(&study->seed));
    }
}

/* A fixed design keeps each model's own predictors. Those that it lacks are part of its noise, and
 * are drawn again with the rest of that. */
static void test_fixed_design(struct study *study, const double *residuals, double *mse)
{
    const struct sample *train = &study->train;
    const size_t rows = train->x.rows;
    for (size_t i = 0; i < rows; i++) {
        const double *x = train->xs + i * PREDICTORS;
        const double noise = draw_normal(&study->seed);
        double t = 0;
        for (size_t l = 0; l < PREDICTORS; l++) {
            t += x[l];
        }
        for (size_t size = PREDICTORS; size > 0; size--) {
            const double fitted = train->ys[i] - residuals[size * rows + i];
            mse[size] += pow(outcome(&study->design, t, noise) - fitted, 2) / (double)rows;
            t += draw_predictor(study, size - 1) - x[size - 1];
        }
    }
}

static struct mean *bin_of(struct study *study, double leverage)
{
    return study->tables.by_leverage[leverage < 1 ? (size_t)(leverage * (BINS - 1)) : BINS - 1];
}

static void pool_training_rows(struct study *study)
{
    const struct sample *train = &study->train;
    const size_t rows = train->x.rows;
    must(moose_candidates_training_rows(study->models, &train->x, &train->y, NULL, NULL,
                                        study->leverage, study->values, MODELS * rows));
    for (size_t i = rows; i < MODELS * rows; i++) {
        const double held_out = study->values[i] / (1 - study->leverage[i]);
        add(&bin_of(study, study->leverage[i])[PRESS], held_out * held_out);
    }
}

static void pool_test_rows(struct study *study)
{
    const struct sample *train = &study->train;
    const size_t count = (size_t)MODELS * TEST_ROWS;
    must(moose_candidates_test_rows(study->models, &train->x, &train->y, NULL, &study->test.x, NULL,
                                    MOOSE_ESTIMATOR_ROHLFS, NULL, study->values, study->leverage,
                                    study->errors, count));
    for (size_t i = TEST_ROWS; i < count; i++) {
        const double residual = study->test.ys[i % TEST_ROWS] - study->values[i];
        struct mean *bin = bin_of(study, study->leverage[i]);
        add(&bin[TEST], residual * residual);
        add(&bin[PROJECTED], study->errors[i]);
    }
}

static void replicate(struct study *study, const moose_search *nested)
{
    const struct sample *train = &study->train;
    const struct sample *test = &study->test;
    draw_sample(study, train);
    draw_sample(study, test);
    must(moose_candidates_new(&train->x, &train->y, NULL, nested, NULL, &study->models));
    double results[MEASURES][MODELS] = {{0}};
    pool_training_rows(study);
    test_fixed_design(study, study->values, results[FIXED_TEST]);
    pool_test_rows(study);

    const moose_candidates *models = study->models;
    must(moose_candidates_press(models, &train->x, &train->y, NULL, NULL, results[PRESS], MODELS));
    must(moose_candidates_project(models, &train->x, &train->y, NULL, &test->x, NULL,
                                  MOOSE_ESTIMATOR_ROHLFS, NULL, results[PROJECTED], MODELS));
    must(moose_candidates_validate(models, &test->x, &test->y, NULL, NULL, results[TEST], NULL,
                                   MODELS));
    must(moose_candidates_project(models, &train->x, &train->y, NULL, &train->x, NULL,
                                  MOOSE_ESTIMATOR_ROHLFS, NULL, results[FIXED_PROJECTED], MODELS));

    const double n = (double)train->x.rows;
    for (size_t size = 1; size < MODELS; size++) {
        results[TRAINING][size] = moose_candidates_values(models, MOOSE_CRITERION_RSS)[size] / n;
        results[PRESS][size] /= n;
        for (enum measure m = 0; m < MEASURES; m++) {
            add(&study->tables.by_size[size][m], results[m][size]);
        }
    }
    moose_candidates_free(study->models);
}

static void write_by_size(FILE *file, const struct tables *tables, size_t first, size_t step)
{
    (void)fputs("predictors", file);
    for (enum measure m = 0; m < MEASURES; m++) {
        (void)fprintf(file, ",%s", names[m]);
    }
    (void)fputs(",largest_standard_error\n", file);
    for (size_t size = first; size < MODELS; size += step) {
        double largest = 0;
        (void)fprintf(file, "%zu", size);
        for (enum measure m = 0; m < MEASURES; m++) {
            (void)fprintf(file, ",%.3f", value_of(&tables->by_size[size][m]));
            largest = fmax(largest, standard_error(&tables->by_size[size][m]));
        }
        (void)fprintf(file, ",%.3f\n", largest);
    }
}

static void write_by_leverage(FILE *file, const struct tables *tables)
{
    static const char *const bins[BINS] = {"0-0.2",   "0.2-0.4", "0.4-0.6",
                                           "0.6-0.8", "0.8-1",   "above 1"};
    (void)fputs("leverage,test,projected,press,test_rows,training_rows\n", file);
    for (size_t b = 0; b < BINS; b++) {
        const struct mean *bin = tables->by_leverage[b];
        (void)fprintf(file, "%s,%.3f,%.3f,%.3f,%.0f,%.0f\n", bins[b], value_of(&bin[TEST]),
                      value_of(&bin[PROJECTED]), value_of(&bin[PRESS]), bin[TEST].count,
                      bin[PRESS].count);
    }
}

static void write_tables(const struct study *study)
{
    char path[64];
    (void)snprintf(path, sizeof path, "%s_by_size.csv", study->design.name);
    FILE *file = create_file(path);
    write_by_size(file, &study->tables, 1, 1);
    close_file(file, path);
    (void)snprintf(path, sizeof path, "%s_by_leverage.csv", study->design.name);
    file = create_file(path);
    write_by_leverage(file, &study->tables);
    close_file(file, path);

    printf("%s, %zu training rows\n\n", study->design.name, study->design.rows);
    write_by_size(stdout, &study->tables, 5, 20);
    puts("");
    write_by_leverage(stdout, &study->tables);
    puts("");
}

static void run_study(struct design design, size_t replications)
{
    const size_t values = (size_t)MODELS * TEST_ROWS;
    double *room = allocate(3 * values, sizeof *room);
    struct study study = {.design = design,
                          .seed = 2023,
                          .train = sample_new(design.rows),
                          .test = sample_new(TEST_ROWS),
                          .leverage = room,
                          .values = room + values,
                          .errors = room + 2 * values};
    moose_search *nested = NULL;
    must(moose_search_new(MOOSE_STRATEGY_NESTED, &nested));
    struct progress_bar bar = {design.name, 0};
    for (size_t done = 1; done <= replications; done++) {
        replicate(&study, nested);
        show_progress(&bar, (double)done / (double)replications);
    }
    write_tables(&study);
    moose_search_free(nested);
    free(study.train.xs);
    free(study.test.xs);
    free(room);
}

int main(int argc, char **argv)
{
    const size_t replications = argc > 1 ? parse_count("REPLICATIONS", argv[1]) : 100;
    if (argc > 2 || replications < 2) {
        die("usage: simulation [REPLICATIONS], of which there must be 2 or more");
    }
    run_study((struct design){"heteroskedastic", 80, 75, 0.559561}, replications);
    run_study((struct design){"homoskedastic", 125, 150, 0}, replications);
    return 0;
}
