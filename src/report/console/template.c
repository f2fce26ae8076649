#include "report/console/template.h"

#include <inttypes.h>
#include <string.h>

#include "base/vector.h"
#include "problem/line.h"
#include "problem/op.h"
#include "results/field.h"

enum field_id {
    // Figures, which take modifiers.
    TIME,
    FLOPS,
    BW,
    OPS,
    IBYTES,
    OBYTES,
    IOBYTES,
    CTIME,
    CPTIME,
    CPDTIME,
    CLOCKS,
    FREQ,
    // Text.
    PRB,
    DESC,
    NAME,
    IMPL,
    IDX,
    DRIVER,
    ATTR,
    MB,
    ROOF,
    LIMIT,
    OPTION, // any other name
};

static const char *const field_names[] = {
    "time",
    "flops",
    "bw",
    "ops",
    "ibytes",
    "obytes",
    "iobytes",
    "ctime",
    "cptime",
    "cpdtime",
    "clocks",
    "freq",
    "prb",
    "desc",
    "name",
    "impl",
    "idx",
    "driver",
    "attr",
    "mb",
    "roof",
    "limit",
    // benchdnn's fields for options, which are empty for a driver that has none such.
    "engine",
    "dir",
    "alg",
    "sdt",
    "dt",
    "ddt",
    "cfg",
    "stag",
    "wtag",
    "dtag",
    "tag",
    "ctx-init",
    "ctx-exe",
    "flags",
    "axis",
    "group",
    "prop",
    "stat_tag",
    "activation",
    "direction",
};

// The option that a field shows for a driver without one of its name.
static const char *const stand_ins[][2] = {
    {"cfg", "sdt"},
    {"sdt", "dt"},
    {"stag", "tag"},
    {"flags", "oflag"},
};

struct field {
    char statistic; // '-', '0', '+', '=' or none
    double unit;
    int id;
    char name[64];
    const char *label; // the unit and the name, up to the closing '%'
    const char *end;
};

// `at` is just after the opening '%'.
static bool read_field(const char *at, struct field *field, struct error *error) {
    *field = (struct field){.unit = 1};
    if (*at && strchr("-0+=", *at))
        field->statistic = *at++;
    field->label = at;
    if (*at && strchr("KMG", *at)) {
        field->unit = *at == 'K' ? 1e3 : *at == 'M' ? 1e6 : 1e9;
        at++;
    }
    const char *close = strchr(at, '%');
    if (!close)
        return FAIL(error, "the field '%%%.40s' has no closing '%%'", field->label);
    field->end = close + 1;
    text_format(field->name, sizeof field->name, "%.*s", (int)(close - at), at);
    const enum option_id option = option_named(field->name, NULL);
    field->id = OPTION;
    if (names_find(NAMES(field_names), field->name) < 0 && option && option_is_in_line(option))
        return true;
    if (!names_parse(NAMES(field_names), "field", field->name, &field->id, error))
        return false;
    text_copy(field->name, sizeof field->name, field_names[field->id]);
    field->id = field->id < OPTION ? field->id : OPTION;
    return true;
}

bool template_check(const char *template, struct error *error) {
    struct field field;
    for (const char *at = template ? strchr(template, '%') : NULL; at;
         at = strchr(field.end, '%')) {
        if (!read_field(at + 1, &field, error))
            return FAIL_IN(error, "--perf-template=%s", template);
    }
    return true;
}

bool template_needs_cache(const char *template) {
    struct field field;
    for (const char *at = template ? strchr(template, '%') : NULL;
         at && read_field(at + 1, &field, &(struct error){""}); at = strchr(field.end, '%')) {
        if (field.id >= CTIME && field.id <= CPDTIME && field.statistic && field.statistic != '+')
            return true;
    }
    return false;
}

bool template_shows_roof(const char *template) {
    struct field field;
    for (const char *at = template ? strchr(template, '%') : NULL;
         at && read_field(at + 1, &field, &(struct error){""}); at = strchr(field.end, '%')) {
        if (field.id == ROOF || field.id == LIMIT)
            return true;
    }
    return !template;
}

static void resolve(const char *template, const struct problem *problem, struct text *text) {
    static const char figures[] = "%Gops%,%+ctime%,%-time%,%-Gflops%,%0time%,%0Gflops%";
    if (!template || strcmp(template, "def") == 0)
        text_printf(text, "perf,%%engine%%,%%impl%%,%%name%%,%%prb%%,%s", figures);
    else if (strcmp(template, "csv") == 0)
        text_printf(text, "perf,%%engine%%,%%impl%%,%%name%%,%s,%%attr%%,%%desc%%,%s",
                    problem->op->csv_columns, figures);
    else
        text_add(text, template);
}

// As in benchdnn, the statistics are of two creations: the first, and one from the cache.
static double creation_ms(char statistic, double first_ms, double cached_ms) {
    return !statistic || statistic == '+' ? first_ms
           : statistic == '-'             ? lesser(cached_ms, first_ms)
                                          : (first_ms + lesser(cached_ms, first_ms)) / 2;
}

static double figure(const struct field *field, const struct result *result) {
    const struct timing *timing = &result->timing;
    const double ms = field->statistic == '0'   ? timing->mean_ms
                      : field->statistic == '+' ? timing->max_ms
                      : field->statistic == '=' ? timing->median_ms
                                                : timing->min_ms;
    const double per_second = ms > 0 ? 1e3 / ms : 0;
    const double describe_ms =
        creation_ms(field->statistic, result->describe_ms, result->cached_describe_ms);
    const double build_ms =
        creation_ms(field->statistic, result->build_ms, result->cached_build_ms);
    switch (field->id) {
    case TIME: return ms;
    case FLOPS: return result->operations * per_second;
    case BW: return (result->input_bytes + result->output_bytes) * per_second;
    case OPS: return result->operations;
    case IBYTES: return result->input_bytes;
    case OBYTES: return result->output_bytes;
    case IOBYTES: return result->input_bytes + result->output_bytes;
    case CTIME: return describe_ms + build_ms;
    case CPTIME: return build_ms;
    case CPDTIME: return describe_ms;
    default: return 0; // cycles are not counted, as in benchdnn's default build
    }
}

