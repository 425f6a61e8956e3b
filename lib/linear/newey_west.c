/* Two rows l apart lie together in L + 1 - l of the windows of L + 1 rows, which is Bartlett's
 * weight. So the middle is the Gram matrix of the windows' summed scores, over L + 1, and costs the
 * same for any number of lags. Windows also hang over both ends of a series. */
#include "linear/newey_west.h"

#include <string.h>

struct windows {
    const moose_fit *fit;
    const uint32_t *codes; /* or NULL */
    size_t length;         /* of a window */
    uint32_t series;
    size_t filled, oldest; /* of the ring */
    double *ring;          /* the scores of the window's rows, row-major */
    double *sum;
    struct panel waiting; /* sums that have not yet joined the middle */
    const struct panel *middle;
};

static void flush(struct windows *w)
{
    for (size_t j = 0; j < w->waiting.cols; j++) {
        for (size_t i = w->waiting.rows; i < padded(w->waiting.rows); i++) {
            column(&w->waiting, j)[i] = 0;
        }
    }
    moose__add_gram(&w->waiting, w->middle);
    w->waiting.rows = 0;
}

static void emit(struct windows *w, double factor)
{
    const struct panel waiting = w->waiting;
    for (size_t j = 0; j < waiting.cols; j++) {
        column(&waiting, j)[waiting.rows] = factor * w->sum[j];
    }
    if (++w->waiting.rows == PANEL_ROWS) {
        flush(w);
    }
}

static double *drop_oldest(struct windows *w)
{
    const size_t size = w->waiting.cols;
    double *scores = w->ring + w->oldest * size;
    for (size_t j = 0; j < size; j++) {
        w->sum[j] -= scores[j];
    }
    w->oldest = w->oldest + 1 < w->length ? w->oldest + 1 : 0;
    return scores;
}

/* A series that is shorter than a window lies whole in several. */
static void end_series(struct windows *w)
{
    if (w->filled < w->length) {
        emit(w, sqrt((double)(w->length - w->filled)));
    }
    for (; w->filled > 1; w->filled--) {
        drop_oldest(w);
        emit(w, 1);
    }
    w->filled = w->oldest = 0;
    memset(w->sum, 0, w->waiting.cols * sizeof(double));
}

static void slide(const void *context, const struct reader *reader, const struct panel *spare,
                  double *sums)
{
    (void)spare;
    (void)sums;
    struct windows *w = (struct windows *)context;
    const struct panel design = design_of(&w->fit->model.basis, reader);
    const double *residuals = column(&reader->values, reader->values.cols - 1);
    moose__place_residuals(w->fit, reader);
    moose__kernels()->scale_rows(&design, residuals);
    for (size_t i = 0; i < design.rows; i++) {
        const uint32_t series = w->codes ? w->codes[reader->sample.index[reader->first + i]] : 0;
        if (series != w->series) {
            end_series(w);
            w->series = series;
        }
        double *scores =
            w->filled < w->length ? w->ring + w->filled++ * design.cols : drop_oldest(w);
        for (size_t j = 0; j < design.cols; j++) {
            w->sum[j] += scores[j] = column(&design, j)[i];
        }
        emit(w, 1);
    }
}

moose_status moose__add_lagged_scores(struct job job, const moose_fit *fit,
                                      const struct sample *sample, const struct clusters *series,
                                      size_t lags, const struct panel *middle)
{
    if (lags >= fit->rows) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%zu lags are too many for %zu rows", lags, fit->rows);
    }
    const size_t size = middle->cols;
    SCRATCH(scratch);
    struct groups members = {0};
    TRY(series
            ? moose__group_by_code(moose__job_part(job, 0, 0.1), &series->coding, scratch, &members)
            : MOOSE_OK);
    struct windows windows = {.fit = fit,
                              .codes = series ? series->coding.codes : NULL,
                              .length = lags + 1,
                              .ring = moose__take_unset(scratch, lags + 1, size * sizeof(double)),
                              .sum = TAKE(scratch, double, size),
                              .waiting = take_panel(scratch, PANEL_ROWS, size),
                              .middle = middle};
    TRY(moose__arena_status(scratch));
    windows.waiting.rows = 0;
    moose_options room;
    const struct sample rows = {sample->x, NULL, sample->weights, members.rows, sample->count};
    TRY(moose__revisit(on_one_thread(moose__job_part(job, 0.1, 1), &room), &rows,
                       &(struct revisit){.fit = fit, .visit = slide, .context = &windows}));
    end_series(&windows);
    flush(&windows);
    for (size_t i = 0; i < middle->stride * size; i++) {
        middle->data[i] /= (double)windows.length;
    }
    return MOOSE_OK;
}
