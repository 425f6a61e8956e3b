#include "linear/spread_pass.h"

#include "linear/groups/centring.h"
#include "linear/training_rows.h"

enum {
    /* The forms that the pass needs: the trend, and without an intercept the constant's own z. */
    SPARE_TREND = ROW_COLUMNS,
    SPARE_CONSTANT,
    SPARE_TERMS,
    SPARE_COLUMNS = SPARE_TERMS + TERM_COLUMNS
};

struct pass {
    const moose_fit *fit;
    bool whitening;
    struct panel forms; /* on z if whitening, otherwise on the framed rows */
    double *trend_low;  /* what the trend on the framed rows needs to be twofold; or NULL */
    void *sums;
    const double *offsets; /* of each group's trend from that on the framed rows; or NULL */
};

void moose__start_spread(const struct layout *layout, void *sums)
{
    start_sums(sums);
    moose__start_extremes(extremes_in(sums), layout->predictors);
}

void moose__merge_spread(const struct layout *layout, const void *part, void *total)
{
    merge_sums(part, sizeof(struct spread_sums) / sizeof(double), total);
    moose__merge_extremes(extremes_in(part), layout->predictors, extremes_in(total));
}

/* Leaving a row out moves the mean away from it, so its fitted value hints at its own outcome. The
 * slopes drown that hint, until a penalty takes them away; it is removed as far as they are. */
double moose__own_share_removed(const moose_model *model)
{
    const double slopes = (double)model_rank(model) - 1;
    return model->basis.layout.intercept && slopes > 0 && model->grouping == NULL
               ? 1 - (model->summary.trace - 1) / slopes
               : 0;
}

static void add_panel(const struct pass *pass, const struct reader *reader,
                      struct spread_sums *sums)
{
    const moose_model *model = &pass->fit->model;
    const struct panel *spare = &reader->spare;
    struct spread_rows rows = {.rows.reader = reader,
                               .y = column(&reader->values, model->basis.layout.outcome),
                               .trend = column(spare, SPARE_TREND),
                               .constant = column(spare, SPARE_CONSTANT),
                               .mean = framed_mean(model),
                               .leverage_tolerance = model->basis.leverage_tolerance,
                               .own_share = moose__own_share_removed(model)};
    if (model->bounded) {
        const struct panel x = predictors_of(reader);
        moose__track_extremes(&x, reader->weight, extremes_in(sums));
    }
    if (pass->whitening) {
        moose__measure_rows(pass->fit, reader, NULL, &rows.rows);
        rows.y = column(spare, ROW_OUTCOME);
    } else {
        rows.rows.results = results_from(&pass->fit->results, reader->first);
    }
    const struct panel z = columns(&reader->values, 0, model->basis.layout.width);
    const struct panel forms = columns(spare, SPARE_TREND, pass->forms.cols);
    const struct panel terms = columns(spare, SPARE_TERMS, TERM_COLUMNS);
    if (reader->sweep->only_combines) {
        moose__combine(reader, &model->outcome.frame, pass->forms.data, forms.data);
    } else if (pass->trend_low != NULL) {
        moose__combine_exactly(reader, &model->outcome.frame, pass->forms.data, pass->trend_low,
                               forms.data);
    } else {
        moose__multiply(&z, &pass->forms, &forms);
    }
    if (model->grouping != NULL && pass->whitening) {
        moose__add_group_form(model, reader, FORM_TREND, forms.data);
    }
    for (size_t i = 0; pass->offsets != NULL && i < z.rows; i++) {
        forms.data[i] += pass->offsets[pass->fit->codes[reader->first + i]];
    }
    moose__add_spread(&model->summary, &model->shrunk, &rows, &terms, sums);
    if (model->bounded && model->grouping == NULL) {
        moose__widen_leverage(&model->summary, &rows.rows, terms.data, &sums->variances);
    }
}

static moose_status add_block(void *context, struct reader *reader, void *data)
{
    const struct pass *pass = context;
    struct spread_sums *sums = data;
    moose__start_spread(reader->sweep->layout, sums);
    while (moose__read(reader, &pass->fit->model.outcome.frame)) {
        add_panel(pass, reader, sums);
    }
    /* A row of NaN has no leverage, and is not used. Only a stream can be fed one this late. */
    if (pass->whitening && sums->products[TERM_F][TERM_F] < (double)reader->tally.counted) {
        TRY(moose__check_values(&reader->sample, reader->begin, reader->end - reader->begin));
    }
    const bool finite = moose__all_finite(sums->products[0], 4);
    return finite && isfinite(sums->products[TERM_F + 1][0]) ? MOOSE_OK
                                                             : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    const struct pass *pass = context;
    moose__merge_spread(&pass->fit->model.basis.layout, sums, pass->sums);
}

