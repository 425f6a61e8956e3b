/* Fits K nearest neighbours. One search for K + 1 rows gives both the fit and leave-one-out. */
#include "smoothers/neighbours/neighbours.h"

#include "base/sizes.h"

#include <string.h>

enum {
    ROWS_PER_BLOCK = 16384
};

/* A neighbourhood's sums over the other sites, with y about this site's anchor. */
struct others {
    double own_share; /* of this site's rows */
    double weight, pull;
};

struct surroundings {
    struct others fit, left_out;
    double squared_weight; /* the fit's sum of share^2 w */
};

struct fitting {
    const struct neighbours *neighbours;
    moose_smoother *smoother;
    size_t rank;
    struct surroundings *around;
};

static void survey(void *context, size_t own, const struct ranked *found, const struct cut *cut)
{
    const struct fitting *fitting = context;
    const struct neighbours *neighbours = fitting->neighbours;
    const double anchor = neighbours->sites[own].anchor;
    double weight[2] = {0}; /* of the nearer sites, and of those tied at the last place */
    double pull[2] = {0};
    for (size_t f = 0; f < cut->through; f++) {
        if (found[f].point != own) {
            const struct site *site = &neighbours->sites[found[f].point];
            weight[f >= cut->below] += site->weight;
            pull[f >= cut->below] += site->pull + site->weight * (site->anchor - anchor);
        }
    }
    /* If the last place is at distance 0, the row left out was one of those that share it. */
    const bool inside = cut->below > 0;
    const double fit = share_of(cut, cut->below, neighbours->wanted);
    const double left_out = inside ? share_of(cut, cut->below, fitting->rank)
                                   : (double)(fitting->rank - 1) / (double)(cut->tied - 1);
    fitting->around[own] = (struct surroundings){
        {inside ? 1 : fit, weight[0] + fit * weight[1], pull[0] + fit * pull[1]},
        {inside ? 1 : left_out, weight[0] + left_out * weight[1], pull[0] + left_out * pull[1]},
        weight[0] + fit * fit * weight[1]};
    neighbours->reach[own + 1] = fit > 0 ? cut->through : cut->below;
}

static void fill_row(const struct fitting *fitting, size_t i)
{
    moose_smoother *smoother = fitting->smoother;
    const struct neighbours *neighbours = fitting->neighbours;
    const struct site *site = &neighbours->sites[neighbours->site_of[i]];
    const struct surroundings *around = &fitting->around[neighbours->site_of[i]];
    const double weight = smoother->weights[i] * neighbours->weight_scale;
    const double rest = weight > site->rest ? site->rest : site->weight - weight;
    const double y = smoother->y[i] - site->anchor;

    const double share = around->fit.own_share;
    const double total = around->fit.weight + share * site->weight;
    const double mean = (around->fit.pull + share * site->pull) / total;
    smoother->results.fitted[i] = site->anchor + mean;
    smoother->results.residuals[i] = y - mean;
    smoother->results.leverage[i] = share * weight / total;
    smoother->borrowed[i] =
        weight / total * ((around->squared_weight + share * share * rest) / total);

    const struct others *others = &around->left_out;
    smoother->results.loo_residuals[i] =
        y - (others->pull + others->own_share * (site->pull - weight * y)) /
                (others->weight + others->own_share * rest);
}

static moose_status fill_rows(void *context, const struct block *block)
{
    const struct fitting *fitting = context;
    for (size_t i = block->first; i < block->first + block->count; i++) {
        if (fitting->smoother->weights[i] > 0) {
            fill_row(fitting, i);
        }
    }
    return MOOSE_OK;
}

static moose_status search_sites(moose_smoother *smoother, struct job job, struct arena *scratch)
{
    struct neighbours *neighbours = smoother->state;
    const size_t sites = neighbours->tree.count;
    struct fitting fitting = {neighbours, smoother,
                              min_size(neighbours->wanted + 1, smoother->observations),
                              TAKE_UNSET(scratch, struct surroundings, sites)};
    TRY(moose__arena_status(scratch));
    neighbours->reach = TAKE(&smoother->arena, size_t, sites + 1);
    smoother->borrowed = TAKE(&smoother->arena, double, padded(smoother->rows));
    TRY(moose__arena_status(&smoother->arena));

    const struct nearest nearest = {sites, fitting.rank, &fitting, moose__load_site, survey};
    TRY(moose__find_nearest(&neighbours->tree, &nearest, moose__job_part(job, 0, 0.98)));
    for (size_t s = 0; s < sites; s++) {
        neighbours->reach[s + 1] += neighbours->reach[s];
    }
    const struct task task = {.count = smoother->rows,
                              .block_size = ROWS_PER_BLOCK,
                              .nanoseconds = 10,
                              .context = &fitting,
                              .work = fill_rows};
    return moose__run(moose__job_part(job, 0.98, 1), &task);
}

static moose_status fit_neighbours(moose_smoother *smoother, const struct sample *sample,
                                   const void *settings, struct job job)
{
    const size_t wanted = *(const size_t *)settings;
    if (wanted == 0 || wanted > smoother->observations) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "neighbours is %zu, but must be from 1 to the %zu rows of positive weight",
                    wanted, smoother->observations);
    }
    struct neighbours *neighbours = smoother->state = TAKE(&smoother->arena, struct neighbours, 1);
    TRY(moose__arena_status(&smoother->arena));
    neighbours->wanted = wanted;
    TRY(moose__neighbour_sites(neighbours, smoother, sample->x, moose__job_part(job, 0, 0.1)));
    SCRATCH(scratch);
    return search_sites(smoother, moose__job_part(job, 0.1, 1), scratch);
}

const struct smoother_kind moose__neighbours_kind = {.id = SMOOTHER_NEIGHBOURS,
                                                     .fit = fit_neighbours,
                                                     .fourth_trace = moose__neighbours_fourth_trace,
                                                     .open_hat = moose__neighbours_open_hat,
                                                     .answer = moose__neighbours_answer};

moose_status moose_smoother_new_neighbours(const moose_matrix *x, const moose_vector *y,
                                           const moose_vector *weights, size_t neighbours,
                                           const moose_options *options, moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    if (x->rows > INT32_MAX) {
        return FAIL(MOOSE_ERROR_LIMIT, "x has %zu rows, but the limit for neighbours is 2^31 - 1",
                    x->rows);
    }
    return moose__smoother_new(&moose__neighbours_kind, &sample, &neighbours, options, smoother);
}
