// What dnnprobe needs from a library under test. Only a worker process calls these.
#pragma once

#include "backend/wrong_element.h"
#include "problem/arithmetic.h"
#include "problem/outcome.h"
#include "problem/signature.h"
#include "tensor/packed_file.h"

// The library_name of every plug-in.
#define PLUGIN_LIBRARY_NAME "plug-in"

enum threading_kind {
    THREADING_OPENMP,
    THREADING_POOL,
    THREADING_TBB,
    THREADING_SYCL,
    THREADING_SEQUENTIAL,
    THREADING_OTHER,
};

// What a CUDA device says of its speed. All are 0 for any other device.
struct gpu_properties {
    int version; // the compute capability, such as 90
    int multiprocessors;
    double clock_ghz, memory_gbps, cache_bytes;
};

struct device_info {
    char library_name[16];
    char library_path[PATH_SIZE];
    char library_version[PATH_SIZE]; // for a plug-in, the value of --plugin
    char library_commit[48];
    char isa[32];
    enum threading_kind threading_kind;
    char threading[16];            // that kind's name
    char runtime[48];              // the same in full, such as "Intel OpenMP" or "TBB 2021.13"
    char openmp_path[PATH_SIZE];   // the OpenMP runtime that serves the worker
    char second_openmp[PATH_SIZE]; // the library's own, if that is another and should be preloaded
    int threads;                   // 0 if their number cannot be set, and so is unknown
    int most_threads;              // that --threads can give the library
    char why_no_threads[256];      // if their number is unknown
    int gpu_count;                 // that the library sees, even if it then fails to open
    char gpu[128];                 // the one in use; empty for the CPU
    char companions[256];          // other libraries that take part, with their versions
    bool is_remote;                // kernels work on copies of our buffers
    struct gpu_properties gpu_properties;
};

// What the CUDA back end adds around a library's kernel.
struct gpu_use {
    bool applies;                          // if not, the rest is zero
    size_t scratch_bytes, workspace_bytes; // for our kernels, and for the library's
    double epilogue_bytes;                 // that the last of our kernels reads and writes
    char before[64], after[64];            // our kernels, in words
    char fault[96]; // a status of the library's that may have cost the case a better kernel
};

struct kernel {
    char name[128];
    bool is_reference;
    bool needs_all_threads; // its weights are packed in a part for each thread
    bool src_only_primes; // src is read by the forward pass that `prime` runs, and by no execution
    struct arithmetic arithmetic;
    struct declaration declared; // by a plug-in
    // On tensor cores, which round each partial sum toward zero: the fewest products that go into
    // one. 0 for a kernel that rounds to nearest.
    int truncated_block;
    size_t scratch_bytes; // that the caller must provide
    size_t
        workspace_bytes; // that it may provide, for a forward pass to tell its backward one things
    // What its tensors, and its scratch and workspace, must be aligned to; 0 for no demand.
    size_t alignment, scratch_alignment;
    struct gpu_use gpu;
    double inner_bytes; // of the host's memory, that the library allocates while the kernel runs
    double aside_ms;    // spent on learning the name, which no framework would
    bool is_refused;    // it is known already that building it will fail
};

// Why the kernels before the chosen one declined a problem, in the library's words.
struct declines {
    int count;
    struct decline {
        char reason[160];
        char kernels[240]; // separated by ", "
        bool is_routine;   // they are for another data type or instruction set
    } at[16];
};

// The parts of one execution, in order. Those around the kernel are reorders, or our own
// kernels on a GPU.
enum timed_step { STEP_INPUTS, STEP_WEIGHTS, STEP_KERNEL, STEP_OUTPUTS, STEP_COUNT };

// What became of weights that were packed beforehand.
struct packing {
    bool applies; // if not, the rest is zero
    bool is_pinned;
    bool is_same_layout;
    bool is_from_plain; // the repack could not start from the packed weights
    char packed_layout[160];
    char kernel_layout[160]; // what the library wants once it knows all, pinned or not
    char note[160];          // why it is from the plain weights
    size_t packed_bytes, kernel_bytes;
    int repacks; // of the weights that were imported last
    double query_ms, pack_ms, repack_ms;
    double aside_ms; // spent on this report, which no framework would
};

// How the library has split a graph.
struct partitioning {
    int count;
    // A word for each, in order: '+' or '-' for whether it is supported, and its ops between
    // commas.
    char text[4608];
    char kernels[2048]; // of the first partitions, each before a space; empty if it is not known
};

struct symptoms {
    const struct problem *problem;
    const struct device_info *device;
    const char *kernel;
    enum status status;
    const char *reason;
    const char *diagnosis;
    const char *data; // the pass that failed
    int64_t outputs;  // how many were checked
    int wrong_count;
    const struct wrong_element *wrong; // a sample, from the first to the last
    bool has_more_wrong_outputs;       // tensors, beside the one that the rest is about
    const char *tensor;      // the name of that one, or of one that was overrun; may be NULL
    const char *unexplained; // the wrong tensors that the diagnosis does not cover; may be NULL
};

