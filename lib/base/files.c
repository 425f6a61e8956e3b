#include "base/files.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TEMPORARY_NAMES = 1000
};

static moose_status fail_on(const char *action, const char *path)
{
    return FAIL(MOOSE_ERROR_FILE, "cannot %s %.200s: %s", action, path, strerror(errno));
}

static moose_status refuse_special(const char *path)
{
    return FAIL(MOOSE_ERROR_FILE, "%.200s is not a regular file", path);
}

/* Beside the target, since a rename is atomic only within a file system. Not by mkstemp, whose
 * permissions ignore the umask. */
static FILE *create_beside(const char *target, char *name, size_t capacity)
{
    FILE *file = NULL;
    errno = EEXIST;
    for (int attempt = 0; file == NULL && errno == EEXIST && attempt < TEMPORARY_NAMES; attempt++) {
        (void)snprintf(name, capacity, "%s.%ld-%d.tmp", target, (long)getpid(), attempt);
        file = fopen(name, "wbxe");
    }
    return file;
}

static moose_status replace_file(const char *path, const void *bytes, size_t size)
{
    char resolved[PATH_MAX];
    char temporary[PATH_MAX + 64];
    const char *target = realpath(path, resolved) ? resolved : path;
    struct stat old;
    const bool exists = stat(target, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        return refuse_special(path);
    }
    FILE *file = create_beside(target, temporary, sizeof temporary);
    if (file == NULL) {
        return fail_on("write", path);
    }
    if (exists) {
        (void)fchmod(fileno(file), old.st_mode & 0777);
    }
    const bool written =
        fwrite(bytes, 1, size, file) == size && fflush(file) == 0 && fsync(fileno(file)) == 0;
    moose_status status = written ? MOOSE_OK : fail_on("write", path);
    if (fclose(file) != 0 || (written && rename(temporary, target) != 0)) {
        status = fail_on("write", path);
    }
    if (status != MOOSE_OK) {
        (void)unlink(temporary);
    }
    return status;
}

moose_status moose__save_file(enum archive_kind kind, transfer_function transfer,
                              const void *object, const char *path)
{
    REQUIRE(path);
    struct arena arena = {0};
    void *bytes = NULL;
    size_t size = 0;
    moose_status status = moose__save_to_arena(kind, transfer, object, &arena, &bytes, &size);
    if (status == MOOSE_OK) {
        status = replace_file(path, bytes, size);
    }
    moose__arena_free(&arena);
    return status;
}

static moose_status load_open_file(enum archive_kind kind, load_function load, FILE *file,
                                   const char *path, struct arena *arena, void *output)
{
    struct stat facts;
    if (fstat(fileno(file), &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return refuse_special(path);
    }
    const size_t size = (size_t)facts.st_size;
    char header[ARCHIVE_HEADER_BYTES] = {0};
    if (fread(header, 1, sizeof header, file) < sizeof header && ferror(file)) {
        return fail_on("read", path);
    }
    TRY(moose__check_header(kind, header, size));
    char *bytes = TAKE_UNSET(arena, char, size);
    TRY(moose__arena_status(arena));
    rewind(file);
    const size_t got = fread(bytes, 1, size, file);
    return ferror(file) ? fail_on("read", path) : load(bytes, got, output);
}

moose_status moose__load_file(enum archive_kind kind, load_function load, const char *path,
                              void *output)
{
    REQUIRE(path);
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return fail_on("read", path);
    }
    struct arena arena = {0};
    const moose_status status = load_open_file(kind, load, file, path, &arena, output);
    moose__arena_free(&arena);
    (void)fclose(file);
    return status;
}
