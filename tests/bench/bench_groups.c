/* Fits with groups and clustered covariances, timed in plain fits of the same data. The rows are in
 * random order. The jobs take turns, so that a busy machine slows them alike. peer_groups.R times
 * fixest, lme4 and sandwich. An argument sets the threads. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum job {
    PLAIN,
    POOLED,
    FIXED,
    POOLED_CR1,
    FIXED_CR1,
    CR1,
    CR3,
    NEWEY_WEST,
    PROJECTION,
    JOBS
};

struct grouped {
    struct data data;
    size_t *labels;
    moose_options *options;
    moose_fit *plain, *pooled;
    double *out;
};

static void cluster(const struct grouped *g, const moose_fit *fit, moose_robust kind)
{
    const size_t size = g->data.x.cols + 1;
    const bool lagged = kind == MOOSE_ROBUST_NEWEY_WEST;
    must(moose_fit_sandwich(fit, &g->data.x, NULL, lagged ? NULL : g->labels, NULL, g->data.x.rows,
                            kind, lagged ? 20 : 0, g->options, NULL, g->out, size * size));
}

static void run(const struct grouped *g, enum job job)
{
    const size_t rows = g->data.x.rows;
    moose_fit *fit = NULL;
    moose_projection *projection = NULL;
    if (job == PLAIN) {
        must(moose_fit_new(&g->data.x, &g->data.y, NULL, g->options, &fit));
    } else if (job <= FIXED_CR1) {
        const bool pooled = job == POOLED || job == POOLED_CR1;
        must(moose_fit_new_grouped(&g->data.x, &g->data.y, NULL, g->labels, rows,
                                   pooled ? MOOSE_EFFECTS_POOLED : MOOSE_EFFECTS_FIXED, g->options,
                                   &fit));
        if (job >= POOLED_CR1) {
            cluster(g, fit, MOOSE_ROBUST_CR1);
        }
    } else if (job < PROJECTION) {
        cluster(g, g->plain,
                job == CR1   ? MOOSE_ROBUST_CR1
                : job == CR3 ? MOOSE_ROBUST_CR3
                             : MOOSE_ROBUST_NEWEY_WEST);
    } else {
        must(moose_projection_new_grouped(moose_fit_model(g->pooled), &g->data.x, NULL, g->labels,
                                          rows, MOOSE_ESTIMATOR_SHRUNK, g->options, &projection));
    }
    moose_projection_free(projection);
    moose_fit_free(fit);
}

static void measure(struct design design, size_t groups, moose_options *options)
{
    struct grouped g = {data_new(design, 1),
                        (size_t *)allocate(design.rows),
                        options,
                        NULL,
                        NULL,
                        allocate((design.cols + 1) * (design.cols + 1))};
    uint64_t seed = 7;
    double *effects = allocate(groups);
    for (size_t e = 0; e < groups; e++) {
        effects[e] = draw(&seed);
    }
    for (size_t i = 0; i < design.rows; i++) {
        g.labels[i] = (size_t)((draw(&seed) / sqrt(12) + 0.5) * (double)groups) % groups;
        g.data.ys[i] += effects[g.labels[i]];
    }
    must(moose_fit_new(&g.data.x, &g.data.y, NULL, options, &g.plain));
    must(moose_fit_new_grouped(&g.data.x, &g.data.y, NULL, g.labels, design.rows,
                               MOOSE_EFFECTS_POOLED, options, &g.pooled));
    double best[JOBS];
    const double end = now() + 4;
    for (size_t round = 0; round < 3 || now() < end; round++) {
        for (enum job job = PLAIN; job < JOBS; job++) {
            const double start = now();
            run(&g, job);
            best[job] = fmin(now() - start, round > 0 ? best[job] : INFINITY);
        }
    }
    printf("| %zu x %zu%s | %zu | %.2g ", design.rows, design.cols,
           design.column_major ? ", by columns" : "", groups, 1e3 * best[PLAIN]);
    for (enum job job = POOLED; job < JOBS; job++) {
        printf("| %.1f ", best[job] / best[PLAIN]);
    }
    printf("|\n");
    moose_fit_free(g.pooled);
    moose_fit_free(g.plain);
    free(effects);
    free(g.out);
    free(g.labels);
    data_free(&g.data);
}

int main(int count, char **arguments)
{
    moose_options *options = NULL;
    must(moose_options_new(&options));
    must(moose_options_set_threads(options, count > 1 ? strtoul(arguments[1], NULL, 10) : 0));
    printf("| Design | Groups | Plain fit, ms | Pooled | Fixed | Pooled and CR1 | Fixed and CR1 | "
           "CR1 | CR3 | Newey-West | Projection |\n"
           "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n");
    measure((struct design){1000000, 8, false, 0}, 10000, options);
    measure((struct design){1000000, 8, true, 0}, 10000, options);
    measure((struct design){100000, 8, false, 0}, 500, options);
    measure((struct design){100000, 8, true, 0}, 500, options);
    measure((struct design){600011, 5, true, 0}, 200000, options);
    measure((struct design){50021, 61, false, 0}, 300, options);
    measure((struct design){811, 7, false, 0}, 46, options);
    moose_options_free(options);
    return 0;
}
