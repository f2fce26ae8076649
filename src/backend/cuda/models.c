#include "backend/cuda/models.h"

#include <dlfcn.h>
#include <string.h>

#include "backend/cuda/descriptors.h"
#include "base/file.h"

static const struct model {
    const char *name;
    int version, multiprocessors;
    int clock_khz, memory_clock_khz;
    int cache_bytes, shared_bytes; // the second for one block
} models[] = {
    [GPU_MODEL_A100] = {"NVIDIA A100-SXM4-80GB", 80, 108, 1410000, 1593000, 40 << 20, 163 << 10},
    [GPU_MODEL_H100] = {"NVIDIA H100 80GB HBM3", 90, 132, 1980000, 2619000, 50 << 20, 227 << 10},
};

bool models_describe(enum gpu_model which, cudnnBackendDescriptor_t *model,
                     struct device_info *info, struct error *error) {
    const struct model *gpu = &models[which];
    char json[1024];
    text_format(json, sizeof json,
                "{\"deviceName\":\"%s\",\"deviceVer\":%d,\"multiProcessorCount\":%d,"
                "\"smClockRateKHz\":%d,\"memClockRateKHz\":%d,\"l2CacheSize\":%d,"
                "\"maxSharedMemoryPerBlockOptin\":%d,\"driverVer\":%d,\"warpSize\":32,"
                "\"maxGridSize\":[2147483647,65535,65535],\"maxBlockSize\":[1024,1024,64],"
                "\"regsPerBlock\":65536,\"maxRegistersPerSM\":65536,\"maxCtasPerSM\":32,"
                "\"maxSharedMemoryPerBlock\":49152,\"reservedSharedMemoryPerBlock\":1024,"
                "\"maxThreadsPerBlock\":1024,\"maxThreadsPerSM\":2048,"
                "\"totalGlobalMem\":85000000000,\"supportCoopLaunch\":1,\"pciDeviceId\":0,"
                "\"isTccDriver\":0,\"cudaDeviceId\":0}",
                gpu->name, 10 * gpu->version, gpu->multiprocessors, gpu->clock_khz,
                gpu->memory_clock_khz, gpu->cache_bytes, gpu->shared_bytes, CUDART_VERSION);
    text_format(info->gpu, sizeof info->gpu, "a model of the %s", gpu->name);
    text_format(info->isa, sizeof info->isa, "sm_%d", gpu->version);
    const struct attribute attributes[] = {
        {CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, (int64_t)strlen(json), json},
        {0}};
    const cudnnStatus_t status =
        descriptors_make(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, attributes, model);
    return status == CUDNN_STATUS_SUCCESS ||
           FAIL(error, "cuDNN %s cannot plan without a device: %s", info->library_version,
                cudnnGetErrorString(status));
}

// cuDNN asks for the driver by its name, and so gets the stub once that is loaded.
bool models_load_driver(struct device *device) {
    if (dlopen("libcuda.so.1", RTLD_LAZY))
        return true;
    char runtime[PATH_SIZE];
    char stub[PATH_SIZE];
    file_find_library("cudaMalloc", runtime, sizeof runtime);
    const char *name = strrchr(runtime, '/');
    text_format(stub, sizeof stub, "%.*s/stubs/libcuda.so", name ? (int)(name - runtime) : 0,
                runtime);
    device->has_driver_stub = name && dlopen(stub, RTLD_LAZY);
    return device->has_driver_stub;
}
