/* Chooses among the best subsets of ten predictors of diabetes progression (Efron, Hastie,
 * Johnstone and Tibshirani 2004), for the 60 patients with the highest BMI, who are not in the
 * training data. */
#include "support/common.h"
#include "support/table.h"

#include <moose/candidates.h>
#include <moose/splits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PREDICTORS = 10,
    MODELS = PREDICTORS + 1
};

static const char *const names[] = {"age", "sex", "bmi", "bp", "s1", "s2",
                                    "s3",  "s4",  "s5",  "s6", "y"};

struct sample {
    double *cells;
    moose_matrix x;
    moose_vector y;
};

static struct sample read_sample(const char *path)
{
    struct table table = table_read(path);
    double *cells = table_numbers(&table, names, PREDICTORS + 1);
    const size_t rows = table.rows;
    table_free(&table);
    return (struct sample){cells,
                           {cells, rows, PREDICTORS, PREDICTORS + 1, 1},
                           {cells + PREDICTORS, rows, PREDICTORS + 1}};
}

static void print_columns(const moose_candidates *subsets, size_t c)
{
    for (size_t i = 0; i < moose_candidates_size(subsets, c); i++) {
        printf(" %s", names[moose_candidates_columns(subsets, c)[i]]);
    }
    puts("");
}

static void choose(const char *rule, const moose_candidates *subsets, const double *errors,
                   const double *standard_errors, const double *actual)
{
    size_t winner = 0;
    must(moose_candidates_select(subsets, errors, standard_errors, MODELS, &winner));
    printf("%-24s %7.0f ", rule, actual[winner]);
    print_columns(subsets, winner);
}

int main(void)
{
    const struct sample train = read_sample(EXAMPLE_DATA "/cases/diabetes/train.csv");
    const struct sample test = read_sample(EXAMPLE_DATA "/cases/diabetes/test.csv");
    const size_t n = train.x.rows;
    moose_search *search = NULL;
    moose_candidates *subsets = NULL;
    must(moose_search_new(MOOSE_STRATEGY_BEST_SUBSETS, &search));
    must(moose_candidates_new(&train.x, &train.y, NULL, search, NULL, &subsets));

    const double *cp = moose_candidates_values(subsets, MOOSE_CRITERION_CP);
    double press[MODELS];
    double cv[MODELS];
    double cv_error[MODELS];
    double projected[MODELS];
    double actual[MODELS];
    size_t *folds = allocate(n, sizeof *folds);
    must(moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, 10, 1, folds, n));
    must(moose_candidates_press(subsets, &train.x, &train.y, NULL, NULL, press, MODELS));
    must(moose_candidates_cv(subsets, &train.x, &train.y, NULL, folds, n, NULL, cv, cv_error,
                             MODELS));
    must(moose_candidates_project(subsets, &train.x, &train.y, NULL, &test.x, NULL,
                                  MOOSE_ESTIMATOR_SHRUNK, NULL, projected, MODELS));
    /* No choice below sees the test outcomes, so these errors are honest. */
    must(moose_candidates_validate(subsets, &test.x, &test.y, NULL, NULL, actual, NULL, MODELS));

    /* PRESS is a sum over the rows that every candidate can predict. */
    bool *compared = allocate(n, sizeof *compared);
    must(
        moose_candidates_compared_rows(subsets, &train.x, &train.y, NULL, NULL, NULL, compared, n));
    double rows = 0;
    for (size_t i = 0; i < n; i++) {
        rows += compared[i];
    }

    puts("size     Cp  PRESS/n  10-fold  projected   actual  columns");
    for (size_t c = 0; c < MODELS; c++) {
        printf("%4zu %6.1f %8.0f %8.0f %10.0f %8.0f ", c, cp[c], press[c] / rows, cv[c],
               projected[c], actual[c]);
        print_columns(subsets, c);
    }
    puts("\nchosen by                 actual  columns");
    choose("Cp", subsets, cp, NULL, actual);
    choose("PRESS", subsets, press, NULL, actual);
    choose("10-fold, within one SE", subsets, cv, cv_error, actual);
    choose("projection", subsets, projected, NULL, actual);

    free(compared);
    free(folds);
    moose_candidates_free(subsets);
    moose_search_free(search);
    free(train.cells);
    free(test.cells);
    return 0;
}
