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
};

enum record_kind { RECORD_OTHER, RECORD_EXECUTION, RECORD_CREATION };

#define RECORD_CUT "it is cut short"

struct log_record {
    enum record_kind kind;
    const char *damage;              // why it cannot be read, or NULL
    const char *fields[FIELD_COUNT]; // in the message's text; empty if the line has no such field
    double ms;
    bool is_partition;     // of oneDNN Graph: its kind is the kernel, and its ops are the problem
    bool is_old;           // from before oneDNN 3
    bool lacks_attributes; // the format has no place for them
};

// Cuts the message up in place. One that describes the log goes into `header`.
void record_parse(struct log_message *message, struct log_header *header,
                  struct log_record *record);

// The value of --isa that comes closest to the header's, or NULL.
const char *record_isa_limit(const struct log_header *header);

// The record's direction as --dir spells it, or empty.
const char *record_direction(const struct log_record *record);
