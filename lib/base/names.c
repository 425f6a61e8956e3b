#include "base/names.h"

#include <string.h>

moose_status moose__copy_text(const char *text, struct arena *arena, const char **copy)
{
    const size_t bytes = strlen(text) + 1;
    char *room = TAKE_UNSET(arena, char, bytes);
    TRY(moose__arena_status(arena));
    *copy = memcpy(room, text, bytes);
    return MOOSE_OK;
}

moose_status moose__copy_names(const char *const *names, size_t count, struct arena *arena,
                               const char ***copy)
{
    *copy = TAKE(arena, const char *, count + 1);
    for (size_t j = 0; j < count; j++) {
        if (names[j] == NULL) {
            return FAIL(MOOSE_ERROR_ARGUMENT, "names[%zu] is NULL", j);
        }
        TRY(moose__arena_status(arena));
        TRY(moose__copy_text(names[j], arena, &(*copy)[j]));
    }
    return moose__arena_status(arena);
}

moose_status moose__take_names(const moose_options *options, size_t predictors, struct arena *arena,
                               const char ***names)
{
    if (options->names == NULL) {
        return MOOSE_OK;
    }
    if (options->name_count != predictors) {
        return FAIL(MOOSE_ERROR_SHAPE, "the options hold %zu names but x has %zu columns",
                    options->name_count, predictors);
    }
    return moose__copy_names(options->names, predictors, arena, names);
}

moose_status moose__transfer_texts(struct archive *archive, const char *tag, const char ***names,
                                   size_t count, struct arena *arena)
{
    if (!moose__optional_section(archive, tag, *names != NULL)) {
        return MOOSE_OK;
    }
    if (is_reading(archive)) {
        *names = TAKE(arena, const char *, count + 1);
        TRY(moose__arena_status(arena));
    }
    for (size_t j = 0; j < count; j++) {
        TRY(moose__transfer_text(archive, &(*names)[j], arena));
    }
    return MOOSE_OK;
}
