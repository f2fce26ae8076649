// A loaded oneDNN, with an engine and a stream.
#pragma once

#include <stdio.h>

#include "backend/backend.h"
#include "backend/onednn/api.h"

// What the library's instruction set, after any limit, gives its kernels.
struct isa_features {
    bool bf16, f16, f8;
    bool vnni; // true also where no x86 kernels run
};

struct device {
    char build[128]; // see build_identity

    FILE *messages; // what the library prints, if that is collected

    struct api api;
    dnnl_engine_kind_t kind;  // as asked for, which decides how memory is handled
    bool has_gpu_kernels;     // as the engine reports, which decides whose limits apply
    bool allocates;           // the library allocates all memory, so our buffers are copied
    dnnl_memory_t ballast[2]; // to flush caches with, once that has been done
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    int minor_version;
    const char *isa_name;
    struct isa_features features;
    const char **tag_names; // of dnnl_format_tag_t, by value
    int tag_count;
};

struct device *device_open(const struct environment *environment, struct device_info *info,
                           struct error *error);
void device_close(struct device *device);

// The enumerator for a tag in the letters a, b, c..., or dnnl_format_tag_undef.
dnnl_format_tag_t device_find_tag(const struct device *device, const char *tag);

// False for a narrow float that the instruction set gives no kernels for.
bool device_has_type(const struct device *device, enum dtype dtype);

// Whether a call succeeded. If not, `outcome` says what was being done and how it ended.
bool device_succeeded(const struct device *device, dnnl_status_t status, const char *action,
                      struct outcome *outcome);

// Skips the case because the library is too old for `feature`.
bool device_lacks(const struct device *device, const char *feature, struct outcome *outcome);
