#include "linear/groups/cluster_grams.h"

#include <string.h>

enum {
    BATCH_DOUBLES = 1 << 18
};

/* The rows are read cluster by cluster. The block in which a cluster starts writes its matrix.
 * Later blocks keep their parts in their sums, which are merged after it has ended. */
struct batch {
    const moose_fit *fit;
    const uint32_t *codes;
    const size_t *starts;
    size_t first; /* cluster */
    double *grams;
    size_t cols, doubles;
};

/* In a block's sums, before that part. */
struct leading {
    size_t cluster;
    bool continued;
};

static struct panel gram_of(const struct batch *batch, size_t cluster)
{
    return panel_over(batch->grams + (cluster - batch->first) * batch->doubles, batch->cols,
                      batch->cols);
}

/* Kernels need a run to start on a cache line, so it is copied. */
static void add_run(const struct panel *values, size_t from, size_t to, const struct panel *spare,
                    const struct panel *gram)
{
    struct panel run = *spare;
    run.rows = to - from;
    const moose_matrix rows = {values->data, to, values->cols, 1, (ptrdiff_t)values->stride};
    moose__kernels()->load(&(struct source){.matrix = rows, .first = from}, &run);
    moose__add_gram(&run, gram);
}

static void add_runs(const void *context, const struct reader *reader, const struct panel *spare,
                     double *sums)
{
    const struct batch *batch = context;
    const size_t origin = batch->starts[batch->first];
    moose__place_residuals(batch->fit, reader);
    for (size_t from = 0, to = 0; from < reader->values.rows; from = to) {
        const size_t cluster = batch->codes[reader->sample.index[reader->first + from]];
        struct panel gram = gram_of(batch, cluster);
        if (batch->starts[cluster] - origin < reader->begin) {
            memcpy(sums, &(struct leading){cluster, true}, sizeof(struct leading));
            gram.data = sums + ROW_GROUP;
        }
        to = min_size(batch->starts[cluster + 1] - origin - reader->first, reader->values.rows);
        add_run(&reader->values, from, to, spare, &gram);
    }
}

static void merge_runs(const void *context, const double *sums)
{
    const struct batch *batch = context;
    struct leading leading;
    memcpy(&leading, sums, sizeof leading);
    if (leading.continued) {
        moose__add_array(sums + ROW_GROUP, batch->doubles, gram_of(batch, leading.cluster).data);
    }
}

moose_status moose__visit_cluster_grams(struct job job, const moose_fit *fit,
                                        const struct sample *sample,
                                        const struct clusters *clusters, gram_visitor visit,
                                        void *context)
{
    SCRATCH(scratch);
    struct groups members;
    TRY(moose__group_by_code(moose__job_part(job, 0, 0.1), &clusters->coding, scratch, &members));
    job = moose__job_part(job, 0.1, 1);
    const size_t cols = fit->model.basis.layout.cols;
    const size_t doubles = panel_doubles(cols, cols);
    const size_t most = min_size(BATCH_DOUBLES / doubles + 1, members.count);
    struct batch batch = {fit,
                          clusters->coding.codes,
                          members.starts,
                          0,
                          TAKE_UNSET(scratch, double, (most * doubles)),
                          cols,
                          doubles};
    const struct revisit revisit = {.fit = fit,
                                    .visit = add_runs,
                                    .context = &batch,
                                    .spare_columns = cols,
                                    .sum_doubles = ROW_GROUP + doubles,
                                    .merge = merge_runs};
    TRY(moose__arena_status(scratch));
    /* The rows that are in no cluster come last, and are read only to be checked. */
    for (; batch.first < members.count; batch.first += most) {
        const size_t end = min_size(batch.first + most, members.count);
        const size_t from = members.starts[batch.first];
        const struct job part = job_share(job, from, members.starts[end], fit->rows);
        const struct sample rows = {sample->x, NULL, sample->weights, members.rows + from,
                                    members.starts[end] - from};
        memset(batch.grams, 0, most * doubles * sizeof(double));
        TRY(moose__revisit(moose__job_part(part, 0, 0.8), &rows, &revisit));
        for (size_t c = batch.first; c < min_size(end, clusters->count); c++) {
            const struct panel gram = gram_of(&batch, c);
            TRY(visit(context, c, &gram));
            TRY(moose__report(moose__job_part(part, 0.8, 1),
                              (double)(c - batch.first) / (double)(end - batch.first)));
        }
    }
    return MOOSE_OK;
}
