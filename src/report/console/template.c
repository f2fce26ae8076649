#include "report/console/template.h"

#include <inttypes.h>
#include <string.h>

#include "problem/line.h"
#include "problem/op.h"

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
    ENGINE,
    ATTR,
    MB,
    DIR,
    ALG,
    SDT,
    DT,
    DDT,
    CFG,
    STAG,
    WTAG,
    DTAG,
    TAG,
};

// Those after `tag` are the options of the same name, or are empty, as in benchdnn.
static const char *const field_names[] = {
    "time",  "flops",  "bw",       "ops",        "ibytes",    "obytes", "iobytes",
    "ctime", "cptime", "cpdtime",  "clocks",     "freq",      "prb",    "desc",
    "name",  "impl",   "idx",      "driver",     "engine",    "attr",   "mb",
    "dir",   "alg",    "sdt",      "dt",         "ddt",       "cfg",    "stag",
    "wtag",  "dtag",   "tag",      "ctx-init",   "ctx-exe",   "flags",  "axis",
    "group", "prop",   "stat_tag", "activation", "direction", "eps",
};

struct field {
    char statistic; // '-', '0', '+', '=' or none
    double unit;
    int id;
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
    char name[64];
    text_format(name, sizeof name, "%.*s", (int)(close - at), at);
    return names_parse(NAMES(field_names), "field", name, &field->id, error);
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

static double figure(const struct field *field, const struct result *result) {
    const struct timing *timing = &result->timing;
    const double ms = field->statistic == '0'   ? timing->mean_ms
                      : field->statistic == '+' ? timing->max_ms
                      : field->statistic == '=' ? timing->median_ms
                                                : timing->min_ms;
    const double per_second = ms > 0 ? 1e3 / ms : 0;
    switch (field->id) {
    case TIME: return ms;
    case FLOPS: return result->operations * per_second;
    case BW: return (result->input_bytes + result->output_bytes) * per_second;
    case OPS: return result->operations;
    case IBYTES: return result->input_bytes;
    case OBYTES: return result->output_bytes;
    case IOBYTES: return result->input_bytes + result->output_bytes;
    case CTIME: return result_create_ms(result);
    case CPTIME: return result->build_ms;
    case CPDTIME: return result->describe_ms;
    default: return 0; // cycles are not counted, as in benchdnn's default build
    }
}

static void print_option(struct text *text, const char *name, const struct problem *problem) {
    enum option_id id = OPTION_NONE;
    struct error ignored;
    if (option_find(name, problem->op, &id, &ignored) && op_takes(problem->op, id))
        option_print(text, id, problem);
}

static bool has_window(const struct problem *problem) {
    return problem->op->syntax && problem->op->syntax->is_window;
}

// Tags are spelled out for the rank of src, as benchdnn does.
static void print_tag(struct text *text, const char *name, const struct problem *problem) {
    struct text given = {0};
    struct tag tag;
    struct error ignored;
    print_option(&given, name, problem);
    const int64_t rank = !has_window(problem)
                             ? problem->shapes[0].rank
                             : problem->window.rank + 2 + (*name == 'w' && problem->window.groups);
    const bool resolved = tag_parse(text_string(&given), &tag, &ignored) &&
                          tag_resolve(&tag, (int)rank, &tag, &ignored);
    text_add(text, resolved ? tag.text : text_string(&given));
    text_free(&given);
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
    const char *name = field_names[field->id];
    switch (field->id) {
    case PRB: text_add(text, record->source->line); break;
    case DESC: problem_print_descriptor(text, problem); break;
    case NAME: text_add(text, problem->name); break;
    case IMPL: text_add(text, record->result->kernel); break;
    case IDX: text_printf(text, "%d", record->index); break;
    case DRIVER: text_add(text, problem->op->name); break;
    case ATTR: print_attributes(text, problem); break;
    case MB:
        text_printf(text, "%" PRId64,
                    has_window(problem) ? problem->window.minibatch : problem->shapes[0].dims[0]);
        break;
    case SDT:
    case CFG: {
        const size_t length = text->length;
        print_option(text, "cfg", problem);
        print_option(text, "sdt", problem);
        if (text->length == length)
            print_option(text, "dt", problem);
        break;
    }
    case STAG:
    case WTAG:
    case DTAG:
    case TAG: print_tag(text, name, problem); break;
    default:
        if (field->id < PRB)
            text_printf(text, "%g", figure(field, record->result) / field->unit);
        else
            print_option(text, name, problem);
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
