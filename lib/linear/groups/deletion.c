/* In a fit with groups, H also has each group's mean. A cell is the part of a group that lies in a
 * cluster. With s its sum of w [d, e], and W' the weight of the group's other rows, eliminating the
 * mean adds s's / (W' + lambda) to the cluster's Gram matrix. */
#include "linear/groups/deletion.h"

#include "linalg/svd.h"
#include "linear/coefficients.h"
#include "linear/groups/cluster_grams.h"

#include <string.h>

/* The binomial series needs a few terms for a usual cluster, and 350 at this norm of Z'Z. Since
 * those matrices add up to I, about k clusters at most are beyond it. */
static const double MAX_SERIES_NORM = 0.9;
/* An eigenvalue of I - Z'Z below this is 0, whatever the tolerance of the leverage. */
static const double LEAST_EIGENVALUE = 1e-12;
/* CR2 misses the part of a coefficient's variance that one cluster alone decides, as for its dummy.
 * With more of that than rounding explains, the coefficient cannot be tested. */
static const double MOST_BIAS = 1e-6;

enum {
    MOST_TESTED = 256 /* coefficients, since the degrees of freedom take k^3 doubles */
};

struct deleting {
    const moose_fit *fit;
    const struct clusters *clusters;
    struct deletion *deletion;
    struct coding cells;     /* in the order of their clusters */
    struct group_table sums; /* of each cell, if any group is split */
    size_t *pieces;          /* how many cells each group has */
    size_t next_cell;
    double *used;          /* 1 for each column that Z'Z has, otherwise 0 */
    double *shift;         /* times (change, 1), what the groups' effects lose in all */
    struct panel gram;     /* Z'Z */
    struct panel loadings; /* a column for each coefficient, if their df are wanted */
    struct panel solved;   /* Z'e and the loadings, to which the power is applied */
    struct panel terms[2];
    double *traces, *squares, *products; /* for each coefficient: see add_information */
};

static void add_cell_sums(const void *context, const struct reader *reader,
                          const struct panel *spare, double *sums)
{
    const struct deleting *d = context;
    const struct group_table table = block_table(&d->sums, sums);
    size_t *index = (size_t *)spare->data;
    moose__index_rows(&table, d->cells.codes, reader, index);
    moose__place_residuals(d->fit, reader);
    moose__kernels()->scale_rows(&reader->values, reader->root);
    scatter_rows(&reader->values, index, &table);
    for (size_t i = 0; i < reader->values.rows; i++) {
        table_weights(&table)[index[i]] += reader->weight[i];
    }
}

static moose_status find_cells(struct job job, const struct sample *sample, struct deleting *d,
                               struct arena *arena)
{
    const moose_fit *fit = d->fit;
    const struct coding own = {fit->model.grouping->labels, fit->codes, fit->rows};
    TRY(moose__check_same_weights(fit, sample->weights));
    TRY(moose__code_pairs(moose__job_part(job, 0, 0.3), &d->clusters->coding, &own, sample->weights,
                          arena, &d->cells));
    const size_t count = d->cells.labels.count;
    const bool split = count > own.labels.count || splits_groups(fit, d->clusters);
    d->pieces = TAKE(arena, size_t, own.labels.count + 1);
    d->sums = moose__take_table(arena, split ? count : 0, fit->model.basis.layout.cols, fit->rows);
    TRY(moose__arena_status(arena));
    for (size_t cell = 0; cell < count; cell++) {
        d->pieces[(uint32_t)d->cells.labels.values[cell]]++;
    }
    const struct revisit revisit = {
        .fit = fit, .visit = add_cell_sums, .context = d, .spare_columns = 1, .table = &d->sums};
    return split ? moose__revisit(moose__job_part(job, 0.3, 1), sample, &revisit) : MOOSE_OK;
}

static void add_outer_product(const double *row, double factor, const struct panel *gram)
{
    for (size_t j = 0; j < gram->cols && factor != 0; j++) {
        double *to = column(gram, j);
        const double scaled = factor * row[j];
#pragma omp simd
        for (size_t i = 0; i <= j; i++) {
            to[i] += scaled * row[i];
        }
    }
}