/* Without an intercept, the trend's fit has a constant that the design lacks. */
static bool has_extra_constant(const struct basis *basis)
{
    return !basis->layout.intercept && basis->role[basis->layout.constant] == ROLE_KEPT;
}

static void set_forms(const struct pass *pass)
{
    const struct basis *basis = &pass->fit->model.basis;
    const size_t constant = basis->layout.constant;
    const double *trend = column(&pass->fit->model.forms, FORM_TREND);
    if (pass->whitening) {
        moose__add_array(trend, padded(basis->layout.width), column(&pass->forms, 0));
    } else if (pass->trend_low != NULL) {
        moose__kernels()->combine_twofold(&basis->map, &basis->map_low, trend, NULL,
                                          column(&pass->forms, 0), pass->trend_low);
    } else {
        moose__kernels()->add_combination(&basis->map, trend, column(&pass->forms, 0));
    }
    for (size_t i = 0; has_extra_constant(basis) && i <= constant; i++) {
        column(&pass->forms, 1)[i] =
            pass->whitening ? i == constant : column(&basis->map, constant)[i];
    }
}

moose_status moose__add_spread_rows(struct job job, const moose_fit *fit,
                                    const struct sample *sample, struct gathered *gathered)
{
    const struct basis *basis = &fit->model.basis;
    SMALL_SCRATCH(scratch);
    const bool grouped = fit->model.grouping != NULL;
    const bool whitening = fit->rows == 0 || is_penalised(basis) || fit->remote.count > 0 ||
                           grouped + basis->any_twofold + has_extra_constant(basis) > 1;
    const bool twofold = basis->any_twofold && !whitening;
    const struct pass pass = {
        fit,
        whitening,
        take_panel(scratch, basis->layout.width, 1 + has_extra_constant(basis)),
        twofold ? TAKE(scratch, double, padded(basis->layout.width)) : NULL,
        gathered->sums,
        grouped && !whitening ? moose__take_trend_offsets(&fit->model, scratch) : NULL};
    TRY(moose__arena_status(scratch));
    set_forms(&pass);
    struct sweep sweep =
        pass.whitening
            ? model_sweep(&fit->model, sample)
            : (struct sweep){.sample = sample, .layout = &basis->layout, .keep_raw = twofold};
    sweep.only_combines = !whitening && !twofold && !fit->model.bounded && pass.forms.cols == 1 &&
                          !gathered->fingerprint;
    sweep.spare_columns = SPARE_COLUMNS;
    sweep.sums_bytes = spread_doubles(&basis->layout) * sizeof(double);
    sweep.context = (void *)&pass;
    sweep.work = add_block;
    sweep.merge = merge_block;
    return moose__gather_sweep(job, &sweep, gathered);
}

/* What the groups add to the squares of the trend. */
static double group_trend_squares(const moose_model *model)
{
    const struct grouping *grouping = model->grouping;
    double squares = 0;
    for (size_t g = 0; grouping != NULL && g < grouping->labels.count; g++) {
        const double sum = table_row(&grouping->noise, g)[model->basis.layout.size + FORM_TREND];
        squares += own_leverage(grouping->penalty, table_weights(&grouping->means)[g]) * sum * sum;
    }
    return squares;
}

void moose__set_model_growth(moose_model *model)
{
    const struct summary *summary = &model->summary;
    const double *trend = column(&model->forms, FORM_TREND);
    const double offset = summary->about_mean ? 0 : framed_mean(model);
    const double variances[FEATURES] = {
        framed_square(summary, summary->tss - summary->rss) / summary->total_weight -
            offset * offset,
        (dot(trend, trend, model->forms.rows) + group_trend_squares(model)) /
                summary->total_weight -
            model->shrunk.trend_mean * model->shrunk.trend_mean};
    moose__set_growth(summary, variances, &model->shrunk);
}

void moose__finish_model_shrunk(moose_model *model, const struct spread_sums *sums)
{
    /* A lone constant column is no predictor, with an intercept or without. */
    const bool has_predictors = model_rank(model) + has_extra_constant(&model->basis) > 1 ||
                                (model->grouping != NULL && model->summary.trace >= 2);
    moose__finish_shrunk(&model->summary, has_predictors ? sums : NULL, &model->shrunk);
    moose__set_model_growth(model);
}

void moose__finish_spread(moose_model *model, const void *sums)
{
    const struct basis *basis = &model->basis;
    struct summary *summary = &model->summary;
    for (size_t j = 0; model->bounded && j < basis->layout.predictors; j++) {
        model->bounds[j] = moose__bounds_of(&extremes_in(sums)[j], summary->count);
    }
    set_max_leverage(summary, ((const struct spread_sums *)sums)->variances);
    moose__finish_model_shrunk(model, sums);
}
