// The distinct failures of a run of `fuzz`, and the rule for when two failures are the same.
#pragma once

#include "fuzz/triggers.h"

// With two libraries: which of them fail a case.
enum change_kind { CHANGE_NONE, CHANGE_BOTH, CHANGE_NEW, CHANGE_FIXED };

// Release it with finding_free, unless a list has taken it over.
struct finding {
    struct problem problem; // for the library that fails it, or the newer of two that do
    struct result result;
    struct device_info device;
    enum change_kind change;
    enum status other_status; // with two libraries: in the other one
    bool recurs;              // alone in a new worker; if not, it cannot be shrunk
    struct words causes;      // the earlier cases that it then needs, if they were found
    struct triggers triggers;
    int64_t first_case; // counted from 1
    int64_t occurrences;
};

// Zero-initialise it, and release it with findings_free.
struct findings {
    struct finding **at; // in the order of their discovery
    int count;
};

// The finding that a shrunk failure repeats, or NULL.
struct finding *findings_find_same(const struct findings *findings, const struct finding *shrunk);

// The finding that may explain a failure which is not shrunk, since that has all its triggers. Of
// several, it is the one with the most. NULL if there is none.
struct finding *findings_find_likely(const struct findings *findings, const struct finding *whole);

// Takes the finding over.
void findings_add(struct findings *findings, struct finding *finding);

void finding_free(struct finding *finding);
void findings_free(struct findings *findings);
