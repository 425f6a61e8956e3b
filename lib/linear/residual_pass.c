#include "linear/residual_pass.h"

#include "kernels/vectorised.h"
#include "linear/training_rows.h"

enum {
    TOTALS_DOUBLES = sizeof(struct residual_totals) / sizeof(double),
    SPARE_CROSS = ROW_COLUMNS,
    SPARE_DEVIATION = SPARE_CROSS + CROSS_COLUMNS,
    SPARE_LEVERAGE,
    SPARE_COLUMNS
};

size_t moose__residual_doubles(const struct layout *layout)
{
    return TOTALS_DOUBLES + panel_doubles(layout->cols, CROSS_COLUMNS) +
           panel_doubles(layout->cols, layout->cols);
}

struct residual_sums moose__residual_sums(const struct layout *layout, double *data)
{
    double *cross = data + TOTALS_DOUBLES;
    double *gram = cross + panel_doubles(layout->cols, CROSS_COLUMNS);
    return (struct residual_sums){(struct residual_totals *)data,
                                  panel_over(cross, layout->cols, CROSS_COLUMNS),
                                  panel_over(gram, layout->cols, layout->cols)};
}

struct pass {
    const moose_fit *fit;
    double *sums;
};

struct terms {
    const moose_model *model;
    const struct reader *reader;
    struct row_results rows;
    const double *variance;
    struct residual_totals *totals;
};

/* Leaves in the spare columns what is regressed on the weighted rows, and sqrt(s). */
VECTORISED(add_terms, const struct terms *, terms)
{
    const moose_model *model = terms->model;
    const struct panel *spare = &terms->reader->spare;
    const size_t rows = padded(spare->rows);
    const double scale = 1 / outcome_unit(model);
    const double mean = framed_mean(model);
    /* A row of leverage 1 says nothing of its own noise, and borrows the average. */
    const double df = model->summary.residual_df;
    const double average = df > 0 ? model->basis.rss / df : 0;
    const double *weight = terms->reader->weight;
    const double *root = terms->reader->root;
    const double *y = column(spare, ROW_OUTCOME);
    const double *variance = terms->variance;
    const double *residual_variance = column(spare, ROW_RESIDUAL_VARIANCE);
    const struct row_results in = terms->rows;
    double *to_noise = column(spare, SPARE_CROSS + FORM_NOISE);
    double *to_total = column(spare, SPARE_CROSS + FORM_TOTAL);
    double *to_trend = column(spare, SPARE_CROSS + FORM_TREND);
    double *to_gradient = column(spare, SPARE_CROSS + CROSS_GRADIENT);
    double *deviations = column(spare, SPARE_DEVIATION);
    double *leverages = column(spare, SPARE_LEVERAGE);

    double rss = 0, press = 0, trace = 0, variance_df = 0, residual_df = 0;
    double noise = 0, seen_noise = 0, estimation = 0, noise_squares = 0;
    double deviation = 0, weighted_deviation = 0, free_weight = 0, saturated = 0, total_weight = 0;
#pragma omp simd reduction(+ : rss, press, trace, variance_df, residual_df, noise, seen_noise,      \
                           estimation, noise_squares, deviation, weighted_deviation, free_weight, \
                           saturated, total_weight)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double h = in.leverage[i];
        const double raw_e = root[i] * (in.residuals[i] * scale);
        const double raw_q = w * variance[i];
        const double raw_y = y[i] - mean;
        const double e = w > 0 ? raw_e : 0;
        const double centred = w > 0 ? raw_y : 0;
        const double q = w > 0 ? (h < 1 ? raw_q : 1) : 0;
        const double d = residual_variance[i];
        const double loo = root[i] * (in.loo_residuals[i] * scale);
        const double own = e * e / d;
        const double s = h < 1 ? own : average;
        const double sd = sqrt(s);

        rss += e * e;
        press += ((w > 0) & (h < 1)) ? loo * loo : 0;
        trace += h;
        variance_df += q;
        residual_df += w > 0 ? d : 0;
        noise += s;
        seen_noise += h * s;
        estimation += q * s;
        noise_squares += s * s;
        deviation += sd;
        weighted_deviation += w * sd;
        free_weight += h < 1 ? w : 0;
        saturated += h < 1 ? 0 : 1;
        total_weight += w;

        to_noise[i] = root[i] * s;
        to_total[i] = root[i] * centred * centred;
        to_trend[i] = root[i] * sd;
        to_gradient[i] = e;
        deviations[i] = sd;
        leverages[i] = q;
    }
    struct residual_totals *totals = terms->totals;
    totals->rss += rss;
    totals->press += press;
    totals->trace += trace;
    totals->variance_df += variance_df;
    totals->residual_df += residual_df;
    totals->noise += noise;
    totals->seen_noise += seen_noise;
    totals->estimation += estimation;
    totals->noise_squares += noise_squares;
    totals->deviation += deviation;
    totals->weighted_deviation += weighted_deviation;
    totals->free_weight += free_weight;
    totals->saturated += saturated;
    totals->total_weight += total_weight;
}

