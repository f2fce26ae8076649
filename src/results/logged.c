#include "results/logged.h"

#include "base/number.h"
#include "results/field.h"

static void set_flag(json_t *object, const char *key, bool is_set) {
    if (is_set)
        json_object_set_new(object, key, json_true());
}

void logged_add_to_entry(json_t *entry, const struct annotation *annotation,
                         const struct log *log) {
    if (annotation && annotation->calls)
        field_set_integer(entry, "calls", annotation->calls);
    if (!annotation || !annotation->logged)
        return;
    const struct logged_case *logged = annotation->logged;
    json_t *object = field_object(entry, "logged");
    field_set_integer(object, "rank", logged->rank);
    field_set_text(object, "primitive", logged->primitive);
    field_set_text(object, "kernel", logged->kernel);
    field_set_real(object, "median_ms", logged->median_ms);
    field_set_real(object, "total_ms", logged->total_ms);
    field_set_real(object, "warm_up_ms", logged->warm_up_ms);
    field_set_real(object, "share", log->total_ms > 0 ? logged->total_ms / log->total_ms : 0);
    set_flag(object, "reference_kernel", logged->is_reference_kernel);
    set_flag(object, "creation", logged->is_creation);
    set_flag(object, "recurs", logged->recurs);
    set_flag(object, "packs_weights", logged->packs_weights);
}

static void set_unreadable(json_t *object, const struct unreadable_lines *lines) {
    field_set_integer(object, "unreadable", lines->count);
    for (int64_t i = 0; i < number_min(lines->count, MOST_LISTED_LINES); i++) {
        json_t *line = json_object();
        field_set_text(line, "file", lines->listed[i].file);
        field_set_integer(line, "line", lines->listed[i].line);
        field_set_text(line, "reason", lines->listed[i].reason);
        json_array_append_new(field_list(object, "unreadable_lines"), line);
    }
}

void logged_add_to_head(json_t *head, const struct log *log) {
    if (!log->file_count)
        return;
    json_t *object = field_object(head, "log");
    for (int i = 0; i < log->file_count; i++)
        field_append_text(field_list(object, "files"), log->files[i]);
    field_set_text(object, "version", log->header.version);
    field_set_text(object, "isa", log->header.isa);
    if (record_isa_limit(&log->header))
        field_set_text(object, "isa_limit", record_isa_limit(&log->header));
    if (log->header.threads)
        field_set_integer(object, "threads", log->header.threads);
    field_set_integer(object, "cases", log->count);
    field_set_integer(object, "calls", log->calls);
    field_set_real(object, "total_ms", log->total_ms);
    set_unreadable(object, &log->unreadable);
    for (enum assumption i = 0; i < ASSUMPTION_COUNT; i++) {
        const int64_t calls = log_count_assumed(log, i);
        if (calls)
            json_array_append_new(
                field_list(object, "assumed"),
                json_pack("{s:s,s:I}", "text", assumption_text(i), "calls", (json_int_t)calls));
    }
}
