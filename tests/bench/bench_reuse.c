/* Times, in fits, the jobs that stand for many fits: validation forward in time, and many outcomes
 * with Rohlfs's projection. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

struct timing {
    struct data data;
    size_t window;
    moose_matrix outcomes;
    double *mse;
};

static void fit(void *context)
{
    const struct timing *t = context;
    moose_fit *made = NULL;
    must(moose_fit_new(&t->data.x, &t->data.y, NULL, NULL, &made));
    moose_fit_free(made);
}

static void validate(void *context)
{
    const struct timing *t = context;
    moose_cv *cv = NULL;
    must(moose_cv_new_forward(&t->data.x, &t->data.y, NULL, NULL, 0, 0, t->window, 1, NULL, &cv));
    moose_cv_free(cv);
}

static void fit_many(void *context)
{
    const struct timing *t = context;
    moose_matrix test = t->data.x;
    test.rows = 1000;
    moose_many *many = NULL;
    must(moose_many_new(&t->data.x, &t->outcomes, NULL, NULL, &many));
    must(moose_many_project(many, &t->data.x, &t->outcomes, NULL, &test, NULL,
                            MOOSE_ESTIMATOR_ROHLFS, NULL, t->mse, NULL, NULL, t->outcomes.cols,
                            NULL));
    moose_many_free(many);
}

int main(void)
{
    static const size_t shapes[][3] = {
        {1000, 40, 10000}, {100000, 10, 100}, {1000000, 8, 10}, {20000, 128, 500}};
    puts("| Rows x predictors | Fit, ms | Expanding | Window of 500 | Outcomes | All of them |");
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        const size_t rows = shapes[s][0];
        struct data drawn = data_new((struct design){rows, shapes[s][2], false, 0}, 2);
        struct timing t = {data_new((struct design){rows, shapes[s][1], false, 0}, 1), 0, drawn.x,
                           allocate(shapes[s][2])};
        const double one = best_seconds(fit, &t);
        const double expanding = best_seconds(validate, &t);
        t.window = 500;
        const double sliding = best_seconds(validate, &t);
        printf("| %zu x %zu | %.3g | %.1f | %.1f | %zu | %.1f |\n", rows, shapes[s][1], 1e3 * one,
               expanding / one, sliding / one, shapes[s][2], best_seconds(fit_many, &t) / one);
        free(t.mse);
        data_free(&t.data);
        data_free(&drawn);
    }
    return 0;
}
