/* Saving to and loading from the file system. Each test runs in an empty folder of its own. */
#include "support/shorthand.h"

#include <errno.h>
#include <ftw.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static moose_fit *fit;
static char scratch[PATH_MAX];

static struct {
    ino_t inode;
    bool saw_file;
    int error; /* to fail with */
} folder_sync;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __real_fsync(int file);
int __wrap_fsync(int file);

int __wrap_fsync(int file)
{
    struct stat facts;
    if (fstat(file, &facts) == 0 && S_ISDIR(facts.st_mode)) {
        folder_sync.inode = facts.st_ino;
        folder_sync.saw_file = faccessat(file, "model", F_OK, 0) == 0;
        errno = folder_sync.error;
        return errno ? -1 : 0;
    }
    return __real_fsync(file);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int enter_scratch(void **state __attribute__((unused)))
{
    fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    memset(&folder_sync, 0, sizeof folder_sync);
    (void)snprintf(scratch, sizeof scratch, "/tmp/moose-files-XXXXXX");
    return mkdtemp(scratch) == NULL || chdir(scratch) != 0;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return strstr(path, ".tmp") != NULL || remove(path) != 0;
}

/* Fails if a temporary file was left. */
static int leave_scratch(void **state __attribute__((unused)))
{
    moose_fit_free(fit);
    return chdir("/") != 0 || nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0;
}

static moose_status save(const char *path)
{
    return moose_model_save_file(moose_fit_model(fit), path);
}

static struct stat facts_of(const char *path)
{
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts;
}

static void assert_holds_the_model(const char *path)
{
    moose_model *model = NULL;
    assert_true(S_ISREG(facts_of(path).st_mode));
    assert_ok(moose_model_load_file(path, &model));
    assert_values(moose_model_coefficients(model), 1e-14, 1.4, 0.8);
    moose_model_free(model);
}

static void assert_access(const char *path, uid_t owner, gid_t group, mode_t mode)
{
    const struct stat facts = facts_of(path);
    assert_int_equal(facts.st_uid, owner);
    assert_int_equal(facts.st_gid, group);
    assert_int_equal(facts.st_mode & 0777, mode);
}

TEST(saving_replaces_a_file_whole_or_not_at_all)
{
    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(1, NULL, &stream));
    assert_ok(moose_stream_save_file(stream, "file"));
    assert_true(chmod("file", 0640) == 0 && symlink("file", "link") == 0);
    assert_ok(save("link"));
    assert_int_equal(facts_of("file").st_mode & 0777, 0640);

    /* A limit on the size of files stands in for a full disk. */
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50, limit.rlim_max});
    const moose_status status = moose_stream_save_file(stream, "file");
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_fails(status, MOOSE_ERROR_FILE, "cannot write");
    assert_holds_the_model("file");

    assert_fails(save("."), MOOSE_ERROR_FILE, "not a regular file");
    assert_fails(save("absent/file"), MOOSE_ERROR_FILE, "No such file");
    moose_stream_free(stream);
}

TEST(saving_keeps_the_owner_and_the_group_where_it_may)
{
    const uid_t owner = 4001;
    const uid_t colleague = 4002;
    const gid_t team = 4003;
    assert_ok(save("model"));
    if (chown("model", owner, team) != 0) {
        skip(); /* only root can set this up */
    }
    assert_int_equal(chmod("model", 0660), 0);
    assert_ok(save("model"));
    assert_access("model", owner, team, 0660);

    /* Another member of the group cannot give the file away, nor read this folder to sync it. */
    assert_int_equal(chmod(".", 0733), 0);
    const uid_t self = geteuid();
    assert_true(setgroups(1, &team) == 0 && seteuid(colleague) == 0);
    const moose_status status = save("model");
    assert_int_equal(seteuid(self), 0);
    assert_ok(status);
    assert_access("model", colleague, team, 0660);
}

TEST(a_new_file_follows_the_umask)
{
    const mode_t before = umask(027);
    assert_ok(save("model"));
    umask(before);
    assert_int_equal(facts_of("model").st_mode & 0777, 0640);
}

TEST(saving_syncs_the_folder_that_got_the_file)
{
    assert_true(mkdir("folder", 0700) == 0 && symlink("folder/model", "link") == 0);
    assert_ok(save("link"));
    assert_true(folder_sync.inode == facts_of("folder").st_ino && folder_sync.saw_file);
    assert_ok(save("model"));
    assert_true(folder_sync.inode == facts_of(".").st_ino && folder_sync.saw_file);

    folder_sync.error = EINVAL;
    assert_ok(save("model"));
    folder_sync.error = EIO;
    assert_fails(save("model"), MOOSE_ERROR_FILE, "cannot sync the folder of model");
}

TEST(saving_follows_a_chain_of_links_that_dangles)
{
    char absolute[PATH_MAX + 32];
    (void)snprintf(absolute, sizeof absolute, "%s/alias/third", scratch);
    assert_true(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && symlink("a/b", "alias") == 0);
    assert_true(symlink("a/second", "first") == 0 && symlink(absolute, "a/second") == 0 &&
                symlink("../model", "a/b/third") == 0);
    for (int time = 0; time < 2; time++) {
        assert_ok(save("first"));
        assert_holds_the_model("a/model");
        assert_true(S_ISLNK(facts_of("first").st_mode) && S_ISLNK(facts_of("a/b/third").st_mode));
    }
}

TEST(a_link_that_leads_nowhere_is_refused_and_kept)
{
    assert_true(symlink("loop", "loop") == 0 && symlink("absent/model", "lost") == 0);
    assert_fails(save("loop"), MOOSE_ERROR_FILE, strerror(ELOOP));
    assert_fails(save("lost"), MOOSE_ERROR_FILE, strerror(ENOENT));
    assert_true(S_ISLNK(facts_of("loop").st_mode) && S_ISLNK(facts_of("lost").st_mode));
}

TEST(a_name_may_be_as_long_as_the_system_allows)
{
    char name[NAME_MAX + 2] = {0};
    for (size_t length = 250; length <= NAME_MAX; length++) {
        memset(name, 'n', length);
        assert_ok(save(name));
        assert_ok(save(name));
        assert_holds_the_model(name);
    }
    name[NAME_MAX] = 'n';
    assert_fails(save(name), MOOSE_ERROR_FILE, strerror(ENAMETOOLONG));
}

TEST(a_fifo_is_refused_without_waiting_for_its_other_end)
{
    moose_model *model = NULL;
    moose_stream *stream = NULL;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    alarm(60); /* ends a hang */
    assert_fails(moose_model_load_file("fifo", &model), MOOSE_ERROR_FILE, "not a regular file");
    assert_fails(moose_stream_load_file("fifo", &stream), MOOSE_ERROR_FILE, "not a regular file");
    assert_fails(save("fifo"), MOOSE_ERROR_FILE, "not a regular file");
    alarm(0);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(saving_replaces_a_file_whole_or_not_at_all),
        IN_SCRATCH(saving_keeps_the_owner_and_the_group_where_it_may),
        IN_SCRATCH(a_new_file_follows_the_umask),
        IN_SCRATCH(saving_syncs_the_folder_that_got_the_file),
        IN_SCRATCH(saving_follows_a_chain_of_links_that_dangles),
        IN_SCRATCH(a_link_that_leads_nowhere_is_refused_and_kept),
        IN_SCRATCH(a_name_may_be_as_long_as_the_system_allows),
        IN_SCRATCH(a_fifo_is_refused_without_waiting_for_its_other_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
