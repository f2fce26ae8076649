#include "input/model/model_input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "input/args/arguments.h"
#include "input/args/flag.h"
#include "input/model/config.h"
#include "input/model/model.h"
#include "input/ranges.h"

enum { DEFAULT_CONTEXT = 512, LONGEST_CONTEXT = 1 << 24, MOST_CONTENDERS = 256 };

static bool add_tokens(struct model_request *request, const char *text, struct error *error) {
    int64_t tokens = 0;
    if (!number_parse_integer(text, 1, LONGEST_CONTEXT, &tokens, error))
        return false;
    for (int i = 0; i < request->count; i++) {
        if (request->tokens[i] == tokens)
            return true;
    }
    if (request->count == MOST_PASSES)
        return FAIL(error, "it may have at most %d values", MOST_PASSES);
    request->tokens[request->count++] = tokens;
    return true;
}

static bool add_range(struct model_request *request, const char *text, struct error *error) {
    if (!strstr(text, ".."))
        return add_tokens(request, text, error);
    struct ranges ranges;
    struct text size = {0};
    bool ok = ranges_parse(text, &ranges, error);
    for (bool has_more = ok; has_more; has_more = ok && ranges_advance(&ranges)) {
        text_clear(&size);
        ranges_print(&size, &ranges);
        ok = add_tokens(request, text_string(&size), error);
    }
    text_free(&size);
    return ok;
}

bool model_request_set(struct model_request *request, enum option_id id, const char *value,
                       struct error *error) {
    if (id == OPTION_CONTEXT)
        return number_parse_integer(value, 1, LONGEST_CONTEXT, &request->context, error);
    char *copy = memory_copy_string(value);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;)
        ok = add_range(request, text_next_field(&cursor, ','), error);
    free(copy);
    return ok;
}

// A contender is one combination of the values that the command line gives to options of problems.
struct expansion {
    struct suite *suite;
    const struct presets *fallbacks, *overrides;
    int contender_count;
};

static bool tells_contenders_apart(const struct presets *overrides, enum option_id id) {
    return overrides->values[id].count && option_changes_problems(id) && option_is_in_line(id);
}

static bool count_contenders(struct expansion *expansion, struct error *error) {
    double count = 1;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (tells_contenders_apart(expansion->overrides, id))
            count *= expansion->overrides->values[id].count;
    }
    if (count > MOST_CONTENDERS)
        return FAIL(error, "the swept options make %.15g totals of it, and the limit is %d", count,
                    MOST_CONTENDERS);
    expansion->contender_count = (int)count;
    return true;
}

// Adds a contender's options to `label`, and leaves only its values in `chosen`, if that is given.
// Returns the first contender that makes the same case for `op`.
static int choose_values(const struct expansion *expansion, int contender, const struct op *op,
                         struct text *label, struct presets *chosen) {
    int stride = expansion->contender_count;
    int first = 0;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const struct words *values = &expansion->overrides->values[id];
        if (!tells_contenders_apart(expansion->overrides, id))
            continue;
        stride /= values->count;
        const int index = contender / stride % values->count;
        const char *name = option_get(id)->name;
        first += op_takes(op, option_named(name, op)) ? index * stride : 0;
        text_printf(label, "%s--%s=%s", label->length ? " " : "", name, values->items[index].text);
        if (chosen)
            presets_set(chosen, id, &(struct words){&values->items[index], 1});
    }
    return first;
}

static bool add_cases(const struct expansion *expansion, const struct words *words,
                      const struct annotation *annotation, const struct presets *overrides,
                      struct error *error) {
    struct arguments *reader = memory_new(1, sizeof *reader);
    bool ok = true;
    reader->suite = expansion->suite;
    reader->sweep.fallbacks = expansion->fallbacks;
    reader->sweep.overrides = overrides;
    reader->sweep.annotation = suite_keep_annotation(expansion->suite, annotation);
    for (int i = 0; ok && i < words->count; i++)
        ok = arguments_read(reader, words->items[i].text, error);
    arguments_free(reader);
    free(reader);
    return ok;
}

