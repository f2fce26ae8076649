#include "log/record.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "base/number.h"

#define DIGITS "0123456789"

static const char *const column_names[FIELD_UNKNOWN] = {
    "operation",          "engine",     "primitive", "implementation", "prop_kind",
    "memory_descriptors", "attributes", "auxiliary", "problem_desc",   "exec_time",
};

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool field_is(const char *text, const char *name) {
    const size_t length = strcspn(text, ",");
    return length == strlen(name) && memcmp(text, name, length) == 0;
}

// The text after the first field, which is empty if that is the last.
static char *skip_field(char *text) {
    text += strcspn(text, ",");
    return text + (*text == ',');
}

static int count_fields(const char *text) {
    int count = 1;
    for (text = strchr(text, ','); text; text = strchr(text + 1, ','))
        count++;
    return count;
}

static void read_template(char *names, struct log_header *header) {
    unsigned seen = 0;
    header->column_count = 0;
    while (names && header->column_count < MOST_COLUMNS) {
        char *name = text_next_field(&names, ',');
        name[strcspn(name, " \t\"'\\")] = '\0';
        const int field = names_find(NAMES(column_names), name);
        // A leading timestamp is known by its look, since lines from other processes may lack it.
        if (!header->column_count && strcmp(name, "timestamp") == 0)
            continue;
        header->columns[header->column_count++] = field < 0 ? FIELD_UNKNOWN : (enum log_field)field;
        seen |= field < 0 ? 0 : 1U << field;
    }
    // A template that is itself cut short would spoil every line after it.
    const unsigned needed = 1U << FIELD_OPERATION | 1U << FIELD_PROBLEM | 1U << FIELD_TIME;
    if ((seen & needed) != needed)
        header->column_count = 0;
}

// Whatever wrapped the line, such as a notebook or a spreadsheet, may have left something after it.
static void read_isa(const char *text, struct log_header *header) {
    int length = 0;
    while (isalnum((unsigned char)text[length]) ||
           (text[length] && strchr(" ,.-+/()_", text[length])))
        length++;
    while (length && strchr(" ,", text[length - 1]))
        length--;
    text_format(header->isa, sizeof header->isa, "%.*s", length, text);
}

static void read_info(char *text, bool is_graph, struct log_header *header) {
    const char *version = strstr(text, "DNN v") ? strstr(text, "DNN v") : strstr(text, "DNNL v");
    const char *threads = strstr(text, ",nthr:");
    if (is_graph)
        return;
    if (version) {
        version = strchr(version, 'v') + 1;
        *header = (struct log_header){0};
        text_format(header->version, sizeof header->version, "%.*s",
                    (int)strspn(version, DIGITS "."), version);
    } else if (text_starts_with(text, "template:") || text_starts_with(text, "prim_template:")) {
        read_template(strchr(text, ':') + 1, header);
    } else if (text_starts_with(text, "cpu,isa:")) {
        read_isa(text + strlen("cpu,isa:"), header);
    } else if (text_starts_with(text, "Detected ISA is ")) {
        read_isa(text + strlen("Detected ISA is "), header);
    } else if (text_starts_with(text, "cpu,") && threads) {
        header->threads =
            (int)number_max(0, number_min(strtol(threads + strlen(",nthr:"), NULL, 10), INT32_MAX));
    }
}

// Whether the text before `end` is a whole number after `before`.
static bool ends_in_number(const char *start, const char *end, const char *before) {
    const char *at = end;
    while (at > start && is_digit(at[-1]))
        at--;
    const bool has_digits = at < end;
    at -= at > start && at[-1] == '-';
    return has_digits && (size_t)(at - start) >= strlen(before) &&
           memcmp(at - strlen(before), before, strlen(before)) == 0;
}

