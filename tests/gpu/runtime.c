// The double's CUDA runtime. A launch runs the kernel's own code at once, for each thread in turn.
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/kernels/map.h"
#include "backend/cuda/kernels/window.h"
#include "base/memory.h"
#include "base/text.h"
#include "double.h"

#define MAY_FAIL                                                                                   \
    if (double_call_fails())                                                                       \
    return cudaErrorUnknown

enum { CACHE_BYTES = 1 << 20, LAUNCH_LATENCY_US = 50 };

static struct {
    struct allocation {
        char *data;
        size_t bytes;
    } allocations[128];
    int objects;
    const void *stream;
    struct gate *gate; // at which the stream waits
    int queued;        // behind it
    bool is_cold, is_busy;
    double microseconds;
} gpu;

static const struct entry {
    const char *name;
    uint32_t rows; // of a map, and else 0
    bool has_curves, is_dense;
} entries[] = {{"dnnprobe_map", 1},
               {"dnnprobe_map_curves", 1, true},
               {"dnnprobe_wide_map", ROWS},
               {"dnnprobe_wide_map_curves", ROWS, true},
               {"dnnprobe_dense_map", ROWS, false, true},
               {"dnnprobe_dense_map_curves", ROWS, true, true},
               {"dnnprobe_window"},
               {"dnnprobe_wait"}};

void *double_new(size_t bytes) {
    gpu.objects++;
    return memory_new(1, bytes);
}

void double_delete(void *object) {
    REQUIRE(object);
    gpu.objects--;
    free(object);
}

static bool is_on_device(const void *data, size_t bytes) {
    for (int i = 0; i < COUNT_OF(gpu.allocations); i++) {
        const uintptr_t offset = (uintptr_t)data - (uintptr_t)gpu.allocations[i].data;
        if (gpu.allocations[i].data && offset <= gpu.allocations[i].bytes &&
            bytes <= gpu.allocations[i].bytes - offset)
            return true;
    }
    return false;
}

void double_require_device(const void *data, size_t bytes) {
    REQUIRE(is_on_device(data, bytes));
}

// Unless it waits at a gate, the stream idles while the host launches. The first work after a flush
// takes twice as long.
bool double_queue(const void *stream, double microseconds) {
    REQUIRE(stream == gpu.stream);
    REQUIRE(!gpu.gate || (!gpu.gate->is_open && ++gpu.queued <= 32));
    gpu.microseconds += (gpu.gate ? 0 : LAUNCH_LATENCY_US) + microseconds * (gpu.is_cold ? 2 : 1);
    gpu.is_cold = false;
    gpu.is_busy = true;
    return !gpu.gate;
}

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}
const char *cudaGetErrorName(UNUSED cudaError_t error) {
    return "cudaErrorUnknown";
}
const char *cudaGetErrorString(UNUSED cudaError_t error) {
    return "unknown error";
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = double_bug_is("no-driver")    ? 0
                     : double_bug_is("old-driver") ? 11040
                                                   : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    MAY_FAIL;
    if (double_bug_is("no-driver") || double_bug_is("old-driver"))
        return cudaErrorInsufficientDriver;
    if (double_bug_is("no-device"))
        return cudaErrorNoDevice;
    *count = 2;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(UNUSED int device) {
    MAY_FAIL;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    MAY_FAIL;
    *prop = (struct cudaDeviceProp){.major = double_bug_is("old-device") ? 7 : 9,
                                    .multiProcessorCount = 132,
                                    .memoryBusWidth = 5120,
                                    .l2CacheSize = CACHE_BYTES};
    text_format(prop->name, sizeof prop->name, "test double %d, not a GPU", device);
    return cudaSuccess;
}

// The clocks of an H100.
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, UNUSED int device) {
    REQUIRE(attr == cudaDevAttrClockRate || attr == cudaDevAttrMemoryClockRate);
    *value = attr == cudaDevAttrClockRate ? 1980000 : 2619000;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, UNUSED unsigned flags) {
    MAY_FAIL;
    gpu.stream = *pStream = double_new(1);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    REQUIRE(stream == gpu.stream);
    REQUIRE(!gpu.gate || gpu.gate->is_open);
    gpu.gate = NULL;
    gpu.is_busy = false;
    MAY_FAIL;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void) {
    return cudaStreamSynchronize((cudaStream_t)gpu.stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    double_delete(stream);
    REQUIRE(gpu.objects == 0);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    MAY_FAIL;
    if (double_bug_is("small-memory") && size > CACHE_BYTES)
        return cudaErrorMemoryAllocation;
    struct allocation *slot = gpu.allocations;
    while (slot->data)
        REQUIRE(++slot < gpu.allocations + COUNT_OF(gpu.allocations));
    REQUIRE(posix_memalign(devPtr, 256, size) == 0);
    *slot = (struct allocation){memset(*devPtr, 0xFB, size), size};
    gpu.objects++;
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr) {
    struct allocation *slot = gpu.allocations;
    while (slot->data != devPtr)
        REQUIRE(++slot < gpu.allocations + COUNT_OF(gpu.allocations));
    *slot = (struct allocation){0};
    double_delete(devPtr);
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
    MAY_FAIL;
    REQUIRE(flags & cudaHostAllocMapped);
    *pHost = double_new(size);
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, UNUSED unsigned flags) {
    MAY_FAIL;
    *pDevice = pHost;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *ptr) {
    double_delete(ptr);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    MAY_FAIL;
    REQUIRE(is_on_device(dst, count) == (kind == cudaMemcpyHostToDevice));
    REQUIRE(is_on_device(src, count) == (kind == cudaMemcpyDeviceToHost));
    double_queue(stream, 1000);
    memcpy(dst, src, count);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    MAY_FAIL;
    REQUIRE(kind == cudaMemcpyDeviceToHost && is_on_device(src, count));
    memcpy(dst, src, count);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    MAY_FAIL;
    double_require_device(devPtr, count);
    double_queue(stream, 1000);
    memset(devPtr, value, count);
    gpu.is_cold = count >= CACHE_BYTES;
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    MAY_FAIL;
    *event = double_new(sizeof(double));
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    MAY_FAIL;
    REQUIRE(stream == gpu.stream);
    *(double *)event = gpu.microseconds;
    gpu.is_busy = true;
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    MAY_FAIL;
    REQUIRE(!gpu.is_busy);
    *ms = (float)((*(double *)end - *(double *)start) / 1000);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    double_delete(event);
    return cudaSuccess;
}

// NOLINTBEGIN(readability-non-const-parameter): the runtime declares it so
cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code,
                                UNUSED enum cudaJitOption *jitOptions,
                                UNUSED void **jitOptionsValues, UNUSED unsigned numJitOptions,
                                UNUSED enum cudaLibraryOption *libraryOptions,
                                UNUSED void **libraryOptionValues,
                                UNUSED unsigned numLibraryOptions) {
    MAY_FAIL;
    REQUIRE((uintptr_t)code % 8 == 0 && *(const uint32_t *)code == 0xBA55ED50); // a fat binary
    *library = double_new(sizeof code);
    *(const void **)*library = code;
    return cudaSuccess;
}
// NOLINTEND(readability-non-const-parameter)

