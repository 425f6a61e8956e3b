#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void must(moose_status status)
{
    if (status != MOOSE_OK) {
        (void)fprintf(stderr, "%s\n", moose_last_error());
        exit(EXIT_FAILURE);
    }
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double best_seconds(void (*run)(void *context), void *context)
{
    nanosleep(&(struct timespec){.tv_nsec = 150000000}, NULL);
    double best = INFINITY;
    size_t batch = 1; /* grows until the clock's own cost is negligible */
    const double start = now();
    for (int round = 0; (round < 4 && now() - start < 4) || now() - start < 0.5; round++) {
        const double before = now();
        for (size_t i = 0; i < batch; i++) {
            run(context);
        }
        const double taken = now() - before;
        best = fmin(best, taken / (double)batch);
        batch *= taken < 1e-4 ? 2 : 1;
    }
    return best;
}

double *allocate(size_t count)
{
    double *array = malloc((count ? count : 1) * sizeof *array);
    if (array == NULL) {
        perror("malloc");
        exit(EXIT_FAILURE);
    }
    return array;
}

double draw(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return ((double)(*seed >> 11) * 0x1p-52 - 1) * sqrt(3);
}

/* Gives the columns singular values that fall geometrically, then mixes them by a cosine transform,
 * so that rescaling the columns cannot undo it. */
static double *mixing_matrix(size_t cols, double condition)
{
    double *mixing = allocate(cols * cols);
    for (size_t j = 0; j < cols; j++) {
        for (size_t l = 0; l < cols; l++) {
            const double angle = M_PI * ((double)j + 0.5) * ((double)l + 0.5) / (double)cols;
            mixing[j * cols + l] = cos(angle) * pow(condition, -(double)l / (double)(cols - 1));
        }
    }
    return mixing;
}

struct data data_new(struct design design, uint64_t seed)
{
    const size_t rows = design.rows;
    const size_t cols = design.cols;
    const size_t row_stride = design.column_major ? 1 : cols;
    const size_t col_stride = design.column_major ? rows : 1;
    struct data data = {.xs = allocate(rows * cols), .ys = allocate(rows)};
    double *mixing = design.condition > 0 ? mixing_matrix(cols, design.condition) : NULL;
    double *latent = allocate(2 * cols);
    double *slopes = latent + cols;
    for (size_t j = 0; j < cols; j++) {
        slopes[j] = cos((double)j);
    }
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < cols; j++) {
            latent[j] = draw(&seed);
        }
        data.ys[i] = 1 + draw(&seed);
        for (size_t j = 0; j < cols; j++) {
            double value = mixing ? 0 : latent[j];
            for (size_t l = 0; mixing && l < cols; l++) {
                value += mixing[j * cols + l] * latent[l];
            }
            data.xs[i * row_stride + j * col_stride] = value;
            data.ys[i] += value * slopes[j];
        }
    }
    free(latent);
    free(mixing);
    data.x = (moose_matrix){data.xs, rows, cols, (ptrdiff_t)row_stride, (ptrdiff_t)col_stride};
    data.y = (moose_vector){data.ys, rows, 1};
    return data;
}

void data_free(struct data *data)
{
    free(data->xs);
    free(data->ys);
}
