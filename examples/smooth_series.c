/* Smooths the US unemployment rate in four ways, each with the same degrees of freedom, and
 * compares their scores. With the argument `curves` it prints the fits instead, for
 * plots/smooth_series.gp.
 *
 * The data are quarterly from 1959, from the US Bureau of Labor Statistics. */
#include "support/common.h"
#include "support/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUARTERS = 203,
    NEIGHBOURS = 11,
    WAVES = 60,
    SMOOTHERS = 4
};

static double years[QUARTERS], rates[QUARTERS], hat[QUARTERS * QUARTERS];
static const moose_matrix X = {years, QUARTERS, 1, 1, 1};
static const moose_vector Y = {rates, QUARTERS, 1};
static const moose_matrix HAT = {hat, QUARTERS, QUARTERS, QUARTERS, 1};

static void read_series(void)
{
    const char *paths[] = {EXAMPLE_DATA "/cases/macrodata/train.csv",
                           EXAMPLE_DATA "/cases/macrodata/test.csv"};
    size_t count = 0;
    for (size_t part = 0; part < 2; part++) {
        struct table table = table_read(paths[part]);
        double *values = table_numbers(&table, (const char *[]){"unemp"}, 1);
        for (size_t i = 0; i < table.rows && count < QUARTERS; i++, count++) {
            years[count] = 1959 + (double)count / 4;
            rates[count] = values[i];
        }
        free(values);
        table_free(&table);
    }
}

static double df_of(const moose_smoother *smoother, moose_df kind)
{
    double df = 0;
    must(moose_smoother_df(smoother, kind, NULL, &df));
    return df;
}

/* Fills `hat` with Gaussian kernel means, and returns its trace. */
static double fill_kernel(double bandwidth)
{
    double trace = 0;
    for (size_t i = 0; i < QUARTERS; i++) {
        double *row = hat + i * QUARTERS;
        double total = 0;
        for (size_t j = 0; j < QUARTERS; j++) {
            total += row[j] = exp(-0.5 * pow((years[i] - years[j]) / bandwidth, 2));
        }
        for (size_t j = 0; j < QUARTERS; j++) {
            row[j] /= total;
        }
        trace += row[i];
    }
    return trace;
}

static void fill_kernel_with_df(double df)
{
    double narrow = 0.1, wide = 50;
    while (wide - narrow > 1e-9) {
        const double middle = (narrow + wide) / 2;
        *(fill_kernel(middle) > df ? &narrow : &wide) = middle;
    }
}

/* Ridge on cosines, with each coefficient penalised by its squared frequency. */
static void fill_ridge_with_df(double df)
{
    static double cosines[QUARTERS * WAVES], roughness[WAVES * WAVES];
    for (size_t wave = 0; wave < WAVES; wave++) {
        const double frequency = (double)wave + 1;
        roughness[wave * WAVES + wave] = frequency * frequency;
        for (size_t i = 0; i < QUARTERS; i++) {
            cosines[i * WAVES + wave] = cos(M_PI * frequency * ((double)i + 0.5) / QUARTERS);
        }
    }
    const moose_matrix x = {cosines, QUARTERS, WAVES, WAVES, 1};
    moose_options *options = NULL;
    moose_ridge_path *path = NULL;
    moose_fit *fit = NULL;
    double penalty = 0;
    must(moose_options_new(&options));
    must(moose_options_set_penalty_matrix(options,
                                          &(moose_matrix){roughness, WAVES, WAVES, WAVES, 1}));
    must(moose_ridge_path_new(&x, &Y, NULL, NULL, options, &path));
    must(moose_ridge_path_choose(path, MOOSE_PENALTY_DF, df, &penalty));
    must(moose_options_set_ridge(options, penalty));
    must(moose_fit_new(&x, &Y, NULL, options, &fit));
    must(moose_model_hat(moose_fit_model(fit), &x, &x, NULL, NULL, hat, sizeof hat / sizeof *hat));
    moose_fit_free(fit);
    moose_ridge_path_free(path);
    moose_options_free(options);
}

static void print_curves(moose_smoother *const *smoothers)
{
    for (size_t i = 0; i < QUARTERS; i++) {
        printf("%.2f %.1f", years[i], rates[i]);
        for (size_t s = 0; s < SMOOTHERS; s++) {
            printf(" %.4f", moose_smoother_fitted(smoothers[s])[i]);
        }
        putchar('\n');
    }
}

static void print_scores(moose_smoother *const *smoothers)
{
    const char *names[SMOOTHERS] = {"neighbours", "spline", "kernel", "ridge on cosines"};
    printf("%-16s %8s %8s %8s %13s %8s %8s %8s\n", "smoother", "trace", "variance", "error",
           "Satterthwaite", "residual", "GCV", "PRESS/n");
    for (size_t s = 0; s < SMOOTHERS; s++) {
        const moose_smoother *smoother = smoothers[s];
        printf("%-16s %8.2f %8.2f %8.2f %13.2f %8.2f %8.3f %8.3f\n", names[s],
               df_of(smoother, MOOSE_DF_TRACE), df_of(smoother, MOOSE_DF_VARIANCE),
               df_of(smoother, MOOSE_DF_ERROR), df_of(smoother, MOOSE_DF_SATTERTHWAITE),
               df_of(smoother, MOOSE_DF_RESIDUAL), moose_smoother_gcv(smoother),
               moose_smoother_press(smoother) / QUARTERS);
    }
}

int main(int argc, char **argv)
{
    read_series();
    moose_smoother *smoothers[SMOOTHERS];
    must(moose_smoother_new_neighbours(&X, &Y, NULL, NEIGHBOURS, NULL, &smoothers[0]));
    const double df = df_of(smoothers[0], MOOSE_DF_TRACE);
    must(moose_smoother_new_spline(&X, &Y, NULL, 0, MOOSE_PENALTY_DF, df, NULL, &smoothers[1]));
    fill_kernel_with_df(df);
    must(moose_smoother_new_matrix(&HAT, &Y, NULL, NULL, &smoothers[2]));
    fill_ridge_with_df(df);
    must(moose_smoother_new_matrix(&HAT, &Y, NULL, NULL, &smoothers[3]));

    (argc > 1 && strcmp(argv[1], "curves") == 0 ? print_curves : print_scores)(smoothers);
    for (size_t s = 0; s < SMOOTHERS; s++) {
        moose_smoother_free(smoothers[s]);
    }
    return EXIT_SUCCESS;
}
