// The interface between dnnprobe and a kernel of your own. `dnnprobe template --matmul` prints an
// example, and docs/plugins.md is the manual.
//
// A plug-in that was built with this header works with every later dnnprobe: numbers keep their
// meaning, and a struct only grows at its end. Before you read a member that a later header has
// added, check that `struct_size` covers it.
#ifndef DNNPROBE_PLUGIN_H
#define DNNPROBE_PLUGIN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DNNPROBE_PLUGIN_VERSION 1
#define DNNPROBE_MAX_RANK 12

// Two 4-bit elements share a byte, and the first has its lower half.
enum dnnprobe_type {
    DNNPROBE_F32 = 1,
    DNNPROBE_BF16 = 2,
    DNNPROBE_F16 = 3,
    DNNPROBE_S32 = 4,
    DNNPROBE_S8 = 5,
    DNNPROBE_U8 = 6,
    DNNPROBE_F64 = 7,
    DNNPROBE_F8_E5M2 = 8,
    DNNPROBE_F8_E4M3 = 9,
    DNNPROBE_F4_E2M1 = 10,
    DNNPROBE_F4_E3M0 = 11,
    DNNPROBE_E8M0 = 12,
    DNNPROBE_S4 = 13,
    DNNPROBE_U4 = 14
};

enum dnnprobe_tensor_flag {
    DNNPROBE_OUTPUT = 1,
    DNNPROBE_CONSTANT = 2,   // weights, and what belongs to them: `prepare` may read it
    DNNPROBE_FREE_LAYOUT = 4 // `setup` may change its strides
};

struct dnnprobe_tensor {
    uint32_t struct_size;
    uint32_t type;    // an enum dnnprobe_type
    uint32_t flags;   // of enum dnnprobe_tensor_flag
    int32_t rank;     // how many of the dims and strides count
    const char *name; // such as "src", "wei", "bia", "dst" or "wei_scale"
    void *data;       // valid only until the callback returns
    int64_t dims[DNNPROBE_MAX_RANK];
    int64_t strides[DNNPROBE_MAX_RANK]; // in elements
};

// An option of the case, such as "alg", or a part of its descriptor, such as "padding".
struct dnnprobe_parameter {
    uint32_t struct_size;
    int32_t count; // of the numbers; 0 if the value is a word
    const char *name;
    const char *text;
    const double *numbers;
};

struct dnnprobe_post_op {
    uint32_t struct_size;
    float alpha, beta; // of a function; for "sum", the scale and the zero point
    const char *name;  // such as "relu", "sum" or "add"
    const char *text;  // all of it, as in --attr-post-ops
    // The second input of a binary or prelu post-op; for "sum", dst as it is to be read.
    const struct dnnprobe_tensor *operand;
    const struct dnnprobe_tensor *condition; // of "select"
};

// One case on one kernel. dnnprobe fills it, and passes it to every callback.
struct dnnprobe_call {
    uint32_t struct_size;
    int32_t tensor_count, parameter_count, post_op_count;
    const char *op;
    struct dnnprobe_tensor *const *tensors;
    const struct dnnprobe_parameter *const *parameters;
    const struct dnnprobe_post_op *const *post_ops; // in their order

    // `setup` may set these.
    size_t scratch_bytes;   // for each `run`, which must not rely on what they hold
    size_t prepared_bytes;  // for `prepare` to write, and `run` to read
    const char *arithmetic; // for this case, in place of the kernel's
    void *state;            // the kernel's own

    // As a tensor's data, these may move between callbacks. They are aligned to 64 bytes.
    void *scratch, *prepared;
    void *stream; // for a kernel on a GPU, its cudaStream_t
};

enum dnnprobe_device { DNNPROBE_HOST = 0, DNNPROBE_CUDA = 1 };

// Only `name`, `op` and `run` are required. A callback returns NULL if all is well, and otherwise a
// reason: from `setup` that declines the case, and from the others it fails it.
struct dnnprobe_kernel {
    const char *name;
    const char *op; // a driver, such as "matmul"
    const char *(*run)(const struct dnnprobe_call *call);

