#include "passes/sweep.h"

#include "base/watch.h"
#include "kernels/vectorised.h"

#include <float.h>
#include <math.h>

enum {
    /* A narrow panel stays in the first-level cache. A taller one stays in the second, and repays
     * the sums across lanes that end each tile. BLAS packs its operands, which needs more again. */
    NARROW_COLUMNS = 40,
    NARROW_PANEL_ROWS = 128,
    WIDE_PANEL_ROWS = 2048,
    CACHED_DOUBLES = 1 << 15, /* a sample this small is not worth fetching ahead */
    LEAD_DOUBLES = 1 << 12,   /* a narrow panel is done before memory can answer for the next */
    LEAST_BLOCK_PANELS = 4,
    MOST_BLOCK_PANELS = 128,
    BLOCKS_TO_SHARE = 12 /* enough for a few threads to finish together */
};

/* Long enough to hide a block's merge, short enough to share and to report progress. */
static const double BLOCK_NANOSECONDS = 250e3;
/* Only the caller's thread can be cancelled within a block, and must then wait for the others. */
static const double LONGEST_NANOSECONDS = 150e6;
/* Less work than this is never shared, and stays in as few blocks as it can. */
static const double SHARED_NANOSECONDS = 100e3;

struct plan {
    struct sweep *sweep;
    size_t height, value_doubles, copies;
    bool wide;
};

/* A block's tally comes before its sums, on a cache line of its own. */
static void *sums_after_tally(const void *slot)
{
    return (char *)slot + ALIGNMENT;
}

static struct reader open_reader(const struct plan *plan, const struct block *block)
{
    const struct sweep *sweep = plan->sweep;
    double *values = block->scratch;
    double *weight = values + plan->copies * plan->value_doubles;
    double *root = weight + panel_stride(plan->height);
    struct reader reader = {
        .sweep = sweep,
        .sample = *sweep->sample,
        .begin = block->first,
        .end = block->first + block->count,
        .next = block->first,
        .height = plan->height,
        .values = panel_over(values, plan->height, sweep->layout->cols),
        .raw = panel_over(values + plan->value_doubles, plan->height, sweep->layout->cols),
        .copy = weight - plan->value_doubles,
        .weight = weight,
        .root = root,
        .spare = panel_over(root + panel_stride(plan->height), plan->height, sweep->spare_columns),
    };
    reader.groups =
        columns(&reader.spare, round_up(sweep->spare_columns, COLUMN_GROUP), sweep->group_columns);
    reader.values.on_blas = plan->wide;
    return reader;
}

static moose_status work(void *context, const struct block *block)
{
    const struct plan *plan = context;
    struct reader reader = open_reader(plan, block);
    const moose_status status =
        plan->sweep->work(plan->sweep->context, &reader, sums_after_tally(block->sums));
    *(struct tally *)block->sums = reader.tally;
    return reader.bad_weight ? moose__refuse_block(&reader) : status;
}

static void merge(void *context, const void *slot)
{
    struct sweep *sweep = ((struct plan *)context)->sweep;
    add_tally(&sweep->tally, slot);
    if (sweep->merge != NULL) {
        sweep->merge(sweep->context, sums_after_tally(slot));
    } else if (sweep->total != NULL) {
        moose__add_array(sums_after_tally(slot), sweep->sums_bytes / sizeof(double), sweep->total);
    }
}

/* Depends on the data's shape alone, never on the threads. */
static size_t block_rows(size_t rows, size_t height, double nanoseconds)
{
    const size_t timely = (size_t)(BLOCK_NANOSECONDS / nanoseconds) / height;
    size_t panels = min_size(max_size(timely, LEAST_BLOCK_PANELS), MOST_BLOCK_PANELS);
    if (height <= PANEL_ROWS && (double)rows * nanoseconds > SHARED_NANOSECONDS) {
        panels = min_size(panels, rows / BLOCKS_TO_SHARE / height + 1);
    }
    if (height <= PANEL_ROWS && (double)(panels * height) * nanoseconds > LONGEST_NANOSECONDS) {
        panels = 1 + (size_t)(LONGEST_NANOSECONDS / nanoseconds) / height;
    }
    return panels * height;
}

