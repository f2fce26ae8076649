#include "backend/cuda/buffers.h"

#include "backend/cuda/device_memory.h"

bool buffers_bind(struct plan *plan, int place, void *ours, struct outcome *outcome) {
    const struct array *array = &plan->arguments[place];
    plan->memories[place] = (struct device_memory){
        ours, .bytes = (size_t)(array_span(array) * dtype_size(array->dtype))};
    return device_memory_allocate(plan->device, &plan->memories[place], outcome);
}

// What the library leaves unwritten must not be right from an earlier call.
static bool poison_results(const struct plan *plan, struct outcome *outcome) {
    enum { POISON = 0xF5 };
    bool ok = device_memory_fill(plan->device, &plan->memories[SLOT_RESULT], POISON, outcome);
    for (int i = 0; ok && i < plan->route.spare_count; i++)
        ok = device_memory_fill(plan->device, &plan->memories[SLOT_SPARES + i], POISON, outcome);
    return ok;
}

bool buffers_transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    bool ok = true;
    for (int i = 0; ok && i < plan->signature->count; i++)
        ok = device_memory_copy(plan->device, &plan->memories[i], way, outcome);
    return ok && (way != TRANSFER_SEND || poison_results(plan, outcome)) &&
           gpu_wait(plan->device, outcome);
}

bool buffers_add_scratch(struct plan *plan, struct outcome *outcome) {
    for (int slot = SLOT_SOURCE; slot < SLOT_COUNT; slot++) {
        struct device_memory *memory = &plan->memories[slot];
        if (!plan->route.bytes[slot] || memory->data)
            continue;
        memory->bytes = plan->route.bytes[slot];
        if (!device_memory_allocate(plan->device, memory, outcome) ||
            !device_memory_fill(plan->device, memory, 0, outcome))
            return false;
    }
    return true;
}

void buffers_release(struct plan *plan) {
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        device_memory_release(plan->device, &plan->memories[slot]);
}
