#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TEMPORARY_NAMES = 1000,
    MAX_LINKS = 40 /* as many as Linux follows */
};

static moose_status fail_on(const char *action, const char *path)
{
    return FAIL(MOOSE_ERROR_FILE, "cannot %s %.200s: %s", action, path, strerror(errno));
}

static moose_status refuse_special(const char *path)
{
    return FAIL(MOOSE_ERROR_FILE, "%.200s is not a regular file", path);
}

/* With its last slash, so 0 for a bare name. */
static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Keeps `kept` bytes of a path, and puts `rest` after them. */
static bool extend(char path[PATH_MAX], size_t kept, const char *rest)
{
    const size_t size = strlen(rest) + 1;
    if (kept + size > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path + kept, rest, size);
    return true;
}

/* Not by realpath, which fails if the last link dangles. */
static bool follow_links(const char *path, bool exists, char target[PATH_MAX])
{
    char link[PATH_MAX + 1];
    bool fits = extend(target, 0, path);
    for (int links = 0; fits && links <= MAX_LINKS; links++) {
        const ssize_t length = readlink(target, link, PATH_MAX);
        if (length < 0) {
            return errno == EINVAL || (errno == ENOENT && !exists);
        }
        link[length] = '\0';
        fits = extend(target, link[0] == '/' ? 0 : folder_length(target), link);
    }
    errno = fits ? ELOOP : ENAMETOOLONG;
    return false;
}

/* Beside the target, since a rename is atomic only within a file system, but not named after it,
 * since its name may be as long as any can be. Not by mkstemp, which ignores the umask. */
static int create_beside(const char *target, mode_t mode, char temporary[PATH_MAX])
{
    const size_t kept = folder_length(target);
    memcpy(temporary, target, kept);
    int file = -1;
    errno = EEXIST;
    for (int attempt = 0; file < 0 && errno == EEXIST && attempt < TEMPORARY_NAMES; attempt++) {
        char name[64];
        (void)snprintf(name, sizeof name, ".moose-%ld-%d.tmp", (long)getpid(), attempt);
        if (extend(temporary, kept, name)) {
            file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        }
    }
    return file;
}

/* Each as far as the system allows. The owner is last, since the others need the file to be ours.
 */
static void copy_access(int file, const struct stat *old)
{
    (void)!fchown(file, (uid_t)-1, old->st_gid);
    (void)fchmod(file, old->st_mode & 0777);
    (void)!fchown(file, old->st_uid, (gid_t)-1);
}

static bool write_to_disk(int file, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(file, bytes + done, size - done);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return fsync(file) == 0;
}

/* Makes a rename outlast a crash. Spoils `target`. It is no error that a folder may not be read,
 * or that its file system does not sync folders. */
static moose_status sync_folder(char *target, const char *path)
{
    const size_t length = folder_length(target);
    target[length] = '\0';
    const int folder = open(length ? target : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return errno == EACCES ? MOOSE_OK : fail_on("sync the folder of", path);
    }
    const bool synced = fsync(folder) == 0 || errno == EINVAL || errno == ENOTSUP;
    const moose_status status = synced ? MOOSE_OK : fail_on("sync the folder of", path);
    (void)close(folder);
    return status;
}

static moose_status replace_file(const char *path, const void *bytes, size_t size)
{
    char target[PATH_MAX];
    char temporary[PATH_MAX];
    /* The system follows the links first, so that those it forbids are refused. */
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        return refuse_special(path);
    }
    if ((!exists && errno != ENOENT) || !follow_links(path, exists, target)) {
        return fail_on("write", path);
    }
    const int file = create_beside(target, exists ? 0600 : 0666, temporary);
    if (file < 0) {
        return fail_on("write", path);
    }
    if (exists) {
        copy_access(file, &old);
    }
    const bool written = write_to_disk(file, bytes, size);
    moose_status status = written ? MOOSE_OK : fail_on("write", path);
    if (close(file) != 0 || (written && rename(temporary, target) != 0)) {
        status = fail_on("write", path);
    }
    if (status != MOOSE_OK) {
        (void)unlink(temporary);
        return status;
    }
    return sync_folder(target, path);
}

moose_status moose__save_file(const struct format *format, const void *handle, const char *path)
{
    REQUIRE(path);
    SCRATCH(scratch);
    void *bytes = NULL;
    size_t size = 0;
    TRY(moose__save_to_arena(format, handle, scratch, &bytes, &size));
    return replace_file(path, bytes, size);
}

static moose_status load_open_file(const struct format *format, FILE *file, const char *path,
                                   void *output)
{
    SCRATCH(arena);
    struct stat facts;
    if (fstat(fileno(file), &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return refuse_special(path);
    }
    const size_t size = (size_t)facts.st_size;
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
    /* Before it is opened, since opening a FIFO waits for a writer. */
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        return refuse_special(path);
    }
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return fail_on("read", path);
    }
    const moose_status status = load_open_file(format, file, path, output);
    (void)fclose(file);
    return status;
}