moose_status moose__sweep(struct job job, struct sweep *sweep)
{
    const size_t rows = sweep->sample->count;
    const size_t cols = sweep->layout->cols;
    const bool wide = moose__is_wide(cols) && sweep->products > 0;
    const double per_column =
        0.3 + 0.15 * sweep->fingerprint + 0.012 * sweep->products * (double)cols;
    const double nanoseconds = 1 + sweep->nanoseconds + (double)cols * per_column +
                               0.1 * (double)(sweep->spare_columns + sweep->group_columns);
    sweep->tally = (struct tally){0};

    const size_t height = cols <= NARROW_COLUMNS ? NARROW_PANEL_ROWS : PANEL_ROWS;
    struct plan plan = {
        .sweep = sweep,
        .height = min_size(padded(max_size(rows, 1)), wide ? WIDE_PANEL_ROWS : height),
        .copies = (size_t)1 + sweep->keep_raw + (wide && sweep->quadratic),
        .wide = wide,
    };
    plan.value_doubles = panel_doubles(plan.height, cols);
    const size_t scratch = plan.copies * plan.value_doubles + 2 * panel_stride(plan.height) +
                           panel_doubles(plan.height, sweep->spare_columns) +
                           panel_doubles(plan.height, sweep->group_columns);
    const struct task task = {.count = rows,
                              .block_size = max_size(block_rows(rows, plan.height, nanoseconds),
                                                     round_up(sweep->least_block, plan.height)),
                              .nanoseconds = wide ? 0 : nanoseconds,
                              .scratch_bytes = scratch * sizeof(double),
                              .sums_bytes = ALIGNMENT + sweep->sums_bytes,
                              .context = &plan,
                              .work = work,
                              .merge = merge};
    return moose__run(job, &task);
}

moose_status moose__gather_sweep(struct job job, struct sweep *sweep, struct gathered *gathered)
{
    sweep->fingerprint = gathered->fingerprint;
    sweep->total = gathered->sums;
    TRY(moose__sweep(job, sweep));
    add_tally(&gathered->tally, &sweep->tally);
    return MOOSE_OK;
}

/* For a matrix whose first column is column j of the layout. */
static struct source source_of(const struct reader *reader, moose_matrix matrix,
                               const struct frame *frame, size_t j)
{
    return (struct source){matrix, reader->sample.index, reader->first,
                           frame ? frame->centre + j : NULL, frame ? frame->scale + j : NULL};
}

static void load(const struct reader *reader, moose_matrix matrix, const struct frame *frame,
                 size_t j, const struct panel *to)
{
    const struct source source = source_of(reader, matrix, frame, j);
    const struct panel part = columns(to, j, matrix.cols);
    moose__kernels()->load(&source, &part);
}

struct filling {
    double *values, value;
    size_t rows;
};

VECTORISED(fill, const struct filling *, filling)
{
    double *values = filling->values;
    const double value = filling->value;
    const size_t rows = filling->rows;
#pragma omp simd
    for (size_t i = 0; i < padded(rows); i++) {
        values[i] = i < rows ? value : 0;
    }
}

VECTORISED(take_roots, struct reader *, reader)
{
    const double *weight = reader->weight;
    double *root = reader->root;
    const size_t rows = padded(reader->values.rows);
    double counted = 0;
    double bad = 0;
#pragma omp simd reduction(+ : counted, bad)
    for (size_t i = 0; i < rows; i++) {
        root[i] = sqrt(weight[i]);
        counted += weight[i] > 0 ? 1 : 0;
        bad += root[i] <= DBL_MAX ? 0 : 1;
    }
    reader->tally.counted += (uint64_t)counted;
    reader->bad_weight |= bad > 0;
}

static void read_weights(struct reader *reader, bool same_height)
{
    const size_t rows = reader->values.rows;
    reader->tally.rows += rows;
    if (reader->sample.weights != NULL) {
        load(reader, as_column(reader->sample.weights), NULL, 0, PANEL(reader->weight, rows, 1, 0));
        take_roots(reader);
        return;
    }
    reader->tally.counted += rows;
    if (!same_height) {
        fill(&(struct filling){reader->weight, 1, rows});
        fill(&(struct filling){reader->root, 1, rows});
    }
}

