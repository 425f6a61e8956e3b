#include <moose/moose.h>
#include <stdio.h>

int main(void)
{
    const double size[] = {48, 55, 61, 70, 76, 84, 93, 101, 112, 125};
    const double rent[] = {610, 660, 750, 800, 930, 940, 1150, 1120, 1420, 1380};
    const double new_size[] = {90, 130, 160}; /* their rents are not known yet */
    const moose_matrix x = {size, 10, 1, 1, 1}, new_x = {new_size, 3, 1, 1, 1};
    const moose_vector y = {rent, 10, 1};

    moose_options *options = NULL;
    moose_fit *fit = NULL;
    moose_projection *projection = NULL;
    double least, most;
    const bool failed = moose_options_new(&options) || moose_options_set_adaptive(options, true) ||
                        moose_fit_new(&x, &y, NULL, options, &fit) ||
                        moose_projection_new(moose_fit_model(fit), &new_x, NULL,
                                             MOOSE_ESTIMATOR_ADAPTIVE, NULL, &projection) ||
                        moose_projection_mse_interval(projection, 0.9, &least, &most);
    if (failed) {
        fprintf(stderr, "%s\n", moose_last_error());
    } else {
        printf("Training MSE %.0f, PRESS/n %.0f\n", moose_fit_rss(fit) / 10,
               moose_fit_press(fit) / 10);
        printf("Projected MSE %.0f, 90%% interval %.0f to %.0f\n", moose_projection_mse(projection),
               least, most);
    }
    moose_projection_free(projection);
    moose_fit_free(fit);
    moose_options_free(options);
    return failed;
}
