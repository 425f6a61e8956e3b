/* With the coefficients and the noise profiled out, minus twice the restricted likelihood is
 *
 *     (n - k) log(RSS) + sum log(1 + W / lambda) + log det M,
 *
 * where the RSS counts the rows under the dummies. The likelihood itself has n, and no last term.
 * Either can have several minima, so a grid finds where its slope changes sign. */
#include "linear/groups/variances.h"

#include "linalg/cholesky.h"
#include "linalg/line_search.h"
#include "linear/groups/between.h"

#include <string.h>

/* A reach of 23 amplifies rounding by up to 1e10, which leaves enough to find better coordinates.
 * Twice that makes the effects 1e10 times the noise, which is then all but rounding error. */
static const double ROUND_REACH = 23;
static const double MAX_REACH = 46;
static const double GRID_STEP = 1.5;
static const double REACH_TOLERANCE = 1e-11;
/* A whitened column with less than this share of its squares within groups has only rounding. */
static const double LEAST_WITHIN = 1e-20;

enum {
    MOST_PROBES = 20,
    MOST_ROUNDS = 4
};

enum likelihood {
    RESTRICTED,
    FULL,
    LIKELIHOODS
};

struct search {
    struct job job;
    const struct basis *basis;
    const struct within *within;
    struct between between;
    struct panel gram, slopes, correction;
    double count, heaviest;
    enum likelihood wanted;
    /* At the latest probe. */
    double rss, log_determinant, worst, outcome_amplification;
    double pulls[LIKELIHOODS], implied_variance;
};

static double penalty_at(const struct search *search, double reach)
{
    return search->heaviest / expm1(reach);
}

static bool judge_pivot(void *context, const struct remainder *left)
{
    struct search *search = context;
    const struct basis *basis = search->basis;
    const size_t j = left->column;
    const double square = fmax(left->square, left->cancelled / MAX_RESOLVED);
    if (j == basis->layout.outcome) {
        search->rss = square;
        search->outcome_amplification = amplification(left->cancelled, square);
    } else if (basis->role[j] != ROLE_KEPT) {
        memset(left->direction, 0, j * sizeof(double));
    } else if (basis->in_design[j] == 0) { /* the constant of a fit without an intercept */
        for (size_t i = 0; i <= j; i++) {
            left->direction[i] /= sqrt(square);
        }
    } else {
        search->log_determinant += log(square);
        search->worst = fmax(search->worst, amplification(left->cancelled, square));
        return left->square > 0;
    }
    return false;
}

/* A pull is the logarithm of the effects' squares over what the likelihood expects of them: it is
 * positive where the likelihood rises with the reach. */
static moose_status probe(struct search *search, double reach)
{
    const struct panel first = between_gram(&search->between, 0);
    const struct panel second = between_gram(&search->between, 1);
    const size_t outcome = search->basis->layout.outcome;
    TRY(moose__sum_between(search->job, &search->between, penalty_at(search, reach)));
    moose__copy_panel(&search->within->gram, &search->gram);
    moose__add_array(first.data, first.stride * first.cols, search->gram.data);
    search->log_determinant = 0;
    search->worst = 1;
    TRY(moose__cholesky(search->job, &search->gram, judge_pivot, search, &search->correction));
    moose__congruence(&second, &search->correction, &search->slopes);

    const double squares = column(&search->slopes, outcome)[outcome];
    const double all = between_total(&search->between, 0);
    const double left =
        fmax(all - moose__design_trace(search->basis, &search->slopes), ROUNDING * all);
    const double share = fmax(squares / search->rss, DBL_MIN);
    search->implied_variance = squares / left;
    search->pulls[RESTRICTED] = log(share * (search->count - (double)search->basis->rank) / left);
    search->pulls[FULL] = log(share * search->count / all);
    return MOOSE_OK;
}

static moose_status pull_at(void *context, double reach, double *value)
{
    struct search *search = context;
    TRY(probe(search, reach));
    *value = search->pulls[search->wanted];
    return MOOSE_OK;
}

static moose_status deviance_at(struct search *search, double reach, double *deviance)
{
    TRY(probe(search, reach));
    const double penalty = penalty_at(search, reach);
    const double df = search->count - (search->wanted == FULL ? 0 : (double)search->basis->rank);
    *deviance = df * log(search->rss) + (search->wanted == FULL ? 0 : search->log_determinant);
    for (size_t g = 0; g < search->within->means.count; g++) {
        *deviance += log1p(table_weights(&search->within->means)[g] / penalty);
    }
    return MOOSE_OK;
}

struct grid {
    size_t count;
    double reaches[MOST_PROBES], pulls[LIKELIHOODS][MOST_PROBES];
};

