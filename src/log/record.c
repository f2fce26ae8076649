#include "log/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"
#include "log/attention.h"
#include "log/graph_record.h"
#include "log/header.h"

#define PROBLEM_LETTERS DIGITS "abcdefghijklmnopqrstuvwxyz_:.*-"

// Whether the text is the end of a problem and a time, which a terminal has moved to a line.
static bool is_continuation(const char *text) {
    text += strspn(text, " ");
    text += strspn(text, PROBLEM_LETTERS);
    return *text == ',' && is_digit(text[1]) &&
           strchr("\r\n", text[1 + strspn(text + 1, DIGITS ".,e+- ")]);
}

// A line that ends with its problem was either shortened by a person, or cut within the problem.
static void read_last_problem(char *problem, const struct log_message *message,
                              const struct log_header *header, struct log_record *record) {
    size_t length = strspn(problem, PROBLEM_LETTERS " ");
    while (length && problem[length - 1] == ' ')
        length--;
    problem[length] = '\0';
    const bool lacks_width = strstr(problem, "_i") && !strstr(problem, "pw");
    const bool is_cut =
        message->next_line ? is_continuation(message->next_line) : header->has_times;
    record->may_be_cut = true;
    if (is_cut || lacks_width || !length || !is_digit(problem[length - 1]))
        record->damage = RECORD_CUT;
}

static void read_columns(char *cursor, const struct log_message *message, struct log_header *header,
                         struct log_record *record) {
    const bool is_templated = header->column_count;
    const int count = is_templated ? header->column_count : FIELD_UNKNOWN;
    const char *last = strrchr(cursor, ',');
    char *taken = NULL;
    header->has_decimal_points |= last && strchr(last, '.');
    record->lacks_attributes =
        !is_templated && (strcmp(message->library, "mkldnn") == 0 ||
                          (strcmp(message->library, "dnnl") == 0 &&
                           columns_count(cursor) == FIELD_TIME && last && !strpbrk(last, "xcm")));
    for (int i = 0; i < count; i++) {
        const enum log_field field = is_templated ? header->columns[i] : (enum log_field)i;
        if (field == FIELD_ATTRIBUTES && record->lacks_attributes)
            continue;
        if (!cursor) {
            if (field == FIELD_TIME && i == count - 1 && taken == record->fields[FIELD_PROBLEM])
                read_last_problem(taken, message, header, record);
            else
                record->damage = RECORD_CUT;
            return;
        }
        // Whatever the template says, these lines at first had no such field.
        if (field == FIELD_AUXILIARY && is_digit(*cursor) &&
            strcmp(record->fields[FIELD_PRIMITIVE], "gemm_api") == 0)
            continue;
        record->fields[field] = taken = columns_take(&cursor, field, header);
    }
    columns_read_time(record->fields[FIELD_TIME], record);
}

// Cuts ",FILE:LINE" off the end of a remark, and returns it without the comma, or empty.
static const char *take_source(char *text) {
    char *found = NULL;
    for (char *at = strstr(text, "pp:"); at; at = strstr(at + 1, "pp:"))
        found = is_digit(at[3]) ? at : found;
    char *comma = found ? memrchr(text, ',', (size_t)(found - text)) : NULL;
    if (!comma)
        return "";
    found[3 + strspn(found + 3, DIGITS)] = '\0';
    *comma = '\0';
    return comma + 1;
}

// OPERATION,COMPONENT,[the fields of a call, without its time,]REASON,FILE:LINE
static void read_remark(char *cursor, const struct log_header *header, struct log_record *record) {
    record->source = take_source(cursor);
    text_next_field(&cursor, ',');
    record->component = cursor ? text_next_field(&cursor, ',') : "";
    const bool has_call = cursor && record->remark <= REMARK_CHECK &&
                          (text_starts_with(cursor, "cpu") || text_starts_with(cursor, "gpu")) &&
                          columns_count(cursor) >= FIELD_PROBLEM;
    for (enum log_field field = FIELD_ENGINE; has_call && cursor && field < FIELD_TIME; field++)
        record->fields[field] = columns_take(&cursor, field, header);
    record->reason = cursor && *cursor ? cursor : has_call ? "the line has no reason" : "";
    record->kind = has_call ? RECORD_REFUSAL : RECORD_REMARK;
    // None of these refuses anything.
    if (!*record->reason || strcmp(record->component, "pattern_matcher") == 0 ||
        text_starts_with(record->reason, "unused primitive execution argument"))
        record->kind = RECORD_OTHER;
}

