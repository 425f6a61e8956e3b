#include "linear/predict.h"

#include "linear/groups/centring.h"
#include "linear/new_rows.h"

#include <string.h>

/* Rows of the hat matrix found in one pass over the training rows. */
enum {
    HAT_ROWS = 256
};

struct predicting {
    const moose_model *model;
    bool whiten;
    const struct unknowns *unknowns;
    double *predictions;
};

/* Returns how many rows it leaves not estimable. */
static size_t add_effects(const moose_model *model, const struct reader *reader, double *z_y)
{
    const double scale = 1 / model->outcome.unit;
    const size_t *index = groups_of(reader).index;
    size_t unknown = 0;
    moose__look_up_groups(model->grouping, reader);
    for (size_t i = 0; i < reader->values.rows; i++) {
        const double effect = model->grouping->effects[index[i]];
        unknown += isnan(effect) && isfinite(z_y[i]);
        z_y[i] -= effect * scale;
    }
    return unknown;
}

static moose_status predict_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct predicting *predicting = context;
    const moose_model *model = predicting->model;
    const double centre = outcome_centre(model);
    const double unit = model->outcome.unit;
    while (moose__read(reader, &model->outcome.frame)) {
        const double *z_y = reader->spare.data;
        size_t inestimable = 0;
        if (predicting->whiten) {
            inestimable =
                moose__whiten_leniently(model, reader, predicting->unknowns, reader->spare.data);
            z_y = column(&reader->values, model->basis.layout.outcome);
        } else {
            moose__combine(reader, &model->outcome.frame, model->outcome.direction,
                           reader->spare.data);
            inestimable = model->grouping ? add_effects(model, reader, reader->spare.data) : 0;
        }
        size_t unusable = 0;
        for (size_t i = 0; i < reader->values.rows; i++) {
            const double prediction = row_prediction(centre, unit, z_y[i]);
            predicting->predictions[sample_row(&reader->sample, reader->first + i)] = prediction;
            unusable += (reader->weight[i] > 0) & !isfinite(prediction);
        }
        if (unusable > inestimable) {
            return moose__refuse_block(reader);
        }
    }
    return MOOSE_OK;
}

moose_status moose__predict_rows(struct job job, const moose_model *model,
                                 const struct sample *sample, const size_t *groups,
                                 const struct unknowns *unknowns, double *predictions)
{
    if (is_rotated(model->narrowing)) {
        return moose__predict_wide(job, model->narrowing,
                                   model->coefficients + model->basis.layout.first, sample,
                                   predictions);
    }
    SCRATCH(scratch);
    struct sample rows = *sample;
    TRY(moose__narrow(&job, model->narrowing, scratch, &rows, NULL));
    struct sweep sweep = model_sweep(model, &rows);
    const bool whiten =
        sweep.keep_raw || model->basis.rank < model->basis.layout.size ||
        (unknowns && is_pooled(model->grouping) && !predicts_new_groups(model->grouping));
    sweep.labels = groups;
    sweep.products = whiten;
    sweep.only_combines = !whiten;
    sweep.spare_columns = 1;
    sweep.context = &(struct predicting){model, whiten, unknowns, predictions};
    sweep.work = predict_block;
    return moose__sweep(job, &sweep);
}

moose_status moose__predict(struct job job, const moose_model *model, const struct sample *sample,
                            double *predictions)
{
    return moose__predict_rows(job, model, sample, NULL, NULL, predictions);
}

moose_status moose_model_predict_grouped(const moose_model *model, const moose_matrix *x,
                                         const size_t *groups, const moose_options *options,
                                         double *predictions, size_t count)
{
    REQUIRE(model);
    struct sample sample;
    TRY(moose__test_sample(x, NULL, model_predictors(model), &sample));
    TRY(moose__check_output(predictions, count, sample.count, "predictions"));
    TRY(moose__check_test_groups(model, groups != NULL));
    return moose__predict_rows(moose__job(options), model, &sample, groups, NULL, predictions);
}

moose_status moose_model_predict(const moose_model *model, const moose_matrix *x,
                                 const moose_options *options, double *predictions, size_t count)
{
    return moose_model_predict_grouped(model, x, NULL, options, predictions, count);
}

struct hatting {
    const moose_model *model;
    struct panel left; /* a column for each whitened row of x */
    double *hat;
};

