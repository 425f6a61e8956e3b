/* The few rows for which the usual shortcuts cancel: those whose leverage is nearly 1, and those
 * that hold nearly all of the RSS.
 *
 * What is left once such a row is taken out is also a sum over the other rows, in which nothing
 * cancels. So the residual pass sets copies of them aside, one more pass takes those sums, and the
 * copies then join the rest. */
#ifndef MOOSE_LINEAR_REMOTE_ROWS_H
#define MOOSE_LINEAR_REMOTE_ROWS_H

#include "linear/model.h"

/* Sums over the other rows l, for each remote row i. */
enum {
    REMOTE_HAT,  /* of H_il^2 */
    REMOTE_PULL, /* of H_il e_l */
    REMOTE_RSS,  /* of e_l^2, in the fit without row i */
    REMOTE_SUMS
};

/* Leverage adds up to k at most, which bounds the number of each kind. */
static inline size_t remote_capacity(const struct layout *layout)
{
    return 2 * layout->size + layout->size / 64 + 4;
}

static inline size_t remote_doubles(const struct layout *layout)
{
    return padded(REMOTE_SUMS * remote_capacity(layout));
}

struct row_copies {
    size_t count;
    size_t *positions; /* in the sample that each came from */
    double *values;    /* for each, its predictors, y and weight */
};

static inline struct row_copies take_row_copies(struct arena *arena, const struct layout *layout)
{
    return (struct row_copies){0, TAKE(arena, size_t, remote_capacity(layout)),
                               TAKE_UNSET(arena, double, remote_capacity(layout) * layout->cols)};
}

/* Fills the values of the copies from `first` on, whose positions are set. */
void moose__copy_rows(const struct sample *sample, size_t first, const struct row_copies *copies);
/* What does not fit is dropped: only a stream that is fed the wrong rows has so many. */
void moose__append_row_copies(const struct layout *layout, const struct row_copies *part,
                              struct row_copies *total);

struct copied_sample {
    moose_matrix x;
    moose_vector y, weights;
    struct sample sample;
};

/* The copies as a sample, which lies in `room`. */
const struct sample *moose__copied_sample(const struct layout *layout,
                                          const struct row_copies *copies,
                                          struct copied_sample *room);

/* Takes fit->remote, for so many rows. */
moose_status moose__take_remote_rows(moose_fit *fit, size_t count);
/* The same, and sets its z. */
moose_status moose__start_remote_rows(moose_fit *fit, const struct row_copies *copies);

moose_status moose__add_remote_sums(struct job job, const moose_fit *fit,
                                    const struct sample *sample, struct gathered *gathered);

/* Fills fit->remote from those sums, and corrects the fit's per-row arrays if it has any. `penalty`
 * is the whole Gram matrix of the penalty's whitened rows, and has no columns without one. */
void moose__describe_remote_rows(moose_fit *fit, const struct row_copies *copies,
                                 const double *sums, const struct panel *penalty);

/* Which of the remote rows this is, given its z with elements `stride` apart; or NULL. */
const struct remote_row *moose__find_remote_row(const moose_fit *fit, const double *z,
                                                size_t stride, double root);

#endif
