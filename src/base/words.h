// Lists of words, and the way that command lines and batch files spell them.
#pragma once

#include <stdbool.h>

#include "base/names.h"
#include "base/text.h"

struct word {
    char *text;
    int line; // where it was read, from 1
};

// Zero-initialise it, and release it with words_free.
struct words {
    struct word *items;
    int count;
    int capacity;
};

void words_add(struct words *words, const char *text, int line);
void words_free(struct words *words);
void words_add_all(struct words *words, const struct words *more);
bool words_contain(const struct words *words, const char *text);

static inline struct names words_names(const struct words *words) {
    return (struct names){(const char *const *)words->items, sizeof *words->items, words->count};
}

// Adds the words to `text`, with `separator` between them.
void words_join(struct text *text, const struct words *words, const char *separator);

// Splits at white space. A word that starts with '#' begins a comment, one that ends in '\' is
// joined to the next, and one that starts with a single quote is unquoted as by a shell.
// Double quotes are ordinary letters, as they are to benchdnn. On failure, *line says where.
bool words_split(const char *text, struct words *words, int *line, struct error *error);

// Adds `word` so that words_split gives it back, and a shell runs nothing that is in it.
void words_quote(struct text *text, const char *word);
