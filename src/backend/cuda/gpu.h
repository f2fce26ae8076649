// An NVIDIA GPU with its stream and its libraries, or only the model of one.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include "backend/backend.h"
#include "backend/cuda/kernels/jobs.h"

enum entry {
    ENTRY_MAP,
    ENTRY_MAP_CURVES,
    ENTRY_WIDE_MAP,
    ENTRY_WIDE_MAP_CURVES,
    ENTRY_DENSE_MAP,
    ENTRY_DENSE_MAP_CURVES,
    ENTRY_WINDOW,
    ENTRY_WAIT,
    ENTRY_COUNT
};
enum { EVENTS = 4 };

struct device {
    bool has_driver_stub;           // a model has loaded the toolkit's, for cuDNN's compiler
    cudnnBackendDescriptor_t model; // if set, there is no device and the rest is unset
    cudaStream_t stream;
    cudnnHandle_t cudnn;
    cublasLtHandle_t cublas;
    cudaLibrary_t library;
    cudaKernel_t entries[ENTRY_COUNT];
    cudaEvent_t events[EVENTS];
    struct gate *gate, *gate_on_device;
    size_t cache_bytes;
    size_t guard_bytes; // of our buffers, that go to the device with them
    void *ballast;      // to flush the cache with, once that has been done
};

struct device *gpu_open(const struct environment *environment, struct device_info *info,
                        struct error *error);
void gpu_close(struct device *device);

// Whether a call succeeded. If not, `outcome` says what was being done and how it ended.
bool gpu_succeeded(cudaError_t status, const char *action, struct outcome *outcome);
bool gpu_cudnn_succeeded(cudnnStatus_t status, const char *action, struct outcome *outcome);
bool gpu_cublas_succeeded(cublasStatus_t status, const char *action, struct outcome *outcome);

// Queues one of our kernels. `parameter` points to the only one that it has.
bool gpu_launch(const struct device *device, enum entry entry, uint32_t threads,
                const void *parameter, struct outcome *outcome);

// These wait for our stream, and for every stream.
bool gpu_wait(const struct device *device, struct outcome *outcome);
bool gpu_finish(const struct device *device, struct outcome *outcome);
