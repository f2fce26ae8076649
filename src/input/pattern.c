#include "input/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"

// The C library spells every repeat out. Its time then grows with the square of the length, and
// exponentially with operators that can match nothing, and with back-references.
enum { LONGEST = 10000, MOST_OPTIONAL = 200, MOST_ANCHORS = 12, MOST_REFERENCES = 2, DEEPEST = 8 };

// Of a part of a pattern, once its repeats are spelled out.
struct extent {
    int64_t length, optional, anchors, references;
    bool may_be_empty;
};

struct reading {
    const char *at;
    int depth;
    bool repeats_group;
    struct error *error;
};

static void add(struct extent *sum, struct extent part, int64_t times) {
    sum->length += times * part.length;
    sum->optional += times * part.optional;
    sum->anchors += times * part.anchors;
    sum->references += times * part.references;
}

static bool check_extent(const struct reading *reading, struct extent extent) {
    if (extent.length > LONGEST)
        return FAIL(reading->error, "with its repeats spelled out, it is longer than %d characters",
                    LONGEST);
    if (extent.optional > MOST_OPTIONAL || extent.anchors > MOST_ANCHORS)
        return FAIL(reading->error,
                    "with its repeats spelled out, too many parts of it can match nothing");
    return !extent.references ||
           (extent.references <= MOST_REFERENCES && !reading->repeats_group) ||
           FAIL(reading->error,
                "it may have at most %d back-references, and then no repeat of one or of a group",
                MOST_REFERENCES);
}

static bool skip(struct reading *reading, const char *mark) {
    const bool is_there = text_starts_with(reading->at, mark);
    reading->at += is_there ? strlen(mark) : 0;
    return is_there;
}

// A ']' that comes first, or closes a class such as [:digit:], does not end the brackets.
static void skip_brackets(struct reading *reading) {
    skip(reading, "^");
    skip(reading, "]");
    while (*reading->at && !skip(reading, "]")) {
        const char *at = reading->at;
        const char *end = at[0] == '[' && at[1] && strchr(":.=", at[1])
                              ? strstr(at + 2, (const char[]){at[1], ']', '\0'})
                              : NULL;
        reading->at = end ? end + 2 : at + 1;
    }
}

// `most` is -1 for a repeat without end.
struct repeat {
    int64_t least, most;
};

static int64_t read_count(struct reading *reading, int64_t otherwise) {
    char *end = NULL;
    if (!isdigit((unsigned char)*reading->at))
        return otherwise;
    const int64_t count = number_min(strtoll(reading->at, &end, 10), LONGEST + 1);
    reading->at = end;
    return count;
}

static bool read_repeat(struct reading *reading, struct repeat *repeat) {
    if (skip(reading, "\\{")) {
        repeat->least = read_count(reading, 0);
        const bool is_range = skip(reading, ",") || skip(reading, "\\,");
        repeat->most = is_range ? read_count(reading, -1) : repeat->least;
        skip(reading, "\\}");
        return true;
    }
    *repeat = (struct repeat){text_starts_with(reading->at, "\\+"),
                              text_starts_with(reading->at, "\\?") ? 1 : -1};
    return skip(reading, "*") || skip(reading, "\\+") || skip(reading, "\\?");
}

// NOLINTBEGIN(misc-no-recursion): groups nest, at most DEEPEST deep
static bool read_alternatives(struct reading *reading, struct extent *extent);

static bool read_atom(struct reading *reading, struct extent *atom) {
    if (skip(reading, "\\(")) {
        if (++reading->depth > DEEPEST)
            return FAIL(reading->error, "its groups are nested more than %d deep", DEEPEST);
        const bool ok = read_alternatives(reading, atom);
        reading->depth--;
        skip(reading, "\\)");
        atom->length++;
        return ok;
    }
    const bool is_escaped = reading->at[1] && skip(reading, "\\");
    const char letter = *reading->at++;
    *atom = (struct extent){.length = 1,
                            .anchors = strchr(is_escaped ? "bB<>`'" : "^$", letter) != NULL,
                            .references = is_escaped && letter >= '1' && letter <= '9'};
    atom->may_be_empty = atom->anchors;
    if (letter == '[' && !is_escaped)
        skip_brackets(reading);
    return true;
}

static bool read_piece(struct reading *reading, struct extent *piece) {
    const bool is_start = *reading->at == '^';
    bool ok = read_atom(reading, piece);
    // After '^', a '*' is a letter.
    for (struct repeat repeat; ok && !is_start && read_repeat(reading, &repeat);) {
        struct extent once = *piece;
        const int64_t times = repeat.most < 0
                                  ? repeat.least + 1
                                  : number_max(number_max(repeat.least, repeat.most), 1);
        // A repeat of what may be empty costs as much as two anchors.
        once.anchors += once.may_be_empty ? 2 : 0;
        reading->repeats_group = reading->repeats_group || once.length > 1 || once.references;
        *piece = (struct extent){.optional = times - repeat.least,
                                 .may_be_empty = once.may_be_empty || !repeat.least};
        add(piece, once, times);
        ok = check_extent(reading, *piece);
    }
    return ok;
}

static bool read_alternatives(struct reading *reading, struct extent *extent) {
    *extent = (struct extent){0};
    do {
        struct extent branch = {.length = 1, .may_be_empty = true};
        while (*reading->at && !text_starts_with(reading->at, "\\|") &&
               !(reading->depth && text_starts_with(reading->at, "\\)"))) {
            struct extent piece;
            if (!read_piece(reading, &piece))
                return false;
            add(&branch, piece, 1);
            branch.may_be_empty = branch.may_be_empty && piece.may_be_empty;
        }
        // Whole alternatives do not lead into each other, so a long list of names is no burden.
        if (!reading->depth)
            extent->optional = extent->anchors = 0;
        add(extent, branch, 1);
        extent->optional += branch.may_be_empty;
        extent->may_be_empty = extent->may_be_empty || branch.may_be_empty;
        if (!check_extent(reading, *extent))
            return false;
    } while (skip(reading, "\\|"));
    return true;
}
// NOLINTEND(misc-no-recursion)

bool pattern_compile(const char *pattern, regex_t *compiled, struct error *error) {
    if (!read_alternatives(&(struct reading){pattern, .error = error}, &(struct extent){0}))
        return FAIL_IN(error, "the regular expression is too complex");
    const int code = regcomp(compiled, pattern, REG_NOSUB);
    if (code == 0)
        return true;
    char cause[128];
    regerror(code, compiled, cause, sizeof cause);
    return FAIL(error, "not a regular expression: %s", cause);
}

bool pattern_check(const char *pattern, struct error *error) {
    regex_t compiled;
    if (!pattern_compile(pattern, &compiled, error))
        return false;
    regfree(&compiled);
    return true;
}
