#include "input/suite.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "op/op.h"

void suite_warn(struct suite *suite, const char *format, ...) {
    char warning[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning, sizeof warning, format, arguments);
    va_end(arguments);
    for (int i = 0; i < suite->warnings.count; i++) {
        if (strcmp(suite->warnings.items[i].text, warning) == 0)
            return;
    }
    if (suite->warnings.count < 100)
        words_add(&suite->warnings, warning, 0);
}

bool suite_is_verbatim(const char *word) {
    char name[64];
    text_format(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const char *bare = name + strspn(name, "-");
    enum option_id id = OPTION_NONE;
    struct error ignored;
    return !op_find(bare) &&
           (!option_find(bare, NULL, &id, &ignored) || option_get(id)->scope == SCOPE_PROBLEM);
}

static bool apply_words(const struct words *words, struct problem *problem, struct error *error) {
    const struct op *op = NULL;
    for (int i = 0; !op && i < words->count; i++)
        op =
            text_starts_with(words->items[i].text, "--") ? op_find(words->items[i].text + 2) : NULL;
    if (!op)
        return FAIL(error, "the line names no driver");
    driver_start_problem(&op->driver, problem);

    for (int i = 0; i + 1 < words->count; i++) {
        if (!op->driver.syntax && suite_is_verbatim(words->items[i].text)) {
            text_append(problem->verbatim, PATH_SIZE, "%s ", words->items[i].text);
            continue;
        }
        char *value = words->items[i].text;
        const char *name = text_next_field(&value, '=');
        enum option_id id = OPTION_NONE;
        if (value && !(option_find(name + strspn(name, "-"), &op->driver, &id, error) &&
                       option_is_in_line(id) && option_apply(id, value, problem, error)))
            return FAIL_IN(error, "%s", name);
    }
    const char *descriptor = words->items[words->count - 1].text;
    if (op->driver.syntax)
        return problem_parse_descriptor(problem, descriptor, error);
    text_append(problem->verbatim, PATH_SIZE, "%s", descriptor);
    return true;
}

bool suite_parse_line(const char *line, struct problem *problem, struct error *error) {
    struct words words = {0};
    int line_number = 0;
    const bool ok =
        words_split(line, &words, &line_number, error) && apply_words(&words, problem, error);
    words_free(&words);
    return ok;
}

void suite_get(const struct suite *suite, int index, struct problem *problem) {
    struct error error;
    if (!suite_parse_line(suite->cases.items[index].text, problem, &error)) {
        fprintf(stderr, "dnnprobe: internal error: %s: %s\n", suite->cases.items[index].text,
                error.message);
        abort();
    }
}

int suite_number(const struct suite *suite, enum option_id id) {
    return suite->reports[id] ? (int)strtol(suite->reports[id], NULL, 10) : 0;
}

void suite_free(struct suite *suite) {
    words_free(&suite->cases);
    words_free(&suite->warnings);
    for (int id = 0; id < OPTION_COUNT; id++)
        free(suite->reports[id]);
    *suite = (struct suite){0};
}
