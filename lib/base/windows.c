/* system.h for Windows, with the threads of mingw-w64. */
#undef fma /* see moose__fma */

#include "base/system.h"

#ifdef _WIN32

#include "base/arena.h"
#include "base/sizes.h"

#define WIN32_LEAN_AND_MEAN
#include <fcntl.h>
#include <io.h>
#include <math.h>
#include <wchar.h>
#include <windows.h>
#include <xmmintrin.h>

enum {
    LONGEST_PATH = 1 << 15,
    LONGEST_WRITE = 1 << 24, /* larger ones fail on some network shares */
    SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE
};

__attribute__((target("fma"))) static double processor_fma(double a, double b, double c)
{
    return __builtin_fma(a, b, c);
}

/* The build puts this in place of fma. That of mingw-w64 rounds more than once, which leaves a
 * twofold product 77 of its 106 bits. */
double moose__fma(double a, double b, double c);

double moose__fma(double a, double b, double c)
{
    return __builtin_cpu_supports("fma") ? processor_fma(a, b, c) : fma(a, b, c);
}

void moose__prefer_huge_pages(void *start, size_t bytes)
{
    (void)start, (void)bytes;
}

size_t moose__available_cpus(void)
{
    DWORD_PTR allowed = 0;
    DWORD_PTR all = 0;
    /* The mask is empty for a process that spans groups of processors. */
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed != 0) {
        return (size_t)__builtin_popcountll(allowed);
    }
    return max_size(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

uint64_t moose__memory_limit(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPageFile : SIZE_MAX;
}

/* The fesetenv of mingw-w64 does not carry the mode over. Its log and exp run on the x87. */
static void *run_in_inherited_mode(void *argument)
{
    const struct thread *thread = argument;
    _mm_setcsr(thread->sse_mode);
    __asm__ volatile("fldcw %0" : : "m"(thread->x87_mode));
    return thread->main(thread->argument);
}

bool moose__start_thread(struct thread *thread)
{
    thread->sse_mode = _mm_getcsr();
    __asm__ volatile("fnstcw %0" : "=m"(thread->x87_mode));
    return pthread_create(&thread->id, NULL, run_in_inherited_mode, thread) == 0;
}

bool moose__try_join(const struct thread *thread)
{
    return pthread_join(thread->id, NULL) == 0;
}

static moose_status fail_on_last_error(const char *action, const char *path)
{
    if (GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND) {
        return fail_because(action, path, strerror(ENOENT));
    }
    wchar_t wide[MESSAGE_CAPACITY] = L"unknown error";
    char cause[3 * MESSAGE_CAPACITY] = "";
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, GetLastError(),
                   0, wide, MESSAGE_CAPACITY, NULL);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, cause, sizeof cause, NULL, NULL);
    cause[strcspn(cause, "\r\n")] = '\0';
    return fail_because(action, path, cause);
}

/* Gives the absolute path in UTF-16, in the form that may be longer than 260 characters. It has
 * room for LONGEST_PATH of them. */
static moose_status widen(const char *action, const char *path, struct arena *arena, wchar_t **wide)
{
    static const wchar_t on_drive[] = L"\\\\?\\";
    static const wchar_t on_server[] = L"\\\\?\\UNC";
    const DWORD room = LONGEST_PATH - sizeof on_server / sizeof *on_server;
    wchar_t *full = TAKE_UNSET(arena, wchar_t, LONGEST_PATH);
    *wide = TAKE_UNSET(arena, wchar_t, LONGEST_PATH);
    TRY(moose__arena_status(arena));
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, *wide, LONGEST_PATH)) {
        const bool encoding = GetLastError() == ERROR_NO_UNICODE_TRANSLATION;
        return fail_because(action, path, encoding ? "not UTF-8" : strerror(ENAMETOOLONG));
    }
    const DWORD length = GetFullPathNameW(*wide, room, full, NULL);
    if (length == 0 || length >= room) {
        return fail_because(action, path, strerror(length ? ENAMETOOLONG : ENOENT));
    }
    if (wcsncmp(full, L"\\\\.\\", 4) == 0) { /* a device or a pipe, which opening may disturb */
        return refuse_special(path);
    }
    if (full[0] != L'\\') {
        wcscat(wcscpy(*wide, on_drive), full);
    } else if (wcsncmp(full, on_drive, wcslen(on_drive)) != 0) {
        wcscat(wcscpy(*wide, on_server), full + 1);
    }
    return MOOSE_OK;
}

/* Follows links, and opens folders too, so that they can be told from absent files. */
static HANDLE open_existing(const wchar_t *path, DWORD access)
{
    return CreateFileW(path, access, SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS,
                       NULL);
}

static bool is_regular(HANDLE file, BY_HANDLE_FILE_INFORMATION *facts)
{
    return GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, facts) &&
           !(facts->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
}

