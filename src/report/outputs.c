#include "report/outputs.h"

#include <jansson.h>

#include "base/clock.h"
#include "problem/line.h"

bool outputs_open(struct outputs *outputs, const struct report_format *console,
                  const struct suite *suite, struct error *error) {
    outputs->start_ns = clock_now_ns();
    outputs->at[outputs->count++].format = console;
    for (int i = 0; i < report_file_format_count(); i++) {
        const struct report_format *format = report_file_format(i);
        struct output *output = &outputs->at[outputs->count];
        if (!suite->reports[format->option])
            continue;
        if (!file_begin(&output->file, suite->reports[format->option], error)) {
            outputs_abandon(outputs);
            return false;
        }
        output->format = format;
        outputs->count++;
    }
    return true;
}

void outputs_abandon(struct outputs *outputs) {
    for (int i = 1; i < outputs->count; i++)
        file_discard(&outputs->at[i].file);
    outputs->count = 0;
}

void outputs_begin(struct outputs *outputs, const struct run_start *start) {
    outputs->ids = outputs->count > 1 ? json_object() : NULL;
    for (int i = 0; i < outputs->count; i++) {
        struct output *output = &outputs->at[i];
        output->state = output->format->begin(i ? output->file.stream : stdout, start);
    }
}

static void make_id(struct outputs *outputs, const struct problem *problem, struct text *id) {
    line_print(id, problem, LINE_ID);
    const json_int_t count = json_integer_value(json_object_get(outputs->ids, id->data)) + 1;
    json_object_set_new_nocheck(outputs->ids, id->data, json_integer(count));
    if (count > 1)
        text_printf(id, " #%d", (int)count);
}

void outputs_add(struct outputs *outputs, struct record record) {
    struct text id = {0};
    if (outputs->ids)
        make_id(outputs, record.problem, &id);
    record.id = text_string(&id);
    record.index = outputs->totals.cases++;
    outputs->totals.by_status[record.result->outcome.status]++;
    outputs->totals.failures += outcome_is_failure(record.result->outcome.status);
    for (int i = 0; i < outputs->count; i++)
        outputs->at[i].format->add(outputs->at[i].state, &record);
    text_free(&id);
}

bool outputs_end(struct outputs *outputs, bool is_partial, struct error *error) {
    outputs->totals.is_partial = is_partial;
    outputs->totals.elapsed_ms = clock_ms_since(outputs->start_ns);
    bool ok = true;
    // Files come first: standard output may be blocked or closed.
    for (int i = outputs->count - 1; i >= 0; i--) {
        outputs->at[i].format->end(outputs->at[i].state, &outputs->totals);
        if (i > 0 && !file_commit(&outputs->at[i].file, error))
            ok = false;
    }
    json_decref(outputs->ids);
    return ok;
}
