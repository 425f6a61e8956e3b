/* An encoding's saved section (docs/format.md), and the copies that options and models keep. */
#include "tables/encoding.h"

#include <string.h>

enum {
    INPUT_WORDS = 5 /* at the least */
};

static moose_status transfer_levels(struct archive *archive, struct input *input,
                                    struct arena *arena)
{
    struct dictionary *levels = &input->levels;
    const size_t count = moose__transfer_count(archive, levels->count, 1);
    archive->invalid |= count > MAX_LEVELS;
    TRY(moose__expect_words(archive, 0));
    TRY(is_reading(archive) ? moose__take_dictionary(count, arena, levels) : MOOSE_OK);
    for (size_t l = 0; l < count; l++) {
        const char *text = levels->texts[l];
        TRY(moose__transfer_text(archive, &text, arena));
        archive->invalid |= is_reading(archive) && moose__add_text(levels, text) != l;
    }
    return moose__expect_words(archive, 0);
}

static moose_status transfer_classes(struct archive *archive, struct input *input,
                                     struct arena *arena)
{
    TRANSFER_INTEGER(archive, input->classes, input->levels.count + 1);
    TRANSFER_INTEGER(archive, input->common, input->classes);
    TRANSFER_INTEGER(archive, input->rare_class, input->classes - 1);
    TRANSFER_INTEGER(archive, input->has_reference, 1);
    TRANSFER(archive, &input->rare_share, &input->rare_levels);
    archive->invalid |= input->classes == 0 || !(input->rare_share >= 0 && input->rare_share <= 1);
    TRY(moose__expect_words(archive, input->classes + input->levels.count));
    if (is_reading(archive)) {
        input->shares = TAKE(arena, double, input->classes);
        input->class_of = TAKE(arena, uint32_t, input->levels.count + 1);
        TRY(moose__arena_status(arena));
    }
    moose__transfer_doubles(archive, input->shares, input->classes);
    for (size_t l = 0; l <= input->levels.count; l++) {
        TRANSFER_INTEGER(archive, input->class_of[l], CLASS_UNSEEN);
        archive->invalid |= input->class_of[l] >= input->common && input->class_of[l] < CLASS_RARE;
    }
    return MOOSE_OK;
}

static moose_status transfer_input(struct archive *archive, struct input *input,
                                   struct arena *arena)
{
    TRY(moose__transfer_text(archive, &input->column.name, arena));
    TRANSFER_INTEGER(archive, input->column.kind, MOOSE_KIND_PREDICTIONS);
    TRANSFER_INTEGER(archive, input->role, MOOSE_ROLE_EMPTY);
    TRANSFER(archive, &input->missing, &input->level_count);
    const bool coded = has_levels(input->column.kind);
    const bool pooled = input->role == MOOSE_ROLE_POOLED;
    archive->invalid |= input->column.kind == 0 || input->role == 0 || (pooled && !coded);
    TRY(moose__expect_words(archive, 0));
    if (!is_read(input)) {
        return MOOSE_OK;
    }
    if (coded) {
        TRY(transfer_levels(archive, input, arena));
        return pooled ? MOOSE_OK : transfer_classes(archive, input, arena);
    }
    TRANSFER(archive, &input->mean);
    TRANSFER_INTEGER(archive, input->varies, 1);
    TRANSFER_INTEGER(archive, input->has_indicator, 1);
    return MOOSE_OK;
}

static moose_status transfer_fields(struct archive *archive, moose_encoding *encoding)
{
    const size_t count = encoding->count;
    TRANSFER_INTEGER(archive, encoding->missing, MOOSE_MISSING_DROP);
    archive->invalid |= encoding->missing == 0;
    for (size_t c = 0; c < count; c++) {
        TRY(transfer_input(archive, &encoding->inputs[c], &encoding->arena));
    }
    TRY(moose__expect_words(archive, 0));
    TRY(is_reading(archive) ? moose__finish_encoding(encoding) : MOOSE_OK);
    for (size_t c = 0; c < count; c++) {
        const struct input *input = &encoding->inputs[c];
        archive->invalid |= input->role == MOOSE_ROLE_CONSTANT && input->width > 0;
    }
    return MOOSE_OK;
}

static moose_status write_encoding(struct archive *archive, void *handle)
{
    moose_encoding *encoding = handle;
    moose__transfer_count(archive, encoding->count, INPUT_WORDS);
    return transfer_fields(archive, encoding);
}

static moose_status read_encoding(struct archive *archive, struct arena *owner, void **handle)
{
    moose_encoding *made = NULL;
    TRY(moose__start_encoding(moose__transfer_count(archive, 0, INPUT_WORDS), owner, &made));
    *handle = made;
    return transfer_fields(archive, made);
}

moose_status moose__transfer_encoding(struct archive *archive, size_t predictors,
                                      struct arena *owner, moose_encoding **encoding)
{
    if (!moose__optional_section(archive, "TABLE", *encoding != NULL)) {
        return MOOSE_OK;
    }
    if (*encoding != NULL) {
        return write_encoding(archive, *encoding);
    }
    void *made = NULL;
    TRY(read_encoding(archive, owner, &made));
    *encoding = made;
    archive->invalid |= (*encoding)->predictors != predictors;
    return MOOSE_OK;
}

/* Only for copying, so it needs no kind of its own. */
static const struct format ENCODING = {ARCHIVE_MODEL, write_encoding, read_encoding};

moose_status moose__take_encoding(const moose_options *options, size_t predictors,
                                  struct arena *owner, moose_encoding **encoding)
{
    const moose_encoding *given = options->encoding;
    if (given == NULL) {
        return MOOSE_OK;
    }
    if (given->predictors != predictors) {
        return FAIL(MOOSE_ERROR_SHAPE, "the encoding makes %zu columns but x has %zu",
                    given->predictors, predictors);
    }
    if (given->pooled != NULL && !options->grouped) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "the encoding pools column '%.100s', so it needs a fit with groups",
                    given->pooled->column.name);
    }
    return moose__copy_saved(&ENCODING, given, owner, encoding);
}

moose_status moose_options_set_encoding(moose_options *options, const moose_encoding *encoding)
{
    REQUIRE(options);
    SCRATCH(scratch);
    moose_encoding *copy = NULL;
    TRY(encoding ? moose__copy_saved(&ENCODING, encoding, scratch, &copy) : MOOSE_OK);
    const struct input *pooled = copy ? copy->pooled : NULL;
    options->names = copy ? copy->names : NULL;
    options->name_count = moose_encoding_predictors(copy);
    options->group_names = pooled ? pooled->levels.texts : NULL;
    options->group_name_count = pooled ? pooled->levels.count + 1 : 0;
    if (options->encoding != NULL) {
        moose__adopt(scratch, moose__release(&options->arena, options->encoding));
    }
    options->encoding = copy ? moose__replace(&options->arena, NULL, scratch, copy) : NULL;
    return MOOSE_OK;
}
