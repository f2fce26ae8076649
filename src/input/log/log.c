#include "input/log/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "input/log/tally.h"

// One file as it is read.
struct reading {
    struct log *log;
    const char *file;
    struct log_header header;
    int64_t messages, executions, creations;
    // Both are dropped at the first execution.
    struct tally *created;
    struct unreadable_lines unreadable_creations;
};

static void add_unreadable(struct unreadable_lines *lines, const char *file, int64_t line,
                           const char *reason) {
    if (lines->count < MOST_LISTED_LINES)
        lines->listed[lines->count] =
            (struct unreadable_line){file, line, memory_copy_string(reason)};
    lines->count++;
}

static void free_unreadable(struct unreadable_lines *lines) {
    for (int64_t i = 0; i < number_min(lines->count, MOST_LISTED_LINES); i++)
        free(lines->listed[i].reason);
    lines->count = 0;
}

static bool fail_overfull(struct error *error) {
    return FAIL(error,
                "it has more than %d distinct calls; replay a part of it, such as its last lines",
                MOST_LOGGED_CASES);
}

static bool take_message(struct log_message *message, void *context, struct error *error) {
    struct reading *reading = context;
    struct log *log = reading->log;
    struct log_record record;
    reading->messages++;
    record_parse(message, &reading->header, &record);
    const bool is_creation = record.kind == RECORD_CREATION;
    struct tally *tally = is_creation ? reading->created : log->tally;
    // Too many creations matter only if no execution follows.
    if (!record.kind || (is_creation && (reading->executions || tally_is_overfull(tally))))
        return true;
    if (!log->header.version[0])
        log->header = reading->header;
    if (record.damage || !tally_add(tally, &record, reading->file, message->line, error)) {
        add_unreadable(is_creation ? &reading->unreadable_creations : &log->unreadable,
                       reading->file, message->line,
                       record.damage ? record.damage : error->message);
        return true;
    }
    *(is_creation ? &reading->creations : &reading->executions) += 1;
    return !tally_is_overfull(log->tally) || fail_overfull(error);
}

static bool use_creations(struct reading *reading, struct error *error) {
    struct unreadable_lines *all = &reading->log->unreadable;
    const struct unreadable_lines *own = &reading->unreadable_creations;
    const int64_t listed = number_min(own->count, MOST_LISTED_LINES);
    for (int64_t i = 0; i < listed; i++)
        add_unreadable(all, reading->file, own->listed[i].line, own->listed[i].reason);
    all->count += own->count - listed;
    tally_finish(reading->created, reading->log);
    return !tally_is_overfull(reading->created) || fail_overfull(error);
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
    reading->created = tally_new();
    log->tally = log->tally ? log->tally : tally_new();
    const bool ok = scanner_run(stream, take_message, reading, error) &&
                    (reading->executions ||
                     (use_creations(reading, error) &&
                      (reading->creations || explain_emptiness(reading, earlier, error))));
    free_unreadable(&reading->unreadable_creations);
    tally_free(reading->created);
    free(reading);
    return ok || FAIL_IN(error, "%.400s", name);
}

static int most_time_first(const void *a, const void *b) {
    const struct logged_case *first = *(struct logged_case *const *)a;
    const struct logged_case *second = *(struct logged_case *const *)b;
    if (first->total_ms != second->total_ms)
        return first->total_ms < second->total_ms ? 1 : -1;
    if (first->first_line != second->first_line)
        return first->first_line < second->first_line ? -1 : 1;
    return strcmp(first->line, second->line);
}

void log_settle(struct log *log) {
    if (log->tally)
        tally_finish(log->tally, log);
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
        calls += log->cases[i]->assumed >> assumption & 1 ? log->cases[i]->calls : 0;
    return calls;
}

void log_free(struct log *log) {
    tally_free(log->tally);
    for (int i = 0; i < log->count; i++)
        tally_free_case(log->cases[i]);
    for (int i = 0; i < log->file_count; i++)
        free(log->files[i]);
    free_unreadable(&log->unreadable);
    free(log->cases);
    free(log->files);
    *log = (struct log){0};
}
