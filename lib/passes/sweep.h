/* One pass over a sample: blocks of rows on threads, each block read a panel at a time.
 *
 *     while (moose__read(reader, &frame)) { ...reader->values... }
 */
#ifndef MOOSE_PASSES_SWEEP_H
#define MOOSE_PASSES_SWEEP_H

#include "base/blocks.h"
#include "base/views.h"
#include "kernels/lookahead.h"
#include "passes/layout.h"

/* What a pass was fed. It does not depend on the order or grouping of the rows. */
struct tally {
    uint64_t rows, counted; /* all, and those of positive weight */
    uint64_t fingerprint;
};

static inline void add_tally(struct tally *total, const struct tally *part)
{
    total->rows += part->rows;
    total->counted += part->counted;
    total->fingerprint += part->fingerprint;
}

/* What some rows have added to a pass of a fit. */
struct gathered {
    bool fingerprint; /* whether the tally hashes the rows */
    struct tally tally;
    double *sums; /* as the pass lays them out */
};

struct reader {
    const struct sweep *sweep;
    struct sample sample;
    size_t begin, end; /* the block, as positions in the sample */
    size_t first;      /* the position of the panel in hand */
    size_t next;
    size_t height;         /* the most rows of a panel */
    struct panel values;   /* in the layout and the frame, not yet weighted; y is 0 if absent */
    struct panel raw;      /* the same without the frame, if the sweep keeps it */
    struct panel spare;    /* the sweep's own columns, as high as the values */
    struct panel groups;   /* likewise, for a model with groups */
    double *copy;          /* room for a copy of wide values, for moose__quadratic */
    double *weight, *root; /* w and its square root; 0 in the padding */
    struct lookahead ahead;
    struct tally tally;
    bool bad_weight;
};

struct sweep {
    const struct sample *sample;
    const struct layout *layout;
    bool keep_raw, fingerprint, quadratic;
    bool only_combines; /* the predictors are left out of the values, for moose__combine */
    size_t spare_columns, group_columns;
    const size_t *labels; /* of the rows' groups, or NULL */
    double products;      /* the work on a row, in products of a row with a triangle; may be 0 */
    double nanoseconds;   /* of any other work on a row */
    size_t sums_bytes;
    size_t least_block; /* rows, where the sums are costly to merge; may be 0 */
    void *context;
    /* Does one block. `sums` start as zeros. */
    moose_status (*work)(void *context, struct reader *reader, void *sums);
    /* A block's sums go to `merge`, or else are added to `total` as doubles, padded; or neither. */
    void (*merge)(void *context, const void *sums);
    double *total;
    struct tally tally; /* set by the pass */
};

static inline struct panel predictors_of(const struct reader *reader)
{
    return columns(&reader->values, reader->sweep->layout->first,
                   reader->sweep->layout->predictors);
}

moose_status moose__sweep(struct job job, struct sweep *sweep);
/* The same, into `gathered`, whose sums are the total. */
moose_status moose__gather_sweep(struct job job, struct sweep *sweep, struct gathered *gathered);

/* Reads the next panel, or returns false at the end of the block or on a bad weight, which the pass
 * then reports. A NULL frame leaves the values as they are. */
bool moose__read(struct reader *reader, const struct frame *frame);

/* out = the panel's design and constant, times the coefficients. */
void moose__combine(const struct reader *reader, const struct frame *frame,
                    const double *coefficients, double *out);

/* Goes back to the start of the block. */
void moose__rewind(struct reader *reader);

/* Multiplies the values by the roots of their weights, which erases rows of weight 0. */
void moose__weigh(const struct reader *reader);

/* For a block whose sums are not finite: names the bad value, or else blames the range. */
moose_status moose__refuse_block(const struct reader *reader);

#endif
