#include "input/suite.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "input/model/model.h"
#include "ops/table.h"
#include "problem/line.h"

enum { MOST_WARNINGS = 100, MOST_ERRORS = 1000 };

// False if the message is new, but the list is full.
__attribute__((format(printf, 4, 0))) static bool add_message(struct suite *suite,
                                                              struct words *list, int most,
                                                              const char *format,
                                                              va_list arguments) {
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    if ((*lookup_at(&suite->messages, message))++)
        return true;
    if (list->count == most)
        return false;
    words_add(list, message, 0);
    return true;
}

void suite_warn(struct suite *suite, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_message(suite, &suite->warnings, MOST_WARNINGS, format, arguments);
    va_end(arguments);
}

void suite_reject(struct suite *suite, const char *format, ...) {
    if (suite->is_refused)
        return;
    suite->is_refused = suite->limits.is_stopped;
    va_list arguments;
    va_start(arguments, format);
    suite->unlisted_errors +=
        !add_message(suite, &suite->errors, MOST_ERRORS + suite->is_refused, format, arguments);
    va_end(arguments);
}

void suite_print_id(struct text *id, const struct problem *problem, int repeat) {
    line_print(id, problem, LINE_ID);
    if (repeat > 1)
        text_printf(id, " #%d", repeat);
}

void suite_print_name(struct text *text, const struct problem *problem,
                      const struct annotation *annotation) {
    const char *name = annotation && annotation->name ? annotation->name : "";
    text_printf(text, "%s%s%s", name, *name && problem->name[0] ? "/" : "", problem->name);
}

int suite_count_id(struct suite *suite, const char *id) {
    return ++*lookup_at_digest(&suite->occurrences, lookup_quick_digest(0, id));
}

int suite_count_problem(struct suite *suite, const struct problem *problem) {
    struct text id = {0};
    suite_print_id(&id, problem, 1);
    const int repeat = suite_count_id(suite, id.data);
    text_free(&id);
    return repeat;
}

struct suite_case suite_make_case(const struct problem *problem, const char *line,
                                  const struct annotation *annotation) {
    const struct settings *settings = &problem->settings;
    return (struct suite_case){.line = memory_copy_string(line),
                               .annotation = annotation,
                               .mode = settings->mode,
                               .precision = settings->precision,
                               .saves_packed = settings->save_packed[0],
                               .has_plugin = settings->environment.plugin[0],
                               .has_gpu_model = settings->environment.gpu_model};
}

void suite_add(struct suite *suite, struct suite_case added) {
    suite->cases = memory_make_room(suite->cases, suite->count, sizeof *suite->cases);
    suite->cases[suite->count++] = added;
}

void suite_drop(struct suite_case *dropped) {
    for (int i = 0; i < dropped->variant_count; i++)
        free(dropped->variants[i].line);
    free(dropped->variants);
    free(dropped->line);
    *dropped = (struct suite_case){0};
}

void suite_compact(struct suite *suite) {
    int kept = 0;
    for (int i = 0; i < suite->count; i++) {
        if (suite->cases[i].line)
            suite->cases[kept++] = suite->cases[i];
    }
    suite->count = kept;
}

const struct annotation *suite_keep_annotation(struct suite *suite,
                                               const struct annotation *annotation) {
    struct annotation *copy = memory_new(1, sizeof *copy);
    *copy = annotation_copy(annotation);
    suite->annotations =
        memory_make_room(suite->annotations, suite->annotation_count, sizeof(void *));
    suite->annotations[suite->annotation_count++] = copy;
    return copy;
}

bool suite_is_verbatim(const char *word) {
    if (*word != '-')
        return true;
    char name[64];
    text_format(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const char *bare = name + strspn(name, "-");
    const enum option_id id = option_named(bare, NULL);
    return !op_find(bare) && (!id || option_get(id)->scope == SCOPE_PROBLEM);
}

// `descriptor` gets the last word, and before it the options of a driver that dnnprobe lacks.
static bool apply_words(const struct words *words, struct problem *problem, struct text *descriptor,
                        struct error *error) {
    const struct op *op = NULL;
    for (int i = 0; !op && i < words->count; i++)
        op =
            text_starts_with(words->items[i].text, "--") ? op_find(words->items[i].text + 2) : NULL;
    if (!op)
        return FAIL(error, "the line names no driver");
    op_start_problem(op, problem);

    for (int i = 0; i + 1 < words->count; i++) {
        if (!op->syntax && suite_is_verbatim(words->items[i].text)) {
            text_printf(descriptor, "%s ", words->items[i].text);
            continue;
        }
        char *value = words->items[i].text;
        const char *name = text_next_field(&value, '=');
        enum option_id id = OPTION_NONE;
        if (value && !(option_find(name + strspn(name, "-"), op, &id, error) &&
                       option_is_in_line(id) && option_apply(id, value, problem, error)))
            return FAIL_IN(error, "%s", name);
    }
    text_add(descriptor, words->items[words->count - 1].text);
    return problem_parse_descriptor(problem, descriptor->data, error);
}

bool suite_parse_line(const char *line, struct problem *problem, struct error *error) {
    struct words words = {0};
    int line_number = 0;
    bool ok = words_split(line, &words, &line_number, error);
    int first = words.count;
    while (first > 0 && strcmp(words.items[first - 1].text, "--reset") != 0)
        first--;
    const struct words last_case = {first ? &words.items[first] : words.items, words.count - first};
    struct text descriptor = {0};
    ok = ok && apply_words(&last_case, problem, &descriptor, error);
    text_free(&descriptor);
    words_free(&words);
    return ok;
}

void suite_get_line(const char *line, struct problem *problem) {
    struct error error;
    if (!suite_parse_line(line, problem, &error))
        error_internal("%s: %s", line, error.message);
}

void suite_get_case(const struct suite_case *source, struct problem *problem) {
    suite_get_line(source->line, problem);
    problem->settings.precision = source->precision;
}

void suite_get(const struct suite *suite, int index, struct problem *problem) {
    suite_get_case(&suite->cases[index], problem);
}

int suite_number(const struct suite *suite, enum option_id id) {
    return suite->values[id] ? (int)strtol(suite->values[id], NULL, 10) : 0;
}

void suite_free(struct suite *suite) {
    for (int i = 0; i < suite->count; i++)
        suite_drop(&suite->cases[i]);
    free(suite->cases);
    for (int i = 0; i < suite->annotation_count; i++) {
        annotation_free(suite->annotations[i]);
        free(suite->annotations[i]);
    }
    free(suite->annotations);
    for (int id = 0; id < MAX_OPTIONS; id++)
        free(suite->values[id]);
    log_free(&suite->log);
    for (int i = 0; i < suite->model_count; i++) {
        free(suite->models[i]->file);
        free(suite->models[i]->passes);
        free(suite->models[i]);
    }
    free(suite->models);
    input_limits_free(&suite->limits);
    words_free(&suite->warnings);
    words_free(&suite->errors);
    lookup_free(&suite->sharded);
    lookup_free(&suite->inputs);
    lookup_free(&suite->messages);
    lookup_free(&suite->occurrences);
    *suite = (struct suite){0};
}