static moose_status whiten_left(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct hatting *hatting = context;
    const struct basis *basis = &hatting->model->basis;
    while (moose__read(reader, &hatting->model->outcome.frame)) {
        moose__whiten_new_rows(hatting->model, reader, reader->spare.data);
        for (size_t i = 0; i < reader->values.rows; i++) {
            for (size_t j = 0; j < hatting->left.rows; j++) {
                column(&hatting->left, reader->first + i)[j] =
                    (basis->role[j] == ROLE_KEPT) * column(&reader->values, j)[i];
            }
        }
    }
    return MOOSE_OK;
}

static moose_status multiply_right(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct hatting *hatting = context;
    const struct basis *basis = &hatting->model->basis;
    while (read_whitened(basis, NULL, reader)) {
        const struct panel design = design_of(basis, reader);
        moose__kernels()->scale_rows(&design, reader->weight);
        moose__whitened_squares(basis, &design, reader->spare.data);
        if (!moose__all_finite(reader->spare.data, design.rows)) {
            return moose__refuse_block(reader);
        }
        moose__multiply(&design, &hatting->left, &reader->spare);
        for (size_t j = 0; j < hatting->left.cols; j++) {
            memcpy(hatting->hat + j * reader->sample.count + reader->first,
                   column(&reader->spare, j), design.rows * sizeof(double));
        }
    }
    return MOOSE_OK;
}

static moose_status fill_hat_rows(struct job job, const struct hatting *hatting,
                                  const moose_matrix *x, size_t first, const struct sample *train)
{
    const struct basis *basis = &hatting->model->basis;
    size_t index[HAT_ROWS];
    for (size_t i = 0; i < hatting->left.cols; i++) {
        index[i] = first + i;
    }
    const struct sample rows = {.x = x, .index = index, .count = hatting->left.cols};
    struct sweep sweep = model_sweep(hatting->model, &rows);
    sweep.spare_columns = 1;
    sweep.context = (void *)hatting;
    sweep.work = whiten_left;
    TRY(moose__sweep(moose__job_part(job, 0, 0), &sweep));

    sweep = whitening_sweep(basis, NULL, train);
    sweep.context = (void *)hatting;
    sweep.products += 2 * (double)rows.count / (double)basis->layout.cols;
    sweep.spare_columns = rows.count;
    sweep.work = multiply_right;
    return moose__sweep(job, &sweep);
}

moose_status moose__hat(struct job job, const moose_model *model, const moose_matrix *x,
                        size_t first, size_t count, const struct sample *train, double *hat)
{
    SCRATCH(scratch);
    struct hatting hatting = {
        model, take_panel(scratch, model->basis.layout.size, min_size(count, HAT_ROWS)), NULL};
    TRY(moose__arena_status(scratch));
    for (size_t done = 0; done < count; done += hatting.left.cols) {
        hatting.left.cols = min_size(count - done, HAT_ROWS);
        hatting.hat = hat + done * train->count;
        TRY(fill_hat_rows(job_share(job, done, done + hatting.left.cols, count), &hatting, x,
                          first + done, train));
    }
    return MOOSE_OK;
}

moose_status moose_model_hat(const moose_model *model, const moose_matrix *x,
                             const moose_matrix *train, const moose_vector *train_weights,
                             const moose_options *options, double *hat, size_t count)
{
    REQUIRE(model);
    REQUIRE(train);
    TRY(moose__refuse_groups(model, "blocks of its hat matrix"));
    struct sample left;
    struct sample right;
    TRY(moose__test_sample(x, NULL, model_predictors(model), &left));
    TRY(moose__name_error("train", moose__test_sample(train, train_weights, x->cols, &right)));
    TRY(moose__check_output(hat, count, saturating_product(left.count, right.count), "hat"));
    TRY(moose__check_values(&left, 0, left.count));
    SCRATCH(scratch);
    struct job job = moose__job(options);
    TRY(moose__narrow(&job, model->narrowing, scratch, &left, NULL));
    TRY(moose__name_error("train", moose__narrow(&job, model->narrowing, scratch, &right, NULL)));
    TRY(moose__name_error("train", moose__hat(job, model, left.x, 0, left.count, &right, hat)));
    for (size_t i = 0; i < count; i++) {
        if (isinf(hat[i])) {
            return FAIL(MOOSE_ERROR_RANGE,
                        "row %zu of x is so remote that its weights are beyond "
                        "a double",
                        i / right.count);
        }
    }
    return MOOSE_OK;
}
