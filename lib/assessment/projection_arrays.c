/* The projection of a fit that has answered for every new row already. */
#include "assessment/projection.h"

struct pass {
    const moose_projection *projection;
    const struct estimating *estimating;
    const struct range *bounds;
};

static moose_status project_block(void *context, struct reader *reader, void *sums)
{
    const struct pass *pass = context;
    const struct summary *summary = &pass->projection->summary;
    const struct projected_rows *arrays = &pass->projection->arrays;
    while (moose__read(reader, NULL)) {
        const struct panel x = predictors_of(reader);
        double *signal = column(&reader->spare, 0);
        const struct new_rows rows = {reader,
                                      signal,
                                      arrays->noise + reader->first,
                                      arrays->leverage + reader->first,
                                      arrays->estimation + reader->first,
                                      NULL,
                                      column(&reader->spare, 1),
                                      column(&reader->spare, 2),
                                      NULL,
                                      reader->sample.x};
        for (size_t i = 0, row = reader->first; i < padded(x.rows); i++, row++) {
            signal[i] = (arrays->predictions[row] - summary->mean) / summary->unit;
            if (isnan(signal[i])) {
                arrays->leverage[row] = arrays->estimation[row] = NAN;
            }
        }
        moose__mark_outside(&x, pass->bounds, rows.marks);
        moose__project_rows(pass->projection, pass->estimating, &rows, sums);
    }
    return moose__totals_are_finite(pass->projection, sums) ? MOOSE_OK
                                                            : moose__refuse_block(reader);
}

moose_status moose__project_arrays(struct job job, const struct sample *sample,
                                   const struct estimating *estimating, const struct range *bounds,
                                   moose_projection *projection)
{
    moose_matrix none;
    const struct sample rows = bounds ? *sample : without_predictors(*sample, &none);
    const struct layout layout = layout_of(rows.x->cols, true);
    struct sweep sweep = {.sample = &rows,
                          .layout = &layout,
                          .spare_columns = 3,
                          .context = &(struct pass){projection, estimating, bounds},
                          .work = project_block};
    return moose__sweep_projection(job, &sweep, estimating, projection);
}
