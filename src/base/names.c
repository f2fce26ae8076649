#include "base/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"

enum { LONGEST_NAME = 48 };

const char *names_at(struct names names, int index) {
    const char *name = NULL;
    memcpy(&name, (const char *)names.first + (size_t)index * names.stride, sizeof name);
    return name;
}

int names_find(struct names names, const char *word) {
    for (int i = 0; i < names.count; i++) {
        const char *name = names_at(names, i);
        // First letters that differ in more than their case save the call.
        if (name && (*name | 0x20) == (*word | 0x20) && strcasecmp(name, word) == 0)
            return i;
    }
    return -1;
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Edits that turn one word into the other; swapping two neighbours counts as one.
static int64_t edit_distance(const char *a, const char *b) {
    const int rows = (int)strnlen(a, LONGEST_NAME);
    const int columns = (int)strnlen(b, LONGEST_NAME);
    int64_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    cost[rows][columns] = 0;
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = number_min(number_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                    cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = number_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *names_nearest(struct names names, const char *word) {
    const int64_t length = (int64_t)strlen(word);
    int64_t best = length < 2 ? 0 : length / 4 + 2;
    const char *nearest = NULL;
    const char *containing = NULL;
    for (int i = 0; i < names.count; i++) {
        const char *name = names_at(names, i);
        if (!name)
            continue;
        const int64_t least =
            llabs(number_min(length, LONGEST_NAME) - (int64_t)strnlen(name, LONGEST_NAME));
        const int64_t distance = least < best ? edit_distance(word, name) : least;
        if (distance < best) {
            best = distance;
            nearest = name;
        }
        if (!containing && length >= 4 && strcasestr(name, word))
            containing = name;
    }
    return containing && (!nearest || best > 1) ? containing : nearest;
}

bool names_parse(struct names names, const char *kind, const char *word, int *index,
                 struct error *error) {
    const int found = names_find(names, word);
    if (found >= 0) {
        *index = found;
        return true;
    }
    const char *nearest = names_nearest(names, word);
    if (nearest)
        return FAIL(error, "unknown %s '%.100s'; did you mean '%s'?", kind, word, nearest);

    if (*word)
        error_set(error, "unknown %s '%.100s'; use one of", kind, word);
    else
        error_set(error, "the %s is missing; use one of", kind);
    const char *separator = " ";
    for (int i = 0; i < names.count; i++) {
        if (names_at(names, i)) {
            text_append(error->message, sizeof error->message, "%s%s", separator,
                        names_at(names, i));
            separator = ", ";
        }
    }
    return false;
}
