// All that is known of a case once it has run. A worker sends it as it is.
#pragma once

#include "backend/backend.h"
#include "check/check_result.h"
#include "measure/statistics.h"
#include "problem/outcome.h"

struct result {
    struct outcome outcome;
    char kernel[128]; // empty if none was chosen
    bool is_reference_kernel;
    struct arithmetic limits;    // of the kernel
    struct declaration declared; // by the kernel
    char deviation[48];          // the entry of docs/deviations.md that a failure matches, or empty
    struct check_result check;
    int last_pass, last_round; // after a crash or a hang: the data that was loaded
    struct timing timing;
    double busy_cores;            // the worker's CPU time over the wall time, while it was timed
    bool has_warm_weights;        // --cold-cache cannot reach the kernel's own copy of them
    double describe_ms, build_ms; // creating the primitive descriptor, and the primitive
    double cached_describe_ms, cached_build_ms; // the same from the library's cache, if asked for
    double operations, input_bytes, output_bytes;
    double elapsed_ms; // for the whole case

    struct gpu_use gpu;
    int truncated_block; // of the kernel
    char offered[1024];  // under --gpu-model: every kernel, separated by spaces
    struct partitioning partitioning;
    struct packing packing;
    double first_run_ms;            // with packing: creation, the repack and the first call
    char reorders[256];             // names the reorders that each call makes
    double step_shares[STEP_COUNT]; // of a call's time; all 0 if they were not timed
    char views[256]; // the tensors that the library reads from their files, separated by spaces
    char output_error[512]; // why --save-packed could not be written
};

enum { MOST_KERNELS = 32 };

// The kernels that the library offers for a case, whatever its filter, from the first choice down.
struct survey {
    struct result result; // says why, if there are none
    int count;
    struct kernel kernels[MOST_KERNELS];
    struct declines declines; // of those before the first
};

static inline double result_create_ms(const struct result *result) {
    return result->describe_ms + result->build_ms;
}

// Both are at the median time.
static inline double result_gflops(const struct result *result) {
    return result->operations / result->timing.median_ms * 1e-6;
}

static inline double result_gbps(const struct result *result) {
    return (result->input_bytes + result->output_bytes) / result->timing.median_ms * 1e-6;
}
