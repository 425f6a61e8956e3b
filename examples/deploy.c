/* Trains a model and saves it; then, as a service would, loads it without the training data and
 * scores one row at a time.
 *
 * usage: deploy [MODEL_FILE] */
#include "support/common.h"
#include "support/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A saved model knows its predictors by position, so both sides must agree on this order. */
static const char *const predictors[] = {"age", "sex", "bmi", "bp", "s1",
                                         "s2",  "s3",  "s4",  "s5", "s6"};
enum {
    PREDICTORS = sizeof predictors / sizeof *predictors,
    REQUESTS = 5
};

static void train(const char *path)
{
    struct table table = table_read(EXAMPLE_DATA "/cases/diabetes/train.csv");
    double *xs = table_numbers(&table, predictors, PREDICTORS);
    double *ys = table_numbers(&table, (const char *[]){"y"}, 1);
    const moose_matrix x = {xs, table.rows, PREDICTORS, PREDICTORS, 1};
    const moose_vector y = {ys, table.rows, 1};

    moose_fit *fit = NULL;
    moose_options *options = NULL;
    size_t size = 0;
    must(moose_options_new(&options));
    must(moose_options_set_adaptive(options, true));
    must(moose_fit_new(&x, &y, NULL, options, &fit));
    must(moose_model_save(moose_fit_model(fit), NULL, 0, &size));
    must(moose_model_save_file(moose_fit_model(fit), path));
    printf("Trained on %zu rows, and saved %zu bytes in %s\n", table.rows, size, path);

    moose_fit_free(fit);
    moose_options_free(options);
    free(ys);
    free(xs);
    table_free(&table);
}

static void serve(const char *path)
{
    moose_model *model = NULL;
    moose_scorer *scorer = NULL;
    must(moose_model_load_file(path, &model));
    must(moose_scorer_new(model, moose_model_estimator(model), &scorer));
    moose_model_free(model);

    struct table table = table_read(EXAMPLE_DATA "/cases/diabetes/test.csv");
    double *requests = table_numbers(&table, predictors, PREDICTORS);
    printf("%8s %12s %15s\n", "request", "prediction", "projected RMSE");
    for (size_t i = 0; i < REQUESTS && i < table.rows; i++) {
        const moose_vector row = {requests + i * PREDICTORS, PREDICTORS, 1};
        double values[MOOSE_ROW_EXTRAPOLATED + 1];
        must(moose_scorer_values(scorer, &row, NULL, values, MOOSE_ROW_EXTRAPOLATED + 1));
        printf("%8zu %12.2f %15.2f%s\n", i + 1, values[MOOSE_ROW_PREDICTION],
               sqrt(values[MOOSE_ROW_ERROR]),
               values[MOOSE_ROW_EXTRAPOLATED] != 0 ? "  extrapolated" : "");
    }

    free(requests);
    table_free(&table);
    moose_scorer_free(scorer);
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        die("usage: deploy [MODEL_FILE]");
    }
    const char *path = argc == 2 ? argv[1] : "diabetes.moose";
    train(path);
    serve(path);
    return 0;
}
