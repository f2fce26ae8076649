#include "log/attention.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define OLD_QUERY "query:"

// OPERATION,ENGINE,sdpa,KERNEL,ATTRIBUTES,query:...,key:...,val:...[,msk:...][,TIME]
bool attention_read_old_columns(char *text, const struct log_header *header,
                                struct log_record *record) {
    char *primitive = columns_skip(columns_skip(text));
    char *tensors = columns_skip(columns_skip(columns_skip(primitive)));
    if (!columns_is(primitive, "sdpa") || !text_starts_with(tensors, OLD_QUERY) ||
        !text_starts_with(columns_skip(tensors), "key:"))
        return false;
    for (enum log_field field = FIELD_OPERATION; field <= FIELD_KERNEL; field++)
        record->fields[field] = text_next_field(&text, ',');
    record->fields[FIELD_ATTRIBUTES] = text_next_field(&text, ',');
    for (char *comma = strchr(tensors, ','); comma && comma[1] >= 'a' && comma[1] <= 'z';
         comma = strchr(comma, ','))
        *comma = ' ';
    record->fields[FIELD_TENSORS] = text_next_field(&text, ',');
    record->has_old_attention = true;
    if (!text || !strstr(tensors, " val:"))
        record->damage = RECORD_CUT;
    else
        columns_read_time(columns_take(&text, FIELD_TIME, header), record);
    return true;
}

// NAME:TYPE:SIZES[:TAG], or msk:causal[:CORNER]
static void restate_old_tensor(char *cursor, struct restated_attention *restated) {
    const char *name = text_next_field(&cursor, ':');
    const char *dtype = cursor ? text_next_field(&cursor, ':') : "";
    const char *sizes = cursor ? text_next_field(&cursor, ':') : "";
    if (strcmp(dtype, "causal") == 0) {
        text_format(restated->auxiliary, sizeof restated->auxiliary, "msk:causal:%s",
                    *sizes ? sizes : "top_left");
        return;
    }
    text_append(restated->tensors, sizeof restated->tensors, "%s:%s::blocked:%s::f0 ", name, dtype,
                cursor ? text_next_field(&cursor, ':') : "abcd");
    if (strcmp(name, "msk") == 0)
        text_format(restated->auxiliary, sizeof restated->auxiliary, "msk:%s", sizes);
    else
        text_append(restated->problem, sizeof restated->problem, "%s%s",
                    *restated->problem ? ":" : "", sizes);
}

// Entries such as kq_attr-scales:wei:11:f16 become attr-scales:kq:11:f16.
static void restate_old_attribute(char *entry, struct restated_attention *restated) {
    const char *tensor = text_next_field(&entry, '_');
    const char *name = text_next_field(&entry, ':');
    text_next_field(&entry, ':');
    if (entry)
        text_append(restated->attributes, sizeof restated->attributes, "%s:%s:%s ", name, tensor,
                    entry);
}

static void restate_old(const struct log_record *record, struct restated_attention *restated) {
    char *tensors = memory_copy_string(record->fields[FIELD_TENSORS]);
    char *attributes = memory_copy_string(record->fields[FIELD_ATTRIBUTES]);
    for (char *cursor = tensors; cursor;)
        restate_old_tensor(text_next_field(&cursor, ' '), restated);
    for (char *cursor = attributes; cursor;)
        restate_old_attribute(text_next_field(&cursor, '+'), restated);
    free(tensors);
    free(attributes);
}

const struct log_record *attention_restate(const struct log_record *record,
                                           struct restated_attention *restated) {
    if (!record->has_old_attention && !attention_is_partition(record))
        return record;
    *restated = (struct restated_attention){*record};
    if (record->has_old_attention)
        restate_old(record, restated);
    else if (!attention_restate_partition(record, restated))
        return record;
    const char **fields = restated->record.fields;
    fields[FIELD_PRIMITIVE] = "sdpa";
    fields[FIELD_TENSORS] = restated->tensors;
    fields[FIELD_ATTRIBUTES] = restated->attributes;
    fields[FIELD_AUXILIARY] = restated->auxiliary;
    fields[FIELD_PROBLEM] = restated->problem;
    return &restated->record;
}
