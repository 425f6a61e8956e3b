/* All that differs between systems. posix.c and windows.c each provide it, and are empty on the
 * other system. Paths are UTF-8 on Windows. */
#ifndef MOOSE_BASE_SYSTEM_H
#define MOOSE_BASE_SYSTEM_H

#include "base/error.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Asks for huge pages, where the system gives them to any program. */
void moose__prefer_huge_pages(void *start, size_t bytes);

/* Those of the affinity mask, capped by a cgroup's quota. At least 1. */
size_t moose__available_cpus(void);

/* The most bytes that this process could ever hold: the machine's memory and swap, capped by a
 * cgroup and by the limit on its address space. */
uint64_t moose__memory_limit(void);

struct thread {
    void *(*main)(void *argument);
    void *argument;
    pthread_t id;
    uint32_t sse_mode; /* the caller's, for Windows, where a thread does not inherit them */
    uint16_t x87_mode;
};

/* Runs `main` in the caller's floating-point mode, and leaves signals to the host's threads. */
bool moose__start_thread(struct thread *thread);
/* Joins it if it has ended. Where the system cannot tell, this waits until it has. */
bool moose__try_join(const struct thread *thread);

/* Opens a regular file to read. A size beyond SIZE_MAX is given as that. */
moose_status moose__open_file(const char *path, FILE **file, size_t *size);

/* Replaces the file atomically and durably, through any symbolic links. Keeps its permissions, and
 * on POSIX its owner and group where the system allows. */
moose_status moose__replace_file(const char *path, const void *bytes, size_t size);

/* What every system's files share. */

enum {
    TEMPORARY_NAMES = 1000,
    TEMPORARY_NAME_BYTES = 64
};

static inline moose_status fail_because(const char *action, const char *path, const char *cause)
{
    return FAIL(MOOSE_ERROR_FILE, "cannot %s %.200s: %s", action, path, cause);
}

static inline moose_status fail_on(const char *action, const char *path)
{
    return fail_because(action, path, strerror(errno));
}

static inline moose_status refuse_special(const char *path)
{
    return FAIL(MOOSE_ERROR_FILE, "%.200s is not a regular file", path);
}

static inline void name_temporary(unsigned long process, int attempt,
                                  char name[TEMPORARY_NAME_BYTES])
{
    (void)snprintf(name, TEMPORARY_NAME_BYTES, ".moose-%lu-%d.tmp", process, attempt);
}

#endif
