#include "output_file.h"

#include "fail.h"
#include "text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *file;
static const char *name;
static char *destination;
static char *volatile temporary;

static bool find(const char *path, int standard, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(standard, status) : stat(path, status)) == 0;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* For files that do not exist yet. */
static bool same_place(const char *first, const char *second)
{
    const char *paths[] = {first, second}, *names[2];
    struct stat folders[2];
    bool found = true;
    for (size_t i = 0; i < 2; i++) {
        const char *slash = strrchr(paths[i], '/');
        names[i] = slash ? slash + 1 : paths[i];
        char *folder = text_copy(paths[i]);
        folder[names[i] - paths[i]] = '\0';
        found &= stat(slash ? folder : ".", &folders[i]) == 0;
        free(folder);
    }
    return found && same_file(&folders[0], &folders[1]) && strcmp(names[0], names[1]) == 0;
}

bool output_would_replace(const char *output, const char *other)
{
    struct stat written, kept;
    if (!find(output, STDOUT_FILENO, &written)) {
        return same_place(output, other);
    }
    return S_ISREG(written.st_mode) && find(other, STDIN_FILENO, &kept) &&
           same_file(&written, &kept);
}

bool output_is_standard(const char *path)
{
    struct stat named, standard;
    return strcmp(path, "-") == 0 ||
           (strcmp(path, "/dev/null") != 0 && stat(path, &named) == 0 &&
            fstat(STDOUT_FILENO, &standard) == 0 && same_file(&named, &standard));
}

void output_discard(void)
{
    if (temporary != NULL) {
        (void)unlink(temporary);
    }
}

static void end_by_signal(int number)
{
    output_discard();
    (void)raise(number);
}

static void discard_on_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};
    const struct sigaction discard = {.sa_handler = end_by_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
            (void)sigaction(numbers[i], &discard, NULL);
        }
    }
}

/* `old` is the file that will be replaced, or NULL. */
static FILE *open_temporary(const struct stat *old)
{
    destination = old ? realpath(name, NULL) : text_copy(name);
    if (destination == NULL || (old && access(destination, W_OK) != 0)) {
        return NULL;
    }
    char *pattern = allocate(strlen(destination) + sizeof ".XXXXXX", 1);
    (void)sprintf(pattern, "%s.XXXXXX", destination);
    discard_on_signals();
    const int descriptor = mkstemp(pattern);
    if (descriptor < 0) {
        fail_on_file(name);
    }
    temporary = pattern;
    const mode_t mask = umask(0);
    (void)umask(mask);
    (void)fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask);
    return fdopen(descriptor, "w");
}

FILE *output_open(const char *path)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    name = path;
    if (output_is_standard(path)) {
        file = stdout;
    } else if (exists && !S_ISREG(old.st_mode)) {
        file = fopen(path, "w");
    } else {
        file = open_temporary(exists ? &old : NULL);
    }
    if (file == NULL) {
        fail_on_file(path);
    }
    return file;
}

void output_check(void)
{
    if (fflush(file) != 0 || ferror(file)) {
        fail_on_file(name);
    }
}

void output_commit(void)
{
    if (file == NULL) {
        return;
    }
    output_check();
    char *finished = temporary;
    if ((file != stdout && fclose(file) != 0) || (finished && rename(finished, destination) != 0)) {
        fail_on_file(name);
    }
    temporary = NULL;
    file = NULL;
    free(finished);
    free(destination);
}
