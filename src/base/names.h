// Looking a word up among names, with a suggestion when it is a typo.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/memory.h"

// The names in a table: an array of strings, or a string member of an array of structs.
// NULL names are passed over.
struct names {
    const char *const *first;
    size_t stride;
    int count;
};

#define NAMES(array) ((struct names){(array), sizeof((array)[0]), COUNT_OF(array)})
#define NAMES_IN(table, member)                                                                    \
    ((struct names){&(table)[0].member, sizeof((table)[0]), COUNT_OF(table)})

const char *names_at(struct names names, int index);

// The index of `word`, whatever its case, or -1.
int names_find(struct names names, const char *word);

// The name that `word` is most likely a typo of, or NULL.
const char *names_nearest(struct names names, const char *word);

// As names_find, with an error that calls the word an unknown `kind` and offers what is valid.
bool names_parse(struct names names, const char *kind, const char *word, int *index,
                 struct error *error);