moose_status moose__open_file(const char *path, FILE **file, size_t *size)
{
    SCRATCH(scratch);
    wchar_t *wide = NULL;
    TRY(widen("read", path, scratch, &wide));
    HANDLE handle = open_existing(wide, GENERIC_READ);
    if (handle == INVALID_HANDLE_VALUE) {
        return fail_on_last_error("read", path);
    }
    BY_HANDLE_FILE_INFORMATION facts;
    if (!is_regular(handle, &facts)) {
        CloseHandle(handle);
        return refuse_special(path);
    }
    *size = saturating_size((uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow);
    const int descriptor = _open_osfhandle((intptr_t)handle, _O_RDONLY | _O_NOINHERIT);
    *file = descriptor < 0 ? NULL : _fdopen(descriptor, "rb");
    if (*file != NULL) {
        return MOOSE_OK;
    }
    const moose_status status = fail_on("read", path);
    (void)(descriptor < 0 ? CloseHandle(handle) : _close(descriptor));
    return status;
}

/* Puts the file that an existing `target` leads to in its place. */
static moose_status follow_links(const char *path, wchar_t *target)
{
    const bool link = GetFileAttributesW(target) & FILE_ATTRIBUTE_REPARSE_POINT;
    HANDLE old = open_existing(target, FILE_READ_ATTRIBUTES);
    if (old == INVALID_HANDLE_VALUE) {
        return fail_on_last_error("write", path);
    }
    BY_HANDLE_FILE_INFORMATION facts;
    moose_status status = is_regular(old, &facts) ? MOOSE_OK : refuse_special(path);
    if (status == MOOSE_OK && link) {
        const DWORD length = GetFinalPathNameByHandleW(old, target, LONGEST_PATH, 0);
        status = length > 0 && length < LONGEST_PATH ? MOOSE_OK : fail_on_last_error("write", path);
    }
    CloseHandle(old);
    return status;
}

/* NULL, which means the folder's, if there is no such file or its list cannot be read. */
static void *access_list(const wchar_t *path, struct arena *arena)
{
    DWORD size = 0;
    GetFileSecurityW(path, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    void *list = size > 0 ? TAKE(arena, char, size) : NULL;
    return list && GetFileSecurityW(path, DACL_SECURITY_INFORMATION, list, size, &size) ? list
                                                                                        : NULL;
}

static HANDLE create_beside(const wchar_t *target, void *access, wchar_t *temporary)
{
    SECURITY_ATTRIBUTES security = {sizeof security, access, FALSE};
    wchar_t *after_folder = wcsrchr(wcscpy(temporary, target), L'\\') + 1;
    for (int attempt = 0;; attempt++) {
        char name[TEMPORARY_NAME_BYTES];
        name_temporary(GetCurrentProcessId(), attempt, name);
        MultiByteToWideChar(CP_UTF8, 0, name, -1, after_folder, TEMPORARY_NAME_BYTES);
        HANDLE file = CreateFileW(temporary, GENERIC_WRITE, 0, &security, CREATE_NEW,
                                  FILE_ATTRIBUTE_NORMAL, NULL);
        if (file != INVALID_HANDLE_VALUE || GetLastError() != ERROR_FILE_EXISTS ||
            attempt == TEMPORARY_NAMES) {
            return file;
        }
    }
}

static bool write_to_disk(HANDLE file, const char *bytes, size_t size)
{
    DWORD count = 0;
    for (size_t done = 0; done < size; done += count) {
        if (!WriteFile(file, bytes + done, (DWORD)min_size(size - done, LONGEST_WRITE), &count,
                       NULL)) {
            return false;
        }
    }
    return FlushFileBuffers(file);
}

/* Not by rename, which will not replace a file here, nor by ReplaceFileW, which can fail after it
 * has removed the old one. */
moose_status moose__replace_file(const char *path, const void *bytes, size_t size)
{
    SCRATCH(scratch);
    wchar_t *target = NULL;
    TRY(widen("write", path, scratch, &target));
    if (GetFileAttributesW(target) != INVALID_FILE_ATTRIBUTES) {
        TRY(follow_links(path, target));
    }
    void *access = access_list(target, scratch);
    wchar_t *temporary = TAKE_UNSET(scratch, wchar_t, wcslen(target) + TEMPORARY_NAME_BYTES);
    TRY(moose__arena_status(scratch));
    HANDLE file = create_beside(target, access, temporary);
    if (file == INVALID_HANDLE_VALUE) {
        return fail_on_last_error("write", path);
    }
    const bool written = write_to_disk(file, bytes, size);
    moose_status status = written ? MOOSE_OK : fail_on_last_error("write", path);
    const DWORD how = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
    if (!CloseHandle(file) || (written && !MoveFileExW(temporary, target, how))) {
        status = fail_on_last_error("write", path);
    }
    if (status != MOOSE_OK) {
        DeleteFileW(temporary);
    }
    return status;
}

#endif
