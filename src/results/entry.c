#include "results/entry.h"

#include <inttypes.h>

#include "check/conditions.h"
#include "problem/declaration.h"
#include "problem/op.h"
#include "results/accuracy_entry.h"
#include "results/field.h"
#include "results/input_stamp.h"
#include "results/params.h"
#include "results/settings.h"

static const char *const gate_names[GATE_COUNT] = {"ok", "known-bug", "fixed", "slower", "failed"};

static json_t *elements_json(const struct check_result *check) {
    json_t *elements = json_array();
    for (int i = 0; i < check->element_count; i++) {
        const struct wrong_element *wrong = &check->elements[i];
        json_t *element = json_object();
        json_t *index = json_array();
        for (int axis = 0; axis < wrong->position.rank; axis++)
            json_array_append_new(index, json_integer(wrong->position.dims[axis]));
        json_object_set_new(element, "index", index);
        field_set_real(element, "expected", wrong->expected);
        field_set_real(element, "got", wrong->got);
        field_set_real(element, "low", wrong->low);
        field_set_real(element, "high", wrong->high);
        json_array_append_new(elements, element);
    }
    return elements;
}

static json_t *conditions_json(unsigned conditions) {
    json_t *names = json_array();
    for (unsigned bit = 1; conditions_name(bit); bit *= 2) {
        if (conditions & bit)
            json_array_append_new(names, json_string(conditions_name(bit)));
    }
    return names;
}

static void set_check(json_t *object, const struct check_result *check) {
    static const char *const expectations[] = {"", "agrees", "differs"};
    if (check->passes) {
        field_set_integer(object, "errors", check->errors);
        field_set_integer(object, "total", check->total);
        field_set_integer(object, "unjudged", check->unjudged);
        field_set_integer(object, "passes", check->passes);
        field_set_real(object, "error_share", check->error_share);
    }
    field_set_text(object, "expected", expectations[check->expected]);
    field_set_text(object, "saved", check->saved);
    field_set_text(object, "tensor", check->tensor);
    field_set_text(object, "data", check->data);
    if (check->conditions)
        json_object_set_new(object, "conditions", conditions_json(check->conditions));
    field_set_text(object, "where", check->where);
    field_set_text(object, "diagnosis", check->diagnosis);
    field_set_text(object, "advice", check->advice);
    field_set_text(object, "note", check->note);
    if (check->element_count)
        json_object_set_new(object, "elements", elements_json(check));
}

static void set_steps(json_t *steps, const struct result *result) {
    static const char *const keys[STEP_COUNT] = {"inputs_ms", "weights_ms", "kernel_ms",
                                                 "outputs_ms"};
    for (enum timed_step step = 0; step < STEP_COUNT; step++) {
        const double share = result->reorders[0] ? result->step_shares[step] : step == STEP_KERNEL;
        field_set_real(steps, keys[step], share * result->timing.median_ms);
    }
}

static void set_packing(json_t *object, const struct problem *problem,
                        const struct result *result) {
    const struct packing *packing = &result->packing;
    field_set_text(object, "flow", packing->is_pinned ? "pin" : "requery");
    field_set_text(object, "packed_layout", packing->packed_layout);
    field_set_integer(object, "packed_bytes", (int64_t)packing->packed_bytes);
    field_set_text(object, "kernel_layout", packing->kernel_layout);
    field_set_integer(object, "kernel_bytes", (int64_t)packing->kernel_bytes);
    json_object_set_new(object, "same_layout", json_boolean(packing->is_same_layout));
    if (result->first_run_ms == 0)
        return;
    field_set_integer(object, "repacks", packing->repacks);
    if (!problem->settings.load_packed[0])
        field_set_real(object, "pack_ms", packing->query_ms + packing->pack_ms);
    field_set_real(object, "first_run_ms", result->first_run_ms);
    if (packing->repacks) {
        field_set_text(object, "repacked_from", packing->is_from_plain ? "plain" : "packed");
        field_set_text(object, "note", packing->note);
        field_set_real(object, "repack_ms", packing->repack_ms);
    }
}

static void set_partitions(json_t *list, struct partitioning partitioning) {
    char *kernels = partitioning.kernels;
    for (char *cursor = partitioning.text; cursor;) {
        char *ops = text_next_field(&cursor, ' ');
        json_t *partition = json_pack("{s:[],s:b}", "ops", "supported", *ops == '+');
        for (ops += *ops != '\0'; ops;)
            field_append_text(field_list(partition, "ops"), text_next_field(&ops, ','));
        const char *kernel = text_next_field(&kernels, ' ');
        if (kernel && *kernel)
            field_set_text(partition, "kernel", kernel);
        json_array_append_new(list, partition);
    }
}

