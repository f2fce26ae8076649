#include "tensor/tag.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "tensor/shape.h"

enum { LARGEST_BLOCK = 1 << 20 };

bool tag_is_undef(const struct tag *tag) {
    return strcmp(tag->text, "undef") == 0;
}

bool tag_is_any(const struct tag *tag) {
    return strcmp(tag->text, "any") == 0;
}

static int axis_of(char letter) {
    return tolower((unsigned char)letter) - 'a';
}

// Whether the letters are a, b, c... with none missing.
static bool uses_abc(const char *text) {
    unsigned seen = 0;
    for (; *text; text++) {
        if (isalpha((unsigned char)*text))
            seen |= 1U << axis_of(*text);
    }
    return seen != 0 && seen < 1U << MAX_RANK && (seen & (seen + 1)) == 0;
}

// Turns nChw8c into aBcd8b, by each letter's place among those of its family that are used.
static bool translate_name(const char *text, const char *family, struct tag *resolved) {
    *resolved = (struct tag){""};
    for (size_t i = 0; text[i]; i++) {
        resolved->text[i] = text[i];
        if (!isalpha((unsigned char)text[i]))
            continue;
        const char *place = strchr(family, tolower((unsigned char)text[i]));
        if (!place)
            return false;
        int axis = 0;
        for (const char *earlier = family; earlier < place; earlier++)
            axis += strchr(text, *earlier) || strchr(text, toupper((unsigned char)*earlier));
        resolved->text[i] = (char)((isupper((unsigned char)text[i]) ? 'A' : 'a') + axis);
    }
    return strcasestr(text, (const char[]){family[0], '\0'}) != NULL;
}

// The tag's bytes past its end must be zero. What does not fit is cut.
static void append(struct tag *tag, const char *letters, size_t count) {
    const size_t length = strlen(tag->text);
    memcpy(tag->text + length, letters,
           strnlen(letters, count < TAG_SIZE - length ? count : TAG_SIZE - 1 - length));
}

// 'x' stands for the axes after the last one named. Axes that the tensor lacks are dropped.
static void expand_x(const char *text, int rank, struct tag *resolved) {
    int first_free = 2;
    for (const char *at = text; *at; at++) {
        if (isalpha((unsigned char)*at) && *at != 'x' && axis_of(*at) >= first_free)
            first_free = axis_of(*at) + 1;
    }
    *resolved = (struct tag){""};
    for (const char *at = text; *at;) {
        const int digits = (int)strspn(at, "0123456789");
        if (*at == 'x') {
            for (int axis = first_free; axis < rank; axis++)
                append(resolved, &(char){(char)('a' + axis)}, 1);
        } else if (!at[digits] || at[digits] == 'x' || axis_of(at[digits]) < rank ||
                   axis_of(at[digits]) >= MAX_RANK) {
            append(resolved, at, (size_t)digits + 1);
        }
        at += at[digits] ? digits + 1 : digits;
    }
}

// Checks a tag in the letters a, b, c... and counts its dimensions.
static bool check_structure(const char *text, int *rank, struct error *error) {
    if (!uses_abc(text))
        return FAIL(error, "use any, letters from 'a' with none missing (acdb, aBcd16b), "
                           "a form with x (abx, axb), or a name such as nhwc or oihw");
    unsigned seen = 0;
    unsigned capitals = 0;
    unsigned blocked = 0;
    for (*rank = 0; isalpha((unsigned char)*text); text++, ++*rank) {
        if (seen >> axis_of(*text) & 1)
            return FAIL(error, "one dimension is named twice");
        seen |= 1U << axis_of(*text);
        capitals |= isupper((unsigned char)*text) ? 1U << axis_of(*text) : 0;
    }
    long block = 1;
    for (int count = 1; *text; count++) {
        char *end = NULL;
        const long size = strtol(text, &end, 10);
        if (size < 1 || !islower((unsigned char)*end))
            return FAIL(error, "a block is a size and a small letter, such as 16b");
        if (size > LARGEST_BLOCK / block || count > MAX_RANK)
            return FAIL(error, "the blocks are too large or too many");
        block *= size;
        blocked |= 1U << axis_of(*end);
        text = end + 1;
    }
    if (capitals != blocked)
        return FAIL(error, "exactly the dimensions that have blocks are written as capitals");
    return true;
}

static bool resolve(const char *text, int wanted_rank, struct tag *resolved, int *rank,
                    struct error *error) {
    static const char *const families[] = {"goidhw", "oidhw", "ncdhw", "tnc", "ldnc", "ldigo"};
    if (strcmp(text, "x") == 0) {
        *resolved = (struct tag){"a"};
    } else if (strchr(text, 'x')) {
        expand_x(text, wanted_rank, resolved);
    } else {
        bool named = false;
        for (int i = 0; !named && !uses_abc(text) && i < COUNT_OF(families); i++)
            named = translate_name(text, families[i], resolved);
        if (!named)
            text_copy(resolved->text, TAG_SIZE, text);
    }
    return check_structure(resolved->text, rank, error);
}

bool tag_parse(const char *text, struct tag *tag, struct error *error) {
    for (const char *at = text; *at; at++) {
        if (!isalnum((unsigned char)*at))
            return FAIL(error, "'%.100s' is not a tag: it may have only letters and digits", text);
    }
    if (strlen(text) >= TAG_SIZE - MAX_RANK)
        return FAIL(error, "'%.100s' is too long for a tag", text);
    text_copy(tag->text, TAG_SIZE, text);
    struct tag resolved;
    int rank = 0;
    return tag_is_any(tag) || resolve(text, MAX_RANK, &resolved, &rank, error) ||
           FAIL_IN(error, "'%s' is not a tag", text);
}

bool tag_resolve(const struct tag *tag, int rank, struct tag *resolved, struct error *error) {
    const struct tag given = *tag;
    int found = 0;
    if (tag_is_any(&given)) {
        *resolved = given;
        return true;
    }
    if (!resolve(given.text, rank, resolved, &found, error))
        return FAIL_IN(error, "'%s' is not a tag", given.text);
    if (found != rank)
        return FAIL(error, "tag '%s' has %d dimensions, but the tensor has %d", given.text, found,
                    rank);
    return true;
}
