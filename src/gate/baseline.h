// --baseline: what has changed since an earlier run.
#pragma once

#include "results/document.h"

// Zero-initialise it, and release it with baseline_free.
struct baseline {
    const char *path;
    json_t *head;
    struct earlier_case {
        char *id, *kernel, *isa;
        char *settings; // as options; NULL if it was not timed
        enum status status;
        enum gate gate;
        int threads;
        double median_ms, low_ms, high_ms; // NaN if it was not timed
        double contention;                 // NaN if it is unknown
        bool is_disturbed, is_on_plugin, is_matched;
    } * cases;
    int count;
    struct lookup places; // by id, from 1
    struct words warnings;
    bool is_other_cpu;
};

// The path must outlive the baseline.
bool baseline_load(struct baseline *baseline, const char *path, struct error *error);
void baseline_free(struct baseline *baseline);

// Adds a warning for each way in which the baseline's machine is not that of `head`.
void baseline_check_machine(struct baseline *baseline, const json_t *head);

// Sets the entry's `baseline`, and its `versus` if both were timed. `threshold` is a share.
void baseline_compare(struct baseline *baseline, json_t *entry, double threshold);

// Whether the entry's time is past the threshold or disturbed, so that it has to be measured again.
bool baseline_suspects(const json_t *entry);

// Records one more measurement of a suspect, which is cleared unless that one is slow too.
void baseline_add_measurement(json_t *entry, const struct result *result);

// Records that a suspect failed while it was measured again. It then has no time.
void baseline_add_failure(json_t *entry, const struct outcome *outcome);

// Whether a suspect has been so much slower, and so often, that no noise explains it, or so often
// disturbed that nothing can be learnt.
bool baseline_needs_no_more(const json_t *entry);

// Decides whether the entry is slower, or sets its `unclear`. One that was not measured again
// cannot be slower.
void baseline_settle(json_t *entry);

// Sets the head's `baseline`. Cases whose ids are in `elsewhere` do not count as missing.
void baseline_conclude(struct baseline *baseline, const struct lookup *elsewhere,
                       struct document *document);
