#include "selection/prefixes.h"

#include "kernels/vectorised.h"
#include "linear/training_rows.h"

#include <string.h>

/* Sums of rows */

enum {
    SQUARES,
    ROW_REACH,
    FACTORS,
    ROW_SUM_COLUMNS
};

struct summing {
    const struct chain *chain;
    struct row_sums *total;
};

/* A block's sums are the weight, the least estimable length, then the three arrays. */
static struct row_sums sums_over(const struct chain *chain, double *data)
{
    const size_t cols = chain->basis.layout.size;
    return (struct row_sums){.plain = data,
                             .weighted = data + padded(cols),
                             .gram = panel_over(data + 2 * padded(cols), cols, cols)};
}

static size_t sum_doubles(const struct chain *chain)
{
    const size_t cols = chain->basis.layout.size;
    return 2 * padded(cols) + panel_doubles(cols, cols);
}

static moose_status sum_block(void *context, struct reader *reader, void *data)
{
    const struct chain *chain = ((const struct summing *)context)->chain;
    const struct row_sums sums = sums_over(chain, (double *)data + ROW_GROUP);
    double *reach = column(&reader->spare, ROW_REACH);
    double *factors = column(&reader->spare, FACTORS);
    double weight = 0;
    double estimable = (double)chain->basis.layout.size;
    while (read_for_chain(chain, reader)) {
        const struct panel z = moose__whiten_chain(chain, reader);
        if (!moose__find_reach(chain, &z, reader->weight, column(&reader->spare, SQUARES), reach)) {
            return moose__refuse_block(reader);
        }
        const struct panel design = weighed(columns(&z, 0, chain->basis.layout.size), reader);
#pragma omp simd reduction(+ : weight) reduction(min : estimable)
        for (size_t i = 0; i < padded(z.rows); i++) {
            factors[i] = reader->root[i] > 0 ? 1 / reader->root[i] : 0;
            weight += reader->weight[i];
            estimable = at_most(estimable, reader->root[i] > 0 ? reach[i] : INFINITY);
        }
        moose__add_gram(&design, &sums.gram);
        moose__kernels()->add_dots(&design, factors, sums.plain);
        moose__kernels()->add_dots(&design, reader->root, sums.weighted);
    }
    memcpy(data, (double[]){weight, estimable}, 2 * sizeof(double));
    return MOOSE_OK;
}

static void merge_row_sums(void *context, const void *data)
{
    const struct summing *summing = context;
    const double *part = data;
    summing->total->weight += part[0];
    summing->total->estimable = min_size(summing->total->estimable, (size_t)part[1]);
    moose__add_array(part + ROW_GROUP, sum_doubles(summing->chain), summing->total->plain);
}

moose_status moose__sum_rows(struct job job, const struct chain *chain, const struct sample *sample,
                             struct arena *arena, struct row_sums *sums)
{
    double *data = TAKE(arena, double, sum_doubles(chain));
    TRY(moose__arena_status(arena));
    *sums = sums_over(chain, data);
    sums->estimable = chain->basis.layout.size;
    struct sweep sweep = moose__chain_sweep(chain, sample, ROW_SUM_COLUMNS);
    sweep.sums_bytes = (ROW_GROUP + sum_doubles(chain)) * sizeof(double);
    sweep.context = &(struct summing){chain, sums};
    sweep.work = sum_block;
    sweep.merge = merge_row_sums;
    TRY(moose__sweep(job, &sweep));
    sums->count = (double)sweep.tally.counted;
    return sums->count > 0 ? MOOSE_OK : FAIL_NO_WEIGHT();
}

/* Sums of prefixes */

/* Running values for each row. Then come the residuals of each length, and then Z times the form.
 */
enum {
    LEVERAGE,
    SHARE,    /* w (z . u + z M z') */
    CONSTANT, /* c, times the root of the weight */
    RUNNING_COLUMNS
};

struct step {
    const struct prefix_pass *pass;
    const struct reader *reader;
    struct panel z, residuals, images;
    size_t from, model; /* the columns from `from` are new in this model */
    struct prefix_sums *sums;
};

