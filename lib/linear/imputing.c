/* The regression of some predictors on the others is in the basis already: it gives them the values
 * at which the row's leverage |z|^2 is least. The prediction is then that of a fit without them.
 *
 * A step d in them moves z by d T, where T has their rows of the triangle. With T = L Q for
 * orthonormal rows Q, the best step is -z Q' L^-1, and their covariance given the others is
 * (L L')^-1 / sum w. So they cost |L^-1 b|^2 / sum w, for their coefficients b. */
#include "linear/imputing.h"

#include "base/blocks.h"
#include "linalg/tolerances.h"
#include "linear/groups/centring.h"

#include <string.h>

/* A relation between dependent columns is kept as if it held to this many parts of their size. More
 * would let the rounding in one relation be mistaken for a part in it. */
static const double RELATION_WEIGHT = 1e3;
static const double BLOCK_FLOPS = 1e7;
/* A few dozen normal values span four standard deviations, and their bounds half as much again. */
static const double SPREADS_IN_BOUNDS = 6;

struct imputing {
    const moose_model *model;
    const moose_encoding *encoding;
    const size_t *groups;
    const struct table_rows *rows;
    size_t *inputs, count; /* those that have such gaps */
    double *mask;          /* the weight of each element of z */
    size_t stride;         /* of a row of [Q, L^-1 b, L^-1] */
};

/* A thread's scratch, which keeps its factors for as long as rows have the same gaps. */
struct factors {
    double *work, *rows;
    size_t *count, *inputs;
};

static size_t work_doubles(const struct imputing *imputing)
{
    return 2 * padded(imputing->model->basis.layout.cols);
}

static struct factors factors_in(const struct imputing *imputing, double *scratch)
{
    double *rows = scratch + work_doubles(imputing);
    size_t *count = (size_t *)(rows + imputing->count * imputing->stride);
    return (struct factors){scratch, rows, count, count + 1};
}

static size_t place_in_basis(const struct imputing *imputing, size_t input)
{
    return imputing->model->basis.layout.first + imputing->encoding->inputs[input].first;
}

static bool has_gap(const struct table_rows *rows, size_t input, size_t i)
{
    return is_missing(rows->matched.matches[input].column, rows->matched.table.first + i);
}

static void add_factor(const struct imputing *imputing, const struct factors *factors, size_t g)
{
    const struct basis *basis = &imputing->model->basis;
    const size_t size = basis->layout.size;
    const size_t place = place_in_basis(imputing, factors->inputs[g]);
    const size_t length = size + g + 2;
    double *row = memset(factors->rows + g * imputing->stride, 0, imputing->stride * sizeof *row);
    for (size_t j = place; j < size; j++) {
        row[j] = imputing->mask[j] != 0 ? imputing->mask[j] * column(&basis->map, j)[place] : 0;
    }
    row[size] = imputing->model->outcome.direction[place];
    row[size + 1 + g] = 1;
    for (size_t earlier = 0; earlier < g; earlier++) {
        const double *other = factors->rows + earlier * imputing->stride;
        const double overlap = dot(row, other, size);
        for (size_t j = 0; j < length; j++) {
            row[j] -= overlap * other[j];
        }
    }
    const double scale = 1 / sqrt(dot(row, row, size));
    for (size_t j = 0; j < length; j++) {
        row[j] = isfinite(scale) ? row[j] * scale : 0;
    }
}

static void factor_gaps(const struct imputing *imputing, const struct factors *factors, size_t i)
{
    size_t found = 0;
    for (size_t c = 0; c < imputing->count; c++) {
        const size_t input = imputing->inputs[c];
        if (!has_gap(imputing->rows, input, i)) {
            continue;
        }
        if (found == *factors->count || factors->inputs[found] != input) {
            factors->inputs[found] = input;
            add_factor(imputing, factors, found);
            *factors->count = found + 1;
        }
        found++;
    }
    *factors->count = found;
}

static void impute_row(const struct imputing *imputing, const struct factors *factors, size_t i)
{
    const moose_model *model = imputing->model;
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.size;
    const moose_matrix *x = &imputing->rows->x;
    double *values = imputing->rows->design.x + i;
    double *z = moose__whiten_row(basis, NULL, &(moose_vector){values, x->cols, x->col_stride},
                                  memset(factors->work, 0, work_doubles(imputing) * sizeof *z));
    if (model->grouping != NULL) {
        moose__centre_row(model, imputing->groups ? &imputing->groups[i] : NULL, z);
    }
    for (size_t j = 0; j < size; j++) {
        z[j] = imputing->mask[j] != 0 ? imputing->mask[j] * z[j] : 0;
    }
    double *steps = memset(factors->work, 0, *factors->count * sizeof *steps);
    double variance = 0;
    for (size_t g = 0; g < *factors->count; g++) {
        const double *row = factors->rows + g * imputing->stride;
        const double overlap = dot(z, row, size);
        variance += row[size] * row[size] / model->summary.total_weight;
        for (size_t h = 0; h <= g; h++) {
            steps[h] -= overlap * row[size + 1 + h];
        }
    }
    /* A column that had a gap in training keeps its mean, so that the row keeps its fitted value.
     */
    double forgone = 0;
    for (size_t g = 0; g < *factors->count; g++) {
        const struct input *input = &imputing->encoding->inputs[factors->inputs[g]];
        const size_t place = place_in_basis(imputing, factors->inputs[g]);
        if (input->missing > 0) {
            forgone += steps[g] * model->outcome.direction[place];
        } else {
            values[input->first * x->rows] += steps[g] / basis->frame.scale[place];
        }
    }
    imputing->rows->design.filled[i] += variance + forgone * forgone;
}

