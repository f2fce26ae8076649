// What our GPU kernels are told to do. Everything in this folder is both CUDA and plain C, so that
// tests run the very same code on the host, one thread after another.
#pragma once

#include <stdint.h>

#include "problem/algorithm.h"
#include "tensor/dtype.h"

#ifdef __CUDACC__
#define KERNEL_CODE static __device__ __forceinline__
#define SHARED_KERNEL_CODE static __device__ __noinline__
#define UNROLLED _Pragma("unroll")
#define PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#else
#define KERNEL_CODE static inline
#define SHARED_KERNEL_CODE static inline
#define UNROLLED
#define PREFETCH(address) (void)*(const volatile char *)(address)
#endif

enum {
    SPACE_RANK = 6,
    DENSE_RANK = 4, // the most axes of a dense map
    LANES = 4,      // neighbouring elements that one thread of a map handles
    ROWS = 4, // of LANES elements that it handles in a wide map, to share the cost of each step
    MOST_ACTIONS = 48,
    BLOCK_THREADS = 128,
};

// The threads of a launch as a grid, innermost axis first. Division by a size is a multiplication.
struct space {
    uint32_t threads;
    int32_t rank;
    struct {
        uint32_t size, multiplier, shift;
    } axes[SPACE_RANK];
};

// A tensor over a space. Its offsets are below 2^31.
struct view {
    char *data;                   // NULL where there is no tensor
    uint32_t strides[SPACE_RANK]; // in elements
    enum dtype dtype;
    int32_t is_aligned;  // every thread's lanes are adjacent, and start at a multiple of their size
    uint32_t row_stride; // between the rows of one thread
};

// The windows from place `first` to `last` of an axis touch no padding, so a table with a value for
// each place needs only one for all of these. Zeros leave every place its own.
struct interior {
    uint32_t first, last;
};

// Subtracts sums * (zero_point + shift) from an integer result.
struct correction {
    struct view sums, zero_point;
    struct interior interiors[SPACE_RANK]; // of `sums`
    int32_t shift;
};

// One step on a value. ALG_SUM adds alpha * (operand - beta). ALG_SELECT keeps the value where the
// next action's operand is not zero, and that action is ALG_UNDEF.
struct action {
    struct view operand;
    enum algorithm algorithm;
    float alpha, beta;
    int32_t inverts; // the operand's reciprocal is used
};

// to = convert(actions(from - corrections)), for each element.
struct map_job {
    // The first axis counts groups of LANES elements. In a wide map, one axis has only the places
    // of the threads' first rows.
    struct space space;
    uint32_t length; // of the first axis, in elements
    struct view from, to;
    struct correction corrections[2];
    int32_t correction_count, action_count;
    struct view ahead; // an operand as large as the result, which is fetched beside it
    struct action actions[MOST_ACTIONS];
};

// How a window moves along one axis of an image.
struct slide {
    int32_t axis; // of the space, or -1 if the window has one place
    int32_t input, kernel, stride, spacing, padding;
    uint32_t input_stride, tap_stride; // of `from`: an image has the first, and weights the second
    struct interior interior;          // if the axis counts a table's places
};

enum reduction { REDUCE_MAX, REDUCE_AVERAGE, REDUCE_AVERAGE_WITH_PADDING, REDUCE_INTEGERS };

// Reduces the taps of a window that lie inside the image. REDUCE_INTEGERS also runs over a depth,
// and sums (from - zero_point + from_shift) * (factor + factor_shift) modulo 2^32.
struct window_job {
    struct space space;
    struct view from, to, zero_point, factor;
    struct slide slides[3];
    enum reduction reduction;
    uint32_t depth, from_depth_stride, factor_depth_stride;
    int32_t from_shift, factor_shift;
};

// Host memory that holds the stream back until the work to be timed is queued.
struct gate {
    volatile int32_t is_open, has_timed_out;
};
