// The most that a machine can compute and move in a second, with some threads and instruction set.
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

// The types of a product's factors. Sums are kept in 32 bits or more, except with MATH_F16_SUMS.
enum math_type {
    MATH_F64,
    MATH_F32,
    MATH_TF32,
    MATH_BF16,
    MATH_F16,
    MATH_F16_SUMS,
    MATH_F8,
    MATH_INT8,
    MATH_TYPE_COUNT
};

enum traffic { TRAFFIC_READ, TRAFFIC_WRITE, TRAFFIC_BOTH, TRAFFIC_COUNT };

enum { MOST_LEVELS = 5 };

// A cache, or memory.
struct level {
    char name[16];
    double bytes; // of all its instances that the threads use; 0 for memory
    double gbps[TRAFFIC_COUNT];
};

struct peaks {
    const char *source; // "measured", "properties" or "given"
    char isa[32];
    int threads;                    // 0 on a GPU
    bool is_disturbed;              // some figures are only estimates from above
    double gflops[MATH_TYPE_COUNT]; // 0 where none is known
    int level_count;
    struct level levels[MOST_LEVELS]; // nearest first, and memory last
};

const char *peaks_type_name(enum math_type type);

// Gives each type at least the rate of those in which it can be computed.
void peaks_add_emulation(struct peaks *peaks);

// As `machine.peaks` has them.
json_t *peaks_to_json(const struct peaks *peaks);
bool peaks_from_json(const json_t *object, struct peaks *peaks, struct error *error);

// The same for the list of levels alone.
json_t *peaks_levels_to_json(const struct level *levels, int count);
bool peaks_levels_from_json(const json_t *list, struct level *levels, int *count,
                            struct error *error);
