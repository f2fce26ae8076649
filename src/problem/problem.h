// A case: a problem, and the settings that it runs with. It is a plain value, and two cases are
// the same if their bytes are. Its strings that have no fixed size are from string_pool_keep.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/names.h"
#include "base/string_pool.h"
#include "problem/post_ops.h"
#include "problem/quantization.h"
#include "problem/randomness.h"
#include "problem/storage.h"
#include "problem/window.h"

enum direction { FWD_B, FWD_D, FWD_I, BWD_D, BWD_W, BWD_WB, BWD_DW };
enum prepack { PREPACK_NONE, PREPACK_PIN, PREPACK_REQUERY };
enum scratchpad { SCRATCHPAD_LIBRARY, SCRATCHPAD_USER };
enum fpmath_mode { FPMATH_STRICT, FPMATH_BF16, FPMATH_F16, FPMATH_ANY, FPMATH_TF32 };
enum accumulation {
    ACCUMULATE_STRICT,
    ACCUMULATE_RELAXED,
    ACCUMULATE_ANY,
    ACCUMULATE_S32,
    ACCUMULATE_F32,
    ACCUMULATE_F16
};

struct fpmath {
    enum fpmath_mode mode;
    int applies_to_integers;
};

// The error of a function beyond that of f32: `relative` times the result, plus `absolute`.
struct approximation {
    double relative, absolute;
};

// Where a plug-in's kernel is less exact than f32, by its own word. See problem/declaration.h.
struct declaration {
    struct approximation functions;
    enum dtype accumulator;  // DTYPE_UNDEF if none is declared
    enum fpmath_mode inputs; // to which the factors of products may be rounded
    int uses_tensor_cores, saturates_pairs, lacks_special_values;
    int is_of_plugin; // no library's order of operations may be taken for granted
};

// Options that dnnprobe reads and prints, but cannot run.
enum unsupported {
    UNSUPPORTED_CROSS_ENGINE,
    UNSUPPORTED_GROUPED,
    UNSUPPORTED_BUFFER_PREFIX,
    UNSUPPORTED_COUNT
};

// The main tensors, in the order in which --dt and --strides list them. The second is a binary op's
// src1.
enum main_tensor { MAIN_SRC, MAIN_WEI, MAIN_DST, MAIN_COUNT };

enum mode {
    MODE_CHECK,
    MODE_TIME,
    MODE_CHECK_TIME,
    MODE_EXECUTE,
    MODE_INITIALIZE,
    MODE_LIST,
    MODE_BITWISE,
    MODE_FAST,
    MODE_SIMULATION
};
enum { PARALLEL_MODIFIER = 2 }; // --mode-modifier=P; its later values have a P too
enum cold_cache { COLD_NONE, COLD_WEIGHTS, COLD_ALL };
enum filling { FILLING_DEFAULT, FILLING_FULL, FILLING_NAN };
enum engine_kind { ENGINE_CPU, ENGINE_GPU, ENGINE_CUDA };
enum gpu_model { GPU_MODEL_NONE, GPU_MODEL_A100, GPU_MODEL_H100 };
enum precision {
    PRECISION_NONE,
    PRECISION_F32,
    PRECISION_BF16,
    PRECISION_F16,
    PRECISION_W8A8,
    PRECISION_W8A16,
    PRECISION_W4A16,
    PRECISION_COUNT
};
enum reference_path { REFERENCE_FAST, REFERENCE_SCALAR };

enum { NAME_SIZE = 256, PATH_SIZE = 1024, PARAMS_SIZE = 16384 };

struct kernel_filter {
    int64_t keeps;     // --impl rather than --skip-impl
    const char *names; // separated by commas; NULL for no filter
};

struct engine {
    enum engine_kind kind;
    int index;
};

// What decides which worker process a case needs.
struct environment {
    char library[PATH_SIZE];  // empty for the one found at build time
    char plugin[PATH_SIZE];   // to test in place of a library; or empty
    char compiled_plugin[40]; // only a worker gets this: the path of a source that was compiled
    char preload[32];         // likewise: the path of an OpenMP runtime to load first
    struct engine engine;
    enum gpu_model gpu_model; // to plan for, in place of a device
    int uses_library_memory;  // even where the library could use ours
    int isa_hints;            // see option_isa_hints_name; 0 for none
    int isa;                  // see option_isa_name; 0 for no limit
    int threads;              // 0 for OpenMP's default
    int primitive_cache;      // how many primitives oneDNN keeps; 0 leaves it to the environment
    int verbosity;            // see option_verbosity_name; 0 leaves it to the caller's environment
    int collects_declines;    // the library is to say why kernels decline
};

struct settings {
    enum mode mode;
    enum reference_path reference;
    enum filling filling;
    enum cold_cache cold_cache;
    // A sweep spells it out in other options, so a line has it only if there is --data to convert.
    enum precision precision;
    int forbids_reference_kernel;
    int spells_defaults; // --canonical
    // The value of --repeats-per-prb; a sweep lists the case that often, and clears it.
    int repeats;
    // The value of --global-impl or --global-skip-impl, which a sweep moves into `filter`.
    struct kernel_filter global_filter;
    int modifier; // --mode-modifier; a sweep keeps it only where it changes the scratchpad
    int64_t seed;
    int64_t fixed_runs; // 0 to sample until the median is known
    float budget_ms;
    float timeout_s;             // 0 for the default
    char data[PATH_SIZE];        // the folder of the user's tensors, or empty
    char save_folder[PATH_SIZE]; // where a failing case's tensors go, or empty
    char save_packed[PATH_SIZE], load_packed[PATH_SIZE]; // files of weights, or empty
    struct environment environment;
};

