#include "linear/sandwich.h"

struct scoring {
    const moose_fit *fit;
    moose_robust kind;
};

static void add_scores(const void *context, const struct reader *reader, const struct panel *spare,
                       double *sums)
{
    const struct scoring *scoring = context;
    const moose_model *model = &scoring->fit->model;
    const struct row_results rows = results_from(&scoring->fit->results, reader->first);
    const double *errors = scoring->kind >= MOOSE_ROBUST_HC2 ? rows.loo_residuals : rows.residuals;
    const double scale = 1 / model->outcome.unit;
    double *factors = spare->data;
    for (size_t i = 0; i < padded(spare->rows); i++) {
        factors[i] = reader->weight[i] > 0 ? reader->root[i] * (errors[i] * scale) : 0;
    }
    for (size_t i = 0; scoring->kind == MOOSE_ROBUST_HC2 && i < spare->rows; i++) {
        factors[i] *= rows.loo_residuals[i] != 0 && reader->weight[i] > 0
                          ? sqrt(rows.residuals[i] / rows.loo_residuals[i])
                          : 1;
    }
    const struct panel design = design_of(&model->basis, reader);
    const struct panel gram = panel_over(sums, design.cols, design.cols);
    moose__kernels()->add_dots(&design, factors, column(&gram, design.cols));
    moose__kernels()->scale_rows(&design, factors);
    moose__add_gram(&design, &gram);
}

moose_status moose__sum_scores(struct job job, const moose_fit *fit, const struct sample *sample,
                               moose_robust kind, struct arena *arena, struct panel *sums)
{
    const size_t size = fit->model.basis.layout.size;
    *sums = take_panel(arena, size, size + 1);
    TRY(moose__arena_status(arena));
    const struct revisit revisit = {.fit = fit,
                                    .visit = add_scores,
                                    .context = &(struct scoring){fit, kind},
                                    .spare_columns = 1,
                                    .sums = sums->data,
                                    .sum_doubles = panel_doubles(size, size + 1)};
    return moose__revisit(job, sample, &revisit);
}
