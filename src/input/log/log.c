#include "input/log/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "input/log/tally.h"
#include "input/log/unsupported_call.h"

// One file as it is read.
struct reading {
    struct log *log;
    const char *file;
    struct log_header header;
    bool is_header_taken;
    int64_t processes; // headers in a row: processes that start together, and share the lines after
    int64_t messages;
    int64_t calls, refusals; // lines that were read; the second lack their calls
    int64_t position;        // executions and creations
};

static void add_unreadable(struct unreadable_lines *lines, const char *file, int64_t line,
                           const char *reason) {
    if (lines->count < MOST_LISTED_LINES)
        lines->listed[lines->count] =
            (struct unreadable_line){file, line, memory_copy_string(reason)};
    lines->count++;
}

static void take_header(struct reading *reading) {
    struct log *log = reading->log;
    const struct log_header *own = &reading->header;
    reading->is_header_taken = true;
    if (!log->header.version[0])
        log->header = *own;
    log->has_other_headers |= own->version[0] && (strcmp(own->version, log->header.version) != 0 ||
                                                  strcmp(own->isa, log->header.isa) != 0 ||
                                                  own->threads != log->header.threads);
}

static void end_process(struct reading *reading) {
    struct log *log = reading->log;
    for (int i = 0; i < log->remarks.count; i++) {
        struct remark *remark = &log->remarks.at[i];
        remark->ends_log |= remark->position == reading->position;
        remark->position = -1;
    }
    tally_end_process(log->tally, reading->processes ? reading->processes : 1);
    span_end_process(&log->span);
    reading->processes = reading->is_header_taken ? 1 : reading->processes + 1;
    reading->is_header_taken = false;
}

static void take_remark(struct reading *reading, const struct log_record *record, int64_t line) {
    struct remark *remark = remarks_add(&reading->log->remarks, record, reading->file, line);
    reading->refusals += record->remark != REMARK_WARNING;
    if (remark)
        remark->position = reading->position;
}

static void take_call(struct reading *reading, struct log_record *record, int64_t line) {
    struct log *log = reading->log;
    struct error error;
    if (!record->damage && tally_add(log->tally, record, reading->file, line, &error)) {
        reading->calls++;
        reading->position += record->kind != RECORD_REFUSAL;
        if (record->kind != RECORD_REFUSAL)
            span_add(&log->span, record, line);
    } else if (record->kind == RECORD_REFUSAL) {
        // What a kernel declines need not be a valid call.
        record->kind = RECORD_REMARK;
        take_remark(reading, record, line);
    } else {
        add_unreadable(&log->unreadable, reading->file, line,
                       record->damage       ? record->damage
                       : record->may_be_cut ? RECORD_CUT
                                            : error.message);
    }
}

static bool take_message(struct log_message *message, void *context, struct error *error) {
    struct reading *reading = context;
    struct log_record record;
    reading->messages++;
    record_parse(message, &reading->header, &record);
    if (record.kind == RECORD_START)
        end_process(reading);
    if (record.kind == RECORD_START || record.kind == RECORD_OTHER)
        return true;
    if (!reading->is_header_taken)
        take_header(reading);
    if (record.kind == RECORD_REMARK)
        take_remark(reading, &record, message->line);
    else
        take_call(reading, &record, message->line);
    return !tally_is_overfull(reading->log->tally) ||
           FAIL(error,
                "it has more than %d distinct calls; replay a part of it, such as its last lines",
                MOST_LOGGED_CASES);
}

static bool explain_emptiness(const struct reading *reading, int64_t earlier, struct error *error) {
    const struct unreadable_lines *lines = &reading->log->unreadable;
    if (lines->count > earlier && earlier < MOST_LISTED_LINES)
        return FAIL(
            error, "none of its %" PRId64 " calls can be read; line %" PRId64 ": %s%s",
            lines->count - earlier, lines->listed[earlier].line, lines->listed[earlier].reason,
            lines->count - earlier > 1 && strcmp(lines->listed[earlier].reason, RECORD_CUT) == 0
                ? "; if a terminal has wrapped the lines, redirect the output to a file"
                : "");
    return FAIL(error,
                "%s; record a log with 'ONEDNN_VERBOSE=1 python model.py >model.log' "
                "(DNNL_VERBOSE before oneDNN 2.5)",
                reading->messages ? "it has oneDNN's verbose lines, but none for a call"
                                  : "it has no verbose lines of oneDNN");
}

