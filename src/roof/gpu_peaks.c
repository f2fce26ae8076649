#include "roof/gpu_peaks.h"

#include "base/memory.h"

// Operations of one multiprocessor in a cycle, on dense matrices. Where cards of one generation
// differ, these are of the fastest.
static const struct generation {
    int version;
    double operations[MATH_TYPE_COUNT]; // f64, f32, tf32, bf16, f16, f16 sums, f8, int8
} generations[] = {
    {80, {128, 128, 1024, 2048, 2048, 2048, 2048, 4096}},
    {86, {4, 256, 512, 1024, 1024, 1024, 1024, 2048}},
    {89, {4, 256, 512, 1024, 1024, 1024, 2048, 2048}},
    {90, {256, 256, 2048, 4096, 4096, 4096, 8192, 8192}},
    {100, {128, 256, 4096, 8192, 8192, 8192, 16384, 16384}},
    {120, {4, 256, 512, 1024, 1024, 1024, 2048, 2048}},
};

// What a multiprocessor can move in a cycle, from the L2 cache and also to it.
#define PORT_BYTES 64.0

bool gpu_peaks_get(const struct device_info *device, struct peaks *peaks) {
    const struct gpu_properties *gpu = &device->gpu_properties;
    const double cycles = gpu->multiprocessors * gpu->clock_ghz;
    const double port_gbps = PORT_BYTES * cycles;
    *peaks = (struct peaks){
        "properties", .level_count = 2,
        .levels = {{"L2", gpu->cache_bytes, {port_gbps, port_gbps, 2 * port_gbps}},
                   {"memory", 0, {gpu->memory_gbps, gpu->memory_gbps, gpu->memory_gbps}}}};
    text_copy(peaks->isa, sizeof peaks->isa, device->isa);
    for (int i = 0; i < COUNT_OF(generations); i++) {
        for (int type = 0; generations[i].version == gpu->version && type < MATH_TYPE_COUNT; type++)
            peaks->gflops[type] = generations[i].operations[type] * cycles;
    }
    return cycles > 0 && gpu->memory_gbps > 0;
}
