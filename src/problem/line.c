#include "problem/line.h"

#include <string.h>

#include "problem/op.h"

static bool has_same_bytes(const struct option *option, const struct problem *a,
                           const struct problem *b) {
    const size_t offset = option->offset;
    return memcmp((const char *)a + offset, (const char *)b + offset, option->size) == 0;
}

void line_words(struct words *words, const struct problem *problem, enum line_form form) {
    const struct problem *defaults = op_defaults(problem->op);
    const bool spells_defaults = form == LINE_WHOLE && problem->settings.spells_defaults;
    struct text word = {0};
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const struct option *option = option_get(id);
        if (id == OPTION_ENGINE) {
            text_clear(&word);
            text_printf(&word, "--%s", problem->op->name);
            words_add(words, word.data, 0);
        }
        if (!option_is_in_line(id) || (id >= OPTION_SHARED_COUNT && !op_takes(problem->op, id)) ||
            (!spells_defaults && has_same_bytes(option, problem, defaults)) ||
            !op_takes(problem->op, id) ||
            (form == LINE_ID && option->scope == SCOPE_SETTING && id != OPTION_ENGINE))
            continue;
        text_clear(&word);
        text_add(&word, "--");
        text_add(&word, option->name);
        text_add(&word, "=");
        const size_t start = word.length;
        option_print(&word, id, problem);
        const bool is_spelled =
            spells_defaults && option->help && word.length > start &&
            (option->scope == SCOPE_PROBLEM || id == OPTION_MODE || id == OPTION_ENGINE);
        if (is_spelled || strcmp(word.data + start, op_default(problem->op, id)) != 0)
            words_add(words, word.data, 0);
    }
    text_clear(&word);
    problem_print_descriptor(&word, problem);
    for (char *cursor = word.data; cursor;)
        words_add(words, text_next_field(&cursor, problem->op->syntax ? '\0' : ' '), 0);
    text_free(&word);
}

void line_print(struct text *text, const struct problem *problem, enum line_form form) {
    struct words words = {0};
    line_words(&words, problem, form);
    for (int i = 0; i < words.count; i++) {
        if (i)
            text_add(text, " ");
        words_quote(text, words.items[i].text);
    }
    words_free(&words);
}

void line_print_option(struct text *text, const struct problem *problem, enum option_id id) {
    struct text word = {0};
    if (id) {
        text_printf(&word, "--%s=", option_get(id)->name);
        option_print(&word, id, problem);
    } else {
        problem_print_descriptor(&word, problem);
    }
    words_quote(text, word.data);
    text_free(&word);
}

bool line_differs(const struct problem *a, const struct problem *b, enum option_id id) {
    if (id && (!option_is_in_line(id) || !op_takes(a->op, id)))
        return false;
    struct text words[2] = {{0}};
    line_print_option(&words[0], a, id);
    line_print_option(&words[1], b, id);
    const bool differs = strcmp(words[0].data, words[1].data) != 0;
    text_free(&words[0]);
    text_free(&words[1]);
    return differs;
}
