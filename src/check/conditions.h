// The conditions of one execution, as bits. A right kernel is right under all of them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// With none, every buffer starts on a page, right after one that cannot be read.
enum condition {
    CONDITION_ODD_ADDRESSES = 1, // buffers start a few elements further on; see conditions_skew
    CONDITION_AT_END = 2,        // buffers end right before a page that cannot be read
    CONDITION_MOVED = 4,         // buffers start 128 bytes further on, so are still aligned
    CONDITION_FEWER_THREADS = 8, // one fewer than in the other executions
    CONDITION_FLUSH_TO_ZERO = 16,
    CONDITION_ROUND_UPWARD = 32,
    CONDITION_LARGER_SIZES = 64, // at run time; see problem/runtime_sizes.h
    CONDITION_SMALLER_SIZES = 128,
    CONDITION_SECOND_THREAD = 256, // which executes the same primitive on buffers of its own
    CONDITION_ONE_THREAD = 512,
    // With odd addresses, these stay aligned, for a kernel that looks at one address and assumes
    // the rest.
    CONDITION_ALIGNED_SRC = 1024,
    CONDITION_ALIGNED_OUTPUTS = 2048,
    CONDITION_AFTER_TIMING = 4096, // in the buffers that were timed; see check/after_timing.h

    CONDITIONS_OF_THREADS = CONDITION_FEWER_THREADS | CONDITION_ONE_THREAD,
    CONDITIONS_UNALIGNED = CONDITION_ODD_ADDRESSES | CONDITION_AT_END | CONDITION_ALIGNED_SRC |
                           CONDITION_ALIGNED_OUTPUTS,
    CONDITIONS_OF_PLACEMENT = CONDITIONS_UNALIGNED | CONDITION_MOVED,
    CONDITIONS_OF_SIZE = CONDITION_LARGER_SIZES | CONDITION_SMALLER_SIZES,
};

// The same without some. Buffers that were not to be aligned still move.
unsigned conditions_without(unsigned conditions, unsigned omitted);

// With odd addresses: how many elements past an aligned one the argument at this place starts.
int conditions_skew(unsigned conditions, int place, bool is_output);

// The name of one condition in reports, or NULL after the last.
const char *conditions_name(unsigned condition);

// A clause for a reason, such as " with fewer threads". It may be empty.
void conditions_describe(unsigned conditions, char *text, size_t size);

// A diagnosis, for a failure that needs one of these conditions.
struct condition_cause {
    unsigned conditions;
    const char *diagnosis, *advice;
};

// The list ends with an empty row.
extern const struct condition_cause conditions_causes[];
