// A case's roof: the least time that a machine allows for it. docs/roofs.md has the rules.
#pragma once

#include "results/entry.h"
#include "roof/demand.h"
#include "roof/machine_peaks.h"

struct roof {
    double compute_ms, memory_ms; // the roof is the longer
    enum math_type type;          // if there are operations
    int level;                    // that bounds the traffic
};

// False if the peaks lack a type in which the case may be computed.
bool roof_find(const struct demand *demand, const struct peaks *peaks, struct roof *roof);

// What the case's kernel may have used of a CPU.
struct cpu_limits roof_cpu_limits(const struct record *record);

// Gives the entry of a timed case its `roof`, if a sound one is known. Then it also sets the head's
// `machine.peaks`, unless that has those of other threads or another ISA. `head` may be NULL.
void roof_add(struct machine_peaks *machine, const struct record *record, json_t *head);
