#include "support/cases.h"

#include "support/check.h"

#include <dirent.h>
#include <stdio.h>

enum {
    LINE = 8192,
    PATH = 1200
};

static void *grown(void *array, size_t count, size_t size)
{
    if (count & (count - 1)) {
        return array;
    }
    array = realloc(array, (count ? 2 * count : 1) * size);
    if (array == NULL) {
        abort();
    }
    return array;
}

bool stored_read(const char *path, struct stored *stored)
{
    *stored = (struct stored){0};
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        return false;
    }
    char line[LINE];
    for (bool header = true; fgets(line, sizeof line, file) != NULL; header = false) {
        if (!header) {
            stored->names = grown(stored->names, stored->count, sizeof *stored->names);
            stored->values = grown(stored->values, stored->count, sizeof *stored->values);
            (void)snprintf(stored->names[stored->count], sizeof *stored->names, "%.*s",
                           (int)strcspn(line, ","), line);
            stored->values[stored->count++] = strtod(strrchr(line, ',') + 1, NULL);
        }
    }
    (void)fclose(file);
    return true;
}

const double *stored_find(const struct stored *stored, const char *quantity, size_t *count)
{
    size_t found = 0;
    size_t first = 0;
    for (size_t i = 0; i < stored->count; i++) {
        if (strcmp(stored->names[i], quantity) == 0 && found++ == 0) {
            first = i;
        }
    }
    if (count != NULL) {
        *count = found;
    }
    return found ? stored->values + first : NULL;
}

void stored_free(struct stored *stored)
{
    free(stored->names);
    free(stored->values);
}

static double *read_table(const char *folder, const char *name, moose_matrix *x, moose_vector *y)
{
    char line[LINE];
    (void)snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "r");
    if (file == NULL || fgets(line, sizeof line, file) == NULL) {
        abort();
    }
    double *values = grown(NULL, 0, sizeof *values);
    size_t count = 0;
    size_t rows = 0;
    for (; fgets(line, sizeof line, file) != NULL; rows++) {
        char *cell = line;
        do {
            values = grown(values, count, sizeof *values);
            values[count++] = strtod(cell, &cell);
        } while (*cell++ == ',');
    }
    (void)fclose(file);
    const size_t width = rows ? count / rows : 1;
    *x = (moose_matrix){values + 1, rows, width - 1, (ptrdiff_t)width, 1};
    *y = (moose_vector){values, rows, (ptrdiff_t)width};
    return values;
}

static bool read_from(const char *root, const char *name, struct reference_case *loaded)
{
    char path[PATH];
    *loaded = (struct reference_case){.name = name};
    (void)snprintf(loaded->folder, sizeof loaded->folder, "%s/%s", root ? root : "", name);
    (void)snprintf(path, sizeof path, "%s/expected.csv", loaded->folder);
    if (root == NULL || !stored_read(path, &loaded->expected)) {
        return false;
    }
    const double *intercept = stored_find(&loaded->expected, "intercept", NULL);
    loaded->intercept = intercept != NULL && *intercept != 0;
    loaded->train = read_table(loaded->folder, "train.csv", &loaded->x, &loaded->y);
    loaded->test = read_table(loaded->folder, "test.csv", &loaded->test_x, &loaded->test_y);
    return true;
}

bool case_read(const char *name, struct reference_case *loaded)
{
    return read_from(TEST_DATA "/cases", name, loaded) ||
           read_from(getenv("MOOSE_EXTRA_CASES"), name, loaded);
}

void case_free(struct reference_case *loaded)
{
    free(loaded->train);
    free(loaded->test);
    stored_free(&loaded->expected);
}

void for_each_case(void (*check)(const struct reference_case *loaded))
{
    const char *roots[] = {TEST_DATA "/cases", getenv("MOOSE_EXTRA_CASES")};
    for (size_t r = 0; r < COUNT(roots) && roots[r] != NULL && roots[r][0] != '\0'; r++) {
        DIR *folder = opendir(roots[r]);
        size_t checked = 0;
        for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
            struct reference_case loaded;
            if (read_from(roots[r], entry->d_name, &loaded)) {
                check(&loaded);
                case_free(&loaded);
                checked++;
            }
        }
        if (folder != NULL) {
            closedir(folder);
        }
        assert_true(checked > 0);
    }
}

double correct_digits(const double *actual, const double *expected, size_t count)
{
    double worst = 1e-16;
    for (size_t i = 0; i < count; i++) {
        const double error =
            fabs(actual[i] - expected[i]) / (expected[i] != 0 ? fabs(expected[i]) : 1);
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return -log10(worst);
}

double promised_digits(const struct reference_case *loaded, const char *quantity)
{
    char line[PATH];
    char key[PATH];
    (void)snprintf(line, sizeof line, "%s/../best_peer_digits.csv", loaded->folder);
    (void)snprintf(key, sizeof key, "%s,%s,", loaded->name, quantity);
    double digits = 12;
    FILE *file = fopen(line, "r");
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, key, strlen(key)) == 0) {
            digits = fmin(digits, strtod(line + strlen(key), NULL) - 2);
        }
    }
    if (file != NULL) {
        (void)fclose(file);
    }
    /* Peers do not centre, and so set a low bar where the data are far from zero. */
    const bool offset =
        strcmp(loaded->name, "timestamps") == 0 || strcmp(loaded->name, "offset_outcome") == 0;
    return offset && strcmp(quantity, "coefficient") != 0 ? fmax(digits, 10) : digits;
}

void assert_digits(const struct reference_case *loaded, const char *quantity, const double *actual,
                   double digits)
{
    size_t count = 0;
    const double *expected = stored_find(&loaded->expected, quantity, &count);
    const double reached = correct_digits(actual, expected, count);
    if (getenv("MOOSE_PRINT_DIGITS") != NULL && count > 0) {
        print_message("digits,%s,%s,%.1f,%.1f\n", loaded->name, quantity, reached, digits);
    }
    if (!(reached >= digits)) {
        fail_msg("%s: %s has %.1f digits, not %.1f", loaded->name, quantity, reached, digits);
    }
}
