/* The saved fields of a stream's learner (docs/format.md). */
#include "assessment/adaptive/steps.h"

#include "assessment/saving.h"

static void transfer_sums(struct archive *archive, const struct learner *learner)
{
    const struct feature_layout *layout = &learner->adaptive->layout;
    const struct bias_sums bias = bias_sums(layout, learner->sums);
    struct trend_sums *trend = (struct trend_sums *)learner->sums;
    struct level_sums *level = (struct level_sums *)learner->sums;
    if (learner->step == STEP_SURVEY) {
        for (size_t slice = 0; slice < survey_slices(learner->predictors); slice++) {
            const struct moments moments = survey_slice(learner->predictors, slice, learner->sums);
            moose__transfer_doubles(archive, moments.frame.centre, moments.layout.cols);
            moose__transfer_doubles(archive, moments.frame.scale, moments.layout.cols);
            moose__transfer_triangle(archive, &moments.gram);
        }
    } else if (learner->step == STEP_BIAS) {
        moose__transfer_doubles(archive, bias.extents, 2 * layout->picked);
        moose__transfer_doubles(archive, bias.totals, 2);
        moose__transfer_doubles(archive, bias.cross, layout->bends);
        moose__transfer_triangle(archive, &bias.gram);
        moose__transfer_triangle(archive, &bias.noise_grams[0]);
        moose__transfer_triangle(archive, &bias.noise_grams[1]);
    } else if (learner->step == STEP_LEVEL) {
        TRANSFER(archive, &level->variances, &level->absolute);
        moose__transfer_doubles(archive, level->shape, SHAPE_KNOTS);
        moose__transfer_doubles(archive, level->quiet.rows, QUIET_KNOTS);
        moose__transfer_doubles(archive, level->quiet.variances, QUIET_KNOTS);
    } else {
        TRANSFER(archive, &trend->squares);
        moose__transfer_doubles(archive, trend->cross[0], layout->linear);
        moose__transfer_doubles(archive, trend->cross[1], layout->curves);
    }
}

moose_status moose__transfer_learner(struct archive *archive, size_t predictors,
                                     struct arena *owner, struct learner **learner)
{
    if (!moose__optional_section(archive, "LEARNING", *learner != NULL)) {
        return MOOSE_OK;
    }
    TRY(*learner == NULL ? moose__learner_new(predictors, owner, learner) : MOOSE_OK);
    struct learner *own = *learner;
    TRANSFER_INTEGER(archive, own->step, STEP_LEVEL);
    TRANSFER(archive, &own->inflation);
    moose__transfer_triangle(archive, &own->grams[0]);
    moose__transfer_triangle(archive, &own->grams[1]);
    if (is_reading(archive)) {
        moose__clear_learning_sums(own, own->sums);
    }
    transfer_sums(archive, own);
    struct adaptive *known = is_reading(archive) ? NULL : own->adaptive;
    TRY(moose__transfer_adaptive(archive, predictors, &own->arena, &known));
    archive->invalid |= known == NULL;
    if (is_reading(archive) && known != NULL) {
        own->adaptive = known;
    }
    return MOOSE_OK;
}