VECTORISED(add_press, const struct step *, step)
{
    const struct chain *chain = step->pass->chain;
    const size_t rows = padded(step->z.rows);
    const size_t length = chain->outline.lengths[step->model];
    double *leverage = column(&step->reader->spare, LEVERAGE);
    add_leverage(chain, &step->z, step->from, length, leverage);
    const double *residual = column(&step->residuals, length);
    const double limit = 1 - chain->basis.leverage_tolerance;
    const double least = least_pivot(chain);
    const double *scored =
        step->pass->scored ? step->pass->scored + step->reader->first : step->reader->weight;
    double press = 0;
    double saturated = 0;
    double doubtful = 0;
#pragma omp simd reduction(+ : press, saturated, doubtful)
    for (size_t i = 0; i < rows; i++) {
        const double held_out = residual[i] / (1 - leverage[i]);
        const bool counts = scored[i] > 0;
        press += counts ? held_out * held_out : 0;
        saturated += (counts & (leverage[i] >= limit)) ? 1 : 0;
        doubtful += (counts & (1 - leverage[i] <= least)) ? 1 : 0;
    }
    step->sums->press += press;
    step->sums->saturated += saturated;
    step->sums->doubtful += doubtful;
}

VECTORISED(add_projection, const struct step *, step)
{
    const struct prefix_pass *pass = step->pass;
    const size_t rows = padded(step->z.rows);
    const size_t length = pass->chain->outline.lengths[step->model];
    const double *root = step->reader->root;
    double *share = column(&step->reader->spare, SHARE);
    double *constant = column(&step->reader->spare, CONSTANT);
    for (size_t j = step->from; j < length; j++) {
        const double *z = column(&step->z, j);
        const double *image = column(&step->images, j);
        const double plain = pass->plain[j];
        const double coefficient = pass->constant[j];
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            share[i] += z[i] * (root[i] * plain + 2 * image[i]);
            constant[i] -= coefficient * z[i];
        }
    }
    const double *leverage = column(&step->reader->spare, LEVERAGE);
    const double *residual = column(&step->residuals, length);
    const double limit = 1 - pass->chain->basis.leverage_tolerance;
    const double variance = pass->variances[step->model];
    double projected = 0;
    double noise = 0;
    double squares = 0;
#pragma omp simd reduction(+ : projected, noise, squares)
    for (size_t i = 0; i < rows; i++) {
        const double own = residual[i] * residual[i] / (1 - leverage[i]);
        const double s = leverage[i] >= limit ? variance : own;
        projected += s * share[i];
        noise += s * root[i] * constant[i];
        squares += constant[i] * constant[i];
    }
    step->sums->projected += projected;
    step->sums->constant_noise += noise;
    step->sums->constant_squares += squares;
}

static void shorten_reach(const struct step *step)
{
    const struct chain *chain = step->pass->chain;
    const double *leverage = column(&step->reader->spare, LEVERAGE);
    for (size_t i = 0; step->pass->reach != NULL && i < step->z.rows; i++) {
        double *reach = step->pass->reach + step->reader->first + i;
        if (row_leverage(1, leverage[i], chain->basis.leverage_tolerance) == 1) {
            *reach = fmin(*reach, (double)chain->outline.lengths[step->model] - 1);
        }
    }
}

static moose_status sum_prefix_block(void *context, struct reader *reader, void *sums)
{
    const struct prefix_pass *pass = context;
    const struct chain *chain = pass->chain;
    const size_t width = chain->basis.layout.size;
    while (read_for_chain(chain, reader)) {
        struct step step = {.pass = pass,
                            .reader = reader,
                            .z = weighted_chain_rows(chain, reader),
                            .residuals = columns(&reader->spare, RUNNING_COLUMNS, width + 1),
                            .images = columns(&reader->spare, RUNNING_COLUMNS + width + 1, width)};
        const struct panel running = columns(&reader->spare, 0, RUNNING_COLUMNS);
        moose__clear_panel(&running);
        moose__prefix_residuals(chain, &step.z, chain->effects, &step.residuals);
        if (pass->form != NULL) {
            const struct panel design = columns(&step.z, 0, width);
            memcpy(column(&running, CONSTANT), reader->root, padded(design.rows) * sizeof(double));
            moose__copy_panel(&design, &step.images);
            moose__apply_triangle(&step.images, pass->form);
        }
        for (; step.model < chain->outline.models; step.model++) {
            step.sums = (struct prefix_sums *)sums + step.model;
            add_press(&step);
            if (pass->form != NULL) {
                add_projection(&step);
            }
            shorten_reach(&step);
            step.from = chain->outline.lengths[step.model];
        }
    }
    return MOOSE_OK;
}

moose_status moose__sum_prefixes(struct job job, const struct sample *training,
                                 struct prefix_pass *pass)
{
    const size_t width = pass->chain->basis.layout.size;
    struct sweep sweep = moose__chain_sweep(pass->chain, training,
                                            RUNNING_COLUMNS + width + 1 + (pass->form ? width : 0));
    sweep.products += pass->form != NULL;
    sweep.sums_bytes = pass->chain->outline.models * sizeof *pass->sums;
    sweep.context = pass;
    sweep.work = sum_prefix_block;
    sweep.total = (double *)pass->sums;
    return moose__sweep(job, &sweep);
}
