/* Saving to and loading from the file system. Each test runs in an empty folder of its own. */
#include "support/shorthand.h"

#include <stdio.h>
#include <wchar.h>
#include <windows.h>

static moose_fit *fit;
static bool disk_is_full;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names, for a pointer into a DLL */
extern __typeof__(&FlushFileBuffers) __real___imp_FlushFileBuffers;

static BOOL WINAPI flush(HANDLE file)
{
    SetLastError(ERROR_DISK_FULL);
    return !disk_is_full && __real___imp_FlushFileBuffers(file);
}

__typeof__(&FlushFileBuffers) __wrap___imp_FlushFileBuffers = flush;
/* NOLINTEND(bugprone-reserved-identifier) */

static char scratch[32];

static int enter_scratch(void **state __attribute__((unused)))
{
    static int folders;
    fit = fit_of(LINE_X, LINE_Y, NULL, NULL);
    (void)snprintf(scratch, sizeof scratch, "files-%lu-%d", GetCurrentProcessId(), folders++);
    return !CreateDirectoryA(scratch, NULL) || !SetCurrentDirectoryA(scratch);
}

/* Fails if any file but "model" was left, such as a temporary one. */
static int leave_scratch(void **state __attribute__((unused)))
{
    moose_fit_free(fit);
    DeleteFileA("model");
    return !SetCurrentDirectoryA("..") || !RemoveDirectoryA(scratch);
}

static moose_status save(const char *path)
{
    return moose_model_save_file(moose_fit_model(fit), path);
}

static moose_status save_a_stream(const char *path)
{
    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(1, NULL, &stream));
    const moose_status status = moose_stream_save_file(stream, path);
    moose_stream_free(stream);
    return status;
}

static void assert_holds_the_model(const char *path)
{
    moose_model *model = NULL;
    assert_ok(moose_model_load_file(path, &model));
    assert_values(moose_model_coefficients(model), 1e-14, 1.4, 0.8);
    moose_model_free(model);
}

TEST(saving_replaces_a_file_whole_or_not_at_all)
{
    assert_ok(save_a_stream("model"));
    assert_ok(save("model"));
    assert_holds_the_model("model");
    disk_is_full = true;
    const moose_status status = save_a_stream("model");
    disk_is_full = false;
    assert_fails(status, MOOSE_ERROR_FILE, "cannot write model");
    assert_holds_the_model("model");
}

TEST(a_file_that_another_program_holds_is_refused_and_kept)
{
    assert_ok(save("model"));
    HANDLE held = CreateFileA("model", GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    assert_fails(save_a_stream("model"), MOOSE_ERROR_FILE, "cannot write model");
    assert_true(CloseHandle(held));
    assert_holds_the_model("model");
}

TEST(paths_are_utf_8)
{
    assert_true(CreateDirectoryW(L"\u00e9lan", NULL));
    assert_ok(save_a_stream("\u00e9lan/\u9a7c\U0001FACE"));
    assert_ok(save("\u00e9lan\\\u9a7c\U0001FACE"));
    assert_holds_the_model("\u00e9lan/\u9a7c\U0001FACE");
    assert_true(DeleteFileW(L"\u00e9lan\\\u9a7c\U0001FACE") && RemoveDirectoryW(L"\u00e9lan"));
    assert_fails(save("\xe9lan"), MOOSE_ERROR_FILE, "not UTF-8");
}

TEST(a_path_may_be_longer_than_260_characters)
{
    char name[251] = {0};
    memset(name, 'n', sizeof name - 1);
    assert_ok(save(name));
    assert_ok(save(name));
    assert_holds_the_model(name);

    char folder[MAX_PATH];
    char whole[2 * MAX_PATH];
    wchar_t wide[2 * MAX_PATH];
    assert_true(GetCurrentDirectoryA(MAX_PATH, folder) + strlen(name) > MAX_PATH);
    (void)snprintf(whole, sizeof whole, "\\\\?\\%s\\%s", folder, name);
    assert_holds_the_model(whole);
    MultiByteToWideChar(CP_ACP, 0, whole, -1, wide, COUNT(wide));
    assert_true(DeleteFileW(wide));

    static char endless[40000];
    memset(endless, 'n', sizeof endless - 1);
    assert_fails(save(endless), MOOSE_ERROR_FILE, "too long");
}

TEST(folders_devices_and_absent_files_are_refused)
{
    moose_model *model = NULL;
    const char *const special[] = {".", "NUL"};
    for (size_t i = 0; i < COUNT(special); i++) {
        assert_fails(save(special[i]), MOOSE_ERROR_FILE, "not a regular file");
        assert_fails(moose_model_load_file(special[i], &model), MOOSE_ERROR_FILE, "not a regular");
    }
    assert_fails(save(""), MOOSE_ERROR_FILE, "No such file");
    assert_fails(save("absent/model"), MOOSE_ERROR_FILE, "No such file");
    assert_fails(moose_model_load_file("model", &model), MOOSE_ERROR_FILE, "No such file");
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(saving_replaces_a_file_whole_or_not_at_all),
        IN_SCRATCH(a_file_that_another_program_holds_is_refused_and_kept),
        IN_SCRATCH(paths_are_utf_8),
        IN_SCRATCH(a_path_may_be_longer_than_260_characters),
        IN_SCRATCH(folders_devices_and_absent_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
