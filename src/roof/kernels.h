// The small kernels that find a CPU's peaks. They are in assembly, so that no compiler option or
// sanitizer changes what they do. Each architecture has a file of them.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "roof/peaks.h"

enum { MOST_MATH_KERNELS = 24, STREAM_LANES = 4, STREAM_RUN = 128 };

// Independent multiply-adds on registers. Those hold zeros, on which a core runs at its fastest.
struct math_kernel {
    const char *name;
    enum math_type type;
    unsigned needs;     // bits that only the architecture's file knows
    double operations;  // in one iteration
    int64_t iterations; // that take some microseconds
    void (*run)(int64_t iterations);
};

// Every kernel of this architecture, and then a row without a name.
extern const struct math_kernel kernels_math[];

// What this CPU can do, in the bits of `needs`.
unsigned kernels_features(void);

// The same bits for what an instruction set of oneDNN's permits. All, if the name is none of those.
unsigned kernels_isa_features(const char *isa);

// A bit for each math_type for which a CPU with these features has instructions that no kernel
// here tries, so that its peak is unknown.
unsigned kernels_untried_types(unsigned features);

// Asks the system for what the kernels need. Returns the features that can then be used.
unsigned kernels_enable(void);

// What is done with each of four lanes: R reads, W writes, N writes past the caches, U reads and
// writes, and P reads with a software prefetch. The last lane of RRW and RRN is left alone.
enum stream_pattern {
    STREAM_RRRR,
    STREAM_PPPP,
    STREAM_WWWW,
    STREAM_NNNN,
    STREAM_RRWW,
    STREAM_RRNN,
    STREAM_RRW,
    STREAM_RRN,
    STREAM_UUUU,
    STREAM_PATTERN_COUNT
};

// Works on STREAM_RUN bytes of each lane, at each multiple of `step` below `length`.
typedef void stream_kernel(char *const lanes[STREAM_LANES], size_t step, size_t length);

// With the widest vectors among these features.
stream_kernel *kernels_stream(enum stream_pattern pattern, unsigned features);