static bool is_remark(const char *text, enum remark_kind *kind) {
    static const struct {
        const char *start;
        enum remark_kind kind;
    } rows[] = {
        {"create:dispatch,", REMARK_DISPATCH},
        {"cpu,acl,unsupported", REMARK_DISPATCH},
        {"create:check,", REMARK_CHECK},
        {"exec:check,", REMARK_ERROR},
        {"error,", REMARK_ERROR},
        {"warning,", REMARK_WARNING},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        *kind = rows[i].kind;
        if (text_starts_with(text, rows[i].start))
            return true;
    }
    return false;
}

// Nested creations and a back end's own timings are parts of other lines' times.
static enum record_kind kind_of(const char *operation) {
    if (columns_is(operation, "exec"))
        return RECORD_EXECUTION;
    const bool is_cached =
        (text_starts_with(operation, "create:") || text_starts_with(operation, "compile:")) &&
        memmem(operation, strcspn(operation, ","), "cache_", strlen("cache_"));
    return is_cached || columns_is(operation, "create") || columns_is(operation, "compile")
               ? RECORD_CREATION
               : RECORD_OTHER;
}

// Whether a message without a comma could have gone on as that of a call.
static bool is_stump(const char *text) {
    static const char *const starts[] = {"v1", "primitive", "graph", "exec", "create:cache_"};
    for (int i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(starts[i], text))
            return !strchr(text, ',');
    }
    return false;
}

static char *find_operation(char *text, const struct log_header *header) {
    for (int i = 0; i < header->column_count && header->columns[i] != FIELD_OPERATION; i++)
        text = columns_skip(text);
    return text;
}

// The format's version and a timestamp may come first. Returns what follows them.
static char *read_timestamp(char *text, struct log_record *record) {
    while (text[0] == 'v' && is_digit(text[1]))
        text = columns_skip(text);
    const size_t whole = strspn(text, DIGITS);
    // The C library reads only a point, and a spreadsheet's exponent has lost the milliseconds.
    if (whole && text[whole] == ',' && is_digit(text[whole + 1]))
        text[whole] = '.';
    if (whole && whole < 16 && text[strspn(text, DIGITS ".")] == ',')
        record->timestamp_ms = strtod(text, NULL);
    while (is_digit(*text))
        text = columns_skip(text);
    return text;
}

static void read_call(char *text, const struct log_message *message, bool is_graph,
                      struct log_header *header, struct log_record *record) {
    record->kind = kind_of(is_graph ? text : find_operation(text, header));
    if (!record->kind && (is_stump(text) || strstr(text, ",exec,"))) {
        record->kind = RECORD_EXECUTION;
        record->damage = is_stump(text) ? RECORD_CUT : "its start is damaged";
    } else if (record->kind && message->is_too_long) {
        record->damage = "it is longer than 64 kB";
    } else if (record->kind && is_graph) {
        graph_record_read(text, header, record);
    } else if (record->kind && strcmp(message->library, "mkldnn") == 0 && !strstr(text, "pu,")) {
        record->damage = "it is from MKL-DNN 0.x, which does not log enough to replay";
    } else if (record->kind && !attention_read_old_columns(text, header, record)) {
        read_columns(text, message, header, record);
    }
    header->has_times |= record->has_time && !record->damage;
}

void record_parse(struct log_message *message, struct log_header *header,
                  struct log_record *record) {
    *record = (struct log_record){.component = "", .reason = "", .source = ""};
    for (int i = 0; i < FIELD_COUNT; i++)
        record->fields[i] = "";
    char *text = read_timestamp(message->text, record);
    const bool is_graph =
        columns_is(text, "graph") || strcmp(message->library, "onednn_graph") == 0;
    const bool has_component = columns_is(text, "primitive") || columns_is(text, "graph") ||
                               columns_is(text, "ukernel") || columns_is(text, "common");
    text = has_component ? columns_skip(text) : text;
    if (columns_is(text, "info")) {
        if (!is_graph && header_read(columns_skip(text), header))
            record->kind = RECORD_START;
    } else if (is_remark(text, &record->remark)) {
        read_remark(text, header, record);
    } else {
        record->is_old = !has_component && strtol(header->version, NULL, 10) < 3;
        read_call(text, message, is_graph, header, record);
    }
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
