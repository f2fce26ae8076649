#include "base/words.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const char blanks[] = " \t\r\n\v\f";

void words_add(struct words *words, const char *text, int line) {
    if (words->count == words->capacity) {
        words->capacity = 2 * words->capacity + 8;
        words->items = memory_resize(words->items, (size_t)words->capacity, sizeof *words->items);
    }
    words->items[words->count++] = (struct word){memory_copy_string(text), line};
}

void words_free(struct words *words) {
    if (!words->items)
        return;
    for (int i = 0; i < words->count; i++)
        free(words->items[i].text);
    free(words->items);
    *words = (struct words){0};
}

void words_add_all(struct words *words, const struct words *more) {
    for (int i = 0; i < more->count; i++)
        words_add(words, more->items[i].text, more->items[i].line);
}

bool words_contain(const struct words *words, const char *text) {
    for (int i = 0; i < words->count; i++) {
        if (strcmp(words->items[i].text, text) == 0)
            return true;
    }
    return false;
}

void words_join(struct text *text, const struct words *words, const char *separator) {
    for (int i = 0; i < words->count; i++)
        text_printf(text, "%s%s", i ? separator : "", words->items[i].text);
}

// Reads a word of quoted pieces and escaped quotes. Returns its end, or NULL if a quote is open.
static const char *read_quoted(const char *at, struct text *word) {
    while (*at && !strchr(blanks, *at)) {
        if (*at == '\'') {
            const size_t length = strcspn(++at, "'\n");
            if (at[length] != '\'')
                return NULL;
            text_add_bytes(word, at, length);
            at += length + 1;
        } else {
            at += at[0] == '\\' && at[1] == '\'';
            text_add_bytes(word, at++, 1);
        }
    }
    return at;
}

// A lone backslash carries on a list that stops at a separator, as in "f32, \". After any other
// word it only breaks the line, as in a shell. Returns the line on which the word began.
static int reopen_unfinished(struct words *words, struct text *word, int line) {
    struct word *last = words->count ? &words->items[words->count - 1] : NULL;
    if (!last || !*last->text || !strchr(",+:=_", last->text[strlen(last->text) - 1]))
        return line;
    text_add(word, last->text);
    free(last->text);
    words->count--;
    return last->line;
}

bool words_split(const char *text, struct words *words, int *line, struct error *error) {
    struct text word = {0};
    int first_line = 0;
    *line = 1;
    for (const char *at = text; *at;) {
        if (strchr(blanks, *at)) {
            *line += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
            at++;
            continue;
        }
        if (*at == '#') {
            at += strcspn(at, "\r\n");
            continue;
        }
        if (word.length == 0)
            first_line = *line;
        bool continues = false;
        if (*at == '\'') {
            at = read_quoted(at, &word);
            if (!at) {
                text_free(&word);
                return FAIL(error, "a single quote is not closed");
            }
        } else {
            const size_t length = strcspn(at, blanks);
            continues = at[length - 1] == '\\';
            if (continues && length == 1 && word.length == 0)
                first_line = reopen_unfinished(words, &word, first_line);
            text_add_bytes(&word, at, length - continues);
            at += length;
        }
        if (!continues) {
            words_add(words, text_string(&word), first_line);
            text_clear(&word);
        }
    }
    if (word.length)
        words_add(words, text_string(&word), first_line);
    text_free(&word);
    return true;
}

static bool needs_quotes(const char *word) {
    static const char plain[] = "_-+=:,./@%*0123456789abcdefghijklmnopqrstuvwxyz"
                                "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    static bool is_plain[256];
    for (const char *at = plain; !is_plain['Z']; at++)
        is_plain[(unsigned char)*at] = true;
    int double_quotes = 0;
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (!is_plain[*at] && *at < 0x80 && *at != '"')
            return true;
        double_quotes += *at == '"';
    }
    return !*word || double_quotes % 2;
}

void words_quote(struct text *text, const char *word) {
    if (!needs_quotes(word)) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1) {
        text_add_bytes(text, word, (size_t)(quote - word));
        text_add(text, "'\\''");
    }
    text_add(text, word);
    text_add(text, "'");
}