/* Returns how many groups lie wholly in the cluster. For those, s is W keep z_g. */
static double add_cells(struct deleting *d, size_t cluster, const struct panel *gram)
{
    const struct grouping *grouping = d->fit->model.grouping;
    const struct labels *cells = &d->cells.labels;
    double whole = 0;
    memset(d->shift, 0, gram->cols * sizeof(double));
    for (; d->next_cell < cells->count && cells->values[d->next_cell] >> 32 == cluster;
         d->next_cell++) {
        const size_t g = (uint32_t)cells->values[d->next_cell];
        const double *row = table_row(&grouping->means, g);
        double factor = pooling_weight(grouping, g);
        double share = 1;
        if (d->pieces[g] > 1) {
            const double others =
                table_weights(&grouping->means)[g] - table_weights(&d->sums)[d->next_cell];
            row = table_row(&d->sums, d->next_cell);
            factor = share = 1 / (others + grouping->penalty);
        }
        whole += d->pieces[g] == 1;
        add_outer_product(row, factor, gram);
        for (size_t j = 0; j < gram->cols; j++) {
            d->shift[j] += share * row[j];
        }
    }
    return whole;
}

static void sum_series(const struct deleting *d, double norm)
{
    const double power = d->deletion->halved ? 0.5 : 1;
    double coefficient = 1;
    double bound = norm;
    moose__copy_panel(&d->solved, &d->terms[0]);
    for (size_t term = 0; bound > DBL_EPSILON / 2; term++) {
        const struct panel *next = &d->terms[(term + 1) % 2];
        coefficient *= (power + (double)term) / (1 + (double)term);
        moose__multiply(&d->gram, &d->terms[term % 2], next);
        moose__kernels()->add_combination(PANEL(next->data, next->stride * next->cols, 1, 0),
                                          &coefficient, d->solved.data);
        bound *= norm;
    }
}

/* Directions that only this cluster has are left out, as a pseudo-inverse does. */
static moose_status use_eigenvectors(const struct deleting *d, bool *singular)
{
    const size_t size = d->gram.cols;
    SCRATCH(scratch);
    const struct panel rest = take_panel(scratch, size, size);
    const struct panel vectors = take_panel(scratch, size, size);
    double *values = TAKE(scratch, double, padded(size));
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < size; j++) {
        for (size_t i = 0; i < size; i++) {
            column(&rest, j)[i] = (i == j ? 2 : 0) - column(&d->gram, j)[i];
        }
    }
    /* Adding I keeps the matrix well conditioned, and so the factorisation quick. */
    moose_options room;
    TRY(moose__singular_vectors(on_one_thread(moose__job(NULL), &room), &rest, &vectors, values));
    const double least = fmax(LEAST_EIGENVALUE, d->fit->model.basis.leverage_tolerance);
    for (size_t j = 0; j < size; j++) {
        const double value = values[j] - 1;
        *singular |= !(value > least);
        values[j] = value > least ? 1 / (d->deletion->halved ? sqrt(value) : value) : 0;
    }
    moose__clear_panel(&d->terms[0]);
    moose__add_products(&vectors, &d->solved, &d->terms[0]);
    moose__kernels()->scale_rows(&d->terms[0], values);
    moose__multiply(&vectors, &d->terms[0], &d->solved);
    return MOOSE_OK;
}

/* For a coefficient with the loadings l, let a = (I - Z'Z)^(-1/2) l and p = Z'Z a. Its variance is
 * a quadratic form in the clusters' errors, whose matrix is diag(a . p) less the products p . p. */
static void add_information(const struct deleting *d)
{
    const size_t size = d->gram.cols;
    moose__multiply(&d->gram, &d->solved, &d->terms[0]);
    for (size_t j = 0; j < d->loadings.cols; j++) {
        const double *p = column(&d->terms[0], j + 1);
        const double own = dot(p, p, size);
        const double diagonal = dot(column(&d->solved, j + 1), p, size) - own;
        d->traces[j] += diagonal;
        d->squares[j] += diagonal * diagonal - own * own;
        add_outer_product(p, 1, PANEL(d->products + j * size * size, size, size, size));
    }
}

static void set_df(const struct deleting *d)
{
    const size_t size = d->gram.cols;
    for (size_t j = 0; j < d->loadings.cols; j++) {
        const double others =
            moose__symmetric_squares(PANEL(d->products + j * size * size, size, size, size), 1);
        const double df = d->traces[j] * d->traces[j] / (d->squares[j] + others);
        const bool apart = j == 0 && has_mean_effect(&d->fit->model);
        const bool unbiased = d->traces[j] > 1 - MOST_BIAS;
        d->deletion->df[j] = apart ? (double)d->clusters->count - 1 : unbiased ? fmax(df, 1) : NAN;
    }
}

/* The intercept of fixed effects is their mean, over the groups that are left. */
static double mean_effect_change(const struct deleting *d, const double *change, double whole)
{
    const moose_model *model = &d->fit->model;
    const double groups = model->grouping->doubts.groups;
    const double left = d->deletion->halved ? sqrt(groups * (groups - whole)) : groups - whole;
    double lost = d->shift[model->basis.layout.outcome];
    for (size_t j = 1; j < d->gram.cols; j++) {
        lost += d->used[j] != 0 ? d->shift[j] * change[j] : 0;
    }
    return lost / left / table_row(&model->grouping->means, 0)[0];
}

