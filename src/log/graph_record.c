#include "log/graph_record.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "log/columns.h"

// The text between `opening` and the next closing brace, cut off in place, or empty.
static const char *take_braced(char **cursor, const char *opening) {
    char *start = *cursor ? strstr(*cursor, opening) : NULL;
    if (!start)
        return "";
    *cursor = start + strlen(opening);
    return text_next_field(cursor, '}');
}

// A step of a partition that is no primitive: KIND(NAME),ID,attrs:{...},inputs:{...},outputs:{...}.
static void read_graph_op(char *cursor, const struct log_header *header,
                          struct log_record *record) {
    char *kind = text_next_field(&cursor, '(');
    for (char *at = kind; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    record->is_graph_op = true;
    record->fields[FIELD_PRIMITIVE] = kind + strspn(kind, "_");
    record->fields[FIELD_AUXILIARY] = take_braced(&cursor, ",attrs:{");
    record->fields[FIELD_TENSORS] = take_braced(&cursor, ",inputs:{");
    cursor = cursor ? strstr(cursor, ",outputs:{") : NULL;
    char *output = text_next_field(&cursor, '}');
    if (!cursor) {
        record->damage = RECORD_CUT;
        return;
    }
    // outputs:{TYPE:ID:LAYOUT:PROPERTY:SIZES:STRIDES
    for (int i = 0; output && i < 6; i++)
        record->fields[FIELD_PROBLEM] = text_next_field(&output, ':');
    cursor = columns_skip(cursor);
    columns_read_time(columns_take(&cursor, FIELD_TIME, header), record);
}

// Partitions have had more fields than their template names, but these have kept their places.
static void read_partition(char *cursor, const struct log_header *header,
                           struct log_record *record) {
    static const enum log_field columns[] = {FIELD_UNKNOWN, FIELD_KERNEL, FIELD_PROBLEM,
                                             FIELD_UNKNOWN, FIELD_TENSORS};
    record->is_partition = true;
    record->fields[FIELD_PRIMITIVE] = "partition";
    for (int i = 0; cursor && i < COUNT_OF(columns); i++)
        record->fields[columns[i]] = text_next_field(&cursor, ',');
    if (!cursor) {
        record->damage = RECORD_CUT;
        return;
    }
    while (cursor && !is_digit(*cursor)) {
        const char *field = text_next_field(&cursor, ',');
        if (text_starts_with(field, "fpm:"))
            record->fields[FIELD_ATTRIBUTES] = field + strlen("fpm:");
        else if (text_ends_with(field, "_t"))
            record->fields[FIELD_AUXILIARY] = field;
    }
    if (cursor)
        columns_read_time(columns_take(&cursor, FIELD_TIME, header), record);
}

void graph_record_read(char *cursor, const struct log_header *header, struct log_record *record) {
    record->fields[FIELD_OPERATION] = text_next_field(&cursor, ',');
    if (cursor)
        record->fields[FIELD_ENGINE] = text_next_field(&cursor, ',');
    if (!cursor || !strchr(cursor, ','))
        record->damage = RECORD_CUT;
    else if (cursor[strcspn(cursor, "(,")] == '(')
        read_graph_op(cursor, header, record);
    else if (cursor[strspn(cursor, DIGITS)] == ',')
        read_partition(cursor, header, record);
    else
        record->damage = "it names neither a partition nor an op of a graph";
}
