#include "input/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "input/data_folder.h"
#include "input/descriptor.h"
#include "input/normalize.h"
#include "input/pattern.h"
#include "input/ranges.h"
#include "problem/line.h"
#include "problem/precision.h"

void sweep_clear(struct sweep *sweep, enum option_id id) {
    sweep->counted_op = NULL;
    words_free(&sweep->values[id]);
}

void sweep_free(struct sweep *sweep) {
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id))
        sweep_clear(sweep, id);
}

void sweep_set_unchecked(struct sweep *sweep, enum option_id id, const char *text) {
    sweep_clear(sweep, id);
    sweep_clear(sweep, presets_opposite(id));
    // An empty value asks for the option's own default, so it has to hide a fallback.
    if (*text || (sweep->fallbacks && sweep->fallbacks->values[option_family(id)].count))
        presets_split(id, text, &sweep->values[id]);
}

bool sweep_set(struct sweep *sweep, enum option_id id, const char *text, struct error *error) {
    sweep_set_unchecked(sweep, id, text);
    for (int i = 0; i < sweep->values[id].count; i++) {
        if (!presets_check(id, false, sweep->values[id].items[i].text, error))
            return false;
    }
    return true;
}

struct expansion {
    const struct sweep *sweep;
    struct suite *suite;
    const struct words *values[MAX_OPTIONS]; // NULL where the option is at its default
    enum option_id order[MAX_OPTIONS];       // the options that have values, slowest first
    const char *applied[MAX_OPTIONS];        // the value that `problem` has for each of those
    int count;
    regex_t patterns[2]; // of --match
    int pattern_count;
    struct problem problem;
    struct problem finished;
    struct signature signature;
    struct text line, id;
    const char *origin;      // the finished case's line before its precision changed it, or NULL
    struct lookup converted; // 1 for each case that a precision has made of this descriptor
};

static bool matches(const struct expansion *expansion) {
    const struct annotation *annotation = expansion->sweep->annotation;
    const char *group = annotation && annotation->name ? annotation->name : "";
    struct text name = {0};
    bool is_wanted = true;
    if (expansion->pattern_count)
        suite_print_name(&name, &expansion->finished, annotation);
    for (const regex_t *pattern = expansion->patterns;
         pattern < expansion->patterns + expansion->pattern_count; pattern++)
        is_wanted = is_wanted && (regexec(pattern, expansion->line.data, 0, NULL, 0) == 0 ||
                                  (name.length && regexec(pattern, name.data, 0, NULL, 0) == 0) ||
                                  (*group && regexec(pattern, group, 0, NULL, 0) == 0));
    text_free(&name);
    return is_wanted;
}

static bool check_case(struct expansion *expansion, struct error *error) {
    const struct problem *problem = &expansion->finished;
    const struct settings *settings = &problem->settings;
    const struct signature *signature = &expansion->signature;
    struct suite *suite = expansion->suite;
    struct packed_file packed = {0};
    if (!op_declare(problem, &expansion->signature, error))
        return false;
    if (!signature->count)
        return true;
    if (signature->warning[0])
        suite_warn(suite, "%s: %s", problem->file, signature->warning);
    if (problem->file[0])
        *lookup_at(&suite->inputs, file_identify(problem->file).text) = 1;
    if (settings->environment.plugin[0])
        *lookup_at(&suite->inputs, file_identify(settings->environment.plugin).text) = 1;
    if (settings->load_packed[0])
        *lookup_at(&suite->inputs, file_identify(settings->load_packed).text) = 1;
    const bool ok =
        (!settings->data[0] || data_folder_check(problem, signature, suite, error)) &&
        (!settings->load_packed[0] || data_folder_read_packed(problem, signature, &packed, error));
    packed_file_free(&packed);
    return ok;
}

// Both problems are zero past the op's own parameters, and that is most of their bytes.
static void copy_problem(struct problem *copy, const struct problem *problem) {
    memcpy(copy, problem, offsetof(struct problem, params) + problem->op->params.size);
}

static bool is_typed(const struct expansion *expansion, enum option_id family) {
    const struct presets *overrides = expansion->sweep->overrides;
    return overrides && overrides->values[OPTION_PRECISION].count
               ? overrides->values[family].count > 0
               : expansion->suite->given[family];
}

// A precision on the command line replaces what files and logs say. Otherwise it only fills in.
static bool apply_precision(struct expansion *expansion, struct error *error) {
    struct problem *problem = &expansion->finished;
    const struct annotation *annotation = expansion->sweep->annotation;
    const char *obstacle = precision_obstacle(problem);
    if (obstacle && !(annotation && (annotation->calls || annotation->logged)))
        suite_warn(expansion->suite, "--precision=%s leaves a case of --%s as it is: %s",
                   precision_names[problem->settings.precision], problem->op->name, obstacle);
    bool kept[MAX_OPTIONS] = {0};
    for (int i = 0; i < expansion->count; i++) {
        const enum option_id family = option_family(expansion->order[i]);
        kept[family] = is_typed(expansion, family) || !is_typed(expansion, OPTION_PRECISION);
    }
    const enum precision precision = problem->settings.precision;
    problem->settings.precision = PRECISION_NONE;
    text_clear(&expansion->line);
    line_print(&expansion->line, problem, LINE_WHOLE);
    expansion->origin = string_pool_keep(expansion->line.data);
    problem->settings.precision = precision;
    if (!precision_apply(problem, kept, error))
        return false;
    normalize_case(problem, expansion->suite);
    return true;
}

