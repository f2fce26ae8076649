// The entry points of our kernels, which the host finds by name.
#include "backend/cuda/kernels/map.h"
#include "backend/cuda/kernels/window.h"

#define ENTRY extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)

static __device__ uint32_t thread_number() {
    return blockIdx.x * BLOCK_THREADS + threadIdx.x;
}

// As a grid constant, a job can be indexed where it lies, with no copy for each thread.
#define MAP(name, rows, is_dense, has_curves)                                                      \
    ENTRY name(const __grid_constant__ map_job job) {                                              \
        if (thread_number() < job.space.threads)                                                   \
            map_thread(&job, thread_number(), rows, is_dense, has_curves);                         \
    }

MAP(dnnprobe_map, 1, false, false)
MAP(dnnprobe_map_curves, 1, false, true)
MAP(dnnprobe_wide_map, ROWS, false, false)
MAP(dnnprobe_wide_map_curves, ROWS, false, true)
MAP(dnnprobe_dense_map, ROWS, true, false)
MAP(dnnprobe_dense_map_curves, ROWS, true, true)

ENTRY dnnprobe_window(const __grid_constant__ window_job job) {
    if (thread_number() < job.space.threads)
        window_thread(&job, thread_number());
}

static __device__ uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Under a debugger launches are synchronous, and the host would never come to open the gate.
ENTRY dnnprobe_wait(gate *flags) {
    const uint64_t start = nanoseconds();
    while (!flags->is_open) {
        if (nanoseconds() - start > 1000000000) {
            flags->has_timed_out = 1;
            return;
        }
    }
}
