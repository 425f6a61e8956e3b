#include "base/labels.h"

#include "base/sizes.h"
#include "base/sort.h"

enum {
    FIRST_CAPACITY = 32,
    GROWTH = 4,
    REPORTED_ROWS = 1 << 16
};

moose_status moose__index_labels(struct job job, size_t most, struct arena *arena,
                                 struct labels *labels)
{
    size_t slots = 2;
    while (slots / 2 < most && slots <= SIZE_MAX / 2) {
        slots *= 2;
    }
    labels->slots = TAKE(arena, uint32_t, slots);
    labels->mask = slots - 1;
    TRY(moose__arena_status(arena));
    for (size_t code = 0; code < labels->count; code++) {
        labels->slots[label_slot(labels, labels->values[code])] = (uint32_t)code + 1;
        TRY(report_step(job, code, labels->count));
    }
    return MOOSE_OK;
}

moose_status moose__check_labels(const size_t *labels, size_t count, size_t rows)
{
    if (labels == NULL) {
        return FAIL_NULL("groups");
    }
    if (count != rows) {
        return FAIL(MOOSE_ERROR_SHAPE, "groups has %zu labels but x has %zu rows", count, rows);
    }
    return MOOSE_OK;
}

/* The caller's labels, or else two codes a row. */
struct labelled {
    const size_t *labels;
    const uint32_t *first, *second;
    const moose_vector *weights;
};

static uint64_t label_at(const struct labelled *rows, size_t i)
{
    return rows->labels ? rows->labels[i] : pair_label(rows->first[i], rows->second[i]);
}

static moose_status grow(struct job job, struct arena *arena, struct labels *labels,
                         size_t *capacity)
{
    if (labels->count == MAX_LABELS) {
        return FAIL(MOOSE_ERROR_LIMIT, "there are more than %zu groups", MAX_LABELS);
    }
    *capacity = min_size(saturating_product(*capacity, GROWTH), MAX_LABELS);
    uint64_t *values = TAKE_UNSET(arena, uint64_t, *capacity);
    TRY(moose__arena_status(arena));
    for (size_t code = 0; code < labels->count; code++) {
        values[code] = labels->values[code];
    }
    labels->values = values;
    return moose__index_labels(job, *capacity, arena, labels);
}

/* Codes rows until one has a new label, and returns where it stopped. */
static size_t code_known(struct labelled rows, struct labels known, uint32_t *codes, size_t i,
                         size_t end)
{
    for (; i < end; i++) {
        const uint32_t found = known.slots[label_slot(&known, label_at(&rows, i))];
        if (found == 0 && weight_at(rows.weights, i) != 0) {
            break;
        }
        codes[i] = found;
    }
    return i;
}

/* Numbers the labels from 1, as they first appear. A row of weight 0 gets 0 if it comes before
 * that. */
static moose_status collect(struct job job, struct labelled rows, const struct coding *coding,
                            struct arena *arena, struct labels *found)
{
    size_t capacity = FIRST_CAPACITY / GROWTH;
    TRY(grow(job, arena, found, &capacity));
    for (size_t first = 0; first < coding->rows; first += REPORTED_ROWS) {
        const size_t end = min_size(first + REPORTED_ROWS, coding->rows);
        for (size_t i = first; (i = code_known(rows, *found, coding->codes, i, end)) < end; i++) {
            if (found->count == capacity) {
                TRY(grow(job_share(job, i, i, coding->rows), arena, found, &capacity));
            }
            const uint64_t label = found->values[found->count] = label_at(&rows, i);
            coding->codes[i] = (uint32_t)++found->count;
            found->slots[label_slot(found, label)] = coding->codes[i];
        }
        TRY(moose__report(job, (double)end / (double)coding->rows));
    }
    return MOOSE_OK;
}

static moose_status renumber(struct job job, struct labelled rows, const uint32_t *places,
                             struct coding coding)
{
    for (size_t first = 0; first < coding.rows; first += REPORTED_ROWS) {
        const size_t end = min_size(first + REPORTED_ROWS, coding.rows);
        for (size_t i = first; i < end; i++) {
            coding.codes[i] = coding.codes[i] > 0
                                  ? places[coding.codes[i] - 1]
                                  : (uint32_t)label_code(&coding.labels, label_at(&rows, i));
        }
        TRY(moose__report(job, (double)end / (double)coding.rows));
    }
    return MOOSE_OK;
}

static moose_status code(struct job job, struct labelled rows, struct arena *arena,
                         struct coding *coding)
{
    SMALL_SCRATCH(scratch);
    struct labels found = {0};
    coding->codes = TAKE_UNSET(arena, uint32_t, coding->rows);
    TRY(moose__arena_status(arena));
    TRY(collect(moose__job_part(job, 0, 0.6), rows, coding, scratch, &found));

    struct labels *labels = &coding->labels;
    struct keyed *keys = TAKE_UNSET(scratch, struct keyed, 2 * found.count);
    uint32_t *places = TAKE_UNSET(scratch, uint32_t, found.count);
    *labels = (struct labels){found.count, .values = TAKE_UNSET(arena, uint64_t, found.count)};
    TRY(moose__arena_status(scratch));
    TRY(moose__arena_status(arena));
    for (size_t c = 0; c < found.count; c++) {
        keys[c] = (struct keyed){found.values[c], c};
        TRY(report_step(moose__job_part(job, 0.6, 0.6), c, found.count));
    }
    TRY(moose__sort_keys(&keys, keys + found.count, found.count, moose__job_part(job, 0.6, 0.7)));
    for (size_t c = 0; c < found.count; c++) {
        labels->values[c] = keys[c].key;
        places[keys[c].row] = (uint32_t)c;
        TRY(report_step(moose__job_part(job, 0.7, 0.7), c, found.count));
    }
    TRY(moose__index_labels(moose__job_part(job, 0.7, 0.8), found.count, arena, labels));
    return renumber(moose__job_part(job, 0.8, 1), rows, places, *coding);
}

moose_status moose__code_labels(struct job job, const size_t *labels, const moose_vector *weights,
                                size_t rows, struct arena *arena, struct coding *coding)
{
    coding->rows = rows;
    return code(job, (struct labelled){.labels = labels, .weights = weights}, arena, coding);
}

moose_status moose__code_pairs(struct job job, const struct coding *first,
                               const struct coding *second, const moose_vector *weights,
                               struct arena *arena, struct coding *coding)
{
    coding->rows = first->rows;
    return code(job, (struct labelled){NULL, first->codes, second->codes, weights}, arena, coding);
}

moose_status moose__group_by_code(struct job job, const struct coding *coding, struct arena *arena,
                                  struct groups *groups)
{
    const size_t count = coding->labels.count + 1;
    *groups = (struct groups){count, TAKE(arena, size_t, count + 2),
                              TAKE_UNSET(arena, size_t, coding->rows)};
    TRY(moose__arena_status(arena));
    size_t *next = groups->starts + 1;
    for (size_t i = 0; i < coding->rows; i++) {
        next[coding->codes[i] + 1]++;
        TRY(report_step(job, i, 2 * coding->rows));
    }
    for (size_t g = 1; g < count; g++) {
        next[g] += next[g - 1];
    }
    for (size_t i = 0; i < coding->rows; i++) {
        groups->rows[next[coding->codes[i]]++] = i;
        TRY(report_step(job, coding->rows + i, 2 * coding->rows));
    }
    return MOOSE_OK;
}