// A program's locale reaches into the library's numbers. Says what a comma that a digit follows
// stands for: itself, a decimal point, or nothing ('\0') between thousands.
static char read_comma(enum log_field field, const char *start, char *comma,
                       const struct log_header *header) {
    char *next = comma + 1;
    const size_t digits = strspn(next, DIGITS);
    switch (field) {
    case FIELD_TENSORS: return ends_in_number(start, comma, ":sa") ? '.' : ',';
    case FIELD_ATTRIBUTES: return ends_in_number(start, comma, ":") ? '.' : ',';
    case FIELD_AUXILIARY: {
        // The problem comes next, and may be a number too.
        const char *after = skip_field(next);
        const bool is_fraction = next[digits] == ' ' || next[digits] == 'e' ||
                                 (next[digits] == ':' && strstr(start, "eltwise")) ||
                                 (next[digits] == ',' &&
                                  (after[strspn(after, DIGITS)] == 'x' || count_fields(next) > 3));
        return is_fraction && ends_in_number(start, comma, ":") ? '.' : ',';
    }
    case FIELD_PROBLEM:
        if (digits == 3 && is_digit(comma[-1]) && strchr(next, ',') &&
            (next[3] == ',' ? header->has_decimal_points
                            : islower((unsigned char)next[3]) || next[3] == ':' || next[3] == '_'))
            return '\0';
        return ends_in_number(start, comma, "beta") && count_fields(next) > 2 ? '.' : ',';
    case FIELD_TIME: return start[strspn(start, DIGITS)] == ',' ? '.' : ',';
    default: return ',';
    }
}

static char *take_field(char **cursor, enum log_field field, const struct log_header *header) {
    char *start = *cursor;
    char *comma = strchr(start, ',');
    while (comma && comma > start && is_digit(comma[1])) {
        const char meaning = read_comma(field, start, comma, header);
        if (meaning == ',')
            break;
        if (meaning)
            *comma = meaning;
        else
            memmove(comma, comma + 1, strlen(comma));
        comma = strchr(comma, ',');
    }
    *cursor = comma ? comma + 1 : NULL;
    if (comma)
        *comma = '\0';
    return start;
}

// Whatever wrapped the line may have left a quote or a separator after it.
static void read_time(const char *text, struct log_record *record) {
    char *end = NULL;
    record->ms = strtod(text, &end);
    if (!*text)
        record->damage = RECORD_CUT;
    else if (!is_digit(*text) || strspn(text, DIGITS ".e+-") < (size_t)(end - text) ||
             isalnum((unsigned char)*end) || *end == ':' || *end == '.' || !(record->ms < 1e12))
        record->damage = "it does not end in a time";
}

static void read_columns(char *cursor, const char *library, struct log_header *header,
                         struct log_record *record) {
    const bool is_templated = header->column_count;
    const char *last = strrchr(cursor, ',');
    header->has_decimal_points |= last && strchr(last, '.');
    record->lacks_attributes =
        !is_templated && (strcmp(library, "mkldnn") == 0 ||
                          (strcmp(library, "dnnl") == 0 && count_fields(cursor) == FIELD_TIME));
    for (int i = 0; i < (is_templated ? header->column_count : FIELD_UNKNOWN); i++) {
        const enum log_field field = is_templated ? header->columns[i] : (enum log_field)i;
        if (field == FIELD_ATTRIBUTES && record->lacks_attributes)
            continue;
        if (!cursor) {
            record->damage = RECORD_CUT;
            return;
        }
        // Whatever the template says, these lines at first had no such field.
        if (field == FIELD_AUXILIARY && is_digit(*cursor) &&
            strcmp(record->fields[FIELD_PRIMITIVE], "gemm_api") == 0)
            continue;
        record->fields[field] = take_field(&cursor, field, header);
    }
    read_time(record->fields[FIELD_TIME], record);
}

// Partitions have had more fields than their template names, but these have kept their places.
static void read_partition(char *cursor, const struct log_header *header,
                           struct log_record *record) {
    static const enum log_field columns[] = {FIELD_OPERATION, FIELD_ENGINE,  FIELD_UNKNOWN,
                                             FIELD_KERNEL,    FIELD_PROBLEM, FIELD_UNKNOWN,
                                             FIELD_TENSORS};
    record->is_partition = true;
    record->fields[FIELD_PRIMITIVE] = "partition";
    for (int i = 0; cursor && i < COUNT_OF(columns); i++)
        record->fields[columns[i]] = text_next_field(&cursor, ',');
    while (cursor && *cursor && !is_digit(*cursor))
        cursor = skip_field(cursor);
    read_time(cursor ? take_field(&cursor, FIELD_TIME, header) : "", record);
}

