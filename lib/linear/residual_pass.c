#include "linear/residual_pass.h"

#include "linear/coefficients.h"

/* Weights outside this range would take whitened rows, or their squares, beyond a double. */
static const double MAX_MEAN_WEIGHT = 1e100;

/* With S = Z'Z, the traces of H, H'H and H'H H'H are those of S, S^2 and S^4. */
static moose_status set_penalised_df(const struct basis *basis, struct summary *summary)
{
    const size_t size = basis->layout.size;
    SCRATCH(scratch);
    const struct panel overlap = take_panel(scratch, size, size);
    const struct panel square = take_panel(scratch, size, size);
    TRY(moose__arena_status(scratch));
    moose__expand_quadratic_form(&basis->overlap, &overlap);
    moose__add_gram(&overlap, &square);
    summary->trace = summary->variance_df = 0;
    for (size_t j = 0; j < size; j++) {
        summary->trace += column(&overlap, j)[j];
        summary->variance_df += column(&square, j)[j];
    }
    summary->satterthwaite_df =
        summary->variance_df > 0 ? 1 / moose__symmetric_squares(&square, 1 / summary->variance_df)
                                 : 0;
    summary->residual_df = summary->count - moose__df(summary, MOOSE_DF_ERROR);
    summary->flags |= MOOSE_FLAG_PENALISED;
    return MOOSE_OK;
}

moose_status moose__start_residuals(moose_model *model, const struct moments *moments,
                                    const struct tally *tally)
{
    const struct basis *basis = &model->basis;
    const double weight = moose__total_weight(moments) / (double)tally->counted;
    if (!(weight <= MAX_MEAN_WEIGHT && weight >= 1 / MAX_MEAN_WEIGHT)) {
        return FAIL(MOOSE_ERROR_RANGE, "the mean weight is %g, but must be from 1e-100 to 1e100",
                    weight);
    }
    size_t size = 0;
    for (size_t j = 0; j < basis->layout.size; j++) {
        size += basis->role[j] != ROLE_OMITTED;
    }
    TRY(moose__start_summary(&model->summary, moments, tally));
    moose__set_rank(&model->summary, basis->rank, size);
    return is_penalised(basis) ? set_penalised_df(basis, &model->summary) : MOOSE_OK;
}

struct pass {
    const moose_fit *fit;
    struct noise_rule rule;
    struct row_copies *aside;
    double *sums;
};

/* After a block's sums come the positions of the rows that it set aside. */
struct positions {
    size_t count, of[];
};

struct regressing {
    const moose_model *model;
    const struct assessed_rows *rows;
};

/* Leaves in the spare columns what is regressed on the weighted rows. */
VECTORISED(fill_regressed, const struct regressing *, regressing)
{
    const struct reader *reader = regressing->rows->reader;
    const struct panel *spare = &reader->spare;
    const size_t rows = padded(spare->rows);
    const double scale = 1 / regressing->model->outcome.unit;
    const double mean = framed_mean(regressing->model);
    const double *root = reader->root;
    const double *residuals = regressing->rows->results.residuals;
    const double *y = column(spare, ROW_OUTCOME);
    const double *noise = column(spare, RESIDUAL_NOISE);
    const double *deviation = column(spare, RESIDUAL_DEVIATION);
    double *to_noise = column(spare, RESIDUAL_CROSS + FORM_NOISE);
    double *to_total = column(spare, RESIDUAL_CROSS + FORM_TOTAL);
    double *to_trend = column(spare, RESIDUAL_CROSS + FORM_TREND);
    double *to_gradient = column(spare, RESIDUAL_CROSS + CROSS_GRADIENT);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double total = root[i] * (y[i] - mean) * (y[i] - mean);
        const double e = root[i] * (residuals[i] * scale);
        to_noise[i] = root[i] * noise[i];
        to_total[i] = root[i] > 0 ? total : 0;
        to_trend[i] = root[i] * deviation[i];
        to_gradient[i] = root[i] > 0 ? e : 0;
    }
}

/* Gives the panel weights of its own, which are 0 for its remote rows. */
static void set_aside(struct reader *reader, struct positions *positions)
{
    const double *remote = column(&reader->spare, ROW_REMOTE);
    double *weight = column(&reader->spare, RESIDUAL_WEIGHT);
    double *root = column(&reader->spare, RESIDUAL_ROOT);
    for (size_t i = 0; i < padded(reader->spare.rows); i++) {
        weight[i] = remote[i] != 0 ? 0 : reader->weight[i];
        root[i] = remote[i] != 0 ? 0 : reader->root[i];
        if (remote[i] != 0 && positions->count < remote_capacity(reader->sweep->layout)) {
            positions->of[positions->count++] = reader->first + i;
        }
    }
    reader->weight = weight;
    reader->root = root;
}

