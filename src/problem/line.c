#include "problem/line.h"

#include <string.h>

#include "problem/op.h"

static bool has_same_bytes(const struct option *option, const struct problem *a,
                           const struct problem *b) {
    const size_t offset = option->offset;
    return memcmp((const char *)a + offset, (const char *)b + offset, option->size) == 0;
}

// The options that an op's lines may have, in their order. The list is good until the next call.
static const enum option_id *options_of(const struct op *op) {
    static const struct op *listed;
    static enum option_id ids[MAX_OPTIONS];
    if (op == listed)
        return ids;
    int count = 0;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (option_is_in_line(id) && op_takes(op, id))
            ids[count++] = id;
    }
    ids[count] = OPTION_NONE;
    listed = op;
    return ids;
}

// Calls `take` with each word, unquoted, and with whether the id has it too.
static void visit_words(const struct problem *problem, bool spells_defaults,
                        void (*take)(void *target, const char *word, bool is_in_id), void *target) {
    const struct problem *defaults = op_defaults(problem->op);
    struct text word = {0};
    for (const enum option_id *id = options_of(problem->op); *id; id++) {
        const struct option *option = option_get(*id);
        if (*id == OPTION_ENGINE) {
            text_clear(&word);
            text_add(&word, "--");
            text_add(&word, problem->op->name);
            take(target, word.data, true);
        }
        const bool is_untouched = has_same_bytes(option, problem, defaults);
        if ((is_untouched && !spells_defaults) ||
            (*id == OPTION_PRECISION && !problem->settings.data[0]))
            continue;
        text_clear(&word);
        text_add(&word, "--");
        text_add(&word, option->name);
        text_add(&word, "=");
        const size_t start = word.length;
        option_print(&word, *id, problem);
        const bool is_default = strcmp(word.data + start, op_default(problem->op, *id)) == 0;
        const bool is_spelled =
            spells_defaults && option->help && word.length > start &&
            (option->scope == SCOPE_PROBLEM || *id == OPTION_MODE || *id == OPTION_ENGINE);
        if (is_spelled || !is_default)
            take(target, word.data,
                 !is_default && !is_untouched &&
                     (option->scope != SCOPE_SETTING || *id == OPTION_ENGINE));
    }
    text_clear(&word);
    problem_print_descriptor(&word, problem);
    for (char *cursor = word.data; cursor;)
        take(target, text_next_field(&cursor, problem->op->syntax ? '\0' : ' '), true);
    text_free(&word);
}

static void list_any_word(void *words, const char *word, UNUSED bool is_in_id) {
    words_add(words, word, 0);
}

static void list_id_word(void *words, const char *word, bool is_in_id) {
    if (is_in_id)
        words_add(words, word, 0);
}

void line_words(struct words *words, const struct problem *problem, enum line_form form) {
    visit_words(problem, form == LINE_WHOLE && problem->settings.spells_defaults,
                form == LINE_WHOLE ? list_any_word : list_id_word, words);
}

// Each word gets a space after it, and the caller takes the last one off.
static void print_word(void *target, const char *word, bool is_in_id) {
    struct text **texts = target;
    const size_t start = texts[LINE_WHOLE]->length;
    words_quote(texts[LINE_WHOLE], word);
    text_add_bytes(texts[LINE_WHOLE], " ", 1);
    if (is_in_id)
        text_add_bytes(texts[LINE_ID], texts[LINE_WHOLE]->data + start,
                       texts[LINE_WHOLE]->length - start);
}

void line_print_both(struct text *whole, struct text *id, const struct problem *problem) {
    struct text *texts[] = {[LINE_WHOLE] = whole, [LINE_ID] = id};
    visit_words(problem, problem->settings.spells_defaults, print_word, texts);
    for (int i = 0; i < COUNT_OF(texts) && texts[i]->data; i++)
        texts[i]->data[--texts[i]->length] = '\0';
}

void line_print(struct text *text, const struct problem *problem, enum line_form form) {
    struct text other = {0};
    line_print_both(form == LINE_WHOLE ? text : &other, form == LINE_ID ? text : &other, problem);
    text_free(&other);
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