// Nested creations and a back end's own timings are parts of other lines' times.
static enum record_kind kind_of(const char *operation) {
    const size_t length = strcspn(operation, ",");
    if (field_is(operation, "exec"))
        return RECORD_EXECUTION;
    const bool is_cached = text_starts_with(operation, "create:") &&
                           memmem(operation, length, "cache_", strlen("cache_")) &&
                           !memmem(operation, length, "nested", strlen("nested"));
    return is_cached || field_is(operation, "create") ||
                   field_is(operation, "create:from_cache_blob")
               ? RECORD_CREATION
               : RECORD_OTHER;
}

static char *find_operation(char *text, const struct log_header *header) {
    for (int i = 0; i < header->column_count && header->columns[i] != FIELD_OPERATION; i++)
        text = skip_field(text);
    return text;
}

void record_parse(struct log_message *message, struct log_header *header,
                  struct log_record *record) {
    *record = (struct log_record){0};
    for (int i = 0; i < FIELD_COUNT; i++)
        record->fields[i] = "";
    char *text = message->text;
    // The format's version and a timestamp may come first, and then the library's component.
    while (is_digit(text[text[0] == 'v']))
        text = skip_field(text);
    const bool is_graph = field_is(text, "graph") || strcmp(message->library, "onednn_graph") == 0;
    const bool has_component =
        field_is(text, "primitive") || field_is(text, "graph") || field_is(text, "ukernel");
    text = has_component ? skip_field(text) : text;
    if (field_is(text, "info")) {
        read_info(skip_field(text), is_graph, header);
        return;
    }
    record->kind = kind_of(is_graph ? text : find_operation(text, header));
    record->is_old = !has_component && strtol(header->version, NULL, 10) < 3;
    if (!record->kind && (!strchr(text, ',') || strstr(text, ",exec,"))) {
        record->kind = text_starts_with(text, "c") ? RECORD_CREATION : RECORD_EXECUTION;
        record->damage = strchr(text, ',') ? "its start is damaged" : RECORD_CUT;
    } else if (record->kind && message->is_too_long) {
        record->damage = "it is longer than 64 kB";
    } else if (record->kind && is_graph) {
        read_partition(text, header, record);
    } else if (record->kind && strcmp(message->library, "mkldnn") == 0 && !strstr(text, "pu,")) {
        record->damage = "it is from MKL-DNN 0.x, which does not log enough to replay";
    } else if (record->kind) {
        read_columns(text, message->library, header, record);
    }
}

const char *record_isa_limit(const struct log_header *header) {
    static const char *const rows[][3] = {
        {"AVX10.2", "AMX", "avx10_2_512_amx_2"},
        {"AVX10.2", "", "avx10_2_512"},
        {"AMX with bfloat16, float16", "", "avx512_core_amx_fp16"},
        {"AMX", "", "avx512_core_amx"},
        {"AVX", "10.1", "avx512_core_fp16"},
        {"AVX-512", " float16", "avx512_core_fp16"},
        {"AVX-512", "bfloat16", "avx512_core_bf16"},
        {"AVX-512", "Boost", "avx512_core_vnni"},
        {"AVX-512", "", "avx512_core"},
        {"AVX2", "float16", "avx2_vnni_2"},
        {"AVX2", "Boost", "avx2_vnni"},
        {"AVX2", "", "avx2"},
        {"AVX", "", "avx"},
        {"SSE4", "", "sse41"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (strstr(header->isa, rows[i][0]) && strstr(header->isa, rows[i][1]))
            return rows[i][2];
    }
    return NULL;
}

const char *record_direction(const struct log_record *record) {
    static const struct {
        const char *logged, *name;
    } directions[] = {
        {"forward_training", "FWD_D"}, {"forward_inference", "FWD_I"}, {"forward_scoring", "FWD_I"},
        {"backward_data", "BWD_D"},    {"backward_weights", "BWD_W"},  {"backward", "BWD_DW"},
    };
    const int row = names_find(NAMES_IN(directions, logged), record->fields[FIELD_DIRECTION]);
    return row < 0 ? "" : directions[row].name;
}
