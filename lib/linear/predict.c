#include "linear/predict.h"

#include "linear/new_rows.h"

#include <string.h>

/* Rows of the hat matrix found in one pass over the training rows. */
enum {
    HAT_ROWS = 256
};

struct predicting {
    const moose_model *model;
    bool whiten;
    double *predictions;
};

static moose_status predict_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct predicting *predicting = context;
    const struct basis *basis = &predicting->model->basis;
    const struct estimating e = estimating_for(predicting->model, MOOSE_ESTIMATOR_CLASSICAL);
    const struct panel direction = columns(&basis->map, basis->layout.outcome, 1);
    while (moose__read(reader, &basis->frame)) {
        const double *z_y = reader->spare.data;
        size_t inestimable = 0;
        if (predicting->whiten) {
            inestimable = moose__whiten_new_rows(predicting->model, reader, reader->spare.data);
            z_y = column(&reader->values, basis->layout.outcome);
        } else {
            moose__multiply(&reader->values, &direction, &reader->spare);
        }
        double *out = predicting->predictions + reader->first;
        size_t unusable = 0;
        for (size_t i = 0; i < reader->values.rows; i++) {
            out[i] = row_prediction(&e, z_y[i]);
            unusable += (reader->weight[i] > 0) & !isfinite(out[i]);
        }
        if (unusable > inestimable) {
            return moose__refuse_block(reader);
        }
    }
    return MOOSE_OK;
}

moose_status moose__predict(struct job job, const moose_model *model, const struct sample *sample,
                            double *predictions)
{
    const struct basis *basis = &model->basis;
    const bool whiten = basis->any_twofold || basis->rank < basis->layout.outcome;
    struct sweep sweep = whitening_sweep(basis, sample);
    sweep.products = whiten;
    sweep.spare_columns = 1;
    sweep.context = &(struct predicting){model, whiten, predictions};
    sweep.work = predict_block;
    return moose__sweep(job, &sweep);
}

moose_status moose_model_predict(const moose_model *model, const moose_matrix *x,
                                 const moose_options *options, double *predictions, size_t count)
{
    REQUIRE(model);
    struct sample sample;
    TRY(moose__test_sample(x, NULL, model->basis.layout.predictors, &sample));
    TRY(moose__check_output(predictions, count, sample.count, "predictions"));
    return moose__predict(moose__job(options), model, &sample, predictions);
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
    while (moose__read(reader, &basis->frame)) {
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

moose_status moose__whiten_to_columns(struct job job, const moose_model *model,
                                      const struct sample *sample, const struct panel *z)
{
    struct sweep sweep = whitening_sweep(&model->basis, sample);
    sweep.spare_columns = 1;
    sweep.context = &(struct hatting){model, *z, NULL};
    sweep.work = whiten_left;
    return moose__sweep(job, &sweep);
}

static moose_status multiply_right(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct hatting *hatting = context;
    const struct basis *basis = &hatting->model->basis;
    while (moose__read(reader, &basis->frame)) {
        const struct panel design = design_of(basis, reader);
        moose__whiten(basis, reader);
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
    TRY(moose__whiten_to_columns(moose__job_part(job, 0, 0), hatting->model, &rows,
                                 &hatting->left));

    struct sweep sweep = whitening_sweep(basis, train);
    sweep.context = (void *)hatting;
    sweep.products += 2 * (double)rows.count / (double)basis->layout.cols;
    sweep.spare_columns = rows.count;
    sweep.work = multiply_right;
    return moose__sweep(job, &sweep);
}

moose_status moose__hat(struct job job, const moose_model *model, const moose_matrix *x,
                        size_t first, size_t count, const struct sample *train, double *hat)
{
    struct arena arena = {0};
    struct hatting hatting = {
        model, take_panel(&arena, model->basis.layout.outcome, min_size(count, HAT_ROWS)), NULL};
    moose_status status = moose__arena_status(&arena);
    for (size_t done = 0; done < count && status == MOOSE_OK; done += hatting.left.cols) {
        hatting.left.cols = min_size(count - done, HAT_ROWS);
        hatting.hat = hat + done * train->count;
        const struct job part = moose__job_part(job, (double)done / (double)count,
                                                (double)(done + hatting.left.cols) / (double)count);
        status = fill_hat_rows(part, &hatting, x, first + done, train);
    }
    moose__arena_free(&arena);
    return status;
}

moose_status moose_model_hat(const moose_model *model, const moose_matrix *x,
                             const moose_matrix *train, const moose_vector *train_weights,
                             const moose_options *options, double *hat, size_t count)
{
    REQUIRE(model);
    REQUIRE(train);
    struct sample left;
    struct sample right;
    TRY(moose__test_sample(x, NULL, model->basis.layout.predictors, &left));
    TRY(moose__name_error("train", moose__test_sample(train, train_weights, x->cols, &right)));
    TRY(moose__check_output(hat, count, saturating_product(left.count, right.count), "hat"));
    TRY(moose__check_values(&left, 0, left.count));
    TRY(moose__name_error("train",
                          moose__hat(moose__job(options), model, x, 0, left.count, &right, hat)));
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
