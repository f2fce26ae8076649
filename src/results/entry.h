// A case's result as the JSON object of schema 1. Live and stored results meet in this form, and
// the gate and all file reports work from it.
#pragma once

#include <jansson.h>

#include "backend/backend.h"
#include "input/suite.h"
#include "run/result.h"

// A case as it ends.
struct record {
    int index; // in this run
    const struct suite_case *source;
    const struct problem *problem;
    const char *line;
    const struct result *result;
    const struct device_info *device; // NULL if the case needed none
    json_t *entry;
    bool has_followers; // more variants of the same case come next
};

// What a case means for the run, from best to worst.
enum gate { GATE_OK, GATE_KNOWN_BUG, GATE_FIXED, GATE_SLOWER, GATE_FAILED, GATE_COUNT };

json_t *entry_from_record(const struct record *record);

// Replaces the time, and the throughputs that follow from it.
void entry_set_time(json_t *entry, const struct result *result);

// Sets "id", and "key": a digest of the id that CSV can hold without quoting.
void entry_set_id(json_t *entry, const char *id);

// Sets what follows from the roof's time, the median and the calls, if the entry has a roof.
void entry_update_roof(json_t *entry);

void entry_set_library(json_t *object, const struct device_info *device);

// Sets "threads", which is null if their number is unknown, and "runtime".
void entry_set_threads(json_t *object, const struct device_info *device);

const char *entry_gate_name(enum gate gate);
void entry_set_gate(json_t *entry, enum gate gate, const char *reason);

// An entry without a `gate` has the one that its status implies.
enum gate entry_gate(const json_t *entry);

// STATUS_COUNT for one that this version does not know.
enum status entry_status(const json_t *entry);

bool entry_is_disturbed(const json_t *entry);

// Adds the name, if there is one, and the id.
void entry_print_title(struct text *text, const json_t *entry);
