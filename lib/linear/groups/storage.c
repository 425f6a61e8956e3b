#include "linear/groups/storage.h"

#include "base/names.h"

moose_status moose__take_grouping(moose_model *model, moose_effects kind, size_t count, size_t rows)
{
    struct arena *arena = &model->arena;
    const struct layout *layout = &model->basis.layout;
    model->grouping = TAKE(arena, struct grouping, 1);
    TRY(moose__arena_status(arena));
    *model->grouping =
        (struct grouping){.kind = kind,
                          .labels.count = count,
                          .means = moose__take_table(arena, count, layout->cols, rows),
                          .noise = moose__take_table(arena, count, layout->size + FORM_COUNT, rows),
                          .effects = TAKE(arena, double, count + 1),
                          .testing_df = TAKE(arena, double, layout->size)};
    return moose__arena_status(arena);
}

void moose__set_group_effects(const moose_model *model)
{
    const struct grouping *grouping = model->grouping;
    for (size_t g = 0; g < grouping->labels.count; g++) {
        const double weight = table_weights(&grouping->means)[g];
        const double mean = table_row(&grouping->means, g)[model->basis.layout.outcome];
        grouping->effects[g] = mean / (1 + grouping->penalty / weight) * model->outcome.unit + 0.0;
    }
    grouping->effects[grouping->labels.count] = predicts_new_groups(grouping) ? 0 : NAN;
}

moose_status moose__transfer_grouping(struct archive *archive, moose_model *model)
{
    const struct layout *layout = &model->basis.layout;
    struct grouping *made = model->grouping;
    if (!moose__optional_section(archive, "GROUPS", made != NULL)) {
        return MOOSE_OK;
    }
    const moose_effects kind =
        (moose_effects)moose__transfer_integer(archive, made ? made->kind : 0, MOOSE_EFFECTS_FIXED);
    const size_t count = moose__transfer_count(archive, made ? made->labels.count : 0,
                                               2 + layout->cols + layout->size + FORM_COUNT);
    if (made == NULL) {
        archive->invalid |= kind == 0 || count == 0 || count > MAX_LABELS;
        archive->invalid |= is_penalised(&model->basis);
        TRY(moose__expect_words(archive, 0));
        TRY(moose__take_grouping(model, kind, count, 0));
        made = model->grouping;
        made->labels.values = TAKE(&model->arena, uint64_t, count);
        TRY(moose__arena_status(&model->arena));
        TRY(moose__clear_table(moose__job(NULL), &made->means));
        TRY(moose__clear_table(moose__job(NULL), &made->noise));
    }
    TRANSFER(archive, &made->penalty, &made->variance_df, &made->satterthwaite_df,
             &made->f_statistic, &made->log_likelihood, &made->position_scale);
    moose__transfer_group_doubts(archive, &made->doubts);
    moose__transfer_doubles(archive, made->testing_df, layout->size);
    for (size_t g = 0; g < count; g++) {
        TRANSFER_INTEGER(archive, made->labels.values[g], UINT64_MAX);
        TRANSFER(archive, table_weights(&made->means) + g);
        moose__transfer_doubles(archive, table_row(&made->means, g), made->means.cols);
        moose__transfer_doubles(archive, table_row(&made->noise, g), made->noise.cols);
        archive->invalid |= g > 0 && made->labels.values[g] <= made->labels.values[g - 1];
    }
    if (is_reading(archive)) {
        TRY(moose__expect_words(archive, 0));
        TRY(moose__index_labels(moose__job(NULL), count, &model->arena, &made->labels));
        moose__set_group_effects(model);
    }
    return moose__transfer_texts(archive, "LEVELS", &made->names, count, &model->arena);
}

moose_status moose__transfer_members(struct archive *archive, moose_fit *fit)
{
    if (fit->model.grouping == NULL) {
        return MOOSE_OK;
    }
    moose__section(archive, "MEMBERS");
    if (is_reading(archive)) {
        fit->codes = TAKE(&fit->model.arena, uint32_t, fit->rows);
        TRY(moose__arena_status(&fit->model.arena));
    }
    for (size_t i = 0; i < fit->rows; i++) {
        TRANSFER_INTEGER(archive, fit->codes[i], fit->model.grouping->labels.count);
    }
    return MOOSE_OK;
}
