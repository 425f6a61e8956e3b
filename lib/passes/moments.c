/* A block's frame is guessed from a few of its rows, so that it is read only once. The sums then
 * show whether the guess was good; if not, the block is surveyed in full and read again. */
#include "passes/moments.h"

#include "kernels/vectorised.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    GUESS_ROWS = 16,
    WORK_COLUMNS = 6 /* four to reframe, and a joint frame */
};

/* A centre that is off by more than this share of a column's squares would cost two bits. */
static const double MAX_OFF_CENTRE = 0.75;
/* Scaled norms within this factor of 1 leave room for fourth powers. */
static const double SAFE_NORM = 1e30;

size_t moose__moments_doubles(const struct layout *layout)
{
    return (2 + WORK_COLUMNS) * padded(layout->cols) + panel_doubles(layout->cols, layout->cols);
}

struct moments moose__moments_over(const struct layout *layout, double *data)
{
    const size_t size = padded(layout->cols);
    return (struct moments){
        .layout = *layout,
        .frame = {data, data + size},
        .work = data + 2 * size,
        .gram = panel_over(data + (2 + WORK_COLUMNS) * size, layout->cols, layout->cols)};
}

static double with_constant(const struct moments *moments, size_t j)
{
    return symmetric_at(&moments->gram, j, moments->layout.constant);
}

static bool is_empty(const struct moments *moments)
{
    return with_constant(moments, moments->layout.constant) == 0;
}

static bool is_zero_column(const struct moments *moments, size_t j)
{
    return column(&moments->gram, j)[j] == 0 && moments->frame.centre[j] == 0;
}

double moose__total_weight(const struct moments *moments)
{
    const size_t constant = moments->layout.constant;
    const double one = moments->frame.scale[constant];
    return is_empty(moments) ? 0 : with_constant(moments, constant) / one / one;
}

double moose__mean_offset(const struct moments *moments, size_t j)
{
    const size_t constant = moments->layout.constant;
    return with_constant(moments, j) / with_constant(moments, constant) *
           moments->frame.scale[constant];
}

double moose__uncentred_norm(const struct moments *moments, size_t j)
{
    const size_t constant = moments->layout.constant;
    const struct frame *frame = &moments->frame;
    const double centre = frame->centre[j] * frame->scale[j] / frame->scale[constant];
    return sqrt(
        fabs(column(&moments->gram, j)[j] +
             centre * (2 * with_constant(moments, j) + centre * with_constant(moments, constant))));
}

/* Column j becomes factor[j] times itself, plus shift[j] times the constant. */
struct reframing {
    const struct panel *from, *to;
    const double *factor, *shift, *scaled_sum, *moved_sum;
    double kept; /* of what `to` holds: 1 to add, 0 to replace */
};

VECTORISED(apply_reframing, const struct reframing *, change)
{
    const struct reframing c = *change;
    for (size_t j = 0; j < c.from->cols; j++) {
        const double *from = column(c.from, j);
        double *to = column(c.to, j);
        const double factor = c.factor[j];
        const double shift = c.shift[j];
        const double scaled_sum = c.scaled_sum[j];
#pragma omp simd
        for (size_t i = 0; i < padded(j + 1); i++) {
            const double moved =
                from[i] * factor * c.factor[i] + (shift * c.moved_sum[i] + c.shift[i] * scaled_sum);
            to[i] = i <= j ? c.kept * to[i] + moved : 0;
        }
    }
}

static void reframe(const struct moments *part, const struct frame *frame, double *work,
                    double kept, const struct panel *gram)
{
    const size_t cols = part->layout.cols;
    const size_t constant = part->layout.constant;
    double *factor = work;
    double *shift = factor + padded(cols);
    double *scaled_sum = shift + padded(cols);
    double *moved_sum = scaled_sum + padded(cols);
    for (size_t j = 0; j < cols; j++) {
        factor[j] = is_zero_column(part, j) ? 0 : frame->scale[j] / part->frame.scale[j];
        shift[j] = (part->frame.centre[j] - frame->centre[j]) * frame->scale[j] /
                   part->frame.scale[constant];
        scaled_sum[j] = factor[j] * with_constant(part, j);
        moved_sum[j] = scaled_sum[j] + shift[j] * with_constant(part, constant);
    }
    apply_reframing(
        &(struct reframing){&part->gram, gram, factor, shift, scaled_sum, moved_sum, kept});
}

void moose__add_reframed(const struct moments *part, const struct frame *frame, double *work,
                         const struct panel *gram)
{
    reframe(part, frame, work, 1, gram);
}

static double mean_from(const struct moments *moments, size_t j, double origin)
{
    return moments->frame.centre[j] - origin +
           moose__mean_offset(moments, j) / moments->frame.scale[j];
}

/* The joint mean, stepped to from the heavier side so that the lighter cannot round it away, and
 * the scale of the larger values. */
static void choose_joint_frame(const struct moments *a, const struct moments *b,
                               const struct frame *joint)
{
    const bool swap = moose__total_weight(a) < moose__total_weight(b);
    const struct moments *heavy = swap ? b : a;
    const struct moments *light = swap ? a : b;
    const double share =
        moose__total_weight(light) / (moose__total_weight(light) + moose__total_weight(heavy));
    for (size_t j = 0; j < a->layout.cols; j++) {
        const double origin = heavy->frame.centre[j];
        double step = mean_from(heavy, j, origin);
        joint->scale[j] = heavy->frame.scale[j];
        if (!is_empty(light)) {
            step += share * (mean_from(light, j, origin) - step);
            if (!is_zero_column(light, j) &&
                (is_zero_column(heavy, j) || light->frame.scale[j] < joint->scale[j])) {
                joint->scale[j] = light->frame.scale[j];
            }
        }
        joint->centre[j] = j == a->layout.constant ? 0 : origin + step;
    }
}