cudaError_t cudaLibraryGetKernel(cudaKernel_t *pKernel, cudaLibrary_t library, const char *name) {
    MAY_FAIL;
    const uint64_t *image = *(const uint64_t **)library; // its second word is its size
    REQUIRE(memmem(image, image[1], name, strlen(name) + 1));
    for (int i = 0; i < COUNT_OF(entries); i++) {
        if (strcmp(name, entries[i].name) == 0)
            *pKernel = (cudaKernel_t)&entries[i];
    }
    return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
    double_delete(library);
    return cudaSuccess;
}

// `sizes` are those that the view is read over. Its vectors must be aligned, or a GPU would fault.
static void check_view(const struct view *view, const uint32_t sizes[SPACE_RANK]) {
    size_t last = (size_t)(ROWS - 1) * view->row_stride;
    REQUIRE(!view->is_aligned || view->row_stride % LANES == 0);
    for (int axis = 0; axis < SPACE_RANK; axis++) {
        last += (size_t)(sizes[axis] - 1) * view->strides[axis];
        REQUIRE(!view->is_aligned || !axis || view->strides[axis] % LANES == 0);
    }
    REQUIRE(!view->is_aligned ||
            (uintptr_t)view->data % ((size_t)LANES * width_of(view->dtype)) == 0);
    double_require_device(view->data, (last + 1) * width_of(view->dtype));
}

static void run_map(const struct map_job *job, const struct entry *entry) {
    uint32_t sizes[SPACE_RANK];
    for (int axis = 0; axis < SPACE_RANK; axis++)
        sizes[axis] = !axis ? job->length : axis < job->space.rank ? job->space.axes[axis].size : 1;
    check_view(&job->from, sizes);
    check_view(&job->to, sizes);
    for (int i = 0; i < job->action_count; i++) {
        if (!algorithm_is_eltwise(job->actions[i].algorithm))
            check_view(&job->actions[i].operand, sizes);
    }
    for (uint32_t thread = job->space.threads; thread--;)
        map_thread(job, thread, entry->rows, entry->is_dense, entry->has_curves);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             UNUSED size_t sharedMem, cudaStream_t stream) {
    MAY_FAIL;
    const struct entry *entry = func;
    if (strcmp(entry->name, "dnnprobe_wait") == 0) {
        struct gate *gate = *(struct gate **)args[0];
        REQUIRE(!gpu.gate && !gate->is_open && !gate->has_timed_out);
        gate->has_timed_out = double_bug_is("blocking-launches");
        gpu.gate = gate->has_timed_out ? NULL : gate;
        gpu.queued = 0;
        return cudaSuccess;
    }
    const struct space *space = args[0]; // with which both kinds of job start
    REQUIRE(blockDim.x == BLOCK_THREADS && gridDim.x > 0 &&
            gridDim.x * blockDim.x >= space->threads);
    if (!double_queue(stream, 10))
        return cudaSuccess;
    if (entry->rows) {
        run_map(args[0], entry);
        return cudaSuccess;
    }
    const struct window_job *job = args[0];
    double_require_device(job->from.data, 1);
    double_require_device(job->to.data, (size_t)space->threads * width_of(job->to.dtype));
    for (uint32_t thread = space->threads; thread--;)
        window_thread(job, thread);
    return cudaSuccess;
}
