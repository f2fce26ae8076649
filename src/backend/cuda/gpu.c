#include "backend/cuda/gpu.h"

#include <omp.h>
#include <stdlib.h>

#include "backend/cuda/models.h"
#include "base/file.h"
#include "base/memory.h"
#include "tensor/buffer.h"

static _Alignas(16) const unsigned char kernel_image[] = {
#include "kernels.inc"
};

bool gpu_succeeded(cudaError_t status, const char *action, struct outcome *outcome) {
    if (status == cudaSuccess)
        return true;
    cudaGetLastError(); // or a library would take the error for its own
    if (status == cudaErrorMemoryAllocation)
        return outcome_skip(outcome, SKIP_MEMORY, "the GPU has too little memory to %s", action);
    return outcome_end(outcome, STATUS_FAILED, "CUDA returned %s when asked to %s",
                       cudaGetErrorName(status), action);
}

bool gpu_cudnn_succeeded(cudnnStatus_t status, const char *action, struct outcome *outcome) {
    return status == CUDNN_STATUS_SUCCESS ||
           outcome_end(outcome, STATUS_FAILED, "cuDNN returned %s when asked to %s",
                       cudnnGetErrorString(status), action);
}

bool gpu_cublas_succeeded(cublasStatus_t status, const char *action, struct outcome *outcome) {
    return status == CUBLAS_STATUS_SUCCESS ||
           outcome_end(outcome, STATUS_FAILED, "cuBLASLt returned %s when asked to %s",
                       cublasLtGetStatusName(status), action);
}

bool gpu_launch(const struct device *device, enum entry entry, uint32_t threads,
                const void *parameter, struct outcome *outcome) {
    const dim3 grid = {(threads + BLOCK_THREADS - 1) / BLOCK_THREADS, 1, 1};
    const dim3 block = {entry == ENTRY_WAIT ? 1 : BLOCK_THREADS, 1, 1};
    void *parameters[] = {(void *)parameter};
    return gpu_succeeded(
        cudaLaunchKernel(device->entries[entry], grid, block, parameters, 0, device->stream),
        "launch a kernel of dnnprobe's", outcome);
}

bool gpu_wait(const struct device *device, struct outcome *outcome) {
    return gpu_succeeded(cudaStreamSynchronize(device->stream), "finish its work", outcome);
}

bool gpu_finish(UNUSED const struct device *device, struct outcome *outcome) {
    return gpu_succeeded(cudaDeviceSynchronize(), "finish its work", outcome);
}

static bool choose_device(int index, struct device_info *info, struct error *error) {
    int count = 0;
    int driver = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return FAIL(error, "there is no NVIDIA driver (--gpu-model=h100 --mode=I needs none)");
    if (status == cudaErrorInsufficientDriver)
        return FAIL(error, "the NVIDIA driver is for CUDA %d.%d, but dnnprobe was built for %d.%d",
                    driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                    CUDART_VERSION % 1000 / 10);
    if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
        return FAIL(error, "the NVIDIA driver finds no device");
    if (status != cudaSuccess)
        return FAIL(error, "CUDA cannot start: %s", cudaGetErrorString(status));
    info->gpu_count = count;
    return index < count ||
           FAIL(error, "there is no CUDA device %d: there are %d, counted from 0", index, count);
}

static bool load_kernels(struct device *device, struct outcome *outcome) {
    static const char *const names[ENTRY_COUNT] = {
        "dnnprobe_map",       "dnnprobe_map_curves",
        "dnnprobe_wide_map",  "dnnprobe_wide_map_curves",
        "dnnprobe_dense_map", "dnnprobe_dense_map_curves",
        "dnnprobe_window",    "dnnprobe_wait"};
    cudaError_t status =
        cudaLibraryLoadData(&device->library, kernel_image, NULL, NULL, 0, NULL, NULL, 0);
    for (int i = 0; i < ENTRY_COUNT && status == cudaSuccess; i++)
        status = cudaLibraryGetKernel(&device->entries[i], device->library, names[i]);
    return gpu_succeeded(status, "load dnnprobe's kernels", outcome);
}

static bool create_clock(struct device *device, struct outcome *outcome) {
    void *gate = NULL;
    cudaError_t status = cudaHostAlloc(&gate, sizeof *device->gate, cudaHostAllocMapped);
    if (status == cudaSuccess) {
        device->gate = gate;
        *device->gate = (struct gate){0};
        status = cudaHostGetDevicePointer(&gate, device->gate, 0);
        device->gate_on_device = gate;
    }
    for (int i = 0; i < EVENTS && status == cudaSuccess; i++)
        status = cudaEventCreate(&device->events[i]);
    return gpu_succeeded(status, "create events", outcome);
}

