/* Neighbours' predictions, and what needs every neighbourhood at once. */
#include "smoothers/neighbours/neighbours.h"

/* From 2^40 times the data's width, squared distances keep under four digits that tell the training
 * rows apart. This is that ratio, squared. */
static const double FARTHEST = 0x1p80;

enum {
    SITES_PER_BLOCK = 256
};

struct answering {
    const struct neighbours *neighbours;
    const struct query *query;
    double *values, *noises; /* for each site, the weighted mean of its rows' */
    double farthest;         /* squared */
};

static bool load_row(void *context, size_t position, double *coordinates)
{
    const struct answering *answering = context;
    const struct neighbours *neighbours = answering->neighbours;
    const struct kd_tree *tree = &neighbours->tree;
    const size_t i = sample_row(answering->query->rows, position);
    double distance = 0;
    for (size_t d = 0; d < tree->dims; d++) {
        coordinates[d] = matrix_at(answering->query->rows->x, i, d) * neighbours->x_scale;
        coordinates[d] = tree->count > 1 ? coordinates[d] : tree->points[d] + 0 * coordinates[d];
        distance += (coordinates[d] - tree->points[d]) * (coordinates[d] - tree->points[d]);
    }
    answering->query->predictions[i] = isnan(distance) ? NAN : INFINITY;
    return distance <= answering->farthest;
}

static double weight_of(const struct neighbours *neighbours, const struct ranked *found,
                        const struct cut *cut)
{
    double total = 0;
    for (size_t f = 0; f < cut->through; f++) {
        total += share_of(cut, f, neighbours->wanted) * neighbours->sites[found[f].point].weight;
    }
    return total;
}

static void answer_row(void *context, size_t position, const struct ranked *found,
                       const struct cut *cut)
{
    const struct answering *answering = context;
    const struct neighbours *neighbours = answering->neighbours;
    const struct query *query = answering->query;
    const double total = weight_of(neighbours, found, cut);
    /* About one of the y, so that equal ones have an exact mean. */
    const double anchor = neighbours->sites[found[0].point].anchor;
    double shift = 0;
    double leverage = 0;
    double sandwich = 0;
    double smoothed = 0;
    for (size_t f = 0; f < cut->through; f++) {
        const struct site *site = &neighbours->sites[found[f].point];
        const double per_weight = share_of(cut, f, neighbours->wanted) / total;
        const double part = per_weight * site->weight;
        shift += part * (site->anchor - anchor) + per_weight * site->pull;
        leverage += part * per_weight;
        smoothed += query->values ? part * answering->values[found[f].point] : 0;
        sandwich += query->noises ? part * per_weight * answering->noises[found[f].point] : 0;
    }
    put_answer(query, sample_row(query->rows, position), anchor + shift,
               leverage * neighbours->weight_scale, smoothed, sandwich * neighbours->weight_scale);
}

moose_status moose__neighbours_answer(const moose_smoother *smoother, const struct query *query,
                                      struct job job)
{
    SCRATCH(arena);
    const struct neighbours *neighbours = smoother->state;
    const struct kd_tree *tree = &neighbours->tree;
    struct answering answering = {neighbours, query,
                                  TAKE(arena, double, query->values ? tree->count : 0),
                                  TAKE(arena, double, query->noises ? tree->count : 0), 0};
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < smoother->rows && query->values != NULL; i++) {
        if (smoother->weights[i] > 0) {
            const size_t s = neighbours->site_of[i];
            const double part =
                smoother->weights[i] * neighbours->weight_scale / neighbours->sites[s].weight;
            answering.values[s] += part * query->values[i];
            if (query->noises != NULL) {
                answering.noises[s] += part * query->noises[i];
            }
        }
    }
    const double *root = tree->boxes + 2 * tree->dims;
    for (size_t d = 0; d < tree->dims; d++) {
        answering.farthest += (root[tree->dims + d] - root[d]) * (root[tree->dims + d] - root[d]);
    }
    answering.farthest *= FARTHEST;
    const struct nearest nearest = {query->rows->count, neighbours->wanted, &answering, load_row,
                                    answer_row};
    return moose__find_nearest(tree, &nearest, job);
}

struct entry {
    size_t site;
    double value;
};

/* H in scaled coordinates, with a row and a column for each site: it has H's singular values. */
struct sparse_hat {
    const struct neighbours *neighbours;
    struct entry *by_row, *by_column;
    size_t *column_start;
    double fourth_trace;
};

static void store_row(void *context, size_t own, const struct ranked *found, const struct cut *cut)
{
    const struct sparse_hat *hat = context;
    const struct neighbours *neighbours = hat->neighbours;
    const double scale = sqrt(neighbours->sites[own].weight) / weight_of(neighbours, found, cut);
    for (size_t f = 0; f < cut->through; f++) {
        const double share = share_of(cut, f, neighbours->wanted);
        hat->by_row[neighbours->reach[own] + f] = (struct entry){
            found[f].point, scale * share * sqrt(neighbours->sites[found[f].point].weight)};
    }
}

static moose_status store_rows(struct sparse_hat *hat, struct job job, struct arena *arena)
{
    const struct neighbours *neighbours = hat->neighbours;
    const size_t sites = neighbours->tree.count;
    hat->by_row = TAKE_UNSET(arena, struct entry, neighbours->reach[sites]);
    TRY(moose__arena_status(arena));
    const struct nearest nearest = {sites, neighbours->wanted, hat, moose__load_site, store_row};
    return moose__find_nearest(&neighbours->tree, &nearest, job);
}