// OPTION_NONE if the op has neither the option nor one that stands in for it.
static enum option_id find_option(const char *name, const struct op *op) {
    for (int next = 0;; next++) {
        const enum option_id id = option_named(name, op);
        if (id && op_takes(op, id))
            return id;
        while (next < COUNT_OF(stand_ins) && strcmp(stand_ins[next][0], name) != 0)
            next++;
        if (next == COUNT_OF(stand_ins))
            return OPTION_NONE;
        name = stand_ins[next][1];
    }
}

// The rank of src, of weights with their groups, or of a norm's statistics; 0 if it is not known.
static int rank_for_tag(const char *name, const struct problem *problem) {
    struct signature signature = {0};
    const bool is_declared =
        op_declare(problem, &signature, &(struct error){""}) && signature.count;
    int64_t rank = is_declared ? signature.at[0].shape.rank : 0;
    signature_free(&signature);
    rank += strcmp(name, "wtag") == 0 && problem->window.groups;
    return (int)rank - (strcmp(name, "stat_tag") == 0);
}

// Tags are spelled out in letters, as benchdnn does.
static void print_tags(struct text *text, char *tags, int rank) {
    while (tags) {
        const char *given = text_next_field(&tags, ':');
        struct tag tag;
        struct error ignored;
        const bool is_resolved =
            tag_parse(given, &tag, &ignored) && tag_resolve(&tag, rank, &tag, &ignored);
        text_printf(text, "%s%s", is_resolved ? tag.text : given, tags ? ":" : "");
    }
}

static void print_option(struct text *text, const char *name, const struct problem *problem) {
    const enum option_id id = find_option(name, problem->op);
    struct text value = {0};
    if (id)
        option_print(&value, id, problem);
    // Attention's three sources have an option each.
    static const char *const sources[] = {"qtag", "ktag", "vtag"};
    const bool has_sources = strcmp(name, "stag") == 0 && find_option(*sources, problem->op);
    for (int i = 0; has_sources && i < COUNT_OF(sources); i++) {
        text_add(&value, i ? ":" : "");
        option_print(&value, find_option(sources[i], problem->op), problem);
    }
    if (value.length && text_ends_with(name, "tag"))
        print_tags(text, value.data, rank_for_tag(name, problem));
    else
        text_add(text, text_string(&value));
    // A context is its threads, its core type and its threads per core.
    if (value.length && text_starts_with(name, "ctx-"))
        text_add(text, ":auto:auto");
    text_free(&value);
}

static void print_attributes(struct text *text, const struct problem *problem) {
    struct words words = {0};
    line_words(&words, problem, LINE_ID);
    for (int i = 0; i < words.count; i++) {
        if (text_starts_with(words.items[i].text, "--attr-"))
            text_printf(text, "%s ", words.items[i].text);
    }
    words_free(&words);
}

static void print_field(struct text *text, const struct field *field, const struct record *record) {
    const struct problem *problem = record->problem;
    switch (field->id) {
    case PRB: text_add(text, record->source->line); break;
    case DESC: problem_print_descriptor(text, problem); break;
    case NAME: text_add(text, problem->name); break;
    case IMPL: text_add(text, record->result->kernel); break;
    case IDX: text_printf(text, "%d", record->index); break;
    case DRIVER: text_add(text, problem->op->name); break;
    case ATTR: print_attributes(text, problem); break;
    case MB:
        if (op_takes(problem->op, OPTION_MB))
            text_printf(text, "%" PRId64, record->source->given_minibatch);
        break;
    case ROOF:
        if (field_get(record->entry, "roof.share"))
            text_printf(text, "%g", field_number(record->entry, "roof.share"));
        break;
    case LIMIT: text_add_visible(text, field_text(record->entry, "roof.limit")); break;
    case OPTION: print_option(text, field->name, problem); break;
    default: text_printf(text, "%g", figure(field, record->result) / field->unit);
    }
}

static void print_label(struct text *text, const struct field *field) {
    const char statistic = field->statistic;
    text_add(text, statistic == '-'   ? "min_"
                   : statistic == '0' ? "avg_"
                   : statistic == '+' ? "max_"
                   : statistic == '=' ? "median_"
                                      : "");
    text_add_bytes(text, field->label, (size_t)(field->end - 1 - field->label));
}

// With no record, fields are replaced by their labels.
static void expand(struct text *text, const char *template, const struct record *record) {
    struct field field;
    struct error ignored;
    for (const char *at = template; *at;) {
        if (*at != '%' || !read_field(at + 1, &field, &ignored)) {
            text_add_bytes(text, at++, 1);
            continue;
        }
        if (record)
            print_field(text, &field, record);
        else
            print_label(text, &field);
        at = field.end;
    }
    text_add(text, "\n");
}

void template_print_header(struct text *text, const char *template, const struct problem *problem) {
    struct text resolved = {0};
    resolve(template, problem, &resolved);
    text_printf(text, "Template entries: %s\n", text_string(&resolved));
    expand(text, text_string(&resolved), NULL);
    text_free(&resolved);
}

void template_print(struct text *text, const char *template, const struct record *record) {
    struct text resolved = {0};
    resolve(template, record->problem, &resolved);
    expand(text, text_string(&resolved), record);
    text_free(&resolved);
}