static moose_status delete_cluster(void *context, size_t cluster, const struct panel *gram)
{
    struct deleting *d = context;
    const moose_model *model = &d->fit->model;
    const size_t size = d->gram.cols;
    const double whole = model->grouping ? add_cells(d, cluster, gram) : 0;
    for (size_t j = 0; j < size; j++) {
        for (size_t i = 0; i <= j; i++) {
            column(&d->gram, j)[i] = column(&d->gram, i)[j] =
                d->used[i] * d->used[j] != 0 ? column(gram, j)[i] : 0;
        }
        d->solved.data[j] = d->used[j] != 0 ? column(gram, gram->cols - 1)[j] : 0;
    }
    const struct panel loadings = columns(&d->solved, 1, d->loadings.cols);
    moose__copy_panel(&d->loadings, &loadings);
    const double norm = sqrt(moose__symmetric_squares(&d->gram, 1));
    bool singular = !isfinite(norm);
    if (norm <= MAX_SERIES_NORM) {
        sum_series(d, norm);
    } else if (!singular) {
        TRY(use_eigenvectors(d, &singular));
    }
    if (d->loadings.cols > 0) {
        add_information(d);
    }
    double *change = table_row(&d->deletion->changes, cluster);
    for (size_t j = 0; j < size; j++) {
        change[j] = singular && !d->deletion->halved ? NAN : d->solved.data[j];
    }
    if (has_mean_effect(model)) {
        change[0] = mean_effect_change(d, change, whole);
    }
    d->deletion->singular |= singular;
    return MOOSE_OK;
}

/* Each is scaled to length 1, so that their fourth powers stay in range. */
static moose_status take_loadings(struct deleting *d, struct arena *arena)
{
    const size_t size = d->gram.cols;
    const size_t tested = model_size(&d->fit->model);
    if (tested > MOST_TESTED) {
        return FAIL(MOOSE_ERROR_LIMIT,
                    "CR2 has degrees of freedom for up to %d coefficients; use "
                    "CR3, or groups in place of dummies",
                    MOST_TESTED);
    }
    const struct panel by_row = moose__take_loadings(&d->fit->model, arena);
    d->loadings = take_panel(arena, size, tested);
    d->traces = TAKE(arena, double, padded(tested));
    d->squares = TAKE(arena, double, tested);
    d->products = TAKE(arena, double, (tested * size * size));
    double *scales = TAKE(arena, double, padded(tested));
    TRY(moose__arena_status(arena));
    moose__whitened_squares(&d->fit->model.basis, &by_row, scales);
    for (size_t j = 0; j < tested; j++) {
        scales[j] = scales[j] > 0 ? 1 / sqrt(scales[j]) : 0;
    }
    moose__kernels()->scale_rows(&by_row, scales);
    moose__transpose(&by_row, &d->loadings);
    return MOOSE_OK;
}

moose_status moose__delete_clusters(struct job job, const moose_fit *fit,
                                    const struct sample *sample, const struct clusters *clusters,
                                    struct arena *arena, struct deletion *deletion)
{
    const struct basis *basis = &fit->model.basis;
    const size_t size = basis->layout.size;
    const size_t sides = 1 + (deletion->df ? model_size(&fit->model) : 0);
    SCRATCH(scratch);
    struct deleting d = {
        .fit = fit,
        .clusters = clusters,
        .deletion = deletion,
        .used = TAKE(scratch, double, size),
        .shift = TAKE(scratch, double, basis->layout.cols),
        .gram = take_panel(scratch, size, size),
        .solved = take_panel(scratch, size, sides),
        .terms = {take_panel(scratch, size, sides), take_panel(scratch, size, sides)}};
    deletion->changes = moose__take_table(arena, clusters->count, size, 0);
    TRY(moose__arena_status(scratch));
    TRY(moose__arena_status(arena));
    TRY(moose__clear_table(job, &deletion->changes));
    for (size_t j = has_mean_effect(&fit->model); j < size; j++) {
        d.used[j] = basis->in_design[j];
    }
    TRY(deletion->df ? take_loadings(&d, scratch) : MOOSE_OK);
    const double share = fit->model.grouping ? 0.3 : 0;
    TRY(share > 0 ? find_cells(moose__job_part(job, 0, share), sample, &d, scratch) : MOOSE_OK);
    TRY(moose__visit_cluster_grams(moose__job_part(job, share, 1), fit, sample, clusters,
                                   delete_cluster, &d));
    set_df(&d);
    return MOOSE_OK;
}