static void read_values(const struct reader *reader, const struct frame *frame,
                        const struct panel *to)
{
    const struct layout *layout = reader->sweep->layout;
    if (!reader->sweep->only_combines) {
        load(reader, *reader->sample.x, frame, layout->first, to);
    }
    if (reader->sample.y != NULL) {
        load(reader, as_column(reader->sample.y), frame, layout->outcome, to);
    } else {
        fill(&(struct filling){column(to, layout->outcome), 0, to->rows});
    }
    const double one = frame ? frame->scale[layout->constant] : 1;
    fill(&(struct filling){column(to, layout->constant), one, to->rows});
}

static void read_through_raw(struct reader *reader, const struct frame *frame)
{
    const struct layout *layout = reader->sweep->layout;
    const struct panel *raw = reader->sweep->keep_raw ? &reader->raw : &reader->values;
    read_values(reader, NULL, raw);
    reader->tally.fingerprint += moose__kernels()->frame_rows(
        raw, frame->centre, frame->scale, reader->weight, !layout->intercept, &reader->values);
    if (reader->sample.y == NULL) {
        fill(&(struct filling){column(&reader->values, layout->outcome), 0, raw->rows});
    }
}

/* A pass with little arithmetic leaves lines unfetched, which come faster in a burst than on
 * demand. */
static void look_ahead(struct reader *reader)
{
    const size_t lead = LEAD_DOUBLES / (reader->height * reader->values.cols) * reader->height;
    const size_t first = min_size(reader->next + lead, reader->end);
    fetch_lines(&reader->ahead, SIZE_MAX);
    moose__look_ahead(&reader->ahead, &reader->sample, first,
                      min_size(reader->height, reader->end - first));
    reader->values.ahead = reader->spare.ahead = &reader->ahead;
}

bool moose__read(struct reader *reader, const struct frame *frame)
{
    if (reader->next == reader->end) {
        return false;
    }
    if (reader->values.on_blas) {
        (void)moose__carry_on(FLOPS_PER_STEP * (double)reader->height *
                              (double)reader->values.cols);
    }
    const size_t rows = min_size(reader->height, reader->end - reader->next);
    const bool same_height = reader->next > reader->begin && rows == reader->values.rows;
    reader->first = reader->next;
    reader->next += rows;
    reader->values.rows = reader->raw.rows = reader->spare.rows = rows;

    read_weights(reader, same_height);
    if ((reader->sweep->keep_raw || reader->sweep->fingerprint) && frame != NULL) {
        read_through_raw(reader, frame);
    } else {
        read_values(reader, frame, &reader->values);
    }
    if (reader->sample.count * reader->values.cols > CACHED_DOUBLES && !reader->values.on_blas) {
        look_ahead(reader);
    }
    return !reader->bad_weight;
}

/* The terms are added in the order of the layout, as by a product with the panel. */
void moose__combine(const struct reader *reader, const struct frame *frame,
                    const double *coefficients, double *out)
{
    const struct layout *layout = reader->sweep->layout;
    const struct kernels *kernels = moose__kernels();
    const size_t rows = reader->values.rows;
    const struct source x = source_of(reader, *reader->sample.x, frame, layout->first);
    const double constant = frame->scale[layout->constant] * coefficients[layout->constant];
    fill(&(struct filling){out, layout->intercept ? constant : 0, rows});
    kernels->add_source_combination(&x, coefficients + layout->first, PANEL(out, rows, 1, 0));
    if (!layout->intercept) {
        const struct panel ones = columns(&reader->values, layout->constant, 1);
        kernels->add_combination(&ones, coefficients + layout->constant, out);
    }
}

void moose__rewind(struct reader *reader)
{
    reader->next = reader->begin;
    reader->tally = (struct tally){0};
}

void moose__weigh(const struct reader *reader)
{
    if (reader->sample.weights != NULL) {
        moose__kernels()->scale_rows(&reader->values, reader->root);
    }
}

moose_status moose__refuse_block(const struct reader *reader)
{
    TRY(moose__check_values(&reader->sample, reader->begin, reader->end - reader->begin));
    return FAIL(MOOSE_ERROR_RANGE,
                "rows %zu to %zu hold values or weights so extreme that their results are beyond "
                "a double; rescale them",
                reader->begin, reader->end - 1);
}
