#include "support/enumeration.h"

enum {
    MASK_BITS = 32
};

static size_t list_mask(size_t mask, size_t *columns)
{
    size_t count = 0;
    for (size_t j = 0; j < MASK_BITS; j++) {
        columns[count] = j;
        count += mask >> j & 1;
    }
    return count;
}

static bool splits_block(size_t mask, const size_t *blocks, size_t cols)
{
    bool splits = false;
    for (size_t j = 0; blocks != NULL && j < cols; j++) {
        for (size_t l = 0; l < j; l++) {
            splits |= blocks[l] == blocks[j] && (mask >> l & 1) != (mask >> j & 1);
        }
    }
    return splits;
}

struct enumeration enumerate(const struct problem *p, const size_t *blocks,
                             const moose_options *options)
{
    const size_t subsets = (size_t)1 << p->x.cols;
    const struct enumeration all = {p->x.cols, doubles(subsets), doubles(subsets)};
    for (size_t mask = 0; mask < subsets; mask++) {
        all.rss[mask] = NAN;
        if (splits_block(mask, blocks, all.cols)) {
            continue;
        }
        size_t columns[MASK_BITS];
        struct problem own = pick_columns(p, columns, list_mask(mask, columns));
        moose_fit *fit = NULL;
        assert_ok(moose_fit_new(&own.x, &own.y, &own.weights, options, &fit));
        all.rss[mask] = moose_fit_rss(fit);
        all.rank[mask] = (double)moose_model_rank(moose_fit_model(fit));
        moose_fit_free(fit);
        problem_free(&own);
    }
    return all;
}

void enumeration_free(const struct enumeration *all)
{
    free(all->rss);
    free(all->rank);
}

size_t mask_of(const moose_candidates *candidates, size_t c)
{
    size_t mask = 0;
    for (size_t i = 0; i < moose_candidates_size(candidates, c); i++) {
        mask |= (size_t)1 << moose_candidates_columns(candidates, c)[i];
    }
    return mask;
}

moose_status try_search(const struct problem *p, struct request request,
                        moose_candidates **candidates)
{
    size_t columns[MASK_BITS];
    moose_search *search = NULL;
    assert_ok(moose_search_new(request.strategy, &search));
    assert_ok(moose_search_set_forced(search, columns, list_mask(request.forced, columns)));
    assert_ok(moose_search_set_max_size(search, request.most ? request.most : SIZE_MAX));
    assert_ok(moose_search_set_blocks(search, request.blocks, request.blocks ? p->x.cols : 0));
    assert_ok(moose_search_set_variance(search, request.variance));
    assert_ok(request.criterion ? moose_search_set_criterion(search, request.criterion) : MOOSE_OK);
    const moose_status status =
        moose_candidates_new(&p->x, &p->y, &p->weights, search, request.options, candidates);
    moose_search_free(search);
    return status;
}

moose_candidates *find(const struct problem *p, struct request request)
{
    moose_candidates *candidates = NULL;
    assert_ok(try_search(p, request, &candidates));
    return candidates;
}

/* Less a constant. */
static double criterion_of(const struct enumeration *all, size_t mask, struct request request,
                           double rows)
{
    const size_t everything = ((size_t)1 << all->cols) - 1;
    if (request.criterion == MOOSE_CRITERION_CP) {
        const double own = all->rss[everything] / (rows - all->rank[everything]);
        return all->rss[mask] / (request.variance > 0 ? request.variance : own) +
               2 * all->rank[mask];
    }
    return rows * log(all->rss[mask]) +
           (request.criterion == MOOSE_CRITERION_AIC ? 2 : log(rows)) * all->rank[mask];
}

void check_best_model(const struct problem *p, const struct enumeration *all,
                      struct request request)
{
    const moose_criterion criteria[] = {MOOSE_CRITERION_CP, MOOSE_CRITERION_AIC,
                                        MOOSE_CRITERION_BIC};
    const size_t most = request.most ? request.most : SIZE_MAX;
    request.strategy = MOOSE_STRATEGY_BEST_MODEL;
    for (size_t k = 0; k < COUNT(criteria); k++) {
        request.criterion = criteria[k];
        double least = INFINITY;
        for (size_t mask = 0; mask < (size_t)1 << all->cols; mask++) {
            if ((mask & request.forced) == request.forced && size_of(mask) <= most) {
                least = fmin(least, criterion_of(all, mask, request, (double)p->x.rows));
            }
        }
        moose_candidates *c = find(p, request);
        const size_t found = mask_of(c, 0);
        assert_int_equal(moose_candidates_count(c), 1);
        assert_true((found & request.forced) == request.forced && size_of(found) <= most);
        assert_true(criterion_of(all, found, request, (double)p->x.rows) <= least + 1e-8);
        moose_candidates_free(c);
    }
}

struct problem paired_problem(uint64_t seed, size_t rows, size_t cols)
{
    struct problem p = problem_new(seed, rows, cols);
    for (size_t i = 0; i < rows; i++) {
        double *row = p.xs + i * cols;
        p.ys[i] = draw_normal(&seed);
        for (size_t j = 1; j < cols; j += 3) {
            p.ys[i] += 0.5 * row[j];
            row[j] = 0.2 * row[j] + row[j - 1];
        }
    }
    return p;
}

void add_category(const struct problem *p, uint64_t *seed, size_t first, size_t levels)
{
    const uint64_t effects = draw_bits(seed);
    for (size_t i = 0; i < p->x.rows; i++) {
        const size_t level = draw_below(seed, 2 * levels) % (levels + 1) % levels;
        for (size_t l = 0; l < levels; l++) {
            p->xs[i * p->x.cols + first + l] = l == level;
        }
        p->ys[i] += 0.5 * draw_normal(&(uint64_t){effects + level});
    }
}
