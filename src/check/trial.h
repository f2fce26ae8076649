// One case on one kernel: its tensors, the kernel's buffers, and the calls into the library.
#pragma once

#include "backend/backend.h"
#include "base/bulk.h"
#include "base/watch.h"
#include "data/recipe.h"
#include "ref/operands.h"
#include "tensor/buffer.h"

// The library in this process, and the watch that its calls are timed against.
struct library {
    const struct backend *backend;
    struct device *device;
    struct watch *watch;
    bool is_remote;              // it works on copies of the buffers
    unsigned omitted_conditions; // that a check leaves out, to see whether a crash needs them
    bool skips_diagnosis;        // what each trial starts with
};

struct originals;

struct trial {
    struct library library;
    const struct problem *problem;
    struct problem *declared_problem; // for a plug-in: owned, and what `problem` points to
    struct signature signature;
    struct plan *plan;
    struct kernel kernel;
    int own_threads; // how many threads dnnprobe uses outside the library
    enum { OPENMP_UNKNOWN, OPENMP_USED, OPENMP_UNUSED } openmp; // by a plug-in's kernel
    int threads_now;              // for the library, in place of the problem's own; or 0
    double describe_ms, build_ms; // creating the primitive descriptor, and the primitive

    double first_call_ms, call_ms; // of the first and the last trial_execute; 0 before them

    // The limits that test data stays within; the kernel's own, unless a diagnosis changes them.
    struct arithmetic limits;
    struct recipe recipe; // of the data that is loaded
    // Arrays have an element for each argument of the signature.
    struct tensor *tensors;
    bool *given; // read from the user's --data
    struct layout *layouts;
    struct buffer *buffers;
    uint64_t *checksums; // of the inputs' buffers, as loaded
    struct buffer scratch;
    struct buffer workspace;  // empty for a library on a remote device, which keeps it
    bool has_movable_buffers; // as a check wants them, and timing does not
    unsigned placement;       // the conditions that those were placed for
    bool skips_diagnosis;     // a failure is neither explained nor saved
    bool is_sent;             // a remote device has what the buffers hold

    struct buffer *inner; // the kernel's own buffers, if `buffers` has the application's layouts
    char reorders[256];   // names the reorders between `buffers` and `inner`, for reports
    struct originals *originals; // while they stand in for the test data: see check/accuracy
    struct packed_file stored;   // of --load-packed
};

static inline bool trial_is_plugin(const struct trial *trial) {
    return trial->problem->settings.environment.plugin[0];
}

// What reports call these two buffers.
static inline const char *trial_scratch_name(const struct trial *trial) {
    return trial_is_plugin(trial) ? "call->scratch" : "the scratchpad";
}

static inline const char *trial_workspace_name(const struct trial *trial) {
    return trial_is_plugin(trial) ? "call->prepared" : "the workspace";
}

// A function that takes an outcome fills it when, and only when, it fails.

// Finds the first kernel that the problem's filter allows, and builds it. The trial must be
// zeroed, and closed afterwards whatever happens.
bool trial_open(struct trial *trial, struct library library, const struct problem *problem,
                struct outcome *outcome);

// The first part of that: the plan stands at the library's first choice, and nothing is built.
bool trial_offer(struct trial *trial, struct library library, const struct problem *problem,
                 struct outcome *outcome);

// Opens a trial that executes the host's very primitive, on buffers and data of its own. Its
// problem may differ in sizes that the library learns at run time. The host must outlive it.
bool trial_open_guest(struct trial *trial, const struct trial *host, const struct problem *problem,
                      struct outcome *outcome);

// Allocates the kernel's buffers, if they and our tensors fit in memory.
bool trial_allocate(struct trial *trial, struct outcome *outcome);

// Skips the case because the system has refused memory for it. Always false.
bool trial_lacks_memory(const struct trial *trial, struct outcome *outcome);

// Replaces movable buffers by ordinary ones, which need data again.
bool trial_settle(struct trial *trial, struct outcome *outcome);

// Replaces the primitive by one that has never run. `fill` is for the scratchpad that it allocates.
bool trial_rebuild(struct trial *trial, enum heap_fill fill, struct outcome *outcome);

// Fills our tensors with the data of a pass, or the user's. It needs no kernel.
bool trial_generate(struct trial *trial, enum pass pass, struct outcome *outcome);

// What the references read, once there is data.
struct operands trial_operands(const struct trial *trial);

// Generates the data, and puts it in the kernel's buffers.
bool trial_load(struct trial *trial, enum pass pass, struct outcome *outcome);

// Fills the tensors that are not `given` with main data of another seed, one for each `draw`
// from 1.
void trial_generate_fresh(struct trial *trial, int draw);

// Puts those in the kernel's buffers. The back end hears of it only if `primes` is set.
bool trial_store_fresh(struct trial *trial, bool primes, struct outcome *outcome);

// Repeats the last step of loading. Afterwards the buffers hold what that left, on any device.
bool trial_prime_again(struct trial *trial, struct outcome *outcome);

// Go around each call into the library: they start its time limit, and give it its threads.
void trial_enter(const struct trial *trial, enum activity activity);
void trial_leave(const struct trial *trial);

// Arms all guards, and gives the outputs their old contents, or poison if they have none.
void trial_reset(struct trial *trial, enum poison poison);

// Gives a remote device the buffers, unless it has them.
bool trial_send(struct trial *trial, struct outcome *outcome);

// Afterwards the buffers hold what the kernel left, on any device.
bool trial_execute(struct trial *trial, int64_t calls, struct outcome *outcome);

void trial_close(struct trial *trial);