    // What it handles beyond the op's plain case on dense f32 tensors, as words such as
    // "dt=f32,bf16 bia-dt=f32 attr-post-ops=relu strides". Any other case is skipped, and the
    // reason has the word that is missing.
    const char *handles;
    // Where it is less exact than f32, as words such as "accumulator=f16".
    const char *arithmetic;

    const char *(*setup)(struct dnnprobe_call *call);   // before there is any data
    const char *(*prepare)(struct dnnprobe_call *call); // not timed; whenever the constants change
    void (*release)(struct dnnprobe_call *call);        // after a `setup` that took the case

    uint32_t alignment; // that the tensors must have, up to 128 bytes; 0 for that of an element
    uint32_t device;    // an enum dnnprobe_device: whose memory all data, scratch and prepared are
};

struct dnnprobe_plugin {
    uint32_t struct_size;
    uint32_t version;     // DNNPROBE_PLUGIN_VERSION
    uint32_t kernel_size; // sizeof(struct dnnprobe_kernel)
    uint32_t kernel_count;
    const struct dnnprobe_kernel *kernels; // a case gets the first that takes it
    const char *description;               // for reports, such as a version; or NULL
    const char *error;                     // why the plug-in cannot be used; or NULL
};

// The one function that a plug-in exports. `argument` is what follows the colon in
// --plugin=FILE:ARGUMENT, or "". What it returns must stay valid.
__attribute__((visibility("default"))) const struct dnnprobe_plugin *
dnnprobe_plugin_open(const char *argument);

// Defines that function for an array of kernels.
#define DNNPROBE_EXPORT(kernels)                                                                   \
    const struct dnnprobe_plugin *dnnprobe_plugin_open(const char *argument) {                     \
        static const struct dnnprobe_plugin plugin = {sizeof(struct dnnprobe_plugin),              \
                                                      DNNPROBE_PLUGIN_VERSION,                     \
                                                      sizeof((kernels)[0]),                        \
                                                      sizeof(kernels) / sizeof((kernels)[0]),      \
                                                      (kernels),                                   \
                                                      NULL,                                        \
                                                      NULL};                                       \
        (void)argument;                                                                            \
        return &plugin;                                                                            \
    }

// A tensor by its name, or NULL if the case has none.
static inline struct dnnprobe_tensor *dnnprobe_find(const struct dnnprobe_call *call,
                                                    const char *name) {
    for (int32_t i = 0; i < call->tensor_count; i++) {
        if (call->tensors[i]->name[0] == name[0] && strcmp(call->tensors[i]->name, name) == 0)
            return call->tensors[i];
    }
    return NULL;
}

// That tensor's data, or NULL.
static inline void *dnnprobe_data(const struct dnnprobe_call *call, const char *name) {
    const struct dnnprobe_tensor *tensor = dnnprobe_find(call, name);
    return tensor ? tensor->data : NULL;
}

// A parameter by its name, or NULL if the op has none.
static inline const struct dnnprobe_parameter *
dnnprobe_find_parameter(const struct dnnprobe_call *call, const char *name) {
    for (int32_t i = 0; i < call->parameter_count; i++) {
        if (call->parameters[i]->name[0] == name[0] && strcmp(call->parameters[i]->name, name) == 0)
            return call->parameters[i];
    }
    return NULL;
}

// That parameter's text, or "".
static inline const char *dnnprobe_text(const struct dnnprobe_call *call, const char *name) {
    const struct dnnprobe_parameter *parameter = dnnprobe_find_parameter(call, name);
    return parameter ? parameter->text : "";
}

// One of that parameter's numbers, or 0.
static inline double dnnprobe_number(const struct dnnprobe_call *call, const char *name,
                                     int32_t index) {
    const struct dnnprobe_parameter *parameter = dnnprobe_find_parameter(call, name);
    return parameter && index >= 0 && index < parameter->count ? parameter->numbers[index] : 0;
}

#ifdef __cplusplus
}
#endif

#endif