union bits {
    double value;
    uint64_t word;
};

/* A logarithm a row would cost more than the rest of a small fit. So the roots of the weights are
 * split into exponents, which add, and mantissas near 1, whose product cannot overflow in a run. */
VECTORISED(add_log_weights, const struct terms *, terms)
{
    const size_t run = 1024;
    const uint64_t half_root_two = (union bits){M_SQRT1_2}.word;
    const uint64_t one = (union bits){1.0}.word;
    const size_t rows = padded(terms->reader->values.rows);
    for (size_t start = 0; start < rows; start += run) {
        const double *root = terms->reader->root + start;
        const size_t count = min_size(run, rows - start);
        double product = 1;
        uint64_t exponents = 0;
#pragma omp simd reduction(* : product) reduction(+ : exponents)
        for (size_t i = 0; i < count; i++) {
            const uint64_t word = (union bits){root[i] > 0 ? root[i] : 1}.word;
            const uint64_t exponent = (word + (one - half_root_two)) >> 52;
            exponents += exponent;
            product *= (union bits){.word = word - (exponent << 52) + one}.value;
        }
        const double powers = (double)exponents - (double)(count * (one >> 52));
        terms->totals->log_weights += 2 * (log(product) + M_LN2 * powers);
    }
}

static void add_panel(const struct pass *pass, const struct reader *reader,
                      const struct residual_sums *sums)
{
    const struct kernels *kernels = moose__kernels();
    const struct basis *basis = &pass->fit->model.basis;
    const struct panel *spare = &reader->spare;
    struct terms terms = {&pass->fit->model, reader, moose__panel_results(reader, pass->fit),
                          .totals = sums->totals};
    terms.variance = moose__measure_rows(pass->fit, reader, &terms.rows);
    add_terms(&terms);
    kernels->widen(column(spare, SPARE_LEVERAGE), reader->weight, spare->rows,
                   &sums->totals->leverage);
    kernels->widen(terms.variance, reader->weight, spare->rows, &sums->totals->variances);
    if (reader->sample.weights != NULL) {
        add_log_weights(&terms);
    }

    const struct panel regressed = columns(spare, SPARE_CROSS, CROSS_COLUMNS);
    const struct panel design = design_of(basis, reader);
    moose__weigh(reader);
    moose__add_products(basis->layout.intercept ? &design : &reader->values, &regressed,
                        &sums->cross);
    kernels->scale_rows(&design, column(spare, SPARE_DEVIATION));
    moose__add_gram(&design, &sums->gram);
}

static moose_status add_block(void *context, struct reader *reader, void *data)
{
    const struct pass *pass = context;
    const struct basis *basis = &pass->fit->model.basis;
    const struct residual_sums sums = moose__residual_sums(&basis->layout, data);
    start_sums(data);
    while (moose__read(reader, &basis->frame)) {
        add_panel(pass, reader, &sums);
    }
    const bool finite = isfinite(sums.totals->rss + sums.totals->trace);
    return finite ? MOOSE_OK : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    const struct pass *pass = context;
    merge_sums(sums, moose__residual_doubles(&pass->fit->model.basis.layout), pass->sums);
}

moose_status moose__add_residuals(struct job job, const moose_fit *fit, const struct sample *sample,
                                  bool fingerprint, double *sums, struct tally *tally)
{
    struct sweep sweep = whitening_sweep(&fit->model.basis, sample);
    sweep.fingerprint = fingerprint;
    sweep.products += 1;
    sweep.spare_columns = SPARE_COLUMNS;
    sweep.sums_bytes = moose__residual_doubles(&fit->model.basis.layout) * sizeof(double);
    sweep.context = &(struct pass){fit, sums};
    sweep.work = add_block;
    sweep.merge = merge_block;
    TRY(moose__sweep(job, &sweep));
    add_tally(tally, &sweep.tally);
    return MOOSE_OK;
}
