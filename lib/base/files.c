#include "base/files.h"

#include "base/system.h"

moose_status moose__save_file(const struct format *format, const void *handle, const char *path)
{
    REQUIRE(path);
    SCRATCH(scratch);
    void *bytes = NULL;
    size_t size = 0;
    TRY(moose__save_to_arena(format, handle, scratch, &bytes, &size));
    return moose__replace_file(path, bytes, size);
}

static moose_status load_open_file(const struct format *format, FILE *file, size_t size,
                                   const char *path, void *output)
{
    SCRATCH(arena);
    char header[ARCHIVE_HEADER_BYTES] = {0};
    if (fread(header, 1, sizeof header, file) < sizeof header && ferror(file)) {
        return fail_on("read", path);
    }
    TRY(moose__check_header(format->kind, header, size));
    char *bytes = TAKE_UNSET(arena, char, size);
    TRY(moose__arena_status(arena));
    rewind(file);
    const size_t got = fread(bytes, 1, size, file);
    return ferror(file) ? fail_on("read", path) : moose__load(format, bytes, got, output);
}

moose_status moose__load_file(const struct format *format, const char *path, void *output)
{
    REQUIRE(path);
    FILE *file = NULL;
    size_t size = 0;
    TRY(moose__open_file(path, &file, &size));
    const moose_status status = load_open_file(format, file, size, path, output);
    (void)fclose(file);
    return status;
}