// The types that a file sweeps all become one.
static bool is_converted_again(struct expansion *expansion) {
    struct text key = {0};
    text_printf(&key, "%s %d", expansion->line.data, (int)expansion->finished.settings.precision);
    const bool is_known = (*lookup_at(&expansion->converted, key.data))++;
    text_free(&key);
    return is_known;
}

static bool add_case(struct expansion *expansion, struct error *error) {
    const struct problem *problem = &expansion->finished;
    struct suite *suite = expansion->suite;
    copy_problem(&expansion->finished, &expansion->problem);
    // --mode-modifier changes only the default of --attr-scratchpad.
    if (expansion->values[OPTION_SCRATCHPAD])
        expansion->finished.settings.modifier = 0;
    normalize_case(&expansion->finished, suite);
    expansion->origin = NULL;
    if (problem->settings.precision && !apply_precision(expansion, error))
        return false;
    text_clear(&expansion->line);
    text_clear(&expansion->id);
    line_print_both(&expansion->line, &expansion->id, problem);
    if (problem->settings.precision && is_converted_again(expansion))
        return true;
    const bool is_wanted = matches(expansion);
    if (is_wanted && !check_case(expansion, error))
        return false;
    // Cases that are left out are numbered too, so that no selection changes an id.
    for (int i = 0; i < expansion->problem.settings.repeats; i++) {
        const int repeat = suite_count_id(suite, expansion->id.data);
        suite->unmatched += !is_wanted;
        if (!is_wanted)
            continue;
        struct suite_case added =
            suite_make_case(problem, expansion->line.data, expansion->sweep->annotation);
        added.repeat = repeat;
        added.origin = expansion->origin;
        added.given_minibatch = expansion->problem.minibatch;
        suite_add(suite, added);
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each option
static bool expand(struct expansion *expansion, int level, struct error *error) {
    if (level == expansion->count)
        return add_case(expansion, error);
    const enum option_id id = expansion->order[level];
    const struct words *values = expansion->values[id];
    const struct option *option = option_get(id);
    const bool matters = !option->matters || option->matters(&expansion->problem);
    for (int i = 0; i < (matters ? values->count : 1); i++) {
        const char *value = matters ? values->items[i].text : "";
        if (value != expansion->applied[level] &&
            !option_apply(id, value, &expansion->problem, error))
            return FAIL_IN(error, "%s does not take %s=%s", expansion->problem.op->name,
                           option->name, value);
        expansion->applied[level] = value;
        if (!expand(expansion, level + 1, error))
            return false;
    }
    return true;
}

static void lay_over(const struct words *layers[], enum option_id id, const struct words *values) {
    layers[presets_opposite(id)] = NULL;
    layers[id] = values;
}

static void lay_presets_over(const struct words *layers[], const struct op *op,
                             const struct presets *presets, bool *took) {
    for (enum option_id family = OPTION_FIRST; presets && family; family = option_next(family)) {
        if (!presets->values[family].count)
            continue;
        const enum option_id id = option_named(option_get(family)->name, op);
        if (op_takes(op, id)) {
            lay_over(layers, id, &presets->values[family]);
            took[family] = true;
        }
    }
}

// Sets the values that hold for each option. Returns those of --match that the overrides hide.
static const struct words *gather_values(const struct sweep *sweep, struct suite *suite,
                                         const struct words *layers[MAX_OPTIONS]) {
    lay_presets_over(layers, sweep->op, sweep->fallbacks, suite->took_fallback);
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (sweep->values[id].count)
            lay_over(layers, id, &sweep->values[id]);
    }
    const struct words *pattern = layers[OPTION_MATCH];
    layers[OPTION_MATCH] = NULL;
    lay_presets_over(layers, sweep->op, sweep->overrides, suite->took_override);
    return pattern;
}

// A bad number counts as one, and is reported when the sweep is expanded.
static double count_repeats(const struct words *values) {
    double sum = 0;
    for (int i = 0; i < values->count; i++) {
        int64_t repeats = 1;
        struct error ignored;
        number_parse_integer(values->items[i].text, 1, MAX_CASES, &repeats, &ignored);
        sum += (double)repeats;
    }
    return sum;
}

double sweep_count(struct sweep *sweep, struct suite *suite) {
    if (sweep->counted_op == sweep->op)
        return sweep->count;
    const struct words *layers[MAX_OPTIONS] = {0};
    gather_values(sweep, suite, layers);
    sweep->counted_op = sweep->op;
    sweep->count = 1;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const struct words *values = layers[id];
        if (values && option_is_in_line(id))
            sweep->count *= id == OPTION_REPEATS ? count_repeats(values) : values->count;
    }
    return sweep->count;
}

