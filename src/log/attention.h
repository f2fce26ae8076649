// Attention as logs have it: the sdpa primitive in its two spellings, and a graph's sdp partition.
// All are restated as today's line of the primitive, which is what the op reads.
#pragma once

#include "log/columns.h"

// The record's fields point into the rest, so it cannot be copied. Its auxiliary field may also
// have "msk:SIZES", the mask's whole shape.
struct restated_attention {
    struct log_record record;
    char tensors[1024], attributes[512], auxiliary[320], problem[320];
};

static inline bool attention_is_partition(const struct log_record *record) {
    const char *kind = record->fields[FIELD_KERNEL];
    return record->is_partition && (columns_is(kind, "sdp") || columns_is(kind, "quantized_sdp"));
}

// Reads the fields of a line of oneDNN 3.7 or 3.8, in which each tensor has one of its own. False
// if the text, which starts at the operation, is no such line.
bool attention_read_old_columns(char *text, const struct log_header *header,
                                struct log_record *record);

// Returns the record itself if it needs no restating, or if it is a partition whose tensors do not
// fit attention as dnnprobe has it.
const struct log_record *attention_restate(const struct log_record *record,
                                           struct restated_attention *restated);

// The part of that for partitions. `restated` starts as a copy of the record, with empty texts.
bool attention_restate_partition(const struct log_record *record,
                                 struct restated_attention *restated);
