/* A program from outside the tree, in the common subset of C99 and C++. */
#include <moose/gsl.h>
#include <moose/moose.h>
#include <stdio.h>

int main(void)
{
    double xs[] = {0, 1, 2, 3, 4}, ys[] = {1, 3, 2, 5, 4};
    const double new_xs[] = {5};
    const gsl_matrix gsl_x = {5, 1, 1, xs, NULL, 0};
    const gsl_vector gsl_y = {5, 1, ys, NULL, 0};
    const moose_matrix x = moose_matrix_from_gsl(&gsl_x), new_x = {new_xs, 1, 1, 1, 1};
    const moose_vector y = moose_vector_from_gsl(&gsl_y);

    moose_fit *fit = NULL;
    moose_projection *projection = NULL;
    if (moose_fit_new(&x, &y, NULL, NULL, &fit) == MOOSE_OK) {
        moose_projection_new(moose_fit_model(fit), &new_x, NULL, MOOSE_ESTIMATOR_ROHLFS, NULL,
                             &projection);
    }
    const double mse = moose_projection_mse(projection), error = mse - 5181.0 / 1750;
    const bool right = error * error < 1e-24;
    if (!right) {
        fprintf(stderr, "the projected MSE is %.17g, not 5181/1750. %s\n", mse, moose_last_error());
    }
    moose_projection_free(projection);
    moose_fit_free(fit);
    return !right;
}
