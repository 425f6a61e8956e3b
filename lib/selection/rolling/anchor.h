/* The fit that a moving window starts from, and later rows in its coordinates. */
#ifndef MOOSE_SELECTION_ROLLING_ANCHOR_H
#define MOOSE_SELECTION_ROLLING_ANCHOR_H

#include "selection/holdout.h"

/* Consecutive positions of a sample. */
struct extent {
    size_t first, end;
};

struct excerpt {
    moose_matrix x;
    moose_vector y, weights;
    struct sample sample;
};

/* Those positions as a sample, which lies in `room`. */
struct sample *moose__excerpt(const struct sample *whole, struct extent extent,
                              struct excerpt *room);

/* Whitened rows are kept in a batch for each use, since those may be far apart. */
enum row_use {
    USE_LEAVING,
    USE_ENTERING,
    USE_PREDICTED,
    USE_COUNT
};

/* A column for each row: its z over the design, zero where that is not kept, and then minus its
 * prediction in the frame. A row that is not estimable is NaN. */
struct batch {
    struct extent extent;
    struct panel rows;
};

struct anchor {
    const struct sample *sample;
    struct arena *arena;
    struct fitter *fitter; /* as far as its basis and outcome; NULL until there is one */
    struct batch batches[USE_COUNT];
    size_t batch_rows; /* few at first, in case the anchor is soon replaced */
};

/* The caller checks the arena. */
struct anchor moose__start_anchor(const struct sample *sample, bool intercept, struct arena *arena);

/* Replaces the fit by one to these rows, of which there must be some. */
moose_status moose__drop_anchor(struct job job, struct anchor *anchor, struct extent extent);

/* Fills a batch that holds a position, and the `window`'s ends too if they are near. */
moose_status moose__fill_batch(struct anchor *anchor, enum row_use use, size_t position,
                               struct extent window);

/* The whitened row, or NULL if no batch holds it. */
static inline const double *find_row(const struct anchor *anchor, size_t position)
{
    for (size_t use = USE_COUNT; use-- > 0;) {
        const struct batch *batch = &anchor->batches[use];
        if (position - batch->extent.first < batch->extent.end - batch->extent.first) {
            return column(&batch->rows, position - batch->extent.first);
        }
    }
    return NULL;
}

#endif
