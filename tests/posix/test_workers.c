/* How many threads start, and which signals they take. */
#include "base/blocks.h"
#include "base/cgroups.h"
#include "base/system.h"
#include "support/check.h"

#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t threads_started;
static sigset_t inherited_mask;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument)
{
    threads_started++;
    pthread_sigmask(SIG_BLOCK, NULL, &inherited_mask);
    return __real_pthread_create(thread, attributes, start, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static moose_status idle(void *context, const struct block *block)
{
    (void)context, (void)block;
    return MOOSE_OK;
}

static size_t threads_used(size_t setting)
{
    threads_started = 0;
    const struct task task = {.count = 1000, .block_size = 1, .nanoseconds = 1e4, .work = idle};
    assert_ok(moose__run(moose__job(&(moose_options){.threads = setting}), &task));
    return 1 + threads_started;
}

TEST(workers_block_the_hosts_signals_but_not_their_own_faults)
{
    assert_int_equal(threads_used(2), 2);
    assert_true(sigismember(&inherited_mask, SIGINT) && sigismember(&inherited_mask, SIGALRM));
    assert_false(sigismember(&inherited_mask, SIGSEGV) || sigismember(&inherited_mask, SIGBUS) ||
                 sigismember(&inherited_mask, SIGFPE) || sigismember(&inherited_mask, SIGILL));
    sigset_t callers;
    pthread_sigmask(SIG_BLOCK, NULL, &callers);
    assert_false(sigismember(&callers, SIGINT));
}

static char system_root[32];

static int make_system(void **state __attribute__((unused)))
{
    (void)snprintf(system_root, sizeof system_root, "/tmp/moose-system-XXXXXX");
    moose__force_system_root(system_root);
    return mkdtemp(system_root) == NULL;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static int remove_system(void **state __attribute__((unused)))
{
    moose__force_system_root("");
    return nftw(system_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Writes a file of the imitated system, and makes the library read them all again. */
static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%s", system_root, name);
    for (char *slash = path + strlen(system_root); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_true(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
    moose__force_system_root(system_root);
}

static const char VERSION_2[] = "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                "30 21 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";

TEST(the_tightest_quota_of_nested_groups_holds_rounded_up)
{
    put("/proc/self/mountinfo", VERSION_2);
    put("/proc/self/cgroup", "0::/pods/a:b/job\n");
    put("/cg/pods/a:b/job/cpu.max", "max 100000\n");
    put("/cg/pods/other/cpu.max", "100000 100000\n");
    put("/cpu.max", "100000 100000\n");
    assert_int_equal(moose__cpu_quota(), SIZE_MAX);
    put("/cg/cpu.max", "800000 100000\n");
    assert_int_equal(moose__cpu_quota(), 8);
    put("/cg/pods/cpu.max", "125000 50000\n");
    put("/cg/pods/a:b/job/cpu.max", "400000 100000\n");
    assert_int_equal(moose__cpu_quota(), 3);
    put("/cg/pods/a:b/job/cpu.max", "1000 100000\n");
    assert_int_equal(moose__cpu_quota(), 1);
}

TEST(version_1_is_read_from_the_part_of_the_cpu_hierarchy_that_is_mounted)
{
    put("/proc/self/mountinfo",
        "31 21 0:27 / /set rw - cgroup cgroup rw,cpuset\n"
        "32 21 0:28 /box /set rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 21 0:28 /box\\134x2d1 /c\\040g rw - cgroup none rw,cpuacct,cpu\n"
        "34 21 0:29 / /unified rw - cgroup2 cgroup2 rw\n");
    put("/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/box\\x2d1/job\n1:name=systemd:/\n0::/\n");
    put("/set/cpu.cfs_quota_us", "100000\n");
    put("/set/cpu.cfs_period_us", "100000\n");
    put("/c g/job/cpu.cfs_quota_us", "-1\n");
    put("/c g/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(moose__cpu_quota(), SIZE_MAX);
    put("/c g/cpu.cfs_quota_us", "250000\n");
    put("/c g/cpu.cfs_period_us", "50000\n");
    assert_int_equal(moose__cpu_quota(), 5);
    put("/c g/job/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(moose__cpu_quota(), 2);
}

TEST(a_cgroups_memory_limit_refuses_a_fit_that_exceeds_it)
{
    put("/proc/self/mountinfo", VERSION_2);
    put("/proc/self/cgroup", "0::/pods/job\n");
    put("/cg/pods/job/memory.max", "max\n");
    assert_int_equal(moose__memory_quota(), SIZE_MAX);
    put("/cg/pods/memory.max", "50000000\n");
    assert_int_equal(moose__memory_quota(), 50000000);
    if (moose__memory_limit() < 1000000000) { /* swap adds to it */
        moose_stream *stream = NULL;
        assert_fails(moose_stream_new(5000, NULL, &stream), MOOSE_ERROR_MEMORY, "at least 1 GB");
    }
}

TEST(missing_or_malformed_files_set_no_quota)
{
    assert_int_equal(moose__cpu_quota(), SIZE_MAX);
    put("/proc/self/cgroup", "\n0\n0:\n0::/\n");
    put("/proc/self/mountinfo", " - cgroup2 \n - cgroup \n1 2 3 /\\1 - cgroup2 x");
    assert_int_equal(moose__cpu_quota(), SIZE_MAX);
    put("/proc/self/mountinfo", VERSION_2);
    const char *const limits[] = {"", "100000", "100000 0", "0 100000", "-5 -5", "x y"};
    for (size_t i = 0; i < COUNT(limits); i++) {
        put("/cg/cpu.max", limits[i]);
        assert_int_equal(moose__cpu_quota(), SIZE_MAX);
    }
    put("/cg/cpu.max", "100000 100000\n");
    put("/proc/self/cgroup", "0::/../outside\n");
    assert_int_equal(moose__cpu_quota(), SIZE_MAX);
}

TEST(a_quota_caps_the_automatic_thread_count_only)
{
    unsetenv("OMP_NUM_THREADS");
    assert_true(threads_used(0) > 1 || moose__available_cpus() == 1);
    put("/proc/self/mountinfo", VERSION_2);
    put("/proc/self/cgroup", "0::/\n");
    put("/cg/cpu.max", "100000 100000\n");
    assert_int_equal(threads_used(0), 1);
    assert_int_equal(threads_used(3), 3);
}

#define ON_A_SYSTEM(test) cmocka_unit_test_setup_teardown(test, make_system, remove_system)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_block_the_hosts_signals_but_not_their_own_faults),
        ON_A_SYSTEM(the_tightest_quota_of_nested_groups_holds_rounded_up),
        ON_A_SYSTEM(version_1_is_read_from_the_part_of_the_cpu_hierarchy_that_is_mounted),
        ON_A_SYSTEM(a_cgroups_memory_limit_refuses_a_fit_that_exceeds_it),
        ON_A_SYSTEM(missing_or_malformed_files_set_no_quota),
        ON_A_SYSTEM(a_quota_caps_the_automatic_thread_count_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