static moose_status impute_block(void *context, const struct block *block)
{
    const struct imputing *imputing = context;
    const struct design *design = &imputing->rows->design;
    const struct factors factors = factors_in(imputing, block->scratch);
    for (size_t i = block->first; i < block->first + block->count; i++) {
        if (design->filled[i] > 0 && !isnan(design->x[i])) {
            factor_gaps(imputing, &factors, i);
            impute_row(imputing, &factors, i);
        }
    }
    return MOOSE_OK;
}

/* Returns how many there are. */
static size_t count_gaps(struct imputing *imputing, size_t i, bool *gapped)
{
    const moose_model *model = imputing->model;
    size_t gaps = 0;
    for (size_t c = 0; c < imputing->encoding->count; c++) {
        const struct input *input = &imputing->encoding->inputs[c];
        if (input->varies && !input->has_indicator && has_gap(imputing->rows, c, i) &&
            model->basis.role[place_in_basis(imputing, c)] != ROLE_OMITTED) {
            gapped[c] = true;
            gaps++;
        }
    }
    return gaps;
}

/* Wide data leave no rows for a regression on the other columns, so a gap keeps the mean, and costs
 * its term's variance. */
static moose_status keep_means(struct job job, const moose_model *model,
                               const struct table_rows *rows)
{
    const moose_encoding *encoding = rows->matched.encoding;
    const struct range *bounds = model->narrowing->bounds;
    const double *slopes = model->coefficients + model->basis.layout.first;
    for (size_t c = 0; bounds != NULL && c < encoding->count; c++) {
        const struct input *input = &encoding->inputs[c];
        const size_t j = input->first;
        if (input->varies && !input->has_indicator) {
            const double spread = (bounds[j].greatest - bounds[j].least) / SPREADS_IN_BOUNDS;
            const double term = slopes[j] * spread / model->summary.unit;
            for (size_t i = 0; i < rows->x.rows; i++) {
                const bool gap = rows->design.filled[i] > 0 && has_gap(rows, c, i);
                rows->design.filled[i] += gap ? term * term : 0;
            }
        }
        TRY(report_step(job, c, encoding->count));
    }
    return MOOSE_OK;
}

moose_status moose__impute(struct job job, const moose_model *model, const size_t *groups,
                           const struct table_rows *rows)
{
    if (model->narrowing != NULL) {
        return keep_means(job, model, rows);
    }
    const struct basis *basis = &model->basis;
    const size_t inputs = rows->matched.encoding->count;
    SMALL_SCRATCH(scratch);
    struct imputing imputing = {.model = model,
                                .encoding = rows->matched.encoding,
                                .groups = groups,
                                .rows = rows,
                                .inputs = TAKE(scratch, size_t, inputs),
                                .mask = TAKE(scratch, double, basis->layout.size)};
    bool *gapped = TAKE(scratch, bool, inputs);
    TRY(moose__arena_status(scratch));
    size_t most = 0;
    for (size_t i = 0; i < rows->x.rows; i++) {
        most = rows->design.filled[i] > 0 ? max_size(most, count_gaps(&imputing, i, gapped)) : most;
        TRY(report_step(moose__job_part(job, 0, 0), i, rows->x.rows));
    }
    if (most == 0) {
        return MOOSE_OK;
    }
    for (size_t c = 0; c < inputs; c++) {
        imputing.inputs[imputing.count] = c;
        imputing.count += gapped[c];
    }
    for (size_t j = 0; j < basis->layout.size; j++) {
        const bool related = basis->role[j] == ROLE_DEPENDENT && basis->rounding[j] > 0;
        imputing.mask[j] =
            related ? RELATION_WEIGHT * ROUNDING / basis->rounding[j] : basis->in_design[j];
    }
    imputing.stride = basis->layout.size + 1 + most;
    const size_t doubles = work_doubles(&imputing) + imputing.count * (imputing.stride + 1) + 1;
    const double length = (double)imputing.stride;
    const double flops = length * (length + 2 * (double)most * (double)most);
    return moose__run(job,
                      &(struct task){.count = rows->x.rows,
                                     .block_size = 1 + (size_t)(BLOCK_FLOPS / flops),
                                     .nanoseconds = flops / 4,
                                     .scratch_bytes = saturating_product(doubles, sizeof(double)),
                                     .context = &imputing,
                                     .work = impute_block});
}
