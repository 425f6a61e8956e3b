#include "linear/groups/between.h"

#include <string.h>

static size_t between_doubles(const struct between *between)
{
    return ROW_GROUP + between->powers * panel_doubles(between->means->cols, between->means->cols);
}

struct between moose__take_between(const struct group_table *means, size_t powers,
                                   struct arena *arena)
{
    struct between between = {means, 0, powers, NULL};
    for (size_t g = 0; g < means->count; g++) {
        between.unit += table_weights(means)[g];
    }
    between.unit /= (double)means->count;
    between.sums = TAKE_UNSET(arena, double, between_doubles(&between));
    return between;
}

struct summing {
    const struct between *between;
    double penalty;
};

struct weighing {
    const struct summing *summing;
    size_t first;
    const struct panel *roots; /* of m, and of r */
    double *totals;
};

VECTORISED(weigh_means, const struct weighing *, weighing)
{
    const struct between *between = weighing->summing->between;
    const double *weight = table_weights(between->means) + weighing->first;
    const size_t rows = padded(weighing->roots->rows);
    const double rho = 1 / weighing->summing->penalty;
    const double per_unit = 1 / between->unit;
    const double root_of_unit = sqrt(between->unit);
    double *first = column(weighing->roots, 0);
    double *later = column(weighing->roots, 1);
    double one = 0, two = 0, three = 0, four = 0;
#pragma omp simd reduction(+ : one, two, three, four)
    for (size_t i = 0; i < rows; i++) {
        const double r = weight[i] * per_unit / (1 + weight[i] * rho);
        later[i] = sqrt(r);
        first[i] = later[i] * root_of_unit;
        one += r;
        two += r * r;
        three += r * r * r;
        four += r * r * r * r;
    }
    weighing->totals[0] += one;
    weighing->totals[1] += two;
    weighing->totals[2] += three;
    weighing->totals[3] += four;
}

static void add_means(const void *context, size_t first, const struct panel *rows,
                      const struct panel *spare, double *sums)
{
    const struct summing *summing = context;
    struct between block = *summing->between;
    block.sums = sums;
    weigh_means(&(struct weighing){summing, first, spare, sums});
    for (size_t power = 0; power < block.powers; power++) {
        const struct panel gram = between_gram(&block, power);
        moose__kernels()->scale_rows(rows, column(spare, power > 0));
        moose__add_gram(rows, &gram);
    }
}

moose_status moose__sum_between(struct job job, const struct between *between, double penalty)
{
    const size_t doubles = between_doubles(between);
    memset(between->sums, 0, doubles * sizeof(double));
    return moose__visit_table(job, between->means,
                              (struct table_visit){add_means, &(struct summing){between, penalty},
                                                   between->sums, doubles});
}

double moose__design_trace(const struct basis *basis, const struct panel *square)
{
    double trace = 0;
    for (size_t j = 0; j < basis->layout.size; j++) {
        trace += basis->in_design[j] != 0 ? column(square, j)[j] : 0;
    }
    return trace;
}

moose_status moose__add_effects_variance(struct job job, const moose_model *model,
                                         const struct panel *middle)
{
    if (!is_pooled(model->grouping)) {
        return MOOSE_OK;
    }
    SCRATCH(scratch);
    const struct between between = moose__take_between(&model->grouping->means, 2, scratch);
    TRY(moose__arena_status(scratch));
    TRY(moose__sum_between(job, &between, model->grouping->penalty));
    const struct panel gram = between_gram(&between, 1);
    const double factor = framed_variance(model) * (between.unit / model->grouping->penalty);
    for (size_t j = 0; j < model->basis.layout.size; j++) {
        for (size_t i = 0; i <= j; i++) {
            column(middle, j)[i] += factor * column(&gram, j)[i];
        }
    }
    return MOOSE_OK;
}