void moose__add_residual_panel(const moose_fit *fit, const struct noise_rule *rule,
                               struct reader reader, bool has_arrays, struct positions *aside,
                               double *data)
{
    const struct layout *layout = &fit->model.basis.layout;
    const struct residual_sums sums = residual_sums(layout, data);
    const struct panel *spare = &reader.spare;
    struct assessed_rows rows;
    if (moose__measure_rows(fit, &reader, has_arrays ? &fit->results : NULL, &rows) &&
        aside != NULL) {
        set_aside(&reader, aside);
    }
    moose__add_row_totals(&rows, rule, column(spare, RESIDUAL_NOISE),
                          column(spare, RESIDUAL_DEVIATION), sums.totals);
    fill_regressed(&(struct regressing){&fit->model, &rows});

    const struct panel regressed = columns(spare, RESIDUAL_CROSS, CROSS_COLUMNS);
    const struct panel z = columns(&reader.values, 0, layout->width);
    const struct panel design = columns(&z, 0, layout->size);
    moose__weigh(&reader);
    moose__add_products(&z, &regressed, &sums.cross);
    moose__kernels()->scale_rows(&design, column(spare, RESIDUAL_DEVIATION));
    moose__add_gram(&design, &sums.gram);
}

static moose_status add_block(void *context, struct reader *reader, void *data)
{
    const struct pass *pass = context;
    const struct row_totals *totals = data;
    const bool has_arrays = pass->fit->rows > 0 && pass->aside != NULL;
    void *positions = (double *)data + residual_doubles(reader->sweep->layout);
    start_sums(data);
    while (moose__read(reader, &pass->fit->model.outcome.frame)) {
        moose__add_residual_panel(pass->fit, &pass->rule, *reader, has_arrays,
                                  pass->aside ? positions : NULL, data);
    }
    return isfinite(totals->rss + totals->trace) ? MOOSE_OK : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    const struct pass *pass = context;
    const struct layout *layout = &pass->fit->model.basis.layout;
    const struct positions *positions =
        (const void *)((const double *)sums + residual_doubles(layout));
    merge_sums(sums, residual_doubles(layout), pass->sums);
    for (size_t r = 0; r < positions->count && pass->aside->count < remote_capacity(layout); r++) {
        pass->aside->positions[pass->aside->count++] = positions->of[r];
    }
}

moose_status moose__add_residuals(struct job job, const moose_fit *fit, const struct sample *sample,
                                  struct row_copies *aside, struct gathered *gathered)
{
    const moose_model *model = &fit->model;
    const struct layout *layout = &model->basis.layout;
    const double df = model->summary.residual_df;
    const struct noise_rule rule = {model->outcome.unit, 0, df > 0 ? model->outcome.rss / df : 0};
    const size_t known = aside ? aside->count : 0;
    struct sweep sweep = model_sweep(model, sample);
    sweep.products += 1;
    sweep.spare_columns = RESIDUAL_COLUMNS;
    sweep.sums_bytes =
        residual_doubles(layout) * sizeof(double) + (1 + remote_capacity(layout)) * sizeof(size_t);
    sweep.context = &(struct pass){fit, rule, aside, gathered->sums};
    sweep.work = add_block;
    sweep.merge = merge_block;
    TRY(moose__gather_sweep(job, &sweep, gathered));
    if (aside != NULL) {
        moose__copy_rows(sample, known, aside);
    }
    return MOOSE_OK;
}

moose_status moose__finish_residuals(moose_model *model, double *data)
{
    const struct basis *basis = &model->basis;
    const struct residual_sums sums = residual_sums(&basis->layout, data);
    TRY(moose__finish_summary(&model->summary, sums.totals, model->outcome.rounding));
    moose__start_shrunk(&model->summary, sums.totals, &model->shrunk);
    model->bounded = is_penalised(basis) || moose__has_long_tail(&model->summary);
    for (enum form form = 0; form < FORM_COUNT; form++) {
        const double scale = form == FORM_TREND ? model->shrunk.deviation_scale : 1;
        for (size_t j = 0; j < basis->layout.width; j++) {
            column(&model->forms, form)[j] =
                basis->role[j] == ROLE_KEPT ? scale * column(&sums.cross, form)[j] : 0;
        }
    }
    moose__copy_panel(&sums.gram, &model->sandwich);
    moose__make_quadratic_form(&model->sandwich, basis->in_design);
    return moose__set_coefficients(model, column(&sums.cross, CROSS_GRADIENT));
}
