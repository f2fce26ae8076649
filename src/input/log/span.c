#include "input/log/span.h"

#include "base/vector.h"

static double overlap(const struct log_record *record, double start_ms, double end_ms) {
    return greater(lesser(record->timestamp_ms + record->ms, end_ms) -
                       greater(record->timestamp_ms, start_ms),
                   0);
}

void span_add(struct log_span *span, const struct log_record *record, int64_t line) {
    const double start_ms = record->timestamp_ms;
    const bool is_execution = record->kind == RECORD_EXECUTION;
    if (start_ms == 0 || !record->has_time) {
        span->is_partial |= is_execution;
        return;
    }
    if (span->start_ms == 0)
        span->start_ms = span->end_ms = start_ms;
    // A line comes when its call ends, so it may fill what looked like a pause.
    span->pause_ms =
        greater(span->pause_ms - overlap(record, span->pause_start_ms, span->pause_end_ms), 0);
    if (is_execution && !record->is_partition)
        span->overlap_ms += overlap(record, span->start_ms, span->end_ms);
    if (start_ms - span->end_ms > span->pause_ms) {
        span->pause_start_ms = span->end_ms;
        span->pause_end_ms = start_ms;
        span->pause_ms = start_ms - span->end_ms;
        span->pause_line = line;
    }
    span->start_ms = lesser(span->start_ms, start_ms);
    span->end_ms = greater(span->end_ms, start_ms + record->ms);
    span->executions += is_execution;
    // Compiling a partition includes creating its primitives, which have lines of their own.
    span->creation_ms += is_execution || record->is_partition ? 0 : record->ms;
}

void span_end_process(struct log_span *span) {
    span->ms += span->end_ms - span->start_ms;
    span->has_gaps |= span->executions > 1;
    span->start_ms = span->end_ms = span->pause_start_ms = span->pause_end_ms = 0;
    span->executions = 0;
}

bool span_is_known(const struct log_span *span) {
    return span->has_gaps && !span->is_partial && span->ms > 0;
}
