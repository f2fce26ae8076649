#include "results/merge_head.h"

#include <math.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "results/field.h"
#include "results/merge_fuzz.h"

static void unite_lists(json_t *into, const json_t *from, const char *key) {
    const json_t *more = field_get(from, key);
    struct lookup seen = {0};
    json_t *list = field_list(into, key);
    json_array_extend(list, (json_t *)more);
    json_t *united = json_array();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (text && !(*lookup_at(&seen, text))++)
            field_append_text(united, text);
    }
    json_object_set_new(into, key, united);
    if (!json_array_size(united))
        json_object_del(into, key);
    lookup_free(&seen);
}

static void warn_of_differences(json_t *head, const json_t *other) {
    static const char *const facts[][2] = {{"library.version", "library"},
                                           {"machine.cpu", "CPU"},
                                           {"machine.isa", "ISA"},
                                           {"machine.threads", "number of threads"},
                                           {"machine.runtime", "threading runtime"},
                                           {"seed", "seed"}};
    for (int i = 0; i < COUNT_OF(facts); i++) {
        const json_t *own = field_get(head, facts[i][0]);
        const json_t *theirs = field_get(other, facts[i][0]);
        char warning[128];
        text_format(warning, sizeof warning,
                    "the merged runs differ in their %s; each case in the JSON has its own",
                    facts[i][1]);
        if (own && theirs && !json_equal(own, theirs))
            field_append_text(field_list(head, "warnings"), warning);
    }
    unite_lists(head, other, "warnings");
}

static void unite_objects(json_t *head, const json_t *other, const char *key) {
    const json_t *more = field_get(other, key);
    for (size_t i = 0; i < json_array_size(more); i++) {
        json_t *files = field_list(head, key);
        bool is_listed = false;
        for (size_t j = 0; j < json_array_size(files); j++)
            is_listed = is_listed || json_equal(json_array_get(files, j), json_array_get(more, i));
        if (!is_listed)
            json_array_append(files, json_array_get(more, i));
    }
}

// A run that timed nothing has no peaks, and takes those of another on the same CPU.
static void adopt_peaks(json_t *head, const json_t *other) {
    json_t *peaks = field_get(other, "machine.peaks");
    if (peaks && !field_get(head, "machine.peaks") &&
        json_equal(field_get(head, "machine.cpu"), field_get(other, "machine.cpu")))
        json_object_set(field_object(head, "machine"), "peaks", peaks);
}

void merge_head(json_t *head, const json_t *other) {
    const double elapsed_s = field_number(head, "elapsed_s") + field_number(other, "elapsed_s");
    warn_of_differences(head, other);
    // --resume has to see every build of a library that a merged case ran on.
    unite_objects(head, other, "library_files");
    unite_objects(head, other, "models");
    merge_fuzz_heads(head, other);
    adopt_peaks(head, other);
    if (field_get(other, "resumed"))
        field_set_integer(head, "resumed",
                          (field_integer(head, "resumed") & INT32_MAX) +
                              (field_integer(other, "resumed") & INT32_MAX));
    if (field_get(other, "baseline") && field_get(head, "baseline")) {
        unite_lists(field_object(head, "baseline"), field_get(other, "baseline"), "missing");
        unite_lists(field_object(head, "baseline"), field_get(other, "baseline"), "warnings");
    }
    if (json_is_true(field_get(other, "partial")))
        json_object_set_new(head, "partial", json_true());
    json_object_update_missing(head, (json_t *)other);
    json_object_del(head, "shard");
    if (isfinite(elapsed_s))
        field_set_real(head, "elapsed_s", elapsed_s);
}