struct device; // a library and one of its engines
struct plan;   // a problem on a device, at one of the kernels that the library offers for it

// These stand for such memory where an argument's place in the signature is expected.
enum { SCRATCH = -1, WORKSPACE = -2 };

// Between our buffers and a remote device's copies of them.
enum transfer { TRANSFER_SEND, TRANSFER_FETCH };

// A function that takes an outcome fills it when, and only when, it fails.
struct backend {
    struct device *(*open)(const struct environment *environment, struct device_info *info,
                           struct error *error);
    void (*close)(struct device *device);

    // Offers the problem to the library, and stands at its first choice of kernel. The problem and
    // the signature must outlive the plan.
    struct plan *(*plan)(struct device *device, const struct problem *problem,
                         const struct signature *signature, struct outcome *outcome);
    // What the library has said since the last call, if the environment collects that.
    void (*take_declines)(struct device *device, struct declines *declines);
    // Adds what only the plan knows. NULL if there is no such thing.
    void (*add_declines)(const struct plan *plan, struct declines *declines);
    // After false, the plan can only be described and released.
    bool (*next_kernel)(struct plan *plan);
    void (*describe_kernel)(const struct plan *plan, struct kernel *kernel);
    void (*describe_partitions)(const struct plan *plan,
                                struct partitioning *partitioning); // or NULL
    bool (*describe_layout)(struct plan *plan, int argument, struct layout *layout,
                            struct outcome *outcome);

    // Makes the current kernel ready to run, from scratch each time.
    bool (*build)(struct plan *plan, struct outcome *outcome);
    // A second plan that executes the same primitive until it is built itself, for a problem that
    // differs at most in its run-time sizes. With user scratch memory, two threads may execute the
    // two at once. NULL if the library has no such thing.
    struct plan *(*share)(const struct plan *plan, const struct problem *problem,
                          const struct signature *signature, struct outcome *outcome);
    // Gives the kernel the caller's memory for an argument. Unless the device is remote, this and
    // `stage` may be called again with other memory.
    bool (*bind)(struct plan *plan, int argument, void *memory, struct outcome *outcome);
    // Has each execution reorder a bound argument from or to the caller's memory, which is in the
    // argument's `held` layout. An output with old contents goes both ways.
    bool (*stage)(struct plan *plan, int argument, void *memory, bool has_old_contents,
                  struct outcome *outcome);
    // Fills a bound argument whose layout is opaque, from the same tensor in row-major order.
    bool (*import)(struct plan *plan, int argument, void *dense, struct outcome *outcome);
    // For a remote device: copies all that is bound or staged.
    bool (*transfer)(struct plan *plan, enum transfer way, struct outcome *outcome);
    // For a remote device: empties its caches.
    bool (*flush)(struct device *device, struct outcome *outcome);
    // Called when the inputs are in place. A backward pass may first need its forward one.
    bool (*prime)(struct plan *plan, struct outcome *outcome);
    // Runs all steps `calls` times, and waits for them.
    bool (*execute)(struct plan *plan, int64_t calls, struct outcome *outcome);
    // The same, by the device's own clock. NULL if the host's is to be used.
    bool (*time)(struct plan *plan, int64_t calls, double *elapsed_ms, struct outcome *outcome);
    // Runs them once, and times each. One that has no work takes 0.
    bool (*time_steps)(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome);
    void (*describe_packing)(const struct plan *plan, struct packing *packing); // or NULL
    // Fills the file's build, layout and descriptor, and the size of its packed weights.
    void (*export_weights)(struct plan *plan, struct packed_file *file);
    void (*release)(struct plan *plan);

    // The entry of docs/deviations.md that a failure matches, or NULL. This one needs no device, so
    // that the supervisor can ask it about a crash.
    const char *(*known_deviation)(const struct symptoms *symptoms);
};

struct opening {
    const struct backend *backend;
    struct device *device;
    struct device_info info;
};

// Opens the device that the environment asks for, on whichever back end has it.
bool backend_open(const struct environment *environment, struct opening *opening,
                  struct error *error);

// Whether oneDNN runs the problem through its Graph API.
bool backend_uses_graph(const struct problem *problem);

// Whether the kernels' threads spin at barriers, however they are told to wait. On shared cores
// such a case takes twice as long as alone.
bool backend_spins(const struct problem *problem);

// The back end that runs this problem on an open device.
const struct backend *backend_for_problem(const struct opening *opening,
                                          const struct problem *problem);

// These two are for the supervisor, and need no device.
bool backend_check_settings(const struct settings *settings, struct error *error);
const char *backend_known_deviation(const struct symptoms *symptoms);
