#include "support/grouped.h"

#include "base/options.h"

#include <stdio.h>

struct grouped grouped_new(uint64_t seed, size_t rows, size_t cols, size_t groups, double deviation)
{
    struct grouped g = {problem_new(seed, rows, cols), groups, (size_t *)doubles(rows)};
    double *shifts = doubles(groups * (cols + 1));
    seed = ~seed;
    for (size_t s = 0; s < groups * (cols + 1); s++) {
        shifts[s] = draw_normal(&seed);
    }
    for (size_t i = 0; i < rows; i++) {
        const size_t label = g.labels[i] =
            i < groups ? groups - 1 - i : (size_t)(pow(draw_uniform(&seed), 2) * (double)groups);
        const double *shift = shifts + label * (cols + 1);
        g.p.ys[i] += deviation * shift[cols];
        for (size_t j = 0; j < cols; j++) {
            g.p.xs[i * cols + j] += shift[j];
            g.p.ys[i] += shift[j] * (j % 2 ? -1.0 : 2.0) / (double)(j + 1);
        }
    }
    free(shifts);
    return g;
}

void grouped_free(struct grouped *g)
{
    problem_free(&g->p);
    free(g->labels);
}

struct problem with_dummies(const struct grouped *g, size_t dummies)
{
    const size_t cols = g->p.x.cols;
    struct problem dense = problem_new(0, g->p.x.rows, cols + dummies);
    for (size_t i = 0; i < g->p.x.rows; i++) {
        for (size_t j = 0; j < cols + dummies; j++) {
            dense.xs[i * (cols + dummies) + j] =
                j < cols ? g->p.xs[i * (size_t)g->p.x.row_stride + j] : g->labels[i] == j - cols;
        }
        dense.ys[i] = g->p.ys[i];
        dense.ws[i] = g->p.ws[i];
    }
    return dense;
}

moose_fit *dense_ridge(const struct grouped *g, double lambda, bool intercept)
{
    struct problem dense = with_dummies(g, g->groups);
    const size_t size = dense.x.cols;
    double *penalty = doubles(size * size);
    for (size_t j = g->p.x.cols; j < size; j++) {
        penalty[j * size + j] = 1;
    }
    const moose_options options = {
        .intercept = intercept, .ridge = lambda, .penalty_matrix = penalty, .penalty_size = size};
    moose_fit *fit = fit_of(&dense.x, &dense.y, &dense.weights, &options);
    free(penalty);
    problem_free(&dense);
    return fit;
}

void panel_read(bool weighted, struct stored_panel *panel)
{
    assert_true(stored_read(TEST_DATA "/groups.csv", &panel->stored));
    panel->name = weighted ? "weighted" : "plain";
    panel->firms = grouped_new(0, PANEL_SIZE, 3, 12, 0);
    const double *row = stored_find(&panel->stored, "data", NULL);
    for (size_t i = 0; i < PANEL_SIZE; i++, row += 8) {
        panel->firms.p.ys[i] = row[0];
        memcpy(panel->firms.p.xs + 3 * i, row + 1, 3 * sizeof *row);
        panel->firms.p.ws[i] = weighted ? row[4] : 1;
        panel->firms.labels[i] = (size_t)row[5] - 1;
        panel->years[i] = (size_t)row[6];
        panel->regions[i] = (size_t)row[7];
    }
}

void panel_free(struct stored_panel *panel)
{
    stored_free(&panel->stored);
    grouped_free(&panel->firms);
}

void assert_like_panel(const struct stored_panel *panel, const char *quantity, const double *actual,
                       double digits)
{
    char key[64];
    size_t count = 0;
    (void)snprintf(key, sizeof key, "%s %s", panel->name, quantity);
    const double *expected = stored_find(&panel->stored, key, &count);
    if (count == 0 || !(correct_digits(actual, expected, count) >= digits)) {
        fail_msg("%s has %.1f digits", key, correct_digits(actual, expected, count));
    }
}
