/* The limits that Linux's control groups put on this process's use of the CPUs and of memory. */
#ifndef MOOSE_BASE_CGROUPS_H
#define MOOSE_BASE_CGROUPS_H

#include <stddef.h>

/* The tightest CPU quota of this process's cgroups and their ancestors, in CPUs and rounded up, or
 * SIZE_MAX if there is none. The answer may be a second old. */
size_t moose__cpu_quota(void);

/* The same for memory, in bytes, as it is now. */
size_t moose__memory_quota(void);

/* For tests: reads the system's files under this folder, which is borrowed. "" restores them. */
void moose__force_system_root(const char *folder);

#endif
