#include "export/excerpt.h"

#include <ctype.h>
#include <string.h>

#include "base/lookup.h"

// Bits that say where an identifier was seen.
enum { IN_PROGRAM = 1, IN_HELPERS = 2 };

static size_t word_length(const char *code) {
    size_t length = 0;
    while (isalnum((unsigned char)code[length]) || code[length] == '_')
        length++;
    return length;
}

static int *places_of(struct lookup *identifiers, const char *word) {
    char key[96];
    text_format(key, sizeof key, "%.*s", (int)word_length(word), word);
    return lookup_at(identifiers, key);
}

// Passes over comments, strings and numbers. The strings of a program have no escaped quotes.
static void note_identifiers(const char *code, int place, struct lookup *identifiers) {
    while (*code) {
        if (text_starts_with(code, "//")) {
            code += strcspn(code, "\n");
        } else if (*code == '"') {
            code += 1 + strcspn(code + 1, "\"\n");
            code += *code == '"';
        } else if (word_length(code)) {
            if (!isdigit((unsigned char)*code))
                *places_of(identifiers, code) |= place;
            code += word_length(code);
        } else {
            code++;
        }
    }
}

static bool any_holds(const char *words, struct lookup *identifiers) {
    while (*words == ' ') {
        const bool is_negated = *++words == '!';
        words += is_negated;
        const int places = *places_of(identifiers, words);
        if (is_negated ? !(places & IN_PROGRAM) : places != 0)
            return true;
        words += word_length(words);
    }
    return false;
}

static void select_lines(const char *helpers, struct lookup *identifiers, struct text *kept) {
    int dropped_depth = 0;
    for (const char *line = helpers; *line;) {
        const size_t length = strcspn(line, "\n") + (strchr(line, '\n') != NULL);
        const char *start = line + strspn(line, " ");
        if (text_starts_with(start, "//["))
            dropped_depth += dropped_depth || !any_holds(start + 3, identifiers);
        else if (text_starts_with(start, "//]"))
            dropped_depth -= dropped_depth > 0;
        else if (!dropped_depth)
            text_add_bytes(kept, line, length);
        line += length;
    }
}

void excerpt_add(struct text *text, const char *helpers, const char *program) {
    struct lookup identifiers = {0};
    struct text kept = {0};
    note_identifiers(program, IN_PROGRAM, &identifiers);
    // Each block that stays may call for others.
    for (size_t before = 1; kept.length != before;) {
        before = kept.length;
        text_clear(&kept);
        select_lines(helpers, &identifiers, &kept);
        note_identifiers(text_string(&kept), IN_HELPERS, &identifiers);
    }
    text_add(text, text_string(&kept));
    text_free(&kept);
    lookup_free(&identifiers);
}
