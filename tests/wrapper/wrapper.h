// A library that forwards to oneDNN and plants one bug, named by DNNPROBE_TEST_BUG, in every
// primitive. It shares no code with dnnprobe: it reads and writes tensors through
// oneDNN's own reorder.
#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_ARGUMENTS = 96 };

// One execution of a primitive. A bug may replace its arguments by changed copies.
struct call {
    const_dnnl_primitive_t primitive;
    const_dnnl_primitive_desc_t primitive_desc;
    dnnl_stream_t stream;
    dnnl_engine_t engine;
    int count;
    dnnl_exec_arg_t arguments[MOST_ARGUMENTS];
    int copy_count;
    dnnl_memory_t copies[MOST_ARGUMENTS];
    int execution; // of this primitive, from 1
    int creation_threads;
};

// A tensor as row-major floats.
struct values {
    int rank;
    dnnl_data_type_t type; // of the tensor that it came from
    int64_t dims[DNNL_MAX_NDIMS];
    int64_t count;
    float *at;
};

struct bug {
    const char *name;
    void (*plant)(const struct bug *bug, struct call *call); // makes the call, wrongly
    int argument;                                            // a DNNL_ARG_ number
    int variant;
    void (*change)(struct values *values);
};

// The lists end with an empty row.
extern const struct bug input_bugs[];
extern const struct bug epilogue_bugs[];
extern const struct bug row_bugs[];
extern const struct bug norm_bugs[];
extern const struct bug lrn_bugs[];
extern const struct bug rnn_bugs[];
extern const struct bug small_op_bugs[];
extern const struct bug process_bugs[];
extern const struct bug sanitizer_bugs[];
extern const struct bug state_bugs[];
extern const struct bug value_bugs[];
extern const struct bug reduction_bugs[];
extern const struct bug speed_bugs[];
extern const struct bug attribute_bugs[];
extern const struct bug emulations[];

bool wrapper_bug_is(const char *name);
bool wrapper_bug_starts_with(const char *prefix);

// oneDNN calls its own public functions, and those calls come to the wrapper too.
bool wrapper_is_in_onednn(const void *address);
#define CALLED_BY_ONEDNN() wrapper_is_in_onednn(__builtin_return_address(0))

// The address of oneDNN's own function.
void wrapper_find_real(const char *name, void *pointer);
#define REAL(name)                                                                                 \
    __typeof__(name) *real = NULL;                                                                 \
    wrapper_find_real(#name, (void *)&real)

// Runs the primitive as it should be run.
void wrapper_execute(struct call *call);
void wrapper_run(const struct call *call, const_dnnl_primitive_t primitive, int count,
                 const dnnl_exec_arg_t *arguments);

// The same with nothing around it, for bugs whose size is a time.
void wrapper_execute_only(const struct call *call);

// NULL if the call has no such argument.
dnnl_memory_t wrapper_memory(const struct call *call, int argument);
unsigned char *wrapper_bytes(const struct call *call, int argument, size_t *size);

// The caller frees `at`. An absent argument has no elements.
struct values wrapper_read(const struct call *call, dnnl_memory_t memory);
void wrapper_write(const struct call *call, dnnl_memory_t memory, const struct values *values);

// Gives the call a copy of an argument that holds `values`.
void wrapper_replace(struct call *call, int argument, const struct values *values);

// What the primitive gives before its post-ops, dst scale, dst zero point and conversion.
struct values wrapper_raw_result(const struct call *call);

// A row-major f32 descriptor of the same shape, which the caller destroys.
dnnl_memory_desc_t wrapper_in_f32(const_dnnl_memory_desc_t descriptor);

float wrapper_to_bf16(float x);
float wrapper_to_tf32(float x);
