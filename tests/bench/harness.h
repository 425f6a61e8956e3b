/* Timing and data for the benchmarks. */
#ifndef MOOSE_BENCH_HARNESS_H
#define MOOSE_BENCH_HARNESS_H

#include <moose/moose.h>

/* Exits with the library's message on an error. */
void must(moose_status status);

double now(void);

/* The least seconds that one call takes, over a few calls or half a second of them. It first waits
 * for BLAS threads to stop spinning, so that one contender does not pay for another. */
double best_seconds(void (*run)(void *context), void *context);

/* Exits if memory runs out. */
double *allocate(size_t count);

/* Uniform with mean 0 and variance 1, which is quick enough for 1e8 rows. Advances the seed. */
double draw(uint64_t *seed);

struct design {
    size_t rows, cols;
    bool column_major;
    double condition; /* of the centred, scaled columns; 0 for independent ones */
};

/* Predictors, and an outcome that is linear in them plus noise. */
struct data {
    double *xs, *ys;
    moose_matrix x;
    moose_vector y;
};

struct data data_new(struct design design, uint64_t seed);
void data_free(struct data *data);

#endif