// 0 if the device does not say, which costs only the roofs.
static int read_attribute(enum cudaDeviceAttr attribute, int index) {
    int value = 0;
    if (cudaDeviceGetAttribute(&value, attribute, index) == cudaSuccess)
        return value;
    cudaGetLastError();
    return 0;
}

// Clocks are in kHz, and memory transfers on both edges of its clock.
static struct gpu_properties read_properties(const struct cudaDeviceProp *properties, int index) {
    return (struct gpu_properties){.version = 10 * properties->major + properties->minor,
                                   .multiprocessors = properties->multiProcessorCount,
                                   .clock_ghz = 1e-6 * read_attribute(cudaDevAttrClockRate, index),
                                   .memory_gbps =
                                       2e-6 * read_attribute(cudaDevAttrMemoryClockRate, index) *
                                       properties->memoryBusWidth / 8,
                                   .cache_bytes = properties->l2CacheSize};
}

static bool start(struct device *device, int index, struct device_info *info,
                  struct outcome *outcome) {
    struct cudaDeviceProp properties;
    if (!gpu_succeeded(cudaSetDevice(index), "use the device", outcome) ||
        !gpu_succeeded(cudaGetDeviceProperties(&properties, index), "describe it", outcome))
        return false;
    if (properties.major < 8)
        return outcome_end(outcome, STATUS_FAILED, "it is sm_%d%d, and dnnprobe needs sm_80",
                           properties.major, properties.minor);
    text_copy(info->gpu, sizeof info->gpu, properties.name);
    text_format(info->isa, sizeof info->isa, "sm_%d%d", properties.major, properties.minor);
    device->cache_bytes = (size_t)properties.l2CacheSize;
    info->gpu_properties = read_properties(&properties, index);
    return gpu_succeeded(cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking),
                         "create a stream", outcome) &&
           gpu_cudnn_succeeded(cudnnCreate(&device->cudnn), "start", outcome) &&
           gpu_cudnn_succeeded(cudnnSetStream(device->cudnn, device->stream), "take a stream",
                               outcome) &&
           gpu_cublas_succeeded(cublasLtCreate(&device->cublas), "start", outcome) &&
           load_kernels(device, outcome) && create_clock(device, outcome);
}

static void describe_libraries(struct device_info *info) {
    const size_t cudnn = cudnnGetVersion();
    const size_t cublas = cublasLtGetVersion();
    *info = (struct device_info){"cuDNN", .threading = "OpenMP", .threads = omp_get_max_threads(),
                                 .is_remote = true};
    text_format(info->library_version, sizeof info->library_version, "%zu.%zu.%zu", cudnn / 10000,
                cudnn / 100 % 100, cudnn % 100);
    text_format(info->companions, sizeof info->companions, "cuBLASLt %zu.%zu.%zu, CUDA %d.%d",
                cublas / 10000, cublas / 100 % 100, cublas % 100, CUDART_VERSION / 1000,
                CUDART_VERSION % 1000 / 10);
    file_find_library("cudnnGetVersion", info->library_path, sizeof info->library_path);
}

struct device *gpu_open(const struct environment *environment, struct device_info *info,
                        struct error *error) {
    struct device *device = memory_new(1, sizeof *device);
    struct outcome outcome;
    const int index = environment->engine.index;
    describe_libraries(info);
    device->guard_bytes = environment->uses_library_memory ? 0 : BUFFER_GUARD;
    const bool ok =
        environment->gpu_model
            ? models_describe(environment->gpu_model, &device->model, info, error)
            : choose_device(index, info, error) &&
                  (start(device, index, info, &outcome) ||
                   FAIL(error, "CUDA device %d is not usable: %s", index, outcome.reason));
    if (ok)
        return device;
    gpu_close(device);
    return NULL;
}

// The process is about to end, so nothing could be done about a failure here.
void gpu_close(struct device *device) {
    if (device->model)
        cudnnBackendDestroyDescriptor(device->model);
    if (device->ballast)
        cudaFree(device->ballast);
    for (int i = 0; i < EVENTS && device->events[i]; i++)
        cudaEventDestroy(device->events[i]);
    if (device->gate)
        cudaFreeHost(device->gate);
    if (device->library)
        cudaLibraryUnload(device->library);
    if (device->cublas)
        cublasLtDestroy(device->cublas);
    if (device->cudnn)
        cudnnDestroy(device->cudnn);
    if (device->stream)
        cudaStreamDestroy(device->stream);
    free(device);
}
