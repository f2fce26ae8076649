// Timing work by the GPU's own clock. The stream waits at a gate until the calls are queued, so
// that the events do not time the host. Code is loaded on its first use, which would wait for the
// gate, so the work must have run before.
#pragma once

#include "backend/cuda/gpu.h"
#include "backend/gpu_services.h"

bool events_record(const struct device *device, int event, struct outcome *outcome);
bool events_add_elapsed(const struct device *device, int from, int to, double *ms,
                        struct outcome *outcome);

// Runs calls between the first event and the last, and waits for them.
bool events_surround(const struct device *device, const struct gpu_work *work, int64_t calls,
                     struct outcome *outcome);

// These are functions of struct gpu_services.
bool events_time(const struct device *device, const struct gpu_work *work, int64_t calls,
                 double *elapsed_ms, struct outcome *outcome);
bool events_overtakes_stream(const struct device *device, const struct gpu_work *work,
                             double call_ms, const struct device_memory *output, bool *overtakes,
                             struct outcome *outcome);