static void set_gpu(json_t *entry, const struct result *result) {
    json_t *gpu = field_object(entry, "gpu");
    char offered[sizeof result->offered];
    field_set_integer(gpu, "scratch_bytes", (int64_t)result->gpu.scratch_bytes);
    field_set_integer(gpu, "workspace_bytes", (int64_t)result->gpu.workspace_bytes);
    field_set_text(gpu, "before", result->gpu.before);
    field_set_text(gpu, "after", result->gpu.after);
    field_set_text(gpu, "fault", result->gpu.fault);
    if (result->truncated_block)
        field_set_integer(gpu, "truncated_block", result->truncated_block);
    text_copy(offered, sizeof offered, result->offered);
    for (char *cursor = *offered ? offered : NULL; cursor;)
        field_append_text(field_list(gpu, "kernels"), text_next_field(&cursor, ' '));
}

static void set_gpu_times(json_t *gpu, const struct result *result) {
    const double *shares = result->step_shares;
    const double median_ms = result->timing.median_ms;
    field_set_real(gpu, "library_ms",
                   (shares[STEP_KERNEL] > 0 ? shares[STEP_KERNEL] : 1) * median_ms);
    if (shares[STEP_INPUTS] > 0)
        field_set_real(gpu, "before_ms", shares[STEP_INPUTS] * median_ms);
    if (shares[STEP_OUTPUTS] * median_ms > 0) {
        field_set_real(gpu, "after_ms", shares[STEP_OUTPUTS] * median_ms);
        field_set_real(gpu, "after_gbps",
                       result->gpu.epilogue_bytes / (shares[STEP_OUTPUTS] * median_ms) * 1e-6);
    }
}

static void set_flow(json_t *entry, const struct problem *problem, const struct result *result) {
    char views[sizeof result->views];
    const bool has_run = result->outcome.status >= STATUS_EXECUTED &&
                         result->outcome.status != STATUS_SKIPPED && result->operations > 0;
    if (result->partitioning.count)
        set_partitions(field_list(entry, "partitions"), result->partitioning);
    if (result->gpu.applies)
        set_gpu(entry, result);
    if (result->packing.applies)
        set_packing(field_object(entry, "packing"), problem, result);
    if (has_run && result->describe_ms > 0 &&
        (!tag_is_any(&problem->data_format) || !problem->has_constant_weights))
        field_set_text(field_object(entry, "steps"), "reorders", result->reorders);
    text_copy(views, sizeof views, result->views);
    for (char *cursor = *views ? views : NULL; cursor;)
        field_append_text(field_list(entry, "views"), text_next_field(&cursor, ' '));
}

void entry_update_roof(json_t *entry) {
    json_t *roof = field_get(entry, "roof");
    const double least_ms = field_number(roof, "ms");
    const double median_ms = field_number(entry, "time.median_ms");
    if (!json_is_object(roof))
        return;
    field_set_real(roof, "share", least_ms / median_ms);
    json_object_del(roof, "gain_ms");
    if (field_get(entry, "calls"))
        field_set_real(roof, "gain_ms", field_number(entry, "calls") * (median_ms - least_ms));
}

void entry_set_time(json_t *entry, const struct result *result) {
    const struct timing *timing = &result->timing;
    json_t *time = field_object(entry, "time");
    field_set_real(time, "median_ms", timing->median_ms);
    field_set_real(time, "low_ms", timing->low_ms);
    field_set_real(time, "high_ms", timing->high_ms);
    field_set_real(time, "min_ms", timing->min_ms);
    field_set_real(time, "mean_ms", timing->mean_ms);
    field_set_integer(time, "samples", timing->samples);
    field_set_integer(time, "calls_per_sample", timing->calls_per_sample);
    json_object_set_new(time, "disturbed", json_boolean(timing->is_disturbed));
    json_object_del(time, "contention");
    if (timing->contention > 0)
        field_set_real(time, "contention", timing->contention);
    field_set_real(time, "create_ms", result_create_ms(result));
    if (field_get(entry, "steps"))
        set_steps(field_get(entry, "steps"), result);
    if (field_get(entry, "gpu"))
        set_gpu_times(field_get(entry, "gpu"), result);
    if (result->operations > 0 && timing->median_ms > 0)
        field_set_real(entry, "gflops", result_gflops(result));
    if (timing->median_ms > 0)
        field_set_real(entry, "gbps", result_gbps(result));
    entry_update_roof(entry);
}

