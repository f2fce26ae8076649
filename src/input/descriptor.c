#include "input/descriptor.h"

#include <ctype.h>
#include <string.h>

// Drivers have about twenty keys.
enum { MOST_KEYS = 64 };

struct entry {
    const char *key, *number;
    int key_length, number_length;
};

// No key has an 'n', which starts the name. Returns the entry's end, or NULL if there is none.
static const char *read_entry(const char *at, struct entry *entry, bool *has_plus) {
    entry->key = at += strspn(at, "_");
    while (*at >= 'a' && *at <= 'z' && *at != 'n')
        at++;
    entry->key_length = (int)(at - entry->key);
    *has_plus = *has_plus || *at == '+';
    entry->number = at += *at == '+';
    at += *at == '-';
    if (!entry->key_length || (!isdigit((unsigned char)*at) && *at != '.'))
        return NULL;
    at += strspn(at, "0123456789.");
    if (*at == 'e' && isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')]))
        at += 2 + strspn(at + 2, "0123456789");
    entry->number_length = (int)(at - entry->number);
    return at;
}

static bool has_same_key(const struct entry *a, const struct entry *b) {
    return a->key_length == b->key_length && a->key[0] == b->key[0] &&
           memcmp(a->key, b->key, (size_t)a->key_length) == 0;
}

static bool has_same_number(const struct entry *a, const struct entry *b) {
    return a->number_length == b->number_length &&
           memcmp(a->number, b->number, (size_t)a->number_length) == 0;
}

static void add_entry(struct text *text, const struct entry *entry) {
    text_printf(text, "%.*s%.*s", entry->key_length, entry->key, entry->number_length,
                entry->number);
}

bool descriptor_settle_keys(const char *descriptor, struct text *plain, struct text *note) {
    struct entry entries[MOST_KEYS];
    bool is_overridden[MOST_KEYS] = {0};
    bool is_changed = false;
    int count = 0;
    const char *rest = descriptor;
    for (const char *end = NULL;
         count < MOST_KEYS && (end = read_entry(rest, &entries[count], &is_changed)); rest = end) {
        int first = 0;
        while (first < count && !has_same_key(&entries[first], &entries[count]))
            first++;
        is_overridden[first] |= !has_same_number(&entries[first], &entries[count]);
        is_changed = is_changed || first < count;
        entries[first] = entries[count];
        count += first == count;
    }
    for (int i = 0; is_changed && i < count; i++) {
        add_entry(plain, &entries[i]);
        if (!is_overridden[i])
            continue;
        if (!note->length)
            text_printf(note,
                        "%.200s: a key that is given twice takes its last value:", descriptor);
        text_add(note, " ");
        add_entry(note, &entries[i]);
    }
    if (is_changed)
        text_add(plain, rest);
    return is_changed;
}

// Adds the list at `at` with so many sizes, and returns its end.
static const char *add_list(struct text *text, const char *at, int rank, bool may_cut) {
    const char *end = at + strspn(at, "0123456789x");
    for (int axis = 0; axis < rank || (!may_cut && at < end); axis++) {
        const size_t length = at < end ? strspn(at, "0123456789") : 0;
        text_add(text, axis ? "x" : "");
        text_add_bytes(text, at < end ? at : "1", at < end ? length : 1);
        at += length + (at + length < end);
    }
    return end;
}

bool descriptor_fit_ranks(const char *descriptor, bool may_cut, struct text *plain,
                          struct text *note) {
    enum { MOST_SIZES = 32 };
    const size_t length = strspn(descriptor, "0123456789x:");
    const char *at = descriptor;
    int rank = 1;
    for (; at < descriptor + length && *at != ':'; at++)
        rank += *at == 'x';
    for (size_t i = 0; i < length; i++) {
        if (!isdigit((unsigned char)descriptor[i]) && !isdigit((unsigned char)descriptor[i + 1]))
            return false;
    }
    if (rank > MOST_SIZES)
        return false;
    text_add_bytes(plain, descriptor, (size_t)(at - descriptor));
    while (*at == ':') {
        text_add(plain, ":");
        at = add_list(plain, at + 1, rank, may_cut);
    }
    text_add(plain, at);
    const bool is_changed = strcmp(plain->data, descriptor) != 0;
    if (is_changed)
        text_printf(note,
                    "%.200s is read as %.200s, since the first list of sizes decides how many "
                    "dimensions each has",
                    descriptor, plain->data);
    else
        text_clear(plain);
    return is_changed;
}
