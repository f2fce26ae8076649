#include "results/logged.h"

#include "base/number.h"
#include "log/header.h"
#include "results/field.h"

static void set_flag(json_t *object, const char *key, bool is_set) {
    if (is_set)
        json_object_set_new(object, key, json_true());
}

static void set_count(json_t *object, const char *key, int64_t count) {
    if (count)
        field_set_integer(object, key, count);
}

static void set_remarks(json_t *object, const char *key, const struct remarks *remarks,
                        const char *subject_key) {
    for (const struct remark *at = remarks->at; at && at < remarks->at + remarks->count; at++) {
        json_t *remark = json_object();
        field_set_text(remark, "kind", remarks_kind_name(at->kind));
        field_set_text(remark, subject_key, at->subject);
        field_set_text(remark, "reason", at->reason);
        field_set_text(remark, "source", at->source);
        field_set_text(remark, "file", at->file);
        field_set_integer(remark, "line", at->line);
        field_set_integer(remark, "count", at->count);
        set_flag(remark, "ends_log", at->ends_log);
        json_array_append_new(field_list(object, key), remark);
    }
}

static void set_times(json_t *object, const struct logged_case *logged, const struct log *log) {
    if (logged->calls > logged->untimed_calls)
        field_set_real(object, "median_ms", logged->median_ms);
    field_set_real(object, "total_ms", logged->total_ms);
    field_set_real(object, "warm_up_ms", logged->warm_up_ms);
    field_set_real(object, "share", log->total_ms > 0 ? logged->total_ms / log->total_ms : 0);
    if (span_is_known(&log->span))
        field_set_real(object, "wall_share", logged->total_ms / log->span.ms);
    set_count(object, "untimed_calls", logged->untimed_calls);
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
    set_times(object, logged, log);
    set_flag(object, "reference_kernel", logged->is_reference_kernel);
    set_flag(object, "creation", logged->is_creation);
    set_flag(object, "never_ran", logged->stage != CALL_EXECUTED);
    set_flag(object, "declined", logged->stage == CALL_DECLINED);
    set_flag(object, "ends_log", logged->ends_log);
    set_flag(object, "recurs", logged->recurrence == RECURS);
    set_flag(object, "may_recur", logged->recurrence == MAY_RECUR);
    set_flag(object, "packs_weights", logged->packs_weights);
    set_flag(object, "cold_weights", logged->has_cold_weights);
    set_remarks(object, "refusals", &logged->declines, "kernel");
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

static void set_counts(json_t *object, const struct log *log) {
    int64_t untimed_calls = 0;
    int never_ran = 0;
    int creations = 0;
    int reference = 0;
    for (int i = 0; i < log->count; i++) {
        untimed_calls += log->cases[i]->untimed_calls;
        never_ran += !log->cases[i]->calls;
        creations += log->cases[i]->is_creation;
        reference += log->cases[i]->is_reference_kernel;
    }
    field_set_integer(object, "cases", log->count);
    field_set_integer(object, "calls", log->calls);
    field_set_real(object, "total_ms", log->total_ms);
    set_count(object, "untimed_calls", untimed_calls);
    set_count(object, "cases_without_calls", never_ran);
    set_count(object, "creation_cases", creations);
    set_count(object, "reference_cases", reference);
}

static void set_model(json_t *object, const struct log *log) {
    const struct logged_model *model = &log->model;
    set_flag(object, "gpu", model->is_on_gpu);
    set_flag(object, "trains", model->trains);
    json_object_set_new(object, "has_ops", json_boolean(model->has_ops));
    json_object_set_new(object, "has_products", json_boolean(model->has_products));
    if (model->pass_bytes > 0) {
        json_t *weights = field_object(object, "weights");
        field_set_real(weights, "pass_bytes", model->pass_bytes);
        field_set_real(weights, "shared_bytes", model->shared_bytes);
        field_set_real(weights, "cache_bytes", model->cache_bytes);
    }
    if (span_is_known(&log->span)) {
        json_t *span = field_object(object, "span");
        field_set_real(span, "ms", log->span.ms);
        field_set_real(span, "share", log->total_ms / log->span.ms);
        field_set_real(span, "creation_ms", log->span.creation_ms);
        field_set_real(span, "pause_ms", log->span.pause_ms);
        set_flag(span, "overlaps", log->span.overlap_ms > 0.1 * log->total_ms);
        set_count(span, "pause_line", log->span.pause_line);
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
    if (header_isa_limit(&log->header))
        field_set_text(object, "isa_limit", header_isa_limit(&log->header));
    if (log->header.threads)
        field_set_integer(object, "threads", log->header.threads);
    set_flag(object, "other_headers", log->has_other_headers);
    set_counts(object, log);
    set_model(object, log);
    set_remarks(object, "remarks", &log->remarks, "component");
    set_unreadable(object, &log->unreadable);
    for (enum assumption i = 0; i < ASSUMPTION_COUNT; i++) {
        const int64_t calls = log_count_assumed(log, i);
        if (calls)
            json_array_append_new(
                field_list(object, "assumed"),
                json_pack("{s:s,s:I}", "text", assumption_text(i), "calls", (json_int_t)calls));
    }
}
