#include "backend/cuda/buffers.h"

static bool allocate(struct memory *memory, size_t bytes, size_t guard, struct outcome *outcome) {
    void *start = NULL;
    if (!gpu_succeeded(cudaMalloc(&start, bytes + 2 * guard), "hold the tensors", outcome))
        return false;
    memory->data = (char *)start + guard;
    memory->bytes = bytes;
    return true;
}

bool buffers_bind(struct plan *plan, int place, void *ours, struct outcome *outcome) {
    const struct array *array = &plan->arguments[place];
    plan->memories[place].ours = ours;
    return allocate(&plan->memories[place], (size_t)(array_span(array) * dtype_size(array->dtype)),
                    plan->device->guard_bytes, outcome);
}

static bool fill(const struct plan *plan, int slot, int byte, struct outcome *outcome) {
    const struct memory *memory = &plan->memories[slot];
    return !memory->data ||
           gpu_succeeded(cudaMemsetAsync(memory->data, byte, memory->bytes, plan->device->stream),
                         "clear scratch memory", outcome);
}

// What the library leaves unwritten must not be right from an earlier call.
static bool poison_results(const struct plan *plan, struct outcome *outcome) {
    enum { POISON = 0xF5 };
    bool ok = fill(plan, SLOT_RESULT, POISON, outcome);
    for (int i = 0; ok && i < plan->route.spare_count; i++)
        ok = fill(plan, SLOT_SPARES + i, POISON, outcome);
    return ok;
}

bool buffers_transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    const bool sends = way == TRANSFER_SEND;
    cudaError_t status = cudaSuccess;
    for (int i = 0; i < plan->signature->count && status == cudaSuccess; i++) {
        const struct memory *memory = &plan->memories[i];
        if (!memory->data)
            continue;
        void *ours = memory->ours - plan->device->guard_bytes;
        void *theirs = memory->data - plan->device->guard_bytes;
        status = cudaMemcpyAsync(sends ? theirs : ours, sends ? ours : theirs,
                                 memory->bytes + 2 * plan->device->guard_bytes,
                                 sends ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                                 plan->device->stream);
    }
    return gpu_succeeded(status, "copy a tensor", outcome) &&
           (!sends || poison_results(plan, outcome)) && gpu_wait(plan->device, outcome);
}

bool buffers_add_scratch(struct plan *plan, struct outcome *outcome) {
    for (int slot = SLOT_SOURCE; slot < SLOT_COUNT; slot++) {
        if (plan->route.bytes[slot] && !plan->memories[slot].data &&
            !(allocate(&plan->memories[slot], plan->route.bytes[slot], 0, outcome) &&
              fill(plan, slot, 0, outcome)))
            return false;
    }
    return true;
}

// A failure here was that of an earlier call, which has been reported.
void buffers_release(struct plan *plan) {
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (plan->memories[slot].data)
            cudaFree(plan->memories[slot].data -
                     (slot < SLOT_SOURCE ? plan->device->guard_bytes : 0));
    }
}
