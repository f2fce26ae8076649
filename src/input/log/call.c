#include "input/log/call.h"

#include <stdlib.h>
#include <string.h>

#include "input/log/unsupported_call.h"
#include "log/attention.h"
#include "log/attributes.h"
#include "ops/table.h"
#include "problem/line.h"

// Checks the sizes against each other and the tags. Strides may be the library's and not ours.
static bool check_shapes(struct translation *work) {
    struct problem *problem = &work->problem;
    struct signature signature = {0};
    struct shape strides[MAIN_COUNT];
    memcpy(strides, problem->strides, sizeof strides);
    memset(problem->strides, 0, sizeof strides);
    work->is_damaged = !op_declare(problem, &signature, work->error);
    memcpy(problem->strides, strides, sizeof strides);
    signature_free(&signature);
    return !work->is_damaged;
}

static bool build(struct translation *work, const struct op *op) {
    op_start_problem(op, &work->problem);
    if (!op->from_log(work) || !check_shapes(work) || !attributes_apply(work))
        return false;
    if (op->normalize)
        op->normalize(&work->problem, &(struct error){""});
    return op_is_valid(&work->problem, work->error);
}

static bool is_name(const char *text) {
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool translate(struct translation *work, char *tensors) {
    const struct log_record *record = work->record;
    const char *name = record->fields[FIELD_PRIMITIVE];
    const char *engine = record->fields[FIELD_ENGINE];
    const struct op *op = op_for_logged(name);
    if (*engine && !text_starts_with(engine, "cpu") && !text_starts_with(engine, "gpu"))
        return DAMAGED(work, "'%.60s' is not an engine", engine);
    if (!is_name(name))
        return DAMAGED(work, "'%.60s' is not a primitive", name);
    if (attention_is_partition(record) && !op)
        return FAIL(work->error, "its tensors are not those of a case of --sdpa; the primitives "
                                 "that it ran are replayed");
    if (record->is_partition && !op)
        return FAIL(work->error, "a log does not have the attributes of a graph's ops; the "
                                 "primitives that it ran are replayed");
    if (record->is_graph_op)
        return FAIL(work->error, "it is a step of a graph's partition, and no primitive");
    const bool has_tensors = tensors_parse(tensors, &work->tensors, work->error);
    if (!op || !op->from_log)
        return FAIL(work->error, "there is no driver for %.60s", name);
    work->is_damaged = !has_tensors;
    if (record->lacks_attributes)
        translation_assume(work, ASSUMED_NO_ATTRIBUTES);
    if (record->may_be_cut)
        translation_assume(work, ASSUMED_WHOLE);
    if (*engine == 'g')
        translation_assume(work, ASSUMED_ENGINE);
    return has_tensors && build(work, op);
}

// Nobody can mend a log's spelling, so the advice on that is left out.
static void set_obstacle(struct logged_call *call, const char *message) {
    const char *advice = strstr(message, "; use one of ");
    advice = advice ? advice : strstr(message, "; did you mean ");
    text_format(call->obstacle, sizeof call->obstacle, "%.*s",
                (int)(advice ? (size_t)(advice - message) : strlen(message)), message);
}

bool call_translate(const struct log_record *record, struct logged_call *call,
                    struct error *error) {
    struct translation *work = memory_new(1, sizeof *work);
    char *tensors = memory_copy_string(record->fields[FIELD_TENSORS]);
    work->record = record;
    work->call = call;
    work->error = error;
    if (translate(work, tensors)) {
        line_print(&call->line, &work->problem, LINE_WHOLE);
    } else if (!work->is_damaged) {
        set_obstacle(call, error->message);
        unsupported_call_print(&call->line, record, &work->tensors);
    }
    call->assumed = *call->obstacle ? 0 : call->assumed;
    const bool ok = !work->is_damaged;
    free(tensors);
    free(work);
    return ok;
}