void entry_set_library(json_t *object, const struct device_info *device) {
    json_t *library = field_object(object, "library");
    field_set_text(library, "name", device->library_name);
    field_set_text(library, "path", device->library_path);
    field_set_text(library, "version", device->library_version);
    field_set_text(library, "with", device->companions);
}

void entry_set_threads(json_t *object, const struct device_info *device) {
    json_object_set_new(object, "threads",
                        device->threads ? json_integer(device->threads) : json_null());
    field_set_text(object, "runtime", device->runtime);
}

void entry_set_id(json_t *entry, const char *id) {
    char key[24];
    field_set_text(entry, "id", id);
    text_format(key, sizeof key, "k%016" PRIx64, lookup_digest(0, field_text(entry, "id")));
    field_set_text(entry, "key", key);
}

static void set_identity(json_t *entry, const struct record *record) {
    const struct annotation *annotation = record->source->annotation;
    struct text text = {0};
    suite_print_id(&text, record->problem, record->source->repeat);
    entry_set_id(entry, text.data);
    text_clear(&text);
    suite_print_name(&text, record->problem, annotation);
    field_set_text(entry, "name", text.data);
    text_free(&text);
    field_set_integer(entry, "index", record->source->position);
    field_set_text(entry, "op", record->problem->op->name);
    field_set_text(entry, "repro", record->line);
    params_store(entry, record->problem);
    if (annotation) {
        field_set_words(entry, "labels", &annotation->labels);
        field_set_text(entry, "file", annotation->file);
        field_set_integer(entry, "line", annotation->line);
    }
}

json_t *entry_from_record(const struct record *record) {
    const struct result *result = record->result;
    json_t *entry = json_object();
    set_identity(entry, record);
    field_set_text(entry, "status", outcome_status_name(result->outcome.status));
    field_set_text(entry, "reason", result->outcome.reason);
    field_set_text(entry, "limit", outcome_skip_owner(result->outcome.skip));
    field_set_text(entry, "kernel", result->kernel);
    char declared[DECLARATION_SIZE];
    declaration_print(&result->declared, declared);
    field_set_text(entry, "arithmetic", declared);
    field_set_text(entry, "known_deviation", result->deviation);
    if (result->is_reference_kernel)
        json_object_set_new(entry, "reference_kernel", json_true());
    if (record->device) {
        entry_set_library(entry, record->device);
        field_set_text(entry, "device", record->device->gpu);
        field_set_text(entry, "isa", record->device->isa);
        entry_set_threads(entry, record->device);
        field_set_integer(entry, "seed", record->problem->settings.seed);
        field_set_real(entry, "elapsed_ms", result->elapsed_ms);
        input_stamp_store(entry, record->problem);
    }
    if (result->check.passes || result->check.expected || *result->check.diagnosis)
        set_check(field_object(entry, "check"), &result->check);
    accuracy_entry_set(entry, record->problem, &result->check.accuracy);
    set_flow(entry, record->problem, result);
    if (result->timing.samples) {
        entry_set_time(entry, result);
        settings_store(entry, record->problem);
        field_set_real(entry, "operations", result->operations);
        field_set_real(entry, "bytes", result->input_bytes + result->output_bytes);
    }
    return entry;
}

const char *entry_gate_name(enum gate gate) {
    return gate_names[gate];
}

void entry_set_gate(json_t *entry, enum gate gate, const char *reason) {
    field_set_text(entry, "gate", gate_names[gate]);
    field_set_text(entry, "gate_reason", reason);
}

enum gate entry_gate(const json_t *entry) {
    const int gate = names_find(NAMES(gate_names), field_text(entry, "gate"));
    return gate >= 0                                 ? (enum gate)gate
           : outcome_is_failure(entry_status(entry)) ? GATE_FAILED
                                                     : GATE_OK;
}

enum status entry_status(const json_t *entry) {
    enum status status = STATUS_COUNT;
    struct error ignored;
    return outcome_parse_status(field_text(entry, "status"), &status, &ignored) ? status
                                                                                : STATUS_COUNT;
}

bool entry_is_disturbed(const json_t *entry) {
    return json_is_true(field_get(entry, "time.disturbed"));
}

void entry_print_title(struct text *text, const json_t *entry) {
    const char *name = field_text(entry, "name");
    text_printf(text, "%s%s%s", name, *name ? ": " : "", field_text(entry, "id"));
}