bool log_read(struct log *log, FILE *stream, const char *name, struct error *error) {
    struct reading *reading = memory_new(1, sizeof *reading);
    const int64_t earlier = log->unreadable.count;
    log->files = memory_make_room(log->files, log->file_count, sizeof *log->files);
    reading->file = log->files[log->file_count++] = memory_copy_string(name);
    reading->log = log;
    log->model.cache_bytes = machine_cache_bytes();
    log->tally = log->tally ? log->tally : tally_new(log);
    const bool ok = scanner_run(stream, take_message, reading, error) &&
                    (reading->calls || (reading->refusals && log->unreadable.count == earlier) ||
                     explain_emptiness(reading, earlier, error));
    end_process(reading);
    free(reading);
    return ok || FAIL_IN(error, "%.400s", name);
}

static int most_time_first(const void *a, const void *b) {
    const struct logged_case *first = *(struct logged_case *const *)a;
    const struct logged_case *second = *(struct logged_case *const *)b;
    if (first->total_ms != second->total_ms)
        return first->total_ms < second->total_ms ? 1 : -1;
    if (first->stage != second->stage)
        return first->stage < second->stage ? 1 : -1;
    if (first->first_line != second->first_line)
        return first->first_line < second->first_line ? -1 : 1;
    return strcmp(first->line, second->line);
}

// In a log that has nothing else, a refusal without its call is a case that is always skipped.
static void add_remark_cases(struct log *log) {
    for (int i = 0; i < log->remarks.count; i++) {
        const struct remark *remark = &log->remarks.at[i];
        struct text line = {0};
        struct text obstacle = {0};
        if (remark->kind == REMARK_WARNING)
            continue;
        unsupported_call_print_unknown(&line, remark->subject);
        text_printf(&obstacle, "the line lacks the call; oneDNN logged: %s", remark->reason);
        struct logged_case *logged = memory_new(1, sizeof *logged);
        *logged = (struct logged_case){line.data,
                                       obstacle.data,
                                       memory_copy_string(remark->subject),
                                       memory_copy_string(""),
                                       remark->file,
                                       remark->line};
        log->cases = memory_make_room(log->cases, log->count, sizeof(void *));
        log->cases[log->count++] = logged;
    }
}

void log_settle(struct log *log) {
    if (log->tally)
        tally_finish(log->tally);
    if (!log->count)
        add_remark_cases(log);
    tally_free(log->tally);
    log->tally = NULL;
    if (log->count > log->settled)
        qsort(log->cases + log->settled, (size_t)(log->count - log->settled), sizeof(void *),
              most_time_first);
    for (; log->settled < log->count; log->settled++) {
        struct logged_case *logged = log->cases[log->settled];
        logged->rank = log->settled + 1;
        log->calls += logged->calls;
        log->total_ms += logged->total_ms;
    }
}

int64_t log_count_assumed(const struct log *log, enum assumption assumption) {
    int64_t calls = 0;
    for (int i = 0; i < log->count; i++)
        calls += log->cases[i]->assumed >> assumption & 1 ? number_max(log->cases[i]->calls, 1) : 0;
    return calls;
}

void log_free(struct log *log) {
    tally_free(log->tally);
    for (int i = 0; i < log->count; i++)
        tally_free_case(log->cases[i]);
    for (int i = 0; i < log->file_count; i++)
        free(log->files[i]);
    for (int64_t i = 0; i < number_min(log->unreadable.count, MOST_LISTED_LINES); i++)
        free(log->unreadable.listed[i].reason);
    remarks_free(&log->remarks);
    free(log->cases);
    free(log->files);
    *log = (struct log){0};
}
