/* The output of mpi_fit and of single_fit, which checks it: a name and a number a line. */
#ifndef MOOSE_EXAMPLES_RESULTS_H
#define MOOSE_EXAMPLES_RESULTS_H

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
    printf("test_rows %zu\n", moose_projection_observations(shrunk));
    printf("rohlfs_mse %.15g\n", moose_projection_mse(rohlfs));
    printf("shrunk_mse %.15g\n", moose_projection_mse(shrunk));
    printf("shrunk_r2 %.15g\n", moose_projection_r2(shrunk));
}

#endif
