/* On Linux, /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo
 * says where that hierarchy's folders are. Elsewhere neither file opens, and there is no quota. */
#include "base/cgroups.h"

#include "base/sizes.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *system_root = "";

/* Reading the files takes as long as a small fit, yet a running container can be resized. */
static atomic_size_t known_quota; /* 0 until it is read */
static atomic_uint known_at;      /* in seconds, which may wrap */

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s%s/%s", system_root, folder, name);
    return length < PATH_MAX ? fopen(path, "re") : NULL;
}

/* Reads up to two numbers that start a file. Anything else, such as "max", counts as 0. */
static void read_numbers(const char *folder, const char *name, long long *first, long long *second)
{
    char text[64];
    FILE *file = open_in(folder, name);
    if (file == NULL) {
        return;
    }
    if (fgets(text, sizeof text, file) != NULL) {
        char *rest = NULL;
        *first = strtoll(text, &rest, 10);
        if (second != NULL) {
            *second = strtoll(rest, NULL, 10);
        }
    }
    (void)fclose(file);
}

static size_t cpus_in(const char *folder, bool version_2)
{
    long long quota = 0;
    long long period = 0;
    if (version_2) {
        read_numbers(folder, "cpu.max", &quota, &period);
    } else {
        read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && period > 0 ? (size_t)((quota - 1) / period + 1) : SIZE_MAX;
}

static size_t bytes_in(const char *folder, bool version_2)
{
    long long bytes = 0;
    read_numbers(folder, version_2 ? "memory.max" : "memory.limit_in_bytes", &bytes, NULL);
    return bytes > 0 && (unsigned long long)bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX;
}

struct controller {
    const char *name;
    size_t (*quota_in)(const char *folder, bool version_2);
};

/* As strsep, which is not standard C. */
static char *take_until(char **rest, const char *separators)
{
    char *taken = *rest;
    if (taken != NULL) {
        char *end = taken + strcspn(taken, separators);
        *rest = *end != '\0' ? end + 1 : NULL;
        *end = '\0';
    }
    return taken;
}

static bool lists(char *names, const struct controller *controller)
{
    while (names != NULL) {
        if (strcmp(take_until(&names, ",\n"), controller->name) == 0) {
            return true;
        }
    }
    return false;
}

/* Takes the next field of mountinfo, which writes a space or a backslash as \ooo. */
static char *next_field(char **rest)
{
    char *field = *rest ? take_until(rest, " ") : "";
    for (char *c = strchr(field, '\\'); c != NULL; c = strchr(c + 1, '\\')) {
        if (strspn(c + 1, "01234567") >= 3) {
            *c = (char)((c[1] - '0') * 64 + (c[2] - '0') * 8 + (c[3] - '0'));
            memmove(c + 1, c + 4, strlen(c + 4) + 1);
        }
    }
    return field;
}

/* A line is "id parent device top-group mount-point ... - type source options". */
static size_t quota_under_mount(const struct controller *controller, char *line, const char *group,
                                bool version_2)
{
    const char *type = version_2 ? " - cgroup2 " : " - cgroup ";
    if (strstr(line, type) == NULL || !(version_2 || lists(strrchr(line, ' ') + 1, controller))) {
        return SIZE_MAX;
    }
    for (int skipped = 0; skipped < 3; skipped++) {
        next_field(&line);
    }
    const char *top = next_field(&line);
    const char *mount = next_field(&line);
    const size_t shared = strcmp(top, "/") == 0 ? 0 : strlen(top);
    char folder[PATH_MAX];
    /* A container may see only a part of the hierarchy, which need not hold its group. */
    if (strncmp(group, top, shared) != 0 || (group[shared] != '/' && group[shared] != '\0') ||
        strncmp(group + shared, "/..", 3) == 0 ||
        snprintf(folder, sizeof folder, "%s%s", mount, group + shared) >= PATH_MAX) {
        return SIZE_MAX;
    }
    size_t least = controller->quota_in(folder, version_2);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/')) != NULL;) {
        *slash = '\0';
        least = min_size(least, controller->quota_in(folder, version_2));
    }
    return least;
}

static size_t quota_of_group(const struct controller *controller, const char *group, bool version_2)
{
    size_t least = SIZE_MAX;
    FILE *mounts = open_in("/proc/self", "mountinfo");
    if (mounts != NULL) {
        for (char line[PATH_MAX]; fgets(line, sizeof line, mounts) != NULL;) {
            least = min_size(least, quota_under_mount(controller, line, group, version_2));
        }
        (void)fclose(mounts);
    }
    return least;
}

/* A line is "id:controllers:group", without controllers in version 2. */
static size_t read_quota(const struct controller *controller)
{
    size_t least = SIZE_MAX;
    FILE *groups = open_in("/proc/self", "cgroup");
    if (groups == NULL) {
        return least;
    }
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups) != NULL;) {
        char *rest = line;
        take_until(&rest, ":");
        char *controllers = take_until(&rest, ":");
        const bool version_2 = rest != NULL && *controllers == '\0';
        if (rest != NULL && (version_2 || lists(controllers, controller))) {
            least = min_size(least, quota_of_group(controller, take_until(&rest, "\n"), version_2));
        }
    }
    (void)fclose(groups);
    return least;
}

size_t moose__cpu_quota(void)
{
    const unsigned now = (unsigned)time(NULL);
    if (known_quota == 0 || known_at != now) {
        known_quota = read_quota(&(struct controller){"cpu", cpus_in});
        known_at = now;
    }
    return known_quota;
}

size_t moose__memory_quota(void)
{
    return read_quota(&(struct controller){"memory", bytes_in});
}

void moose__force_system_root(const char *folder)
{
    system_root = folder;
    known_quota = 0;
}