struct problem {
    const struct op *op;
    struct settings settings;

    // The descriptor, in the form that the op's syntax has: a window, lists of sizes, or a file.
    struct window window;
    struct shape shapes[2];
    char file[PATH_SIZE];
    const char *name;
    const char *verbatim; // all options and the descriptor, for a driver that dnnprobe lacks
    int64_t minibatch;    // --mb, until it is folded into the descriptor

    struct kernel_filter filter;
    int kernel_index; // among those that the filter leaves

    enum direction direction;
    int in_place;
    enum dtype dtypes[MAIN_COUNT];
    struct tag tags[MAIN_COUNT];
    struct shape strides[MAIN_COUNT]; // rank 0 for none
    enum dtype bias_dtype;
    int bias_mask;
    struct encoding encodings[MAIN_COUNT];
    struct compensation compensations[COMPENSATION_COUNT]; // of dst

    struct quantization scales;
    struct quantization zero_points;
    struct quantization reductions; // precomputed sums of an input
    struct dropout dropout;
    struct rounding rounding;
    struct post_ops post_ops;
    enum scratchpad scratchpad;
    struct fpmath fpmath;
    enum accumulation accumulation;
    int deterministic;
    int creation_threads, execution_threads; // 0 for all

    enum prepack prepack;
    int prepack_minibatch;  // 0 for the problem's own
    struct tag data_format; // "any" if the application holds tensors as the kernel likes
    int has_constant_weights;

    const char *unsupported[UNSUPPORTED_COUNT];

    // No part of the case, and so zero but in the copy that a trial of a plug-in judges by.
    struct declaration declared;

    // The op's own struct; see problem_params.
    unsigned char params[PARAMS_SIZE] __attribute__((aligned(8)));
};

// The op's own parameters, which must be the struct of this name.
const void *problem_params(const struct problem *problem, const char *name);
#define PARAMS_OF(problem, name) ((const struct name *)problem_params(problem, #name))
#define MUTABLE_PARAMS_OF(problem, name) ((struct name *)problem_params(problem, #name))

static inline bool problem_is_forward(const struct problem *problem) {
    return problem->direction <= FWD_I;
}

bool problem_is_graph(const struct problem *problem);

static inline bool problem_is_quantized(const struct problem *problem) {
    return !quantization_is_empty(&problem->scales) ||
           !quantization_is_empty(&problem->zero_points);
}

// Whether the kernel computes dst's scales, and writes them.
static inline bool problem_computes_scales(const struct problem *problem) {
    return mask_is_dynamic(problem->scales.of[QUANTIZED_DST].mask);
}

static inline bool problem_is_sparse(const struct problem *problem) {
    return problem->encodings[MAIN_SRC].kind || problem->encodings[MAIN_WEI].kind ||
           problem->encodings[MAIN_DST].kind;
}

static inline bool problem_has_compensation(const struct problem *problem) {
    return problem->compensations[COMPENSATION_S8S8].is_present ||
           problem->compensations[COMPENSATION_ZERO_POINT].is_present;
}

// Such data may be structured, and cannot be replaced by another pass's.
static inline bool problem_has_user_data(const struct problem *problem) {
    return problem->settings.data[0] || problem->settings.load_packed[0];
}

static inline bool problem_checks(const struct problem *problem) {
    return problem->settings.mode == MODE_CHECK || problem->settings.mode == MODE_CHECK_TIME;
}

static inline bool mode_times(enum mode mode) {
    return mode == MODE_TIME || mode == MODE_CHECK_TIME || mode >= MODE_FAST;
}

static inline bool problem_times(const struct problem *problem) {
    return mode_times(problem->settings.mode);
}

// The descriptor's first size, which --mb replaces. NULL if the descriptor is a file.
int64_t *problem_minibatch(struct problem *problem);

// The bias's type, which FWD_B and BWD_WB imply. DTYPE_UNDEF if there is no bias.
enum dtype problem_bias_dtype(const struct problem *problem);

// The math mode that covers both --attr-fpmath and the inputs that the kernel has declared.
static inline enum fpmath_mode problem_fpmath_mode(const struct problem *problem) {
    const enum fpmath_mode mode = problem->fpmath.mode;
    const enum fpmath_mode declared = problem->declared.inputs;
    return !declared || declared == mode ? mode : !mode ? declared : FPMATH_ANY;
}

// The significant bits to which that mode lets a kernel round its f32 inputs; 24 if none.
static inline int problem_fpmath_bits(const struct problem *problem) {
    const enum fpmath_mode mode = problem_fpmath_mode(problem);
    return mode == FPMATH_STRICT ? 24 : mode == FPMATH_F16 || mode == FPMATH_TF32 ? 11 : 8;
}

// The names of the math modes, in the order of their enum.
struct names problem_fpmath_names(void);

// Whether --impl or --skip-impl lets the kernel run.
bool problem_allows_kernel(const struct problem *problem, const char *kernel);

// Reads a descriptor with its optional name, for the problem's op.
bool problem_parse_descriptor(struct problem *problem, const char *text, struct error *error);
void problem_print_descriptor(struct text *text, const struct problem *problem);
