#include "results/document.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/output.h"
#include "config.h"
#include "results/field.h"
#include "results/settings.h"

static bool fail_for_room(int cause, struct error *error) {
    return FAIL(error,
                "cannot keep the results in a scratch file: %s; set TMPDIR to a folder with room",
                strerror(cause));
}

// Writes after the last entry, with no buffer, so that a failure shows at once.
static bool append(struct document *document, const char *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        const ssize_t count = pwrite(fileno(document->scratch), bytes + done, length - done,
                                     document->size + (off_t)done);
        if (count < 0) {
            document->write_cause = document->write_cause ? document->write_cause : errno;
            return false;
        }
        done += (size_t)count;
    }
    document->size += (int64_t)length;
    return true;
}

bool document_open(struct document *document, struct error *error) {
    document->head = json_object();
    field_set_integer(document->head, "schema", RESULTS_SCHEMA);
    document->scratch = output_open_scratch();
    if (!document->scratch)
        return FAIL(error, "cannot make a scratch file for the results: %s", strerror(errno));
    return append(document, "\n", 1) || document_check(document, error);
}

void document_free(struct document *document) {
    json_decref(document->head);
    if (document->scratch)
        fclose(document->scratch);
    free(document->entries);
    *document = (struct document){0};
}

static void note_read_failure(struct document *document) {
    if (!document->read_cause)
        document->read_cause = errno ? errno : EIO;
}

static bool store(struct document *document, int index, const json_t *entry) {
    char *text = json_dumps(entry, JSON_REAL_PRECISION(10));
    const int64_t offset = document->size;
    struct stored_entry *stored = &document->entries[index];
    if (!text && !document->write_cause)
        document->write_cause = ENOMEM;
    const bool ok = text && append(document, text, strlen(text));
    if (ok)
        *stored = (struct stored_entry){offset,
                                        stored->order,
                                        (uint32_t)(document->size - offset),
                                        (uint8_t)entry_status(entry),
                                        (uint8_t)entry_gate(entry),
                                        entry_is_disturbed(entry)};
    free(text);
    return ok;
}

void document_replace(struct document *document, int index, const json_t *entry) {
    store(document, index, entry);
}

bool document_add(struct document *document, const json_t *entry) {
    document->entries =
        memory_make_room(document->entries, document->count, sizeof *document->entries);
    document->entries[document->count].order = document->count;
    const bool ok = store(document, document->count, entry);
    document->count += ok;
    return ok;
}

void document_get_text(struct document *document, int index, struct text *text) {
    const struct stored_entry *stored = &document->entries[index];
    char *bytes = memory_new((size_t)stored->length + 1, 1);
    errno = 0;
    if (pread(fileno(document->scratch), bytes, stored->length, stored->offset) !=
        (ssize_t)stored->length)
        note_read_failure(document);
    text_add(text, bytes);
    free(bytes);
}

json_t *document_get(struct document *document, int index) {
    struct text text = {0};
    document_get_text(document, index, &text);
    json_t *entry = json_loads(text.data, 0, NULL);
    text_free(&text);
    if (!entry)
        note_read_failure(document);
    return entry ? entry : json_object();
}

bool document_check(const struct document *document, struct error *error) {
    return document->write_cause ? fail_for_room(document->write_cause, error)
                                 : document_check_reads(document, error);
}

bool document_check_reads(const struct document *document, struct error *error) {
    return !document->read_cause ||
           FAIL(error, "cannot read the results back from their scratch file: %s",
                strerror(document->read_cause));
}

static int in_order(const void *a, const void *b) {
    const struct stored_entry *first = a;
    const struct stored_entry *second = b;
    if (first->order != second->order)
        return first->order < second->order ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

void document_sort(struct document *document) {
    if (document->count)
        qsort(document->entries, (size_t)document->count, sizeof *document->entries, in_order);
}

void document_count(struct case_counts *counts, enum status status, enum gate gate) {
    counts->cases++;
    counts->by_status[status]++;
    counts->by_gate[gate]++;
}

struct case_counts document_counts(const struct document *document) {
    struct case_counts counts = {.compared_nothing = field_get(document->head, "baseline.failure")};
    for (int i = 0; i < document->count; i++) {
        document_count(&counts, document->entries[i].status, document->entries[i].gate);
        counts.disturbed += document->entries[i].is_disturbed;
    }
    return counts;
}

static void describe_shard(json_t *object, const struct shard *shard) {
    char digest[24];
    text_format(digest, sizeof digest, "%016" PRIx64, shard->digest);
    field_set_integer(object, "index", shard->index);
    field_set_integer(object, "count", shard->count);
    field_set_integer(object, "cases", shard->cases);
    field_set_text(object, "digest", digest);
}

void document_describe_run(struct document *document, const struct suite *suite,
                           const struct device_info *device) {
    json_t *head = document->head;
    char text[128];
    json_t *tool = field_object(head, "tool");
    field_set_text(tool, "name", "dnnprobe");
    field_set_text(tool, "version", DNNPROBE_VERSION);
    struct tm now;
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    field_set_text(head, "started", text);
    json_t *machine = field_object(head, "machine");
    machine_cpu_name(text, sizeof text);
    field_set_text(machine, "cpu", text);
    if (device) {
        field_set_text(machine, "gpu", device->gpu);
        field_set_text(machine, "isa", device->isa);
        entry_set_threads(machine, device);
        field_set_text(machine, "openmp", device->openmp_path);
        struct text variables = {0};
        settings_print_openmp(&variables);
        field_set_text(machine, "openmp_settings", variables.data);
        text_free(&variables);
        entry_set_library(head, device);
    }
    if (suite->count) {
        struct problem *first = memory_new(1, sizeof *first);
        suite_get(suite, 0, first);
        field_set_integer(head, "seed", first->settings.seed);
        free(first);
    }
    if (suite->shard.count)
        describe_shard(field_object(head, "shard"), &suite->shard);
}

void document_summarize(struct document *document) {
    const struct case_counts counts = document_counts(document);
    json_t *summary = field_object(document->head, "summary");
    json_t *gates = field_object(document->head, "gates");
    json_object_clear(summary);
    json_object_clear(gates);
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (counts.by_status[status])
            field_set_integer(summary, outcome_status_name(status), counts.by_status[status]);
    }
    for (enum gate gate = 0; gate < GATE_COUNT; gate++) {
        if (counts.by_gate[gate])
            field_set_integer(gates, entry_gate_name(gate), counts.by_gate[gate]);
    }
}
