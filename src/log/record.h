// A verbose message in its fields.
#pragma once

#include "log/scanner.h"

enum log_field {
    FIELD_OPERATION,
    FIELD_ENGINE,
    FIELD_PRIMITIVE,
    FIELD_KERNEL,
    FIELD_DIRECTION,
    FIELD_TENSORS,
    FIELD_ATTRIBUTES,
    FIELD_AUXILIARY,
    FIELD_PROBLEM,
    FIELD_TIME,
    FIELD_UNKNOWN,
    FIELD_COUNT
};

enum { MOST_COLUMNS = 32 };

// What a log has said about itself so far. Zero-initialise it.
struct log_header {
    char version[32];
    char isa[128]; // in the library's words
    int threads;
    int column_count; // of its template; 0 if it has had none
    enum log_field columns[MOST_COLUMNS];
    bool has_decimal_points;
    bool has_times;
};

enum record_kind {
    RECORD_OTHER,
    RECORD_EXECUTION,
    RECORD_CREATION,
    RECORD_REFUSAL, // a kernel has declined the call in the fields, and says why
    RECORD_REMARK,  // a reason or an error that names no call
    RECORD_START,   // the first line of a process
};

enum remark_kind { REMARK_DISPATCH, REMARK_CHECK, REMARK_ERROR, REMARK_WARNING };

#define RECORD_CUT "it is cut short"

struct log_record {
    enum record_kind kind;
    const char *damage;              // why it cannot be read, or NULL
    const char *fields[FIELD_COUNT]; // in the message's text; empty if the line has no such field
    double ms;
    double timestamp_ms; // when the call started; 0 if the line does not say
    bool has_time;
    bool may_be_cut;  // the line ends with its problem, so nothing shows that this is whole
    bool is_graph_op; // a step of a partition that is no primitive
    // A partition of oneDNN Graph has its kind as the kernel, its ops as the problem, its math mode
    // as the attributes, and the kernel that ran it as the auxiliary field.
    bool is_partition;
    bool has_old_attention; // see log/attention.h
    bool is_old;            // from before oneDNN 3
    bool lacks_attributes;  // the format has no place for them

    // Of a refusal or a remark. The source is a file and a line of oneDNN's, or empty.
    enum remark_kind remark;
    const char *component, *reason, *source;
};

// Cuts the message up in place. One that describes the log goes into `header`.
void record_parse(struct log_message *message, struct log_header *header,
                  struct log_record *record);

// The record's direction as --dir spells it, or empty.
const char *record_direction(const struct log_record *record);
