/* Five specimens are each measured four times, and a line is fitted to the twenty rows. The closer
 * the repeats are to duplicates, the further n - k overstates the residual degrees of freedom. The
 * last column checks them by simulation: with unit noise, they are the mean of RSS. */
#include "support/common.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REPEATS = 4,
    ROWS = 5 * REPEATS,
    SAMPLES = 5000
};

static moose_smoother *fit_sample(double correlation, uint64_t *seed)
{
    double x[ROWS], y[ROWS], covariance[ROWS * ROWS];
    double shared = 0;
    for (size_t i = 0; i < ROWS; i++) {
        const size_t specimen = i / REPEATS;
        shared = i % REPEATS == 0 ? draw_normal(seed) : shared;
        x[i] = (double)specimen;
        y[i] = 2 * x[i] + sqrt(correlation) * shared + sqrt(1 - correlation) * draw_normal(seed);
        for (size_t j = 0; j < ROWS; j++) {
            covariance[i * ROWS + j] = i == j ? 1 : correlation * (j / REPEATS == specimen);
        }
    }
    moose_smoother *gls = NULL;
    must(moose_smoother_new_gls(&(moose_matrix){x, ROWS, 1, 1, 1}, &(moose_vector){y, ROWS, 1},
                                NULL, &(moose_matrix){covariance, ROWS, ROWS, ROWS, 1}, NULL,
                                &gls));
    return gls;
}

int main(void)
{
    const double correlations[] = {0, 0.5, 0.9, 0.999};
    uint64_t seed = 1;
    puts("correlation  n - k  residual df  mean RSS");
    for (size_t c = 0; c < sizeof correlations / sizeof *correlations; c++) {
        double df = 0;
        double rss = 0;
        for (size_t sample = 0; sample < SAMPLES; sample++) {
            moose_smoother *gls = fit_sample(correlations[c], &seed);
            must(moose_smoother_df(gls, MOOSE_DF_RESIDUAL, NULL, &df));
            rss += moose_smoother_rss(gls) / SAMPLES;
            moose_smoother_free(gls);
        }
        printf("%11.3f %6d %12.2f %9.2f\n", correlations[c], ROWS - 2, df, rss);
    }
    return EXIT_SUCCESS;
}
