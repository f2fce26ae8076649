// The wall time between a log's first and last calls, from its timestamps.
#pragma once

#include "log/record.h"

// Zero-initialise it.
struct log_span {
    double ms;          // of the processes that have ended, together
    double creation_ms; // the part of it that create lines account for
    double pause_ms;    // the longest time between two lines
    int64_t pause_line; // which came after that
    double overlap_ms;  // about how long primitives ran beside earlier ones
    bool has_gaps;      // some process has two executions, so there is time between them
    bool is_partial;    // some execution lacks a timestamp or a time

    // Of the process that is being read.
    double start_ms, end_ms;
    double pause_start_ms, pause_end_ms; // 0 if the longest pause is another process's
    int64_t executions;
};

// Takes an execution or a creation.
void span_add(struct log_span *span, const struct log_record *record, int64_t line);

void span_end_process(struct log_span *span);

// Whether the logged time can be held against `ms`.
bool span_is_known(const struct log_span *span);
