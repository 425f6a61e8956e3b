/* system.h for POSIX, and what Linux adds to it. */

/* NOLINTBEGIN(bugprone-reserved-identifier): else a 32-bit stat fails on large or late files */
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif
#ifndef _TIME_BITS
#define _TIME_BITS 64
#endif
/* NOLINTEND(bugprone-reserved-identifier) */

#include "base/system.h"

#ifndef _WIN32

#include "base/cgroups.h"
#include "base/sizes.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/sysinfo.h>
#endif

enum {
    MAX_LINKS = 40 /* as many as Linux follows */
};

void moose__prefer_huge_pages(void *start, size_t bytes)
{
    (void)start, (void)bytes;
#ifdef MADV_HUGEPAGE
    (void)madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

size_t moose__available_cpus(void)
{
    long count = 0;
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        count = CPU_COUNT(&allowed);
    }
#endif
    if (count < 1) {
        count = sysconf(_SC_NPROCESSORS_ONLN);
    }
    return count > 1 ? min_size((size_t)count, moose__cpu_quota()) : 1;
}

uint64_t moose__memory_limit(void)
{
    uint64_t limit = SIZE_MAX;
#ifdef __linux__
    struct sysinfo machine;
    if (sysinfo(&machine) == 0) {
        const uint64_t own = (uint64_t)machine.totalram * machine.mem_unit;
        const uint64_t allowed = moose__memory_quota();
        const uint64_t all =
            (own < allowed ? own : allowed) + (uint64_t)machine.totalswap * machine.mem_unit;
        limit = all < limit ? all : limit;
    }
#endif
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur < limit) {
        limit = addresses.rlim_cur;
    }
    return limit;
}

/* The signals that a thread raises itself stay open: if one of these is blocked, the process dies
 * without the host's handler. */
bool moose__start_thread(struct thread *thread)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const bool started = pthread_create(&thread->id, NULL, thread->main, thread->argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool moose__try_join(const struct thread *thread)
{
#ifdef __linux__
    return pthread_tryjoin_np(thread->id, NULL) == 0;
#else
    return pthread_join(thread->id, NULL) == 0;
#endif
}

moose_status moose__open_file(const char *path, FILE **file, size_t *size)
{
    /* Before it is opened too, since opening a FIFO waits for a writer. */
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        return refuse_special(path);
    }
    *file = fopen(path, "rbe");
    if (*file == NULL) {
        return fail_on("read", path);
    }
    if (fstat(fileno(*file), &facts) != 0 || !S_ISREG(facts.st_mode)) {
        (void)fclose(*file);
        return refuse_special(path);
    }
    *size = saturating_size((uint64_t)facts.st_size);
    return MOOSE_OK;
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
        char name[TEMPORARY_NAME_BYTES];
        name_temporary((unsigned long)getpid(), attempt, name);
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

moose_status moose__replace_file(const char *path, const void *bytes, size_t size)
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

#endif