// A pattern that is not valid has been reported where it was given.
static void add_pattern(struct expansion *expansion, const struct words *pattern) {
    struct error ignored;
    if (pattern && pattern_compile(pattern->items[0].text,
                                   &expansion->patterns[expansion->pattern_count], &ignored))
        expansion->pattern_count++;
}

// Settings come first, so that a sweep over them changes workers as seldom as it can.
static bool order_options(struct expansion *expansion, struct error *error) {
    const struct op *op = expansion->problem.op;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (!expansion->values[id] || !option_is_in_line(id))
            continue;
        if (!op_takes(op, id))
            return FAIL(error, "--%s is not an option of --%s", option_get(id)->name, op->name);
        if (option_get(id)->scope != SCOPE_PROBLEM)
            expansion->order[expansion->count++] = id;
    }
    for (const struct op_option *entry = op->options; entry->id || entry->own; entry++) {
        if (expansion->values[option_listed(entry)])
            expansion->order[expansion->count++] = option_listed(entry);
    }
    return true;
}

// The text of a driver that dnnprobe lacks is cut at spaces when its line is made, and no piece may
// then turn into an option of dnnprobe's.
static bool check_verbatim(const struct problem *problem, struct error *error) {
    char *text = memory_copy_string(problem->verbatim);
    bool ok = true;
    for (char *cursor = text; ok && cursor;) {
        const char *word = text_next_field(&cursor, ' ');
        ok = suite_is_verbatim(word) ||
             FAIL(error, "'%.60s' is within a problem or a value; give it as its own word", word);
    }
    free(text);
    return ok;
}

static bool expand_descriptor(const struct sweep *sweep, const char *descriptor,
                              struct suite *suite, struct error *error) {
    struct expansion *expansion = memory_new(1, sizeof *expansion);
    expansion->sweep = sweep;
    expansion->suite = suite;
    copy_problem(&expansion->problem, op_defaults(sweep->op));
    // One filter narrows another, and does not replace it.
    add_pattern(expansion, gather_values(sweep, suite, expansion->values));
    add_pattern(expansion, expansion->values[OPTION_MATCH]);
    const bool ok = problem_parse_descriptor(&expansion->problem, descriptor, error) &&
                    check_verbatim(&expansion->problem, error) && order_options(expansion, error) &&
                    expand(expansion, 0, error);
    for (int i = 0; i < expansion->pattern_count; i++)
        regfree(&expansion->patterns[i]);
    text_free(&expansion->line);
    text_free(&expansion->id);
    signature_free(&expansion->signature);
    lookup_free(&expansion->converted);
    free(expansion);
    return ok;
}

static bool expand_leniently(const struct sweep *sweep, const char *descriptor, struct suite *suite,
                             struct error *error) {
    const int count = suite->count;
    struct text plain = {0};
    struct text note = {0};
    const bool is_settled = sweep->op->syntax && descriptor_settle_keys(descriptor, &plain, &note);
    bool ok = expand_descriptor(sweep, is_settled ? plain.data : descriptor, suite, error);
    // Where fitting the ranks does not help, the first error says more. benchdnn cuts no factor of
    // a product.
    if (!ok && !is_settled && suite->count == count &&
        descriptor_fit_ranks(descriptor, !sweep->op->summation, &plain, &note))
        ok = expand_descriptor(sweep, plain.data, suite, &(struct error){""});
    if (note.length && (ok || is_settled))
        suite_warn(suite, "%s", note.data);
    text_free(&plain);
    text_free(&note);
    return ok;
}

static bool expand_ranges(const struct sweep *sweep, struct ranges *ranges, struct suite *suite,
                          struct error *error) {
    struct text descriptor = {0};
    bool ok = true;
    do {
        text_clear(&descriptor);
        ranges_print(&descriptor, ranges);
        ok = expand_leniently(sweep, descriptor.data, suite, error) ||
             FAIL_IN(error, "%.200s", descriptor.data);
    } while (ok && ranges_advance(ranges));
    text_free(&descriptor);
    return ok;
}

bool sweep_expand(struct sweep *sweep, const char *descriptor, struct suite *suite,
                  struct error *error) {
    struct ranges ranges;
    const bool has_ranges = sweep->op->syntax && *descriptor != '-' && ranges_are_in(descriptor);
    if (has_ranges && !ranges_parse(descriptor, &ranges, error))
        return false;
    const double count = sweep_count(sweep, suite) * (has_ranges ? ranges_count(&ranges) : 1);
    if (!input_limits_add_cases(&suite->limits, count, error))
        return false;
    return suite->only_counts || (has_ranges ? expand_ranges(sweep, &ranges, suite, error)
                                             : expand_leniently(sweep, descriptor, suite, error));
}
