#include "backend/cuda/device_memory.h"

static size_t guard_of(const struct device *device, const struct device_memory *memory) {
    return memory->ours ? device->guard_bytes : 0;
}

bool device_memory_allocate(const struct device *device, struct device_memory *memory,
                            struct outcome *outcome) {
    const size_t guard = guard_of(device, memory);
    void *start = NULL;
    if (!gpu_succeeded(cudaMalloc(&start, memory->bytes + 2 * guard), "hold the tensors", outcome))
        return false;
    memory->data = (char *)start + guard;
    return true;
}

// A failure here was that of an earlier call, which has been reported.
void device_memory_release(const struct device *device, struct device_memory *memory) {
    if (memory->data)
        cudaFree(memory->data - guard_of(device, memory));
    memory->data = NULL;
}

bool device_memory_copy(const struct device *device, const struct device_memory *memory,
                        enum transfer way, struct outcome *outcome) {
    if (!memory->data)
        return true;
    const bool sends = way == TRANSFER_SEND;
    const size_t guard = guard_of(device, memory);
    void *ours = memory->ours - guard;
    void *theirs = memory->data - guard;
    return gpu_succeeded(
        cudaMemcpyAsync(sends ? theirs : ours, sends ? ours : theirs, memory->bytes + 2 * guard,
                        sends ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, device->stream),
        "copy a tensor", outcome);
}

bool device_memory_fill(const struct device *device, const struct device_memory *memory, int byte,
                        struct outcome *outcome) {
    return !memory->data ||
           gpu_succeeded(cudaMemsetAsync(memory->data, byte, memory->bytes, device->stream),
                         "clear scratch memory", outcome);
}
