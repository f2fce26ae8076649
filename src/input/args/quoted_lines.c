#include "input/args/quoted_lines.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "input/args/batch.h"
#include "input/args/flag.h"
#include "input/args/old_spelling.h"
#include "input/log/log_input.h"
#include "input/pasted/pasted.h"
#include "input/yaml/case_folder.h"

// A path, a pattern and a problem's name may have spaces in them.
static bool may_have_spaces(const char *word) {
    static const char *const kinds[] = {"FILE",     "DIR",    "PATH",   "REGEX",
                                        "TEMPLATE", "PREFIX", "KERNELS"};
    struct flag flag = {0};
    const enum option_id id = flag_option(word, &flag);
    if (*word != '-')
        return strpbrk(word, "n/");
    if (!id)
        return !old_spelling_is_option(word);
    // The DIR of --dir is a direction, which has choices.
    return flag.value && option_get(id)->value_name && !option_get(id)->choices.count &&
           (option_is_for_run(id) || names_find(NAMES(kinds), option_get(id)->value_name) >= 0);
}

static bool has_only_options_and_problems(const struct words *words) {
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i].text;
        if (!text_starts_with(word, "--") && (strchr(word, '=') || !strpbrk(word, "0123456789")))
            return false;
    }
    return true;
}

static bool has_lines(const char *argument, const struct words *words) {
    const char *first = words->items[0].text;
    const char *last = words->items[words->count - 1].text;
    // A template may have line breaks between its fields.
    if (text_starts_with(argument, "--perf-template=") && *last != '-' && strchr(last, '%'))
        return false;
    if (strpbrk(argument, "\r\n") || isspace((unsigned char)*argument))
        return true;
    if (!may_have_spaces(first))
        return *first == '-' || has_only_options_and_problems(words);
    const bool is_input = text_starts_with(first, "--batch=") ||
                          text_starts_with(first, "--case=") ||
                          text_starts_with(first, "--plugin=");
    return is_input && words->count > 1 && text_starts_with(words->items[1].text, "--");
}

bool quoted_lines_split(const char *argument, struct input_limits *limits, struct words *words,
                        struct error *error) {
    struct words split = {0};
    // "$(cat FILE)" keeps a file's byte-order mark.
    const char *text = argument + (text_starts_with(argument, "\xEF\xBB\xBF") ? 3 : 0);
    const bool may_be_lines = strpbrk(argument, " \t\r\n") && access(argument, F_OK) != 0 &&
                              !pasted_is_command(argument) && !log_input_is_named(argument) &&
                              !case_folder_has_suffix(argument) &&
                              batch_split(text, limits, &split, &(int){0}, error);
    if (may_be_lines && split.count && has_lines(text, &split))
        words_add_all(words, &split);
    else
        words_add(words, argument, 0);
    words_free(&split);
    return !limits->is_stopped;
}
