/* The output of mpi_fit and of single_fit, which checks it: a name and a number a line. */
#ifndef MOOSE_EXAMPLES_RESULTS_H
#define MOOSE_EXAMPLES_RESULTS_H

#include "../support/common.h"

#include <moose/moose.h>
#include <stdio.h>

static inline void print_results(const moose_fit *fit, const moose_projection *rohlfs,
                                 const moose_projection *shrunk)
{
    const moose_model *model = moose_fit_model(fit);
    printf("training_rows %zu\n", moose_model_observations(model));
    for (size_t j = 0; j < moose_model_size(model); j++) {
        printf("coefficient_%zu %.15g\n", j, moose_model_coefficients(model)[j]);
    }
    printf("r2 %.15g\n", moose_fit_r2(fit));
    printf("press %.15g\n", moose_fit_press(fit));
    size_t rows = 0;
    printf("partial_loo_mse %.15g\n", moose_fit_partial_loo_mse(fit, &rows));
    printf("partial_loo_rows %zu\n", rows);
    printf("test_rows %zu\n", moose_projection_observations(shrunk));
    printf("rohlfs_mse %.15g\n", moose_projection_mse(rohlfs));
    printf("shrunk_mse %.15g\n", moose_projection_mse(shrunk));
    printf("shrunk_r2_about_training_mean %.15g\n", moose_projection_r2(shrunk));
    printf("shrunk_r2_about_test_mean %.15g\n", moose_projection_test_r2(shrunk));
    printf("extrapolated_rows %zu\n", moose_projection_extrapolated_rows(shrunk));
    moose_projection *partial = NULL;
    must(moose_projection_partial(shrunk, &partial));
    printf("partial_shrunk_mse %.15g\n", moose_projection_mse(partial));
    printf("partial_test_rows %zu\n", moose_projection_observations(partial));
    moose_projection_free(partial);
}

#endif
