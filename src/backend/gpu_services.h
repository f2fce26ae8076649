// What the CUDA module does for a plug-in's kernels, on a device that its back end has opened.
#pragma once

#include "backend/backend.h"

struct device_memory {
    unsigned char *ours; // the buffer that it is a copy of, whose guards it has too; or NULL
    char *data;
    size_t bytes;
};

// Calls that can be put on the device's stream.
struct gpu_work {
    bool (*queue)(struct plan *plan, int64_t calls, struct outcome *outcome);
    struct plan *plan;
    const char *kernel;
    int launches; // for each call, as far as is known
};

// `copy` and `fill` only queue their work.
struct gpu_services {
    void *(*stream)(const struct device *device);
    // Sets `data`, given the rest.
    bool (*allocate)(const struct device *device, struct device_memory *memory,
                     struct outcome *outcome);
    void (*release)(const struct device *device, struct device_memory *memory);
    bool (*copy)(const struct device *device, const struct device_memory *memory, enum transfer way,
                 struct outcome *outcome);
    bool (*fill)(const struct device *device, const struct device_memory *memory, int byte,
                 struct outcome *outcome);
    // Waits for every stream.
    bool (*finish)(const struct device *device, struct outcome *outcome);
    // The work must have run once before either of these, so that its code is loaded.
    bool (*time)(const struct device *device, const struct gpu_work *work, int64_t calls,
                 double *elapsed_ms, struct outcome *outcome);
    // Whether a call changes an output, which must equal our buffer, while the stream is held back.
    // `call_ms` is how long a call takes until every stream has finished.
    bool (*overtakes_stream)(const struct device *device, const struct gpu_work *work,
                             double call_ms, const struct device_memory *output, bool *overtakes,
                             struct outcome *outcome);
};
