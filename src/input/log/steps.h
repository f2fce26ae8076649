// The latest calls of a log, while a line that follows may yet show them to be the steps of one
// fused attention. A partition's line comes after those of the primitives that it ran.
#pragma once

#include "log/traits.h"

// A kernel that works head by head logs up to ten calls for each.
enum { MOST_STEPS = 1 << 16 };

struct step {
    int place; // of its case among the tally's, from 1
    bool has_time;
    double ms;
};

// Zero-initialise it, and free `at`.
struct steps {
    int count;
    struct step *at;
};

void steps_add(struct steps *steps, struct step step);

// What is left of an attention, while the calls before its line are taken as its steps.
struct claim {
    const struct call_traits *attention;
    bool is_by_head; // the steps ran beside each other, each on the matrices of one head
    double ms;
    int products;
};

// `is_creation` says that the lines are those of compiling the partition.
struct claim steps_start_claim(const struct call_traits *attention, const char *kernel,
                               const struct step *partition, bool is_creation);

// Whether the call before those that were taken is a step too.
bool steps_take(struct claim *claim, const struct call_traits *call, double ms);

// A digest that a matmul shares with an attention that has it as product 0 or 1. It is 0 for any
// other call.
uint64_t steps_digest_product(const struct call_traits *call, int which);