static void transpose(const struct sparse_hat *hat)
{
    const size_t sites = hat->neighbours->tree.count;
    const size_t *reach = hat->neighbours->reach;
    for (size_t e = 0; e < reach[sites]; e++) {
        hat->column_start[hat->by_row[e].site]++;
    }
    for (size_t s = 0; s < sites; s++) {
        hat->column_start[s + 1] += hat->column_start[s];
    }
    for (size_t s = sites; s-- > 0;) {
        for (size_t e = reach[s]; e < reach[s + 1]; e++) {
            hat->by_column[--hat->column_start[hat->by_row[e].site]] =
                (struct entry){s, hat->by_row[e].value};
        }
    }
}

/* Adds the squares of some columns of H'H. Each is built in the scratch, then read and cleared. */
static moose_status square_columns(void *context, const struct block *block)
{
    const struct sparse_hat *hat = context;
    const size_t *reach = hat->neighbours->reach;
    double *column = block->scratch;
    uint32_t *touched = (uint32_t *)(column + hat->neighbours->tree.count);
    for (size_t s = block->first; s < block->first + block->count; s++) {
        size_t count = 0;
        for (size_t c = hat->column_start[s]; c < hat->column_start[s + 1]; c++) {
            const struct entry user = hat->by_column[c];
            for (size_t e = reach[user.site]; e < reach[user.site + 1]; e++) {
                const double term = user.value * hat->by_row[e].value;
                touched[count] = (uint32_t)hat->by_row[e].site;
                count += column[hat->by_row[e].site] == 0 && term > 0;
                column[hat->by_row[e].site] += term;
            }
        }
        for (size_t t = 0; t < count; t++) {
            *(double *)block->sums += column[touched[t]] * column[touched[t]];
            column[touched[t]] = 0;
        }
    }
    return MOOSE_OK;
}

static void add_squares(void *context, const void *sums)
{
    ((struct sparse_hat *)context)->fourth_trace += *(const double *)sums;
}

static moose_status square_hat(struct sparse_hat *hat, struct job job)
{
    SCRATCH(arena);
    const struct neighbours *neighbours = hat->neighbours;
    const size_t sites = neighbours->tree.count;
    hat->by_column = TAKE_UNSET(arena, struct entry, neighbours->reach[sites]);
    hat->column_start = TAKE(arena, size_t, sites + 1);
    TRY(store_rows(hat, moose__job_part(job, 0, 0.5), arena));
    transpose(hat);
    const double typical = (double)neighbours->reach[sites] / (double)sites;
    const struct task task = {.count = sites,
                              .block_size = SITES_PER_BLOCK,
                              .nanoseconds = 2 * typical * typical,
                              .scratch_bytes = (sites + 1) * (sizeof(double) + sizeof(uint32_t)),
                              .sums_bytes = sizeof(double),
                              .context = hat,
                              .work = square_columns,
                              .merge = add_squares};
    return moose__run(moose__job_part(job, 0.5, 1), &task);
}

moose_status moose__neighbours_fourth_trace(const moose_smoother *smoother, struct job job,
                                            double *trace)
{
    struct sparse_hat hat = {.neighbours = smoother->state};
    TRY(square_hat(&hat, job));
    *trace = hat.fourth_trace;
    return MOOSE_OK;
}

struct applying {
    struct sparse_hat sparse;
    double *shares;   /* for each row, the root of its share of its site's weight */
    double *in, *out; /* by site */
};

static moose_status apply(const struct hat *hat, struct job job, bool transposed, const double *in,
                          double *out)
{
    const struct applying *a = hat->state;
    const struct neighbours *neighbours = a->sparse.neighbours;
    const size_t sites = neighbours->tree.count;
    for (size_t s = 0; s < sites; s++) {
        a->in[s] = a->out[s] = 0;
    }
    for (size_t i = 0; i < hat->smoother->rows; i++) {
        if (a->shares[i] > 0) {
            a->in[neighbours->site_of[i]] += a->shares[i] * in[i];
        }
    }
    for (size_t s = 0; s < sites; s++) {
        double sum = 0;
        for (size_t e = neighbours->reach[s]; e < neighbours->reach[s + 1]; e++) {
            const struct entry entry = a->sparse.by_row[e];
            if (transposed) {
                a->out[entry.site] += entry.value * a->in[s];
            } else {
                sum += entry.value * a->in[entry.site];
            }
        }
        a->out[s] += sum;
        TRY(s % SITES_PER_BLOCK == 0 ? moose__report(job, (double)s / (double)sites) : MOOSE_OK);
    }
    for (size_t i = 0; i < hat->smoother->rows; i++) {
        out[i] = a->shares[i] > 0 ? a->shares[i] * a->out[neighbours->site_of[i]] : 0;
    }
    return MOOSE_OK;
}

moose_status moose__neighbours_open_hat(struct hat *hat, struct job job, struct arena *arena)
{
    const moose_smoother *smoother = hat->smoother;
    const struct neighbours *neighbours = smoother->state;
    struct applying *a = hat->state = TAKE(arena, struct applying, 1);
    TRY(moose__arena_status(arena));
    *a = (struct applying){{.neighbours = neighbours},
                           TAKE(arena, double, smoother->rows),
                           TAKE_UNSET(arena, double, neighbours->tree.count),
                           TAKE_UNSET(arena, double, neighbours->tree.count)};
    TRY(store_rows(&a->sparse, job, arena));
    for (size_t i = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] > 0) {
            a->shares[i] = sqrt(smoother->weights[i] * neighbours->weight_scale /
                                neighbours->sites[neighbours->site_of[i]].weight);
        }
    }
    hat->apply = apply;
    return MOOSE_OK;
}
