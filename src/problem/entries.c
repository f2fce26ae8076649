#include "problem/entries.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

// The sign in 1e+06 separates nothing.
static size_t entry_length(const char *entry) {
    size_t length = 0;
    for (; entry[length]; length++) {
        if (entry[length] != '+')
            continue;
        const bool in_exponent =
            length >= 2 && tolower((unsigned char)entry[length - 1]) == 'e' &&
            (isdigit((unsigned char)entry[length - 2]) || entry[length - 2] == '.') &&
            isdigit((unsigned char)entry[length + 1]);
        if (!in_exponent)
            break;
    }
    return length;
}

bool entries_parse(const char *text, bool (*parse)(char *entry, void *target, struct error *error),
                   void *target, struct error *error) {
    if (!*text)
        return true;
    const bool several = text[entry_length(text)] != '\0';
    for (const char *at = text;; at++) {
        const size_t length = entry_length(at);
        if (length == 0)
            return FAIL(error, "a '+' has no entry on one side");
        struct text entry = {0};
        text_add_bytes(&entry, at, length);
        const bool is_parsed = parse(entry.data, target, error);
        text_free(&entry);
        if (!is_parsed)
            return several ? FAIL_IN(error, "in '%.*s'", (int)length, at) : false;
        at += length;
        if (!*at)
            return true;
    }
}
