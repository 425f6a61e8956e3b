#include "survey.h"

#include "fail.h"

#include <string.h>

enum {
    /* More distinct values than this are measurements, and more distinct words are codes. */
    FEW_DISTINCT = 20,
    /* Words are strays if there are no more than this many, or than one in so many cells. */
    FEW_WORDS = 3,
    CELLS_FOR_A_STRAY_AMONG_CODES = 20,
    CELLS_FOR_A_STRAY_AMONG_MEASUREMENTS = 5
};

/* Of the cells that are not missing. A word has no form. */
struct tally {
    size_t cells, words, fitting[FORM_COUNT];
    struct dictionary distinct_values, distinct_words;
};

struct surveyor {
    const struct sheet *sheet;
    const struct column *outcome;
    struct tally *tallies;
};

static unsigned possible_forms(const struct column *column)
{
    if (column->inferred) {
        return FORMS_ALL;
    }
    switch (column->kind) {
    case MOOSE_KIND_CATEGORIES:
    case MOOSE_KIND_GROUPS:
        return 0;
    case MOOSE_KIND_DATES:
        return FORMS_DATE;
    case MOOSE_KIND_ZONED_DATES:
        return FORM_ZONED;
    case MOOSE_KIND_DURATIONS:
        return FORM_CLOCK;
    default:
        return FORMS_NUMBER;
    }
}

static unsigned allowed_forms(const struct sheet *sheet, const struct column *column)
{
    return possible_forms(column) & ~sheet->file.dialect->barred_forms;
}

static moose_kind kind_of(unsigned forms)
{
    if (forms & FORMS_NUMBER) {
        return MOOSE_KIND_NUMBERS;
    }
    if (forms & FORMS_DATE) {
        return MOOSE_KIND_DATES;
    }
    return forms & FORM_ZONED ? MOOSE_KIND_ZONED_DATES : MOOSE_KIND_DURATIONS;
}

static void tally_cell(const struct sheet *sheet, struct tally *tally, const char *text,
                       unsigned possible)
{
    double value = 0;
    bool two_ways = false;
    unsigned forms = sheet_read_cell(sheet, text, possible & FORMS_NUMBER, &value, &two_ways);
    if (forms == 0 && strpbrk(text, "0123456789") != NULL) {
        forms = sheet_read_cell(sheet, text, possible & ~(unsigned)FORMS_NUMBER, &value, &two_ways);
    }
    tally->cells++;
    tally->words += forms == 0;
    for (size_t bit = 0; bit < FORM_COUNT; bit++) {
        tally->fitting[bit] += forms >> bit & 1;
    }
    struct dictionary *distinct = forms ? &tally->distinct_values : &tally->distinct_words;
    if (distinct->count <= FEW_DISTINCT) {
        (void)dictionary_add(distinct, text);
    }
}

static void tally_row(void *context, const struct record *record)
{
    const struct surveyor *surveyor = context;
    const struct sheet *sheet = surveyor->sheet;
    if (sheet->training &&
        sheet_is_missing(sheet, record_field(record, surveyor->outcome->field))) {
        return;
    }
    for (size_t j = 0; j < sheet->count; j++) {
        const char *text = record_field(record, sheet->columns[j].field);
        const unsigned possible = possible_forms(&sheet->columns[j]);
        if (possible != 0 && !sheet_is_missing(sheet, text)) {
            tally_cell(sheet, &surveyor->tallies[j], text, possible);
        }
    }
}

/* As are 0, 1, 2 and 3+, or ticket numbers of which many have letters. Otherwise the words are
 * mistakes, or missing values by another name. */
static bool is_category(const struct tally *tally)
{
    const bool measurements = tally->distinct_values.count > FEW_DISTINCT;
    if (tally->words == 0 || (measurements && tally->distinct_words.count <= FEW_DISTINCT)) {
        return false;
    }
    const size_t cells_for_a_stray =
        measurements ? CELLS_FOR_A_STRAY_AMONG_MEASUREMENTS : CELLS_FOR_A_STRAY_AMONG_CODES;
    return 2 * tally->words >= tally->cells ||
           (tally->words > FEW_WORDS && tally->words > tally->cells / cells_for_a_stray);
}

/* Those of the allowed forms that the most cells have. */
static unsigned commonest_forms(const struct tally *tally, unsigned allowed)
{
    unsigned forms = 0;
    size_t most = 0;
    for (size_t bit = 0; bit < FORM_COUNT; bit++) {
        if ((allowed >> bit & 1) && tally->fitting[bit] >= most) {
            forms = (tally->fitting[bit] > most ? 0 : forms) | 1U << bit;
            most = tally->fitting[bit];
        }
    }
    return forms;
}

static void settle(const struct sheet *sheet, struct column *column, const struct tally *tally)
{
    unsigned allowed = allowed_forms(sheet, column);
    if (column->inferred && is_category(tally)) {
        column->kind = MOOSE_KIND_CATEGORIES;
        allowed = 0;
    } else if (column->inferred) {
        column->kind = kind_of(commonest_forms(tally, FORMS_ALL));
        allowed &= possible_forms(&(struct column){.kind = column->kind});
    }
    column->forms = commonest_forms(tally, allowed);
}

/* A file has one decimal mark and one order of dates, so a column that shows which settles it for
 * those that do not. */
static void share_convention(struct sheet *sheet, unsigned first, unsigned second)
{
    unsigned shown = 0;
    for (size_t j = 0; j < sheet->count; j++) {
        const unsigned forms = sheet->columns[j].forms;
        if (!(forms & first) != !(forms & second)) {
            shown |= forms & first ? first : second;
        }
    }
    for (size_t j = 0; j < sheet->count && (shown == first || shown == second); j++) {
        if (sheet->columns[j].forms & shown) {
            sheet->columns[j].forms &= ~((first | second) ^ shown);
        }
    }
}

void survey(struct sheet *sheet, bool head_only)
{
    struct surveyor surveyor = {sheet, sheet_column(sheet, MOOSE_KIND_OUTCOME),
                                allocate(sheet->count, sizeof(struct tally))};
    csv_file_read(&sheet->file, head_only, tally_row, &surveyor);
    for (size_t j = 0; j < sheet->count; j++) {
        settle(sheet, &sheet->columns[j], &surveyor.tallies[j]);
        dictionary_clear(&surveyor.tallies[j].distinct_values);
        dictionary_clear(&surveyor.tallies[j].distinct_words);
    }
    share_convention(sheet, FORMS_POINT, FORMS_COMMA);
    share_convention(sheet, FORM_DMY, FORM_MDY);
    free(surveyor.tallies);
}
