// A problem on the GPU. One call is up to three steps: our kernels prepare src, a library's kernel
// does the op, and our epilogue turns its result into dst.
#pragma once

#include "backend/cuda/array.h"
#include "backend/cuda/gpu.h"
#include "backend/gpu_services.h"

enum factor_side { SIDE_SOURCE, SIDE_WEIGHTS, SIDES };

// An argument that the library gets in scratch memory. Each call copies an input there, or an
// output from there.
struct copy {
    int place; // in the signature
    struct array scratch;
    bool takes_logarithm; // of booleans, which gives 0 and minus infinity
};

// What a library's kernel reads and writes. Each is an argument's own memory, or scratch memory.
struct route {
    // Where the argument's elements go, which may be broadcast to more than it has. The rest of the
    // memory is zero. u8 is lowered by 128 on its way to s8.
    struct array factors[SIDES];
    struct array result;             // with the shape of dst
    size_t bytes[SLOT_COUNT];        // of the scratch memory
    struct copy copies[MOST_SPARES]; // beside those of the factors and the result
    int copy_count, spare_count;
};

// One of our kernels, ready to be launched.
struct launch {
    enum entry entry;
    uint32_t threads;
    bool is_once; // it reads only constants
    enum timed_step step;
    union {
        struct map_job map;
        struct window_job window;
    } job;
};

struct plan {
    struct device *device;
    const struct problem *problem;
    const struct signature *signature;
    const struct core *core;
    void *state; // the core's

    struct array arguments[MAX_ARGUMENTS];
    struct route route;
    char kernel[64];
    bool has_tensor_cores; // the library's kernel may use them
    cudnnStatus_t fault;   // the first while kernels were listed, which may have cost one
    struct launch launches[MOST_SPARES];
    int launch_count;
    double epilogue_bytes;

    struct device_memory memories[SLOT_COUNT];
    bool has_run; // so that the libraries have loaded its code
};

// How one op gets to a library. A function that takes an outcome fills it only when it fails.
struct core {
    // Lays out the arguments that may have any layout. Then it stands at the first kernel, for
    // which it sets the plan's route and name.
    bool (*start)(struct plan *plan, struct outcome *outcome);
    bool (*next)(struct plan *plan);
    // Optional: called when all memory is there.
    bool (*attach)(struct plan *plan, struct outcome *outcome);
    bool (*queue)(struct plan *plan, struct outcome *outcome);
    void (*release)(struct plan *plan);
    // Optional: skips a problem that the library is known not to take, before there is a plan.
    bool (*fits)(const struct problem *problem, struct outcome *outcome);
    bool has_backward_pass;
};

extern const struct core convolution_core, product_core, pooling_core, attention_core;

// NULL if the problem has no such argument.
static inline const struct array *plan_argument(const struct plan *plan, const char *port,
                                                int index) {
    const int place = signature_find(plan->signature, port, index);
    return place < 0 ? NULL : &plan->arguments[place];
}

// The same for a tensor that the problem is known to have.
static inline const struct array *plan_main(const struct plan *plan, const char *port) {
    return &plan->arguments[signature_find(plan->signature, port, 0)];
}

// NULL until there is memory.
static inline char *plan_address(const struct plan *plan, const struct array *array) {
    char *data = plan->memories[array->slot].data;
    return data ? data + array->offset * dtype_size(array->dtype) : NULL;
}

static inline bool plan_is_matmul(const struct plan *plan) {
    return plan->problem->shapes[1].rank > 0;
}

// Whether such a tensor may have any layout.
bool plan_is_free(const struct plan *plan, const char *port);

// Gives an argument a dense layout in this order, if it may have any.
void plan_lay_out(struct plan *plan, const char *port, const struct order *order);

// Whether dst is more than the library's result, converted.
bool plan_has_epilogue(const struct plan *plan);

// The route's array for what the library wants as `wanted`, whose slot is scratch memory: the
// argument itself if it lies like that already.
struct array plan_choose(struct plan *plan, const char *port, const struct array *wanted);

// Gives an array scratch memory of its own, and returns it with its slot.
struct array plan_add_scratch(struct plan *plan, struct array array);

// Has the library get an argument as `wanted`, whose slot is ignored.
struct copy *plan_add_copy(struct plan *plan, const char *port, const struct array *wanted);
