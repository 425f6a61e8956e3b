/* What the operating system says about the CPUs that this process may use. */
#ifndef MOOSE_BASE_CPUS_H
#define MOOSE_BASE_CPUS_H

#include <stddef.h>

/* Those of the affinity mask, capped by the quota. At least 1. */
size_t moose__available_cpus(void);

/* The tightest CPU quota of this process's cgroups and their ancestors, in CPUs and rounded up, or
 * SIZE_MAX if there is none. The answer may be a second old. */
size_t moose__cpu_quota(void);

/* For tests: reads the system's files under this folder, which is borrowed. "" restores them. */
void moose__force_system_root(const char *folder);

#endif
