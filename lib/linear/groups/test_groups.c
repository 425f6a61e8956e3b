#include "linear/groups/test_groups.h"

static struct test_group empty_group(const struct grouping *grouping, uint64_t label, size_t code)
{
    const double own = own_leverage(grouping->penalty, table_weights(&grouping->means)[code]);
    return (struct test_group){label, 0, 0, 0, own, kept_share(grouping->penalty, own)};
}

moose_status moose__sum_test_groups(struct job job, const moose_model *model,
                                    const struct sample *sample, const size_t *labels,
                                    moose_projection *projection)
{
    const struct grouping *grouping = model->grouping;
    SCRATCH(scratch);
    struct coding coding = {0};
    TRY(labels ? moose__code_labels(moose__job_part(job, 0, 0.6), labels, sample->weights,
                                    sample->count, scratch, &coding)
               : MOOSE_OK);
    TRY(moose__new_shared_errors(&grouping->doubts, coding.labels.count, &projection->arena,
                                 &projection->shared));
    struct shared_errors *shared = projection->shared;
    for (size_t g = 0; g < coding.labels.count; g++) {
        const uint64_t label = coding.labels.values[g];
        shared->groups[g] = empty_group(grouping, label, label_code(&grouping->labels, label));
    }
    const struct test_group unseen = empty_group(grouping, 0, grouping->labels.count);
    const double scale = 1 / model->summary.unit;
    job = moose__job_part(job, 0.6, 1);
    for (size_t i = 0; i < sample->count; i++) {
        const double weight = weight_at(sample->weights, i);
        if (weight > 0 && isfinite(projection->arrays.predictions[i])) {
            struct test_group alone = unseen;
            struct test_group *group = labels ? &shared->groups[coding.codes[i]] : &alone;
            group->rows++;
            group->weight += weight;
            group->noise += weight * projection->arrays.noise[i] * scale * scale;
            if (labels == NULL) {
                add_test_group(&shared->doubts, &alone, &shared->lone);
            }
        }
        TRY(report_step(job, i, sample->count));
    }
    moose__total_shared_errors(shared);
    return moose__report(job, 1);
}