void moose__merge_moments(struct moments *total, const struct moments *part)
{
    if (is_empty(part)) {
        return;
    }
    const size_t size = padded(total->layout.cols);
    const struct frame joint = {total->work + 4 * size, total->work + 5 * size};
    choose_joint_frame(total, part, &joint);
    if (!is_empty(total)) {
        reframe(total, &joint, total->work, 0, &total->gram);
    }
    reframe(part, &joint, total->work, 1, &total->gram);
    memcpy(total->frame.centre, joint.centre, total->layout.cols * sizeof(double));
    memcpy(total->frame.scale, joint.scale, total->layout.cols * sizeof(double));
}

/* The power of two that takes a magnitude to between 1 and 2; 0 or infinite beyond range. */
static double scale_for(double magnitude)
{
    const uint64_t exponent_mask = UINT64_C(0x7FF) << 52;
    uint64_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    bits &= exponent_mask;
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return magnitude == 0 ? 1 : 1 / power;
}

/* Sets the frame from the reader's rows, and leaves each column's largest weighted magnitude in the
 * work array. A mean is built from differences, so that a constant column's is exact. */
static void survey(struct reader *reader, const struct moments *moments)
{
    const struct frame *frame = &moments->frame;
    const size_t cols = moments->layout.cols;
    double *largest = moments->work;
    memset(largest, 0, cols * sizeof *largest);
    double total = 0;
    while (moose__read(reader, NULL)) {
        for (size_t i = 0; i < reader->values.rows; i++) {
            if (reader->weight[i] == 0) {
                continue;
            }
            const double before = total;
            total += reader->weight[i];
            const double root = reader->root[i];
            const double share = reader->weight[i] / total;
            const double rest = before / total;
            for (size_t j = 0; j < cols; j++) {
                const double value = column(&reader->values, j)[i];
                const double gap = value - frame->centre[j];
                frame->centre[j] =
                    share < rest ? frame->centre[j] + share * gap : value - rest * gap;
                const double magnitude =
                    value != 0 ? at_least(root * fabs(value), DBL_TRUE_MIN) : 0;
                largest[j] = at_least(largest[j], magnitude);
            }
        }
    }
    for (size_t j = 0; j < cols; j++) {
        frame->scale[j] = scale_for(largest[j]);
    }
    frame->centre[moments->layout.constant] = 0;
}

/* From rows spread over the block, unevenly so as not to fall in step with periodic data. */
static void guess_frame(const struct reader *reader, const struct moments *moments)
{
    const size_t rows = reader->end - reader->begin;
    size_t index[GUESS_ROWS];
    struct reader few = *reader;
    few.sample.index = index;
    few.begin = few.next = 0;
    few.end = min_size(GUESS_ROWS, rows / 4 + 1);
    for (size_t i = 0; i < few.end; i++) {
        const size_t jitter = (i * 40503 + 12345) % 65536;
        const size_t position = reader->begin + (i * 65536 + jitter) * rows / 65536 / few.end;
        index[i] = sample_row(&reader->sample, position);
    }
    survey(&few, moments);
}

/* The squares of tiny values vanish, so a column that has shown only zeros is watched. */
static void accumulate(struct reader *reader, const struct moments *moments)
{
    double *largest = moments->work;
    while (moose__read(reader, &moments->frame)) {
        for (size_t j = 0; j < moments->layout.cols; j++) {
            if (largest[j] == 0) {
                struct range range = {0, 0};
                moose__kernels()->widen(column(&reader->values, j), reader->weight,
                                        reader->values.rows, &range);
                largest[j] = range.greatest - range.least;
            }
        }
        moose__weigh(reader);
        moose__add_gram(&reader->values, &moments->gram);
    }
}

static bool is_in_range(const struct moments *moments)
{
    for (size_t j = 0; j < moments->layout.cols; j++) {
        const double norm = moose__uncentred_norm(moments, j);
        if (!(norm < SAFE_NORM) || (norm < 1 / SAFE_NORM && moments->work[j] != 0)) {
            return false;
        }
    }
    return true;
}

static bool is_centred(const struct moments *moments)
{
    const size_t constant = moments->layout.constant;
    const double allowed = MAX_OFF_CENTRE * with_constant(moments, constant);
    for (size_t j = 0; j < moments->layout.cols; j++) {
        const double sum = with_constant(moments, j);
        if (j != constant && sum * sum > allowed * column(&moments->gram, j)[j]) {
            return false;
        }
    }
    return true;
}

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct layout *layout = &((const struct moments *)context)->layout;
    const struct moments moments = moose__moments_over(layout, sums);
    guess_frame(reader, &moments);
    accumulate(reader, &moments);
    if (is_in_range(&moments) && is_centred(&moments)) {
        return MOOSE_OK;
    }
    memset(sums, 0, moose__moments_doubles(layout) * sizeof(double));
    moose__rewind(reader);
    survey(reader, &moments);
    moose__rewind(reader);
    accumulate(reader, &moments);
    return is_in_range(&moments) ? MOOSE_OK : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    struct moments *total = context;
    const struct moments part = moose__moments_over(&total->layout, (double *)sums);
    moose__merge_moments(total, &part);
}

moose_status moose__add_moments(struct job job, const struct layout *layout,
                                const struct sample *sample, struct gathered *gathered)
{
    struct moments total = moose__moments_over(layout, gathered->sums);
    struct sweep sweep = {.sample = sample,
                          .layout = layout,
                          .products = 1,
                          .sums_bytes = moose__moments_doubles(layout) * sizeof(double),
                          .context = &total,
                          .work = add_block,
                          .merge = merge_block};
    return moose__gather_sweep(job, &sweep, gathered);
}