static bool expand_step(const struct expansion *expansion, struct model_role role,
                        struct error *error) {
    const struct pass_step *step = &role.pass->steps[role.step];
    struct words words = {0};
    struct text text = {0};
    text_printf(&text, "%sn%s", step->line, step->name);
    bool ok = words_split(text.data, &words, &(int){0}, error);
    const struct op *op = flag_op(words.items[0].text);
    for (int first = 0; ok && first < expansion->contender_count; first++) {
        struct annotation annotation = {
            .file = memory_copy_string(role.model->file), .calls = step->calls, .role = role};
        struct presets chosen = presets_copy(expansion->overrides);
        words_add(&annotation.labels, forward_pass_part_name(step->part), 0);
        for (int other = first; other < expansion->contender_count; other++) {
            text_clear(&text);
            if (choose_values(expansion, other, op, &text, other == first ? &chosen : NULL) ==
                first)
                words_add(&annotation.role.contenders, text_string(&text), 0);
        }
        if (annotation.role.contenders.count)
            ok = add_cases(expansion, &words, &annotation, &chosen, error);
        presets_free(&chosen);
        annotation_free(&annotation);
    }
    words_free(&words);
    text_free(&text);
    return ok;
}

static void make_passes(struct model *model, const struct model_request *request,
                        struct suite *suite) {
    const int64_t positions = model->decoder.positions ? model->decoder.positions : INT64_MAX;
    const int64_t context =
        request->context ? request->context : number_min(DEFAULT_CONTEXT, positions);
    model->pass_count = request->count ? request->count : 1;
    model->passes = memory_new((size_t)model->pass_count, sizeof *model->passes);
    for (int i = 0; i < model->pass_count; i++) {
        model->passes[i] =
            forward_pass_make(&model->decoder, request->count ? request->tokens[i] : 1, context);
        if (model->passes[i].context > positions)
            suite_warn(suite,
                       "%.400s: a context of %" PRId64 " is beyond the model's %" PRId64
                       " positions",
                       model->file, model->passes[i].context, positions);
    }
}

static bool read_config(struct model *model, struct suite *suite, struct error *error) {
    struct text contents = {0};
    struct words warnings = {0};
    bool ok = input_limits_read(&suite->limits, model->file, &contents, error);
    if (!ok && access(model->file, F_OK) != 0)
        text_append(error->message, sizeof error->message,
                    "; --model takes a config.json on this machine, or its folder");
    ok = ok && (config_parse(text_string(&contents), &model->decoder, &warnings, error) ||
                FAIL_IN(error, "%.400s", model->file));
    for (int i = 0; i < warnings.count; i++)
        suite_warn(suite, "%.400s: %s", model->file, warnings.items[i].text);
    text_format(model->id, sizeof model->id, "%016" PRIx64,
                lookup_digest(lookup_digest(0, model->file), text_string(&contents)));
    *lookup_at(&suite->inputs, file_identify(model->file).text) = 1;
    words_free(&warnings);
    text_free(&contents);
    return ok;
}

static bool expand_model(struct expansion *expansion, const struct model *model,
                         struct error *error) {
    bool ok = count_contenders(expansion, error);
    for (const struct forward_pass *pass = model->passes; pass < model->passes + model->pass_count;
         pass++) {
        for (int step = 0; ok && step < pass->count; step++)
            ok = expand_step(expansion, (struct model_role){model, pass, step}, error);
    }
    return ok || FAIL_IN(error, "%.400s", model->file);
}

void model_input_read(const char *path, const struct model_request *request,
                      const struct presets *fallbacks, const struct presets *overrides,
                      struct suite *suite) {
    if (!*path) {
        suite_reject(suite, "--model=: the file name is missing");
        return;
    }
    struct model *model = memory_new(1, sizeof *model);
    struct text file = {0};
    struct error error;
    text_add(&file, path);
    if (file_is_folder(path))
        text_add(&file, text_ends_with(path, "/") ? "config.json" : "/config.json");
    model->file = file.data;
    suite->models = memory_make_room(suite->models, suite->model_count, sizeof(void *));
    suite->models[suite->model_count++] = model;
    const bool is_read = read_config(model, suite, &error);
    if (is_read)
        make_passes(model, request, suite);
    if (!is_read || !expand_model(&(struct expansion){suite, fallbacks, overrides}, model, &error))
        suite_reject(suite, "%s", error.message);
}