static moose_status lay_grid(struct job job, struct search *search, double low, double high,
                             struct grid *grid)
{
    grid->count = min_size((size_t)ceil((high - low) / GRID_STEP) + 1, MOST_PROBES);
    for (size_t p = 0; p < grid->count; p++) {
        grid->reaches[p] = p + 1 < grid->count ? low + GRID_STEP * (double)p : high;
        search->job = job_share(job, p, p, grid->count);
        TRY(probe(search, grid->reaches[p]));
        grid->pulls[RESTRICTED][p] = search->pulls[RESTRICTED];
        grid->pulls[FULL][p] = search->pulls[FULL];
    }
    return MOOSE_OK;
}

/* Of the minima between the grid's points and at its ends, finds the lowest. */
static moose_status find_best(struct search *search, const struct grid *grid,
                              enum likelihood wanted, struct probe *best)
{
    const double *pulls = grid->pulls[wanted];
    search->wanted = wanted;
    *best = (struct probe){grid->reaches[0], NAN};
    for (size_t p = 0; p <= grid->count; p++) {
        if ((p > 0 && !(pulls[p - 1] > 0)) || (p < grid->count && pulls[p] > 0)) {
            continue;
        }
        struct probe found = {grid->reaches[p > 0 ? p - 1 : 0], 0};
        if (p > 0 && p < grid->count) {
            TRY(moose__find_root((struct curve){pull_at, search}, found.at, grid->reaches[p],
                                 REACH_TOLERANCE, &found.at));
        }
        TRY(deviance_at(search, found.at, &found.value));
        *best = found.value >= best->value ? *best : found;
    }
    return MOOSE_OK;
}

struct counting {
    const struct basis *basis;
    size_t rank;
};

static bool count_pivot(void *context, const struct remainder *left)
{
    struct counting *counting = context;
    const bool pivot = counting->basis->in_design[left->column] != 0 &&
                       left->square > fmax(left->cancelled / MAX_TRUSTED, LEAST_WITHIN);
    counting->rank += pivot;
    return pivot;
}

/* The predictors take some degrees of freedom within groups, and the rest between them. */
static moose_status identify(struct search *search, struct pooling *pooling)
{
    struct counting counting = {search->basis, 0};
    TRY(moose__cholesky(search->job, &search->within->gram, count_pivot, &counting,
                        &search->correction));
    const size_t spent = search->within->means.count + counting.rank;
    pooling->has_between_df = spent > search->basis->rank;
    pooling->has_within_df = search->count > (double)spent;
    return MOOSE_OK;
}

static moose_status search_round(struct job job, struct search *search, double low, double high,
                                 struct pooling *pooling)
{
    struct grid grid = {0};
    struct probe best;
    TRY(lay_grid(moose__job_part(job, 0, 0.9), search, low, high, &grid));
    if (!pooling->deviance_known) {
        TRY(find_best(search, &grid, FULL, &best));
        pooling->deviance = best.value;
        pooling->deviance_known = best.at < high && best.at < ROUND_REACH / 2;
    }
    TRY(find_best(search, &grid, RESTRICTED, &best));
    TRY(probe(search, best.at));
    pooling->reach = best.at;
    return moose__report(job, 1);
}

moose_status moose__pool(struct job job, const moose_model *model, const struct within *within,
                         double count, struct pooling *pooling)
{
    const size_t cols = within->gram.cols;
    SMALL_SCRATCH(scratch);
    struct search search = {.job = moose__job_part(job, 0, 0),
                            .basis = &model->basis,
                            .within = within,
                            .between = moose__take_between(&within->means, 2, scratch),
                            .gram = take_panel(scratch, cols, cols),
                            .slopes = take_panel(scratch, cols, cols),
                            .correction = pooling->correction,
                            .count = count};
    TRY(moose__arena_status(scratch));
    for (size_t g = 0; g < within->means.count; g++) {
        search.heaviest = fmax(search.heaviest, table_weights(&within->means)[g]);
    }
    double low = fmax(pooling->reach - GRID_STEP, 0);
    double high =
        fmin(pooling->reach + (pooling->cut_short ? ROUND_REACH : GRID_STEP), pooling->most_reach);
    if (pooling->rounds++ == 0) {
        TRY(identify(&search, pooling));
        TRY(probe(&search, 0));
        const bool noisy = !is_perfect(search.rss, model->outcome.rounding);
        pooling->most_reach =
            pooling->has_between_df && pooling->has_within_df && noisy ? MAX_REACH : 0;
        high = fmin(ROUND_REACH, pooling->most_reach);
    }
    TRY(search_round(job, &search, low, high, pooling));

    /* At the limit, the variance within is taken to be whatever leaves that between right. */
    pooling->penalty = penalty_at(&search, pooling->reach);
    pooling->variance = pooling->reach == MAX_REACH
                            ? search.implied_variance
                            : search.rss / (count - (double)model->basis.rank);
    pooling->worst = search.worst;
    pooling->cut_short = pooling->reach == high && high < pooling->most_reach;
    pooling->settled = pooling->rounds == MOST_ROUNDS ||
                       (!pooling->cut_short && search.worst <= MAX_UNREFINED &&
                        search.worst * search.outcome_amplification <= MAX_UNREFINED_OUTCOME);
    return MOOSE_OK;
}
