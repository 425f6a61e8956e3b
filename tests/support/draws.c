#include "support/draws.h"

#include <math.h>
#include <stdlib.h>

/* SplitMix64. */
uint64_t draw_bits(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

size_t draw_below(uint64_t *seed, size_t limit)
{
    return (size_t)(draw_bits(seed) % limit);
}

double draw_uniform(uint64_t *seed)
{
    return ((double)(draw_bits(seed) >> 12) + 0.5) * 0x1p-52;
}

double draw_normal(uint64_t *seed)
{
    const double radius = sqrt(-2 * log(draw_uniform(seed)));
    return radius * cos(2 * M_PI * draw_uniform(seed));
}

double *doubles(size_t count)
{
    double *array = calloc(count ? count : 1, sizeof *array);
    if (array == NULL) {
        abort();
    }
    return array;
}

struct problem problem_new(uint64_t seed, size_t rows, size_t cols)
{
    struct problem problem = {.xs = doubles(rows * cols), .ys = doubles(rows), .ws = doubles(rows)};
    for (size_t i = 0; i < rows; i++) {
        double *row = problem.xs + i * cols;
        double latent = draw_normal(&seed);
        double mean = 2;
        for (size_t j = 0; j < cols; j++) {
            latent = 0.6 * latent + 0.8 * draw_normal(&seed);
            row[j] = latent + (double)(j % 3);
            mean += row[j] * (j % 2 ? -1.0 : 2.0) / (double)(j + 1);
        }
        problem.ys[i] = mean + exp(cols ? 0.4 * row[0] : 0) * draw_normal(&seed);
        problem.ws[i] = exp2(4 * draw_uniform(&seed) - 2);
    }
    problem.x = (moose_matrix){problem.xs, rows, cols, (ptrdiff_t)cols, 1};
    problem.y = (moose_vector){problem.ys, rows, 1};
    problem.weights = (moose_vector){problem.ws, rows, 1};
    return problem;
}

struct problem fan_problem(uint64_t seed, size_t rows)
{
    struct problem problem = problem_new(seed, rows, 4);
    for (size_t i = 0; i < rows; i++) {
        double *row = problem.xs + 4 * i;
        row[0] = 10 * draw_uniform(&seed);
        row[2] = i == 0;
        problem.ys[i] = row[0] + row[1] + row[0] * draw_normal(&seed) / sqrt(problem.ws[i]);
    }
    return problem;
}

void problem_free(struct problem *problem)
{
    free(problem->xs);
    free(problem->ys);
    free(problem->ws);
}
