// A graph of cuDNN's operations, with its tensors. After the first failure, calls add nothing.
#pragma once

#include "backend/cuda/array.h"
#include "backend/cuda/descriptors.h"

enum { MOST_OPERATIONS = 32, MOST_OPERANDS = 48 };

// A tensor of the graph. Without a slot it is a number on the host, or else it is virtual: a kernel
// passes it from one operation to the next, and it has no memory.
struct operand {
    struct array array;
    cudnnBackendDescriptor_t descriptor;
    int64_t identifier;
    bool is_number;
    _Alignas(16) union {
        float real;
        int32_t integer;
    } number; // read by each execution
};

// Zero-initialise it, and release it with operations_free.
struct operations {
    cudnnStatus_t status;
    struct operand operands[MOST_OPERANDS];
    int operand_count;
    // Each operation, and the descriptor of its mode and precision if it has one.
    cudnnBackendDescriptor_t at[MOST_OPERATIONS], settings[MOST_OPERATIONS];
    int count;
};

void operations_free(struct operations *graph);

// A virtual tensor of DTYPE_U8 is boolean.
struct operand *operations_tensor(struct operations *graph, const struct array *array);

// A virtual tensor in row-major order.
struct operand *operations_virtual(struct operations *graph, enum dtype dtype,
                                   const struct shape *shape);

// Numbers have four dimensions.
struct operand *operations_real(struct operations *graph, float value);
struct operand *operations_integer(struct operations *graph, int64_t value);

// Makes the settings of the next operation, and gives the place of their descriptor.
const cudnnBackendDescriptor_t *operations_settings(struct operations *graph,
                                                    cudnnBackendDescriptorType_t type,
                                                    const struct attribute *attributes);
void operations_add(struct operations *graph, cudnnBackendDescriptorType_t type,
                    const struct attribute *attributes);

// y = mode(x, b, condition), of which the last two may be NULL. `axis` is that of an index.
struct pointwise {
    cudnnPointwiseMode_t mode;
    struct operand *x, *b, *condition;
    int64_t axis;
};

// These give their result, `y`. If that is NULL they make it: virtual, and in f32.
struct operand *operations_pointwise(struct operations *graph, struct pointwise pointwise,
                                     struct operand *y);
struct operand *operations_matmul(struct operations *graph, struct operand *a, struct operand *b,
                                  struct operand *y);
// The axes along which `y` is shorter are reduced. The one that is made lacks the last.
struct operand *operations_reduce(struct operations *graph, cudnnReduceTensorOp_t reduction,
                                  struct operand *x, struct operand *y);

// A virtual view of `x`, with the last two axes swapped.
struct operand *operations_transpose(struct operations *graph, struct operand *x, enum dtype dtype);
