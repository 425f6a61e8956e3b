/* Merges equal rows, so that a search costs the same however often a row is repeated. */
#include "smoothers/neighbours/neighbours.h"

#include "base/watch.h"

#include <float.h>
#include <string.h>

/* x is scaled to about 2^450: squared distances are then finite, even to remote rows, and
 * gaps down to 1e-280 of the largest value still have squares. */
enum {
    X_EXPONENT = 450,
    SCATTERED_STEPS = 16 /* what a row costs that misses the cache */
};

static double scale_to(double largest, int exponent)
{
    const int shift = largest > 0 ? exponent - ilogb(largest) : 0;
    return ldexp(1, shift < DBL_MAX_EXP - 1 ? shift : DBL_MAX_EXP - 1);
}

static double largest_of(const moose_smoother *smoother, const moose_matrix *x)
{
    double largest = 0;
    for (size_t i = 0; i < x->rows; i++) {
        for (size_t d = 0; d < x->cols && smoother->weights[i] > 0; d++) {
            const double size = fabs(matrix_at(x, i, d));
            largest = size > largest ? size : largest;
        }
    }
    return largest;
}

static uint64_t hash_of(const double *point, size_t dims)
{
    uint64_t hash = 0;
    for (size_t d = 0; d < dims; d++) {
        uint64_t bits = 0;
        memcpy(&bits, &point[d], sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 29;
    }
    return hash * UINT64_C(0xBF58476D1CE4E5B9);
}

static moose_status merge_rows(struct neighbours *neighbours, const moose_smoother *smoother,
                               const moose_matrix *x, struct arena *scratch)
{
    struct kd_tree *tree = &neighbours->tree;
    const size_t dims = tree->dims;
    const int bits = ilogb((double)smoother->observations) + 3;
    const size_t slots = (size_t)1 << bits;
    uint32_t *table = TAKE(scratch, uint32_t, slots); /* sites from 1; 0 is an empty slot */
    TRY(moose__arena_status(scratch));
    for (size_t i = 0; i < smoother->rows; i++) {
        TRY(CARRY_ON(SCATTERED_STEPS + dims));
        if (smoother->weights[i] == 0) {
            continue;
        }
        double *point = tree->points + tree->count * dims;
        for (size_t d = 0; d < dims; d++) {
            point[d] = matrix_at(x, i, d) * neighbours->x_scale + 0.0; /* the two zeros are one */
        }
        size_t slot = (size_t)(hash_of(point, dims) >> (64 - bits));
        while (table[slot] != 0 &&
               memcmp(point, tree->points + (table[slot] - 1) * dims, dims * sizeof *point) != 0) {
            slot = (slot + 1) % slots;
        }
        if (table[slot] == 0) {
            table[slot] = (uint32_t)++tree->count;
        }
        neighbours->site_of[i] = table[slot] - 1;
        tree->rows[table[slot] - 1]++;
    }
    return MOOSE_OK;
}

static moose_status sum_sites(struct neighbours *neighbours, moose_smoother *smoother,
                              struct arena *scratch)
{
    const struct kd_tree *tree = &neighbours->tree;
    uint32_t *moved_to = TAKE_UNSET(scratch, uint32_t, tree->count);
    TRY(moose__arena_status(scratch));
    neighbours->sites = TAKE(&smoother->arena, struct site, tree->count);
    TRY(moose__arena_status(&smoother->arena));
    for (size_t s = 0; s < tree->count; s++) {
        moved_to[tree->original[s]] = (uint32_t)s;
    }
    /* Until the second pass, `weight` is the heaviest row's. */
    for (size_t i = 0; i < smoother->rows; i++) {
        TRY(CARRY_ON(SCATTERED_STEPS));
        if (smoother->weights[i] > 0) {
            neighbours->site_of[i] = moved_to[neighbours->site_of[i]];
            struct site *site = &neighbours->sites[neighbours->site_of[i]];
            const double weight = smoother->weights[i] * neighbours->weight_scale;
            if (!isnormal(weight)) {
                return FAIL_SCALE("the ratio of the weights");
            }
            if (weight > site->weight) {
                site->pull += (site->weight + site->rest) * (site->anchor - smoother->y[i]);
                site->rest += site->weight;
                site->weight = weight;
                site->anchor = smoother->y[i];
            } else {
                site->pull += weight * (smoother->y[i] - site->anchor);
                site->rest += weight;
            }
        }
    }
    for (size_t s = 0; s < tree->count; s++) {
        neighbours->sites[s].weight += neighbours->sites[s].rest;
    }
    return MOOSE_OK;
}

moose_status moose__neighbour_sites(struct neighbours *neighbours, moose_smoother *smoother,
                                    const moose_matrix *x, struct job job)
{
    SCRATCH(scratch);
    struct kd_tree *tree = &neighbours->tree;
    neighbours->x_scale = scale_to(largest_of(smoother, x), X_EXPONENT);
    neighbours->weight_scale = scale_to(smoother->summary.total_weight, 0);
    neighbours->site_of = TAKE(&smoother->arena, uint32_t, smoother->rows);
    tree->dims = x->cols;
    tree->points = TAKE_UNSET(&smoother->arena, double, (smoother->observations * tree->dims));
    tree->rows = TAKE(&smoother->arena, uint32_t, smoother->observations);
    TRY(moose__arena_status(&smoother->arena));
    TRY(merge_rows(neighbours, smoother, x, scratch));
    TRY(moose__kd_tree(tree, &smoother->arena, job));
    return sum_sites(neighbours, smoother, scratch);
}

bool moose__load_site(void *context, size_t site, double *coordinates)
{
    const struct kd_tree *tree = &(*(const struct neighbours **)context)->tree;
    memcpy(coordinates, tree->points + site * tree->dims, tree->dims * sizeof *coordinates);
    return true;
}
