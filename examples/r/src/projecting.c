/* Jobs on new rows. */
#include "call.h"

#include <string.h>

void predict_job(struct call *call)
{
    const moose_model *model = model_argument(call);
    const moose_matrix *x = matrix_argument(call, "x");
    check(call,
          moose_model_predict_grouped(model, x, labels_argument(call, "groups"), call->options,
                                      put_room(call, "fit", x->rows), x->rows));
}

/* In the order of `figure_names` in R. */
static void put_figures(struct call *call, const char *name, const moose_projection *projection)
{
    double lower = 0, upper = 0;
    check(call, moose_projection_mse_interval(projection, number_argument(call, "level"), &lower,
                                              &upper));
    const double figures[] = {(double)moose_projection_observations(projection),
                              moose_projection_mse(projection),
                              moose_projection_r2(projection),
                              moose_projection_test_r2(projection),
                              moose_projection_mae(projection),
                              lower,
                              upper,
                              moose_projection_part(projection, MOOSE_PART_TRAINING),
                              moose_projection_part(projection, MOOSE_PART_FORBIDDEN_KNOWLEDGE),
                              moose_projection_part(projection, MOOSE_PART_SPECIALIZED_TRAINING),
                              moose_projection_part(projection, MOOSE_PART_NOISE_SHIFT),
                              moose_projection_part(projection, MOOSE_PART_BIAS)};
    put_numbers(call, name, figures, sizeof figures / sizeof *figures);
}

static void put_rows(struct call *call, const moose_projection *projection)
{
    const size_t rows = moose_projection_rows(projection);
    put_numbers(call, "fit", moose_projection_predictions(projection), rows);
    put_numbers(call, "hat", moose_projection_leverage(projection), rows);
    put_numbers(call, "noise", moose_projection_noise(projection), rows);
    put_numbers(call, "estimation", moose_projection_estimation(projection), rows);
    put_marks(call, "extrapolated", moose_projection_extrapolated(projection), rows);
    if (moose_projection_bias(projection) != NULL) {
        put_numbers(call, "bias", moose_projection_bias(projection), rows);
    } else {
        memset(put_room(call, "bias", rows), 0, rows * sizeof(double));
    }
    check(call,
          moose_projection_intervals(projection, (moose_interval)count_argument(call, "interval"),
                                     number_argument(call, "level"), put_room(call, "lwr", rows),
                                     put_room(call, "upr", rows), rows));
}

/* With `predictions`, the saved `model` is a monitor. */
void project_job(struct call *call)
{
    const moose_matrix *x = matrix_argument(call, "x");
    const moose_vector *weights = vector_argument(call, "weights");
    const moose_vector *predictions = vector_argument(call, "predictions");
    if (predictions != NULL) {
        check(call, moose_monitor_load(RAW(argument(call, "model")), length_of(call, "model"),
                                       &call->monitor));
        check(call, moose_monitor_project(call->monitor, x, predictions, weights, call->options,
                                          &call->projection));
    } else {
        check(call, moose_projection_new_grouped(model_argument(call), x, weights,
                                                 labels_argument(call, "groups"), x->rows,
                                                 (moose_estimator)count_argument(call, "estimator"),
                                                 call->options, &call->projection));
    }
    check(call, moose_projection_partial(call->projection, &call->partial));
    put_figures(call, "whole", call->projection);
    put_figures(call, "partial", call->partial);
    put_rows(call, call->projection);
    put_number(call, "negative", (double)moose_projection_negative_rows(call->projection));
    put_notes(call, moose_projection_flags(call->projection));
}
