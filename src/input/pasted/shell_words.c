#include "input/pasted/shell_words.h"

#include <ctype.h>
#include <string.h>

static void straighten(const char *text, struct text *straight) {
    static const char *const pairs[][2] = {
        {"\u201C", "\""}, {"\u201D", "\""},  {"\u2018", "'"},  {"\u2019", "'"},
        {"\u00A0", " "},  {"\u2013-", "--"}, {"\u2013", "--"}, {"\u2014", "--"},
        {"\u200B", ""},   {"\r\n", "\n"},    {"\r", "\n"},     {"\t", " "},
    };
    char first_bytes[COUNT_OF(pairs) + 1] = "";
    for (int row = 0; row < COUNT_OF(pairs); row++)
        first_bytes[row] = *pairs[row][0];
    text_add(straight, "");
    while (*text) {
        const size_t plain = strcspn(text, first_bytes);
        text_add_bytes(straight, text, plain);
        text += plain;
        if (!*text)
            break;
        int row = 0;
        while (row < COUNT_OF(pairs) && !text_starts_with(text, pairs[row][0]))
            row++;
        if (row < COUNT_OF(pairs))
            text_add(straight, pairs[row][1]);
        else
            text_add_bytes(straight, text, 1);
        text += row < COUNT_OF(pairs) ? strlen(pairs[row][0]) : 1;
    }
    text_drop_escapes(straight->data);
}

// How many bytes a backslash and the end of its line take, or 0.
static size_t continuation_length(const char *at) {
    const size_t length = *at == '\\' ? 1 + strspn(at + 1, " ") : 0;
    return length && at[length] == '\n' ? length + 1 : 0;
}

// A quote that its line does not close is an apostrophe, as in a prompt or an error message.
static const char *read_word(const char *at, struct text *word) {
    while (*at && !strchr(" \n;&|<>`", *at)) {
        const size_t quoted = *at == '\''  ? strcspn(at + 1, "'\n")
                              : *at == '"' ? strcspn(at + 1, "\"\n")
                                           : 0;
        if ((*at == '\'' || *at == '"') && at[1 + quoted] == *at) {
            text_add_bytes(word, at + 1, quoted);
            at += quoted + 2;
        } else if (continuation_length(at)) {
            at += continuation_length(at);
        } else if (*at == '\\' && (at[1] == ' ' || !at[1])) {
            // What is left of a continuation once its lines have been joined.
            return at + 1;
        } else {
            at += at[0] == '\\' && ispunct((unsigned char)at[1]);
            text_add_bytes(word, at++, 1);
        }
    }
    return at;
}

void shell_words_split(const char *text, struct words *words) {
    struct text straight = {0};
    struct text word = {0};
    // Until a line has an argument, '#' and '>' are more likely the end of a prompt.
    bool has_arguments = false;
    bool follows_option = false;
    straighten(text, &straight);
    for (const char *at = straight.data; *at;) {
        const size_t digits = strspn(at, "0123456789");
        text_clear(&word);
        if (*at == ' ' || *at == '`') {
            at++;
        } else if (*at == '#' && has_arguments) {
            at += strcspn(at, "\n");
        } else if (at[digits] == '>' || at[digits] == '<') {
            at += digits + strspn(at + digits, "<>& ");
            at = has_arguments ? read_word(at, &word) : at;
        } else if (strchr("\n;&|", *at)) {
            has_arguments = has_arguments && *at != '\n';
            words_add(words, "", *at++ == '\n');
        } else {
            at = read_word(at, &word);
            if (!word.length)
                continue;
            // A broken line may go on with just the problem.
            has_arguments = has_arguments || text_starts_with(word.data, "--") ||
                            (follows_option && strpbrk(word.data, "0123456789"));
            follows_option = text_starts_with(word.data, "--");
            words_add(words, word.data, 0);
        }
    }
    text_free(&word);
    text_free(&straight);
}
